//! Explains how two artifacts differ. This is the only part of the engine that knows file formats.
//!
//! Bytes alone decide whether two files differ. Everything else here is explanation, so a format
//! that is misread can give a poor account of a difference, but can never hide one.

mod archive;
mod binary;
mod blob;
mod excerpt;
mod file;
mod listing;
mod masks;
mod model;
mod outline;
mod packing;
mod plain;
mod render;
mod tree;

use std::io;
use std::path::Path;

pub use archive::{is_archive, unpack};
pub use binary::{is_machine_code, is_static_program};
pub use model::{Change, Diff, FileDiff, Format, Item, ItemKind, Nature, Row};

/// Compares two files, folders or archives by content and executable bit.
///
/// A folder may be compared with an archive of it. A malformed file is no error: it is compared
/// as bytes.
pub fn compare(left: &Path, right: &Path) -> io::Result<Diff> {
    Ok(Diff {
        left: left.display().to_string(),
        right: right.display().to_string(),
        files: tree::compare_paths(left, right)?,
    })
}

/// Adds the path to an I/O error, which otherwise names none.
fn at(path: &Path) -> impl Fn(io::Error) -> io::Error + '_ {
    move |error| io::Error::new(error.kind(), format!("{}: {error}", path.display()))
}
