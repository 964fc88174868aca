//! Catches an action that gives two outputs for one input, and looks for what makes it stop.

use super::{COMMAND, Judgement, Verdict, pins};
use crate::base::error::{Error, ErrorKind, Failure, Result};
use crate::base::files;
use crate::base::tree::Difference;
use crate::build::Builder;
use crate::build::stage::{Cache, Finished, Stage};
use crate::check::chain::build_stage;
use crate::check::chance::Answer;
use crate::check::equivalence::set_aside;
use crate::check::proof::compare_normalised;
use crate::check::rerun::{Rerun, outputs};
use crate::check::{evidence, origin};
use crate::config::compare::Comparison;

const STALE: &str = "the first output came from the cache, and new runs agree with each other. If the action \
                     reads a program or file that changed since, add it to `tools`; then run with --no-cache";

/// Builds `stage` again with `prev`. Gives a judgement if the compared files come out differently.
pub fn check(builder: &Builder, prev: &Stage, stage: &Stage) -> Result<Option<Judgement>> {
    let mut plan = builder.plan(stage.id.clone(), Some(prev));
    plan.cache = Cache::Off;
    plan.folder = builder.project.state_folder().join("again");
    let again = match build_stage(builder, &plan) {
        Err(Error {
            kind: ErrorKind::Step,
            message,
            failure: Some(failure),
            ..
        }) => {
            return Ok(Some(fails_at_times(&message, *failure)));
        }
        other => other?,
    };
    let unequal = compare_normalised(builder, stage, &again)?;
    files::remove(&again.folder)?;
    if unequal.is_empty() {
        return Ok(None);
    }
    let Some((culprit, differences)) = first_unsteady(builder, stage, &again)? else {
        return Ok(None);
    };
    explain(builder, prev, culprit, &differences).map(Some)
}

fn explain(
    builder: &Builder,
    prev: &Stage,
    culprit: &Finished,
    differences: &[Difference],
) -> Result<Judgement> {
    let sides = ["first run", "second run"];
    let evidence = evidence::keep(builder, COMMAND, sides, differences)?;
    let rerun = Rerun {
        builder,
        finished: culprit,
        files: differences.iter().map(|file| file.path.clone()).collect(),
    };
    let pinning = pins::run(&rerun, prev)?;
    let plain = [(); 2].map(|()| builder.environment.clone());
    let origin = origin::find(&rerun, plain, COMMAND, sides)?;
    let next_step = match pinning.answer {
        Answer::Cause => {
            let advice: Vec<&str> = pinning.causes.iter().map(|cause| cause.advice()).collect();
            advice.join("; ")
        }
        Answer::Unclear if culprit.cached && culprit.result.watched.is_none() => STALE.to_owned(),
        Answer::Unclear => format!(
            "{}. To learn more, run it more often: bootlace bootstrap --repeat {}",
            origin::advice(origin.as_ref(), Some(&evidence)),
            (builder.options.repeat * 4).max(100)
        ),
        Answer::Unsteady => origin::advice(origin.as_ref(), Some(&evidence)),
    };
    let action = culprit.action.id();
    let summary = format!("one action gave two outputs for the same input ({action}){pinning}");
    Ok(Judgement {
        next_step: Some(next_step),
        action: Some(action),
        causes: pinning.causes,
        evidence: Some(evidence),
        origin,
        ..Judgement::new(Verdict::Nondeterministic, summary)
    })
}

fn fails_at_times(message: &str, failure: Failure) -> Judgement {
    let summary = format!("an action that had succeeded failed when it was run again: {message}");
    Judgement {
        next_step: Some(format!("read its output in {}", failure.log.display())),
        action: Some(failure.action),
        ..Judgement::new(Verdict::Nondeterministic, summary)
    }
}

/// Logs often differ harmlessly, so an action whose compared files differ is preferred.
fn first_unsteady<'a>(
    builder: &Builder,
    first: &'a Stage,
    second: &Stage,
) -> Result<Option<(&'a Finished, Vec<Difference>)>> {
    let comparison = Comparison::new(&builder.project.manifest)?;
    let mut fallback = None;
    let pairs = first.actions.iter().zip(&second.actions);
    let has_normalisers = !builder.project.manifest.normalisers.is_empty();
    for (first, second) in pairs {
        // After a file that is only equivalent, the two builds give an action different inputs.
        let second = match first.key == second.key {
            true => second.result.clone(),
            false if has_normalisers => builder.rerun(first, &builder.environment)?,
            false => continue,
        };
        let mut all =
            outputs(&first.action, &first.result).differences(&outputs(&first.action, &second));
        set_aside(builder, &mut all)?;
        let compared: Vec<Difference> = all
            .iter()
            .filter(|file| comparison.covers(&file.path))
            .cloned()
            .collect();
        if !compared.is_empty() {
            return Ok(Some((first, compared)));
        }
        if !all.is_empty() {
            fallback.get_or_insert((first, all));
        }
    }
    Ok(fallback)
}
