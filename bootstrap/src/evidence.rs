//! Keeps the files that differ in one folder, for the user and for CI, and explains them.

use std::fs;
use std::path::{Path, PathBuf};

use serde::Serialize;

use crate::diff::{self, Diff};
use crate::error::{Error, ErrorKind, IoContext, Result};
use crate::files;
use crate::session::Session;
use crate::tree::{Difference, Entry, Tree};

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
        folder: PathBuf,
        [left, right]: [&Path; 2],
        sides: [&str; 2],
    ) -> Result<Evidence> {
        let mut diff = diff::compare(left, right).map_err(unreadable)?;
        [diff.left, diff.right] = sides.map(str::to_owned);
        let report = folder.join(REPORT_FILE);
        fs::write(&report, format!("{diff:#}")).cannot("write", &report)?;
        Ok(Evidence { folder, diff })
    }
}

impl Session {
    /// Removes the evidence that an earlier run of `command` kept.
    pub(crate) fn discard_evidence(&self, command: &str) -> Result<()> {
        files::remove(&self.evidence_folder(command))
    }

    /// Keeps and explains `differences`, whose files must be in the store.
    pub(crate) fn evidence(
        &self,
        name: &str,
        sides: [&str; 2],
        differences: &[Difference],
    ) -> Result<Evidence> {
        let folder = self.evidence_folder(name);
        let [left, right] = sides.map(|side| folder.join(side.replace(' ', "-")));
        let tree = |side: fn(&Difference) -> &Option<Entry>| -> Tree {
            let entry = |difference: &Difference| {
                Some((difference.path.clone(), side(difference).clone()?))
            };
            differences.iter().filter_map(entry).collect()
        };
        self.write_tree(&tree(|difference| &difference.left), &left)?;
        self.write_tree(&tree(|difference| &difference.right), &right)?;
        Evidence::explain(folder, [&left, &right], sides)
    }

    pub(crate) fn evidence_folder(&self, name: &str) -> PathBuf {
        self.project().state_folder().join(FOLDER).join(name)
    }
}

/// The differ's errors name their file already.
pub(crate) fn unreadable(error: std::io::Error) -> Error {
    Error::new(ErrorKind::Io, format!("cannot read {error}"))
}
