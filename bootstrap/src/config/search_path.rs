//! The caller's `PATH`, and the programs on it.

use std::env;
use std::ffi::OsString;
use std::path::{self, PathBuf};

/// The caller's `PATH`, made absolute: actions run in another folder, and must find the same programs.
pub(crate) fn search_path() -> OsString {
    let path = env::var_os("PATH").unwrap_or_else(|| "/usr/bin:/bin".into());
    env::join_paths(env::split_paths(&path).filter_map(|folder| path::absolute(folder).ok()))
        .unwrap_or(path)
}

/// The first program called `name` on `PATH`.
pub fn find_program(name: &str) -> Option<PathBuf> {
    which::which_in_global(name, Some(search_path()))
        .ok()?
        .next()
}
