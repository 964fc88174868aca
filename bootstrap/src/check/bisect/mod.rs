//! Finds what a compiler miscompiled in the stage that it built.
//!
//! There is a good compiler, a bad one, and a fault that shows when the bad one builds a stage. A
//! dispatcher takes `$compiler`'s place, and hands each call to one of the two. With every call
//! good the fault must be gone, and with every call bad it must show. In between, a binary search
//! finds the fewest calls that the bad compiler must take.
//!
//! Then what the two compilers write in those calls is recorded, and the same search runs over the
//! files that differ, and over the functions that differ in each file that matters.
//!
//! A mixed build has the dispatcher and its orders among its inputs, so none of its results can
//! answer for an action of a real stage.

mod calls;
mod command;
mod culprit;
mod dispatcher;
mod fault;
mod good;
mod lab;
mod record;
mod report;
mod search;
mod signature;
mod stages;

use std::iter;
use std::path::PathBuf;
use std::time::Duration;

#[cfg(feature = "cli")]
pub use good::HOW_TO_NAME;
pub use good::keep as keep_proven;
pub use report::{BisectVerdict, Bisection, Culprit};

use crate::base::error::{Error, Result};
use crate::build::Builder;
use fault::{Case, Check};
use lab::{Halt, Lab, Step};
use record::Record;
use search::{Finds, Outcome};
use signature::Signature;
use stages::Chain;

const COMMAND: &str = "bisect";

/// What [`crate::Session::bisect`] looks for. By default that is a stage that fails, else stages
/// that differ, else a `[[test]]` that fails.
#[derive(Debug, Clone, Default)]
#[non_exhaustive]
pub struct BisectOptions {
    /// A compiler, the folder of a stage, or a git revision. By default the last proven compiler,
    /// else stage 0, else the compiler of the last commit.
    pub good: Option<PathBuf>,
    /// The fault is that a `[[test]]` fails.
    pub test: bool,
    /// The fault is that this script fails. It runs in the project's folder, with `$compiler` and `$prev`.
    pub command: Option<String>,
}

/// Builds the chain as far as it goes, and names what was miscompiled in it.
pub fn bisect(builder: &Builder, options: &BisectOptions) -> Result<Bisection> {
    let check = Check::chosen(builder, options)?;
    let goods = good::candidates(builder, options.good.as_deref())?;
    let chain = Chain::build(builder)?;
    let lab = Lab::open(builder, None)?;
    let check = match check {
        None if chain.holds(builder)? => Check::by_default(builder, options),
        None => Some(Check::Chain),
        chosen => chosen,
    };
    let Some(check) = check else {
        return Ok(Bisection::no_fault("the stages reach their fixpoint"));
    };
    let goods = good::usable(builder, goods, &chain);
    let last_resort = iter::once_with(|| good::last_commit(builder, &chain).transpose());
    let last_resort = last_resort.take(usize::from(options.good.is_none()));
    let goods = goods.into_iter().map(Ok).chain(last_resort.flatten());
    let answer = hunt(&lab, &chain, goods, &check).transpose();
    lab.conclude(answer.ok_or_else(good::missing)?)
}

/// The same after a bootstrap that has just missed its fixpoint, or ended in `failure`. Gives
/// nothing if there is no good compiler.
pub fn diagnose(
    builder: &Builder,
    failure: Option<&Error>,
    budget: Duration,
) -> Result<Option<Bisection>> {
    let goods = good::candidates(builder, None)?;
    let lab = Lab::open(builder, Some(budget))?;
    let chain = Chain::recall(builder, failure)?;
    let goods = good::usable(builder, goods, &chain);
    let answer = match budget.is_zero() && !goods.is_empty() {
        true => Some(Err(Halt::OutOfTime)),
        false => hunt(&lab, &chain, goods.into_iter().map(Ok), &Check::Chain).transpose(),
    };
    answer.map(|answer| lab.conclude(answer)).transpose()
}

/// Nothing if there are no `goods`.
fn hunt(
    lab: &Lab,
    chain: &Chain,
    goods: impl Iterator<Item = Result<good::Good>>,
    check: &Check,
) -> Step<Option<Bisection>> {
    let mut best = None;
    for good in goods {
        let good = good?;
        let answer_to = |check| match fault::locate(lab, chain, &good, check)? {
            Ok(case) => Step::Ok(case.label(solve(&case)?)),
            Err(answer) => Ok(answer),
        };
        let mut answer = answer_to(check)?;
        // What was asked for may pass, though a later stage does not even build.
        if answer.verdict == BisectVerdict::NoFault && chain.has_failed() {
            answer = answer_to(&Check::Chain)?;
        }
        match answer.verdict {
            // The last proven compiler may be too old for the sources, where stage 0 is not.
            BisectVerdict::GoodFails | BisectVerdict::Unmixable => _ = best.get_or_insert(answer),
            // Only another compiler can tell whether stage 0 miscompiled the one that fails.
            BisectVerdict::CompilerFails if good.is_stage0() => best = Some(answer),
            _ => return Ok(Some(answer)),
        }
    }
    Ok(best)
}

fn solve(case: &Case) -> Step<Bisection> {
    let count = case.calls.len();
    let everything: Vec<usize> = (0..=count).collect();
    let Outcome::Fails(signature) = case.try_calls(&everything)? else {
        return Ok(Bisection::bad_passes(case));
    };
    // The last unit stands for the calls that the good build did not make.
    let finds = search::run(count + 1, &|set| case.try_calls(set))?;
    let has_more = matches!(finds, Finds::Many(_));
    let sets = match finds {
        Finds::Sets(sets) | Finds::Many(sets) => believable(case, sets, &signature)?,
        Finds::Unmixable(why) => Err(why),
    };
    let (fails, passes) = match &sets {
        Ok(sets) if has_more => (sets[0].clone(), Vec::new()),
        Ok(sets) => (sets[0].clone(), search::without(count + 1, sets)),
        Err(_) => (everything, Vec::new()),
    };
    if !case.is_steady(&fails, &passes)? {
        return Ok(Bisection::flaky(case));
    }
    match sets {
        // A compiler that crashes on most files breaks most mixes too, and writes nothing to mix.
        Err(why) => match case.first_to_fail_alone() {
            Some(call) if matches!(record::of(case, call, &[call])?, Record::Fails) => {
                Ok(Bisection::compiler_fails(case, &case.calls[call]))
            }
            _ => Ok(Bisection::unmixable(case, &why)),
        },
        Ok(sets) if sets[0].contains(&count) => Ok(Bisection::unmixable(
            case,
            "the fault needs a call whose arguments change from one build to the next",
        )),
        Ok(sets) => culprit::explain(case, &sets, has_more),
    }
}

/// Between compilers that disagree on names or on calling conventions, nearly every unit breaks a
/// build by itself. Separate faults are few, and one of them is the fault that was seen.
fn believable(
    case: &Case,
    sets: Vec<Vec<usize>>,
    signature: &Signature,
) -> Step<Result<Vec<Vec<usize>>, String>> {
    if sets.len() == 1 {
        return Ok(Ok(sets));
    }
    let mut is_seen = false;
    for set in &sets {
        is_seen |= matches!(case.try_calls(set)?, Outcome::Fails(how) if how.is_like(signature));
    }
    let blamed: usize = sets.iter().map(Vec::len).sum();
    Ok(if !is_seen {
        Err("mixed builds fail in another way than the stage does".to_owned())
    } else if blamed * 2 > case.calls.len() {
        Err(search::MOST_FAIL.to_owned())
    } else {
        Ok(sets)
    })
}
