//! Keeps the files that differ in one folder, for the user and for CI, and explains them.

use std::fs;
use std::path::{Path, PathBuf};

use serde::Serialize;

use crate::base::error::{IoContext, Result, unreadable};
use crate::base::files;
use crate::base::tree::{Difference, Entry, Tree};
use crate::build::Builder;
use crate::config::manifest::Convert;
use crate::config::project::Project;
use crate::diff::{self, Converter, Diff};

const FOLDER: &str = "differences";
const REPORT_FILE: &str = "diff.txt";

/// Files that differ: how, and where both versions are kept.
#[derive(Debug, Clone, Serialize)]
#[non_exhaustive]
pub struct Evidence {
    /// It holds a folder for each side, with the differing files alone, and the full `diff.txt`.
    pub folder: PathBuf,
    /// How they differ.
    pub diff: Diff,
}

impl Evidence {
    /// Compares two paths, and writes the full account into `folder`.
    pub(crate) fn explain(
        project: &Project,
        folder: PathBuf,
        [left, right]: [&Path; 2],
        sides: [&str; 2],
    ) -> Result<Evidence> {
        let mut diff =
            diff::compare_with(left, right, &converters(project)?).map_err(unreadable)?;
        [diff.left, diff.right] = sides.map(str::to_owned);
        let report = folder.join(REPORT_FILE);
        fs::write(&report, format!("{diff:#}")).cannot("write", &report)?;
        Ok(Evidence { folder, diff })
    }
}

/// The manifest's `[[convert]]` tables.
pub fn converters(project: &Project) -> Result<Vec<Converter>> {
    let converter = |convert: &Convert| {
        let applies = convert.matcher(&project.manifest)?;
        Ok(Converter::new(
            applies,
            convert.run.get_ref(),
            &project.root,
        ))
    };
    project.manifest.convert.iter().map(converter).collect()
}

/// Removes the evidence that an earlier run of `command` kept.
pub fn discard(project: &Project, command: &str) -> Result<()> {
    files::remove(&folder(project, command))
}

/// Keeps and explains `differences`, whose files must be in the store.
pub fn keep(
    builder: &Builder,
    name: &str,
    sides: [&str; 2],
    differences: &[Difference],
) -> Result<Evidence> {
    let folder = folder(&builder.project, name);
    let [left, right] = sides.map(|side| folder.join(side.replace(' ', "-")));
    let tree = |side: fn(&Difference) -> &Option<Entry>| -> Tree {
        let entry =
            |difference: &Difference| Some((difference.path.clone(), side(difference).clone()?));
        differences.iter().filter_map(entry).collect()
    };
    builder.write_tree(&tree(|difference| &difference.left), &left)?;
    builder.write_tree(&tree(|difference| &difference.right), &right)?;
    Evidence::explain(&builder.project, folder, [&left, &right], sides)
}

pub fn folder(project: &Project, name: &str) -> PathBuf {
    project.state_folder().join(FOLDER).join(name)
}
