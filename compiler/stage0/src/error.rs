//! The one error that ends a run.

use std::fmt;

use crate::source::Position;

pub type Result<T> = std::result::Result<T, Box<Error>>;

pub struct Error {
    at: Option<Position>,
    message: String,
    notes: Vec<(Position, String)>,
}

/// Returns an error at a position, with a message formatted as by `format!`.
macro_rules! fail {
    ($at:expr, $($message:tt)+) => {
        return Err($crate::error::Error::new(Some($at), format!($($message)+)))
    };
}
pub(crate) use fail;

impl Error {
    pub fn new(at: Option<Position>, message: String) -> Box<Self> {
        Box::new(Self {
            at,
            message,
            notes: Vec::new(),
        })
    }

    pub fn moved_to(mut self: Box<Self>, at: Position) -> Box<Self> {
        self.at = Some(at);
        self
    }

    pub fn with_note(mut self: Box<Self>, at: Position, note: String) -> Box<Self> {
        self.notes.push((at, note));
        self
    }
}

impl fmt::Display for Error {
    fn fmt(&self, out: &mut fmt::Formatter) -> fmt::Result {
        match self.at {
            Some(at) => write!(out, "{at}: error: {}\n{}", self.message, at.excerpt())?,
            None => write!(out, "lace0: error: {}", self.message)?,
        }
        self.notes
            .iter()
            .try_for_each(|(at, note)| write!(out, "\n{at}: note: {note}"))
    }
}
