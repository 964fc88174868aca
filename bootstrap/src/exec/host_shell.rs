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

impl HostShell {
    /// Gives the script's standard output and error.
    pub fn run(&self, script: &str, variables: &Variables) -> Result<[Vec<u8>; 2]> {
        let project = &self.project;
        let mut command = Command::new(bash());
        command.args(BASH_FLAGS).args([script, "tool"]);
        command.current_dir(&project.root).stdin(Stdio::null());
        command.env_clear().env("PATH", search_path());
        command.envs(&self.fixed).envs(variables);

        let printed = project.state_folder().join("tool.out");
        let stdout = File::create(&printed).cannot("write", &printed)?;
        let mut log = Log::new(printed.with_extension("log"))?;
        let supervisor = Supervisor {
            reaper: None,
            should_stop: &|| self.cancel.is_cancelled(),
            timeout: project.manifest.timeout_of(None),
            mark: None,
        };
        let problem = match supervisor.run(command, spawn, Some(stdout), &mut log)? {
            Ending::Exited(status) if status.success() => {
                let stderr = fs::read(log.path()).unwrap_or_default();
                return Ok([fs::read(&printed).cannot("read", &printed)?, stderr]);
            }
            Ending::Stopped => return Err(Error::interrupted()),
            Ending::TimedOut => "timed out".to_owned(),
            Ending::Exited(status) if !log.exists() => format!("failed ({status})"),
            Ending::Exited(_) => format!("failed: {}", log.last_lines()),
        };
        Err(
            Error::usage(format!("the tool command `{script}` {problem}"))
                .help("install what it needs, or correct it"),
        )
    }
}
