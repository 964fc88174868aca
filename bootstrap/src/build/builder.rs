//! The means to build stages: a project's sources as they were at one moment, a store and an executor.

use std::collections::HashSet;
use std::path::Path;
use std::sync::{Arc, Mutex, OnceLock};
use std::thread;

use super::backend;
use super::cache::OutsideCache;
use super::seed::{Prover, SeedFiles};
use super::stage::Stage;
use super::state::{ProjectLock, lock_project, with_writable_state};
use super::systems::Systems;
use super::tools::Tools;
use crate::base::digest::Digest;
use crate::base::error::{Result, changed_during_run};
use crate::base::event::Reporter;
use crate::base::tree::Tree;
use crate::config::options::Options;
use crate::config::project::Project;
use crate::config::settings::Settings;
use crate::config::sources;
use crate::exec::Executor;
use crate::exec::environment::Environment;
use crate::exec::host_shell::HostShell;
use crate::store::Store;
use crate::store::hash_cache::HashCache;
use crate::store::materialize::{Materializer, contents};

const DEFAULT_STORE_LIMIT_MB: u64 = 4096;
const HASH_CACHE_FILE: &str = "stamps";

pub struct Builder {
    pub project: Arc<Project>,
    pub options: Options,
    /// The fixed environment of its actions.
    pub environment: Environment,
    pub sources: Tree,
    pub reporter: Reporter,
    pub hashes: Arc<HashCache>,
    pub tools: Tools,
    pub store: Arc<dyn Store>,
    pub(super) executor: Box<dyn Executor>,
    pub(super) outside: OutsideCache,
    pub(super) systems: Systems,
    /// The keys of the results that a server gave, for the proof of a seed too.
    pub(super) remote_keys: Arc<Mutex<HashSet<Digest>>>,
    /// Set before the first action runs.
    stored_sources: OnceLock<Result<()>>,
    pub(super) setup: OnceLock<Result<Stage>>,
    pub(super) seed: OnceLock<Result<Option<SeedFiles>>>,
    /// For a seed that is an older revision.
    pub(super) prover: Prover,
    _lock: ProjectLock,
}

impl Builder {
    /// Takes the project's lock, and reads its sources.
    pub fn open(project: Project, options: Options, prover: Prover) -> Result<Builder> {
        let (settings, cancel) = (&options.settings, &options.cancel);
        project.manifest.check_settings(settings)?;
        let project = Arc::new(with_writable_state(project, &options)?);
        let lock = lock_project(&project, &options)?;
        let reporter = options.reporter();
        let hashes = match options.no_cache {
            true => HashCache::default(),
            false => HashCache::load(&project.state_folder().join(HASH_CACHE_FILE)),
        };
        let hashes = Arc::new(hashes.until(cancel));
        let sources = sources::find(&project, settings, &*hashes)?;
        backend::keep_secrets_out(&sources, &project, &options)?;
        let (store, executor) = backend::open(&project, &options, &hashes, &reporter)?;
        let environment = Environment::fixed(project.build_root(settings));
        let shell = HostShell {
            project: project.clone(),
            fixed: environment.environment.clone(),
            cancel: cancel.clone(),
        };
        Ok(Builder {
            tools: Tools::new(shell, options.clone(), hashes.clone()),
            executor,
            project,
            options,
            environment,
            sources,
            reporter,
            hashes,
            store,
            outside: OutsideCache::default(),
            systems: Systems::default(),
            remote_keys: Arc::default(),
            stored_sources: OnceLock::new(),
            setup: OnceLock::new(),
            seed: OnceLock::new(),
            prover,
            _lock: lock,
        })
    }

    /// The sources that a builder would find now.
    pub fn peek_at_sources(project: &Project, settings: &Settings) -> Result<Tree> {
        let hashes = HashCache::load(&project.state_folder().join(HASH_CACHE_FILE));
        sources::find(project, settings, &hashes)
    }

    /// How many of the results that it has used so far came from a remote server.
    pub fn remote_results(&self) -> usize {
        self.remote_keys.lock().unwrap().len()
    }

    /// Makes `folder` hold exactly `tree`, whose files are in the store.
    pub fn write_tree(&self, tree: &Tree, folder: &Path) -> Result<()> {
        self.writer()
            .update(folder, contents(folder, &self.hashes), tree)
    }

    pub(super) fn writer(&self) -> Materializer<'_> {
        Materializer {
            store: &*self.store,
            origin: None,
            attributes: None,
        }
    }

    /// Copies `files`, which lie in `folder`, into the store.
    pub fn store_files(&self, files: &Tree, folder: &Path) -> Result<()> {
        self.copy_in(files, folder, |digest| {
            self.store.open_file(digest).is_some()
        })
    }

    /// From here on the user may edit: every stage is built from the sources that were hashed.
    pub(super) fn store_sources(&self) -> Result<()> {
        let store = || {
            self.copy_in(&self.sources, &self.project.root, |digest| {
                self.store.lists(digest)
            })
        };
        self.stored_sources.get_or_init(store).clone()
    }

    fn copy_in(
        &self,
        files: &Tree,
        folder: &Path,
        is_stored: impl Fn(&Digest) -> bool,
    ) -> Result<()> {
        for (path, entry) in files.iter() {
            self.options.cancel.check()?;
            let origin = folder.join(path);
            if let Some(digest) = entry.digest()
                && !is_stored(&digest)
                && !self.store.copy_in(&origin, &digest)?
            {
                return Err(changed_during_run(&origin));
            }
        }
        Ok(())
    }

    fn have_sources_changed(&self) -> bool {
        let present = sources::find(&self.project, &self.options.settings, &*self.hashes);
        !present.is_ok_and(|present| present == self.sources)
    }

    fn tidy_up(&self) -> Result<()> {
        let has_worked = self.stored_sources.get().is_some_and(Result::is_ok);
        if has_worked && !self.options.cancel.is_cancelled() && self.have_sources_changed() {
            self.reporter.note("the sources changed during the run; its result is about them as they were at its start");
        }
        self.hashes
            .save(&self.project.state_folder().join(HASH_CACHE_FILE))?;
        let limit_mb = self
            .options
            .settings
            .store_limit_mb
            .unwrap_or(DEFAULT_STORE_LIMIT_MB);
        if !self.store.close(limit_mb.saturating_mul(1 << 20))? {
            self.reporter.note(format!(
                "this run does not fit in the store's {limit_mb} MB: raise `store-limit-mb`"
            ));
        }
        Ok(())
    }
}

impl Drop for Builder {
    fn drop(&mut self) {
        if !thread::panicking()
            && let Err(error) = self.tidy_up()
        {
            self.reporter.note(error.message);
        }
    }
}
