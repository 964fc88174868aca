//! Splices relocatable ELF objects for x86-64 and AArch64.
//!
//! The other's code is appended to the base's, section by section, so the result holds every
//! function twice. The copy that is not wanted then starts with a jump to the one that is, which
//! also catches the calls that the assembler has resolved. The data is the base's alone, so that
//! both copies share their variables; that is why it must have one layout in both.

use std::collections::HashMap;
use std::mem::offset_of;
use std::ops::Range;

use object::elf::{self, FileHeader64, Rela64, SectionHeader64};
use object::read::elf::{FileHeader, Rela as _, SectionHeader, Sym};
use object::{LittleEndian as LE, SectionIndex, pod};

/// The other's code starts at a multiple of this, which keeps its alignment.
const ALIGNMENT: usize = 4096;

/// A name, and how many of that name come before: local symbols can share one.
type Name<'a> = (&'a [u8], usize);

#[derive(Clone)]
struct Section<'a> {
    name: &'a [u8],
    size: u64,
    /// Code, and the tables of addresses that lead into it.
    is_doubled: bool,
    is_data: bool,
    content: Vec<u8>,
    /// The index of its section of relocations.
    relocated_by: Option<usize>,
    relocations: Vec<Rela64<LE>>,
}

struct Symbol<'a> {
    name: Name<'a>,
    section: Option<usize>,
    is_section: bool,
    /// For a function.
    code: Option<Range<usize>>,
}

struct Object<'a> {
    header: &'a FileHeader64<LE>,
    sections: Vec<Section<'a>>,
    symbols: Vec<Symbol<'a>>,
}

struct Function<'a> {
    name: &'a [u8],
    section: usize,
    /// Where the base's copy and the other's start.
    starts: [usize; 2],
    differs: bool,
}

pub struct Pair<'a> {
    file: &'a [u8],
    /// The base, with both copies.
    merged: Object<'a>,
    functions: Vec<Function<'a>>,
}

impl<'a> Pair<'a> {
    pub fn new(base: &'a [u8], other: &'a [u8]) -> Option<Pair<'a>> {
        let (mut merged, other) = (Object::read(base)?, Object::read(other)?);
        let places = merged.places_for(&other)?;
        let by_name: HashMap<Name, usize> = (merged.symbols.iter().map(|symbol| symbol.name))
            .zip(0..)
            .collect();
        let room = merged.jump(0, 0)?.len();
        let mut functions = Vec::new();
        for theirs in &other.symbols {
            let ours = by_name
                .get(&theirs.name)
                .map(|index| &merged.symbols[*index]);
            if let (Some(ours), Some(their_code)) = (ours, &theirs.code)
                && let Some(code) = &ours.code
                && code.len().min(their_code.len()) >= room
            {
                let (section, shift) =
                    places[theirs.section?].filter(|place| Some(place.0) == ours.section)?;
                functions.push(Function {
                    name: theirs.name.0,
                    section,
                    starts: [code.start, their_code.start + shift],
                    differs: merged.code_of(ours)? != other.code_of(theirs)?,
                });
            }
        }
        for (section, place) in other.sections.iter().zip(&places) {
            let Some((index, shift)) = place.filter(|_| section.is_doubled) else {
                continue;
            };
            let target = &mut merged.sections[index];
            target.content.resize(shift, 0);
            target.content.extend(&section.content);
            for relocation in &section.relocations {
                target.relocated_by?;
                let symbol = other.symbols.get(relocation.r_sym(LE, false) as usize)?;
                let moved = match symbol.section.filter(|_| symbol.is_section) {
                    Some(section) => (*places.get(section)?)?.1,
                    None => 0,
                };
                let (mut copy, kind) = (*relocation, relocation.r_type(LE, false));
                copy.r_offset.set(LE, copy.r_offset(LE) + shift as u64);
                copy.r_addend.set(LE, copy.r_addend(LE) + moved as i64);
                copy.set_r_info(LE, false, *by_name.get(&symbol.name)? as u32, kind);
                target.relocations.push(copy);
            }
        }
        Some(Pair {
            file: base,
            merged,
            functions,
        })
    }

    fn differing(&self) -> impl Iterator<Item = &Function<'a>> {
        self.functions.iter().filter(|function| function.differs)
    }

    pub fn functions(&self) -> Vec<String> {
        let name = |function: &Function| String::from_utf8_lossy(function.name).into_owned();
        self.differing().map(name).collect()
    }

    pub fn splice(&self, taken: &[usize]) -> Vec<u8> {
        let mut sections = self.merged.sections.clone();
        let differing = self
            .differing()
            .zip(0..)
            .map(|(function, index)| (function, taken.contains(&index)));
        let same = self.functions.iter().filter(|function| !function.differs);
        for (function, is_taken) in differing.chain(same.map(|function| (function, false))) {
            let [ours, theirs] = function.starts;
            let (from, to) = if is_taken {
                (ours, theirs)
            } else {
                (theirs, ours)
            };
            let jump = self.merged.jump(from, to).unwrap_or_default();
            let (section, place) = (&mut sections[function.section], from..from + jump.len());
            section.content[place.clone()].copy_from_slice(&jump);
            section
                .relocations
                .retain(|relocation| !place.contains(&(relocation.r_offset(LE) as usize)));
        }
        let mut file = self.file.to_vec();
        for (index, section) in sections
            .iter()
            .enumerate()
            .filter(|(_, section)| section.is_doubled)
        {
            self.replace(&mut file, index, &section.content);
            if let Some(index) = section.relocated_by {
                self.replace(&mut file, index, pod::bytes_of_slice(&section.relocations));
            }
        }
        file
    }

    /// Gives a section new content, at the end of the file.
    fn replace(&self, file: &mut Vec<u8>, section: usize, content: &[u8]) {
        file.resize(file.len().next_multiple_of(64), 0);
        let header =
            self.merged.header.e_shoff(LE) as usize + section * size_of::<SectionHeader64<LE>>();
        let fields = [
            (offset_of!(SectionHeader64<LE>, sh_offset), file.len()),
            (offset_of!(SectionHeader64<LE>, sh_size), content.len()),
        ];
        for (field, value) in fields {
            file[header + field..][..8].copy_from_slice(&(value as u64).to_le_bytes());
        }
        file.extend(content);
    }
}

