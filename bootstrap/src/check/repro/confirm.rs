//! Makes sure that a change comes from its conditions: not from chance, nor from the means by
//! which they are varied.

use super::suspect;
use super::trials::{Change, Trials};
use crate::base::error::Result;
use crate::build::stage::Stage;
use crate::check::chance::{self, Answer};
use crate::check::conditions::Setting;
use crate::check::rerun::Rerun;

pub enum Confirmation {
    Cause,
    Chance,
    /// It has been given up.
    Means,
}

/// `setting` gave the `change` from the `reference`.
pub fn run(
    trials: &Trials,
    reference: &[Stage],
    setting: Setting,
    change: &Change,
) -> Result<Confirmation> {
    let environment = trials.variations.environment(setting);
    let rerun = suspect::find(trials.builder, reference, change, &environment)?;
    let mut subject = Subject {
        trials,
        reference,
        rerun,
    };
    // Whole builds are the last resort, for a change that no action gives by itself.
    if !subject.departs(setting)?
        && (subject.rerun.take().is_none() || !subject.departs(setting)?)
    {
        return Ok(Confirmation::Chance);
    } else if subject.gives_up_a_means(setting, false)? {
        return Ok(Confirmation::Means);
    }
    let run = |is_varied| subject.departs(if is_varied { setting } else { setting.held() });
    let count = |runs: &[bool]| runs.iter().filter(|departs| **departs).count();
    let least = trials.builder.options.repeat;
    Ok(match chance::weigh(&false, least, run, count)? {
        Answer::Cause => Confirmation::Cause,
        Answer::Unsteady | Answer::Unclear => Confirmation::Chance,
    })
}

/// What is repeated: one action, or else the whole chain.
pub struct Subject<'a> {
    pub trials: &'a Trials<'a>,
    pub reference: &'a [Stage],
    pub rerun: Option<Rerun<'a>>,
}

impl Subject<'_> {
    /// Gives each means of `setting` a control run, in which it changes nothing. One that departs
    /// is repeated, unless the build `has_hung`: that is slow to see, and has then been seen twice.
    pub fn gives_up_a_means(&self, setting: Setting, has_hung: bool) -> Result<bool> {
        for condition in self.trials.variations.controls(setting) {
            let control = Setting {
                control: Some(condition),
                ..setting.held()
            };
            if self.departs(control)?
                && !self.departs(setting.held())?
                && (has_hung || self.departs(control)?)
            {
                self.trials.variations.give_up(condition);
                return Ok(true);
            }
        }
        Ok(false)
    }

    fn departs(&self, setting: Setting) -> Result<bool> {
        let Some(rerun) = &self.rerun else {
            return Ok(self.trials.change(self.reference, setting)?.is_some());
        };
        let environment = match setting.control {
            Some(_) => self.trials.variations.limited(setting, [rerun.finished]),
            None => self.trials.variations.environment(setting),
        };
        Ok(rerun.sample(&environment)? != rerun.known())
    }
}
