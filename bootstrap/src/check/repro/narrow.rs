//! From "the output changes" to the conditions that change it.
//!
//! A condition can be blamed only against a steady reference. If plain builds disagree, the clock
//! is stopped and address randomisation turned off; if builds disagree even then, it is `random`.

use super::confirm::{self, Confirmation};
use super::trials::{Change, Trials};
use crate::base::error::{ErrorKind, Result};
use crate::build::stage::Stage;
use crate::check::conditions::Condition::{
    self, Aslr, Environment, Home, Locale, Path, Random, Time, Timezone, User,
};
use crate::check::conditions::{Setting, wait_for_next_second};

/// Varying these changes the environment, and with it where the stack lies.
const SEEN_IN_ENVIRONMENT: [Condition; 7] = [Path, Time, Timezone, Locale, Environment, Home, User];

pub struct Culprit {
    pub conditions: Vec<Condition>,
    pub change: Change,
}

#[derive(Default)]
pub struct Narrowed {
    pub culprits: Vec<Culprit>,
    /// Conditions on which there is no result, because of a culprit.
    pub hidden: Vec<Condition>,
    /// The pins under which the culprits were found, and the chain that they were held against.
    pub pinned: Option<(Vec<Condition>, Vec<Stage>)>,
}

pub fn run(trials: &Trials, reference: &[Stage], usable: &[Condition]) -> Result<Narrowed> {
    let plain = Search {
        trials,
        reference,
        pinned: &[],
    };
    let varied = trials.first_change(reference, plain.setting(usable))?;
    let mut unchanged = plain.change_later()?;
    for _ in 0..trials.builder.options.repeat {
        if unchanged.is_none() {
            unchanged = plain.change(&[])?;
        }
    }
    let unsteadiness = match (unchanged, varied) {
        (None, None) => return Ok(Narrowed::default()),
        (None, Some(change)) => match plain.explain(usable, change)? {
            Ok(narrowed) => return Ok(narrowed),
            Err(change) => change,
        },
        (Some(change), _) => change,
    };
    // A stopped clock breaks some builds, so the later attempts pin less.
    for pinned in [&[Time, Aslr][..], &[Time], &[Aslr]] {
        if pinned.iter().all(|pin| usable.contains(pin))
            && let Some(narrowed) = with_pins(trials, reference, pinned, usable)?
        {
            if narrowed.culprits.is_empty() {
                break;
            }
            return Ok(narrowed);
        }
    }
    let culprit = Culprit {
        conditions: vec![Random],
        change: unsteadiness,
    };
    Ok(Narrowed {
        culprits: vec![culprit],
        hidden: usable.to_vec(),
        pinned: None,
    })
}

/// Nothing if the build fails with these pins; no culprits if they do not explain its unsteadiness.
fn with_pins(
    trials: &Trials,
    plain: &[Stage],
    pinned: &[Condition],
    usable: &[Condition],
) -> Result<Option<Narrowed>> {
    let setting = Setting {
        pinned,
        ..Setting::default()
    };
    let stages = match trials.build(setting, Some(plain)) {
        Err(error) if error.kind == ErrorKind::Step => return Ok(None),
        other => other?,
    };
    let search = Search {
        trials,
        reference: &stages,
        pinned,
    };
    if search.change_later()?.is_none()
        && let Some(change) = search.change(usable)?
        && let Ok(narrowed) = search.explain(usable, change)?
        && pinned.iter().any(|pin| narrowed.blames(*pin))
    {
        let pinned = Some((pinned.to_vec(), stages));
        return Ok(Some(Narrowed { pinned, ..narrowed }));
    }
    Ok(Some(Narrowed::default()))
}

impl Narrowed {
    fn blames(&self, condition: Condition) -> bool {
        self.culprits
            .iter()
            .any(|culprit| culprit.conditions.contains(&condition))
    }
}

struct Search<'a> {
    trials: &'a Trials<'a>,
    reference: &'a [Stage],
    pinned: &'a [Condition],
}

