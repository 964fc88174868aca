//! `.bootlace/`, which one run uses at a time.

use std::fs::{self, File};

use crate::base::error::{IoContext, Result};
use crate::base::files;
use crate::base::lock::{Access, lock};
use crate::config::options::Options;
use crate::config::project::Project;

pub const LOCK_FILE: &str = "lock";

pub(crate) fn lock_project(project: &Project, options: &Options) -> Result<File> {
    let state = project.state_folder();
    files::create_folder(&state)?;
    let lock = lock(
        &state.join(LOCK_FILE),
        Access::Exclusive,
        &options.cancel,
        || {
            options
                .reporter()
                .waiting(&state, "another run in this project");
        },
    )?;
    let ignore_file = state.join(".gitignore");
    if !fs::read(&ignore_file).is_ok_and(|content| content == b"*\n") {
        fs::write(&ignore_file, "*\n").cannot("write", &ignore_file)?;
    }
    Ok(lock)
}
