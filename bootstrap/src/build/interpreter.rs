//! The program that runs a compiler which is a script or an image.

use std::path::{Path, PathBuf};

use super::Builder;
use super::tools::{FoundTool, Tools};
use crate::base::error::{Error, Result};
use crate::base::ids::StageId;
use crate::base::quote::quote;
use crate::config::manifest::expand;
use crate::exec::action::Area;

#[derive(Debug, Clone)]
pub struct Interpreter {
    /// A name on `PATH`, a path, or a path that starts with `$setup/`.
    pub program: String,
    /// What comes before the compiler's path.
    pub arguments: Vec<String>,
}

impl Interpreter {
    /// Its path in `$setup`, if `[[setup]]` builds it.
    pub fn in_setup(&self) -> Option<&str> {
        self.program.strip_prefix(&Area::Setup.label(""))
    }

    pub fn is_set_up(&self) -> bool {
        self.in_setup().is_some()
    }

    /// The value of `$interpreter`. Like `$CC`, it is left unquoted if it has arguments.
    pub fn value(&self) -> String {
        self.words().collect::<Vec<_>>().join(" ")
    }

    pub fn command_line(&self) -> String {
        self.words().map(quote).collect::<Vec<_>>().join(" ")
    }

    fn words(&self) -> impl Iterator<Item = &str> {
        [&self.program]
            .into_iter()
            .chain(&self.arguments)
            .map(String::as_str)
    }

    pub(super) fn at(self, program: &Path) -> Interpreter {
        Interpreter {
            program: program.to_string_lossy().into_owned(),
            ..self
        }
    }
}

impl Tools {
    /// The manifest's interpreter in stage `id`, as it is written.
    pub fn interpreter(&self, id: &StageId) -> Result<Option<Interpreter>> {
        let manifest = &self.shell.project.manifest;
        let Some(text) = manifest
            .interpreter
            .as_ref()
            .filter(|_| *id != StageId::Setup)
        else {
            return Ok(None);
        };
        let variables = self.manifest_variables(id)?;
        let words = shlex::split(text.get_ref()).unwrap_or_default();
        let expanded = words.iter().enumerate().map(|(index, word)| {
            let has_setup = index == 0 && !manifest.setup.is_empty();
            expand(word, |name| match variables.get(name) {
                None if name == "setup" && has_setup => Some("$setup".to_owned()),
                value => value.cloned(),
            })
        });
        let words = expanded
            .collect::<Result<Vec<_>>>()
            .map_err(manifest.blame(text))?;
        match words.split_first() {
            Some((program, arguments)) if !program.is_empty() => Ok(Some(Interpreter {
                program: program.clone(),
                arguments: arguments.to_vec(),
            })),
            _ => Err(manifest.blame(text)(
                Error::usage("this names no program")
                    .help("write it as in a shell: \"lua\", \"java -jar\" or \"$setup/vm\""),
            )),
        }
    }

    /// The interpreter's program, unless `[[setup]]` builds it.
    pub fn interpreter_tool(&self, id: &StageId) -> Result<Option<FoundTool>> {
        let manifest = &self.shell.project.manifest;
        let installed = self.interpreter(id)?.filter(|found| !found.is_set_up());
        let find = |(found, text): (Interpreter, _)| {
            self.find_named_tool(&found.program)
                .map_err(manifest.blame(text))
        };
        installed
            .zip(manifest.interpreter.as_ref())
            .map(find)
            .transpose()
    }

    /// The names of its file, as it is written and with links followed.
    pub(super) fn interpreter_names(&self, id: &StageId) -> Result<Vec<String>> {
        let located = self.located_interpreter(id)?;
        let path = located.map(|found| PathBuf::from(found.program));
        let resolved = path.as_ref().and_then(|path| path.canonicalize().ok());
        let names = path
            .iter()
            .chain(&resolved)
            .flat_map(|path| path.file_name());
        Ok(names
            .map(|name| name.to_string_lossy().into_owned())
            .collect())
    }

    /// The interpreter as an action gets it: by its path, which in `$setup` only the executor knows.
    pub(super) fn located_interpreter(&self, id: &StageId) -> Result<Option<Interpreter>> {
        let tool = self.interpreter_tool(id)?;
        Ok(self.interpreter(id)?.map(|found| match tool {
            Some(tool) => found.at(&tool.paths[0]),
            None => found,
        }))
    }
}

impl Builder {
    /// The interpreter, for use outside an action.
    pub fn interpreter(&self, id: &StageId) -> Result<Option<Interpreter>> {
        let Some(found) = self.tools.located_interpreter(id)? else {
            return Ok(None);
        };
        let Some(path) = found.in_setup() else {
            return Ok(Some(found));
        };
        let program = self.setup()?.map(|setup| setup.folder.join(path));
        Ok(program.map(|program| found.at(&program)))
    }
}
