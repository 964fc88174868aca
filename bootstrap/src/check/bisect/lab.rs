//! Where trial builds are made: apart from the user's stages and logs, quietly, and within a budget.

use std::fs;
use std::path::PathBuf;
use std::sync::atomic::{AtomicUsize, Ordering};
use std::time::{Duration, Instant};

use super::COMMAND;
use super::report::Bisection;
use crate::base::digest::Digest;
use crate::base::error::{Error, ErrorKind, IoContext, Result};
use crate::base::event::{Event, Hush};
use crate::base::files;
use crate::base::ids::StageId;
use crate::base::tree::{Entry, Tree};
use crate::build::Builder;
use crate::build::stage::{Adapt, Cache, Stage};
use crate::check::evidence;
use crate::exec::environment::Environment;

/// Why a hunt ends without an answer.
pub enum Halt {
    Error(Error),
    OutOfTime,
}

pub type Step<T> = Result<T, Halt>;

impl From<Error> for Halt {
    fn from(error: Error) -> Halt {
        Halt::Error(error)
    }
}

/// A stage, or how its build failed.
pub type Built = Result<Stage, Error>;

pub struct Lab<'a> {
    pub builder: &'a Builder,
    pub folder: PathBuf,
    started: Instant,
    budget: Option<Duration>,
    trials: AtomicUsize,
    _hush: Hush,
}

impl<'a> Lab<'a> {
    pub fn open(builder: &'a Builder, budget: Option<Duration>) -> Result<Lab<'a>> {
        evidence::discard(&builder.project, COMMAND)?;
        let folder = builder.project.state_folder().join(COMMAND);
        files::remove(&folder)?;
        files::create_folder(&folder)?;
        Ok(Lab {
            builder,
            folder,
            started: Instant::now(),
            budget,
            trials: AtomicUsize::new(0),
            _hush: builder.reporter.hush(),
        })
    }

    pub fn conclude(&self, answer: Step<Bisection>) -> Result<Bisection> {
        let answer = match answer {
            Ok(answer) if self.time_limit(None).is_err() => answer.cut_short(),
            Ok(answer) => answer,
            Err(Halt::OutOfTime) => Bisection::out_of_time(self.budget.unwrap_or_default()),
            Err(Halt::Error(error)) => return Err(error),
        };
        Ok(Bisection {
            builds: self.trials.load(Ordering::SeqCst),
            seconds: self.started.elapsed().as_secs_f64(),
            ..answer
        })
    }

    /// Tells the observer of one trial.
    pub fn trial<T>(
        &self,
        description: String,
        run: impl FnOnce() -> Step<T>,
        shows_fault: impl FnOnce(&T) -> Option<bool>,
    ) -> Step<T> {
        let number = self.trials.fetch_add(1, Ordering::SeqCst) + 1;
        let reporter = &self.builder.reporter;
        reporter.emit(Event::TrialStarted {
            number,
            description: description.clone(),
            at: reporter.now(),
        });
        let result = run()?;
        reporter.emit(Event::TrialFinished {
            number,
            description,
            shows_fault: shows_fault(&result),
            at: reporter.now(),
        });
        Ok(result)
    }

    /// Builds stage `id` into the folder `name`, with no action taking longer than `limit`.
    pub fn build(
        &self,
        name: &str,
        (id, prev): (StageId, &Stage),
        limit: Option<Duration>,
        adapt: Adapt,
    ) -> Step<Built> {
        let mut plan = self.builder.plan(id, Some(prev));
        plan.folder = self.folder.join(name);
        plan.adapt = Some(adapt);
        plan.environment = self.environment(limit)?;
        // What `--no-cache` asks was done for the real stages.
        plan.cache = Cache::Use;
        let built = self.builder.build(&plan, &|_| Ok(()));
        match built {
            // A step that writes nothing leaves the next one without inputs, which is a usage error.
            Err(error) if matches!(error.kind, ErrorKind::Step | ErrorKind::Usage) => {
                self.time_limit(None)?;
                Ok(Err(error))
            }
            other => Ok(Ok(other?)),
        }
    }

    pub fn environment(&self, limit: Option<Duration>) -> Step<Environment> {
        Ok(Environment {
            time_limit: self.time_limit(limit)?,
            is_trial: true,
            ..self.builder.environment.clone()
        })
    }

    /// `limit`, or less if the budget ends sooner. Ask again after a failure: it may be the budget's.
    pub fn time_limit(&self, limit: Option<Duration>) -> Step<Option<Duration>> {
        let left = |budget: Duration| budget.checked_sub(self.started.elapsed());
        let left = self
            .budget
            .map(|budget| left(budget).ok_or(Halt::OutOfTime));
        Ok(limit.into_iter().chain(left.transpose()?).min())
    }

    /// Puts a file into the store.
    pub fn put(&self, content: &[u8], executable: bool) -> Result<Entry> {
        let digest = Digest::of(content);
        let entry = Entry::File {
            digest,
            size: content.len() as u64,
            executable,
        };
        if self.builder.store.open_file(&digest).is_none() {
            files::replace(&self.folder.join("draft"), content)?;
            let tree = Tree::from_iter([("draft".to_owned(), entry.clone())]);
            self.builder.store_files(&tree, &self.folder)?;
        }
        Ok(entry)
    }

    /// The content of a file in the store.
    pub fn read(&self, entry: &Entry) -> Result<Vec<u8>> {
        let folder = self.folder.join("read");
        let tree = Tree::from_iter([("file".to_owned(), entry.clone())]);
        self.builder.write_tree(&tree, &folder)?;
        fs::read(folder.join("file")).cannot("read", &folder)
    }
}

impl Drop for Lab<'_> {
    fn drop(&mut self) {
        // What stays is removed by the next hunt.
        _ = files::remove(&self.folder);
    }
}
