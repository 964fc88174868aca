//! Why an action ran, as `--explain` says it.

use std::fmt;

use serde::Serialize;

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
    /// Nothing changed, but the store no longer has its result.
    NotStored,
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
            Reason::NotStored => write!(formatter, "its result is not in the store"),
        }
    }
}
