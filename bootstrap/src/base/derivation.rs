//! Which program made what in a stage, and what each action was seen to do, for people to read.

use std::collections::{BTreeMap, BTreeSet};
use std::path::PathBuf;

use serde::Serialize;

use super::ids::{ActionId, StageId};

/// How a stage came from its sources. It serialises as a small graph, however large the stage is.
#[derive(Debug, Clone, Serialize)]
#[non_exhaustive]
pub struct Derivation {
    /// The stage.
    pub stage: StageId,
    /// Where its files go.
    #[serde(skip)]
    pub folder: PathBuf,
    /// The values of the manifest's variables in it.
    #[serde(skip)]
    pub variables: BTreeMap<String, String>,
    /// These grow with the stage, so they serialise apart.
    #[serde(skip)]
    pub traces: Traces,
    pub(crate) groups: Vec<Group>,
    pub(crate) actions: Vec<PlacedAction>,
    pub(crate) unwatched: usize,
}

#[derive(Debug, Clone, Serialize)]
pub(crate) struct PlacedAction {
    #[serde(flatten)]
    pub id: ActionId,
    pub remote: Option<Remote>,
}

/// How a result came from another machine, in this run or an earlier one.
#[derive(Debug, Clone, Copy, Serialize)]
#[serde(rename_all = "kebab-case")]
pub(crate) enum Remote {
    Hit,
    Run,
}

/// Files that came the same way, with the program that made them.
#[derive(Debug, Clone, Serialize)]
pub(crate) struct Group {
    pub kind: GroupKind,
    /// What the proof takes the program for.
    pub role: Option<&'static str>,
    /// One name, but in the group that takes in the least important ones.
    pub programs: BTreeSet<String>,
    /// The programs that those started.
    pub started: BTreeSet<String>,
    pub runs: usize,
    /// The first few of `file_count`.
    pub files: Vec<String>,
    pub file_count: usize,
    /// That of all its files, if they have the same.
    pub extension: Option<String>,
    /// The groups that went into it, by position.
    pub from: BTreeSet<usize>,
    /// By position.
    pub actions: BTreeSet<usize>,
}

#[derive(Debug, Clone, Copy, PartialEq, Eq, PartialOrd, Ord, Serialize)]
#[serde(rename_all = "kebab-case")]
pub(crate) enum GroupKind {
    Previous,
    Sources,
    Setup,
    Outside,
    Program,
    /// The stage's files other than its compiler.
    Products,
    Compiler,
}

/// The processes and the outside files of each of a stage's actions.
#[derive(Debug, Clone, Default, Serialize)]
#[non_exhaustive]
pub struct Traces {
    /// Nothing for one that was not watched.
    pub(crate) actions: Vec<Option<ActionTrace>>,
    /// Most actions use the same outside files, so they name them by their positions here.
    pub(crate) paths: Vec<String>,
}

#[derive(Debug, Clone, Serialize)]
pub(crate) struct ActionTrace {
    pub processes: Vec<ProcessLine>,
    pub outside: Vec<usize>,
}

#[derive(Debug, Clone, Serialize)]
pub(crate) struct ProcessLine {
    pub parent: Option<usize>,
    pub arguments: Vec<String>,
}
