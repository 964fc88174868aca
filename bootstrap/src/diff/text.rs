//! Differences in text of no known format. Any line may matter, and so may their order, so there
//! are only hints.

use std::io;

use super::blob::Blob;
use super::masks::{self, Likeness};
use super::{FileDiff, Item, Nature, bytes, excerpt};

/// Fills in `diff`.
pub fn compare(left: &Blob, right: &Blob, diff: &mut FileDiff) -> io::Result<()> {
    diff.hints = match masks::likeness(left.lines(), right.lines()) {
        // The lines do not show it, as with a missing last newline.
        Likeness::Same => return bytes::compare(left, right, diff),
        Likeness::Resembles(natures) => natures,
        Likeness::Different if same_lines_in_any_order(left, right) => vec![Nature::Order],
        Likeness::Different => Vec::new(),
    };
    let excerpt = excerpt::of(left.lines(), right.lines());
    diff.items.push(Item {
        hints: diff.hints.clone(),
        ..Item::other(&format!("line {}", excerpt.common_lines + 1), excerpt.rows)
    });
    Ok(())
}

fn same_lines_in_any_order(left: &Blob, right: &Blob) -> bool {
    left.len() == right.len()
        && masks::unordered_digest(left.lines()) == masks::unordered_digest(right.lines())
}
