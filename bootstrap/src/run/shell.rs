//! The command line and the environment of a script.

use std::collections::BTreeMap;
use std::ffi::OsString;
use std::fs::{self, File};
use std::path::{Path, PathBuf};
use std::process::{Command, Stdio};

use super::Job;
use super::folder::{ActionFolder, TEMPORARY_FOLDER};
use super::log::Log;
use super::process::{Ending, Supervisor};
use crate::action::{Area, Match};
use crate::error::{Error, IoContext, Result};
use crate::manifest::Variables;
use crate::session::Session;
use crate::tools::{find_program, search_path};

/// `--norc`, because bash reads start-up files when it takes its input for a network connection.
pub(super) const BASH_FLAGS: [&str; 4] = ["--norc", "-euo", "pipefail", "-c"];

pub(super) fn bash() -> PathBuf {
    find_program("bash").unwrap_or_else(|| "bash".into())
}

/// `text` as one word of a shell command.
pub fn quote(text: &str) -> String {
    let is_plain = |letter: char| letter.is_ascii_alphanumeric() || "/._-+=:,@".contains(letter);
    if !text.is_empty() && text.chars().all(is_plain) {
        return text.to_owned();
    }
    format!("'{}'", text.replace('\'', r"'\''"))
}

impl Job<'_> {
    pub(super) fn command(&self, folder: &ActionFolder) -> Result<Command> {
        let mut words = self
            .surroundings
            .wrapper
            .iter()
            .map(PathBuf::from)
            .chain([bash()]);
        let mut command = Command::new(words.next().unwrap_or_default());
        // The shell does this set-up because a `pre_exec` hook would cost a copy of our address space.
        // The hold on the folder arrives as standard input, and moves to a descriptor that scripts leave alone.
        let script = format!(
            "umask {:03o}; exec 63<&0 </dev/null; {}",
            self.surroundings.umask,
            self.action.command()
        );
        command
            .args(words)
            .args(BASH_FLAGS)
            .arg(script)
            .arg(&self.action.recipe.step);
        command.env_clear().envs(self.environment(folder.path()));
        command
            .current_dir(folder.path().join(Area::Sources.folder()))
            .stdin(folder.hold()?);

        Ok(command)
    }

    pub(super) fn environment(&self, folder: &Path) -> BTreeMap<&str, OsString> {
        let recipe = &self.action.recipe;
        let area = |area: Area| folder.join(area.folder());
        let mut environment: BTreeMap<&str, OsString> = BTreeMap::from([
            ("PATH", search_path()),
            ("HOME", self.home(folder).into()),
            ("TMPDIR", folder.join(TEMPORARY_FOLDER).into()),
            ("out", area(Area::Out).into()),
        ]);
        // What the manifest sets is the same for everyone, so nothing is gained by varying it.
        let declared = &self.session.project().manifest.variables;
        let overrides = self.surroundings.overrides.iter();
        let overrides = overrides.filter(|(name, _)| !declared.contains_key(name.as_str()));
        let fixed = self.surroundings.environment.iter();
        let named = fixed.chain(&recipe.variables).chain(overrides);
        environment.extend(named.map(|(name, value)| (name.as_str(), value.into())));
        if let Some(prev) = &recipe.prev {
            environment.insert("prev", area(Area::Prev).into());
            environment.insert("compiler", area(Area::Prev).join(&prev.compiler).into());
        }
        if let Some(Match {
            area: place,
            path,
            stem,
        }) = &self.action.matched
        {
            let input = match place {
                // A leading dash would make it an option.
                Area::Sources if path.starts_with('-') => Path::new(".").join(path),
                Area::Sources => path.into(),
                _ => area(*place).join(path),
            };
            environment.extend([("input", input.into()), ("stem", stem.into())]);
        }
        environment
    }
}

/// An entry of the environment that only the processes of the action in `folder` have.
pub(super) fn mark(folder: &Path) -> String {
    format!("out={}", folder.join(Area::Out.folder()).display())
}

/// Runs one of the commands in `tools` in the project's folder, and gives its standard output and error.
pub(crate) fn tool_command(
    session: &Session,
    script: &str,
    variables: &Variables,
) -> Result<[Vec<u8>; 2]> {
    let project = session.project();
    let mut command = Command::new(bash());
    command.args(BASH_FLAGS).args([script, "tool"]);
    command.current_dir(&project.root).stdin(Stdio::null());
    command.env_clear().env("PATH", search_path());
    command
        .envs(&session.surroundings().environment)
        .envs(variables);

    let printed = project.state_folder().join("tool.out");
    let stdout = File::create(&printed).cannot("write", &printed)?;
    let mut log = Log::new(printed.with_extension("log"))?;
    let supervisor = Supervisor {
        reaper: None,
        should_stop: &|| session.options().cancel.is_cancelled(),
        timeout: project.manifest.timeout_of(None),
        mark: None,
    };
    let problem = match supervisor.run(command, Some(stdout), &mut log)? {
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
