//! `.bootlace/`, which one run uses at a time.

use std::fs::{self, File};
use std::os::unix::fs::{MetadataExt, lchown};
use std::path::{Path, PathBuf};

use walkdir::WalkDir;

use crate::base::error::{IoContext, Result};
use crate::base::files;
use crate::base::lock::{Access, lock};
use crate::config::options::Options;
use crate::config::own_files::{IGNORE_ALL, IGNORE_FILE, LOCK_FILE, is_in_store};
use crate::config::project::Project;
use crate::exec::environment::Environment;
use crate::sys;

/// The project's lock. Letting go of it gives what root wrote to the owner of the checkout.
pub(crate) struct ProjectLock {
    written: [PathBuf; 3],
    root: PathBuf,
    _file: File,
}

/// `project`, with its state under the build root if the checkout cannot take it.
pub(crate) fn with_writable_state(mut project: Project, options: &Options) -> Result<Project> {
    let state = project.state_folder();
    let lock = state.join(LOCK_FILE);
    let nearest = lock.ancestors().find(|path| path.exists());
    if !nearest.is_some_and(sys::files::may_write) {
        let build_root = project.build_root(&options.settings);
        Environment::fixed(build_root.clone()).prepare_build_root()?;
        project.move_state_to(&build_root);
        options.reporter().note(format!(
            "{} cannot be written, so {} stands in for it",
            state.display(),
            project.state_folder().display()
        ));
    }
    Ok(project)
}

pub(crate) fn lock_project(project: &Project, options: &Options) -> Result<ProjectLock> {
    let state = project.state_folder();
    files::create_folder(&state)?;
    let on_wait = || {
        options
            .reporter()
            .waiting(&state, "another run in this project");
    };
    let lock_file = state.join(LOCK_FILE);
    let lock = ProjectLock {
        _file: lock(&lock_file, Access::Exclusive, &options.cancel, on_wait)?,
        written: [
            state.clone(),
            project.store_folder(&options.settings),
            project.build_root(&options.settings),
        ],
        root: project.root.clone(),
    };
    let ignore_file = state.join(IGNORE_FILE);
    if !fs::read(&ignore_file).is_ok_and(|content| content == IGNORE_ALL) {
        fs::write(&ignore_file, IGNORE_ALL).cannot("write", &ignore_file)?;
    }
    Ok(lock)
}

impl Drop for ProjectLock {
    fn drop(&mut self) {
        let [state, store, build_root] = &self.written;
        hand_over(state, &self.root, |_| true);
        hand_over(store, &self.root, is_in_store);
        hand_over(build_root, &self.root, |_| false);
    }
}

/// After `sudo`, gives `folder`, and what `is_own` accepts in it, to the owner of `checkout`.
/// A folder that lies in no folder of that user's stays as it is.
pub(crate) fn hand_over(folder: &Path, checkout: &Path, is_own: impl Fn(&str) -> bool) {
    let Ok(owner) = fs::metadata(checkout) else {
        return;
    };
    if sys::host::user_id() != 0 || owner.uid() == 0 {
        return;
    }
    let Ok(folder) = fs::canonicalize(folder) else {
        return;
    };
    let is_owners = |path: &Path| fs::metadata(path).is_ok_and(|found| found.uid() == owner.uid());
    if !folder.ancestors().take(2).any(is_owners) {
        return;
    }
    let walk = WalkDir::new(&folder)
        .into_iter()
        .filter_entry(|found| found.depth() != 1 || is_own(&found.file_name().to_string_lossy()));
    // A file with a second name could be any file of root's.
    let is_roots = |file: fs::Metadata| file.uid() == 0 && (file.is_dir() || file.nlink() == 1);
    for found in walk.flatten() {
        if fs::symlink_metadata(found.path()).is_ok_and(is_roots) {
            // Some file systems know no owners.
            _ = lchown(found.path(), Some(owner.uid()), Some(owner.gid()));
        }
    }
}
