//! What a run found, as data: the document that `--json` prints.

use std::path::PathBuf;

use serde::Serialize;

use crate::digest::Digest;
use crate::session::Session;
use crate::stage::{Stage, StageId};
use crate::tools::FoundTool;
use crate::tree::Entry;

/// What a run was made from.
#[derive(Debug, Clone, Serialize)]
#[non_exhaustive]
pub struct Materials {
    /// The project's name.
    pub name: String,
    /// The SHA-256 of the manifest, with any BOM and carriage returns left out.
    pub manifest: Digest,
    /// One digest for all the sources.
    pub sources: Digest,
    /// The tools that its stages used.
    pub tools: Vec<FoundTool>,
    /// The folder that its actions ran under.
    pub build_root: PathBuf,
}

/// The summary of a finished stage.
#[derive(Debug, Clone, Serialize)]
#[non_exhaustive]
pub struct StageReport {
    /// Which stage it is.
    pub stage: StageId,
    /// Where its files are.
    pub folder: PathBuf,
    /// One digest for all its files.
    pub digest: Digest,
    /// The SHA-256 of its compiler.
    pub compiler: Option<Digest>,
    /// How many files it has.
    pub files: usize,
    /// How many actions it has.
    pub actions: usize,
    /// How many of them ran.
    pub ran: usize,
    /// How many of them the cache answered.
    pub cached: usize,
    /// How long it took.
    pub seconds: f64,
}

impl Stage {
    /// Its summary.
    pub fn report(&self) -> StageReport {
        let cached = self
            .actions
            .iter()
            .filter(|finished| finished.cached)
            .count();
        StageReport {
            stage: self.id.clone(),
            folder: self.folder.clone(),
            digest: self.digest,
            compiler: self.compiler_entry().and_then(Entry::digest),
            files: self.files.len(),
            actions: self.actions.len(),
            ran: self.actions.len() - cached,
            cached,
            seconds: self.seconds,
        }
    }
}

impl Session {
    /// The sources, and the tools that `stages` used.
    pub fn materials<'a>(&self, stages: impl IntoIterator<Item = &'a Stage>) -> Materials {
        let mut tools: Vec<FoundTool> = stages
            .into_iter()
            .flat_map(|stage| stage.tools.clone())
            .collect();
        tools.sort_by(|left, right| (&left.name, left.digest).cmp(&(&right.name, right.digest)));
        tools.dedup();
        Materials {
            name: self.project().manifest.name.get_ref().clone(),
            manifest: self.project().manifest.digest(),
            sources: self.sources().digest(),
            tools,
            build_root: self.surroundings().build_root.clone(),
        }
    }
}
