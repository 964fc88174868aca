//! The executor that sends actions to a server's workers, and runs here those that it cannot send.

use std::collections::{BTreeMap, HashMap};
use std::fs;
use std::path::{Path, PathBuf};
use std::sync::atomic::{AtomicBool, Ordering};
use std::sync::{Arc, Mutex};

use tonic::Status;
use walkdir::WalkDir;

use super::blobs::{Blob, BlobId};
use super::connection::Answer;
use super::courier::{Courier, Folder, Luggage};
use super::entry::stays_inside;
use super::order::{self, Assignment, Execution, Reply, Step, Task};
use super::slots::Slots;
use crate::base::error::{Error, ErrorKind, Result};
use crate::base::event::Reporter;
use crate::config::options::Options;
use crate::config::project::Project;
use crate::exec::action::{Area, Command, Inputs};
use crate::exec::environment::Environment;
use crate::exec::local::LocalExecutor;
use crate::exec::log::Log;
use crate::exec::outside::{Depth, Findings, Survey};
use crate::exec::{Executor, Job, Workers};
use crate::store::{ActionResult, Store};

pub struct RemoteExecutor {
    courier: Courier,
    local: LocalExecutor,
    /// More actions are in flight than may run here at once.
    slots: Slots,
    project: Arc<Project>,
    options: Options,
    reporter: Reporter,
    /// The only environment that is sent. Varied ones name programs and libraries of this machine.
    fixed: Environment,
    has_failed: AtomicBool,
    has_run_unwatched: AtomicBool,
    /// Whether the workers have a tool as this machine has it.
    tools: Mutex<HashMap<PathBuf, bool>>,
    /// What the actions of the present step share.
    step: Mutex<Option<(Arc<Command>, Arc<Folder>)>>,
}

impl RemoteExecutor {
    pub fn new(
        courier: Courier,
        local: LocalExecutor,
        project: &Arc<Project>,
        options: &Options,
        reporter: &Reporter,
    ) -> RemoteExecutor {
        RemoteExecutor {
            courier,
            local,
            slots: Slots::new(options.jobs()),
            project: project.clone(),
            options: options.clone(),
            reporter: reporter.clone(),
            fixed: Environment::fixed(project.build_root(&options.settings)),
            has_failed: AtomicBool::new(false),
            has_run_unwatched: AtomicBool::new(false),
            tools: Mutex::default(),
            step: Mutex::default(),
        }
    }

    fn is_usable(&self) -> bool {
        !self.has_failed.load(Ordering::SeqCst) && !self.courier.server.is_down()
    }

    fn give_up(&self, status: &Status) {
        if !self.has_failed.swap(true, Ordering::SeqCst) {
            let server = &self.courier.server;
            server.report(status, "actions run on this machine from here on");
        }
    }

    /// A result is filed under this machine's tools, so a worker must have the very same.
    fn have_workers(&self, tools: &[PathBuf]) -> bool {
        let mut known = self.tools.lock().unwrap();
        let unknown = Vec::from_iter(tools.iter().filter(|tool| !known.contains_key(*tool)));
        if !unknown.is_empty() {
            let files = unknown.iter().map(|tool| files_of(tool));
            let files: Vec<Vec<(String, Depth)>> = files.collect();
            let survey = Survey {
                paths: files.concat(),
                programs: Vec::new(),
            };
            let here = survey.take(&self.project.root, &*self.courier.hashes);
            let Some(there) = self.survey(&survey) else {
                return false;
            };
            let mut states = here.paths.iter().zip(&there.paths);
            for (tool, files) in unknown.into_iter().zip(files) {
                let states = states.by_ref().take(files.len());
                let differences = states.filter(|(here, there)| here != there).count();
                known.insert(tool.clone(), differences == 0);
            }
            if let Some(tool) = tools.iter().find(|tool| !known[*tool]) {
                self.reporter.note(format!(
                    "the workers lack {} or have another, so the steps that need it run on this machine",
                    tool.display()
                ));
            }
        }
        tools.iter().all(|tool| known[tool])
    }

