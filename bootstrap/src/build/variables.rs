//! The variables and the tools that each stage has.

use std::path::{Path, PathBuf};

use toml::Spanned;

use super::tools::{FoundTool, Tools};
use crate::base::error::Result;
use crate::base::ids::StageId;
use crate::config::manifest::{Scope, Tool, Variables};

impl Tools {
    /// The values of the manifest's variables, `$target`, `$seed` and `$interpreter` in stage `id`.
    pub fn variables(&self, id: &StageId) -> Result<Variables> {
        let mut variables = self.manifest_variables(id)?;
        let seed = match id {
            StageId::Number(0) => self.seed()?,
            _ => None,
        };
        let seed = seed.map(|(_, program)| program.to_string_lossy().into_owned());
        variables.insert("seed".to_owned(), seed.unwrap_or_default());
        if let Some(interpreter) = self.located_interpreter(id)? {
            let name = "interpreter".to_owned();
            variables.entry(name).or_insert(interpreter.value());
        }
        Ok(variables)
    }

    /// The same, without those that name a program.
    pub fn manifest_variables(&self, id: &StageId) -> Result<Variables> {
        let manifest = &self.shell.project.manifest;
        manifest.variables_in(self.scope(id), self.printed()?)
    }

    /// Those of them that the manifest declares. What is only passed through may hold secrets.
    pub fn declared_variables(&self, id: &StageId) -> Result<Variables> {
        let mut variables = self.manifest_variables(id)?;
        variables.retain(|name, _| {
            self.shell
                .project
                .manifest
                .variables
                .contains_key(name.as_str())
        });
        Ok(variables)
    }

    /// The tools of each step of stage `id`. A missing one is an error.
    pub fn of_steps(&self, id: &StageId) -> Result<Vec<Vec<FoundTool>>> {
        let manifest = &self.shell.project.manifest;
        let variables = self.variables(id)?;
        let find = |mut found: Vec<FoundTool>, tools: &[Spanned<Tool>]| {
            for tool in tools {
                found.extend(
                    self.find_tool(tool.get_ref(), &variables)
                        .map_err(manifest.blame(tool))?,
                );
            }
            Ok(found)
        };
        let mut shared = find(vec![self.find_named_tool("bash")?], &manifest.tools)?;
        shared.extend(self.interpreter_tool(id)?);
        // Stage 0 is often a script that calls the seed, so that it is stage 1 which runs it.
        if matches!(id, StageId::Number(0 | 1)) {
            shared.extend(self.seed()?.map(|(tool, _)| tool));
        }
        manifest
            .steps_of(id)
            .iter()
            .map(|step| find(shared.clone(), &step.get_ref().tools))
            .collect()
    }

    /// The seed as a tool, and its program. One that is yet to be fetched is nothing.
    pub(super) fn seed(&self) -> Result<Option<(FoundTool, PathBuf)>> {
        let manifest = &self.shell.project.manifest;
        let found = match (&self.options.seed, &manifest.seed, self.placed_seed.get()) {
            _ if self.options.stage0.is_some() => None,
            (Some(program), ..) => Some(self.find_named_tool(&program.to_string_lossy())?),
            (None, _, Some(placed)) => return Ok(Some(placed.clone())),
            (None, Some(text), None) if !self.seed_is_selection() => {
                let variables = self.manifest_variables(&StageId::Number(0))?;
                self.find_tool(&Tool::Named(text.get_ref().clone()), &variables)
                    .map_err(manifest.blame(text))?
            }
            _ => None,
        };
        Ok(found.map(|tool| (tool.clone(), tool.paths[0].clone())))
    }

    /// Whether the seed is some of the files of a folder, or has its compiler at a stated place.
    pub(super) fn seed_is_selection(&self) -> bool {
        let seed = self.shell.project.manifest.seed_origin();
        seed.is_some_and(|seed| seed.files.is_some() || seed.compiler.is_some())
    }

    pub(super) fn set_seed(&self, folder: &Path, compiler: &str) -> Result<()> {
        let mut tool = self.find_named_tool(&folder.to_string_lossy())?;
        tool.name = "seed".to_owned();
        _ = self.placed_seed.set((tool, folder.join(compiler)));
        Ok(())
    }

    pub fn scope<'a>(&'a self, stage: &'a StageId) -> Scope<'a> {
        Scope {
            stage,
            settings: &self.options.settings,
        }
    }
}
