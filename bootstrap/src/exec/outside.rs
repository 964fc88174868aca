//! What an action depended on outside its folder. Its result holds only while all of that is as it was.

use std::collections::BTreeMap;
use std::ffi::OsString;
use std::fs::{self, Metadata};
use std::os::unix::fs::MetadataExt;
use std::path::Path;

use serde::{Deserialize, Serialize};

use crate::base::digest::{Digest, Fields};
use crate::base::scan::FileDigests;
use crate::config::search_path::find_program;

/// Paths have their links resolved, and the links are listed too. Those in the project's folder are
/// relative to it, so that another checkout can use the result.
#[derive(Debug, Default, Serialize, Deserialize)]
pub struct Outside {
    pub paths: BTreeMap<String, State>,
    /// What a search on `PATH` found for each name. The text of `PATH` itself is not keyed.
    pub programs: BTreeMap<String, Option<String>>,
}

/// As much of a path as the action could tell.
#[derive(Debug, Clone, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "kebab-case")]
pub enum State {
    Absent,
    Link(String),
    Folder,
    /// A folder that was listed, with a digest of its names.
    Listing(Digest),
    /// A file that was read or run.
    Content {
        digest: Digest,
        executable: bool,
    },
    /// A file that was only asked about.
    File {
        size: u64,
        executable: bool,
    },
    /// A socket, a named pipe or a device; or a file that the action then wrote.
    Present,
}

/// How closely a path was looked at.
#[derive(Debug, Clone, Copy, PartialEq, Eq, PartialOrd, Ord, Hash)]
#[cfg_attr(feature = "remote", derive(Serialize, Deserialize))]
pub enum Depth {
    Presence,
    Attributes,
    Content,
}

/// Paths and names of programs to look at, spelt as in [`Outside`].
#[derive(Clone, Default)]
#[cfg_attr(feature = "remote", derive(Serialize, Deserialize))]
pub struct Survey {
    pub paths: Vec<(String, Depth)>,
    pub programs: Vec<String>,
}

/// What a machine has for each item of a [`Survey`].
#[cfg_attr(feature = "remote", derive(Serialize, Deserialize))]
pub struct Findings {
    pub paths: Vec<State>,
    pub programs: Vec<Option<String>>,
}

#[cfg(feature = "remote")]
impl Survey {
    pub fn take(&self, root: &Path, hashes: &impl FileDigests) -> Findings {
        let state = |(path, depth): &(String, Depth)| State::at(&root.join(path), *depth, hashes);
        let programs = self.programs.iter().map(|name| search(name, root));
        Findings {
            paths: self.paths.iter().map(state).collect(),
            programs: programs.collect(),
        }
    }
}

#[cfg(feature = "remote")]
impl Findings {
    pub fn answers(&self, survey: &Survey) -> bool {
        (self.paths.len(), self.programs.len()) == (survey.paths.len(), survey.programs.len())
    }
}

impl State {
    /// The state of `path` now.
    pub fn at(path: &Path, depth: Depth, hashes: &impl FileDigests) -> State {
        let metadata = fs::symlink_metadata(path).ok();
        State::of(path, metadata.as_ref(), depth, hashes)
    }

    /// The state of `path`, of which `metadata` was read without following a link.
    pub fn of(
        path: &Path,
        metadata: Option<&Metadata>,
        depth: Depth,
        hashes: &impl FileDigests,
    ) -> State {
        let Some(metadata) = metadata else {
            return State::Absent;
        };
        let (executable, has_content) = (metadata.mode() & 0o111 != 0, depth == Depth::Content);
        if metadata.is_symlink() {
            State::Link(
                fs::read_link(path)
                    .unwrap_or_default()
                    .to_string_lossy()
                    .into_owned(),
            )
        } else if metadata.is_dir() {
            has_content
                .then(|| listing(path))
                .flatten()
                .map_or(State::Folder, State::Listing)
        } else if !metadata.is_file() || depth == Depth::Presence {
            State::Present
        } else if has_content && let Ok(digest) = hashes.digest(path, metadata) {
            State::Content { digest, executable }
        } else {
            State::File {
                size: metadata.len(),
                executable,
            }
        }
    }

    pub fn depth(&self) -> Depth {
        match self {
            State::Listing(_) | State::Content { .. } => Depth::Content,
            State::Present => Depth::Presence,
            _ => Depth::Attributes,
        }
    }
}

fn listing(folder: &Path) -> Option<Digest> {
    let children = fs::read_dir(folder).ok()?.flatten();
    let mut children: Vec<(OsString, bool)> = children
        .map(|child| {
            (
                child.file_name(),
                child.file_type().is_ok_and(|kind| kind.is_dir()),
            )
        })
        .collect();
    children.sort();
    let mut fields = Fields::new("listing");
    for (name, is_folder) in children {
        fields
            .text(&name.to_string_lossy())
            .text(if is_folder { "/" } else { "" });
    }
    Some(fields.finish())
}

/// `path` as [`Outside`] spells it, for the project in the folder `root`.
pub fn spell(path: &Path, root: &Path) -> String {
    path.strip_prefix(root)
        .unwrap_or(path)
        .to_string_lossy()
        .into_owned()
}

/// What a search on `PATH` finds now.
pub fn search(name: &str, root: &Path) -> Option<String> {
    let found = find_program(name)?;
    let folder = fs::canonicalize(found.parent()?).ok()?;
    Some(spell(&folder.join(name), root))
}
