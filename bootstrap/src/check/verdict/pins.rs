//! Looks for the conditions whose pinning makes an unsteady action steady.
//!
//! A pin is a cause if the output holds still with all pins, and varies, beyond chance, when that
//! one alone is let go.

use std::cell::Cell;
use std::fmt;

use crate::base::error::Result;
use crate::build::stage::Stage;
use crate::check::chance::{self, Answer};
use crate::check::conditions::{self, Condition, Setting, Variations};
use crate::check::rerun::{Rerun, Sample};

const PINS: [Condition; 3] = [Condition::Time, Condition::Aslr, Condition::Cpus];

pub struct Pinning {
    pinned: Vec<Condition>,
    /// Why the others cannot be pinned, or not fully.
    not_tried: Vec<(Condition, String)>,
    pub answer: Answer,
    pub causes: Vec<Condition>,
}

/// The clauses that it adds to a summary.
impl fmt::Display for Pinning {
    fn fmt(&self, text: &mut fmt::Formatter) -> fmt::Result {
        let (pinned, causes) = (
            conditions::list(&self.pinned),
            conditions::list(&self.causes),
        );
        match self.answer {
            Answer::Cause => write!(text, "; pinning {causes} makes it stop")?,
            _ if self.pinned.is_empty() => {}
            Answer::Unsteady => write!(text, "; pinning {pinned} does not explain it")?,
            Answer::Unclear => write!(
                text,
                "; it varies too rarely to tell whether pinning {pinned} helps"
            )?,
        }
        let mut not_tried = self.not_tried.iter();
        not_tried.try_for_each(|(pin, why)| write!(text, "; {pin} was not tried ({why})"))
    }
}

pub fn run(rerun: &Rerun, prev: &Stage) -> Result<Pinning> {
    let variations = Variations::in_place(rerun.builder);
    // Without libfaketime, the times of files can still be pinned.
    let can_pin = |pin: &Condition| *pin == Condition::Time || variations.check(*pin).is_ok();
    let mut experiment = Experiment {
        rerun,
        variations: &variations,
        pinned: PINS.into_iter().filter(can_pin).collect(),
        moment: Cell::new(0),
    };
    let (answer, causes) = match experiment.steady_sample()? {
        None => (Answer::Unsteady, Vec::new()),
        steady => experiment.causes(&steady)?,
    };
    let why_not = |pin| match variations.check(pin) {
        Err(why) => Some(why.to_owned()),
        Ok(_) if pin == Condition::Time => conditions::static_program(std::slice::from_ref(prev))
            .map(|program| format!("`{program}` is statically linked")),
        Ok(_) => None,
    };
    let not_tried = PINS.into_iter().filter(|pin| !causes.contains(pin));
    let not_tried: Vec<_> = not_tried
        .filter_map(|pin| Some((pin, why_not(pin)?)))
        .collect();
    let mut pinned = experiment.pinned;
    pinned.retain(|pin| not_tried.iter().all(|(other, _)| other != pin));
    Ok(Pinning {
        pinned,
        not_tried,
        answer,
        causes,
    })
}

struct Experiment<'a> {
    rerun: &'a Rerun<'a>,
    variations: &'a Variations,
    pinned: Vec<Condition>,
    moment: Cell<usize>,
}

impl Experiment<'_> {
    /// Gives up each pin with which the action fails.
    fn steady_sample(&mut self) -> Result<Sample> {
        for pin in self.pinned.clone() {
            if let steady @ Some(_) = self.sample(&self.pinned, None)? {
                return Ok(steady);
            } else if self.sample(&[pin], None)?.is_none() {
                self.variations.give_up(pin);
                self.pinned
                    .retain(|other| *other != pin || pin == Condition::Time);
            }
        }
        self.sample(&self.pinned, None)
    }

    fn causes(&self, steady: &Sample) -> Result<(Answer, Vec<Condition>)> {
        let least = self.rerun.builder.options.repeat;
        let (mut causes, mut open) = (Vec::new(), self.pinned.clone());
        // Only a pin that is seen to matter gets the many runs that could prove it.
        for _ in chance::rounds(least.max(2)) {
            if self.sample(&self.pinned, None)? != *steady {
                return Ok((Answer::Unsteady, Vec::new()));
            }
            for pin in open.clone() {
                let run = |is_let_go: bool| self.sample(&self.pinned, is_let_go.then_some(pin));
                if run(true)? == run(true)? {
                    continue;
                }
                open.retain(|other| *other != pin);
                match chance::weigh(steady, least, run, |samples| unusual(samples, steady))? {
                    Answer::Cause => causes.push(pin),
                    Answer::Unsteady => return Ok((Answer::Unsteady, Vec::new())),
                    Answer::Unclear => {}
                }
            }
            if !causes.is_empty() {
                return Ok((Answer::Cause, causes));
            }
        }
        Ok((Answer::Unclear, causes))
    }

    fn sample(&self, pinned: &[Condition], let_go: Option<Condition>) -> Result<Sample> {
        let mut setting = Setting {
            pinned,
            ..Setting::default()
        };
        // A stopped clock is let go by stopping it at another time in each run.
        if let_go == Some(Condition::Time) {
            self.moment.set(self.moment.get() + 1);
            setting.moment = self.moment.get();
        } else {
            setting.varied = let_go.as_slice();
        }
        let environment = self.variations.limited(setting, [self.rerun.finished]);
        self.rerun.sample(&environment)
    }
}

/// How many samples are not the usual one. That need not be `steady`: an action may record the
/// number of processors, and still give one output for each number.
fn unusual(samples: &[Sample], steady: &Sample) -> usize {
    let count = |sample: &Sample| samples.iter().filter(|other| *other == sample).count();
    let repeated = samples.iter().map(count).filter(|count| *count > 1);
    samples.len() - repeated.max().unwrap_or(count(steady))
}
