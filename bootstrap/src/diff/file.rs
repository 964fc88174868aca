//! Finds out what format two differing files have, and has that format explain them.

use std::io;
use std::panic::{self, AssertUnwindSafe};

use super::binary::{self, Binary};
use super::blob::Blob;
use super::listing::{self, Assembly, Listing, LlvmIr};
use super::{Change, FileDiff, Format, outline, plain};

/// How much of a file's start is looked at to tell its format.
const HEAD: u64 = 8 << 10;

pub fn explain(path: &str, left: &Blob, right: &Blob) -> io::Result<FileDiff> {
    let formats = (format_of(left)?, format_of(right)?);
    let mut diff = FileDiff::new(path, Change::Content);
    if formats.0 == formats.1 {
        match by_parts(formats.0, left, right, diff.clone()) {
            Ok(found) if !found.items.is_empty() || !found.only.is_empty() => return Ok(found),
            Ok(_) => {}
            Err(error) => diff.note = Some(format!("not read as {}: {error}", formats.0)),
        }
    }
    let (format, item) = if is_text(formats.0) && is_text(formats.1) {
        (Format::Text, plain::text(left, right)?)
    } else {
        (Format::Bytes, plain::bytes(left, right)?)
    };
    diff.format = Some(format);
    diff.only = item.only.clone();
    diff.items.push(item);
    Ok(diff)
}

fn by_parts(format: Format, left: &Blob, right: &Blob, mut diff: FileDiff) -> io::Result<FileDiff> {
    diff.format = Some(format);
    let compare = || match format {
        Format::LlvmIr => {
            let read = Listing::<LlvmIr>::read;
            outline::compare(&read(left)?, &read(right)?, &mut diff)
        }
        Format::Assembly => {
            let read = Listing::<Assembly>::read;
            outline::compare(&read(left)?, &read(right)?, &mut diff)
        }
        Format::Elf | Format::Pe => {
            outline::compare(&Binary::read(left)?, &Binary::read(right)?, &mut diff)
        }
        Format::Archive | Format::Text | Format::Bytes => Ok(()),
    };
    // The files come from a compiler under suspicion: no bug in reading them may cost the verdict.
    panic::catch_unwind(AssertUnwindSafe(compare))
        .unwrap_or_else(|_| Err(io::Error::other("the reader failed")))?;
    Ok(diff)
}

/// Goes by content alone, since files in a store have no names.
fn format_of(blob: &Blob) -> io::Result<Format> {
    let head = blob.read(0, HEAD)?;
    if head.contains(&0) {
        return Ok(binary::format_of(&head).unwrap_or(Format::Bytes));
    }
    Ok(listing::format_of(&String::from_utf8_lossy(&head)).unwrap_or(Format::Text))
}

fn is_text(format: Format) -> bool {
    matches!(format, Format::LlvmIr | Format::Assembly | Format::Text)
}
