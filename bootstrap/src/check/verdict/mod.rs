//! Finds out what kind of failure it is when stages 2 and 3 differ.
//!
//! First, does one compiler give the same output twice? If not, nothing else can be learned. If it
//! does, further stages show whether the chain settles, cycles or keeps changing.

mod nondeterminism;
mod pins;

use std::time::{Duration, Instant};

use serde::Serialize;

use crate::base::error::{ErrorKind, Result};
use crate::base::event::StageReport;
use crate::base::ids::ActionId;
use crate::base::ids::StageId;
use crate::build::Builder;
use crate::build::stage::{Cache, Stage};
use crate::check::bisect;
use crate::check::chain::build_stage;
use crate::check::conditions::Condition;
use crate::check::evidence;
use crate::check::evidence::Evidence;
use crate::check::origin::Origin;
use crate::check::proof::Proof;
use crate::check::proof::compare_normalised;

/// How far the chain is followed, unless the caller says otherwise.
pub const DEFAULT_LAST_STAGE: u32 = 6;

const COMMAND: &str = "bootstrap";

/// Before a verdict of late or diverged, stages are rebuilt until one of these is reached.
const MOST_RECHECKS: usize = 12;
const RECHECK_TIME: Duration = Duration::from_secs(10);

/// What became of a bootstrap.
#[derive(Debug, Clone, Copy, PartialEq, Eq, Serialize)]
#[serde(rename_all = "kebab-case")]
#[non_exhaustive]
pub enum Verdict {
    /// Stage 3 equals stage 2.
    Fixpoint,
    /// They differ, but only in what the manifest's normalisers leave out.
    Equivalent,
    /// One compiler, given one input twice, gave two outputs.
    Nondeterministic,
    /// The chain settles, but after stage 2.
    Late,
    /// The chain still changes, or cycles, at the last stage that was built.
    Diverged,
}

/// A verdict, with its evidence and the next step.
#[derive(Debug, Clone, Serialize)]
#[non_exhaustive]
pub struct Judgement {
    /// The verdict.
    pub verdict: Verdict,
    /// What was seen, in plain words.
    pub summary: String,
    /// What to do about it.
    pub next_step: Option<String>,
    /// Nondeterministic: the first action that gave two outputs.
    pub action: Option<ActionId>,
    /// Nondeterministic: the conditions whose pinning makes it stop.
    pub causes: Vec<Condition>,
    /// Nondeterministic: the command in that action at which the two runs part, if it was watched.
    pub origin: Option<Origin>,
    /// Late: the first stage that rebuilds itself.
    pub settles_at: Option<u32>,
    /// Diverged: the number of stages after which the chain repeats, if it does.
    pub period: Option<u32>,
    /// The last stage that was built.
    pub last_stage: u32,
    /// The stages that were built after stage 3.
    pub later_stages: Vec<StageReport>,
    /// The two outputs of the nondeterministic action; otherwise stages 2 and 3.
    pub evidence: Option<Evidence>,
}

impl Judgement {
    fn new(verdict: Verdict, summary: String) -> Judgement {
        Judgement {
            verdict,
            summary,
            next_step: None,
            action: None,
            causes: Vec::new(),
            origin: None,
            settles_at: None,
            period: None,
            last_stage: 3,
            later_stages: Vec::new(),
            evidence: None,
        }
    }
}

/// Gives the verdict on `proof`. For a failed one it reruns what it needs, without the cache,
/// and builds no stage past `last_stage`.
pub fn judge(builder: &Builder, proof: &Proof, last_stage: u32) -> Result<Judgement> {
    let judgement = diagnose(builder, proof, last_stage)?;
    if !matches!(judgement.verdict, Verdict::Fixpoint | Verdict::Equivalent) {
        builder.check_one_system()?;
    }
    Ok(judgement)
}

fn diagnose(builder: &Builder, proof: &Proof, last_stage: u32) -> Result<Judgement> {
    evidence::discard(&builder.project, COMMAND)?;
    if let Some(proven) = proof.proven() {
        for _ in 0..builder.options.repeat {
            if let Some(found) = nondeterminism::check(builder, proven, &proof.stages[3])? {
                return Ok(found);
            }
        }
        bisect::keep_proven(builder, proven)?;
        if !proof.equivalent.is_empty() {
            return Ok(equivalent(&proof.equivalent));
        }
        return Ok(Judgement::new(
            Verdict::Fixpoint,
            "stage 2 rebuilds itself bit for bit".to_owned(),
        ));
    }
    builder
        .reporter
        .note(proof.complaint() + "; finding out why");
    for number in [proof.left + 1, proof.left] {
        if let Some(found) =
            nondeterminism::check(builder, &proof.stages[number - 1], &proof.stages[number])?
        {
            return Ok(found);
        }
    }
    let mut stages = proof.stages.clone();
    let mut judgement = match proof.left {
        1 => settles_at_2(),
        _ => follow_chain(builder, &mut stages, last_stage)?,
    };
    if let Some(found) = check_again(builder, &stages)? {
        judgement = found;
    } else {
        let evidence = evidence::keep(builder, COMMAND, proof.sides(), &proof.differences)?;
        judgement.next_step = Some(next_step(&judgement));
        judgement.evidence = Some(evidence);
    }
    judgement.last_stage = stages.len() as u32 - 1;
    judgement.later_stages = stages[4..].iter().map(Stage::report).collect();
    Ok(judgement)
}

