//! What a run found, as data: the document that `--json` prints.

use std::collections::{BTreeMap, BTreeSet};
use std::path::PathBuf;

use serde::Serialize;

use crate::base::digest::{Digest, Fields};
use crate::base::event::StageReport;
use crate::base::tree::parents;
use crate::build::Builder;
use crate::build::seed::SeedLink;
use crate::build::stage::Stage;
use crate::build::tools::FoundTool;
use crate::exec::outside::State;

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
    /// The files outside the project's sources that its stages were seen to read or run, by folder.
    pub outside: Vec<OutsideFolder>,
    /// What `[[setup]]` built. It is trusted, not proven.
    pub setup: Option<StageReport>,
    /// The seeds that stage 0 descends from, newest first. A program on this machine is among `tools`.
    pub seeds: Vec<SeedLink>,
    /// The folder that its actions ran under.
    pub build_root: PathBuf,
}

/// The files of one folder that steps used.
#[derive(Debug, Clone, Serialize)]
#[non_exhaustive]
pub struct OutsideFolder {
    /// Absolute, or relative to the project's folder if it lies in that.
    pub folder: String,
    /// One digest for `files`.
    pub digest: Digest,
    /// The SHA-256 of each, by its path below the folder.
    pub files: BTreeMap<String, Digest>,
}

impl Builder {
    /// The sources, and the tools that `stages` used.
    pub fn materials<'a>(&self, stages: impl IntoIterator<Item = &'a Stage>) -> Materials {
        let mut stages: Vec<&Stage> = stages.into_iter().collect();
        stages.extend(self.finished_setup());
        let mut tools: Vec<FoundTool> = stages
            .iter()
            .flat_map(|stage| stage.tools.clone())
            .collect();
        tools.sort_by(|left, right| (&left.name, left.digest).cmp(&(&right.name, right.digest)));
        tools.dedup();
        Materials {
            name: self.project.manifest.name.get_ref().clone(),
            manifest: self.project.manifest.digest(),
            sources: self.sources.digest(),
            tools,
            outside: by_folder(self.outside_files(&stages)),
            setup: self.finished_setup().map(Stage::report),
            seeds: self.seed_chain().to_vec(),
            build_root: self.environment.build_root.clone(),
        }
    }

    /// The outside files that the actions of `stages` read or ran.
    pub fn outside_files(&self, stages: &[&Stage]) -> BTreeMap<String, Digest> {
        let actions = stages.iter().flat_map(|stage| &stage.actions);
        let sets: BTreeSet<Digest> = actions
            .filter_map(|finished| Some(finished.result.watched?.outside))
            .collect();
        let mut files = BTreeMap::new();
        // Each was loaded or stored by this very run.
        for outside in sets.iter().flat_map(|digest| self.outside_of(digest)) {
            for (path, state) in &outside.paths {
                if let State::Content { digest, .. } = state {
                    files.insert(path.clone(), *digest);
                }
            }
        }
        files
    }
}

/// Files go with the outermost folder that has one of them, so that `/usr/include` takes in `sys/`.
fn by_folder(files: BTreeMap<String, Digest>) -> Vec<OutsideFolder> {
    let folders: BTreeSet<&str> = files
        .keys()
        .filter_map(|path| parents(path).last())
        .collect();
    let mut groups: BTreeMap<&str, BTreeMap<String, Digest>> = BTreeMap::new();
    for (path, digest) in &files {
        let (folder, name) =
            match parents(path).find(|parent| !parent.is_empty() && folders.contains(parent)) {
                Some(folder) => (folder, &path[folder.len() + 1..]),
                None => path
                    .strip_prefix('/')
                    .map_or((".", path.as_str()), |name| ("/", name)),
            };
        groups
            .entry(folder)
            .or_default()
            .insert(name.to_owned(), *digest);
    }
    let group = |(folder, files): (&str, BTreeMap<String, Digest>)| {
        let mut fields = Fields::new("outside");
        for (name, digest) in &files {
            fields.text(name).digest(digest);
        }
        OutsideFolder {
            folder: folder.to_owned(),
            digest: fields.finish(),
            files,
        }
    };
    groups.into_iter().map(group).collect()
}
