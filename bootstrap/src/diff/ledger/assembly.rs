//! GNU assembly without its debug info and its file name. The order of its lines always counts,
//! since code can run on into the next label.

use std::collections::HashSet;
use std::io;

use super::Ledger;
use crate::diff::binary::is_debug_section;
use crate::diff::blob::Blob;
use crate::diff::listing::assembly::{SECTION_DIRECTIVES, is_source_position, split};
use crate::diff::listing::words;
use crate::diff::{Nature, malformed};

const MOST_LABELS: usize = 1_000_000;

/// All that a debug section may hold besides local labels. Anything else could reach outside it.
const DATA_DIRECTIVES: &[&str] = &[
    ".byte", ".2byte", ".4byte", ".8byte", ".short", ".value", ".hword", ".word", ".long", ".quad",
    ".xword", ".uleb128", ".sleb128", ".ascii", ".asciz", ".string", ".zero", ".p2align",
];

/// With these, what a line does depends on more than the last section directive.
const STATEFUL_DIRECTIVES: &[&str] = &[".previous", ".macro", ".include", ".if", ".rept", ".irp"];

const OTHER_SECTION_DIRECTIVES: &[&str] = &[
    ".rodata", ".rdata", ".sdata", ".sbss", ".tdata", ".tbss", ".const", ".cstring", ".sect",
    ".struct", ".offset",
];

enum Line<'a> {
    DebugInfo,
    FileName,
    Section,
    LocalLabel {
        name: &'a str,
        in_debug_info: bool,
    },
    /// It means the same in any section.
    Sectionless,
    Other,
}

pub fn enter(ledger: &mut Ledger) -> io::Result<()> {
    let blob = ledger.blob();
    ledger.restate(0..blob.len())?;
    let used = used_labels(&blob)?;
    let (mut section, mut entered_section) = (String::new(), String::new());
    let mut sections = HashSet::new();
    for_each_line(&blob, |line, kind| {
        match kind {
            Line::LocalLabel {
                name,
                in_debug_info: true,
            } if used.contains(name) => {
                return Err(malformed("its code refers to debug info"));
            }
            // Compilers write such labels for debug info to point at.
            Line::LocalLabel { name, .. } if !used.contains(name) => {
                ledger.note(Nature::DebugInfo, line)
            }
            Line::DebugInfo => ledger.note(Nature::DebugInfo, line),
            Line::FileName => ledger.note(Nature::EmbeddedPath, line),
            Line::Section => {
                // Even an empty section counts: one asks for an executable stack.
                if sections.len() > MOST_LABELS || sections.insert(line.to_owned()) {
                    ledger.fact(("new section", line));
                }
                section = line.to_owned();
            }
            Line::Sectionless => ledger.fact(line),
            Line::LocalLabel { .. } | Line::Other => {
                if section != entered_section {
                    entered_section.clone_from(&section);
                    ledger.fact(("section", &section));
                }
                ledger.fact(line);
                if words(line).any(changes_section) {
                    // The next section directive counts, even if it repeats the last one.
                    section = line.to_owned();
                    entered_section.clone_from(&section);
                }
            }
        }
        Ok(())
    })
}

/// Those that end in "section" are `.pushsection`, `.popsection` and `.subsection`.
fn changes_section(word: &str) -> bool {
    word.starts_with('.') && word.ends_with("section")
        || SECTION_DIRECTIVES.contains(&word)
        || OTHER_SECTION_DIRECTIVES.contains(&word)
}

fn used_labels(blob: &Blob) -> io::Result<HashSet<String>> {
    let mut used = HashSet::new();
    for_each_line(blob, |line, kind| {
        if matches!(kind, Line::Other | Line::Section) {
            let labels = words(line).map(|word| word.trim_matches(['#', '@', '!', '"']));
            let labels = labels.filter(|word| word.starts_with(".L"));
            used.extend(labels.map(str::to_owned));
        }
        if used.len() > MOST_LABELS {
            return Err(malformed("too many labels"));
        }
        Ok(())
    })?;
    Ok(used)
}

fn for_each_line(
    blob: &Blob,
    mut visit: impl FnMut(&str, Line<'_>) -> io::Result<()>,
) -> io::Result<()> {
    let mut in_debug_info = false;
    for line in blob.exact_lines() {
        let (_, line) = line?;
        visit(&line, classify(&line, &mut in_debug_info)?)?;
    }
    Ok(())
}

fn classify<'a>(line: &'a str, in_debug_info: &mut bool) -> io::Result<Line<'a>> {
    let (word, operands) = split(line);
    // A semicolon starts another statement.
    let is_single = !words(operands).any(|word| word == ";") && !word.contains(';');
    if STATEFUL_DIRECTIVES
        .iter()
        .any(|start| word.starts_with(start))
    {
        return Err(malformed(format!("it uses {word}")));
    }
    if words(line)
        .zip(words(line).skip(1))
        .any(|pair| pair == ("/", "*"))
    {
        return Err(malformed("it has a comment that may span lines"));
    }
    if SECTION_DIRECTIVES.contains(&word) && is_single {
        let mut fields = operands.split(',').map(str::trim);
        *in_debug_info = word == ".section"
            && fields.next().is_some_and(is_debug_section)
            && !fields
                .next()
                .is_some_and(|flags| flags.contains(['a', 'x']));
        return Ok(if *in_debug_info {
            Line::DebugInfo
        } else {
            Line::Section
        });
    }
    let label = word.strip_suffix(':').filter(|name| {
        name.starts_with(".L") && words(name).count() == 1 && split(operands).0.is_empty()
    });
    Ok(match (label, word) {
        (Some(name), _) => Line::LocalLabel {
            name,
            in_debug_info: *in_debug_info,
        },
        (_, ".file") if operands.starts_with('"') && words(operands).count() == 1 => Line::FileName,
        _ if is_source_position(line) && is_single => Line::DebugInfo,
        (_, ".ident") if is_single => Line::Sectionless,
        (_, "") if *in_debug_info || line.trim_start().starts_with("#DEBUG_") => Line::DebugInfo,
        _ if !*in_debug_info => Line::Other,
        _ if is_single && DATA_DIRECTIVES.contains(&word) => Line::DebugInfo,
        _ => return Err(malformed("a debug section holds more than data")),
    })
}
