//! Says whether a stored result still holds, in two phases.
//!
//! An action's key covers what is known before it runs, and finds the results that were stored under
//! it. Each of those names the outside paths that its run depended on, and holds only if all of them are
//! as they were. Many actions share those, so each set and each path is checked once.
//!
//! They are checked where the action would run: on this machine, or on a remote executor's workers.

use std::collections::{BTreeSet, HashMap};
use std::sync::atomic::{AtomicBool, Ordering};
use std::sync::{Arc, Mutex, MutexGuard};

use super::Builder;
use crate::base::digest::Digest;
use crate::base::error::Result;
use crate::base::reason::Reason;
use crate::exec::Workers;
use crate::exec::outside::{Depth, Outside, State, Survey, search};
use crate::store::ActionResult;

/// What this run has found outside.
#[derive(Default)]
pub struct OutsideCache {
    sets: Mutex<HashMap<Digest, Arc<Outside>>>,
    checked: Mutex<Checked>,
    checked_on_workers: Mutex<Checked>,
    needs_watched: AtomicBool,
}

#[derive(Default)]
struct Checked {
    changes: HashMap<Digest, Vec<Reason>>,
    paths: HashMap<(String, Depth), State>,
    programs: HashMap<String, Option<String>>,
}

impl Checked {
    fn lacking(&self, sets: impl Iterator<Item = Arc<Outside>>) -> Survey {
        let (mut paths, mut programs) = (BTreeSet::new(), BTreeSet::new());
        for set in sets {
            let looks = set
                .paths
                .iter()
                .map(|(path, state)| (path.clone(), state.depth()));
            paths.extend(looks.filter(|look| !self.paths.contains_key(look)));
            let names = set.programs.keys().cloned();
            programs.extend(names.filter(|name| !self.programs.contains_key(name)));
        }
        Survey {
            paths: paths.into_iter().collect(),
            programs: programs.into_iter().collect(),
        }
    }
}

impl OutsideCache {
    /// An empty one that asks as much of a result, for the session of a seed.
    pub(super) fn as_strict(&self) -> OutsideCache {
        OutsideCache {
            needs_watched: self.needs_watched.load(Ordering::Relaxed).into(),
            ..OutsideCache::default()
        }
    }
}

impl Builder {
    /// Does `work` without any stored result that was not watched, even where nothing can be. Nobody
    /// knows what such a result depends on.
    pub fn trusting_only_watched<T>(&self, work: impl FnOnce() -> T) -> T {
        let before = self.outside.needs_watched.swap(true, Ordering::Relaxed);
        let result = work();
        self.outside.needs_watched.store(before, Ordering::Relaxed);
        result
    }

    /// The latest stored result that holds and `is_wanted`; or else why the latest does not hold.
    pub(super) fn look_up(
        &self,
        key: &Digest,
        workers: Option<&dyn Workers>,
        is_wanted: impl Fn(&ActionResult) -> bool,
    ) -> Result<ActionResult, Vec<Reason>> {
        let mut objections = Vec::new();
        let found = self.store.find(key, &mut |result| {
            if !self.trusts(result) {
                return false;
            }
            let changes = self.changes_since(result, workers);
            let holds = changes.is_empty();
            if objections.is_empty() {
                objections = changes;
            }
            holds && is_wanted(result)
        });
        found.ok_or(objections)
    }

    /// Has the store bring in results that hold for these keys, if it knows of others than its own.
    pub(super) fn fetch(&self, keys: &[Digest], workers: Option<&dyn Workers>) {
        self.store.fetch(keys, &|results| {
            let sets = results
                .iter()
                .filter_map(|result| Some(result.watched?.outside));
            drop(self.checked_on(workers, sets));
            let holds = |result: &&ActionResult| self.changes_since(result, workers).is_empty();
            results.iter().map(holds).collect()
        });
    }

    /// Asks `workers` in one call about all that the results under these keys depend on.
    pub(super) fn survey(&self, keys: &[Digest], workers: &dyn Workers) {
        let mut sets = Vec::new();
        for key in keys {
            self.store.find(key, &mut |result| {
                sets.extend(
                    result
                        .watched
                        .filter(|_| self.trusts(result))
                        .map(|watched| watched.outside),
                );
                false
            });
        }
        drop(self.checked_on(Some(workers), sets));
    }