    /// Nothing if the job is left to this machine.
    fn send(&self, job: Job, task: fn(Assignment) -> Task) -> Result<Option<(Reply, Vec<u8>)>> {
        if self.workers(&job.action.command, job.environment).is_none() {
            return Ok(None);
        }
        let answer = self.try_send(job, task);
        self.options.cancel.check()?;
        match answer {
            Err(_) if (job.is_abandoned)() => Err(Error::interrupted()),
            Err(status) => {
                self.give_up(&status);
                Ok(None)
            }
            Ok(reply) => Ok(reply),
        }
    }

    /// Nothing if the store has lost an input: the local executor knows what to do about that.
    fn try_send(&self, job: Job, task: fn(Assignment) -> Task) -> Answer<Option<(Reply, Vec<u8>)>> {
        let (Some(step), Some(inputs)) = (
            self.step_folder(job)?,
            self.blobs_of(&job.action.own_inputs, job),
        ) else {
            return Ok(None);
        };
        let assignment = Assignment {
            matched: job.action.matched.clone(),
            own_inputs: job.action.own_inputs.clone(),
            build_root: job.environment.build_root.clone(),
            timeout: job.timeout(),
            keeps_intermediates: job.environment.keeps_intermediates,
            no_watch: self.options.no_watch,
        };
        let luggage = Luggage {
            step: &step,
            inputs: &Folder::of(inputs),
            timeout: job.timeout(),
            is_abandoned: job.is_abandoned,
        };
        let delivery = self.courier.deliver(task(assignment), Some(&luggage))?;
        Ok(Some(delivery))
    }

    /// The first action of a step sends it, and the others wait for that.
    fn step_folder(&self, job: Job) -> Answer<Option<Arc<Folder>>> {
        let command = &job.action.command;
        let mut step = self.step.lock().unwrap();
        if let Some((_, folder)) = step.as_ref().filter(|(of, _)| Arc::ptr_eq(of, command)) {
            return Ok(Some(folder.clone()));
        }
        let Some(mut files) = self.blobs_of(&command.inputs, job) else {
            return Ok(None);
        };
        let description = Step {
            manifest: self.project.manifest.text().to_owned(),
            command: &**command,
        };
        files.insert(order::STEP_FILE.to_owned(), Blob::of_json(&description)?);
        let folder = Arc::new(Folder::of(files));
        self.courier.server.upload(folder.blobs())?;
        *step = Some((command.clone(), folder.clone()));
        Ok(Some(folder))
    }

    fn blobs_of(&self, inputs: &Inputs, job: Job) -> Option<BTreeMap<String, Blob>> {
        let store = &self.courier.store;
        let mut blobs = BTreeMap::new();
        for area in Area::ALL {
            let origin = job.prev_folder.filter(|_| area == Area::Prev);
            for (path, entry) in inputs.of(area).iter() {
                let Some(id) = BlobId::of(entry) else {
                    continue;
                };
                if !store.has(&id.digest) && !store.copy_in(&origin?.join(path), &id.digest).ok()? {
                    return None;
                }
                blobs.insert(id.digest.to_string(), Blob::stored(id, store));
            }
        }
        Some(blobs)
    }

    fn result_of(&self, execution: Execution) -> ActionResult {
        let result = execution.result;
        if result.watched.is_none() {
            self.has_run_unwatched.store(true, Ordering::SeqCst);
        }
        ActionResult {
            not_watched: result.not_watched.map(|why| format!("on a worker: {why}")),
            fetched_from: None,
            executed_by: Some(self.courier.server.name.clone()),
            changed_outside: execution.changed_outside,
            has_written_outside: execution.has_written_outside,
            ..result
        }
    }

