//! Outlines of code in text form. Only the parts' places are kept; their lines are read again.

pub mod assembly;
pub mod llvm;

use std::collections::HashMap;
use std::io;
use std::ops::Range;

pub use assembly::Assembly;
pub use llvm::LlvmIr;

use super::blob::Blob;
use super::outline::{Content, MOST_PARTS, Outline, Part, Role};
use super::{Format, ItemKind, Nature, masks};

/// A numbered constant up to this long is shown in place of its number, which shifts with any edit.
const LONGEST_INLINED: usize = 400;

const DEBUG_PART: usize = 0;
const FILE_NAME_PART: usize = 1;

/// The text must also start as a listing does, since scripts and style sheets have such lines too.
pub fn format_of(head: &str) -> Option<Format> {
    if LlvmIr::starts(head) && head.lines().any(LlvmIr::is_telltale) {
        Some(Format::LlvmIr)
    } else if Assembly::starts(head) && head.lines().any(Assembly::is_telltale) {
        Some(Format::Assembly)
    } else {
        None
    }
}

/// Which part a line belongs to.
pub enum Owner {
    Part(ItemKind, String),
    /// The owner of the line before.
    Same,
    /// The owner of the next line that has one.
    Next,
    DebugInfo,
    FileName,
    /// It shows through the parts that refer to it.
    Inlined,
}

pub trait Dialect: Default {
    /// Called on every line, in order.
    fn owner(&mut self, line: &str) -> Owner;

    /// What `normalise` shows in place of each numbered name.
    fn inlined(&self) -> &HashMap<String, String>;

    /// The line without debug info and file-wide numbering, or nothing if that is all it has.
    /// `labels` lasts for one part.
    fn normalise(&self, line: &str, labels: &mut HashMap<String, usize>) -> Option<String>;

    /// The debug info that a line of code carries.
    fn debug_info(line: &str) -> Option<&str>;

    /// The kind of a part, where its first line could not tell.
    fn final_kind(&self, part: &Part) -> ItemKind {
        part.kind
    }
}

pub struct Listing<D> {
    blob: Blob,
    dialect: D,
    parts: Vec<Part>,
    spans: Vec<Vec<Range<u64>>>,
    /// Where two files agree on this, equal text means equal parts.
    inlined_digest: u64,
    mentions_debug_info: bool,
}

impl<D: Dialect> Listing<D> {
    pub fn read(blob: &Blob) -> io::Result<Self> {
        let mut listing = Self {
            blob: blob.clone(),
            dialect: D::default(),
            parts: Vec::new(),
            spans: Vec::new(),
            inlined_digest: 0,
            mentions_debug_info: false,
        };
        listing.add(
            ItemKind::Other,
            "debug info",
            Role::Always(Nature::DebugInfo),
        );
        listing.add(
            ItemKind::Other,
            "source file name",
            Role::Always(Nature::EmbeddedPath),
        );
        let mut indices = HashMap::new();
        let mut owner = None;
        let mut unowned_from = 0;
        let mut span_count = 0;
        for (place, line) in blob.located_lines() {
            listing.mentions_debug_info |= D::debug_info(&line).is_some();
            owner = match listing.dialect.owner(&line) {
                Owner::Part(kind, name) => {
                    let index = indices.entry((kind, name));
                    let add = |(kind, name): &(_, String)| listing.add(*kind, name, Role::Sequence);
                    Some(*index.or_insert_with_key(add))
                }
                Owner::Same => owner,
                Owner::Next => continue,
                Owner::DebugInfo => Some(DEBUG_PART),
                Owner::FileName => Some(FILE_NAME_PART),
                Owner::Inlined => None,
            };
            if let Some(owner) = owner {
                span_count += usize::from(listing.extend(owner, unowned_from..place.end));
            }
            unowned_from = place.end;
            if span_count.max(listing.dialect.inlined().len()) > MOST_PARTS {
                return Err(io::Error::other("too many definitions"));
            }
        }
        let inlined = listing.dialect.inlined().iter();
        listing.inlined_digest =
            masks::unordered_digest(inlined.map(|(name, value)| format!("{name} {value}")));
        for part in &mut listing.parts {
            part.kind = listing.dialect.final_kind(part);
        }
        Ok(listing)
    }

    fn add(&mut self, kind: ItemKind, name: &str, role: Role) -> usize {
        self.parts.push(Part::new(kind, name, role));
        self.spans.push(Vec::new());
        self.parts.len() - 1
    }

    /// Says whether that took a new span.
    fn extend(&mut self, part: usize, place: Range<u64>) -> bool {
        let spans = &mut self.spans[part];
        if let Some(last) = spans.last_mut().filter(|last| last.end == place.start) {
            last.end = place.end;
            return false;
        }
        spans.push(place);
        true
    }
}

impl<D: Dialect> Outline for Listing<D> {
    fn parts(&self) -> &[Part] {
        &self.parts
    }

    fn content(&self, part: usize) -> io::Result<Content<'_>> {
        let spans = self.spans[part].iter();
        let lines = spans.flat_map(|span| self.blob.range(span).lines());
        if part == DEBUG_PART {
            let everywhere = self.blob.lines();
            let in_code = everywhere.filter_map(|line| D::debug_info(&line).map(str::to_owned));
            return Ok(Content::Lines(Box::new(lines.chain(in_code))));
        }
        let mut labels = HashMap::new();
        let normalise = move |line: String| self.dialect.normalise(&line, &mut labels);
        Ok(Content::Lines(Box::new(lines.filter_map(normalise))))
    }

    fn plainly_same(&self, part: usize, other: &Self, other_part: usize) -> io::Result<bool> {
        if part == DEBUG_PART {
            let is_bare =
                |side: &Self| side.spans[DEBUG_PART].is_empty() && !side.mentions_debug_info;
            return Ok(is_bare(self) && is_bare(other));
        }
        match (&self.spans[part][..], &other.spans[other_part][..]) {
            ([ours], [theirs]) if self.inlined_digest == other.inlined_digest => {
                self.blob.range(ours).same_as(&other.blob.range(theirs))
            }
            _ => Ok(false),
        }
    }
}

/// Cuts a line into words, whole strings and single other characters. A word includes its sigil.
pub fn words(line: &str) -> impl Iterator<Item = &str> {
    let mut rest = line;
    std::iter::from_fn(move || {
        let len = match rest.chars().next()? {
            '"' => string_len(rest),
            '@' | '!' | '#' => 1 + word_len(&rest[1..]),
            first => word_len(rest).max(first.len_utf8()),
        };
        let (word, after) = rest.split_at(len);
        rest = after;
        Some(word)
    })
}

fn replace_words(line: &str, mut replace: impl FnMut(&str) -> Option<String>) -> String {
    let mut result = String::with_capacity(line.len());
    for word in words(line) {
        result.push_str(replace(word).as_deref().unwrap_or(word));
    }
    result
}

fn word_len(text: &str) -> usize {
    let in_word = |byte: &u8| byte.is_ascii_alphanumeric() || b"._".contains(byte);
    text.bytes().take_while(in_word).count()
}

fn string_len(text: &str) -> usize {
    let mut escaped = false;
    for (index, byte) in text.bytes().enumerate().skip(1) {
        if byte == b'"' && !escaped {
            return index + 1;
        }
        escaped = byte == b'\\' && !escaped;
    }
    text.len()
}
