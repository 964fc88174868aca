//! The files beyond the sources that a verdict rests on: tools, outside files, and what was verified.

use std::collections::BTreeMap;
use std::os::unix::fs::MetadataExt;
use std::path::{Path, PathBuf};

use serde_json::Value;
use walkdir::{DirEntry, WalkDir};

/// A file's inode and change time, which no program can set. The page asks too often to hash a toolchain.
type Stamp = Option<(u64, i64, i64)>;

/// How they stood when the run ended.
#[derive(Clone, Default)]
pub(super) struct Trusted {
    stamps: BTreeMap<PathBuf, Vec<Stamp>>,
    /// What `PATH` gave for each tool's name.
    programs: BTreeMap<String, Option<PathBuf>>,
}

impl Trusted {
    /// Those that `document`, the JSON of a run in `root`, names.
    pub fn of(document: &Value, root: &Path) -> Trusted {
        let mut paths = Vec::from_iter(document["file"].as_str().map(PathBuf::from));
        let mut programs = BTreeMap::new();
        for tool in items(&document["tools"]) {
            let places = items(&tool["paths"]).filter_map(Value::as_str);
            paths.extend(places.map(PathBuf::from));
            let name = tool["name"].as_str();
            programs.extend(name.map(|name| (name.to_owned(), crate::find_program(name))));
        }
        for group in items(&document["outside"]) {
            let folder = Path::new(group["folder"].as_str().unwrap_or_default());
            let files = group["files"].as_object().into_iter().flatten();
            paths.extend(files.map(|(name, _)| folder.join(name)));
        }
        let paths = paths.into_iter().map(|path| root.join(path));
        Trusted {
            stamps: paths.map(|path| (path.clone(), stamps(&path))).collect(),
            programs,
        }
    }

    /// The paths that have been written since, and the tools that `PATH` now finds elsewhere.
    pub fn changes(&self) -> impl Iterator<Item = String> {
        let written = (self.stamps.iter())
            .filter(|(path, then)| stamps(path) != **then)
            .map(|(path, _)| format!("`{}`", path.display()));
        let moved = (self.programs.iter())
            .filter(|(name, then)| crate::find_program(name) != **then)
            .map(|(name, _)| format!("the tool `{name}`"));
        written.chain(moved)
    }
}

fn items(list: &Value) -> impl Iterator<Item = &Value> {
    list.as_array().into_iter().flatten()
}

/// Those of `path` and all below it, behind any links.
fn stamps(path: &Path) -> Vec<Stamp> {
    let entries = WalkDir::new(path).follow_links(true).sort_by_file_name();
    let stamp = |entry: Result<DirEntry, walkdir::Error>| {
        let file = entry.ok()?.path().metadata().ok()?;
        Some((file.ino(), file.ctime(), file.ctime_nsec()))
    };
    entries.into_iter().map(stamp).collect()
}
