//! The shell that every script runs in.

use std::path::PathBuf;

use crate::config::search_path::find_program;

/// `--norc`, because bash reads start-up files when it takes its input for a network connection.
pub(super) const BASH_FLAGS: [&str; 4] = ["--norc", "-euo", "pipefail", "-c"];

/// Whether these are the arguments of a step's own shell, and not of a command that starts it.
pub fn is_step_shell(arguments: &[String]) -> bool {
    arguments
        .iter()
        .skip(1)
        .take(BASH_FLAGS.len())
        .eq(BASH_FLAGS)
}

pub(super) fn bash() -> PathBuf {
    find_program("bash").unwrap_or_else(|| "bash".into())
}
