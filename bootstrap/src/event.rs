//! What the engine says while it works. The terminal, the trace and the web page render these.

use std::path::PathBuf;
use std::sync::Arc;

use serde::Serialize;

use crate::action::ActionId;
use crate::history::Reason;
use crate::report::StageReport;
use crate::stage::StageId;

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
    /// A stage is complete and in its folder.
    StageFinished(StageReport),
    /// Something that the user should know, such as what the run is waiting for.
    Note {
        /// The text.
        message: String,
    },
}
