//! Assembly in the GNU style. Local labels are numbered across the file, so each part's are
//! numbered anew, and a constant's label is shown as its value.

use std::collections::{HashMap, HashSet};

use super::{Dialect, LONGEST_INLINED, Owner, replace_words};
use crate::diff::ItemKind;
use crate::diff::outline::Part;

pub const SECTION_DIRECTIVES: &[&str] = &[".section", ".text", ".data", ".bss"];
const ALIGNMENTS: &[&str] = &[".align", ".p2align", ".balign"];
const SYMBOL_DIRECTIVES: &[&str] = &[
    ".globl",
    ".global",
    ".local",
    ".weak",
    ".hidden",
    ".type",
    ".size",
    ".comm",
    ".lcomm",
    ".set",
    ".def",
    ".addrsig_sym",
];

/// The labels that gcc and clang give to constants.
const CONSTANT_LABELS: &[&str] = &[".LC", ".L.str", "l_.str", "L_.str"];

/// With a number after them, the labels that only debug info refers to.
const DEBUG_LABELS: &[&str] = &[".LVL", ".LVU", ".LBB", ".LBE", ".LBI", ".Ltext", ".Letext"];

#[derive(Default)]
pub struct Assembly {
    section: String,
    /// Whether a section was named in Mach-O's way.
    is_apple: bool,
    /// The symbol whose label came last.
    symbol: Option<String>,
    /// The constant being read, until the next label or section.
    constant: Option<String>,
    constants: HashMap<String, String>,
    functions: HashSet<String>,
}

impl Assembly {
    /// Whether a directive is the first thing after the comments.
    pub fn starts(head: &str) -> bool {
        let mut rest = head.trim_start();
        while rest.starts_with(['#', '/', ';']) {
            let end = if rest.starts_with("/*") { "*/" } else { "\n" };
            rest = rest.split_once(end).map_or("", |(_, it)| it.trim_start());
        }
        rest.starts_with('.')
    }

    pub fn is_telltale(line: &str) -> bool {
        let (word, operands) = split(line);
        [".text", ".globl", ".global", ".section", ".file"].contains(&word)
            && !operands.contains('{')
    }

    fn label(&mut self, label: &str) -> Owner {
        self.constant = None;
        if is_constant(label) {
            self.constant = Some(label.to_owned());
            return Owner::Inlined;
        }
        if !self.is_local(label) && !label.starts_with(|c: char| c.is_ascii_digit()) {
            self.symbol = Some(label.to_owned());
            if self.section.is_empty() || self.section.starts_with(".text") {
                self.functions.insert(label.to_owned());
            }
        }
        self.statement()
    }

    fn is_local(&self, label: &str) -> bool {
        label.starts_with(if self.is_apple { "L" } else { ".L" })
    }

    fn statement(&self) -> Owner {
        self.symbol.as_deref().map_or_else(directives, symbol)
    }

    fn constant_line(&mut self, label: String, line: &str) -> Owner {
        let value = self.constants.entry(label.clone()).or_default();
        if value.len() + line.len() > LONGEST_INLINED {
            return symbol(&label);
        }
        let (word, operands) = split(line);
        if !value.is_empty() {
            value.push_str("; ");
        }
        value.push_str(&format!("{word} {operands}"));
        Owner::Inlined
    }
}

impl Dialect for Assembly {
    fn owner(&mut self, line: &str) -> Owner {
        let (word, operands) = split(line);
        let first_operand = operands.split([',', ';']).next().unwrap_or("").trim();
        if SECTION_DIRECTIVES.contains(&word) {
            let name = match word {
                ".section" if operands.starts_with("__TEXT,__text") => ".text",
                ".section" if first_operand == "__DWARF" => ".debug",
                ".section" => first_operand,
                _ => word,
            };
            self.section = name.to_owned();
            self.is_apple |= first_operand == "__TEXT";
            self.constant = None;
            return Owner::Next;
        }
        if word == ".file" && operands.starts_with('"') {
            return Owner::FileName;
        }
        if [".ident", ".addrsig", ".subsections_via_symbols"].contains(&word) {
            return directives();
        }
        if self.section.starts_with(".debug") {
            return Owner::DebugInfo;
        }
        if word.is_empty() || ALIGNMENTS.contains(&word) {
            return Owner::Next;
        }
        if word == ".zerofill" {
            // Its segment and its section come first.
            return (operands.split(',').nth(2))
                .map_or_else(directives, |name| symbol(name.trim()));
        }
        if SYMBOL_DIRECTIVES.contains(&word) {
            return if is_constant(first_operand) && word != ".set" {
                Owner::Inlined
            } else if self.is_apple && self.is_local(first_operand) {
                // An entry of a jump table.
                self.statement()
            } else {
                symbol(first_operand)
            };
        }
        match (word.strip_suffix(':'), self.constant.clone()) {
            (Some(label), _) => self.label(label),
            (None, Some(label)) => self.constant_line(label, line),
            (None, None) => self.statement(),
        }
    }

    fn inlined(&self) -> &HashMap<String, String> {
        &self.constants
    }

    fn normalise(&self, line: &str, labels: &mut HashMap<String, usize>) -> Option<String> {
        let (word, _) = split(line);
        // Whether a part needs a section directive depends on what precedes it.
        let positional = SECTION_DIRECTIVES.contains(&word);
        if word.is_empty() || positional || Self::debug_info(line).is_some() {
            return None;
        }
        Some(replace_words(line.trim_end(), |word| {
            if let Some(value) = self.constants.get(word) {
                return Some(format!("{{{value}}}"));
            }
            let next = labels.len();
            let number = || format!(".L{}", labels.entry(word.to_owned()).or_insert(next));
            self.is_local(word).then(number)
        }))
    }

    fn debug_info(line: &str) -> Option<&str> {
        let label = split(line).0.strip_suffix(':').unwrap_or("");
        let is_debug = is_source_position(line)
            || DEBUG_LABELS.contains(&label.trim_end_matches(|c: char| c.is_ascii_digit()));
        is_debug.then_some(line)
    }

    fn final_kind(&self, part: &Part) -> ItemKind {
        if self.functions.contains(&part.name) {
            ItemKind::Function
        } else {
            part.kind
        }
    }
}

fn symbol(name: &str) -> Owner {
    Owner::Part(ItemKind::Data, name.to_owned())
}

fn directives() -> Owner {
    Owner::Part(ItemKind::Other, "file directives".to_owned())
}

fn is_constant(label: &str) -> bool {
    CONSTANT_LABELS.iter().any(|start| label.starts_with(start))
}

/// A `.loc`, or a `.file` that gives a file a number for it.
pub fn is_source_position(line: &str) -> bool {
    let (word, operands) = split(line);
    [".loc", ".file"].contains(&word) && operands.starts_with(|c: char| c.is_ascii_digit())
}

/// The first word and the rest. A comment has neither.
pub fn split(line: &str) -> (&str, &str) {
    let line = line.trim();
    if line.starts_with('#') || line.starts_with("//") {
        return ("", "");
    }
    let (word, rest) = line.split_once([' ', '\t']).unwrap_or((line, ""));
    (word, rest.trim_start())
}
