//! Frees the space that a project's runs have taken.

use std::path::{Path, PathBuf};

use serde::Serialize;
use walkdir::WalkDir;

use super::state::{lock_project, with_writable_state};
use crate::base::error::Result;
use crate::base::files;
use crate::config::options::Options;
use crate::config::own_files::{IGNORE_FILE, LOCK_FILE, is_in_state};
use crate::config::project::Project;
use crate::exec::local::remove_abandoned;
use crate::store::DiskStore;

/// What [`clean_up`] removed, or would remove.
#[derive(Debug, Clone, Default, Serialize)]
#[non_exhaustive]
pub struct Cleaning {
    /// The size of all that it removed.
    pub freed_bytes: u64,
    /// The files and folders that it removed.
    pub removed: Vec<Removal>,
    /// What lies in the state folder and is not Bootlace's.
    pub kept: Vec<PathBuf>,
}

/// A file or a folder that Bootlace wrote.
#[derive(Debug, Clone, Serialize)]
#[non_exhaustive]
pub struct Removal {
    /// Where it lay.
    pub path: PathBuf,
    /// The size of its files.
    pub bytes: u64,
}

/// Removes the project's stages and logs, and empties its store. Gives the bytes freed.
pub fn clean(project: &Project, options: &Options) -> Result<u64> {
    clean_up(project, options, false).map(|cleaning| cleaning.freed_bytes)
}

/// The same, with a list of what went. With `dry_run`, nothing is removed.
pub fn clean_up(project: &Project, options: &Options, dry_run: bool) -> Result<Cleaning> {
    let project = &with_writable_state(project.clone(), options)?;
    let _project_lock = lock_project(project, options)?;
    let mut cleaning = Cleaning::default();
    // The store's folder is the user's choice, and may hold more than the store.
    let default_store = project.store_folder(&Default::default());
    let mut stores = vec![project.store_folder(&options.settings), default_store];
    stores.dedup();
    for store in stores.iter().filter(|store| store.is_dir()) {
        let on_wait = || {
            options
                .reporter()
                .waiting(store, "the other runs that use the store")
        };
        let (_store_lock, content) = DiskStore::claim(store, &options.cancel, on_wait)?;
        cleaning.remove(&content, dry_run)?;
    }
    let state = project.state_folder();
    for name in files::names_in(&state) {
        let path = state.join(&name);
        if is_in_state(&name) && !path.is_symlink() {
            cleaning.remove(&path, dry_run)?;
        } else if ![LOCK_FILE, IGNORE_FILE].contains(&name.as_str()) && !stores.contains(&path) {
            cleaning.kept.push(path);
        }
    }
    if !dry_run {
        let build_root = project.build_root(&options.settings);
        remove_abandoned(&build_root, project.manifest.name.get_ref());
    }
    Ok(cleaning)
}

impl Cleaning {
    fn remove(&mut self, path: &Path, dry_run: bool) -> Result<()> {
        if !path.exists() {
            return Ok(());
        }
        let bytes = WalkDir::new(path)
            .follow_root_links(false)
            .into_iter()
            .filter_map(|entry| entry.ok()?.metadata().ok())
            .filter(|file| file.is_file())
            .map(|file| file.len())
            .sum();
        if !dry_run {
            files::remove(path)?;
        }
        self.freed_bytes += bytes;
        let path = path.to_owned();
        self.removed.push(Removal { path, bytes });
        Ok(())
    }
}
