//! Hands one action to the executor, and tells the observer of it.

use super::Builder;
use super::stage::Finished;
use super::tool_guard::ToolGuard;
use crate::base::digest::Digest;
use crate::base::error::{ErrorKind, Result};
use crate::base::event::Event;
use crate::base::reason::Reason;
use crate::exec::Job;
use crate::exec::environment::Environment;
use crate::exec::log::Log;
use crate::exec::trace::Trace;
use crate::store::ActionResult;

impl Finished {
    /// The one place where an action becomes a job.
    pub(super) fn job<'a>(&'a self, environment: &'a Environment) -> Job<'a> {
        Job {
            action: &self.action,
            environment,
            prev_folder: self.prev_folder.as_deref(),
            worker: 0,
            is_abandoned: &|| false,
        }
    }
}

impl Builder {
    /// Runs one action again, without the cache. [`Builder::write_tree`] gives the files of the result.
    pub fn rerun(&self, finished: &Finished, environment: &Environment) -> Result<ActionResult> {
        let guard = self.start_step(finished, environment)?;
        let key = (environment.digest() == self.environment.digest()).then_some(finished.key);
        let result = self.execute(finished.job(environment), key, vec![Reason::NoCache]);
        self.executor.finish_step();
        let result = result?;
        guard.add(None)?;
        guard.finish().map(|()| result)
    }

    /// Whether an action needs `$compiler`, where its result does not say.
    pub fn probe(&self, finished: &Finished, environment: &Environment) -> Result<bool> {
        self.start_step(finished, environment)?;
        self.executor.probe(finished.job(environment))
    }

    /// What an action did; nothing if it was not watched.
    pub fn trace_of(&self, result: &ActionResult) -> Result<Option<Trace>> {
        result
            .watched
            .map(|watched| self.store.load(&watched.trace))
            .transpose()
    }

    /// Gets ready to run `first` and the other actions of its step.
    pub(super) fn start_step<'a>(
        &'a self,
        first: &'a Finished,
        environment: &Environment,
    ) -> Result<ToolGuard<'a>> {
        self.executor.start_step(environment)?;
        self.store_sources()?;
        ToolGuard::new(
            &self.tools,
            &*self.store,
            &first.tools,
            &first.action.command.variables,
        )
    }

    /// `key` is that of the action in the job's environment, if results are stored under it.
    pub(super) fn execute(
        &self,
        job: Job,
        key: Option<Digest>,
        reasons: Vec<Reason>,
    ) -> Result<ActionResult> {
        self.options.cancel.check()?;
        let (action, worker) = (job.action.id(), job.worker);
        let logs = match job.environment.is_trial {
            true => "bisect/logs",
            false => "logs",
        };
        let mut log = Log::new(
            self.project
                .state_path(logs, &action)
                .with_added_extension("log"),
        )?;
        let started = self.reporter.now();
        self.reporter.emit(Event::ActionStarted {
            action: action.clone(),
            reasons,
            log: log.path().to_owned(),
            worker,
            at: started,
        });
        let result = self.executor.execute(job, &mut log);
        let at = self.reporter.now();
        self.reporter.emit(Event::ActionFinished {
            action,
            succeeded: result.is_ok(),
            stopped: result
                .as_ref()
                .is_err_and(|error| error.kind == ErrorKind::Interrupted),
            log: log.exists().then(|| log.path().to_owned()),
            worker,
            at,
            seconds: at - started,
        });
        if let Some(key) = key
            && result
                .as_ref()
                .err()
                .is_none_or(|error| error.kind == ErrorKind::Step)
        {
            let workers = self.executor.workers(&job.action.command, job.environment);
            let learnt = self.learn_from(key, result.as_ref().ok(), workers);
            return result.and_then(|result| learnt.map(|()| result));
        }
        result
    }
}
