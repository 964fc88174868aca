//! A manifest and the folder that it lies in.

use std::env;
use std::fs;
use std::os::unix::fs::MetadataExt;
use std::path::{Path, PathBuf};

use crate::base::digest::Digest;
use crate::base::error::{Error, IoContext, Result};
use crate::base::ids::ActionId;
use crate::config::home;
use crate::config::manifest::Manifest;
use crate::config::own_files::is_free_for_state;
use crate::config::settings::Settings;
use crate::sys::host::user_id;

/// The usual name of a manifest.
pub const MANIFEST_FILE: &str = "bootstrap.toml";
pub(crate) const STATE_FOLDER: &str = ".bootlace";
/// What stands in for git in a source archive.
pub(crate) const RECORD_FILE: &str = ".bootlace-source.json";

/// A compiler's source tree, as its manifest describes it.
#[derive(Debug, Clone)]
#[non_exhaustive]
pub struct Project {
    /// The manifest's folder, as an absolute path.
    pub root: PathBuf,
    /// The manifest's file, as an absolute path.
    pub manifest_path: PathBuf,
    /// The manifest.
    pub manifest: Manifest,
    state: PathBuf,
}

impl Project {
    /// The project of the manifest at `path`, or of the `bootstrap.toml` in that folder.
    pub fn load(path: impl AsRef<Path>) -> Result<Project> {
        let path = path.as_ref();
        let path = if path.is_dir() {
            path.join(MANIFEST_FILE)
        } else {
            path.to_owned()
        };
        let manifest = Manifest::read(&path)?;
        let folder = Path::new(".").join(&path).with_file_name("");
        let root = fs::canonicalize(&folder).cannot("read", &folder)?;
        let manifest_path = root.join(path.file_name().unwrap_or_default());
        Ok(Project {
            state: state_of(&root),
            root,
            manifest_path,
            manifest,
        })
    }

    /// The project whose `bootstrap.toml` is in the current folder or the nearest one above it.
    pub fn find() -> Result<Project> {
        Project::load(Project::find_manifest()?)
    }

    pub(crate) fn find_manifest() -> Result<PathBuf> {
        if Path::new(MANIFEST_FILE).is_file() {
            return Ok(MANIFEST_FILE.into());
        }
        let current = env::current_dir().cannot("read", Path::new("."))?;
        match current
            .ancestors()
            .map(|folder| folder.join(MANIFEST_FILE))
            .find(|path| path.is_file())
        {
            Some(path) => Ok(path),
            None => Err(Error::usage(format!(
                "there is no {MANIFEST_FILE} in {} or above it",
                current.display()
            ))
            .help("`bootlace init` writes one; `--manifest FILE` names another")),
        }
    }

    /// `.bootlace/`, which holds the finished stages, the logs and by default the store.
    pub fn state_folder(&self) -> PathBuf {
        self.state.clone()
    }

    /// Keeps the state in a folder of its own in `folder`.
    pub(crate) fn move_state_to(&mut self, folder: &Path) {
        self.state = state_in(folder, &self.root);
    }

    /// Where a path of the settings leads.
    pub(crate) fn locate(&self, path: &Path) -> PathBuf {
        self.root
            .join(home::expand(path).as_deref().unwrap_or(path))
    }

    /// The path in `.bootlace/KIND/` that belongs to `action`.
    pub(crate) fn state_path(&self, kind: &str, action: &ActionId) -> PathBuf {
        let slug = action.slug(self.manifest.name.get_ref());
        self.state_folder()
            .join(kind)
            .join(action.stage.folder_name())
            .join(slug)
    }

    /// The folder that its actions run under, with these settings.
    pub fn build_root(&self, settings: &Settings) -> PathBuf {
        settings
            .build_root
            .as_ref()
            .map_or_else(default_build_root, |root| self.locate(root))
    }

    /// The store's folder under these settings.
    pub fn store_folder(&self, settings: &Settings) -> PathBuf {
        settings.store.as_ref().map_or_else(
            || self.state_folder().join("store"),
            |store| self.locate(store),
        )
    }
}

/// `.bootlace` may be a link to a larger disk, or a mount, where the user has a `test` or `logs` too.
fn state_of(root: &Path) -> PathBuf {
    let state = root.join(STATE_FOLDER);
    let device = |path: &Path| fs::metadata(path).ok().map(|folder| folder.dev());
    // One that is missing is no mount, though another run may be creating it just now.
    let is_mount = device(&state).is_some_and(|own| Some(own) != device(root));
    let is_elsewhere = state.is_symlink() || is_mount;
    match is_elsewhere && !is_free_for_state(&state) {
        true => state_in(&state, root),
        false => state,
    }
}

fn state_in(folder: &Path, root: &Path) -> PathBuf {
    let checkout = Digest::of(root.as_os_str().as_encoded_bytes());
    folder.join(format!("state-{}", checkout.short()))
}

fn default_build_root() -> PathBuf {
    // Some makefiles break on a space.
    let is_plain = |folder: &PathBuf| {
        folder
            .to_str()
            .is_some_and(|text| !text.contains(char::is_whitespace))
    };
    let temporary = fs::canonicalize(env::temp_dir())
        .ok()
        .filter(is_plain)
        .unwrap_or_else(|| "/tmp".into());
    temporary.join(format!("bootlace-{}", user_id()))
}
