//! The executor that runs actions on this machine, each in a private folder.

mod command;
mod failure;
mod folder;
mod outputs;
mod probe;
mod reuse;

use std::collections::HashMap;
use std::path::{Path, PathBuf};
use std::sync::{Arc, Mutex, OnceLock};
use std::time::Instant;

use super::action::Area;
use super::environment::Environment;
use super::log::Log;
use super::process::{Ending, Supervisor};
use super::reaper::Reaper;
use super::{Executor, Job};
use crate::base::cancel::Cancel;
use crate::base::error::{Error, Result};
use crate::base::event::Reporter;
use crate::base::files;
use crate::config::project::Project;
use crate::store::{ActionResult, Store};
use crate::sys::watch::{Watch, Watcher};
use command::mark;
use folder::ActionFolder;
pub(crate) use folder::remove_abandoned;
use reuse::KeptInputs;

/// A run with nothing to do sets none of this up.
pub struct LocalExecutor {
    project: Arc<Project>,
    store: Arc<dyn Store>,
    cancel: Cancel,
    reporter: Reporter,
    cleared_failures: OnceLock<Result<()>>,
    reaper: OnceLock<Result<Reaper>>,
    watcher: Watcher,
    /// By worker.
    kept: Mutex<HashMap<usize, KeptInputs>>,
}

impl LocalExecutor {
    pub fn new(
        project: Arc<Project>,
        store: Arc<dyn Store>,
        cancel: Cancel,
        reporter: Reporter,
    ) -> LocalExecutor {
        LocalExecutor {
            project,
            store,
            cancel,
            reporter,
            cleared_failures: OnceLock::new(),
            reaper: OnceLock::new(),
            watcher: Watcher::default(),
            kept: Mutex::default(),
        }
    }
}

impl Executor for LocalExecutor {
    fn start_step(&self, environment: &Environment) -> Result<()> {
        environment.prepare_build_root()?;
        let clear = || files::remove(&self.project.state_folder().join(failure::FAILED_FOLDER));
        self.cleared_failures.get_or_init(clear).clone()
    }

    fn execute(&self, job: Job, log: &mut Log) -> Result<ActionResult> {
        let mut kept = self
            .kept
            .lock()
            .unwrap()
            .remove(&job.worker)
            .unwrap_or_default();
        let result = Run {
            executor: self,
            job,
        }
        .execute(log, &mut kept);
        self.kept.lock().unwrap().insert(job.worker, kept);
        result
    }

    fn probe(&self, job: Job) -> Result<bool> {
        Run {
            executor: self,
            job,
        }
        .probe()
    }

    fn finish_step(&self) {
        self.kept.lock().unwrap().clear();
    }
}

/// One job, on this machine.
struct Run<'a> {
    executor: &'a LocalExecutor,
    job: Job<'a>,
}

impl Run<'_> {
    fn execute(&self, log: &mut Log, kept: &mut KeptInputs) -> Result<ActionResult> {
        let folder = ActionFolder::claim(self)?;
        self.materialize(folder.path(), kept)?;
        let compiler = self.compiler_in(folder.path());
        let watch = compiler.map(|program| self.executor.watcher.watch(&program));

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
        self.keep_inputs(kept, folder.path());
        Ok(ActionResult {
            written,
            removed,
            ran_compiler,
            milliseconds,
        })
    }

    fn supervise(&self, folder: &ActionFolder, log: &mut Log) -> Result<Ending> {
        let reaper = self.executor.reaper.get_or_init(Reaper::start);
        let supervisor = Supervisor {
            reaper: Some(reaper.as_ref().map_err(Error::clone)?),
            should_stop: &|| self.executor.cancel.is_cancelled() || (self.job.is_abandoned)(),
            timeout: self.job.action.command.timeout,
            mark: Some(&mark(folder.path())),
        };
        supervisor.run(self.command(folder)?, None, log)
    }

    /// The previous stage's compiler, if it is among the action's inputs.
    fn compiler_in(&self, folder: &Path) -> Option<PathBuf> {
        let program = &self.job.action.command.compiler.as_ref()?.program;
        self.job.action.input_at(Area::Prev, program)?;
        Some(folder.join(Area::Prev.folder()).join(program))
    }
}
