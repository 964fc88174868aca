//! `cargo xtask`: one module for each command, and what they and the tests of `lacec` share.

#[cfg(not(unix))]
compile_error!("the bootstrap needs x86-64 or AArch64 Linux; on Windows, install WSL 2");

pub mod bench;
pub mod engine;
pub mod examples;
pub mod features;
pub mod fuzz;
pub mod host;
pub mod platform;
pub mod source_copy;
pub mod suite;
pub mod tally;
pub mod test;
pub mod workspace;

use std::process::ExitCode;

pub fn show_help(text: &str) -> ExitCode {
    print!("{text}");
    ExitCode::SUCCESS
}
