//! The executor that runs actions on this machine, each in a private folder.

mod command;
mod failure;
mod folder;
mod outputs;
mod probe;
mod reuse;
mod watching;

use std::collections::HashMap;
use std::io;
use std::path::{Path, PathBuf};
use std::process::{Child, Command};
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
use crate::config::options::Options;
use crate::config::project::Project;
use crate::store::hash_cache::HashCache;
use crate::store::{ActionResult, Store};
use command::mark;
use folder::ActionFolder;
pub(crate) use folder::remove_abandoned;
use reuse::KeptInputs;

/// A run with nothing to do sets none of this up.
pub struct LocalExecutor {
    project: Arc<Project>,
    store: Arc<dyn Store>,
    hashes: Arc<HashCache>,
    cancel: Cancel,
    reporter: Reporter,
    cleared_failures: OnceLock<Result<()>>,
    reaper: OnceLock<Result<Reaper>>,
    /// Why actions cannot be watched here, if they cannot.
    no_watch: OnceLock<Option<String>>,
    /// By worker.
    kept: Mutex<HashMap<usize, KeptInputs>>,
}

impl LocalExecutor {
    pub fn new(
        project: Arc<Project>,
        store: Arc<dyn Store>,
        hashes: Arc<HashCache>,
        options: &Options,
        reporter: Reporter,
    ) -> LocalExecutor {
        let no_watch = OnceLock::new();
        if options.no_watch {
            no_watch.get_or_init(|| Some("`--no-watch` was given".to_owned()));
        }
        LocalExecutor {
            project,
            store,
            hashes,
            cancel: options.cancel.clone(),
            reporter,
            cleared_failures: OnceLock::new(),
            reaper: OnceLock::new(),
            no_watch,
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

    fn can_watch(&self) -> bool {
        self.why_no_watch().is_none()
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
        let started = Instant::now();
        let (ending, observation) = self.supervise_watched(&folder, log)?;
        match ending {
            Ending::Exited(status) if status.success() => {}
            Ending::Stopped => return Err(Error::interrupted()),
            failed => return Err(self.failure(failed, log)),
        }
        let milliseconds = started.elapsed().as_millis() as u64;

        folder.check_room()?;
        let (written, removed) = self.collect_outputs(folder.path())?;
        self.keep_inputs(kept, folder.path());
        let mut result = ActionResult {
            written,
            removed,
            milliseconds,
            ..ActionResult::default()
        };
        self.add_observation(&mut result, observation)?;
        Ok(result)
    }

    fn supervise(
        &self,
        folder: &ActionFolder,
        spawn: impl FnOnce(&mut Command) -> io::Result<Child>,
        log: &mut Log,
    ) -> Result<Ending> {
        let reaper = self.executor.reaper.get_or_init(Reaper::start);
        let supervisor = Supervisor {
            reaper: Some(reaper.as_ref().map_err(Error::clone)?),
            should_stop: &|| self.executor.cancel.is_cancelled() || (self.job.is_abandoned)(),
            timeout: self.job.timeout(),
            mark: Some(&mark(folder.path())),
        };
        supervisor.run(self.command(folder)?, spawn, None, log)
    }

    /// The previous stage's compiler, if it is among the action's inputs.
    fn compiler_in(&self, folder: &Path) -> Option<PathBuf> {
        let program = &self.job.action.command.compiler.as_ref()?.program;
        self.job.action.input_at(Area::Prev, program)?;
        Some(folder.join(Area::Prev.folder()).join(program))
    }
}
