//! What every command shares: the common flags, the way to a session, and the way out.

use std::fmt::Display;
use std::num::NonZeroUsize;
use std::path::{self, Path, PathBuf};
use std::process::ExitCode;
use std::sync::{Arc, Mutex};

use serde::Serialize;
use serde_json::{Value, json};

use super::progress::Progress;
use super::{findings, output_file, remote, render};
use crate::base::error::IoContext;
use crate::cli::trace::Trace;
use crate::config::home;
use crate::sys::signals;
use crate::web::Record;
use crate::{Cancel, Error, Event, Options, Project, RemoteUse, Result, Session, Settings};

#[derive(clap::Args)]
#[command(next_help_heading = "Common options")]
pub(super) struct Flags {
    /// The manifest [default: the nearest bootstrap.toml]
    #[arg(long, global = true, value_name = "FILE")]
    pub manifest: Option<PathBuf>,
    /// How many actions run at once [default: one for each processor]
    #[arg(short, long, global = true, value_name = "N")]
    pub jobs: Option<NonZeroUsize>,
    /// Print the result as one JSON document
    #[arg(long, global = true)]
    pub json: bool,
    /// Say why each action ran
    #[arg(long, global = true)]
    pub explain: bool,
    /// Run every action and read every file again
    #[arg(long, global = true)]
    pub no_cache: bool,
    /// Do not watch what steps do, and say so in a caveat
    #[arg(long, global = true)]
    pub no_watch: bool,
    /// Exit with 1 if there is a caveat; `dist` and `install` then write nothing
    #[arg(long, global = true)]
    pub strict: bool,
    /// Set one of the manifest's variables
    #[arg(long, global = true, value_name = "NAME=VALUE", value_parser = assignment)]
    pub set: Vec<(String, String)>,
    /// Use one of the manifest's profiles
    #[arg(long, global = true, value_name = "NAME")]
    pub profile: Option<String>,
    /// Keep the store in this folder [default: .bootlace/store]
    #[arg(long, global = true, value_name = "DIR", env = "BOOTLACE_STORE")]
    pub store: Option<PathBuf>,
    /// Run actions under this folder [default: one in the system's temporary folder]
    #[arg(long, global = true, value_name = "DIR", env = "BOOTLACE_BUILD_ROOT")]
    pub build_root: Option<PathBuf>,
    /// Write the run's actions as a Chrome trace
    #[arg(long, global = true, value_name = "FILE", value_parser = output_file::parse)]
    pub trace: Option<PathBuf>,
    #[command(flatten)]
    pub remote: remote::Flags,
}

/// Where the chain starts.
#[derive(clap::Args, Default)]
pub(super) struct Start {
    /// Start from this program, as $seed, or from this folder or archive, as stage 0
    #[arg(long, value_name = "PATH")]
    stage0: Option<PathBuf>,
    #[arg(skip)]
    pub repeat: usize,
}

fn assignment(text: &str) -> Result<(String, String), &'static str> {
    let (name, value) = text.split_once('=').ok_or("write it as NAME=VALUE")?;
    Ok((name.to_owned(), value.to_owned()))
}

/// How a command ended, in both of its forms.
pub(super) struct Outcome {
    /// The exit code.
    pub code: u8,
    pub text: String,
    /// Null if the command has printed its document already.
    pub json: Value,
    /// For CI's summary page.
    pub markdown: Option<String>,
}

impl Outcome {
    pub fn new(holds: bool, text: String, report: impl Serialize) -> Outcome {
        let json = serde_json::to_value(report)
            .unwrap_or_else(|cause| render::error_document(&not_json(cause)));
        Outcome {
            code: u8::from(!holds),
            text,
            json,
            markdown: None,
        }
    }
}

/// JSON is Unicode, and a path need not be.
fn not_json(cause: impl Display) -> Error {
    Error::usage(format!("the result cannot be written as JSON: {cause}"))
        .help("rename the file or folder whose name is not UTF-8, or leave out --json")
}

pub(super) struct Context {
    pub flags: Flags,
    /// What the user typed to run this program, such as `cargo xtask`.
    #[cfg_attr(not(feature = "web"), expect(dead_code))]
    pub program: String,
    /// Ctrl-C sets it, or the web page's Cancel.
    pub cancel: Cancel,
    listeners: Arc<Listeners>,
}

struct Listeners {
    progress: Progress,
    trace: Option<Trace>,
    /// For the web page.
    record: Option<Arc<Record>>,
    /// Why each action ran, when both `--explain` and `--json` ask for it.
    explanations: Option<Mutex<Vec<Value>>>,
}

impl Listeners {
    fn observe(&self, event: &Event) {
        self.progress.observe(event);
        if let Some(trace) = &self.trace {
            trace.observe(event);
        }
        if let Some(record) = &self.record {
            record.observe(event);
        }
        if let (
            Some(explanations),
            Event::ActionStarted {
                action, reasons, ..
            },
        ) = (&self.explanations, event)
        {
            explanations
                .lock()
                .unwrap()
                .push(json!({ "action": action, "reasons": reasons }));
        }
    }
}

