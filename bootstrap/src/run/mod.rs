//! Runs one action: lays out its folder, runs its script, and stores what it wrote.

mod failure;
mod folder;
mod log;
mod outputs;
mod probe;
mod process;
mod reaper;
mod shell;
mod spares;
mod watch;

use std::path::{Path, PathBuf};
use std::sync::OnceLock;
use std::time::Instant;

use crate::action::{Action, ActionResult, Area};
use crate::error::{Error, ErrorKind, Result};
use crate::event::Event;
use crate::files;
use crate::history::Reason;
use crate::layout::changed_during_run;
use crate::session::Session;
use crate::surroundings::Surroundings;
use folder::ActionFolder;
pub(crate) use folder::remove_abandoned;
use log::Log;
pub(crate) use process::hold_spawns;
use process::{Ending, Supervisor};
use reaper::Reaper;
use shell::mark;
pub(crate) use spares::Spares;

pub(crate) use shell::{quote, tool_command};
use watch::{Watch, Watcher};

/// What the actions of a session share. None of it is set up by a run with nothing to do.
#[derive(Default)]
pub(crate) struct Workshop {
    prepared: OnceLock<Result<()>>,
    reaper: OnceLock<Result<Reaper>>,
    watcher: Watcher,
}

impl Workshop {
    pub fn has_worked(&self) -> bool {
        self.reaper.get().is_some()
    }
}

/// Gets ready to run actions in `surroundings`.
pub(crate) fn prepare(session: &Session, surroundings: &Surroundings) -> Result<()> {
    surroundings.prepare_build_root()?;
    let first_time = || {
        files::remove(
            &session
                .project()
                .state_folder()
                .join(failure::FAILED_FOLDER),
        )?;
        store_sources(session)
    };
    session.workshop.prepared.get_or_init(first_time).clone()
}

/// From here on the user may edit: every stage is built from the sources that were hashed.
fn store_sources(session: &Session) -> Result<()> {
    for (path, entry) in session.sources().iter() {
        session.options().cancel.check()?;
        let origin = session.project().root.join(path);
        if let Some(digest) = entry.digest()
            && !session.store.lists(&digest)
            && !session.store.copy_in(&origin, &digest)?
        {
            return Err(changed_during_run(&origin));
        }
    }
    Ok(())
}

/// An action, and the conditions of one run of it.
pub(crate) struct Job<'a> {
    pub session: &'a Session,
    pub action: &'a Action,
    pub surroundings: &'a Surroundings,
    /// Which of the `-j` workers runs it.
    pub worker: usize,
    /// Whether its result is no longer wanted.
    pub is_abandoned: &'a (dyn Fn() -> bool + Sync),
}

impl Job<'_> {
    pub fn run(&self, reasons: Vec<Reason>, spares: &mut Spares) -> Result<ActionResult> {
        let (session, worker) = (self.session, self.worker);
        session.options().cancel.check()?;
        let action = self.action.id();
        let mut log = Log::new(
            session
                .state_path("logs", &action)
                .with_added_extension("log"),
        )?;
        let started = session.now();
        session.emit(Event::ActionStarted {
            action: action.clone(),
            reasons,
            log: log.path().to_owned(),
            worker,
            at: started,
        });
        let result = self.execute(&mut log, spares);
        let at = session.now();
        let log = log.exists().then(|| log.path().to_owned());
        session.emit(Event::ActionFinished {
            action,
            succeeded: result.is_ok(),
            stopped: result
                .as_ref()
                .is_err_and(|error| error.kind == ErrorKind::Interrupted),
            log,
            worker,
            at,
            seconds: at - started,
        });
        result
    }

    fn execute(&self, log: &mut Log, spares: &mut Spares) -> Result<ActionResult> {
        let folder = ActionFolder::claim(self)?;
        self.lay_out(folder.path(), spares)?;
        let watcher = &self.session.workshop.watcher;
        let compiler = self.compiler_in(folder.path());
        let watch = compiler.map(|program| watcher.watch(&program));

        let started = Instant::now();
        match self.supervise(&folder, log)? {
            Ending::Exited(status) if status.success() => {}
            Ending::Stopped => return Err(Error::interrupted()),
            failed => return Err(self.failure(failed, log)),
        }
        let milliseconds = started.elapsed().as_millis() as u64;
        let ran_compiler = watch.map_or(Some(false), |watch| watch.map(Watch::has_run));

        folder.check_room()?;
        let (written, removed) = self.collect_outputs(folder.path())?;
        self.keep_spares(spares, folder.path());
        Ok(ActionResult {
            written,
            removed,
            ran_compiler,
            milliseconds,
        })
    }

    fn supervise(&self, folder: &ActionFolder, log: &mut Log) -> Result<Ending> {
        let reaper = self.session.workshop.reaper.get_or_init(Reaper::start);
        let supervisor = Supervisor {
            reaper: Some(reaper.as_ref().map_err(Error::clone)?),
            should_stop: &|| self.session.options().cancel.is_cancelled() || (self.is_abandoned)(),
            timeout: self.action.recipe.timeout,
            mark: Some(&mark(folder.path())),
        };
        supervisor.run(self.command(folder)?, None, log)
    }

    /// The previous stage's compiler, if it is among the action's inputs.
    fn compiler_in(&self, folder: &Path) -> Option<PathBuf> {
        let program = &self.action.recipe.prev.as_ref()?.program;
        self.action.input_at(Area::Prev, program)?;
        Some(folder.join(Area::Prev.folder()).join(program))
    }
}
