//! Starts a stage's compiler from outside an action.

use std::collections::BTreeMap;
use std::env;
use std::ffi::OsString;
use std::path::Path;

use super::Builder;
use super::stage::Stage;
use crate::base::error::{Error, Result};
use crate::base::files;
use crate::base::quote::quote;
use crate::config::search_path::search_path;

const FOLDER: &str = "launchers";

impl Builder {
    /// What users type to run the compiler.
    pub fn command_name<'a>(&'a self, stage: &'a Stage) -> &'a str {
        let file = stage.compiler.rsplit('/').next().unwrap_or_default();
        let name = self.project.manifest.name.get_ref().as_str();
        let is_plain = |letter: char| letter.is_alphanumeric() || "-_+".contains(letter);
        let is_usable = !name.is_empty() && name.chars().all(is_plain);
        if self.project.manifest.interpreter.is_some() && is_usable {
            name
        } else {
            file
        }
    }

    /// The variables that a step has for using `stage`, and a `PATH` that starts with its compiler.
    pub fn variables_for_using(&self, stage: &Stage) -> Result<BTreeMap<String, OsString>> {
        let compiler = stage.folder.join(&stage.compiler);
        let interpreter = self
            .interpreter(&stage.id)?
            .map(|found| found.command_line() + " ");
        let script = format!(
            "#!/bin/sh\nexec {}{} \"$@\"\n",
            interpreter.unwrap_or_default(),
            quote(&compiler.to_string_lossy())
        );
        let folder = self
            .project
            .state_folder()
            .join(FOLDER)
            .join(stage.id.folder_name());
        files::write_program(&folder.join(self.command_name(stage)), &script)?;

        let mut variables: BTreeMap<String, OsString> = self
            .host_variables(&stage.id)?
            .into_iter()
            .map(|(name, value)| (name, value.into()))
            .collect();
        variables.insert("PATH".to_owned(), first_on_path(&folder)?);
        variables.insert("prev".to_owned(), stage.folder.clone().into());
        variables.insert("compiler".to_owned(), compiler.into());
        Ok(variables)
    }
}

fn first_on_path(folder: &Path) -> Result<OsString> {
    let rest = search_path();
    env::join_paths(
        [folder.to_owned()]
            .into_iter()
            .chain(env::split_paths(&rest)),
    )
    .map_err(|cause| Error::usage(format!("{} cannot be on PATH: {cause}", folder.display())))
}