pub(super) fn cancel_on_signals() -> Cancel {
    let cancel = Cancel::default();
    signals::set_on_interrupt(&cancel.0);
    cancel
}

impl Context {
    pub fn new(
        flags: Flags,
        program: &str,
        cancel: Cancel,
        record: Option<Arc<Record>>,
    ) -> Context {
        let listeners = Listeners {
            progress: Progress::new(flags.explain),
            trace: flags.trace.is_some().then(Trace::default),
            record,
            explanations: (flags.explain && flags.json).then(Mutex::default),
        };
        Context {
            flags,
            program: program.to_owned(),
            cancel,
            listeners: Arc::new(listeners),
        }
    }

    pub fn observe(&self, event: &Event) {
        self.listeners.observe(event);
    }

    pub fn project(&self) -> Result<Project> {
        self.flags
            .manifest
            .as_ref()
            .map_or_else(Project::find, Project::load)
    }

    /// The project's saved settings with the flags on top, and the terminal as observer.
    pub fn options(&self, project: &Project) -> Result<Options> {
        let flags = &self.flags;
        if flags.json && project.root.to_str().is_none() {
            return Err(not_json(format!("{:?} is not UTF-8", project.root)));
        }
        let absolute = |folder: &Option<PathBuf>| folder.as_deref().map(absolute).transpose();
        let mut settings = Settings::load(&project.root)?;
        settings.jobs = flags.jobs.or(settings.jobs);
        settings.profile = flags.profile.clone().or(settings.profile);
        settings.store = absolute(&flags.store)?.or(settings.store);
        settings.build_root = absolute(&flags.build_root)?.or(settings.build_root);
        settings.variables.extend(flags.set.clone());
        let listeners = self.listeners.clone();
        if let Some(record) = &listeners.record {
            record.set_project(project, &settings);
        }
        let mut options = Options {
            repeat: 0,
            settings,
            no_cache: flags.no_cache,
            no_watch: flags.no_watch,
            remote: RemoteUse::Proofs,
            strict: flags.strict,
            seed: None,
            stage0: None,
            derivations: listeners.record.is_some(),
            cancel: self.cancel.clone(),
            observer: Some(Arc::new(move |event| listeners.observe(event))),
        };
        flags.remote.lay_over(&mut options);
        Ok(options)
    }

    pub fn session(&self) -> Result<Session> {
        self.session_from(&Start::default(), false)
    }

    /// `no_cache` turns the cache and all remote servers off, whatever the flags say.
    pub fn session_from(&self, start: &Start, no_cache: bool) -> Result<Session> {
        let project = self.project()?;
        let mut options = self.options(&project)?;
        options.repeat = start.repeat;
        if no_cache {
            (options.no_cache, options.remote) = (true, RemoteUse::Off);
        }
        if let Some(given) = &start.stage0 {
            match options.start_from(given) {
                // What an interpreter loads need not be executable.
                Err(_) if project.manifest.interpreter.is_some() && given.is_file() => {
                    options.seed = Some(absolute(given)?);
                }
                other => other?,
            }
        }
        self.open(project, options)
    }

    /// Opens a session, and tells the page what it is made from.
    pub fn open(&self, project: Project, options: Options) -> Result<Session> {
        let session = Session::open(project, options)?;
        if let Some(record) = &self.listeners.record {
            record.set_session(&session);
        }
        Ok(session)
    }

    /// Ends the progress display, and writes the trace.
    pub fn finish_progress(&self) -> Result<()> {
        self.listeners.progress.finish();
        let mut traces = self.listeners.trace.iter().zip(&self.flags.trace);
        traces.try_for_each(|(trace, path)| trace.write(path))
    }

    /// Prints how the command ended, and gives the exit code.
    pub fn finish(self, outcome: Result<Outcome>) -> ExitCode {
        let traced = self.finish_progress();
        if let Err(error) = findings::write_summary(&outcome) {
            let message = error.message;
            self.listeners.observe(&Event::Note { message });
        }
        let (code, mut json) = match outcome.and_then(|outcome| traced.map(|()| outcome)) {
            Ok(Outcome { json, .. }) if self.flags.json && json["error"]["kind"] == "usage" => {
                let error = not_json("a path in it is not UTF-8");
                render::print_error(&error);
                (error.exit_code(), json)
            }
            Ok(Outcome {
                code, text, json, ..
            }) => {
                if !self.flags.json {
                    render::print(&text);
                }
                (code, json)
            }
            Err(error) => {
                render::print_error(&error);
                (error.exit_code(), render::error_document(&error))
            }
        };
        if let (Some(explanations), Some(document)) =
            (&self.listeners.explanations, json.as_object_mut())
        {
            document.insert(
                "explain".to_owned(),
                explanations.lock().unwrap().clone().into(),
            );
        }
        if self.flags.json && !json.is_null() {
            render::print(&format!("{json:#}\n"));
        }
        ExitCode::from(code)
    }
}

/// A path from the command line, which starts at the current folder and not at the project's.
pub(super) fn absolute(path: &Path) -> Result<PathBuf> {
    path::absolute(home::expand(path)?).cannot("find", path)
}
