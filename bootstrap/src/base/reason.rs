//! Why an action ran, as `--explain` says it.

use std::fmt;

use serde::Serialize;

/// How many changed files an explanation names.
const FILES_NAMED: usize = 5;

/// One reason why an action ran.
#[derive(Debug, Clone, PartialEq, Eq, Serialize)]
#[serde(tag = "reason", content = "name", rename_all = "kebab-case")]
#[non_exhaustive]
pub enum Reason {
    /// The cache was turned off.
    NoCache,
    /// It has not succeeded in this checkout before.
    New,
    /// Its script changed.
    Command,
    /// This variable changed.
    Variable(String),
    /// This tool changed.
    Tool(String),
    /// The build root changed.
    Surroundings,
    /// This input changed.
    InputChanged(String),
    /// This input is new.
    InputAdded(String),
    /// This input is gone.
    InputRemoved(String),
    /// So many more inputs differ.
    MoreInputs(usize),
    /// This path outside its folder, or this program on `PATH`, is not as its last run found it.
    OutsideChanged(String),
    /// This path, which it had looked for in vain, exists now.
    OutsideAdded(String),
    /// This path outside its folder is gone.
    OutsideRemoved(String),
    /// Its stored result was made without being watched.
    NotWatched,
    /// Nothing changed, but the store no longer has its result.
    NotStored,
}

impl Reason {
    /// Keeps the first few of a list of changed files, and counts the rest.
    pub(crate) fn shorten(mut reasons: Vec<Reason>) -> Vec<Reason> {
        if reasons.len() > FILES_NAMED + 1 {
            let more = reasons.split_off(FILES_NAMED).len();
            reasons.push(Reason::MoreInputs(more));
        }
        reasons
    }
}

impl fmt::Display for Reason {
    fn fmt(&self, formatter: &mut fmt::Formatter) -> fmt::Result {
        match self {
            Reason::NoCache => write!(formatter, "the cache is off"),
            Reason::New => write!(formatter, "it has not succeeded here before"),
            Reason::Command => write!(formatter, "the command changed"),
            Reason::Variable(name) => write!(formatter, "variable {name} changed"),
            Reason::Tool(name) => write!(formatter, "tool {name} changed"),
            Reason::Surroundings => write!(formatter, "the build root changed"),
            Reason::InputChanged(path) => write!(formatter, "input {path} changed"),
            Reason::InputAdded(path) => write!(formatter, "input {path} is new"),
            Reason::InputRemoved(path) => write!(formatter, "input {path} is gone"),
            Reason::MoreInputs(count) => write!(formatter, "{count} more inputs differ"),
            Reason::OutsideChanged(path) => write!(formatter, "{path} changed"),
            Reason::OutsideAdded(path) => write!(formatter, "{path} exists now"),
            Reason::OutsideRemoved(path) => write!(formatter, "{path} is gone"),
            Reason::NotWatched => write!(formatter, "its stored result was not watched"),
            Reason::NotStored => write!(formatter, "its result is not in the store"),
        }
    }
}
