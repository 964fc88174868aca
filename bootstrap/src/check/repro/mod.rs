//! Checks that stage 2 comes out the same under other conditions, and names those that matter.
//!
//! A reproducible build costs three builds of stages 0 to 2: plain, everything varied, plain again.
//! Only whole outputs are compared, so a leak is found even if it is hashed or compressed.

mod confirm;
mod finding;
mod narrow;
mod report;
mod suspect;
mod trials;

pub use report::{Finding, Repro, ReproVerdict, Trial, TrialStatus};

use crate::base::error::{Error, Result};
use crate::build::Builder;
use crate::build::stage::Stage;
use crate::check::conditions::{self, Condition, Setting, Variations};
use crate::check::{evidence, origin};
use narrow::Narrowed;
use trials::Trials;

const COMMAND: &str = "repro";

/// Which conditions [`crate::Session::repro`] varies.
#[derive(Debug, Clone, Default)]
#[non_exhaustive]
pub struct ReproOptions {
    /// These are left alone, and reported as not tried.
    pub skip: Vec<Condition>,
    /// It is an error if one of these cannot be tried.
    pub require: Vec<Condition>,
}

/// Rebuilds stages 0 to 2 without the cache, unchanged and under varied conditions.
pub fn repro(builder: &Builder, options: &ReproOptions) -> Result<Repro> {
    builder.options.refuse_remote("`repro`")?;
    evidence::discard(&builder.project, COMMAND)?;
    let variations = Variations::apart(builder)?;
    let mut table = plan(&variations, options);
    check_required(&table, options)?;
    // The sources' times can be varied even where the clock cannot, and may still be a cause.
    let is_usable = |trial: &&Trial| match trial.condition {
        Condition::Random => false,
        Condition::Time => !options.skip.contains(&Condition::Time),
        _ => trial.status == TrialStatus::Passed,
    };
    let usable: Vec<Condition> = table
        .iter()
        .filter(is_usable)
        .map(|trial| trial.condition)
        .collect();

    if !usable.contains(&Condition::FileOrder) {
        variations.give_up(Condition::FileOrder);
    }

    let trials = Trials::new(builder, &variations);
    let stages = trials.reference()?;
    note_unwatched(&mut table, &stages);

    if let Some(program) =
        conditions::static_program(&stages).filter(|_| usable.contains(&Condition::Time))
    {
        let why = format!("`{program}` is statically linked, so its clock cannot be moved");
        mark(
            &mut table,
            Condition::Time,
            TrialStatus::NotTried,
            Some(why),
        );
        check_required(&table, options)?;
    }
    let narrowed = narrow::run(&trials, &stages, &usable)?;
    for &condition in usable
        .iter()
        .filter(|condition| variations.is_given_up(**condition))
    {
        let why = variations.check(condition).err().map(str::to_owned);
        mark(&mut table, condition, TrialStatus::NotTried, why);
    }
    record(&mut table, &narrowed);
    check_required(&table, options)?;
    let plain = variations.environment(Setting::default());
    let warnings = origin::ties_to_processor(builder, &stages[2], &plain)?;

    let causes = with_status(&table, |status| status == TrialStatus::Cause);
    let variable = &table[..Condition::variable().len()];
    let tried = with_status(variable, |status| status != TrialStatus::NotTried);
    let not_tried = with_status(variable, |status| status == TrialStatus::NotTried);
    Ok(Repro {
        verdict: if causes.is_empty() {
            ReproVerdict::Reproducible
        } else {
            ReproVerdict::Unreproducible
        },
        summary: summary(&causes, &tried, &not_tried, !warnings.is_empty()),
        findings: finding::all(&trials, &stages, &narrowed)?,
        warnings,
        causes,
        tried,
        not_tried,
        conditions: table,
        builds: trials.count(),
        materials: builder.materials(&stages),
        stages: stages.iter().map(Stage::report).collect(),
    })
}

/// The files that a step writes can be reached only through the watch.
fn note_unwatched(table: &mut [Trial], stages: &[Stage]) {
    let mut actions = stages.iter().flat_map(|stage| &stage.actions);
    if actions.any(|finished| finished.result.watched.is_none()) {
        let is_partial = |trial: &&mut Trial| {
            matches!(trial.condition, Condition::Time | Condition::FileOrder)
                && trial.status == TrialStatus::Passed
        };
        for trial in table.iter_mut().filter(is_partial) {
            trial.detail += "; not for the files that a step writes, which was not watched";
        }
    }
}

/// One row for each condition, and `random` last. What can be tried starts out as passed.
fn plan(variations: &Variations, options: &ReproOptions) -> Vec<Trial> {
    let trial = |&condition: &Condition| {
        let checked = if options.skip.contains(&condition) {
            Err("skipped")
        } else {
            variations.check(condition)
        };
        let (status, detail) = match checked {
            Ok(how) => (TrialStatus::Passed, how),
            Err(why) => (TrialStatus::NotTried, why.to_owned()),
        };
        Trial {
            condition,
            status,
            detail,
        }
    };
    Condition::variable()
        .iter()
        .chain(&[Condition::Random])
        .map(trial)
        .collect()
}

fn check_required(table: &[Trial], options: &ReproOptions) -> Result<()> {
    let is_missing = |trial: &&Trial| {
        trial.status == TrialStatus::NotTried && options.require.contains(&trial.condition)
    };
    match table.iter().find(is_missing) {
        Some(Trial {
            condition, detail, ..
        }) => Err(Error::usage(format!(
            "`{condition}` is required, but cannot be tried: {detail}"
        ))),
        None => Ok(()),
    }
}

fn record(table: &mut [Trial], narrowed: &Narrowed) {
    for &condition in &narrowed.hidden {
        if with_status(table, |status| status == TrialStatus::Passed).contains(&condition) {
            let why = "another cause hides it: fix that, and run again".to_owned();
            mark(table, condition, TrialStatus::Inconclusive, Some(why));
        }
    }
    for &condition in narrowed
        .culprits
        .iter()
        .flat_map(|culprit| &culprit.conditions)
    {
        mark(table, condition, TrialStatus::Cause, None);
    }
}

fn mark(table: &mut [Trial], condition: Condition, status: TrialStatus, detail: Option<String>) {
    if let Some(trial) = table.iter_mut().find(|trial| trial.condition == condition) {
        trial.status = status;
        trial.detail = detail.unwrap_or_else(|| trial.detail.clone());
    }
}

fn with_status(table: &[Trial], wanted: impl Fn(TrialStatus) -> bool) -> Vec<Condition> {
    table
        .iter()
        .filter(|trial| wanted(trial.status))
        .map(|trial| trial.condition)
        .collect()
}

fn summary(
    causes: &[Condition],
    tried: &[Condition],
    not_tried: &[Condition],
    is_tied: bool,
) -> String {
    let found = match causes {
        [] => format!(
            "stage 2 is the same under {} varied conditions",
            tried.len()
        ),
        [Condition::Random] => {
            "stage 2 differs from build to build, and no condition explains that".to_owned()
        }
        causes => format!("stage 2 depends on {}", conditions::list(causes)),
    };
    let found = match is_tied {
        true => found + "; it may depend on the processor's model, which cannot be varied",
        false => found,
    };
    match not_tried {
        [] => found,
        _ => format!("{found}; not tried: {}", conditions::list(not_tried)),
    }
}
