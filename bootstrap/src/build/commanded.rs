//! The variables whose default a command prints, such as a version from git.
//!
//! A source archive has no git, so it carries the values in its record, and no command runs there.

use std::fs;

use serde::Deserialize;

use super::tools::Tools;
use crate::base::error::{Error, IoContext, Result};
use crate::base::ids::StageId;
use crate::config::manifest::{Text, Variables};
use crate::config::project::RECORD_FILE;

/// This layer's part of a source archive's record.
#[derive(Deserialize)]
struct Record {
    #[serde(default)]
    variables: Variables,
}

impl Tools {
    /// What each command printed. They run once, so that all stages get one value.
    pub(super) fn printed(&self) -> Result<&Variables> {
        let printed = self.printed.get_or_init(|| {
            self.run_commands(&Variables::new())
                .map(|(values, _)| values)
        });
        printed.as_ref().map_err(Error::clone)
    }

    /// Lets `known` stand in for the commands that fail here, and gives those that it stood in for.
    pub fn fall_back_on(&self, known: &Variables) -> Result<Variables> {
        let (values, taken) = self.run_commands(known)?;
        Ok(self
            .printed
            .set(Ok(values))
            .map_or_else(|_| Variables::new(), |()| taken))
    }

    /// The values of these variables, for the record in a source archive.
    pub fn commanded_variables(&self) -> Result<Variables> {
        let mut values = self.manifest_variables(&StageId::Number(2))?;
        values.retain(|name, _| self.commands().any(|(own, _)| own.get_ref() == name));
        Ok(values)
    }

    fn commands(&self) -> impl Iterator<Item = (&Text, &str)> {
        let variables = self.shell.project.manifest.variables.iter();
        variables.filter_map(|(name, variable)| Some((name, variable.command.as_deref()?)))
    }

    fn run_commands(&self, known: &Variables) -> Result<(Variables, Variables)> {
        let manifest = &self.shell.project.manifest;
        let (mut values, mut taken) = (Variables::new(), Variables::new());
        if self.commands().next().is_none() {
            return Ok((values, taken));
        }
        let mut recorded = self.recorded()?;
        for (text, script) in self
            .commands()
            .filter(|(name, _)| !self.is_set_by_user(name))
        {
            let name = text.get_ref();
            let answer = match recorded.remove(name) {
                Some(value) => Ok(value),
                None => self.shell.ask(script, &[])?,
            };
            let value = match (answer, known.get(name)) {
                (Ok(value), _) => value,
                (Err(_), Some(value)) => taken.entry(name.clone()).or_insert(value.clone()).clone(),
                (Err(problem), None) => {
                    let error =
                        Error::usage(format!("the command of the variable `{name}` {problem}"))
                            .help(format!(
                                "correct it, or give the value with --set {name}=VALUE"
                            ));
                    return Err(manifest.blame(text)(error));
                }
            };
            manifest
                .check_value(name, &value)
                .map_err(manifest.blame(text))?;
            values.insert(name.clone(), value);
        }
        Ok((values, taken))
    }

    fn is_set_by_user(&self, name: &Text) -> bool {
        let source = self.shell.project.manifest.variables[name].env.as_ref();
        self.options.settings.variables.contains_key(name.get_ref())
            || source
                .and_then(std::env::var_os)
                .is_some_and(|value| !value.is_empty())
    }

    fn recorded(&self) -> Result<Variables> {
        let root = &self.shell.project.root;
        let path = root.join(RECORD_FILE);
        // A source archive may well be unpacked inside some other repository.
        if !path.exists() || root.join(".git").exists() {
            return Ok(Variables::new());
        }
        let record: Record = serde_json::from_slice(&fs::read(&path).cannot("read", &path)?)
            .cannot("read", &path)?;
        Ok(record.variables)
    }
}
