//! The shell that every script runs in.

use std::path::PathBuf;

use crate::config::search_path::find_program;

/// `--norc`, because bash reads start-up files when it takes its input for a network connection.
pub(super) const BASH_FLAGS: [&str; 4] = ["--norc", "-euo", "pipefail", "-c"];

pub(super) fn bash() -> PathBuf {
    find_program("bash").unwrap_or_else(|| "bash".into())
}
