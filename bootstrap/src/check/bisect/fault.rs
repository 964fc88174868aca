//! Says what the fault is, finds the first stage that has it, and tries mixed builds for it.

use std::cell::RefCell;
use std::collections::HashMap;
use std::time::{Duration, Instant, SystemTime};

use super::calls::{self, Call};
use super::dispatcher::{Dispatcher, FOLDER, Mix};
use super::good::Good;
use super::lab::{Built, Lab, Step};
use super::report::Bisection;
use super::search::Outcome;
use super::signature::Signature;
use super::stages::Chain;
use super::{BisectOptions, command};
use crate::base::error::{Error, Result};
use crate::base::ids::StageId;
use crate::base::tree::Entry;
use crate::build::Builder;
use crate::build::stage::{Finished, Stage};
use crate::check::patience::patience;
use crate::check::proof::compare;
use crate::exec::action::{Action, Area};

/// An answer is tried again at least twice, and more often while that is quick.
const LEAST_REPEATS: usize = 2;
const REPEAT_TIME: Duration = Duration::from_secs(5);

/// What is asked of a stage.
pub enum Check {
    /// That it builds, and builds the next stage as a well-compiled one does.
    Chain,
    Tests,
    Command(String),
}

impl Check {
    pub fn chosen(builder: &Builder, options: &BisectOptions) -> Result<Option<Check>> {
        if options.test && builder.project.manifest.test.is_empty() {
            return Err(Error::usage("the manifest has no [[test]]")
                .help("add one, or give the failing command with `--command`"));
        }
        let command = options.command.clone().map(Check::Command);
        Ok(command.or(options.test.then_some(Check::Tests)))
    }

    /// For a chain that reaches its fixpoint.
    pub fn by_default(builder: &Builder, options: &BisectOptions) -> Option<Check> {
        match builder.project.manifest.test.is_empty() {
            true => options.good.as_ref().map(|_| Check::Chain),
            false => Some(Check::Tests),
        }
    }
}

/// How the fault shows in a mixed stage.
enum Symptom<'a> {
    /// Its own build fails.
    Build,
    /// It fails to build the next stage.
    Next,
    /// It builds a next stage other than this one.
    Differs(Box<Stage>),
    Tests,
    Command(&'a str),
}

/// A stage that has the fault, and does not when the good compiler builds it.
pub struct Case<'a> {
    pub lab: &'a Lab<'a>,
    pub good: &'a Good,
    /// The stage that is mixed. The bad compiler is the one before it.
    pub number: usize,
    pub dispatcher: Dispatcher<'a>,
    pub calls: Vec<Call>,
    /// The actions of the build in which every call was good.
    pub actions: Vec<Finished>,
    symptom: Symptom<'a>,
    /// A miscompiled program may never end.
    pub limit: Option<Duration>,
    tried: RefCell<HashMap<Vec<usize>, Outcome>>,
}

/// A miscompiled stage can miscompile the next in turn, so the earliest one is the cause.
pub fn locate<'a>(
    lab: &'a Lab<'a>,
    chain: &Chain,
    good: &'a Good,
    check: &'a Check,
) -> Step<Result<Case<'a>, Bisection>> {
    let mut good_failure = None;
    for number in good.first_stage..=chain.stages.len().min(2) {
        let mut case = Case {
            lab,
            good,
            number,
            dispatcher: Dispatcher::new(lab, &chain.stages[number - 1], good)?,
            calls: Vec::new(),
            actions: Vec::new(),
            symptom: Symptom::Build,
            limit: None,
            tried: RefCell::default(),
        };
        let finding = case.examine(chain, check)?;
        if case.calls.is_empty() && !case.actions.is_empty() {
            let how = "it loads the compiler without starting it, so there is no call to hand over";
            return Ok(Err(case.label(Bisection::no_stand_in(how))));
        }
        match finding {
            Finding::Fault => return Ok(Ok(case)),
            Finding::Flaky => return Ok(Err(case.label(Bisection::flaky(&case)))),
            Finding::GoodFails(how) => {
                if let Some(how) = case.dispatcher_fails(chain)? {
                    return Ok(Err(case.label(Bisection::no_stand_in(&how))));
                }
                good_failure = Some(case.label(Bisection::good_fails(&case, &how)));
            }
            Finding::Sound => {}
        }
    }
    Ok(Err(good_failure.unwrap_or(match check {
        Check::Chain if !chain.holds(lab.builder)? => Bisection::elsewhere(good),
        Check::Chain => Bisection::no_fault("the stages behave as the good compiler's do"),
        Check::Tests => Bisection::no_fault("the stages build, and the tests pass"),
        Check::Command(_) => Bisection::no_fault("the stages build, and the command succeeds"),
    })))
}

