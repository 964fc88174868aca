//! Finds a folder whose listings follow the order in which files were created.

use std::fs;
use std::path::{Path, PathBuf};

use crate::exec::environment::Environment;
use crate::sys;

/// A file system in memory lists files by when they were created; most others go by a hash.
const MEMORY_FOLDER: &str = "/dev/shm";
const LEAST_FREE_MEMORY: u64 = 2 << 30;

/// Whether creating files in the reverse order lists them in the reverse order.
pub fn lists_by_creation(folder: &Path) -> bool {
    fs::create_dir_all(folder).is_ok() && sys::files::lists_newest_first(folder).is_some()
}

/// A folder in memory, if there is room and programs may run there.
pub fn in_memory(name: &str) -> Option<PathBuf> {
    let memory = Path::new(MEMORY_FOLDER);
    let root = memory.join(format!("bootlace-{}", sys::host::user_id()));
    let is_usable = !sys::files::forbids_programs(memory)
        && sys::files::free_space(memory).ok()?? >= LEAST_FREE_MEMORY
        && Environment::fixed(root.clone())
            .prepare_build_root()
            .is_ok();
    is_usable.then(|| root.join(name))
}