    fn trusts(&self, result: &ActionResult) -> bool {
        let (cache, executor) = (result.fetched_from.as_ref(), result.executed_by.as_ref());
        self.options.trusts(cache, executor)
    }

    /// Takes in what a run of the action gave; nothing if it failed. A stored result that this
    /// contradicts was luck, and is never served again.
    pub(super) fn learn_from(
        &self,
        key: Digest,
        fresh: Option<&ActionResult>,
        workers: Option<&dyn Workers>,
    ) -> Result<()> {
        if fresh.is_none_or(|fresh| fresh.has_written_outside || !fresh.changed_outside.is_empty())
        {
            *self.outside.checked.lock().unwrap() = Checked::default();
            *self.outside.checked_on_workers.lock().unwrap() = Checked::default();
        }
        let mut is_contradicted = |stored: &ActionResult| {
            fresh.is_none_or(|fresh| {
                (&fresh.written, &fresh.removed) != (&stored.written, &stored.removed)
            }) && (stored.watched.is_none() || self.changes_since(stored, workers).is_empty())
        };
        match self.store.find(&key, &mut is_contradicted) {
            Some(_) => self.store.forget(key),
            None => Ok(()),
        }
    }

    pub(super) fn outside_of(&self, digest: &Digest) -> Result<Arc<Outside>> {
        let mut sets = self.outside.sets.lock().unwrap();
        if !sets.contains_key(digest) {
            sets.insert(*digest, Arc::new(self.store.load(digest)?));
        }
        Ok(sets[digest].clone())
    }

    /// What is known of the machine that would run the action. For workers, that covers all of `sets`.
    fn checked_on(
        &self,
        workers: Option<&dyn Workers>,
        sets: impl IntoIterator<Item = Digest>,
    ) -> MutexGuard<'_, Checked> {
        if let Some(workers) = workers {
            let mut checked = self.outside.checked_on_workers.lock().unwrap();
            let sets = sets
                .into_iter()
                .filter(|set| !checked.changes.contains_key(set));
            let sets = BTreeSet::from_iter(sets);
            let survey = checked.lacking(sets.iter().flat_map(|set| self.outside_of(set)));
            if survey.paths.is_empty() && survey.programs.is_empty() {
                return checked;
            } else if let Some(found) = workers.survey(&survey) {
                checked
                    .paths
                    .extend(survey.paths.into_iter().zip(found.paths));
                checked
                    .programs
                    .extend(survey.programs.into_iter().zip(found.programs));
                return checked;
            }
        }
        self.outside.checked.lock().unwrap()
    }

    fn changes_since(&self, result: &ActionResult, workers: Option<&dyn Workers>) -> Vec<Reason> {
        let Some(watched) = &result.watched else {
            let is_needed =
                self.outside.needs_watched.load(Ordering::Relaxed) || self.executor.can_watch();
            return Vec::from_iter(is_needed.then_some(Reason::NotWatched));
        };
        let checked = &mut *self.checked_on(workers, [watched.outside]);
        if let Some(changes) = checked.changes.get(&watched.outside) {
            return changes.clone();
        }
        let Ok(outside) = self.outside_of(&watched.outside) else {
            return vec![Reason::NotStored];
        };
        let changes = self.changes_in(&outside, checked);
        checked.changes.insert(watched.outside, changes.clone());
        changes
    }

    fn changes_in(&self, outside: &Outside, checked: &mut Checked) -> Vec<Reason> {
        let root = &self.project.root;
        let mut changes = Vec::new();
        for (path, then) in &outside.paths {
            let now = checked
                .paths
                .entry((path.clone(), then.depth()))
                .or_insert_with(|| State::at(&root.join(path), then.depth(), &*self.hashes));
            changes.extend(match (then, &*now) {
                (then, now) if then == now => None,
                (State::Absent, _) => Some(Reason::OutsideAdded(path.clone())),
                (_, State::Absent) => Some(Reason::OutsideRemoved(path.clone())),
                _ => Some(Reason::OutsideChanged(path.clone())),
            });
        }
        for (name, then) in &outside.programs {
            let now = checked
                .programs
                .entry(name.clone())
                .or_insert_with(|| search(name, root));
            if now != then && changes.is_empty() {
                let place = now.as_deref().unwrap_or("nowhere");
                changes.push(Reason::OutsideChanged(format!(
                    "the place of `{name}` on PATH (now {place})"
                )));
            }
        }
        Reason::shorten(changes)
    }
}
