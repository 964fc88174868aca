//! The bootstrap of `lacec` itself, through the real engine.

mod bisect;
mod installed_llvm;
mod proof;
mod release;
mod support;
mod targets;
