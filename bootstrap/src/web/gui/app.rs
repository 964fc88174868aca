//! What stands behind the page: the project, the user's choices, and one run at a time.
//!
//! The manifest and the settings are read anew for every request, so an edit needs no restart.

use std::panic::{self, AssertUnwindSafe};
use std::sync::{Arc, Mutex};
use std::thread::{self, JoinHandle};

use serde_json::{Map, Value, json};

use super::choices::{Choices, Switches, Task, offers};
use crate::web::Record;
use crate::{Cancel, Diagnosis, Error, Event, Observer, Options, Project, Result, Settings};

/// The exit code of a Rust program that panics.
const CRASHED: u8 = 101;

/// The command line, as the page uses it.
pub(crate) trait Runner: Send + Sync {
    /// The project, and the options that a command with no flags of its own would have.
    fn open(&self) -> Result<(Project, Options)>;
    /// The line that a user would type.
    fn spell(&self, arguments: &[String]) -> String;
    /// Runs a command, and writes its events and its ending to `record`.
    fn run(&self, arguments: &[String], cancel: Cancel, record: Arc<Record>);
}

pub(crate) struct App {
    runner: Arc<dyn Runner>,
    /// Locked while the settings file is written, too.
    switches: Mutex<Switches>,
    /// Locked while `doctor` holds the project, so that a run need not say that it waits for it.
    diagnosis: Arc<Mutex<Option<Diagnosis>>>,
    /// Stops that `doctor`.
    examination: Mutex<Cancel>,
    latest: Mutex<Option<Run>>,
}

struct Run {
    /// From 1.
    number: usize,
    record: Arc<Record>,
    cancel: Cancel,
    thread: JoinHandle<()>,
}

impl Run {
    fn is_running(&self) -> bool {
        !self.record.has_ended()
    }
}

impl App {
    pub fn new(runner: impl Runner + 'static) -> App {
        App {
            runner: Arc::new(runner),
            switches: Mutex::default(),
            diagnosis: Arc::default(),
            examination: Mutex::default(),
            latest: Mutex::default(),
        }
    }

    /// Stops the run, if there is one, and waits until its processes are gone.
    pub fn close(&self) {
        if let Some(run) = self.latest.lock().unwrap().take() {
            run.cancel.cancel();
            _ = run.thread.join();
        }
    }

    pub(super) fn describe(&self) -> Result<Value> {
        let (project, choices) = self.choices()?;
        let command = |task: Task| {
            let line = self.runner.spell(&choices.arguments(task, &project.root));
            (task.name().to_owned(), Value::from(line))
        };
        Ok(json!({
            "name": project.manifest.name.get_ref(),
            "offers": offers(&project, &choices)?,
            "commands": Map::from_iter(Task::ALL.map(command)),
            "choices": choices,
        }))
    }

    pub(super) fn choose(&self, choices: Choices) -> Result<Value> {
        {
            let mut switches = self.switches.lock().unwrap();
            let (project, _) = self.runner.open()?;
            let (saved, chosen) = (Settings::load(&project.root)?, choices.switches);
            let settings = choices.over(saved.clone());
            project.manifest.check_settings(&settings)?;
            if settings != saved {
                settings.save(&project.root)?;
            }
            *switches = chosen;
        }
        self.describe()
    }

    /// What `doctor` finds, or last found if a run wants the project.
    pub(super) fn diagnosis(&self) -> Option<Diagnosis> {
        let mut last = self.diagnosis.lock().unwrap();
        let give_way = Cancel::default();
        *self.examination.lock().unwrap() = give_way.clone();
        if self
            .latest
            .lock()
            .unwrap()
            .as_ref()
            .is_some_and(Run::is_running)
        {
            return last.clone();
        }
        let opened = self.runner.open().map(|(project, mut options)| {
            options.cancel = give_way.clone();
            options.observer = Some(cancel_on_waiting(give_way.clone()));
            (project, options)
        });
        let diagnosis = crate::doctor(opened);
        if !give_way.is_cancelled() {
            *last = Some(diagnosis);
        }
        last.clone()
    }

    /// Gives the number of the new run.
    pub(super) fn start(&self, task: Task) -> Result<usize> {
        let (project, choices) = self.choices()?;
        let mut latest = self.latest.lock().unwrap();
        if latest.as_ref().is_some_and(Run::is_running) {
            return Err(
                Error::usage("another command is running").help("wait for it, or cancel it")
            );
        }
        self.examination.lock().unwrap().cancel();
        let arguments = choices.arguments(task, &project.root);
        let record = Arc::new(Record::new(task.name(), self.runner.spell(&arguments)));
        let cancel = Cancel::default();
        let number = latest.as_ref().map_or(1, |run| run.number + 1);
        *latest = Some(Run {
            number,
            thread: self.spawn(arguments, cancel.clone(), record.clone()),
            record,
            cancel,
        });
        Ok(number)
    }

    /// Whether there was a run to cancel.
    pub(super) fn cancel(&self) -> bool {
        let latest = self.latest.lock().unwrap();
        let running = latest.as_ref().filter(|run| run.is_running());
        running.inspect(|run| run.cancel.cancel()).is_some()
    }

    /// The latest run, for a page that has the first `known` events of the run `number`.
    pub(super) fn news(&self, number: usize, known: usize) -> Value {
        let latest = self.latest.lock().unwrap();
        let Some(run) = &*latest else {
            return Value::Null;
        };
        let mut news = run
            .record
            .since(if run.number == number { known } else { 0 });
        news["number"] = run.number.into();
        news
    }

    pub(super) fn log(&self, number: usize, action: usize) -> Option<String> {
        let latest = self.latest.lock().unwrap();
        let run = latest.as_ref().filter(|run| run.number == number)?;
        Some(run.record.log(action))
    }

    fn choices(&self) -> Result<(Project, Choices)> {
        let (project, options) = self.runner.open()?;
        let switches = *self.switches.lock().unwrap();
        Ok((project, Choices::new(options.settings, switches)))
    }

    fn spawn(&self, arguments: Vec<String>, cancel: Cancel, record: Arc<Record>) -> JoinHandle<()> {
        let (runner, diagnosis) = (self.runner.clone(), self.diagnosis.clone());
        thread::spawn(move || {
            drop(diagnosis.lock());
            let run = AssertUnwindSafe(|| runner.run(&arguments, cancel, record.clone()));
            if panic::catch_unwind(run).is_err() {
                let error = json!({ "message": "bootlace crashed; its terminal says where" });
                record.end(CRASHED, &json!({ "error": error }));
            }
        })
    }
}

/// A run in a terminal may hold the project for hours.
fn cancel_on_waiting(cancel: Cancel) -> Observer {
    Arc::new(move |event| {
        if matches!(event, Event::Waiting { .. }) {
            cancel.cancel();
        }
    })
}
