//! Finds the one action through which a change reaches stage 2, so that it alone need be repeated.

use std::collections::HashSet;

use super::trials::Change;
use crate::base::error::Result;
use crate::base::tree::Entry;
use crate::build::Builder;
use crate::build::stage::{Finished, Stage};
use crate::check::rerun::Rerun;
use crate::exec::action::Area;
use crate::exec::environment::Environment;

/// An action of the `reference` chain that gives the `change` by itself under `environment`.
pub fn find<'a>(
    builder: &'a Builder,
    reference: &'a [Stage],
    change: &Change,
    environment: &Environment,
) -> Result<Option<Rerun<'a>>> {
    let (differences, changed) = match change {
        Change::Files(differences, changed) => (differences, changed),
        Change::Failure(error) => {
            let failed = error.failure.as_ref().map(|failure| &failure.action);
            let mut actions = reference.iter().flat_map(|stage| &stage.actions);
            let finished = actions.find(|finished| Some(&finished.action.id()) == failed);
            return Ok(finished.map(|finished| Rerun {
                builder,
                finished,
                files: Vec::new(),
            }));
        }
    };
    let mut wanted: HashSet<String> = differences.iter().map(|file| file.path.clone()).collect();
    let (mut stage, mut before) = (reference.len() - 1, usize::MAX);
    loop {
        let actions = reference[stage].actions.iter().take(before);
        let found = actions.enumerate().find_map(|(place, finished)| {
            let id = finished.action.id();
            let other = changed[stage]
                .actions
                .get(place)
                .filter(|other| other.action.id() == id)?;
            let written = finished.result.written.differences(&other.result.written);
            let paths = written.into_iter().map(|file| file.path);
            let files: Vec<String> = paths.filter(|path| wanted.contains(path)).collect();
            (!files.is_empty()).then_some((place, finished, other, files))
        });
        let Some((place, finished, other, files)) = found else {
            return Ok(None);
        };
        let rerun = Rerun {
            builder,
            finished,
            files,
        };
        let own = other_inputs(builder, finished, other, Area::Out)?;
        let handed_down = other_inputs(builder, finished, other, Area::Prev)?;
        if (own.is_empty() && handed_down.is_empty()) || rerun.sample(environment)? != rerun.known()
        {
            return Ok(Some(rerun));
        }
        // With the same inputs it gives the same, so the change came with one of them.
        (wanted, stage, before) = match own.is_empty() {
            true => (handed_down, stage - 1, usize::MAX),
            false => (own, stage, place),
        };
    }
}

/// The files of `area` that the action read, and that it had in another form in the other build.
fn other_inputs(
    builder: &Builder,
    finished: &Finished,
    other: &Finished,
    area: Area,
) -> Result<HashSet<String>> {
    let trace = builder.trace_of(&finished.result)?;
    let read: Option<HashSet<&str>> = trace.as_ref().map(|trace| {
        let inputs = trace.files.iter().filter(|file| file.is_input);
        let paths = inputs.map(|file| file.path.strip_prefix(area.folder())?.strip_prefix('/'));
        paths.flatten().collect()
    });
    let counts = |(path, entry): &(&String, &Entry)| {
        other.action.input_at(area, path) != Some(entry)
            && read
                .as_ref()
                .is_none_or(|read| read.contains(path.as_str()))
    };
    let inputs = finished.action.inputs(area).filter(counts);
    Ok(inputs.map(|(path, _)| path.clone()).collect())
}
