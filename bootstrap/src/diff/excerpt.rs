//! A few side-by-side rows around the first differences between two streams of lines.

use std::collections::VecDeque;

use similar::{Algorithm, DiffOp, DiffTag};

use super::Row;

const CONTEXT: usize = 2;
const MOST_ROWS: usize = 16;
const WIDEST_ROW: usize = 160;

/// How many lines past the first difference are searched for the sides to agree again.
const WINDOW: usize = 400;

const GAP: Row = Row {
    left: None,
    right: None,
    changed: false,
};

pub struct Excerpt {
    /// How many lines are the same before the first difference.
    pub common_lines: usize,
    pub rows: Vec<Row>,
}

pub fn of(left: impl Iterator<Item = String>, right: impl Iterator<Item = String>) -> Excerpt {
    let (mut left, mut right) = (left.peekable(), right.peekable());
    let mut context = VecDeque::new();
    let mut common_lines = 0;
    while let Some(line) = left.next_if(|line| Some(line) == right.peek()) {
        right.next();
        common_lines += 1;
        context.push_back(line);
        if context.len() > CONTEXT {
            context.pop_front();
        }
    }
    let left: Vec<String> = context.iter().cloned().chain(left.take(WINDOW)).collect();
    let right: Vec<String> = context.into_iter().chain(right.take(WINDOW)).collect();
    Excerpt {
        common_lines,
        rows: rows(&left, &right),
    }
}

/// Every line of both sides.
pub fn side_by_side(left: &[String], right: &[String]) -> Vec<Row> {
    let edits = similar::capture_diff_slices(Algorithm::Myers, left, right);
    let rows = edits.iter().flat_map(|edit| rows_of(edit, left, right));
    rows.collect()
}

fn rows_of(edit: &DiffOp, left: &[String], right: &[String]) -> Vec<Row> {
    let (tag, old, new) = edit.as_tag_tuple();
    let (old, new) = (&left[old], &right[new]);
    let pairs = (0..old.len().max(new.len())).map(|i| (old.get(i), new.get(i)));
    pairs
        .map(|(old, new)| row(old, new, tag != DiffTag::Equal))
        .collect()
}

fn rows(left: &[String], right: &[String]) -> Vec<Row> {
    let edits = similar::capture_diff_slices(Algorithm::Myers, left, right);
    let mut rows = Vec::new();
    for hunk in similar::group_diff_ops(edits, CONTEXT) {
        if !rows.is_empty() {
            rows.push(GAP);
        }
        rows.extend(hunk.iter().flat_map(|edit| rows_of(edit, left, right)));
    }
    if rows.len() > MOST_ROWS {
        rows.truncate(MOST_ROWS);
        rows.pop_if(|last| *last == GAP);
        rows.push(GAP);
    }
    rows
}

/// Long lines are cut so that the place where they differ stays in view.
pub fn row(left: Option<&String>, right: Option<&String>, changed: bool) -> Row {
    let common = match (left, right) {
        (Some(left), Some(right)) if changed => {
            let pairs = left.chars().zip(right.chars());
            pairs.take_while(|(a, b)| a == b).count()
        }
        _ => 0,
    };
    let skip = if common > WIDEST_ROW * 3 / 4 {
        common - WIDEST_ROW / 4
    } else {
        0
    };
    Row {
        left: left.map(|line| clip(line, skip)),
        right: right.map(|line| clip(line, skip)),
        changed,
    }
}

fn clip(line: &str, skip: usize) -> String {
    let mut rest = line.chars().skip(skip);
    let shown: String = rest.by_ref().take(WIDEST_ROW).collect();
    let before = if skip > 0 { "…" } else { "" };
    let after = if rest.next().is_some() { "…" } else { "" };
    format!("{before}{}{after}", printable(&shown))
}

/// Escapes control characters: they would be invisible, or would steer the terminal.
pub fn printable(text: &str) -> String {
    let mut shown = String::with_capacity(text.len());
    for character in text.chars() {
        if character.is_control() && character != '\t' || character == '\u{feff}' {
            shown.extend(character.escape_default());
        } else {
            shown.push(character);
        }
    }
    shown
}
