//! LLVM IR without its debug info, its file name and the order of its definitions.
//!
//! Definitions are entered by name. Private constants, attribute groups and metadata are numbered
//! anew, in the order in which those definitions use them. All other text stays as it is.

use std::collections::{HashMap, HashSet, VecDeque};
use std::io;
use std::ops::Range;

use super::Ledger;
use crate::diff::blob::Blob;
use crate::diff::listing::llvm::{
    function_name, is_debug_metadata, is_numbered_constant, is_top_level,
};
use crate::diff::listing::words;
use crate::diff::outline::MOST_PARTS;
use crate::diff::{Nature, malformed};

const MOST_DEBUG_NODES: usize = 4_000_000;

#[derive(Default)]
struct Module {
    /// With the comments before each. Those whose order matters have no name.
    named: Vec<(String, Range<u64>)>,
    numbered: HashMap<String, Range<u64>>,
    debug_nodes: HashSet<u32>,
    /// The metadata that debug info refers to.
    debug_operands: HashSet<u32>,
    new_numbers: HashMap<String, usize>,
    /// Numbered definitions that were used, and are not yet entered.
    pending: VecDeque<Range<u64>>,
    debug_attributes: HashSet<String>,
}

pub fn enter(ledger: &mut Ledger) -> io::Result<()> {
    let blob = ledger.blob();
    ledger.restate(0..blob.len())?;
    let mut module = Module::default();
    module.read(&blob, ledger)?;

    let mut named = std::mem::take(&mut module.named);
    named.sort_by(|a, b| a.0.cmp(&b.0));
    for (_, range) in &named {
        module.definition(&blob.range(range), ledger)?;
        module.enter_pending(&blob, ledger)?;
    }
    let mut numbered = Vec::from_iter(module.numbered.clone());
    numbered.sort_by_key(|(_, range)| range.start);
    for (name, range) in &numbered {
        let serves_debug_info = module.debug_attributes.contains(name)
            || node(name).is_some_and(|node| module.debug_operands.contains(&node));
        if serves_debug_info && !module.new_numbers.contains_key(name) {
            ledger.note(Nature::DebugInfo, blob.table(range)?);
        } else {
            module.new_number(name);
            module.enter_pending(&blob, ledger)?;
        }
    }

    let constants = numbered.iter().filter(|(name, _)| name.starts_with('@'));
    let constants = constants.map(|(name, range)| (range.start, Err(module.new_numbers[name])));
    let named = named.iter().filter(|(name, _)| !name.is_empty());
    let mut order = Vec::from_iter(named.map(|(name, range)| (range.start, Ok(name))));
    // The new numbers also count metadata, of which debug info adds more.
    let mut ranks = Vec::from_iter(constants);
    ranks.sort_by_key(|(_, number): &(_, Result<&String, _>)| *number);
    order.extend((ranks.iter().enumerate()).map(|(rank, (start, _))| (*start, Err(rank))));
    order.sort();
    ledger.note(
        Nature::Order,
        Vec::from_iter(order.iter().map(|(_, name)| name)),
    );
    Ok(())
}

impl Module {
    fn read(&mut self, blob: &Blob, ledger: &mut Ledger) -> io::Result<()> {
        let mut start = 0;
        let mut function = None;
        for line in blob.exact_lines() {
            let (place, line) = line?;
            let text = line.trim_end();
            if text.starts_with("define ") && function.is_none() {
                function = Some(sort_key(&format!("@{}", function_name(text)), text));
            }
            let range = start..place.end;
            if function.is_some() {
                if text != "}" && !(text.starts_with("define ") && text.ends_with('}')) {
                    continue;
                }
                self.named.extend(function.take().map(|name| (name, range)));
            } else if is_file_name(text) {
                ledger.note(Nature::EmbeddedPath, text);
                self.named.push((String::new(), start..place.start));
            } else if text.is_empty() || text.starts_with(';') {
                continue;
            } else if !is_top_level(text) {
                return Err(malformed("a line is no definition"));
            } else {
                self.single_line(text, range, blob, ledger)?;
            }
            start = place.end;
            if self.named.len() + self.numbered.len() > MOST_PARTS
                || self.debug_nodes.len() + self.debug_operands.len() > MOST_DEBUG_NODES
            {
                return Err(malformed("too many definitions"));
            }
        }
        self.named.push((String::new(), start..blob.len()));
        Ok(())
    }

