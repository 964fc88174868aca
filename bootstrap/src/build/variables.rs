//! The variables and the tools that each stage has.

use toml::Spanned;

use super::tools::{FoundTool, Tools};
use crate::base::error::Result;
use crate::base::ids::StageId;
use crate::config::manifest::{Scope, Tool, Variables};

impl Tools {
    /// The values of the manifest's variables, `$target` and `$seed` in stage `id`.
    pub fn variables(&self, id: &StageId) -> Result<Variables> {
        let mut variables = self.shell.project.manifest.variables_in(self.scope(id))?;
        let seed = if *id == StageId::Number(0) {
            self.seed(&variables)?
        } else {
            None
        };
        let seed = seed.map(|seed| seed.paths[0].to_string_lossy().into_owned());
        variables.insert("seed".to_owned(), seed.unwrap_or_default());
        Ok(variables)
    }

    /// Those of them that the manifest declares. What is only passed through may hold secrets.
    pub fn declared_variables(&self, id: &StageId) -> Result<Variables> {
        let mut variables = self.variables(id)?;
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
        // Stage 0 is often a script that calls the seed, so that it is stage 1 which runs it.
        if matches!(id, StageId::Number(0 | 1)) {
            shared.extend(self.seed(&manifest.variables_in(self.scope(&StageId::Number(0)))?)?);
        }
        manifest
            .steps_of(id)
            .iter()
            .map(|step| find(shared.clone(), &step.get_ref().tools))
            .collect()
    }

    fn seed(&self, variables: &Variables) -> Result<Option<FoundTool>> {
        let manifest = &self.shell.project.manifest;
        match (&self.options.seed, &manifest.seed) {
            _ if self.options.stage0.is_some() => Ok(None),
            (Some(program), _) => self.find_named_tool(&program.to_string_lossy()).map(Some),
            (None, Some(text)) => self
                .find_tool(&Tool::Named(text.get_ref().clone()), variables)
                .map_err(manifest.blame(text)),
            (None, None) => Ok(None),
        }
    }

    pub fn scope<'a>(&'a self, stage: &'a StageId) -> Scope<'a> {
        Scope {
            stage,
            settings: &self.options.settings,
        }
    }
}
