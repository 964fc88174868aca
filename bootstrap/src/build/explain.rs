//! What each step was made of when it last succeeded. It explains why an action runs, and says which
//! actions are long. No result depends on it.
//!
//! A step's file holds a line that stands for all its keys, a checksum, and JSON. A run with nothing
//! to do reads only the first line.

use std::collections::{BTreeMap, BTreeSet};
use std::fs::{self, File};
use std::io::Read;
use std::path::Path;

use serde::{Deserialize, Serialize};

use super::key::Fingerprint;
use crate::base::digest::Digest;
use crate::base::error::{IoContext, Result};
use crate::base::files;
use crate::base::reason::Reason;
use crate::build::stage::Finished;
use crate::exec::action::{Action, Area, Inputs};

/// Generic so that it can be written from borrowed parts.
#[derive(Serialize, Deserialize)]
struct Record<Print, Files> {
    fingerprint: Print,
    inputs: Files,
    /// By input: an action's own inputs, and the milliseconds that it took.
    actions: BTreeMap<String, (Files, u64)>,
}

/// A step's last success, set against what it is made of now.
#[derive(Default)]
pub(crate) struct LastRun {
    shared_reasons: Vec<Reason>,
    actions: BTreeMap<String, (Inputs, u64)>,
}

impl LastRun {
    pub fn load(path: &Path, now: &Fingerprint, inputs_now: &Inputs) -> LastRun {
        let Some(Record {
            fingerprint: then,
            inputs,
            actions,
        }) = read_record(path)
        else {
            return LastRun::default();
        };
        let mut shared_reasons = Vec::new();
        shared_reasons.extend((then.script != now.script).then_some(Reason::Command));
        shared_reasons.extend(changed_names(&then.variables, &now.variables).map(Reason::Variable));
        shared_reasons.extend(changed_names(&then.tools, &now.tools).map(Reason::Tool));
        shared_reasons
            .extend((then.environment != now.environment).then_some(Reason::Surroundings));
        shared_reasons.extend(changed_inputs(&inputs, inputs_now));
        LastRun {
            shared_reasons,
            actions,
        }
    }

    /// Saves the step, unless the file already stands for the same `keys`.
    pub fn save(
        path: &Path,
        keys: Digest,
        fingerprint: &Fingerprint,
        step: &[Finished],
    ) -> Result<()> {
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
            fingerprint,
            inputs: &step[0].action.command.inputs,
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

fn read_record(path: &Path) -> Option<Record<Fingerprint, Inputs>> {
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
    Reason::shorten(reasons)
}
