//! What the page shows of the disk: the release in `dist/`, and completions for a path.

use std::fs;

use serde_json::{Value, json};

use crate::Project;
use crate::base::files::names_in;
use crate::config::own_files::{DIST_FOLDER, SUMS_FILE};

const MOST_COMPLETIONS: usize = 50;

/// The archives that the file of checksums lists, whichever run wrote them.
pub(super) fn archives(project: &Project) -> Vec<Value> {
    let folder = project.root.join(DIST_FOLDER);
    let sums = fs::read_to_string(folder.join(SUMS_FILE)).unwrap_or_default();
    let archive = |line: &str| {
        let (digest, name) = line.split_once("  ")?;
        let size = fs::metadata(folder.join(name)).ok()?.len();
        Some(json!({ "name": name, "digest": digest, "size": size }))
    };
    sums.lines().filter_map(archive).collect()
}

/// The paths that start with `typed`. A browser's own file dialog would not tell the page a path.
pub(super) fn complete(project: &Project, typed: &str) -> Vec<String> {
    let (above, start) = typed.split_at(typed.rfind('/').map_or(0, |slash| slash + 1));
    let folder = project.locate(above.as_ref());
    let names = names_in(&folder).into_iter();
    let fitting = names.filter(|name| name.starts_with(start));
    let completion = |name: String| {
        let slash = if folder.join(&name).is_dir() { "/" } else { "" };
        format!("{above}{name}{slash}")
    };
    fitting.take(MOST_COMPLETIONS).map(completion).collect()
}
