//! The list of what one project has installed under a prefix: `share/bootlace/NAME.json`.

use std::collections::BTreeSet;
use std::fs;
use std::path::{Path, PathBuf};

use serde::{Deserialize, Serialize};

use crate::base::digest::Digest;
use crate::base::error::{Error, IoContext, Result};
use crate::base::files;
use crate::base::pattern::relative_path;
use crate::base::tree::Tree;
use crate::config::manifest::Manifest;

pub(super) const FOLDER: &str = "share/bootlace";
const VERSION: u32 = 2;

/// Version 1 has only `version` and `files`.
#[derive(Default, Serialize, Deserialize)]
pub(super) struct Receipt {
    version: u32,
    #[serde(default)]
    project: String,
    pub files: Tree,
    /// The files of an installation that has begun. Each may or may not be in place.
    #[serde(default)]
    pub pending: Tree,
    /// The folders that installations have made.
    #[serde(default)]
    pub folders: BTreeSet<String>,
    #[serde(skip)]
    pub path: PathBuf,
    /// The receipt of version 1 that this one replaces, if that has another name.
    #[serde(skip)]
    earlier: Option<PathBuf>,
}

impl Receipt {
    /// The project's receipt; an empty one if it has installed nothing here.
    pub fn load(prefix: &Path, manifest: &Manifest) -> Result<Receipt> {
        let project = manifest.name.get_ref();
        let plain = files::plain_name(project);
        let in_folder = |name: &str| prefix.join(FOLDER).join(format!("{name}.json"));
        // `plain_name` gives one name for many, and version 1 used it alone.
        let is_unique = plain.len() < files::PLAIN_NAME_LENGTH && !plain.contains('_');
        let (path, shared) = match is_unique {
            true => (in_folder(&plain), None),
            false => (
                in_folder(&format!("{plain}-{}", Digest::of(project).short())),
                Some(in_folder(&plain)),
            ),
        };
        let compiler = relative_path(manifest.compiler.get_ref())?;
        let is_ours = |receipt: &Receipt| receipt.files.get(&compiler).is_some();
        let (receipt, earlier) = match path.exists() {
            true => (Receipt::read(&path)?, None),
            false => shared
                .and_then(|shared| {
                    Some((Receipt::read(&shared).ok().filter(is_ours)?, Some(shared)))
                })
                .unwrap_or_default(),
        };
        Ok(Receipt {
            version: VERSION,
            project: project.clone(),
            path,
            earlier,
            ..receipt
        })
    }

    fn read(path: &Path) -> Result<Receipt> {
        let unreadable = |cause: String| {
            Error::usage(format!(
                "the receipt {} cannot be read: {cause}",
                path.display()
            ))
            .help("remove it, and install with --force")
        };
        let receipt: Receipt = serde_json::from_slice(&fs::read(path).cannot("read", path)?)
            .map_err(|cause| unreadable(cause.to_string()))?;
        if receipt.version > VERSION {
            let cause = format!("its version is {}", receipt.version);
            return Err(unreadable(cause).help("use a newer bootlace"));
        }
        for listed in receipt.paths().chain(&receipt.folders) {
            relative_path(listed).map_err(|error| unreadable(error.message))?;
        }
        Ok(receipt)
    }

    pub fn paths(&self) -> impl Iterator<Item = &String> {
        let entries = self.files.iter().chain(self.pending.iter());
        entries.map(|(path, _)| path)
    }

    pub fn exists(&self) -> bool {
        self.path.exists() || self.earlier.is_some()
    }

    /// The files that other projects have installed under the same prefix.
    pub fn files_of_others(&self) -> BTreeSet<String> {
        let folder = self.path.with_file_name("");
        let paths = files::names_in(&folder)
            .into_iter()
            .map(|name| folder.join(name));
        paths
            .filter(|path| *path != self.path && Some(path) != self.earlier.as_ref())
            .filter_map(|path| Receipt::read(&path).ok())
            .flat_map(|receipt| receipt.paths().cloned().collect::<Vec<_>>())
            .collect()
    }

    pub fn save(&self) -> Result<()> {
        let text = format!("{:#}\n", serde_json::json!(self));
        files::replace(&self.path, text.as_bytes())?;
        files::set_mode(&self.path, 0o644)?;
        self.earlier.as_deref().map_or(Ok(()), files::remove)
    }

    pub fn remove(&self) -> Result<()> {
        files::remove(&self.path)?;
        self.earlier.as_deref().map_or(Ok(()), files::remove)
    }
}
