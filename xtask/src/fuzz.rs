//! `cargo xtask fuzz`: builds `lace-fuzz`, which a bootstrap has no need of, and hands over to it.

use std::ffi::OsString;
use std::os::unix::process::CommandExt;
use std::process::ExitCode;

use anyhow::{Context, Result, ensure};

use crate::workspace::{Workspace, cargo};

pub fn run(arguments: &[OsString]) -> Result<ExitCode> {
    let workspace = Workspace::prepare()?;
    let mut build = workspace.command(cargo());
    build.args(["build", "--quiet", "--workspace", "--bin", "lace-fuzz"]);
    ensure!(build.status()?.success(), "cannot build lace-fuzz");
    let mut fuzz = workspace.command("lace-fuzz");
    let error = fuzz.args(arguments).env(Workspace::TOOLS_BUILT, "1").exec();
    Err(error).context("cannot run lace-fuzz")
}