impl<'a> Object<'a> {
    fn read(file: &'a [u8]) -> Option<Object<'a>> {
        let header = FileHeader64::<LE>::parse(file).ok()?;
        (header.is_little_endian() && header.e_type(LE) == elf::ET_REL).then_some(())?;
        let table = header.sections(LE, file).ok()?;
        let mut sections = Vec::new();
        for section in table.iter() {
            let (name, flags) = (table.section_name(LE, section).ok()?, section.sh_flags(LE));
            let has = |flag| flags.contains(flag);
            // Without its unwinding tables the other's code still runs, unless it throws.
            let is_loaded = has(elf::SHF_ALLOC) && name != b".eh_frame";
            let is_table = name.starts_with(b".rodata") && !has(elf::SHF_MERGE);
            sections.push(Section {
                name,
                size: section.sh_size(LE),
                is_doubled: is_loaded && (has(elf::SHF_EXECINSTR) || is_table),
                is_data: is_loaded && !has(elf::SHF_EXECINSTR),
                content: section.data(LE, file).ok()?.to_vec(),
                relocated_by: None,
                relocations: Vec::new(),
            });
        }
        for (index, section) in table.iter().enumerate() {
            if let Some((relocations, _)) = section.rela(LE, file).ok()? {
                let target = sections.get_mut(section.sh_info(LE) as usize)?;
                (target.relocated_by, target.relocations) = (Some(index), relocations.to_vec());
            }
        }
        let symbol_table = table.symbols(LE, file, elf::SHT_SYMTAB).ok()?;
        let (mut symbols, mut counts) = (Vec::new(), HashMap::new());
        for (index, symbol) in symbol_table.enumerate() {
            let section = symbol_table.symbol_section(LE, symbol, index).ok()?;
            let section = section.map(|SectionIndex(index)| index);
            let home = section.map(|index| sections.get(index));
            let is_section = symbol.st_type() == elf::STT_SECTION;
            let name = match home {
                Some(home) if is_section || home.is_none() => home?.name,
                _ => symbol_table.symbol_name(LE, symbol).ok()?,
            };
            let count = counts
                .entry(name)
                .and_modify(|count| *count += 1)
                .or_insert(0);
            let start = symbol.st_value(LE) as usize;
            let end = start.checked_add(symbol.st_size(LE) as usize)?;
            symbols.push(Symbol {
                name: (name, *count),
                section,
                is_section,
                code: (symbol.st_type() == elf::STT_FUNC && home.is_some()).then_some(start..end),
            });
        }
        Some(Object {
            header,
            sections,
            symbols,
        })
    }

    /// For each section of `other`: ours of that name, and where in it the other's content starts.
    fn places_for(&self, other: &Object) -> Option<Vec<Option<(usize, usize)>>> {
        let by_name: HashMap<&[u8], usize> = (self.sections.iter().map(|section| section.name))
            .zip(0..)
            .collect();
        let (mut places, mut is_used) = (Vec::new(), vec![false; self.sections.len()]);
        for theirs in &other.sections {
            if !theirs.is_data && !theirs.is_doubled {
                places.push(None);
                continue;
            }
            let index = *by_name.get(theirs.name)?;
            let ours = &self.sections[index];
            let fits =
                ours.is_doubled == theirs.is_doubled && (!ours.is_data || ours.size == theirs.size);
            (fits && !std::mem::replace(&mut is_used[index], true)).then_some(())?;
            let end = ours.content.len().next_multiple_of(ALIGNMENT);
            places.push(Some((index, if ours.is_doubled { end } else { 0 })));
        }
        Some(places)
    }

    /// A function's bytes, and the symbols that it refers to.
    fn code_of(&self, function: &Symbol) -> Option<(&[u8], Vec<Name<'a>>)> {
        let (section, code) = (&self.sections[function.section?], function.code.clone()?);
        let within = |relocation: &&Rela64<LE>| code.contains(&(relocation.r_offset(LE) as usize));
        let target = |relocation: &Rela64<LE>| {
            Some(self.symbols.get(relocation.r_sym(LE, false) as usize)?.name)
        };
        let targets = section.relocations.iter().filter(within).map(target);
        Some((
            section.content.get(code.clone())?,
            targets.collect::<Option<_>>()?,
        ))
    }

    fn jump(&self, from: usize, to: usize) -> Option<Vec<u8>> {
        let distance = (to as i32).wrapping_sub(from as i32);
        match self.header.e_machine(LE) {
            elf::EM_X86_64 => Some([&[0xe9], &(distance - 5).to_le_bytes()[..]].concat()),
            elf::EM_AARCH64 => Some(
                (0x1400_0000 | (distance >> 2) & 0x03ff_ffff)
                    .to_le_bytes()
                    .into(),
            ),
            _ => None,
        }
    }
}
