//! `bootlace diff A B`

use std::path::PathBuf;
use std::sync::mpsc::{self, RecvTimeoutError};
use std::thread;
use std::time::Duration;

use serde::Serialize;

use super::context::{Context, Outcome};
use crate::base::error::unreadable;
use crate::check::evidence;
use crate::diff::{self, Converter, Diff, Nature};
use crate::{Event, Result};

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
    hints: Vec<Nature>,
    #[serde(flatten)]
    diff: Diff,
}

/// `diff` needs no manifest, so one that cannot be read does not stop it.
fn converters(context: &Context) -> Result<Vec<Converter>> {
    match context.project() {
        Ok(project) => evidence::converters(&project),
        Err(error) => {
            if error.place.is_some() || context.flags.manifest.is_some() {
                let message = format!("the manifest's converters are not used: {}", error.message);
                context.observe(&Event::Note { message });
            }
            Ok(Vec::new())
        }
    }
}

pub(super) fn run(context: &Context, arguments: Arguments) -> Result<Outcome> {
    let Arguments { left, right, full } = arguments;
    let converters = converters(context)?;
    // On a thread of its own, so that Ctrl-C need not wait for large files.
    let (sender, receiver) = mpsc::channel();
    thread::spawn(move || sender.send(diff::compare_with(&left, &right, &converters)));
    let diff = loop {
        match receiver.recv_timeout(Duration::from_millis(50)) {
            Err(RecvTimeoutError::Timeout) => context.cancel.check()?,
            result => {
                break result
                    .expect("the differ does not panic")
                    .map_err(unreadable)?;
            }
        }
    };
    let text = if full {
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
            hints: diff.hints(),
            diff,
        },
    ))
}
