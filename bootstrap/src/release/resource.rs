//! In-toto's `ResourceDescriptor`: a file, a folder, a tool or a commit, and its digests.

use std::collections::BTreeMap;

use serde::{Deserialize, Serialize};

use crate::base::digest::Digest;
use crate::base::tree::Tree;
use crate::build::seed::{SeedKind, SeedLink};
use crate::build::tools::FoundTool;

const SHA256: &str = "sha256";
const GIT_COMMIT: &str = "gitCommit";
/// The digest that `--json` gives for something that is not one file.
const OWN: &str = "bootlace";

#[derive(Serialize, Deserialize)]
pub(super) struct Resource {
    pub name: String,
    #[serde(default, skip_serializing_if = "Option::is_none")]
    uri: Option<String>,
    digest: BTreeMap<String, String>,
    #[serde(default)]
    pub annotations: Annotations,
}

#[derive(Default, Serialize, Deserialize)]
#[serde(default)]
pub(super) struct Annotations {
    #[serde(skip_serializing_if = "Option::is_none")]
    pub target: Option<String>,
    /// The stages that used this tool.
    #[serde(skip_serializing_if = "Vec::is_empty")]
    pub stages: Vec<String>,
    /// Whether steps were seen to use this file, which the manifest does not name.
    #[serde(skip_serializing_if = "std::ops::Not::not")]
    pub observed: bool,
    /// Where such a file lies, if a package put it there.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub folder: Option<String>,
    /// The SHA-256 of this stage's compiler.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub compiler: Option<Digest>,
}

impl Resource {
    pub fn file(name: &str, digest: Digest) -> Resource {
        Resource::new(name, SHA256, digest.to_string())
    }

    /// For what has no standard digest, such as several files or a command's output.
    pub fn other(name: &str, digest: Digest) -> Resource {
        Resource::new(name, OWN, digest.to_string())
    }

    pub fn folder(name: &str, files: &Tree) -> Resource {
        let mut folder = Resource::other(name, files.digest());
        let standard = dir_hash(files).map(|digest| ("dirHash".to_owned(), digest.to_string()));
        folder.digest.extend(standard);
        folder
    }

    pub fn tool(tool: &FoundTool) -> Resource {
        match tool.paths.as_slice() {
            [only] if only.is_file() => Resource::file(&tool.name, tool.digest),
            _ => Resource::other(&tool.name, tool.digest),
        }
    }

    pub fn seed(link: &SeedLink) -> Resource {
        let name = format!("seed {}", link.name);
        match (&link.commit, link.kind) {
            (Some(commit), _) => Resource::new(&name, GIT_COMMIT, commit.clone()),
            (None, SeedKind::Archive) => Resource::file(&name, link.digest),
            (None, _) => Resource::other(&name, link.digest),
        }
    }

    pub fn commit(id: String, uri: Option<String>) -> Resource {
        Resource {
            uri,
            ..Resource::new("commit", GIT_COMMIT, id)
        }
    }

    fn new(name: &str, algorithm: &str, digest: String) -> Resource {
        Resource {
            name: name.to_owned(),
            uri: None,
            digest: [(algorithm.to_owned(), digest)].into(),
            annotations: Annotations::default(),
        }
    }

    /// What the engine knows it by. Version 1 of the provenance called that `sha256` for anything.
    pub fn digest(&self) -> Option<Digest> {
        let text = self.digest.get(OWN).or_else(|| self.digest.get(SHA256))?;
        text.parse().ok()
    }
}

/// Go's hash of a folder, which in-toto has adopted. It covers regular files, and no name with a line break.
fn dir_hash(files: &Tree) -> Option<Digest> {
    let lines = files.iter().filter_map(|(path, entry)| {
        let digest = entry.digest()?;
        Some((!path.contains('\n')).then(|| format!("{digest}  {path}\n")))
    });
    lines.collect::<Option<String>>().map(Digest::of)
}
