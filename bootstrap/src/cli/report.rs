//! `--report FILE.html`

use std::fs;
use std::io::ErrorKind;
use std::path::{Path, PathBuf};
use std::sync::Arc;

use super::context::Outcome;
use super::{output_file, render};
use crate::base::error::IoContext;
use crate::base::files;
use crate::web::{self, Record};
use crate::{Error, Result};

/// The arguments of a command that can write a report.
#[derive(clap::Args)]
pub(super) struct Reported<Own: clap::Args> {
    #[command(flatten)]
    pub own: Own,
    /// Also write the run as one self-contained web page
    #[arg(long, value_name = "FILE.html", value_parser = html_file)]
    pub report: Option<PathBuf>,
}

/// The ending keeps a slip such as `verify --report bin/cc ...` from replacing a compiler.
fn html_file(text: &str) -> Result<PathBuf> {
    let path = output_file::parse(text)?;
    let ending = path.extension().unwrap_or_default().to_ascii_lowercase();
    (ending == "html" || ending == "htm")
        .then_some(path)
        .ok_or_else(|| Error::usage("the name must end in .html"))
}

pub(super) struct Report {
    file: PathBuf,
    pub record: Arc<Record>,
}

impl Report {
    pub fn new(file: &Path, task: &str, command_line: String) -> Report {
        Report {
            file: file.to_owned(),
            record: Arc::new(Record::new(task, command_line)),
        }
    }

    /// Runs the command, and writes the report however it ends.
    pub fn write_after(self, command: impl FnOnce() -> Result<Outcome>) -> Result<Outcome> {
        self.discard_earlier()?;
        let outcome = command();
        record_ending(&self.record, &outcome);
        let written = files::replace(&self.file, web::report(&self.record).as_bytes());
        outcome.and_then(|outcome| written.map(|()| outcome))
    }

    /// If this run is killed, no earlier verdict may be left to stand for it.
    fn discard_earlier(&self) -> Result<()> {
        let is_report =
            |head: &str| head.contains("<style nonce=") && head.contains("<title>Bootlace</title>");
        output_file::check(&self.file, "report", is_report)?;
        files::create_parent(&self.file)?;
        match fs::remove_file(&self.file) {
            Err(error) if error.kind() == ErrorKind::NotFound => Ok(()),
            removed => removed.cannot("replace", &self.file),
        }
    }
}

pub(super) fn record_ending(record: &Record, outcome: &Result<Outcome>) {
    match outcome {
        Ok(outcome) => record.end(outcome.code, &outcome.json),
        Err(error) => record.end(error.exit_code(), &render::error_document(error)),
    }
}