    fn run_here<T>(&self, job: Job, run: impl FnOnce(Job) -> Result<T>) -> Result<T> {
        self.slots.with_one(|worker| {
            match (job.is_abandoned)() || self.options.cancel.is_cancelled() {
                true => Err(Error::interrupted()),
                false => run(Job { worker, ..job }),
            }
        })
    }
}

impl Executor for RemoteExecutor {
    fn start_step(&self, environment: &Environment) -> Result<()> {
        self.local.start_step(environment)
    }

    fn execute(&self, job: Job, log: &mut Log) -> Result<ActionResult> {
        match self.send(job, Task::Execute)? {
            Some((Reply::Executed(execution), printed)) if stays_inside(&execution.result) => {
                log.adopt(&printed)?;
                return Ok(self.result_of(*execution));
            }
            Some((
                Reply::Failed {
                    is_of_script,
                    message,
                    help,
                },
                printed,
            )) => {
                log.adopt(&printed)?;
                let mut error = Error::usage(message);
                error.help = help;
                if !is_of_script {
                    return Err(error);
                }
                error.kind = ErrorKind::Step;
                return Err(self.local.with_details(on_a_worker(error), job, log));
            }
            Some(_) => self.give_up(&senseless()),
            None => {}
        }
        self.run_here(job, |job| self.local.execute(job, log))
    }

    /// Only a run can tell whether a worker can, so a result that was not watched never serves.
    fn can_watch(&self) -> bool {
        match self.is_usable() {
            true => !self.options.no_watch,
            false => self.local.can_watch(),
        }
    }

    fn probe(&self, job: Job) -> Result<bool> {
        if let Some((Reply::Probed(needs_compiler), _)) = self.send(job, Task::Probe)? {
            return Ok(needs_compiler);
        }
        // Here the script might fail for want of a tool, which would pass for needing the compiler.
        if !self.is_usable() && self.has_run_unwatched.load(Ordering::SeqCst) {
            let action = job.action.id();
            let message = format!("no worker is left to show whether `{action}` needs $compiler");
            return Err(Error::new(ErrorKind::Io, message).help("run again"));
        }
        self.run_here(job, |job| self.local.probe(job))
    }

    fn finish_step(&self) {
        *self.step.lock().unwrap() = None;
        self.local.finish_step();
    }

    fn workers(&self, command: &Command, environment: &Environment) -> Option<&dyn Workers> {
        let is_sent = !command.is_local
            && !environment.is_trial
            && environment.digest() == self.fixed.digest()
            && self.is_usable()
            && self.have_workers(&command.tools);
        is_sent.then_some(self)
    }
}

impl Workers for RemoteExecutor {
    fn jobs(&self) -> usize {
        self.options.remote_jobs()
    }

    fn survey(&self, survey: &Survey) -> Option<Findings> {
        if !self.is_usable() {
            return None;
        }
        match self.courier.deliver(Task::Survey(survey.clone()), None) {
            Ok((Reply::Surveyed(findings), _)) if findings.answers(survey) => {
                return Some(findings);
            }
            Ok(_) => self.give_up(&senseless()),
            Err(status) => self.give_up(&status),
        }
        None
    }
}

/// Each file of `tool`, by the name that a step uses and by the one that links lead to.
fn files_of(tool: &Path) -> Vec<(String, Depth)> {
    let found = WalkDir::new(tool).into_iter().flatten();
    let paths = found.flat_map(|found| {
        let target = found
            .path_is_symlink()
            .then(|| fs::canonicalize(found.path()));
        target.into_iter().flatten().chain([found.into_path()])
    });
    let paths = paths.map(|path| (path.to_string_lossy().into_owned(), Depth::Content));
    paths.collect()
}

fn on_a_worker(mut error: Error) -> Error {
    let advice = "it ran on a worker; `local = true` in the step keeps it on this machine";
    let help = error.help.take().map(|help| help + "; ");
    error.help(help.unwrap_or_default() + advice)
}

fn senseless() -> Status {
    Status::data_loss("a worker's reply does not fit its order")
}
