//! What `lace-llvm` shares with `xtask`: where LLVM is, and which targets there are.

mod sysroot;
mod target;

pub use sysroot::Sysroot;
pub use target::Target;

/// The triple of the machine that this was built for.
pub const HOST: &str = env!("BUILD_HOST");
