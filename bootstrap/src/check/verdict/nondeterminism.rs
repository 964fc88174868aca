//! Catches an action that gives two outputs for one input, and looks for what makes it stop.

use super::{COMMAND, Judgement, Verdict};
use crate::base::error::{Error, ErrorKind, Failure, Result};
use crate::base::files;
use crate::base::tree::{Difference, Entry, Tree};
use crate::build::Builder;
use crate::build::stage::{Cache, Finished, Stage};
use crate::check::chain::build_stage;
use crate::check::conditions::{self, Condition, Setting, Variations};
use crate::check::equivalence::set_aside;
use crate::check::evidence;
use crate::check::proof::compare_normalised;
use crate::config::compare::Comparison;
use crate::diff::Nature;
use crate::exec::action::{Action, Area};
use crate::store::ActionResult;

const PINS: [Condition; 3] = [Condition::Time, Condition::Aslr, Condition::Cpus];

/// How many runs must agree before an output counts as steady.
const RUNS: usize = 4;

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
    let evidence = evidence::keep(builder, COMMAND, ["first run", "second run"], &differences)?;
    let experiment = Experiment {
        builder,
        variations: Variations::in_place(builder),
        culprit,
        differences: &differences,
    };
    let (pins, unavailable) = experiment.pins(prev);
    let causes = experiment.causes(&pins)?;

    let mut summary = format!(
        "one action gave two outputs for the same input ({})",
        culprit.action.id()
    );
    let next_step = if causes.is_empty() {
        summary += &match pins.as_slice() {
            [] => String::new(),
            pins => format!("; pinning {} does not explain it", conditions::list(pins)),
        };
        experiment.advice_without_cause(&[evidence.diff.only(), evidence.diff.hints()].concat())?
    } else {
        summary += &format!("; pinning {} makes it stop", conditions::list(&causes));
        causes
            .iter()
            .map(|cause| cause.advice())
            .collect::<Vec<_>>()
            .join("; ")
    };
    for (condition, why) in unavailable
        .iter()
        .filter(|(condition, _)| !causes.contains(condition))
    {
        summary += &format!("; {condition} was not tried ({why})");
    }
    Ok(Some(Judgement {
        next_step: Some(next_step),
        action: Some(culprit.action.id()),
        causes,
        evidence: Some(evidence),
        ..Judgement::new(Verdict::Nondeterministic, summary)
    }))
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

/// What the action's `$out` held when it ended.
fn outputs(action: &Action, result: &ActionResult) -> Tree {
    let mut tree = Tree::default();
    tree.extend(action.inputs(Area::Out));
    for path in &result.removed {
        tree.remove(path);
    }
    tree.extend(result.written.iter());
    tree
}

/// The files that differed, as one run left them; nothing if it failed.
type Sample = Option<Vec<Option<Entry>>>;

struct Experiment<'a> {
    builder: &'a Builder,
    variations: Variations,
    culprit: &'a Finished,
    differences: &'a [Difference],
}

impl Experiment<'_> {
    /// The conditions that can be pinned, and why the others cannot, or not fully.
    fn pins(&self, prev: &Stage) -> (Vec<Condition>, Vec<(Condition, String)>) {
        let (mut pins, mut unavailable) = (Vec::new(), Vec::new());
        for pin in PINS {
            match self.variations.check(pin) {
                Ok(_) => pins.push(pin),
                Err(why) => unavailable.push((pin, why.to_owned())),
            }
        }
        if pins.contains(&Condition::Time)
            && let Some(program) = conditions::static_program(std::slice::from_ref(prev))
        {
            unavailable.push((Condition::Time, format!("`{program}` is statically linked")));
        }
        (pins, unavailable)
    }

    /// A pin is a cause if the output is steady with all pins, and not when that one alone is let go.
    fn causes(&self, pinned: &[Condition]) -> Result<Vec<Condition>> {
        let sample = |varied: &[Condition]| {
            self.sample(Setting {
                pinned,
                varied,
                placebo: false,
            })
        };
        let steady = sample(&[])?;
        if steady.is_none() || sample(&[])? != steady {
            return Ok(Vec::new());
        }
        let mut causes = Vec::new();
        for &pin in pinned {
            // A stopped clock is let go by stopping it at another time.
            let first = sample(&[pin])?;
            let matters = match pin {
                Condition::Time => first.is_some() && first != steady,
                _ => !repeats(&first, || sample(&[pin]))?,
            };
            causes.extend(matters.then_some(pin));
        }
        if !repeats(&steady, || sample(&[]))? {
            causes.clear();
        }
        Ok(causes)
    }

    fn advice_without_cause(&self, natures: &[Nature]) -> Result<String> {
        let second: Sample = Some(
            self.differences
                .iter()
                .map(|file| file.right.clone())
                .collect(),
        );
        let advice = if self.culprit.cached && repeats(&second, || self.sample(Setting::default()))?
        {
            "the first output came from the cache, and new runs agree with each other. If the action reads \
             a program or file that changed since, add it to `tools`; then run with --no-cache"
        } else {
            match natures {
                [Nature::EmbeddedPath] => {
                    "the output holds the name of a temporary file. Give intermediate files fixed names: \
                     with gcc, compile each file with -c before linking"
                }
                [Nature::Timestamp] => Condition::Time.advice(),
                [Nature::Order] => {
                    "look for a hash table with a random seed, or for threads that race"
                }
                _ => Condition::Random.advice(),
            }
        };
        Ok(advice.to_owned())
    }

    fn sample(&self, setting: Setting) -> Result<Sample> {
        let result = match self
            .builder
            .rerun(self.culprit, &self.variations.environment(setting))
        {
            Err(error) if error.kind == ErrorKind::Step => return Ok(None),
            other => other?,
        };
        let files = outputs(&self.culprit.action, &result);
        Ok(Some(
            self.differences
                .iter()
                .map(|file| files.get(&file.path).cloned())
                .collect(),
        ))
    }
}

fn repeats(first: &Sample, sample: impl Fn() -> Result<Sample>) -> Result<bool> {
    for _ in 1..RUNS {
        if sample()? != *first {
            return Ok(false);
        }
    }
    Ok(true)
}
