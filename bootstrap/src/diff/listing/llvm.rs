//! LLVM IR. Private constants, attribute groups and metadata are numbered across the module, so
//! each use is shown as what it stands for.

use std::collections::HashMap;

use super::{Dialect, LONGEST_INLINED, Owner, replace_words, string_len};
use crate::diff::ItemKind;

/// How far metadata that refers to metadata is followed. It can be cyclic.
const DEEPEST_EXPANSION: usize = 3;

#[derive(Default)]
pub struct LlvmIr {
    in_function: bool,
    /// By `@name`, `#number` or `!number`. Debug metadata is left out.
    inlined: HashMap<String, String>,
}

impl LlvmIr {
    pub fn starts(head: &str) -> bool {
        let mut lines = head.lines().map(str::trim);
        let first = lines.find(|line| !line.is_empty() && !line.starts_with(';'));
        first.is_none_or(is_top_level)
    }

    pub fn is_telltale(line: &str) -> bool {
        let starts = |prefixes: &[&str]| prefixes.iter().any(|prefix| line.starts_with(prefix));
        starts(&[
            "; ModuleID = ",
            "source_filename = \"",
            "target triple = \"",
        ]) || starts(&["define ", "declare "]) && line.contains(" @")
            || starts(&["@"]) && (line.contains(" constant ") || line.contains(" global "))
            || starts(&["%"]) && line.contains(" = type ")
    }

    fn definition(&mut self, name: &str, value: &str) -> Owner {
        match name.as_bytes() {
            [b'!', ..] if is_debug_metadata(name, value) => Owner::DebugInfo,
            [b'!', b'0'..=b'9', ..] | [b'#', ..] => self.inline(name, value),
            [b'@', ..] if is_numbered_constant(name, value) => {
                self.inline(name, initialiser(value))
            }
            [b'@' | b'$', ..] => Owner::Part(ItemKind::Data, name.to_owned()),
            [b'%', ..] => Owner::Part(ItemKind::Type, name.to_owned()),
            [b'!', ..] => Owner::Part(ItemKind::Other, name.to_owned()),
            _ => header(),
        }
    }

    fn inline(&mut self, name: &str, value: &str) -> Owner {
        if value.len() > LONGEST_INLINED {
            self.inlined.insert(name.to_owned(), name.to_owned());
            return Owner::Part(ItemKind::Data, name.to_owned());
        }
        self.inlined.insert(name.to_owned(), value.to_owned());
        Owner::Inlined
    }

    fn expand(&self, text: &str, depth: usize) -> String {
        let expanded = replace_words(text, |word| {
            if !word.starts_with(['@', '#', '!']) {
                return None;
            }
            let is_node = matches!(word.as_bytes(), [b'!', b'0'..=b'9', ..]);
            match self.inlined.get(word) {
                Some(value) if value == word => None,
                Some(value) if depth < DEEPEST_EXPANSION => Some(self.expand(value, depth + 1)),
                Some(_) => Some("…".to_owned()),
                None => is_node.then(|| "\0".to_owned()),
            }
        });
        if !expanded.contains('\0') {
            return expanded;
        }
        // References to debug metadata go, and their commas with them.
        let without_commas = expanded.replace("\0, ", "").replace(", \0", "");
        without_commas.replace('\0', "")
    }
}

impl Dialect for LlvmIr {
    fn owner(&mut self, line: &str) -> Owner {
        if self.in_function {
            self.in_function = line.trim_end() != "}";
            return Owner::Same;
        }
        if line.starts_with("declare ") && line.contains(" @llvm.dbg.") {
            return Owner::DebugInfo;
        }
        if line.starts_with("define ") || line.starts_with("declare ") {
            self.in_function = line.starts_with("define ") && !line.trim_end().ends_with('}');
            return Owner::Part(ItemKind::Function, function_name(line).to_owned());
        }
        if line.starts_with("; ModuleID") || line.starts_with("source_filename = ") {
            return Owner::FileName;
        }
        if line.trim().is_empty() || line.starts_with(';') {
            return Owner::Same;
        }
        let line = line.strip_prefix("attributes ").unwrap_or(line);
        match line.split_once(" = ") {
            Some((name, value)) => self.definition(name, value.trim_end()),
            None => header(),
        }
    }

