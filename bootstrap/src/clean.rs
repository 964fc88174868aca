//! Frees the space that a project's runs have taken.

use std::fs;
use std::path::{Path, PathBuf};

use walkdir::WalkDir;

use crate::error::{IoContext, Result};
use crate::files;
use crate::project::Project;
use crate::run::remove_abandoned;
use crate::session::{LOCK_FILE, Options, lock_project};
use crate::store::Store;

/// Removes the project's stages and logs, and empties its store. Gives the bytes freed.
pub fn clean(project: &Project, options: &Options) -> Result<u64> {
    let _project_lock = lock_project(project, options)?;
    let mut freed = 0;
    // The store's folder is the user's choice, and may hold more than the store.
    let store = project.store_folder(&options.settings);
    if store.is_dir() {
        let on_wait = || options.note("waiting for the other runs that use the store");
        let (_store_lock, content) = Store::claim(&store, &options.cancel, on_wait)?;
        freed += remove(&content)?;
    }
    let build_root = project.surroundings(&options.settings).build_root;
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
