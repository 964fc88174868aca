//! Frees the space that a project's runs have taken.

use std::fs;
use std::path::{Path, PathBuf};

use walkdir::WalkDir;

use super::state::{LOCK_FILE, lock_project};
use crate::base::error::{IoContext, Result};
use crate::base::files;
use crate::config::options::Options;
use crate::config::project::Project;
use crate::exec::local::remove_abandoned;
use crate::store::DiskStore;

/// Removes the project's stages and logs, and empties its store. Gives the bytes freed.
pub fn clean(project: &Project, options: &Options) -> Result<u64> {
    let _project_lock = lock_project(project, options)?;
    let mut freed = 0;
    // The store's folder is the user's choice, and may hold more than the store.
    let store = project.store_folder(&options.settings);
    if store.is_dir() {
        let on_wait = || {
            options
                .reporter()
                .waiting(&store, "the other runs that use the store")
        };
        let (_store_lock, content) = DiskStore::claim(&store, &options.cancel, on_wait)?;
        freed += remove(&content)?;
    }
    let build_root = project.build_root(&options.settings);
    remove_abandoned(&build_root, project.manifest.name.get_ref());
    let state = project.state_folder();
    let children: Vec<PathBuf> = fs::read_dir(&state)
        .cannot("read", &state)?
        .flatten()
        .map(|child| child.path())
        .collect();
    for child in children
        .iter()
        .filter(|child| !child.ends_with(LOCK_FILE) && !child.ends_with(".gitignore"))
    {
        freed += remove(child)?;
    }
    Ok(freed)
}

fn remove(path: &Path) -> Result<u64> {
    let entries = WalkDir::new(path)
        .follow_root_links(false)
        .into_iter()
        .flatten();
    let size = entries
        .filter_map(|entry| entry.metadata().ok())
        .filter(|file| file.is_file())
        .map(|file| file.len())
        .sum();
    files::remove(path)?;
    Ok(size)
}
