//! What stands behind the page: the project, the user's choices, and one run at a time.
//!
//! The manifest and the settings are read anew for every request, so an edit needs no restart.

use std::panic::{self, AssertUnwindSafe};
use std::sync::{Arc, Mutex, MutexGuard};
use std::thread::{self, JoinHandle};

use serde_json::{Map, Value, json};

use super::choices::{Choices, Edit, Switches, offers};
use super::files;
use super::history::History;
use super::tasks::{Order, Task};
use crate::web::Record;
use crate::{
    Cancel, Cleaning, Diagnosis, Error, Event, Observer, Options, Project, Result, Settings,
};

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
    /// Locked while the server itself holds the project, so that a run need not say that it waits.
    diagnosis: Arc<Mutex<Option<Diagnosis>>>,
    /// Stops the `doctor` that holds it.
    examination: Mutex<Cancel>,
    history: Mutex<History>,
}

impl App {
    pub fn new(runner: impl Runner + 'static) -> App {
        App {
            runner: Arc::new(runner),
            switches: Mutex::default(),
            diagnosis: Arc::default(),
            examination: Mutex::default(),
            history: Mutex::default(),
        }
    }

    /// Stops the run, if there is one, and waits until its processes are gone.
    pub fn close(&self) {
        self.history().close();
    }

    pub(super) fn history(&self) -> MutexGuard<'_, History> {
        self.history.lock().unwrap()
    }

    pub(super) fn describe(&self) -> Result<Value> {
        let (project, choices) = self.choices()?;
        let mut commands = Map::new();
        for task in Task::PLAIN {
            let arguments = Order::Plain(task).arguments(&project, &choices)?;
            commands.insert(task.name().to_owned(), self.runner.spell(&arguments).into());
        }
        Ok(json!({
            "name": project.manifest.name.get_ref(),
            "root": project.root.to_string_lossy(),
            "manifest": project.manifest.digest(),
            "offers": offers(&project, &choices)?,
            "commands": commands,
            "choices": choices,
            "archives": files::archives(&project),
        }))
    }

    pub(super) fn edit(&self, edit: Edit) -> Result<Value> {
        self.save(|project, saved| saved.edited(project, edit))
    }

    /// Replaces all choices at once.
    pub(super) fn choose(&self, choices: Choices) -> Result<Value> {
        self.save(|project, _| choices.check(project).map(|()| choices))
    }

    pub(super) fn complete(&self, typed: &str) -> Result<Value> {
        Ok(files::complete(&self.runner.open()?.0, typed).into())
    }

    /// What `doctor` finds, or last found if a run wants the project.
    pub(super) fn diagnosis(&self) -> Option<Diagnosis> {
        let mut last = self.diagnosis.lock().unwrap();
        let give_way = Cancel::default();
        *self.examination.lock().unwrap() = give_way.clone();
        if self.history().is_running() {
            return last.clone();
        }
        let diagnosis = crate::doctor(self.open_unless_held(&give_way));
        if !give_way.is_cancelled() {
            *last = Some(diagnosis);
        }
        last.clone()
    }

    /// What `clean` would remove.
    pub(super) fn cleaning(&self) -> Result<Cleaning> {
        self.examination.lock().unwrap().cancel();
        let _turn = self.diagnosis.lock().unwrap();
        let give_way = Cancel::default();
        let (project, options) = self.open_unless_held(&give_way)?;
        crate::clean_up(&project, &options, true).map_err(|error| match give_way.is_cancelled() {
            true => {
                Error::usage("another run is using the project or its store").help("wait for it")
            }
            false => error,
        })
    }

    /// What has changed since the run `number` began.
    pub(super) fn changes(&self, number: usize) -> Vec<String> {
        let record = self.history().record(number);
        let Some(basis) = record.and_then(|record| record.basis()) else {
            return Vec::new();
        };
        let present = self.runner.open();
        basis.changes(present.map(|(project, options)| (project, options.settings)))
    }

    /// Gives the number of the new run.
    pub(super) fn start(&self, order: &Order) -> Result<usize> {
        let (project, choices) = self.choices()?;
        let arguments = order.arguments(&project, &choices)?;
        let mut history = self.history();
        if history.is_running() {
            return Err(
                Error::usage("another command is running").help("wait for it, or cancel it")
            );
        }
        self.examination.lock().unwrap().cancel();
        let record = Record::new(order.task().name(), self.runner.spell(&arguments));
        let (record, cancel) = (Arc::new(record), Cancel::default());
        let thread = self.spawn(arguments, cancel.clone(), record.clone());
        Ok(history.add(record, cancel, thread))
    }

    fn save(&self, change: impl FnOnce(&Project, Choices) -> Result<Choices>) -> Result<Value> {
        {
            let mut switches = self.switches.lock().unwrap();
            let (project, _) = self.runner.open()?;
            let saved = Settings::load(&project.root)?;
            let choices = change(&project, Choices::new(saved.clone(), *switches))?;
            let chosen = choices.switches;
            let settings = choices.over(saved.clone());
            if settings != saved {
                settings.save(&project.root)?;
            }
            *switches = chosen;
        }
        self.describe()
    }

    /// Sets `give_way` rather than wait: a run in a terminal may hold the project for hours.
    fn open_unless_held(&self, give_way: &Cancel) -> Result<(Project, Options)> {
        let (project, mut options) = self.runner.open()?;
        options.cancel = give_way.clone();
        options.observer = Some(cancel_on_waiting(give_way.clone()));
        Ok((project, options))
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

fn cancel_on_waiting(cancel: Cancel) -> Observer {
    Arc::new(move |event| {
        if matches!(event, Event::Waiting { .. }) {
            cancel.cancel();
        }
    })
}
