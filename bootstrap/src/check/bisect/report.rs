//! What `bisect` found, as data, and the words for each answer.

use std::time::Duration;

use serde::Serialize;

use super::calls::Call;
use super::fault::Case;
use super::good::{Form, Good, HOW_TO_NAME};
use crate::base::ids::{ActionId, StageId};
use crate::base::quote::quote;
use crate::check::evidence::Evidence;

/// The answer of [`crate::Session::bisect`].
#[derive(Debug, Clone, Serialize)]
#[non_exhaustive]
pub struct Bisection {
    /// The kind of answer.
    pub verdict: BisectVerdict,
    /// The same in plain words.
    pub summary: String,
    /// What to do about it.
    pub next_step: Option<String>,
    /// The stage that was mixed. The bad compiler is the one before it.
    pub stage: Option<StageId>,
    /// How the fault shows, in words.
    pub fault: Option<String>,
    /// The good compiler, in words.
    pub good: Option<String>,
    /// A smallest set of units that the bad compiler must compile for the fault to show.
    pub culprits: Vec<Culprit>,
    /// Further sets of units, each of which shows a fault too.
    pub others: Vec<Vec<String>>,
    /// How often the stage calls `$compiler`.
    pub calls: usize,
    /// How many trials it took.
    pub builds: usize,
    /// How long they took.
    pub seconds: f64,
}

/// The kinds of [`Bisection`].
#[derive(Debug, Clone, Copy, PartialEq, Eq, Serialize)]
#[serde(rename_all = "kebab-case")]
#[non_exhaustive]
pub enum BisectVerdict {
    /// The culprits were found.
    Miscompiled,
    /// The bad compiler writes no wrong code: it fails on a call that the good one takes.
    CompilerFails,
    /// There is nothing to look for.
    NoFault,
    /// The fault shows even when the good compiler takes every call.
    GoodFails,
    /// The fault does not show when the bad compiler takes every call.
    BadPasses,
    /// The two compilers' outputs do not work together.
    Unmixable,
    /// The fault comes and goes.
    Flaky,
    /// The time budget ran out.
    OutOfTime,
}

/// A unit that was miscompiled.
#[derive(Debug, Clone, Serialize)]
#[non_exhaustive]
pub struct Culprit {
    /// The source file of the call, or else the file that it wrote.
    pub unit: String,
    /// The functions that matter; unless `is_narrowed`, all that differ.
    pub functions: Vec<String>,
    /// False if more than one part of the output differs, and trials could not tell which matter.
    #[serde(rename = "narrowed")]
    pub is_narrowed: bool,
    /// The action that makes the call.
    pub action: ActionId,
    /// The call.
    pub command: String,
    /// The files that the two compilers write differently, and that matter.
    pub outputs: Vec<String>,
    /// Both versions of them, with the functions side by side.
    pub evidence: Evidence,
    /// A command that shows the whole difference.
    pub show: String,
}

impl Case<'_> {
    pub(super) fn label(&self, answer: Bisection) -> Bisection {
        Bisection {
            stage: Some(StageId::Number(self.number as u32)),
            fault: Some(self.fault()),
            good: Some(self.good.name.clone()),
            calls: self.calls.len(),
            ..answer
        }
    }
}

impl Bisection {
    fn new(verdict: BisectVerdict, summary: String, next_step: &str) -> Bisection {
        Bisection {
            verdict,
            summary,
            next_step: (!next_step.is_empty()).then(|| next_step.to_owned()),
            stage: None,
            fault: None,
            good: None,
            culprits: Vec::new(),
            others: Vec::new(),
            calls: 0,
            builds: 0,
            seconds: 0.0,
        }
    }

    pub(super) fn found(
        case: &Case,
        culprits: Vec<Culprit>,
        others: Vec<Vec<String>>,
        has_more: bool,
    ) -> Self {
        let name = |culprit: &Culprit| match &culprit.functions[..] {
            functions @ [_, ..] if culprit.is_narrowed => {
                format!("`{}` in {}", functions.join("`, `"), culprit.unit)
            }
            _ => culprit.unit.clone(),
        };
        let names: Vec<String> = culprits.iter().map(name).collect();
        let (fault, bad, good) = (case.fault(), case.number - 1, &case.good.name);
        let mut summary = format!(
            "{fault} when stage {bad} compiles {}, and not when {good} does",
            names.join(" and ")
        );
        for set in &others {
            summary += &format!("; a fault also shows with {}", set.join(" and "));
        }
        if has_more {
            summary += "; and with more units, which were not looked for";
        }
        // Nothing vouches for stage 0, and between two stages that both work it is no judge.
        let next_step = match case.good.is_stage0() && case.is_about_output() {
            true => {
                "one of the two versions is wrong: stage 1 wrote the lines marked +, and stage 0 \
                     those marked -. If the chain settles, suspect stage 0's"
                    .to_owned()
            }
            false => format!(
                "look in stage {bad} for what emits the lines marked +. If they are right, the source \
                 of that unit has undefined behaviour"
            ),
        };
        Bisection {
            culprits,
            others,
            ..Bisection::new(BisectVerdict::Miscompiled, summary, &next_step)
        }
    }

