//! One user's choices for one checkout: `bootlace.local.toml`, beside the manifest.

use std::collections::BTreeMap;
use std::fmt::Display;
use std::fs;
use std::iter;
use std::num::{NonZeroU32, NonZeroUsize};
use std::path::{Path, PathBuf};

use serde::{Deserialize, Serialize};
use toml_edit::{DocumentMut, TableLike, Value};

use crate::base::error::{Error, IoContext, Result};
use crate::base::files;
use crate::config::document::{Document, FORMAT_VERSION};
use crate::config::home;

/// The name of the settings file.
pub const SETTINGS_FILE: &str = "bootlace.local.toml";
const MOST_LINKS: usize = 40;

/// Choices that are the user's and not the project's. Relative paths start at the manifest's
/// folder, and `~/` is the home folder.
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
    /// The server that results are shared through: `grpc://HOST:PORT`, or `grpcs://` for TLS.
    pub remote_cache: Option<String>,
    /// The server that runs actions, and is also the cache if none is named.
    pub remote_executor: Option<String>,
    /// How many actions it is given at once.
    pub remote_jobs: Option<NonZeroUsize>,
    /// The `bootlace` program that its workers run.
    pub remote_watcher: Option<PathBuf>,
    /// The instance name that the server expects.
    pub remote_instance: Option<String>,
    /// Takes results from the remote cache, and sends it none.
    pub remote_read_only: Option<bool>,
    /// The seconds that a server may be silent before the run goes on without it.
    pub remote_timeout: Option<NonZeroU32>,
    /// A file of headers for the server, one `NAME: VALUE` to a line.
    pub remote_header_file: Option<PathBuf>,
    /// The certificates that TLS trusts in place of the system's, in PEM form.
    pub remote_ca_file: Option<PathBuf>,
    /// The certificate that this client shows to the server, in PEM form.
    pub remote_client_certificate: Option<PathBuf>,
    /// Its private key, in PEM form.
    pub remote_client_key: Option<PathBuf>,
    /// Properties that a worker must have. They beat the manifest's.
    #[serde(skip_serializing_if = "BTreeMap::is_empty")]
    pub remote_platform: BTreeMap<String, String>,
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
        let settings: Settings = Document::read(&path)?.parse()?;
        let folders = [&settings.prefix, &settings.store, &settings.build_root];
        for folder in folders.into_iter().flatten() {
            home::expand(folder).map_err(|error| Error {
                message: format!("in {SETTINGS_FILE}, {}", error.message),
                ..error
            })?;
        }
        Ok(Settings {
            version: None,
            ..settings
        })
    }

    /// Writes the settings file of the project in the folder `root`, and keeps the user's comments.
    pub fn save(&self, root: &Path) -> Result<()> {
        let path = root.join(SETTINGS_FILE);
        let text = toml::to_string(self).map_err(cannot_save)?;
        let wanted: DocumentMut = format!("version = {FORMAT_VERSION}\n{text}")
            .parse()
            .map_err(cannot_save)?;
        let old = match path.exists() {
            true => fs::read_to_string(&path).cannot("read", &path)?,
            false => String::new(),
        };
        let mut document: DocumentMut = old.parse().map_err(cannot_save)?;
        assign(document.as_table_mut(), wanted.as_table());
        let new = written_like(&old, document.to_string());
        files::replace(&behind_links(path), new.as_bytes())
    }
}

/// `new` with the byte order mark and the line ends of `old`.
fn written_like(old: &str, mut new: String) -> String {
    if old.contains("\r\n") {
        new = new.replace("\r\n", "\n").replace('\n', "\r\n");
    }
    if old.starts_with('\u{feff}') {
        new.insert(0, '\u{feff}');
    }
    new
}

/// The file may be a link to one that several checkouts share, and that need not exist yet.
fn behind_links(path: PathBuf) -> PathBuf {
    let target = |link: &PathBuf| Some(link.parent()?.join(fs::read_link(link).ok()?));
    let chain = iter::successors(Some(path), target).take(MOST_LINKS);
    chain.last().expect("it starts with `path`")
}

fn cannot_save(cause: impl Display) -> Error {
    Error::usage(format!("cannot save the settings: {cause}"))
}

/// Gives `table` the keys and values of `wanted`, and leaves the text around those that it has.
fn assign(table: &mut dyn TableLike, wanted: &dyn TableLike) {
    let keys: Vec<String> = table.iter().map(|(key, _)| key.to_owned()).collect();
    for key in keys.iter().filter(|key| !wanted.contains_key(key)) {
        table.remove(key);
    }
    for (key, new) in wanted.iter() {
        let old = table.entry(key).or_insert(new.clone());
        if let (Some(old), Some(new)) = (old.as_table_like_mut(), new.as_table_like()) {
            assign(old, new);
        } else if let (Some(old), Some(new)) = (old.as_value_mut(), new.as_value())
            && !is_same(old, new)
        {
            let decor = old.decor().clone();
            *old = new.clone();
            *old.decor_mut() = decor;
        }
    }
}

/// Whether they mean the same, however they are written.
fn is_same(old: &Value, new: &Value) -> bool {
    let meaning = |value: &Value| {
        value
            .clone()
            .decorated("", "")
            .to_string()
            .parse::<toml::Value>()
    };
    meaning(old) == meaning(new)
}