    fn inlined(&self) -> &HashMap<String, String> {
        &self.inlined
    }

    fn normalise(&self, line: &str, _: &mut HashMap<String, usize>) -> Option<String> {
        let code = match Self::debug_info(line) {
            Some(debug_info) => line.replacen(debug_info, "", 1),
            None => line.to_owned(),
        };
        let is_comment = code.trim_start().starts_with(';') && !code.starts_with("; ModuleID");
        if code.trim().is_empty() || is_comment {
            return None;
        }
        let has_references = ['@', '#', '!'].iter().any(|&sigil| code.contains(sigil));
        Some(if has_references {
            self.expand(&code, 0)
        } else {
            code
        })
    }

    fn debug_info(line: &str) -> Option<&str> {
        if !line.contains('!') {
            return None;
        }
        if line.trim_start().starts_with("#dbg_") || line.contains("call void @llvm.dbg.") {
            return Some(line);
        }
        let mark = " !dbg !";
        let at = line.rfind(mark)?;
        let digits = line[at + mark.len()..]
            .bytes()
            .take_while(u8::is_ascii_digit);
        let start = at - usize::from(line[..at].ends_with(','));
        Some(&line[start..at + mark.len() + digits.count()])
    }
}

/// Whether the line starts one of the things that a module is made of.
pub fn is_top_level(line: &str) -> bool {
    let (word, rest) = line.split_once(' ').unwrap_or((line, ""));
    match word {
        "define" | "declare" => rest.split_once('@').is_some_and(|(_, it)| it.contains('(')),
        "source_filename" => rest.starts_with("= \""),
        "target" => rest.starts_with("triple = \"") || rest.starts_with("datalayout = \""),
        "module" => rest.starts_with("asm \""),
        "attributes" => rest.starts_with('#'),
        "uselistorder" | "uselistorder_bb" => true,
        _ if word.starts_with('%') => line.contains(" = type "),
        _ if word.starts_with('$') => line.contains(" = comdat "),
        _ => word.starts_with(['@', '!', '^']) && line.contains(" = ") && !line.ends_with(';'),
    }
}

fn header() -> Owner {
    Owner::Part(ItemKind::Other, "module header".to_owned())
}

pub fn is_numbered_constant(name: &str, value: &str) -> bool {
    let is_numbered = name.ends_with(|c: char| c.is_ascii_digit()) || name == "@.str";
    name.starts_with('@')
        && is_numbered
        && value.starts_with("private ")
        && value.contains(" constant ")
}

pub fn is_debug_metadata(name: &str, value: &str) -> bool {
    let flags = [
        "Dwarf Version",
        "Debug Info Version",
        "CodeView",
        "debug-info-assignment-tracking",
    ];
    let flag = match value.split(", ").collect::<Vec<_>>()[..] {
        [behaviour, name, _] if behaviour.starts_with("!{i32 ") => name.trim_matches(['!', '"']),
        _ => "",
    };
    name == "!llvm.dbg.cu"
        || value.trim_start_matches("distinct ").starts_with("!DI")
        || flags.contains(&flag)
}

/// A string's type only repeats its length, and would hide that two strings differ in a path.
fn initialiser(definition: &str) -> &str {
    let value = definition.split_once(" constant ").map_or("", |(_, v)| v);
    let value = value.split(", !dbg ").next().unwrap_or(value);
    match value.split_once(" x i8] ") {
        Some((len, text)) if text.starts_with("c\"") && len.starts_with('[') => {
            &text[..1 + string_len(&text[1..])]
        }
        _ => value,
    }
}

pub fn function_name(line: &str) -> &str {
    let name = line.split_once('@').map_or(line, |(_, name)| name);
    if name.starts_with('"') {
        return name[..string_len(name)].trim_matches('"');
    }
    name.split('(').next().unwrap_or(name)
}
