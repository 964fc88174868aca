//! One run of the engine on one project.

use std::fs::{self, File};
use std::num::NonZeroUsize;
use std::path::{Path, PathBuf};

use std::thread;
use std::time::Instant;

use crate::action::{Action, ActionId, ActionResult};
use crate::cancel::Cancel;
use crate::error::{IoContext, Result};
use crate::event::{Event, Observer};
use crate::files;
use crate::history::Reason;
use crate::layout::Layout;
use crate::lock::{Access, lock};
use crate::project::Project;
use crate::recorder::Recorder;
use crate::run::{self, Job, Spares, Workshop};
use crate::settings::Settings;
use crate::sources;
use crate::stamps::Hasher;
use crate::store::Store;
use crate::surroundings::Surroundings;
use crate::tools::FoundTools;
use crate::tree::Tree;

const DEFAULT_STORE_LIMIT_MB: u64 = 4096;
const STAMPS_FILE: &str = "stamps";
pub(crate) const LOCK_FILE: &str = "lock";

/// How a [`Session`] runs.
#[derive(Clone, Default)]
#[non_exhaustive]
pub struct Options {
    /// The user's choices; [`Settings::load`] reads the saved ones.
    pub settings: Settings,
    /// Runs every action and reads every file, whatever is remembered of them.
    pub no_cache: bool,
    /// The program that `$seed` names: an absolute path, or a name on `PATH`.
    pub seed: Option<PathBuf>,
    /// A folder or an archive whose files replace stage 0.
    pub stage0: Option<PathBuf>,
    /// Stops the run.
    pub cancel: Cancel,
    /// Receives the run's events.
    pub observer: Option<Observer>,
}

impl Options {
    pub(crate) fn note(&self, message: impl Into<String>) {
        if let Some(observer) = &self.observer {
            observer(&Event::Note {
                message: message.into(),
            });
        }
    }
}

/// A project's sources as they were at one moment, and the means to build them.
///
/// While it lives, other sessions of the same checkout wait.
pub struct Session {
    project: Project,
    options: Options,
    surroundings: Surroundings,
    sources: Tree,
    started: Instant,
    pub(crate) store: Store,
    pub(crate) hasher: Hasher,
    pub(crate) workshop: Workshop,
    pub(crate) found_tools: FoundTools,
    _lock: File,
}

impl Session {
    /// Takes the project's lock, and reads its sources.
    pub fn open(project: Project, options: Options) -> Result<Session> {
        let settings = &options.settings;
        project.manifest.check_settings(settings)?;
        let lock = lock_project(&project, &options)?;
        let started = Instant::now();
        let state = project.state_folder();

        let surroundings = project.surroundings(settings);
        let hasher = if options.no_cache {
            Hasher::default()
        } else {
            Hasher::load(&state.join(STAMPS_FILE))
        };
        Ok(Session {
            sources: sources::find(&project, settings, &hasher)?,
            store: Store::open(&project.store_folder(settings), &options.cancel)?,
            project,
            options,
            surroundings,
            started,
            hasher,
            workshop: Workshop::default(),
            found_tools: FoundTools::default(),
            _lock: lock,
        })
    }

    /// Its project.
    pub fn project(&self) -> &Project {
        &self.project
    }

    /// The options that it was opened with.
    pub fn options(&self) -> &Options {
        &self.options
    }

    /// The fixed surroundings of its actions.
    pub(crate) fn surroundings(&self) -> &Surroundings {
        &self.surroundings
    }

    /// The sources, as they were when it was opened.
    pub fn sources(&self) -> &Tree {
        &self.sources
    }

    /// Whether the sources on disk are no longer those that this session builds.
    pub(crate) fn have_sources_changed(&self) -> bool {
        let present = sources::find(&self.project, &self.options.settings, &self.hasher);
        !present.is_ok_and(|present| present == self.sources)
    }

    /// Runs one action again, without the cache. [`Session::write_tree`] gives the files of the result.
    pub(crate) fn rerun(
        &self,
        action: &Action,
        surroundings: &Surroundings,
    ) -> Result<ActionResult> {
        run::prepare(self, surroundings)?;
        let recorder = Recorder::new(self, &action.recipe)?;
        let job = Job {
            session: self,
            action,
            surroundings,
            worker: 0,
            is_abandoned: &|| false,
        };
        let result = job.run(vec![Reason::NoCache], &mut Spares::default())?;
        recorder.add(None)?;
        recorder.finish().map(|()| result)
    }

    /// Makes `folder` hold exactly `tree`, whose files actions of this session have written.
    pub(crate) fn write_tree(&self, tree: &Tree, folder: &Path) -> Result<()> {
        Layout {
            store: &self.store,
            origin: None,
            surroundings: None,
        }
        .update(folder, tree, &self.hasher)
    }

    /// Tells the observer something that the user should know.
    pub(crate) fn note(&self, message: impl Into<String>) {
        self.options.note(message);
    }

    pub(crate) fn emit(&self, event: Event) {
        if let Some(observer) = &self.options.observer {
            observer(&event);
        }
    }

    /// The seconds since it was opened.
    pub(crate) fn now(&self) -> f64 {
        self.started.elapsed().as_secs_f64()
    }

    pub(crate) fn jobs(&self) -> usize {
        self.options
            .settings
            .jobs
            .or_else(|| thread::available_parallelism().ok())
            .map_or(1, NonZeroUsize::get)
    }

    /// The path in `.bootlace/KIND/` that belongs to `action`.
    pub(crate) fn state_path(&self, kind: &str, action: &ActionId) -> PathBuf {
        let slug = action.slug(self.project.manifest.name.get_ref());
        self.project
            .state_folder()
            .join(kind)
            .join(action.stage.folder_name())
            .join(slug)
    }

    fn tidy_up(&self) -> Result<()> {
        if self.workshop.has_worked()
            && !self.options.cancel.is_cancelled()
            && self.have_sources_changed()
        {
            self.note("the sources changed during the run; its result is about them as they were at its start");
        }
        self.hasher
            .save(&self.project.state_folder().join(STAMPS_FILE))?;
        let limit_mb = self
            .options
            .settings
            .store_limit_mb
            .unwrap_or(DEFAULT_STORE_LIMIT_MB);
        if !self.store.trim(limit_mb.saturating_mul(1 << 20))? {
            self.note(format!(
                "this run does not fit in the store's {limit_mb} MB: raise `store-limit-mb`"
            ));
        }
        Ok(())
    }
}

impl Drop for Session {
    fn drop(&mut self) {
        if !thread::panicking()
            && let Err(error) = self.tidy_up()
        {
            self.note(error.message);
        }
    }
}

pub(crate) fn lock_project(project: &Project, options: &Options) -> Result<File> {
    let state = project.state_folder();
    files::create_folder(&state)?;
    let lock = lock(
        &state.join(LOCK_FILE),
        Access::Exclusive,
        &options.cancel,
        || {
            options.note("waiting for another run in this project");
        },
    )?;
    let ignore_file = state.join(".gitignore");
    if !fs::read(&ignore_file).is_ok_and(|content| content == b"*\n") {
        fs::write(&ignore_file, "*\n").cannot("write", &ignore_file)?;
    }
    Ok(lock)
}
