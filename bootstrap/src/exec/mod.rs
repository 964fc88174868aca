//! Runs one action, and records what it did.

pub mod action;
pub mod environment;
pub mod host_shell;
pub mod local;
pub mod log;
pub mod outside;
mod process;
mod reaper;
pub mod shell;
pub mod trace;
mod tracer;

use std::path::Path;
use std::time::Duration;

use crate::base::error::Result;
use crate::store::ActionResult;
use action::{Action, Command};
use environment::Environment;
use log::Log;
use outside::{Findings, Survey};

/// An action, and the conditions of one run of it.
#[derive(Clone, Copy)]
pub struct Job<'a> {
    pub action: &'a Action,
    pub environment: &'a Environment,
    /// A folder that holds the files of `$prev`, for those that the store has lost.
    pub prev_folder: Option<&'a Path>,
    /// Which of the `-j` workers runs it.
    pub worker: usize,
    /// Whether its result is no longer wanted.
    pub is_abandoned: &'a (dyn Fn() -> bool + Sync),
}

impl Job<'_> {
    pub fn timeout(&self) -> Duration {
        let own = self.action.command.timeout;
        own.min(self.environment.time_limit.unwrap_or(own))
    }
}

/// Takes an action's inputs from the store, runs its script, and puts its outputs into the store.
pub trait Executor: Send + Sync {
    /// Gets ready for the actions of a step.
    fn start_step(&self, environment: &Environment) -> Result<()>;

    /// What the script prints goes to `log`. A script that fails is an error of the kind `Step`.
    fn execute(&self, job: Job, log: &mut Log) -> Result<ActionResult>;

    /// Whether it can watch what actions do.
    fn can_watch(&self) -> bool;

    /// Finds out whether the action needs `$compiler`, for a result that was not watched.
    fn probe(&self, job: Job) -> Result<bool>;

    /// Lets go of what was kept from one action of a step to the next.
    fn finish_step(&self);

    /// The machines that would run the actions of a step, if not this one.
    fn workers(&self, _command: &Command, _environment: &Environment) -> Option<&dyn Workers> {
        None
    }
}

/// Other machines that run actions.
pub trait Workers: Sync {
    /// How many actions they are given at once.
    fn jobs(&self) -> usize;

    /// Nothing if they have failed, and this machine takes over.
    fn survey(&self, survey: &Survey) -> Option<Findings>;
}
