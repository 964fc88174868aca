//! Differences in files of no known format: lines for text, the first offset for the rest.

use std::io;

use super::blob::Blob;
use super::masks::{self, Likeness};
use super::{Change, Item, ItemKind, Nature, excerpt};

const BYTES_PER_ROW: u64 = 16;

pub fn text(left: &Blob, right: &Blob) -> io::Result<Item> {
    let only = match masks::likeness(left.lines(), right.lines()) {
        // The lines do not show it, as with a missing last newline.
        Likeness::Same => return bytes(left, right),
        Likeness::Only(natures) => natures,
        Likeness::Different if same_lines_in_any_order(left, right) => vec![Nature::Order],
        Likeness::Different => Vec::new(),
    };
    let excerpt = excerpt::of(left.lines(), right.lines());
    Ok(Item {
        kind: ItemKind::Other,
        name: format!("line {}", excerpt.common_lines + 1),
        change: Change::Content,
        only,
        excerpt: excerpt.rows,
    })
}

fn same_lines_in_any_order(left: &Blob, right: &Blob) -> bool {
    left.len() == right.len()
        && masks::unordered_digest(left.lines()) == masks::unordered_digest(right.lines())
}

pub fn bytes(left: &Blob, right: &Blob) -> io::Result<Item> {
    let offset = left.first_difference(right)?.unwrap_or(0);
    let first_row = (offset / BYTES_PER_ROW).saturating_sub(1);
    let mut rows = Vec::new();
    for start in (first_row..first_row + 4).map(|row| row * BYTES_PER_ROW) {
        let (left, right) = (dump(left, start)?, dump(right, start)?);
        if left.is_some() || right.is_some() {
            rows.push(excerpt::row(left.as_ref(), right.as_ref(), left != right));
        }
    }
    let mut name = format!("offset {offset:#x}");
    if left.len() != right.len() {
        name += &format!(", of {} and {} bytes", left.len(), right.len());
    }
    Ok(Item {
        kind: ItemKind::Other,
        name,
        change: Change::Content,
        only: Vec::new(),
        excerpt: rows,
    })
}

fn dump(blob: &Blob, start: u64) -> io::Result<Option<String>> {
    let bytes = blob.read(start, BYTES_PER_ROW)?;
    let shown = |&byte: &u8| match byte {
        b' '..=b'~' => char::from(byte),
        _ => '.',
    };
    let letters: String = bytes.iter().map(shown).collect();
    Ok((!bytes.is_empty()).then(|| format!("{start:08x}  {:47}  {letters}", hex(&bytes))))
}

pub fn hex(bytes: &[u8]) -> String {
    let pairs: Vec<String> = bytes.iter().map(|byte| format!("{byte:02x}")).collect();
    pairs.join(" ")
}
