//! `bootlace diff A B`

use std::path::PathBuf;

use serde::Serialize;

use super::context::Outcome;
use crate::Result;
use crate::diff::{self, Diff, Nature};
use crate::evidence::unreadable;

#[derive(clap::Args)]
pub(super) struct Arguments {
    /// A file, a folder or an archive
    #[arg(value_name = "A")]
    left: PathBuf,
    /// The one to compare it with
    #[arg(value_name = "B")]
    right: PathBuf,
    /// Show every file and every excerpt that was kept
    #[arg(long)]
    full: bool,
}

#[derive(Serialize)]
struct Report {
    identical: bool,
    only: Vec<Nature>,
    #[serde(flatten)]
    diff: Diff,
}

pub(super) fn run(arguments: Arguments) -> Result<Outcome> {
    let diff = diff::compare(&arguments.left, &arguments.right).map_err(unreadable)?;
    let text = if arguments.full {
        format!("{diff:#}")
    } else {
        diff.to_string()
    };
    let identical = diff.is_identical();
    Ok(Outcome::new(
        identical,
        text,
        Report {
            identical,
            only: diff.only(),
            diff,
        },
    ))
}
