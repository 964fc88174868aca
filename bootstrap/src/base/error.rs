//! Errors as data: a cause, where it lies, and the likely fix.

use std::fmt;
use std::io;
use std::path::{Path, PathBuf};

use serde::Serialize;

use crate::base::ids::ActionId;

/// The result of anything in the engine that can fail.
pub type Result<T, E = Error> = std::result::Result<T, E>;

/// Why the engine could not reach a verdict.
#[derive(Debug, Clone, Serialize)]
pub struct Error {
    /// What went wrong, broadly. It decides the exit code.
    pub kind: ErrorKind,
    /// The cause, in one sentence.
    pub message: String,
    /// The line of the manifest or settings file that is at fault.
    pub place: Option<Box<Place>>,
    /// The likely fix.
    pub help: Option<String>,
    /// The details of a failed step.
    pub failure: Option<Box<Failure>>,
}

/// The broad kinds of [`Error`].
#[derive(Debug, Clone, Copy, PartialEq, Eq, Serialize)]
#[serde(rename_all = "kebab-case")]
#[non_exhaustive]
pub enum ErrorKind {
    /// Bad usage, a bad manifest or a missing tool.
    Usage,
    /// A file could not be read or written.
    Io,
    /// The store lacks a file that a cached result names.
    Damaged,
    /// A step failed, crashed or timed out.
    Step,
    /// The run was cancelled.
    Interrupted,
}

/// A position in a file that the user wrote.
#[derive(Debug, Clone, Serialize)]
pub struct Place {
    /// The file, as the user named it.
    pub file: PathBuf,
    /// The line, from 1.
    pub line: usize,
    /// The column in characters, from 1.
    pub column: usize,
    /// The text of that line.
    pub text: String,
}

/// What a user needs to look into a failed action.
#[derive(Debug, Clone, Serialize)]
pub struct Failure {
    /// The action that failed.
    pub action: ActionId,
    /// Its `run` script.
    pub command: String,
    /// The end of its output.
    pub tail: String,
    /// The file that holds its output.
    pub log: PathBuf,
    /// A shell command that runs it again by hand.
    pub rerun: Option<String>,
}

impl Error {
    /// An error with nothing but a cause.
    pub fn new(kind: ErrorKind, message: impl Into<String>) -> Error {
        Error {
            kind,
            message: message.into(),
            place: None,
            help: None,
            failure: None,
        }
    }

    /// Bad usage, a bad manifest or a missing tool.
    pub fn usage(message: impl Into<String>) -> Error {
        Error::new(ErrorKind::Usage, message)
    }

    /// The run was cancelled.
    pub fn interrupted() -> Error {
        Error::new(ErrorKind::Interrupted, "interrupted")
    }

    /// Adds the likely fix.
    pub fn help(mut self, help: impl Into<String>) -> Error {
        self.help = Some(help.into());
        self
    }

    /// Adds the place, unless the error already has one.
    pub fn at(mut self, place: Place) -> Error {
        self.place.get_or_insert(Box::new(place));
        self
    }

    /// Suggests the one of `known` that `word` is a misspelling of, or else lists them.
    pub fn suggest<'a>(self, word: &str, known: impl IntoIterator<Item = &'a str>) -> Error {
        let known: Vec<&str> = known.into_iter().collect();
        let distance = |name: &&&str| strsim::damerau_levenshtein(&word.to_lowercase(), name);
        match known.iter().min_by_key(distance) {
            Some(name) if distance(&name) <= 2 => self.help(format!("did you mean `{name}`?")),
            Some(_) => self.help(format!("use one of: {}", known.join(", "))),
            None => self,
        }
    }

    /// The exit code of the `bootlace` command for this error.
    pub fn exit_code(&self) -> u8 {
        match self.kind {
            ErrorKind::Usage | ErrorKind::Io | ErrorKind::Damaged => 2,
            ErrorKind::Step => 3,
            ErrorKind::Interrupted => 130,
        }
    }
}

impl fmt::Display for Error {
    fn fmt(&self, formatter: &mut fmt::Formatter) -> fmt::Result {
        if let Some(place) = &self.place {
            write!(
                formatter,
                "{}:{}:{}: ",
                place.file.display(),
                place.line,
                place.column
            )?;
        }
        formatter.write_str(&self.message)
    }
}

impl std::error::Error for Error {}

/// Names the file in an I/O error.
pub(crate) trait IoContext<T> {
    /// Words the error as "cannot `verb` `path`: cause".
    fn cannot(self, verb: &str, path: &Path) -> Result<T>;
}

impl<T, E: Into<io::Error>> IoContext<T> for Result<T, E> {
    fn cannot(self, verb: &str, path: &Path) -> Result<T> {
        self.map_err(|cause| {
            let cause: io::Error = match cause.into().downcast() {
                Ok(own) => return own,
                Err(cause) => cause,
            };
            let message = format!("cannot {verb} {}: {cause}", path.display());
            let error = Error::new(ErrorKind::Io, message);
            match cause.kind() {
                io::ErrorKind::StorageFull | io::ErrorKind::QuotaExceeded => {
                    error.help("free some space (`bootlace clean` empties the store) and run again")
                }
                _ => error,
            }
        })
    }
}

pub(crate) fn changed_during_run(path: &Path) -> Error {
    Error::usage(format!("{} changed during the run", path.display())).help("run again")
}

/// For an error that names its file already.
pub(crate) fn unreadable(error: io::Error) -> Error {
    Error::new(ErrorKind::Io, format!("cannot read {error}"))
}
