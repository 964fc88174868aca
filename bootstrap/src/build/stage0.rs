//! Where the chain starts: the manifest's `[[stage0]]`, the seed itself, or files that the user gives.

use std::fs;
use std::path::{self, Path, PathBuf};

use super::Builder;
use crate::base::error::unreadable;
use crate::base::error::{Error, IoContext, Result};
use crate::base::event::Event;
use crate::base::files;
use crate::base::ids::StageId;
use crate::base::quote::quote;
use crate::build::seed::SeedFiles;
use crate::build::stage::{Stage, StagePlan};
use crate::config::options::Options;
use crate::config::search_path::find_program;
use crate::diff;
use crate::sys;

const UNPACKED_FOLDER: &str = "unpacked";

impl Options {
    /// Does what `--stage0` does: a program becomes `$seed`; a folder or an archive replaces stage 0.
    pub fn start_from(&mut self, given: &Path) -> Result<()> {
        let on_path = || {
            given
                .to_str()
                .filter(|name| !name.contains('/'))
                .and_then(find_program)
        };
        let found = if given.exists() {
            Some(path::absolute(given).cannot("find", given)?)
        } else {
            on_path()
        };
        let Some(found) = found else {
            return Err(Error::usage(format!(
                "cannot start from {}: it does not exist",
                given.display()
            ))
            .help("give a program, a folder or a release archive"));
        };
        if found.is_dir() || diff::is_archive(&found).map_err(unreadable)? {
            self.stage0 = Some(found);
        } else if sys::files::may_execute(&found) {
            self.seed = Some(found);
        } else {
            return Err(Error::usage(format!(
                "cannot start from {}: it is not executable",
                given.display()
            ))
            .help("give a program, a folder, or a .tar, .tar.gz or .zip archive"));
        }
        Ok(())
    }
}

impl Builder {
    /// Builds stage 0 by `plan`, or fills the plan's folder with the files that stand for it.
    pub fn stage0(&self, plan: &StagePlan) -> Result<Stage> {
        let seed = self.seed_files()?;
        if self.options.stage0.is_none() {
            self.check_seed_is_used()?;
            seed.map(|seed| self.place_seed(seed)).transpose()?;
            self.check_seed_version()?;
        }
        self.setup()?;
        let has_steps = !self.project.manifest.stage0.is_empty();
        let mut stage = match &self.options.stage0 {
            None if has_steps => self.build(plan, &|_| Ok(()))?,
            given => self.stage0_without_steps(plan, given.as_deref(), seed)?,
        };
        stage
            .tools
            .extend(seed.iter().flat_map(|seed| seed.tools.clone()));
        Ok(stage)
    }

    fn stage0_without_steps(
        &self,
        plan: &StagePlan,
        given: Option<&Path>,
        seed: Option<&SeedFiles>,
    ) -> Result<Stage> {
        self.reporter.emit(Event::StageStarted {
            stage: plan.id.clone(),
            steps: Vec::new(),
            at: self.reporter.now(),
        });
        // It is copied, since it may well be a stage folder that this run will write.
        let mut stage = match (given, seed) {
            (Some(folder), _) if folder.is_dir() => self.adopt_into_store(folder)?,
            (Some(archive), _) => self.adopt_archive(archive)?,
            (None, Some(seed)) => self.adopt_seed(seed)?,
            (None, None) => self.adopt_program()?,
        };
        self.write_tree(&stage.files, &plan.folder)?;
        stage.folder = plan.folder.clone();
        self.reporter.emit(Event::StageFinished(stage.report()));
        Ok(stage)
    }

    fn adopt_seed(&self, seed: &SeedFiles) -> Result<Stage> {
        let stage = Stage {
            compiler: seed.compiler.clone(),
            ..self.stage_of(StageId::Number(0), Path::new(""), seed.files.clone())?
        };
        self.check_compiler(&stage).map(|()| stage)
    }

    /// An installed compiler finds its files by where it lies, so stage 0 is a script that starts it.
    /// What an interpreter loads is copied instead.
    fn adopt_program(&self) -> Result<Stage> {
        let manifest = &self.project.manifest;
        let Some((tool, program)) = self.tools.seed()? else {
            return Err(
                Error::usage("the seed is empty, and there is no [[stage0]]")
                    .help("name the compiler to start from, in `seed` or with --stage0"),
            );
        };
        let folder = self.scratch_folder()?;
        let compiler = folder.join(manifest.compiler_in(self.tools.scope(&StageId::Number(0)))?);
        files::create_parent(&compiler)?;
        if manifest.interpreter.is_some() {
            fs::copy(&program, &compiler).cannot("copy", &program)?;
        } else {
            let script = format!(
                "#!/bin/sh\nexec {} \"$@\"\n",
                quote(&program.to_string_lossy())
            );
            files::write_program(&compiler, &script)?;
        }
        let stage = self.adopt_into_store(&folder);
        files::remove(&folder)?;
        Ok(Stage {
            tools: vec![tool],
            ..stage?
        })
    }

    fn scratch_folder(&self) -> Result<PathBuf> {
        let folder = self.project.state_folder().join(UNPACKED_FOLDER);
        files::remove(&folder)?;
        files::create_folder(&folder).map(|()| folder)
    }

    /// A seed that nothing reads would make two runs look independent when they are not.
    fn check_seed_is_used(&self) -> Result<()> {
        let manifest = &self.project.manifest;
        let scripts = manifest
            .stage0
            .iter()
            .map(|step| step.get_ref().run.get_ref());
        let is_named = |script: &String| script.contains("$seed") || script.contains("${seed");
        if self.options.seed.is_none()
            || manifest.origin.is_some()
            || scripts.into_iter().any(is_named)
        {
            return Ok(());
        }
        Err(
            Error::usage("a seed was given, but no [[stage0]] step uses $seed")
                .help("run \"$seed\" in [[stage0]], and name its default with `seed = \"cc\"`"),
        )
    }

    fn adopt_archive(&self, archive: &Path) -> Result<Stage> {
        let folder = self.scratch_folder()?;
        diff::unpack(archive, &folder).map_err(unreadable)?;
        // Release archives hold one folder, named for the release.
        let stage = self
            .adopt_into_store(&folder)
            .or_else(|error| match sole_child(&folder) {
                Some(child) => self.adopt_into_store(&child),
                None => Err(error),
            });
        files::remove(&folder)?;
        stage
    }

    fn adopt_into_store(&self, folder: &Path) -> Result<Stage> {
        let stage = self.adopt(StageId::Number(0), folder)?;
        self.store_files(&stage.files, folder)?;
        Ok(stage)
    }
}

pub(super) fn sole_child(folder: &Path) -> Option<PathBuf> {
    let children: Vec<_> = fs::read_dir(folder).ok()?.flatten().collect();
    match children.as_slice() {
        [child] if child.file_type().ok()?.is_dir() => Some(child.path()),
        _ => None,
    }
}