enum Finding {
    Fault,
    Sound,
    GoodFails(String),
    Flaky,
}

impl<'a> Case<'a> {
    /// Compares the chain's own stage with the one that the good compiler builds.
    fn examine(&mut self, chain: &Chain, check: &'a Check) -> Step<Finding> {
        let own = chain.stages.get(self.number);
        if let Some(own) = own {
            self.symptom = match check {
                Check::Chain => Symptom::Next,
                Check::Tests => Symptom::Tests,
                Check::Command(script) => Symptom::Command(script),
            };
            if !matches!(check, Check::Chain) && self.ask(own, None)? == Outcome::Passes {
                return Ok(Finding::Sound);
            }
        }
        let description = format!("stage {}, built by {}", self.number, self.good.name);
        let shows = |finding: &Finding| Some(matches!(finding, Finding::GoodFails(_)));
        let lab = self.lab;
        lab.trial(description, || self.try_all_good(chain), shows)
    }

    fn try_all_good(&mut self, chain: &Chain) -> Step<Finding> {
        let survey = Mix {
            notes: true,
            ..Mix::default()
        };
        let mut stage = match self.build(survey, None)? {
            Ok(stage) => stage,
            Err(error) => return Ok(Finding::GoodFails(error.message)),
        };
        self.calls = calls::of(&stage)?;
        let others = stage
            .files
            .iter()
            .filter(|(path, _)| !path.starts_with(FOLDER));
        stage.files = others
            .map(|(path, entry)| (path.clone(), entry.clone()))
            .collect();
        self.actions = stage.actions.clone();

        let started = Instant::now();
        let mut next_actions = Vec::new();
        if let Symptom::Next = self.symptom {
            let next = match self.build_with(&stage, self.next_id(), None)? {
                Ok(next) => next,
                Err(error) => return Ok(Finding::GoodFails(error.message)),
            };
            next_actions = next.actions.clone();
            if let Some(own) = chain.stages.get(self.number + 1) {
                if compare(&self.lab.builder.project.manifest, own, &next)?.is_empty() {
                    return Ok(Finding::Sound);
                }
                self.symptom = Symptom::Differs(Box::new(next));
            }
        } else if let Outcome::Fails(how) = self.ask(&stage, Some(&self.nonce()?))? {
            let passes = || Ok(self.ask(&stage, Some(&self.nonce()?))? == Outcome::Passes);
            return Ok(match self.ever(passes)? {
                true => Finding::Flaky,
                false => Finding::GoodFails(how.summary),
            });
        }
        let longest = patience(self.actions.iter().chain(&next_actions), 1);
        self.limit = Some(longest + 2 * started.elapsed());
        Ok(Finding::Fault)
    }

    /// Whether it is the dispatcher that a failed build stumbled over, and not the good compiler.
    fn dispatcher_fails(&self, chain: &Chain) -> Step<Option<String>> {
        if !self.actions.is_empty() || chain.stages.len() <= self.number {
            return Ok(None);
        }
        let built = self.build(self.mix(&[0]), None)?;
        Ok(built.err().map(|error| error.message))
    }

    /// Whether the fault is no more than that two stages differ.
    pub fn is_about_output(&self) -> bool {
        matches!(self.symptom, Symptom::Differs(_))
    }

    /// As in "stage 2 fails to build stage 3".
    pub fn fault(&self) -> String {
        let (number, next) = (self.number, self.number + 1);
        match self.symptom {
            Symptom::Build => format!("stage {number} fails to build"),
            Symptom::Next => format!("stage {number} fails to build stage {next}"),
            Symptom::Differs(_) => format!("stage {number} writes another stage {next}"),
            Symptom::Tests => format!("stage {number} fails a test"),
            Symptom::Command(_) => format!("the command fails with stage {number}"),
        }
    }

    /// Gives the calls in `bad` to the bad compiler.
    pub fn try_calls(&self, bad: &[usize]) -> Step<Outcome> {
        if let Some(outcome) = self.tried.borrow().get(bad) {
            return Ok(outcome.clone());
        }
        let outcome = self.try_mix(self.describe(bad), self.mix(bad), None)?;
        self.tried.borrow_mut().insert(bad.into(), outcome.clone());
        Ok(outcome)
    }

    /// Of the calls that the bad compiler has been given by themselves.
    pub fn first_to_fail_alone(&self) -> Option<usize> {
        let tried = self.tried.borrow();
        let fails = |call: usize| {
            tried
                .get(&[call][..])
                .is_some_and(|got| *got != Outcome::Passes)
        };
        (0..self.calls.len()).find(|call| fails(*call))
    }

