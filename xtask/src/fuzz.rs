//! `cargo xtask fuzz`: builds `lace-fuzz`, which a bootstrap has no need of, and hands over to it.

use std::ffi::OsString;
use std::os::unix::process::CommandExt;
use std::process::{Command, ExitCode};

use anyhow::{Context, Result};
use xshell::cmd;

use crate::workspace::{Workspace, cargo};

pub fn run(arguments: &[OsString]) -> Result<ExitCode> {
    let (shell, cargo) = (Workspace::prepare()?.shell()?, cargo());
    let build = cmd!(shell, "{cargo} build --quiet --workspace --bin lace-fuzz");
    build.quiet().run().context("cannot build lace-fuzz")?;
    let fuzz = cmd!(shell, "lace-fuzz {arguments...}").env(Workspace::TOOLS_BUILT, "1");
    Err(Command::from(fuzz).exec()).context("cannot run lace-fuzz")
}
