//! The command line: one module for each command.

mod bisect;
mod bootstrap;
mod build;
mod clean;
mod context;
mod diff;
mod dist;
mod doctor;
mod findings;
#[cfg(feature = "web")]
mod gui;
mod init;
mod install;
mod origin;
mod output_file;
mod progress;
mod promote;
mod remote;
mod render;
mod report;
mod repro;
mod signing_key;
mod trace;
mod verify;

use std::ffi::OsString;
use std::path::Path;
use std::process::ExitCode;

use clap::{Parser, Subcommand};

use crate::{Cancel, Result};
use context::{Context, Flags, Outcome, cancel_on_signals};
use report::{Report, Reported};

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
    Bootstrap(Reported<bootstrap::Arguments>),
    /// Name the unit and the function that a stage miscompiled
    Bisect(Reported<bisect::Arguments>),
    /// Build up to a stage, and prove nothing
    Build(build::BuildArguments),
    /// Build up to a stage, and run a command with its compiler
    Run(build::RunArguments),
    /// Replace the checked-in seed with the proven compiler, or check that it is that
    Promote(promote::Arguments),
    /// Rebuild under varied conditions, and name those that change the compiler
    Repro(Reported<repro::Arguments>),
    /// Say whether a given compiler is exactly what the sources produce
    Verify(Reported<verify::Arguments>),
    /// Explain how two files, folders or archives differ
    Diff(diff::Arguments),
    /// Write release archives, their checksums and their provenance to dist/
    Dist(dist::Arguments),
    /// Install the proven compiler
    Install(install::Arguments),
    /// Remove what `install` put under a prefix
    Uninstall(install::Place),
    /// Show what is found, what will be used, and how to get what is missing
    Doctor,
    /// Write a manifest that fits the tree
    Init(init::Arguments),
    /// Remove the stages and logs, and empty the store
    Clean(clean::Arguments),
    /// Open a page in the browser that runs these commands and shows their results
    #[cfg(feature = "web")]
    Gui(gui::Arguments),
}

impl Command {
    fn run(self, context: &Context) -> Result<Outcome> {
        match self {
            Command::Bootstrap(arguments) => bootstrap::run(context, arguments.own),
            Command::Bisect(arguments) => bisect::run(context, arguments.own),
            Command::Build(arguments) => build::build(context, arguments),
            Command::Run(arguments) => build::run(context, arguments),
            Command::Promote(arguments) => promote::run(context, arguments),
            Command::Repro(arguments) => repro::run(context, arguments.own),
            Command::Verify(arguments) => verify::run(context, arguments.own),
            Command::Diff(arguments) => diff::run(context, arguments),
            Command::Dist(arguments) => dist::run(context, arguments),
            Command::Install(arguments) => install::run(context, arguments),
            Command::Uninstall(place) => install::uninstall(context, place),
            Command::Doctor => doctor::run(context),
            Command::Init(arguments) => init::run(context, arguments),
            Command::Clean(arguments) => clean::run(context, arguments),
            #[cfg(feature = "web")]
            Command::Gui(arguments) => gui::run(context, arguments),
        }
    }

    /// Its name, and the file that `--report` names.
    fn report(&self) -> Option<(&'static str, &Path)> {
        let (name, file) = match self {
            Command::Bootstrap(arguments) => ("bootstrap", &arguments.report),
            Command::Bisect(arguments) => ("bisect", &arguments.report),
            Command::Repro(arguments) => ("repro", &arguments.report),
            Command::Verify(arguments) => ("verify", &arguments.report),
            _ => return None,
        };
        Some((name, file.as_deref()?))
    }
}

/// Runs the `bootlace` command. The first argument is the program's name.
///
/// From then on, Ctrl-C and `SIGTERM` cancel the work instead of ending the process.
pub fn main(arguments: impl IntoIterator<Item = impl Into<OsString> + Clone>) -> ExitCode {
    let arguments: Vec<OsString> = arguments.into_iter().map(Into::into).collect();
    #[cfg(feature = "remote")]
    if let Some(code) = remote::as_watcher(&arguments) {
        return code;
    }
    let Arguments { command, flags } = match Arguments::try_parse_from(&arguments) {
        Ok(parsed) => parsed,
        Err(error) => {
            return render::bad_arguments(
                &error,
                arguments.iter().any(|argument| argument == "--json"),
            );
        }
    };
    let program = arguments
        .first()
        .and_then(|first| Path::new(first).file_name());
    let program = program.unwrap_or_default().to_string_lossy();
    let report = command.report().map(|(name, file)| {
        let words = arguments[1..].iter().map(|word| word.to_string_lossy());
        Report::new(file, name, render::command_line(&program, words))
    });
    let record = report.as_ref().map(|report| report.record.clone());
    let cancel = match command {
        // It starts no process, so a signal may simply end it.
        Command::Diff(_) => Cancel::default(),
        _ => cancel_on_signals(),
    };
    let context = Context::new(flags, &program, cancel, record);
    let checked = context.flags.trace.as_deref().map_or(Ok(()), trace::check);
    let outcome = checked.and_then(|()| match report {
        Some(report) => report.write_after(|| command.run(&context)),
        None => command.run(&context),
    });
    context.finish(outcome)
}
