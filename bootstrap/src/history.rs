//! What each step was made of when it last succeeded. It explains why an action runs, and says which
//! actions are long. No result depends on it.
//!
//! A step's file holds a line that stands for all its keys, a checksum, and JSON. A run with nothing
//! to do reads only the first line.

use std::collections::{BTreeMap, BTreeSet};
use std::fmt;
use std::fs::{self, File};
use std::io::Read;
use std::path::Path;

use serde::{Deserialize, Serialize};

use crate::action::{Action, Area, Ingredients, Inputs};
use crate::digest::Digest;
use crate::error::{IoContext, Result};
use crate::files;
use crate::stage::Finished;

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

/// Generic so that it can be written from borrowed parts.
#[derive(Serialize, Deserialize)]
struct Record<Shared, Own> {
    ingredients: Shared,
    /// By input: an action's own inputs, and the milliseconds that it took.
    actions: BTreeMap<String, (Own, u64)>,
}

/// A step's last success, set against its present ingredients.
#[derive(Default)]
pub(crate) struct History {
    shared_reasons: Vec<Reason>,
    actions: BTreeMap<String, (Inputs, u64)>,
}

impl History {
    pub fn load(path: &Path, now: &Ingredients) -> History {
        let Some(Record {
            ingredients: then,
            actions,
        }) = read_record(path)
        else {
            return History::default();
        };
        let mut shared_reasons = Vec::new();
        shared_reasons.extend((then.command != now.command).then_some(Reason::Command));
        shared_reasons.extend(changed_names(&then.variables, &now.variables).map(Reason::Variable));
        shared_reasons.extend(changed_names(&then.tools, &now.tools).map(Reason::Tool));
        shared_reasons
            .extend((then.surroundings != now.surroundings).then_some(Reason::Surroundings));
        shared_reasons.extend(changed_inputs(&then.inputs, &now.inputs));
        History {
            shared_reasons,
            actions,
        }
    }

    /// Saves the step, unless the file already stands for the same `keys`.
    pub fn save(path: &Path, keys: Digest, step: &[Finished]) -> Result<()> {
        let mut first_line = [0; 64];
        let is_read = File::open(path)
            .and_then(|mut file| file.read_exact(&mut first_line))
            .is_ok();
        if is_read && first_line == keys.to_string().as_bytes() {
            return Ok(());
        }
        let actions = step.iter().map(|finished| {
            (
                finished.action.input().unwrap_or_default(),
                (&finished.action.own_inputs, finished.result.milliseconds),
            )
        });
        let record = Record {
            ingredients: &step[0].action.recipe.ingredients,
            actions: actions.collect(),
        };
        let json = serde_json::to_string(&record).cannot("write", path)?;
        files::replace(
            path,
            format!("{keys}\n{}\n{json}", crc32fast::hash(json.as_bytes())).as_bytes(),
        )
    }

    pub fn reasons(&self, action: &Action) -> Vec<Reason> {
        let Some((own_inputs, _)) = self.past(action) else {
            return vec![Reason::New];
        };
        let mut reasons = changed_inputs(own_inputs, &action.own_inputs);
        reasons.retain(|reason| !self.shared_reasons.contains(reason));
        reasons.extend_from_slice(&self.shared_reasons);
        if reasons.is_empty() {
            vec![Reason::NotStored]
        } else {
            reasons
        }
    }

    pub fn milliseconds(&self, action: &Action) -> Option<u64> {
        self.past(action).map(|(_, milliseconds)| *milliseconds)
    }

    fn past(&self, action: &Action) -> Option<&(Inputs, u64)> {
        self.actions.get(&action.input().unwrap_or_default())
    }
}

fn read_record(path: &Path) -> Option<Record<Ingredients, Inputs>> {
    let text = fs::read_to_string(path).ok()?;
    let (checksum, json) = text.split_once('\n')?.1.split_once('\n')?;
    (checksum.parse() == Ok(crc32fast::hash(json.as_bytes())))
        .then(|| serde_json::from_str(json).ok())?
}

fn changed_names<'a>(
    then: &'a BTreeMap<String, Digest>,
    now: &'a BTreeMap<String, Digest>,
) -> impl Iterator<Item = String> {
    let names: BTreeSet<&String> = then.keys().chain(now.keys()).collect();
    names
        .into_iter()
        .filter(|name| then.get(*name) != now.get(*name))
        .cloned()
}

fn changed_inputs(then: &Inputs, now: &Inputs) -> Vec<Reason> {
    let mut reasons = Vec::new();
    for area in Area::ALL {
        reasons.extend(
            then.of(area)
                .differences(now.of(area))
                .into_iter()
                .map(|difference| {
                    let path = area.label(&difference.path);
                    match (difference.left, difference.right) {
                        (None, _) => Reason::InputAdded(path),
                        (_, None) => Reason::InputRemoved(path),
                        _ => Reason::InputChanged(path),
                    }
                }),
        );
    }
    if reasons.len() > FILES_NAMED + 1 {
        let more = reasons.split_off(FILES_NAMED).len();
        reasons.push(Reason::MoreInputs(more));
    }
    reasons
}
