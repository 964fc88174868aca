//! Tells a cause from chance.
//!
//! Runs with a condition held and runs with it changed are made in a shuffled order. If the
//! condition does not matter, a run that departs is as likely to be of one kind as of the other,
//! however rare or regular such runs are. So the condition is blamed only when none of the first
//! kind departs, and so many of the second that luck cannot have dealt them all that way.

use std::hash::{BuildHasher, RandomState};
use std::time::{Duration, Instant};

use crate::base::error::Result;

/// The least odds against chance. Six runs of each kind can reach 924.
const ODDS: f64 = 500.0;
const BLOCK: usize = 6;

/// Runs that are quick are repeated further than was asked, within these.
const SPARE_RUNS: usize = 48;
const SPARE_TIME: Duration = Duration::from_secs(5);

#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum Answer {
    Cause,
    /// A run departs with the condition held.
    Unsteady,
    /// Too few runs depart to tell.
    Unclear,
}

/// Counts from 0 up to `least`, and on while that is quick.
pub fn rounds(least: usize) -> impl Iterator<Item = usize> {
    let started = Instant::now();
    (0..least.max(SPARE_RUNS))
        .take_while(move |round| *round < least || started.elapsed() < SPARE_TIME)
}

/// `run` gets whether to change the condition, and gives `usual` when it is held. `departures`
/// counts the runs that depart among those with it changed. There are up to `least` of each kind,
/// and more while that is quick.
pub fn weigh<T: PartialEq>(
    usual: &T,
    least: usize,
    mut run: impl FnMut(bool) -> Result<T>,
    departures: impl Fn(&[T]) -> usize,
) -> Result<Answer> {
    let mut changed = Vec::new();
    for _ in rounds(least.max(BLOCK)).step_by(BLOCK) {
        let (mut places, shuffle) = (Vec::from_iter(0..2 * BLOCK), RandomState::new());
        places.sort_by_key(|place| shuffle.hash_one(place));
        for place in places {
            if place < BLOCK {
                changed.push(run(true)?);
            } else if run(false)? != *usual {
                return Ok(Answer::Unsteady);
            }
        }
        match departures(&changed) {
            0 if changed.len() >= least => break,
            count if odds(changed.len(), count) >= ODDS => return Ok(Answer::Cause),
            _ => {}
        }
    }
    Ok(Answer::Unclear)
}

/// Against all `departures` falling on one given side, when each side has as many `runs`.
fn odds(runs: usize, departures: usize) -> f64 {
    let against = |taken: usize| (2 * runs - taken) as f64 / (runs - taken) as f64;
    (0..departures).map(against).product()
}

#[cfg(test)]
mod tests {
    use super::*;

    fn answer(least: usize, mut departs: impl FnMut(bool) -> bool) -> Answer {
        let count = |runs: &[bool]| runs.iter().filter(|departs| **departs).count();
        weigh(&false, least, |is_changed| Ok(departs(is_changed)), count).unwrap()
    }

    #[test]
    fn a_condition_that_always_matters_takes_twelve_runs() {
        let mut runs = 0;
        let always = |is_changed| {
            runs += 1;
            is_changed
        };
        assert_eq!(answer(0, always), Answer::Cause);
        assert_eq!(runs, 12);
    }

    #[test]
    fn one_that_matters_rarely_takes_more_runs_than_are_spare() {
        for (least, expected) in [(0, Answer::Unclear), (200, Answer::Cause)] {
            let mut runs = 0;
            let rarely = |is_changed| {
                runs += usize::from(is_changed);
                is_changed && runs % 16 == 1
            };
            assert_eq!(answer(least, rarely), expected);
        }
    }

    /// At odds of 500, more than 20 of 2,000 has a chance of 1 in 500 million.
    #[test]
    fn runs_that_depart_at_any_regular_pace_are_next_to_never_blamed_on_the_condition() {
        for period in [2, 3, 4, 8, 12] {
            let is_blamed = |start: &usize| {
                let mut count = *start;
                let counter = |_| {
                    count += 1;
                    count.is_multiple_of(period)
                };
                answer(0, counter) == Answer::Cause
            };
            assert!((0..2000).filter(is_blamed).count() <= 20, "{period}");
        }
    }
}
