//! Tells of the steps that looked for `.git`. They see the sources alone, so a build that asks git for
//! its version falls back on a word such as "unknown", and that is what would be delivered.

use std::collections::BTreeSet;

use super::listed;
use crate::base::error::Result;
use crate::build::Builder;
use crate::build::stage::Stage;

/// Gives their names.
pub(super) fn note_missed_git<'a>(
    builder: &'a Builder,
    delivered: impl IntoIterator<Item = &'a Stage>,
) -> Result<Vec<String>> {
    let mut steps = BTreeSet::new();
    let stages = delivered.into_iter().chain(builder.finished_setup());
    for finished in stages.flat_map(|stage| &stage.actions) {
        let step = &finished.action.command.step;
        if !steps.contains(step)
            && (builder.trace_of(&finished.result)?).is_some_and(|trace| trace.missed_git)
        {
            steps.insert(step);
        }
    }
    if !steps.is_empty() {
        builder.reporter.note(format!(
            "{} looked for .git, which no step can see, so a version taken from git is missing or \"unknown\". \
             Hand it in under [variables], as in tag = {{ command = \"git describe --tags\" }}",
            listed(steps.iter().map(|step| format!("the step `{step}`")))
        ));
    }
    Ok(steps.into_iter().cloned().collect())
}
