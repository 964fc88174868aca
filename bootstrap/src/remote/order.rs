//! What passes between Bootlace and the copy of it that a worker runs, the watcher.
//!
//! ```text
//! in:   bootlace-watcher
//!       bootlace-order.json
//!       bootlace-step/step.json, DIGEST...   what the actions of a step share
//!       bootlace-inputs/DIGEST...            the action's own inputs
//! out:  bootlace-reply.json
//!       bootlace-log
//!       bootlace-outputs/DIGEST...
//! ```
//!
//! Files travel under their digests, and the watcher lays them out as the local executor does. So an
//! action sees the same folder, times and modes on every server.

use std::path::PathBuf;
use std::time::Duration;

use serde::{Deserialize, Serialize};

use crate::base::digest::Digest;
use crate::exec::action::{Inputs, Match};
use crate::exec::outside::{Findings, Survey};
use crate::store::ActionResult;

/// Both ends must be of this version.
pub const VERSION: &str = env!("CARGO_PKG_VERSION");
/// With the version after it, this makes `bootlace` the watcher.
pub const WATCHER_FLAG: &str = "--be-watcher";
pub const WATCHER_FILE: &str = "bootlace-watcher";
pub const ORDER_FILE: &str = "bootlace-order.json";
pub const STEP_FOLDER: &str = "bootlace-step";
pub const STEP_FILE: &str = "step.json";
pub const INPUTS_FOLDER: &str = "bootlace-inputs";
pub const REPLY_FILE: &str = "bootlace-reply.json";
pub const LOG_FILE: &str = "bootlace-log";
pub const OUTPUTS_FOLDER: &str = "bootlace-outputs";

#[derive(Serialize, Deserialize)]
pub struct Order {
    /// The project's folder on the client, which outside paths may be relative to.
    pub root: PathBuf,
    pub task: Task,
}

#[derive(Serialize, Deserialize)]
pub enum Task {
    Survey(Survey),
    Execute(Assignment),
    Probe(Assignment),
}

/// With its [`Step`], a job.
#[derive(Serialize, Deserialize)]
pub struct Assignment {
    pub matched: Option<Match>,
    pub own_inputs: Inputs,
    pub build_root: PathBuf,
    pub timeout: Duration,
    pub keeps_intermediates: bool,
    pub no_watch: bool,
}

/// The client writes it with a borrowed command.
#[derive(Serialize, Deserialize)]
pub struct Step<C> {
    pub manifest: String,
    pub command: C,
}

#[derive(Serialize, Deserialize)]
pub enum Reply {
    Surveyed(Findings),
    Executed(Box<Execution>),
    Probed(bool),
    /// The script failed, or else what it left in `$out` was refused.
    Failed {
        is_of_script: bool,
        message: String,
        help: Option<String>,
    },
}

#[derive(Serialize, Deserialize)]
pub struct Execution {
    pub result: ActionResult,
    /// The parts of a result that are not stored with it.
    pub changed_outside: Vec<String>,
    pub has_written_outside: bool,
    /// What is in [`OUTPUTS_FOLDER`], with sizes.
    pub files: Vec<(Digest, u64)>,
}
