//! Runs the actions of one step in parallel, and merges what they write into `$out`.

use std::cmp::Reverse;
use std::iter;
use std::path::{Path, PathBuf};
use std::sync::{Arc, Mutex, OnceLock};
use std::thread;

use super::Builder;
use super::explain::LastRun;
use super::key::{Fingerprint, action_key};
use super::stage::{Cache, Finished, StagePlan};
use super::tools::FoundTool;
use crate::base::digest::{Digest, Fields};
use crate::base::error::{Error, Result};
use crate::base::event::Event;
use crate::base::ids::ActionId;
use crate::base::reason::Reason;
use crate::base::tree::{Entry, Tree};
use crate::exec::action::{Action, Area};
use crate::exec::{Job, Workers};
use crate::store::ActionResult;

/// What a cached result needs in order to be used.
#[derive(Clone, Copy, PartialEq, Eq)]
pub(crate) enum Trust {
    Records,
    /// Its files must be in the store too, and sound.
    CheckedFiles,
}

pub(crate) struct StepRunner<'a> {
    pub builder: &'a Builder,
    pub plan: &'a StagePlan<'a>,
    pub trust: Trust,
    pub prev_folder: Option<Arc<Path>>,
}

impl StepRunner<'_> {
    /// Brings `out` past the step that `actions` make up. `earlier` are the stage's other actions.
    pub fn run(
        &self,
        actions: Vec<Action>,
        tools: &Arc<[FoundTool]>,
        out: &mut Tree,
        earlier: &[Finished],
    ) -> Result<Vec<Finished>> {
        self.builder.options.cancel.check()?;
        let command = actions[0].command.clone();
        let fingerprint = Fingerprint::of(&command, tools, &self.plan.environment);
        let step_key = fingerprint.step_key(self.builder.project.manifest.name.get_ref(), &command);
        let keys = Vec::from_iter(actions.iter().map(|action| action_key(&step_key, action)));
        if let (Some(workers), Cache::Use) = (self.workers(&actions[0]), self.plan.cache) {
            self.builder.survey(&keys, workers);
        }
        let look_up = |(key, action)| self.look_up(key, action, tools);
        let mut step: Vec<Finished> = keys.into_iter().zip(actions).map(look_up).collect();
        if self.plan.cache == Cache::Use && self.builder.options.uses_remote()? {
            self.exchange(&mut step);
        }
        let has_workers = self.workers(&step[0].action).is_some();
        let missing: Vec<usize> = (0..step.len())
            .filter(|index| !step[*index].cached)
            .collect();
        self.builder.reporter.emit(Event::StepStarted {
            stage: command.stage.clone(),
            step: command.step.clone(),
            actions: step.len(),
            cached: step.len() - missing.len(),
        });

        let last_run_file = self.last_run_file(&command.step);
        if !missing.is_empty() {
            let last_run = LastRun::load(&last_run_file, &fingerprint, &command.inputs);
            let ran = self
                .run_missing(&step, missing, &last_run)
                .inspect_err(|_| {
                    let has_workers = self.workers(&step[0].action).is_some();
                    self.builder.note_side(&command, has_workers);
                });
            for (index, result) in ran? {
                step[index].result = result;
            }
        }
        merge(&step, out, earlier)?;
        self.builder.note_system(&step, has_workers)?;
        let remote = step
            .iter()
            .filter(|finished| finished.is_remote_hit() || finished.is_remote_run());
        let keys = remote.map(|finished| finished.key);
        self.builder.remote_keys.lock().unwrap().extend(keys);
        if self.plan.cache != Cache::Off && !self.plan.environment.is_trial {
            let all_keys = step
                .iter()
                .map(|finished| &finished.key)
                .fold(&mut Fields::new("keys"), Fields::digest)
                .finish();
            LastRun::save(&last_run_file, all_keys, &fingerprint, &step)?;
        }
        Ok(step)
    }

    fn workers(&self, action: &Action) -> Option<&dyn Workers> {
        let executor = &self.builder.executor;
        executor.workers(&action.command, &self.plan.environment)
    }

    fn look_up(&self, key: Digest, action: Action, tools: &Arc<[FoundTool]>) -> Finished {
        let found = (self.plan.cache == Cache::Use)
            .then(|| self.stored(&action, &key).ok())
            .flatten();
        Finished {
            action,
            key,
            tools: tools.clone(),
            prev_folder: self.prev_folder.clone(),
            cached: found.is_some(),
            result: found.unwrap_or_default(),
        }
    }

    /// Offers a remote cache the results that are here, and takes from it those that are not.
    fn exchange(&self, step: &mut [Finished]) {
        let workers = self.workers(&step[0].action);
        let (found, missing): (Vec<_>, Vec<_>) =
            step.iter_mut().partition(|finished| finished.cached);
        for Finished { key, result, .. } in found {
            self.builder.store.offer(*key, result);
        }
        let keys = Vec::from_iter(missing.iter().map(|finished| finished.key));
        self.builder.fetch(&keys, workers);
        for finished in missing {
            if let Ok(result) = self.stored(&finished.action, &finished.key) {
                (finished.result, finished.cached) = (result, true);
            }
        }
    }

    fn last_run_file(&self, step: &str) -> PathBuf {
        let id = ActionId {
            stage: self.plan.id.clone(),
            step: step.to_owned(),
            input: None,
        };
        self.builder.project.state_path("history", &id)
    }

    /// The first failure stops the other actions.
    fn run_missing(
        &self,
        step: &[Finished],
        mut missing: Vec<usize>,
        last_run: &LastRun,
    ) -> Result<Vec<(usize, ActionResult)>> {
        let guard = self.builder.start_step(&step[0], &self.plan.environment)?;
        missing
            .sort_by_cached_key(|index| Reverse(expected_length(&step[*index].action, last_run)));
        let queue = Mutex::new(missing.iter().copied());
        let failure = OnceLock::new();
        let results = Mutex::new(Vec::new());
        let is_abandoned = || failure.get().is_some();
        let next = || queue.lock().unwrap().next().filter(|_| !is_abandoned());
        let work = |worker: usize| {
            let outcome = iter::from_fn(next).try_for_each(|index| {
                let Finished { action, key, .. } = &step[index];
                let job = Job {
                    worker,
                    is_abandoned: &is_abandoned,
                    ..step[index].job(&self.plan.environment)
                };
                let result =
                    self.builder
                        .execute(job, Some(*key), self.reasons(action, key, last_run))?;
                let is_stored =
                    self.plan.cache != Cache::Off && self.is_repeatable(action, &result);
                guard.add(is_stored.then(|| (*key, result.clone())))?;
                results.lock().unwrap().push((index, result));
                Ok(())
            });
            if let Err(error) = outcome {
                _ = failure.set(error);
            }
        };
        let workers = self.workers(&step[0].action);
        let jobs = workers.map_or(self.builder.options.jobs(), |workers| workers.jobs());
        thread::scope(|scope| {
            for worker in 1..jobs.min(missing.len()) {
                scope.spawn(move || work(worker));
            }
            work(0);
        });
        self.builder.executor.finish_step();
        let recorded = guard.finish();
        failure.into_inner().map_or(recorded, Err)?;
        Ok(results.into_inner().unwrap())
    }

    fn stored(&self, action: &Action, key: &Digest) -> Result<ActionResult, Vec<Reason>> {
        let store = &self.builder.store;
        self.builder.look_up(key, self.workers(action), |result| {
            self.trust == Trust::Records
                || result
                    .files()
                    .all(|digest| store.open_file(&digest).is_some())
        })
    }

    fn is_repeatable(&self, action: &Action, result: &ActionResult) -> bool {
        let Some(path) = result.changed_outside.first() else {
            return true;
        };
        self.builder.reporter.note(format!(
            "{path} changed while `{}` ran, so its result is not kept",
            action.id()
        ));
        false
    }

    fn reasons(&self, action: &Action, key: &Digest, last_run: &LastRun) -> Vec<Reason> {
        if self.plan.cache != Cache::Use {
            return vec![Reason::NoCache];
        }
        let objections = self
            .stored(action, key)
            .err()
            .filter(|objections| !objections.is_empty());
        objections.unwrap_or_else(|| last_run.reasons(action))
    }
}