    fn single_line(
        &mut self,
        text: &str,
        range: Range<u64>,
        blob: &Blob,
        ledger: &mut Ledger,
    ) -> io::Result<()> {
        let definition = text.strip_prefix("attributes ").unwrap_or(text);
        let (name, value) = definition.split_once(" = ").unwrap_or(("", ""));
        let is_declaration = text.starts_with("declare ");
        if is_declaration && function_name(text).starts_with("llvm.dbg.") {
            let groups = words(text).filter(|word| word.starts_with('#'));
            self.debug_attributes.extend(groups.map(str::to_owned));
            ledger.note(Nature::DebugInfo, blob.table(&range)?);
        } else if is_declaration {
            self.named
                .push((format!("@{}", function_name(text)), range));
        } else if name.starts_with('!') && is_debug_metadata(name, value) && is_closed(value) {
            self.debug_nodes.extend(node(name));
            self.debug_operands.extend(words(value).filter_map(node));
            ledger.note(Nature::DebugInfo, text);
            self.keep_comments(range.start..range.end, blob)?;
        } else if node(name).is_some()
            || name.starts_with('#')
            || is_numbered_constant(name, value) && !sort_key(name, text).is_empty()
        {
            if self.numbered.insert(name.to_owned(), range).is_some() {
                return Err(malformed("a name is defined twice"));
            }
        } else if name.starts_with(['@', '%', '$']) {
            self.named.push((sort_key(name, text), range));
        } else {
            self.named.push((String::new(), range));
        }
        Ok(())
    }

    /// Keeps the comments before a line that is taken out.
    fn keep_comments(&mut self, range: Range<u64>, blob: &Blob) -> io::Result<()> {
        let bytes = blob.table(&range)?;
        let before = bytes
            .trim_ascii_end()
            .iter()
            .rposition(|&byte| byte == b'\n');
        if let Some(len) = before.filter(|&len| !bytes[..len].trim_ascii().is_empty()) {
            self.named
                .push((String::new(), range.start..range.start + len as u64 + 1));
        }
        Ok(())
    }

    fn enter_pending(&mut self, blob: &Blob, ledger: &mut Ledger) -> io::Result<()> {
        while let Some(range) = self.pending.pop_front() {
            self.definition(&blob.range(&range), ledger)?;
        }
        Ok(())
    }

    fn new_number(&mut self, name: &str) -> Option<usize> {
        let range = self.numbered.get(name)?;
        let next = self.new_numbers.len();
        Some(*self.new_numbers.entry(name.to_owned()).or_insert_with(|| {
            self.pending.push_back(range.clone());
            next
        }))
    }

    fn definition(&mut self, text: &Blob, ledger: &mut Ledger) -> io::Result<()> {
        for line in text.exact_lines() {
            let (_, line) = line?;
            if line == "\n" {
                continue;
            }
            if is_debug_record(&line) {
                ledger.note(Nature::DebugInfo, line);
                continue;
            }
            for word in self.without_debug_info(&line, ledger) {
                match word
                    .starts_with(['@', '#', '!'])
                    .then(|| self.new_number(word))
                {
                    Some(Some(number)) => ledger.fact((&word[..1], number)),
                    _ => ledger.fact(word),
                }
            }
        }
        Ok(())
    }

    fn without_debug_info<'a>(&self, line: &'a str, ledger: &mut Ledger) -> Vec<&'a str> {
        let mut kept = Vec::new();
        let mut words = words(line).peekable();
        while let Some(word) = words.next() {
            if !node(word).is_some_and(|node| self.debug_nodes.contains(&node)) {
                kept.push(word);
                continue;
            }
            let is_list = line.starts_with('!');
            let separator = match kept[..] {
                [.., ",", " ", "!dbg" | "!DIAssignID", " "] => 4,
                [.., " ", "!dbg", " "] => 3,
                [.., ",", " "] if is_list => 2,
                [.., "{"] if is_list => {
                    words.next_if_eq(&",").and_then(|_| words.next_if_eq(&" "));
                    0
                }
                _ => {
                    kept.push(word);
                    continue;
                }
            };
            kept.truncate(kept.len() - separator);
            ledger.note(Nature::DebugInfo, word);
        }
        kept
    }
}

/// A program can walk through a section that it names, so the order in one matters.
fn sort_key(name: &str, line: &str) -> String {
    let is_placed = line.contains(" section \"");
    if is_placed { "" } else { name }.to_owned()
}

fn node(word: &str) -> Option<u32> {
    let digits = word.strip_prefix('!')?;
    digits.parse().ok()
}

fn is_file_name(line: &str) -> bool {
    let name = line.strip_prefix("source_filename = ");
    line.starts_with("; ModuleID = '") && line.ends_with('\'')
        || name.is_some_and(|name| name.starts_with('"') && words(name).count() == 1)
}

fn is_debug_record(line: &str) -> bool {
    let text = line.trim();
    let call = text.strip_prefix("tail ").unwrap_or(text);
    if text.starts_with("#dbg_") {
        return is_closed(text);
    }
    let without_place = call
        .rsplit_once(", !dbg ")
        .filter(|(_, place)| node(place).is_some());
    call.starts_with("call void @llvm.dbg.")
        && without_place.is_some_and(|(call, _)| is_closed(call))
}

/// Whether the text ends where its first bracket closes, so that nothing else shares its line.
fn is_closed(text: &str) -> bool {
    let mut depth = 0;
    let mut words = words(text);
    let closed = words.any(|word| {
        depth += i32::from(matches!(word, "(" | "{"));
        depth -= i32::from(matches!(word, ")" | "}"));
        depth == 0 && matches!(word, ")" | "}")
    });
    closed && words.next().is_none()
}
