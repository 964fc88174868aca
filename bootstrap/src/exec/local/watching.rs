//! Runs an action under watch where that is possible, and stores what was seen.

use std::fs;
use std::process::{Command, Stdio};

use super::folder::ActionFolder;
use super::{LocalExecutor, Run};
use crate::base::error::{IoContext, Result};
use crate::base::tree::Entry;
use crate::exec::action::Area;
use crate::exec::log::Log;
use crate::exec::process::Ending;
use crate::exec::shell::{BASH_FLAGS, bash};
use crate::exec::tracer::{Observation, Tracer};
use crate::store::{ActionResult, Watched};
use crate::sys::process::spawn;
use crate::sys::watch::{Call, Observer, Task, Watch};

/// Whether the start of a program was seen, as far as its name.
struct Trial(bool);

impl Observer for Trial {
    fn observe(&mut self, task: Task, call: Call) {
        self.0 |= matches!(call, Call::Run { .. }) && task.family().is_some();
    }
}

impl LocalExecutor {
    /// A kernel may have the filter, and yet not let us into a process. So it is tried on a real one.
    pub(super) fn why_no_watch(&self) -> Option<&String> {
        let try_it = || {
            let mut command = Command::new(bash());
            command
                .args(BASH_FLAGS)
                .arg(":")
                .env_clear()
                .stdin(Stdio::null())
                .stderr(Stdio::null());
            let (mut child, watch) = match Watch::spawn(&mut command, Trial(false)) {
                Ok(started) => started,
                Err(error) => return Some(error.to_string()),
            };
            let has_worked = child.wait().is_ok_and(|status| status.success());
            (!(watch.finish().0 && has_worked))
                .then(|| "this system hides processes from their parents".to_owned())
        };
        self.no_watch.get_or_init(try_it).as_ref()
    }
}

impl Run<'_> {
    /// Gives how the action ended, and what it did or why that is unknown.
    pub(super) fn supervise_watched(
        &self,
        folder: &ActionFolder,
        log: &mut Log,
    ) -> Result<(Ending, Result<Observation, String>)> {
        let executor = self.executor;
        if let Some(why) = executor.why_no_watch() {
            return Ok((self.supervise(folder, spawn, log)?, Err(why.clone())));
        }
        let variables = &self.job.action.command.variables;
        let passed = executor
            .project
            .manifest
            .pass
            .iter()
            .filter_map(|name| variables.get_key_value(name.get_ref()));
        let tracer = Tracer::new(
            &fs::canonicalize(folder.path()).cannot("read", folder.path())?,
            passed
                .map(|(name, value)| (name.clone(), value.clone()))
                .collect(),
            self.job.environment,
            &executor.store,
            &executor.hashes,
        );
        let mut watch = None;
        let spawn_watched = |command: &mut Command| {
            let (child, started) = Watch::spawn(command, tracer)?;
            watch = Some(started);
            Ok(child)
        };
        let ending = self.supervise(folder, spawn_watched, log);
        let tracer = watch.map(Watch::finish);
        let ending = ending?;
        let tracer = tracer.expect("a command that ended was started");
        Ok((ending, tracer.finish(&executor.project.root)))
    }

    pub(super) fn add_observation(
        &self,
        result: &mut ActionResult,
        observation: Result<Observation, String>,
    ) -> Result<()> {
        let store = &*self.executor.store;
        match observation.and_then(|observation| self.check_writers(observation, result)) {
            Ok(Observation {
                trace,
                outside,
                changed,
            }) => {
                result.watched = Some(Watched {
                    outside: store.save(&outside)?,
                    trace: store.save(&trace)?,
                });
                result.has_written_outside = trace
                    .files
                    .iter()
                    .any(|file| file.is_outside() && !file.is_input && !file.is_of_kernel());
                result.changed_outside = changed;
            }
            Err(why) => result.not_watched = Some(why),
        }
        Ok(())
    }

    /// A server that was started elsewhere, as some compiler caches have, works unseen.
    fn check_writers(
        &self,
        observation: Observation,
        result: &ActionResult,
    ) -> Result<Observation, String> {
        let trace = &observation.trace;
        let mut files = result
            .written
            .iter()
            .filter(|(_, entry)| entry.digest().is_some());
        // An input whose mode alone has changed has no writer.
        let input = |path| {
            self.job
                .action
                .input_at(Area::Out, path)
                .and_then(Entry::digest)
        };
        match files.find(|(path, entry)| {
            !trace.outputs.contains_key(*path) && input(path) != entry.digest()
        }) {
            Some((path, _)) => Err(format!(
                "$out/{path} was written by a process that the step did not start"
            )),
            None => Ok(observation),
        }
    }
}
