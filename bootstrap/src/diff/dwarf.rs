//! Says which attribute, string or line of DWARF debug info differs.

use std::borrow::Cow;
use std::collections::HashMap;
use std::io;

use gimli::{AttributeValue, EndianSlice, RunTimeEndian, SectionId, UnitRef};

use super::masks::{self, Likeness};
use super::{FileDiff, Item, Nature, excerpt, guarded, malformed};

/// Units tend to differ all in the same way.
const MOST_UNITS_SHOWN: usize = 3;

const LONGEST_STRING: usize = 1000;

/// Of the text for one unit; the rest of it is not compared.
const MOST_TEXT: usize = 16 << 20;

/// Those that entries, their strings and line tables are in.
const SECTIONS: [SectionId; 7] = [
    SectionId::DebugAddr,
    SectionId::DebugInfo,
    SectionId::DebugAbbrev,
    SectionId::DebugStr,
    SectionId::DebugStrOffsets,
    SectionId::DebugLine,
    SectionId::DebugLineStr,
];

type Reader<'a> = EndianSlice<'a, RunTimeEndian>;

pub struct Sections<'a> {
    endian: RunTimeEndian,
    contents: HashMap<SectionId, Cow<'a, [u8]>>,
}

impl<'a> Sections<'a> {
    pub fn new(is_little_endian: bool) -> Self {
        Self {
            endian: if is_little_endian {
                RunTimeEndian::Little
            } else {
                RunTimeEndian::Big
            },
            contents: HashMap::new(),
        }
    }

    /// Mach-O cuts names to 16 characters, and `.zdebug` is an old name for compressed ones.
    pub fn id_of(name: &str) -> Option<SectionId> {
        let name = name.trim_start_matches(['.', '_', 'z']);
        let name = if name == "debug_str_offs" {
            "debug_str_offsets"
        } else {
            name
        };
        SECTIONS.into_iter().find(|id| &id.name()[1..] == name)
    }

    /// An object has a section for each type unit too, and the largest is the compilation unit's.
    pub fn add(&mut self, id: SectionId, bytes: impl Into<Cow<'a, [u8]>>) {
        let bytes = bytes.into();
        let kept = self.contents.entry(id).or_default();
        if bytes.len() > kept.len() {
            *kept = bytes;
        }
    }

    fn parse(&self) -> gimli::Result<gimli::Dwarf<Reader<'_>>> {
        let bytes = |id| self.contents.get(&id).map_or(&[][..], |bytes| bytes);
        gimli::Dwarf::load(|id| Ok(EndianSlice::new(bytes(id), self.endian)))
    }
}

/// Puts items for the units that differ before those for the debug sections.
pub fn explain<'a>(load: impl FnOnce() -> io::Result<[Sections<'a>; 2]>, diff: &mut FileDiff) {
    if !diff.shows_debug_info() {
        return;
    }
    match guarded(|| differing_units(&load()?).map_err(malformed)) {
        Ok(items) => {
            let place = diff
                .items
                .iter()
                .take_while(|item| item.only != [Nature::DebugInfo])
                .count();
            diff.items.splice(place..place, items);
        }
        Err(error) => diff.add_note(format!("its debug info was not decoded: {error}")),
    }
}

fn differing_units([left, right]: &[Sections<'_>; 2]) -> gimli::Result<Vec<Item>> {
    let (left, right) = (left.parse()?, right.parse()?);
    let (mut left_units, mut right_units) = (left.units(), right.units());
    let mut items = Vec::new();
    while items.len() < MOST_UNITS_SHOWN
        && let (Some(ours), Some(theirs)) = (left_units.next()?, right_units.next()?)
    {
        let (ours, theirs) = (left.unit(ours)?, right.unit(theirs)?);
        let name = ours.name.map(text).unwrap_or_default();
        let ours = Text::of(ours.unit_ref(&left))?.lines;
        let theirs = Text::of(theirs.unit_ref(&right))?.lines;
        let hints = match masks::likeness(ours.iter().cloned(), theirs.iter().cloned()) {
            Likeness::Same => continue,
            Likeness::Resembles(natures) => natures,
            Likeness::Different => Vec::new(),
        };
        let rows = excerpt::of(ours.into_iter(), theirs.into_iter()).rows;
        items.push(Item {
            only: vec![Nature::DebugInfo],
            hints,
            ..Item::other(&format!("unit {name}"), rows)
        });
    }
    Ok(items)
}

/// A unit without its addresses and offsets, which follow from the code and from other entries.
#[derive(Default)]
struct Text {
    lines: Vec<String>,
    size: usize,
}

impl Text {
    fn of(unit: UnitRef<'_, Reader<'_>>) -> gimli::Result<Self> {
        let mut text = Self::default();
        text.entries(unit)?;
        text.line_table(unit)?;
        Ok(text)
    }

    fn add(&mut self, line: String) {
        self.size += line.len() + size_of::<String>();
        if self.size < MOST_TEXT {
            self.lines.push(line);
        }
    }

    fn entries(&mut self, unit: UnitRef<'_, Reader<'_>>) -> gimli::Result<()> {
        let mut entries = unit.entries();
        while let Some(entry) = entries.next_dfs()?.filter(|_| self.size < MOST_TEXT) {
            self.add(entry.tag().to_string());
            for attribute in entry.attrs() {
                let value = match (unit.attr_string(attribute.value()), attribute.raw_value()) {
                    (Ok(string), _) => format!("\"{}\"", text(string)),
                    _ if attribute.name() == gimli::DW_AT_high_pc => continue,
                    (_, AttributeValue::Flag(flag)) => flag.to_string(),
                    (_, AttributeValue::Sdata(number)) => number.to_string(),
                    (_, AttributeValue::UnitRef(target)) => name_of(unit, target),
                    (_, value) => match value.udata_value() {
                        Some(number) => number.to_string(),
                        None => continue,
                    },
                };
                self.add(format!("  {} {value}", attribute.name()));
            }
        }
        Ok(())
    }

    fn line_table(&mut self, unit: UnitRef<'_, Reader<'_>>) -> gimli::Result<()> {
        let Some(program) = unit.line_program.clone() else {
            return Ok(());
        };
        for folder in program.header().include_directories() {
            self.add(format!("folder \"{}\"", text(unit.attr_string(*folder)?)));
        }
        for file in program.header().file_names() {
            let name = text(unit.attr_string(file.path_name())?);
            let digest = program
                .header()
                .file_has_md5()
                .then(|| hex::encode(file.md5()));
            self.add(format!("file \"{name}\" {}", digest.unwrap_or_default()));
        }
        let mut rows = program.rows();
        while let Some((_, row)) = rows.next_row()?.filter(|_| self.size < MOST_TEXT) {
            let line = row.line().map_or(0, u64::from);
            self.add(format!("line {line} of file {}", row.file_index()));
        }
        Ok(())
    }
}

fn name_of(unit: UnitRef<'_, Reader<'_>>, target: gimli::UnitOffset) -> String {
    let Ok(entry) = unit.entry(target) else {
        return "?".to_owned();
    };
    let name = entry.attr_value(gimli::DW_AT_name);
    let name = name.and_then(|name| unit.attr_string(name).ok());
    name.map_or_else(|| entry.tag().to_string(), text)
}

fn text(string: Reader<'_>) -> String {
    String::from_utf8_lossy(&string.slice()[..string.len().min(LONGEST_STRING)]).into_owned()
}
