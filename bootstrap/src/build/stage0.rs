//! Where the chain starts: the manifest's `[[stage0]]`, with or without another seed, or given files.

use std::fs;
use std::path::{self, Path, PathBuf};

use super::Builder;
use crate::base::error::unreadable;
use crate::base::error::{Error, IoContext, Result};
use crate::base::event::Event;
use crate::base::files;
use crate::base::ids::StageId;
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
    /// Builds stage 0 by `plan`, or fills the plan's folder with the files that replace it.
    pub fn stage0(&self, plan: &StagePlan) -> Result<Stage> {
        let Some(given) = &self.options.stage0 else {
            self.check_seed_is_used()?;
            return self.build(plan, &|_| Ok(()));
        };
        self.reporter.emit(Event::StageStarted {
            stage: plan.id.clone(),
            steps: Vec::new(),
            at: self.reporter.now(),
        });
        // It is copied, since it may well be a stage folder that this run will write.
        let mut stage = if given.is_dir() {
            self.adopt_into_store(given)?
        } else {
            self.adopt_archive(given)?
        };
        self.write_tree(&stage.files, &plan.folder)?;
        stage.folder = plan.folder.clone();
        self.reporter.emit(Event::StageFinished(stage.report()));
        Ok(stage)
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
            || manifest.seed.is_some()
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
        let folder = self.project.state_folder().join(UNPACKED_FOLDER);
        files::remove(&folder)?;
        files::create_folder(&folder)?;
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

fn sole_child(folder: &Path) -> Option<PathBuf> {
    let children: Vec<_> = fs::read_dir(folder).ok()?.flatten().collect();
    match children.as_slice() {
        [child] if child.file_type().ok()?.is_dir() => Some(child.path()),
        _ => None,
    }
}
