//! Explains how two artifacts differ. This is the only part of the engine that knows file formats.
//!
//! Bytes alone decide whether two files differ, and a ledger of every byte decides whether they
//! differ *only* in parts with a known cause. Everything else here is explanation, so a format that
//! is misread can give a poor account of a difference, but can never hide one.

mod archive;
mod binary;
mod blob;
mod bytes;
mod convert;
#[cfg(feature = "formats")]
mod dwarf;
mod excerpt;
mod file;
#[cfg(feature = "formats")]
mod java;
mod ledger;
mod listing;
mod masks;
mod model;
mod outline;
mod render;
mod splice;
mod text;
mod tree;
#[cfg(feature = "formats")]
mod wasm;

use std::fmt::Display;
use std::io;
use std::panic::{self, AssertUnwindSafe};
use std::path::Path;

pub use archive::{is_archive, unpack};
pub use binary::{is_machine_code, is_static_program};
pub use convert::Converter;
pub use model::{Change, Diff, FileDiff, Format, Item, ItemKind, Nature, Row};
pub(crate) use splice::Splicer;

use blob::Blob;
use outline::Extent;

/// Compares two files, folders or archives by content and executable bit.
///
/// A folder may be compared with an archive of it. A malformed file is no error: it is compared
/// as bytes.
pub fn compare(left: &Path, right: &Path) -> io::Result<Diff> {
    compare_with(left, right, &[])
}

/// As [`compare`], but a file that differs is explained by the first converter that applies to it.
pub fn compare_with(left: &Path, right: &Path, converters: &[Converter]) -> io::Result<Diff> {
    Ok(Diff {
        left: left.display().to_string(),
        right: right.display().to_string(),
        files: tree::compare_paths(left, right, converters)?,
    })
}

/// The functions that differ between two objects, programs, modules, classes or listings.
///
/// Each excerpt holds both versions side by side, up to 5,000 lines, and up to 1,000 functions are
/// given. There are none if the files have no format that knows functions.
pub fn functions(left: &Path, right: &Path) -> io::Result<Vec<Item>> {
    let (left, right) = (&Blob::open(left)?, &Blob::open(right)?);
    if left.same_as(right)? {
        return Ok(Vec::new());
    }
    let pair = file::Pair {
        path: "",
        left,
        right,
        extent: Extent::WholeFunctions,
    };
    let mut items = pair.explain()?.items;
    items.retain(|item| item.kind == ItemKind::Function);
    Ok(items)
}

/// Adds the path to an I/O error, which otherwise names none.
fn at(path: &Path) -> impl Fn(io::Error) -> io::Error + '_ {
    move |error| io::Error::new(error.kind(), format!("{}: {error}", path.display()))
}

fn malformed(why: impl Display) -> io::Error {
    io::Error::other(why.to_string())
}

#[cfg(not(feature = "formats"))]
fn left_out(what: &str) -> io::Error {
    io::Error::other(format!(
        "this build lacks the feature `formats`, which reads {what}"
    ))
}

/// The files come from a compiler under suspicion: no bug in reading them may cost the verdict.
fn guarded<T>(read: impl FnOnce() -> io::Result<T>) -> io::Result<T> {
    panic::catch_unwind(AssertUnwindSafe(read))
        .unwrap_or_else(|_| Err(io::Error::other("the reader failed")))
}