    pub(super) fn compiler_fails(case: &Case, call: &Call) -> Bisection {
        let (bad, good, command) = (case.number - 1, &case.good.name, call.command());
        let summary = format!("stage {bad} itself fails on a call that {good} takes: {command}");
        let next_step = match (&case.good.form, bad, case.good.first_stage) {
            (Form::Stage(stage), 0, _) => format!(
                "the seed is too old for the source, or has a bug. Start from a newer compiler: \
                 bootlace bootstrap --stage0 {}",
                quote(&stage.folder.to_string_lossy())
            ),
            (Form::Program(..), 0, _) => {
                "the seed is too old for the source, or has a bug: name a newer one with --stage0"
                    .to_owned()
            }
            (.., 1) => "debug that call: the bug is in the compiler's source".to_owned(),
            _ => format!(
                "the bug is in the compiler's source, or stage 0 miscompiled it. To tell which, {HOW_TO_NAME}"
            ),
        };
        Bisection::new(BisectVerdict::CompilerFails, summary, &next_step)
    }

    pub(super) fn no_fault(what_holds: &str) -> Bisection {
        Bisection::new(
            BisectVerdict::NoFault,
            what_holds.to_owned(),
            "if some other command fails, give it: bootlace bisect --command '\"$compiler\" ...'",
        )
    }

    pub(super) fn good_fails(case: &Case, how: &str) -> Bisection {
        let (good, number) = (&case.good.name, case.number);
        Bisection::new(
            BisectVerdict::GoodFails,
            format!("it fails too when {good} builds stage {number}: {how}"),
            &format!(
                "look for a plain bug in the sources, not for a miscompile. If {good} is too old for \
                 them or has the same bug, {HOW_TO_NAME}"
            ),
        )
    }

    /// The stages differ, but each does what the good compiler's does.
    pub(super) fn elsewhere(good: &Good) -> Bisection {
        let (name, first) = (&good.name, good.first_stage);
        Bisection::new(
            BisectVerdict::GoodFails,
            format!(
                "the stages come out the same when {name} builds stage {first}, so it is no better"
            ),
            HOW_TO_NAME,
        )
    }

    pub(super) fn no_stand_in(how: &str) -> Bisection {
        Bisection::new(
            BisectVerdict::Unmixable,
            format!("the stage cannot be built with a shell script in $compiler's place: {how}"),
            "let the step start \"$compiler\" as a program; or, with an `interpreter`, as `$interpreter \"$compiler\"`",
        )
    }

    pub(super) fn bad_passes(case: &Case) -> Bisection {
        let (fault, bad) = (case.fault(), case.number - 1);
        Bisection::new(
            BisectVerdict::BadPasses,
            format!("{fault}, but not in a trial in which stage {bad} takes every call"),
            "the fault comes and goes, or depends on the name of the compiler's file. \
             `bootlace bootstrap --repeat 20` looks for the first",
        )
    }

    pub(super) fn unmixable(case: &Case, why: &str) -> Bisection {
        let (bad, good) = (case.number - 1, &case.good.name);
        Bisection::new(
            BisectVerdict::Unmixable,
            format!("what stage {bad} and {good} write cannot be mixed: {why}"),
            &format!(
                "the two must agree on names, layouts and calling conventions, so {HOW_TO_NAME}"
            ),
        )
    }

    pub(super) fn flaky(case: &Case) -> Bisection {
        Bisection::new(
            BisectVerdict::Flaky,
            format!(
                "the fault comes and goes: with the same mix, {} in some runs and not in others",
                case.fault()
            ),
            "give a command that fails every time, such as a loop around the one that fails at times: \
             bootlace bisect --command SCRIPT",
        )
    }

    /// For an answer that was reached as the time budget ran out.
    pub(super) fn cut_short(mut self) -> Bisection {
        if self.culprits.iter().any(|culprit| !culprit.is_narrowed) {
            let next_step =
                "the time ran out before the functions were tried. Run: bootlace bisect";
            self.next_step = Some(next_step.to_owned());
        }
        self
    }

    pub(super) fn out_of_time(budget: Duration) -> Bisection {
        let summary = match budget.as_secs() {
            0 => "no time was allowed for bisecting".to_owned(),
            seconds => format!("bisecting takes more than {seconds} s"),
        };
        Bisection::new(
            BisectVerdict::OutOfTime,
            summary,
            "to find what was miscompiled, run: bootlace bisect",
        )
    }
}
