//! Runs the actions of one step in parallel, and merges what they write into `$out`.

use std::cmp::Reverse;
use std::iter;
use std::path::PathBuf;
use std::sync::{Mutex, OnceLock};
use std::thread;

use crate::action::{Action, ActionId, ActionResult, Area};
use crate::digest::{Digest, Fields};
use crate::error::{Error, ErrorKind, Result};
use crate::event::Event;
use crate::history::{History, Reason};
use crate::recorder::Recorder;
use crate::run::{self, Job, Spares};
use crate::session::Session;
use crate::stage::{Cache, Finished, StagePlan};
use crate::tree::{Entry, Tree};

/// What a cached result needs in order to be used.
#[derive(Clone, Copy, PartialEq, Eq)]
pub(crate) enum Trust {
    Records,
    /// Its files must be in the store too, and sound.
    CheckedFiles,
}

pub(crate) struct StepRunner<'a> {
    pub session: &'a Session,
    pub plan: &'a StagePlan<'a>,
    pub trust: Trust,
}

impl StepRunner<'_> {
    /// Brings `out` past the step that `actions` make up. `earlier` are the stage's other actions.
    pub fn run(
        &self,
        actions: Vec<Action>,
        out: &mut Tree,
        earlier: &[Finished],
    ) -> Result<Vec<Finished>> {
        self.session.options().cancel.check()?;
        let keys: Vec<Digest> = actions.iter().map(Action::key).collect();
        let mut step: Vec<Finished> = actions
            .into_iter()
            .zip(&keys)
            .map(|(action, key)| self.look_up(action, key))
            .collect();
        let missing: Vec<usize> = (0..step.len())
            .filter(|index| !step[*index].cached)
            .collect();
        let recipe = step[0].action.recipe.clone();
        self.session.emit(Event::StepStarted {
            stage: recipe.stage.clone(),
            step: recipe.step.clone(),
            actions: step.len(),
            cached: step.len() - missing.len(),
        });

        let history_file = self.history_file(&recipe.step);
        if !missing.is_empty() {
            let history = History::load(&history_file, &recipe.ingredients);
            for (index, result) in self.run_missing(&step, &keys, missing, &history)? {
                step[index].result = result;
            }
        }
        merge(&step, out, earlier)?;
        if self.plan.cache != Cache::Off {
            let all_keys = keys
                .iter()
                .fold(&mut Fields::new("keys"), Fields::digest)
                .finish();
            History::save(&history_file, all_keys, &step)?;
        }
        Ok(step)
    }

    fn look_up(&self, action: Action, key: &Digest) -> Finished {
        let store = &self.session.store;
        let is_sound = |result: &ActionResult| {
            let mut files = result
                .written
                .iter()
                .filter_map(|(_, entry)| entry.digest());
            self.trust == Trust::Records || files.all(|digest| store.open_file(&digest).is_some())
        };
        let found = if self.plan.cache == Cache::Use {
            store.result(key).filter(is_sound)
        } else {
            None
        };
        Finished {
            action,
            cached: found.is_some(),
            result: found.unwrap_or_default(),
        }
    }

    fn history_file(&self, step: &str) -> PathBuf {
        let id = ActionId {
            stage: self.plan.id.clone(),
            step: step.to_owned(),
            input: None,
        };
        self.session.state_path("history", &id)
    }

    /// The first failure stops the other actions.
    fn run_missing(
        &self,
        step: &[Finished],
        keys: &[Digest],
        mut missing: Vec<usize>,
        history: &History,
    ) -> Result<Vec<(usize, ActionResult)>> {
        run::prepare(self.session, &self.plan.surroundings)?;
        missing.sort_by_cached_key(|index| Reverse(expected_length(&step[*index].action, history)));
        let recorder = Recorder::new(self.session, &step[0].action.recipe)?;
        let queue = Mutex::new(missing.iter().copied());
        let failure = OnceLock::new();
        let results = Mutex::new(Vec::new());
        let is_abandoned = || failure.get().is_some();
        let next = || queue.lock().unwrap().next().filter(|_| !is_abandoned());
        let work = |worker: usize| {
            let mut spares = Spares::default();
            let outcome = iter::from_fn(next).try_for_each(|index| {
                let (session, surroundings, action) =
                    (self.session, &self.plan.surroundings, &step[index].action);
                let job = Job {
                    session,
                    action,
                    surroundings,
                    worker,
                    is_abandoned: &is_abandoned,
                };
                let result = job.run(self.reasons(action, history), &mut spares);
                let result = result.inspect_err(|error| self.retract(keys[index], error))?;
                recorder
                    .add((self.plan.cache != Cache::Off).then(|| (keys[index], result.clone())))?;
                results.lock().unwrap().push((index, result));
                Ok(())
            });
            if let Err(error) = outcome {
                _ = failure.set(error);
            }
        };
        thread::scope(|scope| {
            for worker in 1..self.session.jobs().min(missing.len()) {
                scope.spawn(move || work(worker));
            }
            work(0);
        });
        let recorded = recorder.finish();
        failure.into_inner().map_or(recorded, Err)?;
        Ok(results.into_inner().unwrap())
    }

    /// An action that fails without the cache must not pass from it the next time.
    fn retract(&self, key: Digest, error: &Error) {
        if error.kind == ErrorKind::Step
            && self.plan.cache == Cache::Refresh
            && let Err(cause) = self.session.store.forget(key)
        {
            self.session
                .note(format!("{}: run `bootlace clean`", cause.message));
        }
    }

    fn reasons(&self, action: &Action, history: &History) -> Vec<Reason> {
        match self.plan.cache {
            Cache::Use => history.reasons(action),
            Cache::Refresh | Cache::Off => vec![Reason::NoCache],
        }
    }
}

/// Long actions start first, so that no worker is left with one at the end. Those that have no past
/// may be the longest of all, and are ranked among themselves by the size of their input.
fn expected_length(action: &Action, history: &History) -> (u64, u64) {
    let input = action
        .matched
        .as_ref()
        .and_then(|matched| action.input_at(matched.area, &matched.path));
    let size = if let Some(Entry::File { size, .. }) = input {
        *size
    } else {
        0
    };
    (history.milliseconds(action).unwrap_or(u64::MAX), size)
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
    let help = match first.recipe.step == second.recipe.step {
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