    pub fn mix<'m>(&'m self, bad: &'m [usize]) -> Mix<'m> {
        Mix {
            calls: &self.calls,
            bad,
            ..Mix::default()
        }
    }

    fn describe(&self, bad: &[usize]) -> String {
        let all = self.calls.len();
        let known = bad.iter().filter(|call| **call < all).count();
        format!("stage {} takes {known} of {all} calls", self.number - 1)
    }

    /// Whether the one mix fails and the other passes every time, whatever the cache says.
    pub fn is_steady(&self, fails: &[usize], passes: &[usize]) -> Step<bool> {
        let again = |bad: &[usize]| {
            let description = self.describe(bad) + ", again";
            self.try_mix(description, self.mix(bad), Some(&self.nonce()?))
        };
        let departs = || Ok(again(fails)? == Outcome::Passes || again(passes)? != Outcome::Passes);
        Ok(!self.ever(departs)?)
    }

    fn ever(&self, happens: impl Fn() -> Step<bool>) -> Step<bool> {
        let most = match self.symptom {
            Symptom::Tests | Symptom::Command(_) => 8,
            _ => 3,
        };
        let started = Instant::now();
        for round in 0..most {
            if round >= LEAST_REPEATS && started.elapsed() > REPEAT_TIME {
                break;
            } else if happens()? {
                return Ok(true);
            }
        }
        Ok(false)
    }

    /// An input that no cached action has had.
    fn nonce(&self) -> Result<Entry> {
        let now = format!("{:?}", SystemTime::now());
        self.lab.put(now.as_bytes(), false)
    }

    /// With a `nonce`, the actions in which the fault shows are run anew.
    pub fn try_mix(&self, description: String, mix: Mix, nonce: Option<&Entry>) -> Step<Outcome> {
        let is_own = matches!(self.symptom, Symptom::Build);
        let run = || match self.build(mix, nonce.filter(|_| is_own))? {
            Ok(stage) => self.ask(&stage, nonce),
            Err(error) if is_own => Ok(Outcome::Fails(Signature::of_build(&error))),
            Err(error) => Ok(Outcome::Broken(format!(
                "a mixed stage does not build ({})",
                error.message
            ))),
        };
        self.lab.trial(description, run, |outcome| match outcome {
            Outcome::Passes => Some(false),
            Outcome::Fails(_) => Some(true),
            Outcome::Broken(_) => None,
        })
    }

    fn build(&self, mix: Mix, nonce: Option<&Entry>) -> Step<Built> {
        let stage = (StageId::Number(self.number as u32), &self.dispatcher.stage);
        let dispatcher = &self.dispatcher;
        self.lab.build("mixed", stage, self.limit, &|action| {
            renew(action, nonce);
            dispatcher.equip(action, mix)
        })
    }

    fn next_id(&self) -> StageId {
        StageId::Number(self.number as u32 + 1)
    }

    fn build_with(&self, prev: &Stage, id: StageId, nonce: Option<&Entry>) -> Step<Built> {
        self.lab.build("next", (id, prev), self.limit, &|action| {
            renew(action, nonce);
            Ok(())
        })
    }

    /// Whether a stage that was built has the fault.
    fn ask(&self, stage: &Stage, nonce: Option<&Entry>) -> Step<Outcome> {
        let id = match self.symptom {
            Symptom::Build => return Ok(Outcome::Passes),
            Symptom::Command(script) => return command::run(self.lab, script, stage, self.limit),
            Symptom::Tests => StageId::Test,
            Symptom::Next | Symptom::Differs(_) => self.next_id(),
        };
        let manifest = &self.lab.builder.project.manifest;
        Ok(match (self.build_with(stage, id, nonce)?, &self.symptom) {
            (Err(error), _) => Outcome::Fails(Signature::of_build(&error)),
            (Ok(next), Symptom::Differs(right)) if !compare(manifest, right, &next)?.is_empty() => {
                Outcome::Fails(Signature::default())
            }
            (Ok(_), _) => Outcome::Passes,
        })
    }
}

/// Keeps the cache from answering an action that can run the compiler.
fn renew(action: &mut Action, nonce: Option<&Entry>) {
    let has_prev = action.inputs(Area::Prev).next().is_some();
    if let Some(nonce) = nonce.filter(|_| has_prev) {
        let inputs = action.own_inputs.of_mut(Area::Prev);
        inputs.insert(format!("{FOLDER}/nonce"), nonce.clone());
    }
}
