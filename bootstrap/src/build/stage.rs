//! A stage: the steps by which one compiler builds the next, and the files that they leave.

use std::path::{Path, PathBuf};
use std::sync::Arc;

use super::tools::FoundTool;
use crate::base::caveat::Lineage;
use crate::base::digest::Digest;
use crate::base::error::Result;
use crate::base::event::StageReport;
use crate::base::ids::StageId;
use crate::base::tree::{Entry, Tree};
use crate::exec::action::Action;
use crate::exec::environment::Environment;
use crate::store::ActionResult;

/// How a build uses the results in the store.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum Cache {
    /// Reads them, and records new ones.
    Use,
    /// Runs everything, and records what it gives: the cache must not outlive a contrary result.
    Refresh,
    /// Runs everything, and records nothing.
    Off,
}

/// A request to build one stage. `Builder::plan` gives the usual one, to be changed at will.
#[derive(Clone)]
pub struct StagePlan<'a> {
    /// Which stage: this picks the steps and the variables.
    pub id: StageId,
    /// The stage whose compiler builds it.
    pub prev: Option<&'a Stage>,
    /// The conditions that its actions run under.
    pub environment: Environment,
    /// How it uses the cache.
    pub cache: Cache,
    /// Where its files end up. Whatever else is in there is removed.
    pub folder: PathBuf,
    pub adapt: Option<Adapt<'a>>,
}

/// Changes an action after it is planned, and before it is keyed.
pub type Adapt<'a> = &'a (dyn Fn(&mut Action) -> Result<()> + Sync);

/// A finished stage.
#[derive(Debug, Clone)]
#[non_exhaustive]
pub struct Stage {
    /// Which stage it is.
    pub id: StageId,
    /// The folder that holds exactly `files`.
    pub folder: PathBuf,
    /// What its steps left in `$out`.
    pub files: Tree,
    /// The digest of `files`.
    pub digest: Digest,
    /// The compiler's path in `files`.
    pub compiler: String,
    /// Its actions, by step and then by input.
    pub(crate) actions: Vec<Finished>,
    pub(crate) lineage: Arc<Lineage>,
    /// The tools that its steps were keyed on.
    pub tools: Vec<FoundTool>,
    /// How long it took.
    pub seconds: f64,
}

/// An action with its result.
#[derive(Debug, Clone)]
pub struct Finished {
    pub action: Action,
    /// What its result is stored under.
    pub key: Digest,
    pub(super) tools: Arc<[FoundTool]>,
    pub(super) prev_folder: Option<Arc<Path>>,
    pub result: ActionResult,
    /// Whether the result came from the cache.
    pub cached: bool,
}

impl Finished {
    /// Whether its result was taken from a remote cache, in this run or an earlier one.
    pub fn is_remote_hit(&self) -> bool {
        self.result.fetched_from.is_some()
    }

    /// Whether its result is not that, and came from a remote executor.
    pub fn is_remote_run(&self) -> bool {
        self.result.executed_by.is_some() && !self.is_remote_hit()
    }
}

impl Stage {
    /// The compiler's file, with links followed.
    pub fn compiler_entry(&self) -> Option<&Entry> {
        self.files.get(&self.files.resolve(&self.compiler)?.1)
    }

    /// Its summary.
    pub fn report(&self) -> StageReport {
        let count = |is: fn(&&Finished) -> bool| self.actions.iter().filter(is).count();
        let cached = count(|finished| finished.cached);
        StageReport {
            stage: self.id.clone(),
            folder: self.folder.clone(),
            digest: self.digest,
            compiler: self.compiler_entry().and_then(Entry::digest),
            files: self.files.len(),
            actions: self.actions.len(),
            ran: self.actions.len() - cached,
            cached,
            remote_hits: count(|finished| finished.is_remote_hit()),
            remote_runs: count(|finished| finished.is_remote_run()),
            seconds: self.seconds,
        }
    }
}