fn equivalent(files: &[String]) -> Judgement {
    let others = match files.len() - 1 {
        0 => String::new(),
        count => format!(" and {count} more"),
    };
    let summary = format!(
        "stage 2 rebuilds itself, not bit for bit: for {}{others} that rests on the manifest's normaliser",
        files[0]
    );
    Judgement::new(Verdict::Equivalent, summary)
}

/// Output that varies only now and then may have passed the first check.
fn check_again(builder: &Builder, stages: &[Stage]) -> Result<Option<Judgement>> {
    let started = Instant::now();
    let latest_first = stages[1..].windows(2).rev().cycle();
    let least = builder.options.repeat;
    for (pair, count) in latest_first.zip(1..=MOST_RECHECKS.max(least)) {
        let found = nondeterminism::check(builder, &pair[0], &pair[1])?;
        if found.is_some() || (count >= least && started.elapsed() > RECHECK_TIME) {
            return Ok(found);
        }
    }
    Ok(None)
}

/// Adds stages until one equals an earlier one.
fn follow_chain(builder: &Builder, stages: &mut Vec<Stage>, last_stage: u32) -> Result<Judgement> {
    for number in 4..=last_stage {
        let mut plan = builder.plan(StageId::Number(number), stages.last());
        plan.cache = Cache::Off;
        let stage = match build_stage(builder, &plan) {
            Err(error) if error.kind == ErrorKind::Step => {
                let summary = format!(
                    "stage {} differs from the one before, and cannot build the next: {}",
                    number - 1,
                    error.message
                );
                return Ok(Judgement::new(Verdict::Diverged, summary));
            }
            other => other?,
        };
        stages.push(stage);
        for earlier in (2..number).rev() {
            if compare_normalised(builder, &stages[earlier as usize], &stages[number as usize])?
                .is_empty()
            {
                return Ok(repeating(earlier, number));
            }
        }
    }
    let summary = format!(
        "each compiler gives the same output twice, but the stages are still changing at stage {last_stage}"
    );
    Ok(Judgement::new(Verdict::Diverged, summary))
}

fn settles_at_2() -> Judgement {
    let summary = "the compiler settles at stage 2, not at stage 1 as `settles-at` says";
    Judgement {
        settles_at: Some(2),
        ..Judgement::new(Verdict::Late, summary.to_owned())
    }
}

fn repeating(earlier: u32, number: u32) -> Judgement {
    if number - earlier == 1 {
        let summary = format!(
            "the compiler settles at stage {earlier}, not at stage 2: stage {number} equals stage {earlier}"
        );
        return Judgement {
            settles_at: Some(earlier),
            ..Judgement::new(Verdict::Late, summary)
        };
    }
    let period = number - earlier;
    let summary =
        format!("the stages repeat in a cycle of {period}: stage {number} equals stage {earlier}");
    Judgement {
        period: Some(period),
        ..Judgement::new(Verdict::Diverged, summary)
    }
}

fn next_step(judgement: &Judgement) -> String {
    if judgement.settles_at == Some(2) {
        return "stages 0 and 1 come from the same source, yet compile it differently, so one of them was \
                miscompiled: most likely stage 1, by a bug in that source. If they are meant to \
                differ, remove `settles-at`"
            .to_owned();
    } else if let Some(settled) = judgement.settles_at {
        return format!(
            "stages 1 and 2 come from the same source, yet compile it differently: the seed is too old, or \
             it miscompiled stage 1. Look in the compiler for the code that emits what differs, or try \
             another seed. To start from the settled compiler: bootlace bootstrap --stage0 .bootlace/stage{settled}"
        );
    }
    let advice = "look in what differs for something that each compiler takes from itself and passes on \
                  changed, such as a counter, its own hash, or a constant that it miscompiles";
    match judgement.period {
        Some(_) => advice.to_owned(),
        None => format!("{advice}. If it may settle later, raise --last-stage"),
    }
}
