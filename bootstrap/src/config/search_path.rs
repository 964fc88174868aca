//! The caller's `PATH`, and the programs on it.

use std::env;
use std::ffi::OsString;
use std::fs;
use std::os::unix::fs::PermissionsExt;
use std::path::{self, PathBuf};

/// The caller's `PATH`, made absolute: actions run in another folder, and must find the same programs.
pub(crate) fn search_path() -> OsString {
    let path = env::var_os("PATH").unwrap_or_else(|| "/usr/bin:/bin".into());
    env::join_paths(env::split_paths(&path).filter_map(|folder| path::absolute(folder).ok()))
        .unwrap_or(path)
}

/// The first program called `name` on `PATH`.
pub fn find_program(name: &str) -> Option<PathBuf> {
    let is_program = |path: &PathBuf| {
        fs::metadata(path)
            .is_ok_and(|file| file.is_file() && file.permissions().mode() & 0o111 != 0)
    };
    env::split_paths(&search_path())
        .map(|folder| folder.join(name))
        .find(is_program)
}
