//! The search, which knows only a number of units and a test.
//!
//! The test passes with no unit and fails with all. The shortest prefix that fails ends in a unit
//! that is needed. With that unit kept, the search repeats on the units before it, until those kept
//! fail by themselves. So a set of k among n units takes about k log n tests.

use std::cell::RefCell;
use std::collections::HashMap;

use super::signature::Signature;

/// One bug can hit any number of units, and a few of them are enough to find it.
const MOST_SETS: usize = 4;
/// So many of the other units are then tried alone, to see whether it is the mixing that fails.
const SAMPLE: usize = 5;

pub const MOST_FAIL: &str = "most mixed builds fail, whichever units they take";

#[derive(Debug, Clone, PartialEq, Eq)]
pub enum Outcome {
    Passes,
    /// The fault shows.
    Fails(Signature),
    /// The mix could not be tried, for this reason.
    Broken(String),
}

#[derive(Debug, PartialEq, Eq)]
pub enum Finds {
    /// Each fails, and would not without any one of its units. The other units pass together.
    /// The smallest set is first.
    Sets(Vec<Vec<usize>>),
    /// The first few such sets. The other units still fail together.
    Many(Vec<Vec<usize>>),
    Unmixable(String),
}

type Test<'a, E> = &'a dyn Fn(&[usize]) -> Result<Outcome, E>;

enum Stop<E> {
    Error(E),
    Broken(String),
}

/// `test` gets the units in ascending order, and never the same ones twice.
pub fn run<E>(count: usize, test: Test<E>) -> Result<Finds, E> {
    let known = HashMap::from([(Vec::new(), false), ((0..count).collect(), true)]);
    let search = Search {
        test,
        known: RefCell::new(known),
    };
    match search.all_sets(count) {
        Ok(finds) => Ok(finds),
        Err(Stop::Broken(why)) => Ok(Finds::Unmixable(why)),
        Err(Stop::Error(error)) => Err(error),
    }
}

/// The units that are in none of `sets`.
pub fn without(count: usize, sets: &[Vec<usize>]) -> Vec<usize> {
    let is_free = |unit: &usize| !sets.iter().any(|set| set.contains(unit));
    (0..count).filter(is_free).collect()
}

struct Search<'a, E> {
    test: Test<'a, E>,
    known: RefCell<HashMap<Vec<usize>, bool>>,
}

impl<E> Search<'_, E> {
    fn all_sets(&self, count: usize) -> Result<Finds, Stop<E>> {
        let mut sets = Vec::new();
        loop {
            let rest = without(count, &sets);
            sets.sort_by_key(Vec::len);
            if !self.fails(&rest, &[])? {
                return Ok(Finds::Sets(sets));
            } else if sets.len() < MOST_SETS {
                sets.push(self.one_set(&rest)?);
            } else if self.most_fail_alone(&rest)? {
                return Ok(Finds::Unmixable(MOST_FAIL.to_owned()));
            } else {
                return Ok(Finds::Many(sets));
            }
        }
    }

    fn most_fail_alone(&self, units: &[usize]) -> Result<bool, Stop<E>> {
        let sample = units.chunks(units.len().div_ceil(SAMPLE));
        let (size, mut failing) = (sample.len(), 0);
        for part in sample {
            failing += usize::from(self.fails(&[], &[part[part.len() / 2]])?);
        }
        Ok(failing * 2 > size)
    }

    fn one_set(&self, mut suspects: &[usize]) -> Result<Vec<usize>, Stop<E>> {
        let mut needed = Vec::new();
        while !self.fails(&[], &needed)? {
            let (mut passing, mut failing) = (0, suspects.len());
            while failing - passing > 1 {
                let middle = passing.midpoint(failing);
                match self.fails(&suspects[..middle], &needed)? {
                    true => failing = middle,
                    false => passing = middle,
                }
            }
            needed.insert(0, suspects[failing - 1]);
            suspects = &suspects[..failing - 1];
        }
        Ok(needed)
    }

    fn fails(&self, prefix: &[usize], needed: &[usize]) -> Result<bool, Stop<E>> {
        let set = [prefix, needed].concat();
        if let Some(known) = self.known.borrow().get(&set) {
            return Ok(*known);
        }
        let fails = match (self.test)(&set).map_err(Stop::Error)? {
            Outcome::Passes => false,
            Outcome::Fails(_) => true,
            Outcome::Broken(why) => return Err(Stop::Broken(why)),
        };
        self.known.borrow_mut().insert(set, fails);
        Ok(fails)
    }
}

#[cfg(test)]
mod tests {
    use std::cell::Cell;

    use super::*;

    fn search(count: usize, fails: impl Fn(&[usize]) -> bool) -> (Finds, usize) {
        let tests = Cell::new(0);
        let finds = run::<()>(count, &|set| {
            tests.set(tests.get() + 1);
            Ok(match fails(set) {
                true => Outcome::Fails(Signature::default()),
                false => Outcome::Passes,
            })
        });
        (finds.unwrap(), tests.get())
    }

    #[test]
    fn units_that_are_needed_together_take_a_logarithmic_number_of_tests() {
        let mut random = fastrand::Rng::with_seed(1);
        for _ in 0..300 {
            let count = random.usize(1..=1024);
            let size = random.usize(1..=3);
            let mut needed = random.choose_multiple(0..count, size);
            needed.sort_unstable();
            let (finds, tests) = search(count, |set| needed.iter().all(|unit| set.contains(unit)));
            assert!(tests <= needed.len() * 11 + 1, "{tests} for {needed:?}");
            assert_eq!(finds, Finds::Sets(vec![needed]));
        }
    }

    #[test]
    fn the_smallest_of_several_sets_is_first() {
        let fails = |set: &[usize]| set.contains(&1) && set.contains(&2) || set.contains(&40);
        assert_eq!(search(50, fails).0, Finds::Sets(vec![vec![40], vec![1, 2]]));
    }

    #[test]
    fn units_that_all_fail_alone_cannot_be_mixed() {
        let (finds, _) = search(50, |set| !set.is_empty());
        assert!(matches!(finds, Finds::Unmixable(_)));
    }

    #[test]
    fn a_test_that_answers_at_random_still_ends() {
        let random = RefCell::new(fastrand::Rng::with_seed(2));
        for count in 1..200 {
            let (finds, _) = search(count, |_| random.borrow_mut().bool());
            assert_ne!(finds, Finds::Sets(Vec::new()));
        }
    }
}
