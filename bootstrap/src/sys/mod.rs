//! Each call that only some systems have, behind a portable function.

pub mod files;
pub mod host;
pub mod process;
pub mod signals;
pub mod watch;