impl Search<'_> {
    fn setting<'s>(&'s self, varied: &'s [Condition]) -> Setting<'s> {
        Setting {
            pinned: self.pinned,
            varied,
            ..Setting::default()
        }
    }

    fn change(&self, varied: &[Condition]) -> Result<Option<Change>> {
        self.trials.change(self.reference, self.setting(varied))
    }

    fn change_later(&self) -> Result<Option<Change>> {
        wait_for_next_second();
        self.change(&[])
    }

    /// Finds culprits until the other conditions together change nothing. Gives a change back if
    /// chance may have brought it, since any of them may then have been blamed by chance.
    fn explain(&self, usable: &[Condition], first: Change) -> Result<Result<Narrowed, Change>> {
        let mut narrowed = Narrowed::default();
        let mut remaining = usable.to_vec();
        let mut change = Some(first);
        while let Some(found) = change {
            narrowed.culprits.extend(self.bisect(&remaining, found)?);
            remaining.retain(|&condition| !narrowed.blames(condition));
            change = if remaining.is_empty() {
                None
            } else {
                self.change(&remaining)?
            };
        }
        self.set_aside_echoes(&mut narrowed)?;
        for Culprit { conditions, change } in &narrowed.culprits {
            match confirm::run(
                self.trials,
                self.reference,
                self.setting(conditions),
                change,
            )? {
                Confirmation::Cause => {}
                Confirmation::Chance => return Ok(Err(change.clone())),
                Confirmation::Means => {
                    return match self.change(usable)? {
                        Some(change) => self.explain(usable, change),
                        None => Ok(Ok(Narrowed::default())),
                    };
                }
            }
        }
        Ok(Ok(narrowed))
    }

    /// `suspects` are known to give `change`. Finds at least one culprit among them.
    fn bisect(&self, suspects: &[Condition], change: Change) -> Result<Vec<Culprit>> {
        if suspects.len() <= 1 {
            let conditions = if suspects.is_empty() {
                vec![Random]
            } else {
                suspects.to_vec()
            };
            return Ok(vec![Culprit { conditions, change }]);
        }
        let mut culprits = Vec::new();
        let (front, back) = suspects.split_at(suspects.len() / 2);
        for half in [front, back] {
            if let Some(change) = self.change(half)? {
                culprits.extend(self.bisect(half, change)?);
            }
        }
        if culprits.is_empty() {
            culprits.push(self.smallest_combination(suspects, change)?);
        }
        Ok(culprits)
    }

    fn smallest_combination(&self, suspects: &[Condition], change: Change) -> Result<Culprit> {
        let mut culprit = Culprit {
            conditions: suspects.to_vec(),
            change,
        };
        for suspect in suspects {
            let others = culprit.conditions.iter().filter(|other| *other != suspect);
            let conditions: Vec<Condition> = others.copied().collect();
            if !conditions.is_empty()
                && let Some(change) = self.change(&conditions)?
            {
                culprit = Culprit { conditions, change };
            }
        }
        Ok(culprit)
    }

    /// A build that records its whole environment, or a stack address, changes with any variable.
    /// That says nothing about the conditions that are varied through one.
    fn set_aside_echoes(&self, narrowed: &mut Narrowed) -> Result<()> {
        let placebo = Setting {
            placebo: true,
            ..self.setting(&[])
        };
        if !narrowed.blames(Environment) || self.trials.change(self.reference, placebo)?.is_none() {
            return Ok(());
        }
        let source = if narrowed.blames(Aslr) {
            Aslr
        } else {
            Environment
        };
        let is_echo =
            |condition: &Condition| *condition != source && SEEN_IN_ENVIRONMENT.contains(condition);
        let echoes = narrowed
            .culprits
            .extract_if(.., |culprit| culprit.conditions.iter().all(is_echo));
        narrowed.hidden = echoes.flat_map(|culprit| culprit.conditions).collect();
        Ok(())
    }
}
