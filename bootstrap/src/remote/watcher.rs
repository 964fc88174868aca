//! The worker's side: carries out the order in the current folder, with the local executor.

use std::collections::BTreeSet;
use std::fs::{self, File};
use std::io;
use std::path::Path;
use std::sync::Arc;

use serde::de::DeserializeOwned;
use tempfile::TempDir;

use super::order::{self, Assignment, Execution, Order, Reply, Step, Task};
use crate::base::cancel::Cancel;
use crate::base::digest::Digest;
use crate::base::error::{Error, ErrorKind, IoContext, Result};
use crate::base::files;
use crate::config::options::Options;
use crate::config::project::{MANIFEST_FILE, Project};
use crate::exec::action::{Action, Command};
use crate::exec::environment::Environment;
use crate::exec::local::LocalExecutor;
use crate::exec::log::Log;
use crate::exec::trace::Trace;
use crate::exec::{Executor, Job};
use crate::store::hash_cache::HashCache;
use crate::store::{ActionResult, DiskStore, Store};

/// An error means that this machine cannot do the work. A script that fails is a reply.
pub fn obey(version: &str, cancel: &Cancel) -> Result<()> {
    if version != order::VERSION {
        let own = order::VERSION;
        return Err(Error::usage(format!(
            "the watcher is of version {own}, and its client of {version}"
        )));
    }
    let Order { root, task } = read(Path::new(order::ORDER_FILE))?;
    let reply = match task {
        Task::Survey(survey) => Reply::Surveyed(survey.take(&root, &HashCache::default())),
        Task::Execute(assignment) => Bench::set_up(assignment, &root, cancel)?.execute()?,
        Task::Probe(assignment) => {
            let bench = Bench::set_up(assignment, &root, cancel)?;
            Reply::Probed(bench.executor.probe(bench.job())?)
        }
    };
    let file = Path::new(order::REPLY_FILE);
    fs::write(file, serde_json::to_vec(&reply).cannot("write", file)?).cannot("write", file)
}

/// All that one action needs.
struct Bench {
    executor: LocalExecutor,
    store: Arc<dyn Store>,
    action: Action,
    environment: Environment,
    folder: TempDir,
}

impl Bench {
    fn set_up(assignment: Assignment, root: &Path, cancel: &Cancel) -> Result<Bench> {
        let step: Step<Command> = read(&Path::new(order::STEP_FOLDER).join(order::STEP_FILE))?;
        let environment = Environment {
            keeps_intermediates: assignment.keeps_intermediates,
            time_limit: Some(assignment.timeout),
            // The client writes the rerun script.
            is_trial: true,
            ..Environment::fixed(assignment.build_root)
        };
        environment.prepare_build_root()?;
        let build_root = &environment.build_root;
        let folder = tempfile::tempdir_in(build_root).cannot("write to", build_root)?;
        let store = Arc::new(DiskStore::open(folder.path(), cancel)?);
        take_inputs(&*store)?;

        let manifest = folder.path().join(MANIFEST_FILE);
        fs::write(&manifest, step.manifest).cannot("write", &manifest)?;
        let mut project = Project::load(manifest)?;
        project.root = root.to_owned();
        let options = Options {
            no_watch: assignment.no_watch,
            cancel: cancel.clone(),
            ..Options::default()
        };
        let (hashes, reporter) = (Arc::default(), options.reporter());
        Ok(Bench {
            executor: LocalExecutor::new(project.into(), store.clone(), hashes, &options, reporter),
            store,
            action: Action {
                command: Arc::new(step.command),
                matched: assignment.matched,
                own_inputs: assignment.own_inputs,
            },
            environment,
            folder,
        })
    }

    fn job(&self) -> Job<'_> {
        Job {
            action: &self.action,
            environment: &self.environment,
            // Any folder will do, since the store has all of `$prev`.
            prev_folder: self
                .action
                .command
                .compiler
                .as_ref()
                .map(|_| self.folder.path()),
            worker: 0,
            is_abandoned: &|| false,
        }
    }

    fn execute(&self) -> Result<Reply> {
        let mut log = Log::new(order::LOG_FILE.into())?;
        match self.executor.execute(self.job(), &mut log) {
            Ok(result) => Ok(Reply::Executed(Box::new(Execution {
                files: self.hand_over(&result)?,
                changed_outside: result.changed_outside.clone(),
                has_written_outside: result.has_written_outside,
                result,
            }))),
            Err(error) if matches!(error.kind, ErrorKind::Step | ErrorKind::Usage) => {
                Ok(Reply::Failed {
                    is_of_script: error.kind == ErrorKind::Step,
                    message: error.message,
                    help: error.help,
                })
            }
            Err(error) => Err(error),
        }
    }

    /// Puts the files that `result` names where the server collects them.
    fn hand_over(&self, result: &ActionResult) -> Result<Vec<(Digest, u64)>> {
        let mut digests = BTreeSet::from_iter(result.files());
        if let Some(watched) = result.watched
            && self.environment.keeps_intermediates
        {
            let trace: Trace = self.store.load(&watched.trace)?;
            digests.extend(trace.files.iter().filter_map(|version| version.digest));
        }
        let folder = Path::new(order::OUTPUTS_FOLDER);
        files::create_folder(folder)?;
        let copy = |digest: Digest| {
            let mut content = self
                .store
                .open_file(&digest)
                .ok_or(io::ErrorKind::NotFound)?;
            let mut file = File::create(folder.join(digest.to_string()))?;
            Ok((digest, io::copy(&mut content, &mut file)?))
        };
        let files: io::Result<_> = digests.into_iter().map(copy).collect();
        files.cannot("write to", folder)
    }
}

fn take_inputs(store: &dyn Store) -> Result<()> {
    for folder in [order::STEP_FOLDER, order::INPUTS_FOLDER].map(Path::new) {
        for file in fs::read_dir(folder).cannot("read", folder)? {
            let file = file.cannot("read", folder)?;
            if let Ok(digest) = file.file_name().to_string_lossy().parse()
                && !store.copy_in(&file.path(), &digest)?
            {
                return Err(Error::new(ErrorKind::Damaged, "an input arrived spoilt"));
            }
        }
    }
    Ok(())
}

fn read<T: DeserializeOwned>(file: &Path) -> Result<T> {
    serde_json::from_slice(&fs::read(file).cannot("read", file)?).cannot("read", file)
}
