//! Describes a failed action, and leaves a script that runs it again.

use std::fs;
use std::os::unix::process::ExitStatusExt;
use std::path::Path;

use super::{KeptInputs, Run};
use crate::base::error::{Error, ErrorKind, Failure, IoContext, Result};
use crate::base::files;
use crate::base::quote::quote;
use crate::config::manifest::mentions;
use crate::exec::log::Log;
use crate::exec::process::Ending;
use crate::exec::shell::{BASH_FLAGS, bash};
use crate::sys::signals;

pub(super) const FAILED_FOLDER: &str = "failed";
/// Stands for the rerun's own folder in the values of its variables.
const WORK_FOLDER: &str = "/\0";

#[cfg(feature = "remote")]
impl super::LocalExecutor {
    /// Adds the log and a rerun script to the failure of a job that ran elsewhere.
    pub fn with_details(&self, error: Error, job: crate::exec::Job, log: &mut Log) -> Error {
        let executor = self;
        Run { executor, job }.with_details(error, log)
    }
}

impl Run<'_> {
    pub(super) fn failure(&self, ending: Ending, log: &mut Log) -> Error {
        let action = self.job.action.id();
        let mut error = Error::new(
            ErrorKind::Step,
            format!("{action} {}", self.describe(ending)),
        );
        error.help = self
            .likely_fix(ending, &log.last_lines())
            .map(str::to_owned);
        self.with_details(error, log)
    }

    fn with_details(&self, mut error: Error, log: &mut Log) -> Error {
        let (action, tail) = (self.job.action.id(), log.last_lines());
        // Neither of these may hide the failure: a full disk can be the cause of all three.
        _ = log.write(b"");
        let rerun = Some(self.executor.project.state_path(FAILED_FOLDER, &action))
            .filter(|_| !self.job.environment.is_trial)
            .and_then(|folder| self.keep_for_rerun(&folder).ok());
        let command = self.job.action.command.script.clone();
        error.failure = Some(Box::new(Failure {
            action,
            command,
            tail,
            log: log.path().to_owned(),
            rerun,
        }));
        error
    }

    fn describe(&self, ending: Ending) -> String {
        let Ending::Exited(status) = ending else {
            return format!("timed out after {} s", self.job.timeout().as_secs());
        };
        match (status.code(), status.signal()) {
            (Some(code @ 129..=159), _) => {
                format!(
                    "failed with exit code {code}, the shell's code for a program killed by {}",
                    signals::name(code - 128)
                )
            }
            (Some(code), _) => format!("failed with exit code {code}"),
            (None, signal) => format!(
                "was killed by {}",
                signals::name(signal.unwrap_or_default())
            ),
        }
    }

    fn likely_fix(&self, ending: Ending, tail: &str) -> Option<&'static str> {
        let action = self.job.action;
        let lacks_compiler =
            action.command.compiler.is_some() && self.compiler_in(Path::new("")).is_none();
        let lacks_input = action
            .matched
            .as_ref()
            .is_some_and(|matched| action.input_at(matched.area, &matched.path).is_none());
        if let Ending::TimedOut = ending {
            Some("if it needs longer, raise `timeout` in the step or at the top of the manifest")
        } else if lacks_compiler && mentions(&action.command.script, "compiler") {
            Some(r#"the script uses $compiler: add "$compiler" to the step's `inputs`"#)
        } else if lacks_input && mentions(&action.command.script, "input") {
            Some(r#"the script uses $input: add "$input" to the step's `inputs`"#)
        } else if tail.contains("No such file or directory") {
            Some("an action sees only the files that `sources` and its step's `inputs` name")
        } else {
            None
        }
    }

    /// Keeps a fresh copy of the inputs in `folder`, and gives the command that runs the action on them.
    fn keep_for_rerun(&self, folder: &Path) -> Result<String> {
        files::remove(folder)?;
        let inputs = folder.join("inputs");
        files::create_folder(&inputs)?;
        self.materialize(&inputs, &KeptInputs::default())?;
        let script = folder.join("rerun.sh");
        fs::write(&script, self.rerun_script()).cannot("write", &script)?;
        Ok(format!("bash {}", quote(&script.to_string_lossy())))
    }

    fn rerun_script(&self) -> String {
        let passed = &self.executor.project.manifest.pass;
        let mut variables = String::new();
        for (name, value) in self.variables(Path::new(WORK_FOLDER)) {
            let value = value.to_string_lossy();
            let is_passed = passed.iter().any(|passed| passed.get_ref() == name)
                && std::env::var(name).is_ok_and(|callers| callers == value);
            let value = match value.strip_prefix(WORK_FOLDER) {
                Some(rest) => format!("\"$work\"{}", quote(rest)),
                // It may be a secret, which has no place on disk.
                None if is_passed => format!("\"${{{name}-}}\""),
                None => quote(&value),
            };
            variables += &format!("    {name}={value} \\\n");
        }
        format!(
            r#"# Runs a failed action again, in a fresh copy of its inputs, and keeps the folder.
set -eu
work=$(mktemp -d)
cp -pPR "$(dirname "$0")/inputs/." "$work"
echo "running in $work/src" >&2
cd "$work/src"
umask {umask:03o}
exec env -i \
{variables}    {bash} {flags} {script} {step}
"#,
            umask = self.job.environment.umask,
            bash = quote(&bash().to_string_lossy()),
            flags = BASH_FLAGS.join(" "),
            script = quote(&self.job.action.command.script),
            step = quote(&self.job.action.command.step),
        )
    }
}
