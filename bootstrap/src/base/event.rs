//! What the engine says while it works. The terminal, the trace and the web page render these.

use std::path::{Path, PathBuf};
use std::sync::Arc;
use std::sync::atomic::{AtomicBool, Ordering};
use std::time::Instant;

use serde::Serialize;

use crate::base::derivation::Derivation;
use crate::base::digest::Digest;
use crate::base::ids::ActionId;
use crate::base::ids::StageId;
use crate::base::reason::Reason;

/// Receives events, from any of the engine's threads.
pub type Observer = Arc<dyn Fn(&Event) + Send + Sync>;

/// Something that happened in a run. Times are in seconds; `at` counts from the session's start.
#[derive(Debug, Clone, Serialize)]
#[serde(tag = "event", rename_all = "kebab-case")]
#[non_exhaustive]
pub enum Event {
    /// A stage is about to be built. A stage may be built more than once in a run.
    StageStarted {
        /// The stage.
        stage: StageId,
        /// The names of its steps.
        steps: Vec<String>,
        /// When.
        at: f64,
    },
    /// A step's actions are known. Those that the cache answers have no events of their own.
    StepStarted {
        /// Its stage.
        stage: StageId,
        /// Its name.
        step: String,
        /// How many actions it has.
        actions: usize,
        /// How many of them the cache answers.
        cached: usize,
    },
    /// An action is about to run.
    ActionStarted {
        /// The action.
        action: ActionId,
        /// Why the cache did not answer it.
        reasons: Vec<Reason>,
        /// Where its output goes. The file appears when there is some.
        log: PathBuf,
        /// Which of the `-j` workers runs it, from 0.
        worker: usize,
        /// When.
        at: f64,
    },
    /// An action has ended.
    ActionFinished {
        /// The action.
        action: ActionId,
        /// False if it failed or was stopped.
        succeeded: bool,
        /// Whether it was killed, because the run was cancelled or another action failed.
        stopped: bool,
        /// The file that holds its output, if it had any.
        log: Option<PathBuf>,
        /// Which worker ran it.
        worker: usize,
        /// When.
        at: f64,
        /// How long it took, with the copying of its files.
        seconds: f64,
    },
    /// How the latest stage was made. It comes only with [`Options::derivations`](crate::Options::derivations).
    StageTraced(Box<Derivation>),
    /// A stage is complete and in its folder.
    StageFinished(StageReport),
    /// `bisect` is about to try a mixed build. Its stages and actions have no events of their own.
    #[non_exhaustive]
    TrialStarted {
        /// Which trial of the hunt it is, from 1.
        number: usize,
        /// What it mixes, as in "stage 1 takes 4 of 9 calls".
        description: String,
        /// When.
        at: f64,
    },
    /// The trial has ended.
    #[non_exhaustive]
    TrialFinished {
        /// Which trial it is.
        number: usize,
        /// What it mixed.
        description: String,
        /// Whether the fault showed; nothing if the mix could not be built.
        shows_fault: Option<bool>,
        /// When.
        at: f64,
    },
    /// Something that the user should know.
    Note {
        /// The text.
        message: String,
    },
    /// The run has begun to wait for a lock that another run holds.
    #[non_exhaustive]
    Waiting {
        /// What the lock guards: the project's state, the store or an action's folder.
        folder: PathBuf,
        /// The same in plain words.
        message: String,
    },
}

/// The summary of a finished stage.
#[derive(Debug, Clone, Serialize)]
#[non_exhaustive]
pub struct StageReport {
    /// Which stage it is.
    pub stage: StageId,
    /// Where its files are.
    pub folder: PathBuf,
    /// One digest for all its files.
    pub digest: Digest,
    /// The SHA-256 of its compiler.
    pub compiler: Option<Digest>,
    /// How many files it has.
    pub files: usize,
    /// How many actions it has.
    pub actions: usize,
    /// How many of them ran.
    pub ran: usize,
    /// How many of them the cache answered.
    pub cached: usize,
    /// How many of those came from a remote cache, in this run or an earlier one.
    pub remote_hits: usize,
    /// How many other results a remote executor gave, in this run or an earlier one.
    pub remote_runs: usize,
    /// How long it took.
    pub seconds: f64,
}

/// Passes events to an observer, and keeps the clock that their times are on.
#[derive(Clone)]
pub(crate) struct Reporter {
    observer: Option<Observer>,
    started: Instant,
    is_hushed: Arc<AtomicBool>,
}

/// While it lives, the observer hears of no stage, step or action.
pub(crate) struct Hush(Arc<AtomicBool>);

impl Drop for Hush {
    fn drop(&mut self) {
        self.0.store(false, Ordering::SeqCst);
    }
}

impl Reporter {
    pub fn new(observer: Option<Observer>) -> Reporter {
        Reporter {
            observer,
            started: Instant::now(),
            is_hushed: Arc::default(),
        }
    }

    pub fn hush(&self) -> Hush {
        self.is_hushed.store(true, Ordering::SeqCst);
        Hush(self.is_hushed.clone())
    }

    pub fn is_hushed(&self) -> bool {
        self.is_hushed.load(Ordering::SeqCst)
    }

    pub fn emit(&self, event: Event) {
        let is_heard = match event {
            Event::TrialStarted { .. } | Event::TrialFinished { .. } => true,
            Event::Note { .. } | Event::Waiting { .. } => true,
            _ => !self.is_hushed(),
        };
        if let Some(observer) = self.observer.as_ref().filter(|_| is_heard) {
            observer(&event);
        }
    }

    pub fn note(&self, message: impl Into<String>) {
        self.emit(Event::Note {
            message: message.into(),
        });
    }

    pub fn waiting(&self, folder: &Path, for_whom: &str) {
        self.emit(Event::Waiting {
            folder: folder.to_owned(),
            message: format!("waiting for {for_whom}"),
        });
    }

    pub fn now(&self) -> f64 {
        self.started.elapsed().as_secs_f64()
    }
}