/// Long actions start first, so that no worker is left with one at the end. Those that have no past
/// may be the longest of all, and are ranked among themselves by the size of their input.
fn expected_length(action: &Action, last_run: &LastRun) -> (u64, u64) {
    let input = action
        .matched
        .as_ref()
        .and_then(|matched| action.input_at(matched.area, &matched.path));
    let size = if let Some(Entry::File { size, .. }) = input {
        *size
    } else {
        0
    };
    (last_run.milliseconds(action).unwrap_or(u64::MAX), size)
}

/// An action may replace or remove only what it saw. Anything else in its way is a second writer.
fn merge(step: &[Finished], out: &mut Tree, earlier: &[Finished]) -> Result<()> {
    for Finished { action, result, .. } in step {
        let replaced = result
            .written
            .iter()
            .map(|(path, _)| path)
            .filter(|path| action.input_at(Area::Out, path).is_some());
        for path in result.removed.iter().chain(replaced) {
            out.remove(path);
        }
    }
    for (index, Finished { action, result, .. }) in step.iter().enumerate() {
        for (path, entry) in result.written.iter() {
            if let Some(obstacle) = out.obstacle(path, entry) {
                let mut others = earlier.iter().chain(&step[..index]).rev();
                let other = others.find(|other| other.result.written.get(obstacle).is_some());
                return Err(second_writer(
                    path.min(obstacle),
                    other.map_or(action, |other| &other.action),
                    action,
                ));
            }
            out.insert(path.clone(), entry.clone());
        }
    }
    Ok(())
}

fn second_writer(path: &str, first: &Action, second: &Action) -> Error {
    let help = match first.command.step == second.command.step {
        true => "give each action a file of its own, such as \"$out/$stem.o\"",
        false => {
            "use another name; or, to change the earlier step's file, add it to this step's `inputs`"
        }
    };
    Error::usage(format!(
        "two actions write $out/{path}: `{}` and `{}`",
        first.id(),
        second.id()
    ))
    .help(help)
}
