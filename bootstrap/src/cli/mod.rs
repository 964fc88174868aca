//! The command line: one module for each command.

mod bootstrap;
mod clean;
mod context;
mod diff;
mod dist;
mod doctor;
mod findings;
mod init;
mod install;
mod progress;
mod render;
mod repro;
mod verify;

use std::ffi::OsString;
use std::process::ExitCode;

use clap::{Parser, Subcommand};

use crate::error::Result;
use context::{Context, Flags, Outcome};

/// Proves that a self-hosting compiler rebuilds itself bit for bit.
#[derive(Parser)]
#[command(name = "bootlace", version, after_help = EXIT_CODES)]
struct Arguments {
    #[command(subcommand)]
    command: Command,
    #[command(flatten)]
    flags: Flags,
}

const EXIT_CODES: &str = "Exit codes: 0 it holds; 1 things differ; 2 bad usage, bad manifest or missing tool; \
    3 a step failed; 130 interrupted.";

#[derive(Subcommand)]
enum Command {
    /// Build the stages and prove the fixpoint
    Bootstrap(bootstrap::Arguments),
    /// Rebuild under varied conditions, and name those that change the compiler
    Repro(repro::Arguments),
    /// Say whether a given compiler is exactly what the sources produce
    Verify(verify::Arguments),
    /// Explain how two files, folders or archives differ
    Diff(diff::Arguments),
    /// Write release archives, their checksums and their provenance to dist/
    Dist(dist::Arguments),
    /// Install the proven compiler
    Install(install::Arguments),
    /// Show what is found, what will be used, and how to get what is missing
    Doctor,
    /// Write a starter manifest
    Init(init::Arguments),
    /// Remove the stages and logs, and empty the store
    Clean,
}

impl Command {
    fn run(self, context: &Context) -> Result<Outcome> {
        match self {
            Command::Bootstrap(arguments) => bootstrap::run(context, arguments),
            Command::Repro(arguments) => repro::run(context, arguments),
            Command::Verify(arguments) => verify::run(context, arguments),
            Command::Diff(arguments) => diff::run(arguments),
            Command::Dist(arguments) => dist::run(context, arguments),
            Command::Install(arguments) => install::run(context, arguments),
            Command::Doctor => doctor::run(context),
            Command::Init(arguments) => init::run(context, arguments),
            Command::Clean => clean::run(context),
        }
    }
}

/// Runs the `bootlace` command. The first argument is the program's name.
///
/// From then on, Ctrl-C and `SIGTERM` cancel the work instead of ending the process.
pub fn main(arguments: impl IntoIterator<Item = impl Into<OsString> + Clone>) -> ExitCode {
    let arguments: Vec<OsString> = arguments.into_iter().map(Into::into).collect();
    let Arguments { command, flags } = match Arguments::try_parse_from(&arguments) {
        Ok(parsed) => parsed,
        Err(error) => {
            return render::bad_arguments(
                &error,
                arguments.iter().any(|argument| argument == "--json"),
            );
        }
    };
    let context = Context::new(flags);
    let outcome = command.run(&context);
    context.finish(outcome)
}
