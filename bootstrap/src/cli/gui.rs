//! `bootlace gui`

use std::env;
use std::fs;
use std::os::unix::process::CommandExt;
use std::process::{Command, Stdio};
use std::sync::Arc;
use std::thread;
use std::time::Duration;

use clap::Parser;
use serde_json::{Value, json};

use super::context::{Context, Flags, Outcome};
use super::render;
use super::report::record_ending;
use crate::base::error::IoContext;
use crate::web::Record;
use crate::web::gui::{self, App, Runner};
use crate::{Cancel, Error, Options, Project, Result};

#[derive(clap::Args)]
pub(super) struct Arguments {
    /// Listen on this port of 127.0.0.1 [default: a free one]
    #[arg(long, value_name = "N")]
    port: Option<u16>,
    /// Print the address, and start no browser
    #[arg(long)]
    no_open: bool,
}

pub(super) fn run(context: &Context, arguments: Arguments) -> Result<Outcome> {
    let runner = CommandLine {
        program: context.program.clone(),
        shared: shared_flags(&context.flags)?,
    };
    // The page shows any other fault, and recovers when it is mended.
    match &context.flags.manifest {
        Some(path) => _ = fs::metadata(path).cannot("read", path)?,
        None => _ = Project::find_manifest()?,
    }
    let app = Arc::new(App::new(runner));
    let addresses = gui::listen(app.clone(), arguments.port.unwrap_or_default())?;
    render::print(&if context.flags.json {
        format!("{}\n", json!({ "url": addresses.page }))
    } else {
        format!("the page is at {}\nCtrl-C stops it\n", addresses.page)
    });
    if !arguments.no_open {
        open_browser(addresses.ticket);
    }
    while !context.cancel.is_cancelled() {
        thread::sleep(Duration::from_millis(100));
    }
    app.close();
    Ok(Outcome {
        code: Error::interrupted().exit_code(),
        ..Outcome::new(true, String::new(), Value::Null)
    })
}

/// The flags that go on to every command. One that would silently beat a choice on the page is refused.
fn shared_flags(flags: &Flags) -> Result<Vec<String>> {
    let refused = [
        ("--jobs", flags.jobs.is_some()),
        ("--set", !flags.set.is_empty()),
        ("--profile", flags.profile.is_some()),
        ("--no-cache", flags.no_cache),
        ("--no-watch", flags.no_watch),
        ("--explain", flags.explain),
        ("--trace", flags.trace.is_some()),
    ];
    if let Some((flag, _)) = refused.iter().find(|(_, is_given)| *is_given) {
        return Err(Error::usage(format!("`gui` does not take `{flag}`"))
            .help("the page has its own settings, explanations and timeline"));
    }
    let paths = [
        ("--manifest", &flags.manifest),
        ("--store", &flags.store),
        ("--build-root", &flags.build_root),
    ];
    let given = paths
        .into_iter()
        .filter_map(|(flag, path)| Some(format!("{flag}={}", path.as_ref()?.display())));
    let strict = flags.strict.then(|| "--strict".to_owned());
    Ok(given.chain(strict).chain(flags.remote.words()).collect())
}

/// If this fails, the address has been printed.
fn open_browser(address: String) {
    let has_display = ["DISPLAY", "WAYLAND_DISPLAY"].map(env::var_os) != [None, None];
    let browser = match env::var_os("BROWSER") {
        Some(browser) => browser,
        None if cfg!(target_os = "macos") => "open".into(),
        None if has_display => "xdg-open".into(),
        // It would start a text browser, which runs no scripts.
        None => return,
    };
    let mut command = Command::new(browser);
    // In a group of its own, it outlives the Ctrl-C that stops the server.
    command.process_group(0);
    command.arg(address).stdin(Stdio::null());
    command.stdout(Stdio::null()).stderr(Stdio::null());
    thread::spawn(move || command.status());
}

struct CommandLine {
    program: String,
    shared: Vec<String>,
}

impl CommandLine {
    fn parse(&self, arguments: &[String]) -> Result<super::Arguments> {
        let words = [&self.program]
            .into_iter()
            .chain(arguments)
            .chain(&self.shared);
        super::Arguments::try_parse_from(words).map_err(|error| render::usage_error(&error))
    }
}

impl Runner for CommandLine {
    fn open(&self) -> Result<(Project, Options)> {
        let flags = self.parse(&["doctor".to_owned()])?.flags;
        let context = Context::new(flags, &self.program, Cancel::default(), None);
        let project = context.project()?;
        let options = context.options(&project)?;
        Ok((project, options))
    }

    fn spell(&self, arguments: &[String]) -> String {
        render::command_line(&self.program, arguments.iter().chain(&self.shared))
    }

    fn run(&self, arguments: &[String], cancel: Cancel, record: Arc<Record>) {
        match self.parse(arguments) {
            Ok(super::Arguments { command, flags }) => {
                let context = Context::new(flags, &self.program, cancel, Some(record.clone()));
                let outcome = command.run(&context);
                record_ending(&record, &outcome);
                context.finish(outcome);
            }
            Err(error) => record_ending(&record, &Err(error)),
        }
    }
}
