//! One user's choices for one checkout: `bootlace.local.toml`, beside the manifest.

use std::collections::BTreeMap;
use std::num::NonZeroUsize;
use std::path::{Path, PathBuf};

use serde::{Deserialize, Serialize};

use crate::document::{Document, FORMAT_VERSION};
use crate::error::{Error, Result};
use crate::files;

/// The name of the settings file.
pub const SETTINGS_FILE: &str = "bootlace.local.toml";

/// Choices that are the user's and not the project's. Relative paths start at the manifest's folder.
#[derive(Debug, Clone, Default, PartialEq, Serialize, Deserialize)]
#[serde(default, deny_unknown_fields, rename_all = "kebab-case")]
#[non_exhaustive]
pub struct Settings {
    #[serde(skip_serializing)]
    version: Option<i64>,
    /// The targets to cross-build for.
    #[serde(skip_serializing_if = "Vec::is_empty")]
    pub targets: Vec<String>,
    /// The profile whose overrides hold.
    pub profile: Option<String>,
    /// How many actions run at once; by default, one for each processor.
    pub jobs: Option<NonZeroUsize>,
    /// The folder to install into.
    pub prefix: Option<PathBuf>,
    /// The store's folder; by default `.bootlace/store`.
    pub store: Option<PathBuf>,
    /// The size that the store is kept under, in mebibytes.
    pub store_limit_mb: Option<u64>,
    /// The folder that actions run under.
    pub build_root: Option<PathBuf>,
    /// Values for the manifest's variables.
    #[serde(skip_serializing_if = "BTreeMap::is_empty")]
    pub variables: BTreeMap<String, String>,
}

impl Settings {
    /// The settings of the project in the folder `root`: the defaults, if it has no settings file.
    pub fn load(root: &Path) -> Result<Settings> {
        let path = root.join(SETTINGS_FILE);
        if !path.exists() {
            return Ok(Settings::default());
        }
        Ok(Settings {
            version: None,
            ..Document::read(&path)?.parse()?
        })
    }

    /// Writes the settings file of the project in the folder `root`.
    pub fn save(&self, root: &Path) -> Result<()> {
        let text = toml::to_string(self)
            .map_err(|error| Error::usage(format!("cannot save the settings: {error}")))?;
        files::replace(
            &root.join(SETTINGS_FILE),
            format!("version = {FORMAT_VERSION}\n{text}").as_bytes(),
        )
    }
}
