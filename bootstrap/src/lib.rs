//! The Bootlace engine.

pub mod diff;
