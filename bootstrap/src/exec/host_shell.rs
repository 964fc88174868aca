//! Runs the manifest's scripts that are no actions, such as those of `tools`, in the project's folder.

use std::fs::{self, File};
use std::process::{Command, Stdio};
use std::sync::Arc;

use super::log::Log;
use super::process::{Ending, Supervisor};
use super::shell::{BASH_FLAGS, bash};
use crate::base::cancel::Cancel;
use crate::base::error::{Error, IoContext, Result};
use crate::config::manifest::Variables;
use crate::config::project::Project;
use crate::config::search_path::search_path;
use crate::sys::process::spawn;

pub struct HostShell {
    pub project: Arc<Project>,
    /// The variables that every script has.
    pub fixed: Variables,
    pub cancel: Cancel,
}

/// How a script went wrong.
pub struct Failed {
    /// Its exit code, if it exited.
    pub code: Option<i32>,
    /// Such as "timed out", or "failed: " and its last words.
    pub problem: String,
}

impl HostShell {
    /// Gives the script's standard output and error.
    pub fn run(&self, script: &str, variables: &Variables) -> Result<[Vec<u8>; 2]> {
        self.attempt(script, variables)?.map_err(|failed| {
            Error::usage(format!("the tool command `{script}` {}", failed.problem))
                .help("install what it needs, or correct it")
        })
    }

    /// Runs a script with the caller's environment, as git and curl need for their settings. Gives
    /// what it printed, less the last line end, or else the problem.
    pub fn ask(&self, script: &str, variables: &[(&str, &str)]) -> Result<Result<String, String>> {
        let mut command = Command::new(bash());
        command.envs(&self.fixed).envs(variables.iter().copied());
        let printed = self.supervise(command, script)?;
        Ok(printed
            .map_err(|failed| failed.problem)
            .and_then(|[stdout, _]| {
                let text = String::from_utf8(stdout).map_err(|_| "printed what is not UTF-8")?;
                Ok(text.trim_end_matches(['\r', '\n']).to_owned())
            }))
    }

    /// As [`HostShell::run`], but a script that fails is no error.
    pub fn attempt(
        &self,
        script: &str,
        variables: &Variables,
    ) -> Result<Result<[Vec<u8>; 2], Failed>> {
        let mut command = Command::new(bash());
        command.env_clear().envs(&self.fixed).envs(variables);
        self.supervise(command, script)
    }

    fn supervise(
        &self,
        mut command: Command,
        script: &str,
    ) -> Result<Result<[Vec<u8>; 2], Failed>> {
        let project = &self.project;
        command.args(BASH_FLAGS).args([script, "tool"]);
        command.current_dir(&project.root).stdin(Stdio::null());
        command.env("PATH", search_path());

        let printed = project.state_folder().join("tool.out");
        let stdout = File::create(&printed).cannot("write", &printed)?;
        let mut log = Log::new(printed.with_extension("log"))?;
        let supervisor = Supervisor {
            reaper: None,
            should_stop: &|| self.cancel.is_cancelled(),
            timeout: project.manifest.timeout_of(None),
            mark: None,
        };
        let (code, problem) = match supervisor.run(command, spawn, Some(stdout), &mut log)? {
            Ending::Exited(status) if status.success() => {
                let stderr = fs::read(log.path()).unwrap_or_default();
                return Ok(Ok([fs::read(&printed).cannot("read", &printed)?, stderr]));
            }
            Ending::Stopped => return Err(Error::interrupted()),
            Ending::TimedOut => (None, "timed out".to_owned()),
            Ending::Exited(status) if !log.exists() => {
                (status.code(), format!("failed ({status})"))
            }
            Ending::Exited(status) => (status.code(), format!("failed: {}", log.last_lines())),
        };
        Ok(Err(Failed { code, problem }))
    }
}
