//! What `[[setup]]` builds: once in a run, before any stage, and as no part of the proof.

use super::Builder;
use super::stage::Stage;
use crate::base::error::{Error, Result};
use crate::base::ids::StageId;
use crate::config::manifest::Variables;

impl Builder {
    /// Builds it, the first time that it is asked for.
    pub fn setup(&self) -> Result<Option<&Stage>> {
        if self.project.manifest.setup.is_empty() {
            return Ok(None);
        }
        let build = || {
            self.build(&self.plan(StageId::Setup, None), &|setup| {
                self.check_setup(setup)
            })
        };
        self.setup
            .get_or_init(build)
            .as_ref()
            .map(Some)
            .map_err(Error::clone)
    }

    /// The same, if this run has built it.
    pub fn finished_setup(&self) -> Option<&Stage> {
        self.setup.get()?.as_ref().ok()
    }

    /// The variables of stage `id` for a script that is no action, with `$setup` as it lies on disk.
    pub fn host_variables(&self, id: &StageId) -> Result<Variables> {
        let mut variables = self.tools.variables(id)?;
        let interpreter = self.interpreter(id)?.map(|found| found.value());
        let setup = self
            .finished_setup()
            .map(|setup| setup.folder.to_string_lossy().into_owned());
        for (name, value) in [("interpreter", interpreter), ("setup", setup)] {
            let value = value.filter(|_| !self.project.manifest.declares(name));
            variables.extend(value.map(|value| (name.to_owned(), value)));
        }
        Ok(variables)
    }

    fn check_setup(&self, setup: &Stage) -> Result<()> {
        let manifest = &self.project.manifest;
        if setup.files.is_empty() {
            let error = Error::usage("[[setup]] left nothing in $out")
                .help("write its results into $out; the other steps then find them in $setup");
            return Err(manifest.blame(&manifest.setup[0])(error));
        }
        let interpreter = self.tools.interpreter(&StageId::Number(2))?;
        let path = interpreter.as_ref().and_then(|found| found.in_setup());
        let Some((path, text)) = path.zip(manifest.interpreter.as_ref()) else {
            return Ok(());
        };
        let program = setup
            .files
            .resolve(path)
            .and_then(|(_, end)| setup.files.get(&end));
        if program.is_some_and(|program| program.is_executable()) {
            return Ok(());
        }
        let error = Error::usage(format!("[[setup]] left no program at $out/{path}"))
            .help("write it there, or correct `interpreter`");
        Err(manifest.blame(text)(error))
    }
}
