//! Names the command inside an action at which two runs of it first part.
//!
//! The action is run again with every file kept that it writes along the way. From a file of `$out`
//! that differs, the trail leads to the commands that wrote it, to a file that they read and that
//! differs, and so on, until the commands had the same files. A log that differs and that nothing
//! reads is never on the trail.

mod advice;
mod clues;
mod run;
mod trail;

use serde::Serialize;

pub use advice::advice;
pub use clues::ties_to_processor;

use super::chance::rounds;
use super::conditions::wait_for_next_second;
use super::evidence::{self, Evidence};
use super::rerun::Rerun;
use crate::base::error::Result;
use crate::base::ids::ActionId;
use crate::base::tree::{Difference, Entry};
use crate::build::Builder;
use crate::exec::environment::Environment;
use crate::exec::trace::Version;
use crate::store::ActionResult;
use run::Run;

/// Even a slow action gets so many runs in which to differ from its first.
const LEAST_RUNS: usize = 3;
const MOST_NAMED: usize = 4;

/// The first command that got the same files in two runs of an action, and wrote other bytes.
#[derive(Debug, Clone, Serialize)]
#[non_exhaustive]
pub struct Origin {
    /// The action.
    pub action: ActionId,
    /// The command; nothing if it is the step's script itself.
    pub command: Option<String>,
    /// The commands that started it, nearest first.
    pub started_by: Vec<String>,
    /// Commands whose output it got through a pipe or as arguments, or that wrote to the same file.
    /// What passes between them is not kept, so the difference may start in one of these.
    pub along_with: Vec<String>,
    /// The first argument that it got differently, in both forms.
    pub other_argument: Option<[String; 2]>,
    /// What they read that changes from run to run, such as `/dev/urandom`.
    pub read: Vec<String>,
    /// The file that it wrote.
    pub file: String,
    /// Both versions of that file, unless it is one of the action's outputs.
    pub evidence: Option<Evidence>,
    #[serde(skip)]
    has_unseeded_lto: bool,
}

/// Runs the action in the first environment, and in the second until it comes out differently.
/// Gives nothing if it does not, or cannot be watched. Keeps its evidence below `name`.
pub fn find(
    rerun: &Rerun,
    environments: [Environment; 2],
    name: &str,
    sides: [&str; 2],
) -> Result<Option<Origin>> {
    let [first, second] = environments.map(|environment| Environment {
        keeps_intermediates: true,
        ..environment
    });
    let Some(left) = rerun.run(&first)?.filter(|left| left.watched.is_some()) else {
        return Ok(None);
    };
    for round in rounds(LEAST_RUNS.max(rerun.builder.options.repeat)) {
        if round == 1 {
            wait_for_next_second();
        }
        let Some(right) = rerun.run(&second)? else {
            continue;
        };
        if rerun.sample_of(&left) != rerun.sample_of(&right) {
            let read = |result, environment| {
                Run::of(rerun.builder, &rerun.finished.action, result, environment)
            };
            return match (read(&left, &first)?, read(&right, &second)?) {
                (Some(one), Some(other)) => {
                    explain(rerun, [&left, &right], [&one, &other], name, sides)
                }
                _ => Ok(None),
            };
        }
    }
    Ok(None)
}

fn explain(
    rerun: &Rerun,
    [left, right]: [&ActionResult; 2],
    runs: [&Run; 2],
    name: &str,
    sides: [&str; 2],
) -> Result<Option<Origin>> {
    let differing = (rerun.files.iter())
        .filter(|path| left.written.get(path) != right.written.get(path))
        .filter_map(|path| Some([runs[0].output(path)?, runs[1].output(path)?]));
    let Some(end) = differing.min().and_then(|files| trail::follow(runs, files)) else {
        return Ok(None);
    };
    let run = runs[0];
    let versions = [0, 1].map(|side| &runs[side].trace.files[end.files[side]]);
    let file = run.label(versions[0]);
    let is_output = rerun
        .files
        .iter()
        .any(|path| run.output(path) == Some(end.files[0]));
    let evidence = match difference(rerun.builder, versions).filter(|_| !is_output) {
        Some(difference) => {
            let name = format!("{name}/origin");
            Some(evidence::keep(rerun.builder, &name, sides, &[difference])?)
        }
        None => None,
    };
    let named = |processes: &mut dyn Iterator<Item = usize>| {
        let commands = processes.filter_map(|process| run.command(process));
        commands.take(MOST_NAMED).collect()
    };
    let everyone = || end.others.iter().copied().chain([end.process]);
    Ok(Some(Origin {
        action: rerun.finished.action.id(),
        command: run.command(end.process),
        started_by: named(&mut run.ancestors(end.process)),
        along_with: named(&mut end.others.iter().copied()),
        other_argument: end.other_argument.clone(),
        read: clues::changing_files(run, everyone()),
        has_unseeded_lto: everyone().any(|process| clues::is_unseeded_lto(run, process)),
        file,
        evidence,
    }))
}

fn difference(builder: &Builder, versions: [&Version; 2]) -> Option<Difference> {
    let entry = |version: &Version| {
        let digest = version.digest?;
        Some(Entry::File {
            digest,
            size: builder.store.open_file(&digest)?.metadata().ok()?.len(),
            executable: false,
        })
    };
    Some(Difference {
        path: versions[0].path.rsplit('/').next()?.to_owned(),
        left: Some(entry(versions[0])?),
        right: Some(entry(versions[1])?),
    })
}
