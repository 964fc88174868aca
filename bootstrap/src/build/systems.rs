//! Notices when the stages that must be equal were not built on one system.
//!
//! Workers may differ from each other, and from this machine, which takes over when they fail. Equal
//! stages are none the worse for that. Unequal ones then say nothing about the compiler.

use std::collections::{BTreeSet, HashMap};
use std::sync::Mutex;

use super::Builder;
use super::stage::Finished;
use crate::base::error::{Error, Result};
use crate::base::ids::StageId;
use crate::exec::action::Command;
use crate::exec::outside::State;

#[derive(Default)]
pub struct Systems(Mutex<Seen>);

#[derive(Default)]
struct Seen {
    /// By step: whether workers had it.
    sides: HashMap<String, bool>,
    /// By step and outside path.
    files: HashMap<(String, String), State>,
    difference: Option<String>,
}

impl Builder {
    /// `has_workers` says on which side the cached results of `step` were found to hold.
    pub(super) fn note_system(&self, step: &[Finished], has_workers: bool) -> Result<()> {
        let command = &step[0].action.command;
        if !self.must_be_on_one_system(command) {
            return Ok(());
        }
        for finished in step {
            let was_sent = finished.result.executed_by.is_some();
            self.note_side(
                command,
                if finished.cached {
                    has_workers
                } else {
                    was_sent
                },
            );
        }
        let (name, seen) = (&command.step, &mut *self.systems.0.lock().unwrap());
        let watched = step.iter().filter_map(|finished| finished.result.watched);
        for digest in BTreeSet::from_iter(watched.map(|watched| watched.outside)) {
            for (path, state) in &self.outside_of(&digest)?.paths {
                if matches!(state, State::Content { .. } | State::Link(_))
                    && let Some(other) = seen
                        .files
                        .insert((name.clone(), path.clone()), state.clone())
                    && other != *state
                {
                    let difference = format!("`{name}` met more than one {path}");
                    seen.difference.get_or_insert(difference);
                }
            }
        }
        Ok(())
    }

    /// All that is known of an action that failed.
    pub(super) fn note_side(&self, command: &Command, is_on_workers: bool) {
        let (name, seen) = (&command.step, &mut *self.systems.0.lock().unwrap());
        if self.must_be_on_one_system(command)
            && *seen.sides.entry(name.clone()).or_insert(is_on_workers) != is_on_workers
        {
            let difference = format!("`{name}` ran partly on workers and partly here");
            seen.difference.get_or_insert(difference);
        }
    }

    fn must_be_on_one_system(&self, command: &Command) -> bool {
        let settles_at = self.project.manifest.settles_at.as_ref();
        let first = settles_at.map_or(2, |stage| *stage.get_ref());
        matches!(self.options.remote_executor(), Ok(Some(_)))
            && matches!(command.stage, StageId::Number(number) if number >= first)
    }

    /// Call this before blaming the compiler for stages that differ.
    pub fn check_one_system(&self) -> Result<()> {
        match &self.systems.0.lock().unwrap().difference {
            None => Ok(()),
            Some(difference) => Err(Error::usage(format!(
                "the stages differ, but were not built on one system: {difference}"
            ))
            .help("run again, with workers that are all alike or with `--no-remote`")),
        }
    }
}
