//! The command line and the environment of a script.

use std::collections::BTreeMap;
use std::ffi::OsString;
use std::path::{Path, PathBuf};
use std::process::Command;

use super::Run;
use super::folder::{ActionFolder, TEMPORARY_FOLDER};
use crate::base::error::Result;
use crate::config::search_path::search_path;
use crate::exec::action::{Area, Match};
use crate::exec::shell::{BASH_FLAGS, bash};

impl Run<'_> {
    pub(super) fn command(&self, folder: &ActionFolder) -> Result<Command> {
        let bash = bash();
        let mut words = self
            .job
            .environment
            .wrapper
            .iter()
            .map(PathBuf::from)
            .chain([bash.clone()]);
        let mut command = Command::new(words.next().unwrap_or_default());
        let mut variables = self.variables(folder.path());
        // Without it bash reads `/etc/passwd`, on which every result would then depend.
        let hide_shell = match variables.contains_key("SHELL") {
            true => "",
            false => "export -n SHELL; ",
        };
        variables.entry("SHELL").or_insert(bash.into());
        // The shell does this set-up because a `pre_exec` hook would cost a copy of our address space.
        // The hold on the folder arrives as standard input, and moves to a descriptor that scripts leave alone.
        let script = format!(
            "umask {:03o}; exec 63<&0 </dev/null; {hide_shell}{}",
            self.job.environment.umask, &self.job.action.command.script
        );
        command
            .args(words)
            .args(BASH_FLAGS)
            .arg(script)
            .arg(&self.job.action.command.step);
        command.env_clear().envs(variables);
        command
            .current_dir(folder.path().join(Area::Sources.folder()))
            .stdin(folder.hold()?);

        Ok(command)
    }

    pub(super) fn variables(&self, folder: &Path) -> BTreeMap<&str, OsString> {
        let command = &self.job.action.command;
        let area = |area: Area| folder.join(area.folder());
        let mut environment: BTreeMap<&str, OsString> = BTreeMap::from([
            ("PATH", search_path()),
            ("HOME", self.home(folder).into()),
            ("TMPDIR", folder.join(TEMPORARY_FOLDER).into()),
            ("out", area(Area::Out).into()),
        ]);
        // What the manifest sets is the same for everyone, so nothing is gained by varying it.
        let declared = &self.executor.project.manifest.variables;
        let overrides = self.job.environment.overrides.iter();
        let overrides = overrides.filter(|(name, _)| !declared.contains_key(name.as_str()));
        let fixed = self.job.environment.environment.iter();
        let named = fixed.chain(&command.variables).chain(overrides);
        environment.extend(named.map(|(name, value)| (name.as_str(), value.into())));
        if !command.inputs.of(Area::Setup).is_empty() {
            let setup = area(Area::Setup);
            // The plan cannot know the folder, so it gives an interpreter that was set up by its label.
            if let Some(interpreter) = environment.get_mut("interpreter")
                && let Ok(path) = Path::new(interpreter).strip_prefix(Area::Setup.label(""))
            {
                *interpreter = setup.join(path).into();
            }
            environment.entry("setup").or_insert(setup.into());
        }
        if let Some(compiler) = &command.compiler {
            environment.insert("prev", area(Area::Prev).into());
            environment.insert("compiler", area(Area::Prev).join(&compiler.path).into());
        }
        if let Some(Match {
            area: place,
            path,
            stem,
        }) = &self.job.action.matched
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
