//! What a run found, as data: the document that `--json` prints.

use std::path::PathBuf;

use serde::Serialize;

use crate::base::digest::Digest;
use crate::build::Builder;
use crate::build::stage::Stage;
use crate::build::tools::FoundTool;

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

impl Builder {
    /// The sources, and the tools that `stages` used.
    pub fn materials<'a>(&self, stages: impl IntoIterator<Item = &'a Stage>) -> Materials {
        let mut tools: Vec<FoundTool> = stages
            .into_iter()
            .flat_map(|stage| stage.tools.clone())
            .collect();
        tools.sort_by(|left, right| (&left.name, left.digest).cmp(&(&right.name, right.digest)));
        tools.dedup();
        Materials {
            name: self.project.manifest.name.get_ref().clone(),
            manifest: self.project.manifest.digest(),
            sources: self.sources.digest(),
            tools,
            build_root: self.environment.build_root.clone(),
        }
    }
}
