//! Every command that is the engine's: builds the tools, then becomes `bootlace`.

use std::ffi::OsString;
use std::os::unix::process::CommandExt;
use std::process::{Command, ExitCode};

use anyhow::{Context, Result};
use xshell::{Shell, cmd};

use crate::features::Features;
use crate::workspace::Workspace;

/// The commands that are of use where the bootstrap cannot run.
const ON_ANY_HOST: &[&str] = &["doctor", "diff", "clean", "init"];

pub fn run(arguments: &[OsString]) -> Result<ExitCode> {
    let features = Features::for_command(arguments);
    let workspace = if ON_ANY_HOST.iter().any(|command| arguments[0] == *command) {
        Workspace::prepare_on_any_host(features)?
    } else {
        Workspace::prepare_with(features)?
    };
    // The working directory stays the caller's, to which the arguments are relative.
    let (shell, tools) = (Shell::new()?, &workspace.tools);
    let bootlace = cmd!(shell, "{tools}/bootlace {arguments...}").env("PATH", &workspace.path);
    // Its help and its web page then spell commands as they are typed here.
    Err(Command::from(bootlace).arg0("cargo xtask").exec()).context("cannot run bootlace")
}
