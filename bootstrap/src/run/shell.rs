//! The command line and the environment of a script.

use std::collections::BTreeMap;
use std::ffi::OsString;
use std::path::{Path, PathBuf};
use std::process::{Command, Stdio};

use super::Job;
use super::folder::{ActionFolder, TEMPORARY_FOLDER};
use super::process::spawn;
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
        // The folder's lock arrives as standard input, and moves to a descriptor that scripts leave alone.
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
            .stdin(folder.share_lock()?);
        if let Some(hook) = &self.surroundings.hook {
            hook(&mut command);
        }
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
        let named = self
            .surroundings
            .environment
            .iter()
            .chain(&recipe.variables);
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

    /// An entry of the environment that only the processes of the action in `folder` have.
    pub(super) fn mark(&self, folder: &Path) -> String {
        format!("out={}", folder.join(Area::Out.folder()).display())
    }
}

/// Runs one of the commands in `tools`, in the project's folder, and gives what it prints.
pub(crate) fn tool_command(
    session: &Session,
    script: &str,
    variables: &Variables,
) -> Result<Vec<u8>> {
    let bash = bash();
    let mut command = Command::new(&bash);
    command
        .args(BASH_FLAGS)
        .arg(script)
        .arg("tool")
        .current_dir(&session.project().root);
    command
        .env_clear()
        .env("PATH", search_path())
        .envs(&session.surroundings().environment)
        .envs(variables);
    command
        .stdin(Stdio::null())
        .stdout(Stdio::piped())
        .stderr(Stdio::piped());
    let output = spawn(&mut command)
        .and_then(|child| child.wait_with_output())
        .cannot("run", &bash)?;
    session.options().cancel.check()?;
    if !output.status.success() {
        let said = String::from_utf8_lossy(&output.stderr);
        return Err(Error::usage(format!(
            "the tool command `{script}` failed: {}",
            said.trim()
        ))
        .help("install what it needs, or correct it"));
    }
    Ok([output.stdout, output.stderr].concat())
}
