//! Reads the tables of an ELF, Mach-O, PE or COFF file into an [`Image`]. Contents stay on disk.

use std::collections::{BTreeMap, HashMap};
use std::io;
use std::ops::Range;

use object::{
    Architecture, BinaryFormat, Object, ObjectKind, ObjectSection, ObjectSymbol, ObjectSymbolTable,
    RelocationKind, RelocationTarget, SectionIndex, SectionKind, SymbolKind,
};

use super::image::{END_OF_CLONE_TABLE, Image, Relocation, Section, Symbol, Target};
use super::tables::{Tables, with_tables};
use crate::diff::blob::Blob;
use crate::diff::outline::MOST_PARTS;

/// Made-up addresses start here, and lie this far apart.
const MADE_UP_ADDRESSES: u64 = 1 << 62;
const MADE_UP_SPACING: u64 = 1 << 36;

pub type File<'a> = object::File<'a, Tables<'a>>;

pub fn image(blob: &Blob) -> io::Result<Image> {
    with_tables(blob, |tables| load(blob, tables))
}

fn load(blob: &Blob, tables: Tables<'_>) -> io::Result<Image> {
    let file = File::parse(tables).map_err(io::Error::other)?;
    if file.symbols().count() + file.sections().count() > MOST_PARTS {
        return Err(io::Error::other("too many symbols"));
    }
    let is_linked = file.kind() != ObjectKind::Relocatable;
    let mut loader = Loader {
        file: &file,
        places: HashMap::new(),
        image: Image {
            architecture: file.architecture(),
            pointer_size: if file.is_64() { 8 } else { 4 },
            is_linked,
            is_mach_o: file.format() == BinaryFormat::MachO,
            is_stripped: file.symbols().next().is_none(),
            has_bare_addresses: file.kind() == ObjectKind::Executable,
            sections: Vec::new(),
            symbols: Vec::new(),
            relocations: BTreeMap::new(),
            facts: Vec::new(),
            end_of_clone_table: (file.symbol_by_name(END_OF_CLONE_TABLE))
                .filter(|_| is_linked)
                .map(|symbol| symbol.address()),
            reported: Vec::new(),
        },
    };
    loader.sections(blob)?;
    loader.symbols();
    loader.relocations()?;
    loader.facts(blob)?;
    Ok(loader.image)
}

pub struct Loader<'a, 'data> {
    pub file: &'a File<'data>,
    /// For each section of the file: its index in the image, and what was added to its addresses.
    places: HashMap<SectionIndex, (usize, u64)>,
    pub image: Image,
}

impl<'data> Loader<'_, 'data> {
    fn sections(&mut self, blob: &Blob) -> io::Result<()> {
        let mut sections = Vec::new();
        for section in self.file.sections() {
            let (offset, len) = section.file_range().unwrap_or((0, 0));
            let bytes = blob.slice(offset, len);
            if bytes.len() < len {
                return Err(io::Error::other("a section runs past the end of the file"));
            }
            // Thread-local zeros take no room, so they overlap what follows.
            let placed = self.image.is_linked
                && section.address() != 0
                && section.size() != 0
                && section.kind() != SectionKind::UninitializedTls;
            let made_up = MADE_UP_ADDRESSES + section.index().0 as u64 * MADE_UP_SPACING;
            let address = if placed { section.address() } else { made_up };
            let read = Section {
                name: text(section.name_bytes()),
                address,
                size: section.size(),
                bytes,
                is_code: section.kind() == SectionKind::Text,
            };
            sections.push((
                section.index(),
                address.wrapping_sub(section.address()),
                read,
            ));
        }
        sections.sort_by_key(|(_, _, section)| section.address);
        for (index, shift, section) in sections {
            self.places
                .insert(index, (self.image.sections.len(), shift));
            self.image.sections.push(section);
        }
        Ok(())
    }

    /// Sections' own symbols, numbered labels, and AArch64's marks of where code and data begin.
    pub fn is_anonymous(&self, symbol: &impl ObjectSymbol<'data>, name: &str) -> bool {
        let is_label = |start: &&str| self.image.is_mach_o && name.starts_with(start);
        matches!(symbol.kind(), SymbolKind::Section | SymbolKind::File)
            || name.is_empty()
            || name.starts_with(['.', '$'])
            || symbol.is_local() && ["l_", "ltmp", "lCPI", "lJTI", "L"].iter().any(is_label)
    }

    pub fn address_of(&self, symbol: &impl ObjectSymbol<'data>) -> Option<(usize, u64)> {
        let &(section, shift) = self.places.get(&symbol.section_index()?)?;
        Some((section, symbol.address().wrapping_add(shift)))
    }

    fn symbols(&mut self) {
        let all = self
            .file
            .symbols()
            .chain(self.file.dynamic_symbols().take(MOST_PARTS));
        let mut symbols: Vec<Symbol> = all.filter_map(|symbol| self.symbol(&symbol)).collect();
        symbols.sort_by(|a, b| {
            (a.range.start, !a.sized, &a.name).cmp(&(b.range.start, !b.sized, &b.name))
        });
        symbols.dedup_by(|next, kept| {
            next.range.start == kept.range.start
                || kept.sized && kept.range.contains(&next.range.start)
        });
        let mut next_start = u64::MAX;
        for symbol in symbols.iter_mut().rev() {
            symbol.range.end = symbol.range.end.min(next_start);
            next_start = symbol.range.start;
        }
        self.image.symbols = symbols;
    }

    fn symbol(&self, symbol: &impl ObjectSymbol<'data>) -> Option<Symbol> {
        let (index, start) = self.address_of(symbol)?;
        let section = &self.image.sections[index];
        let name = text(symbol.name_bytes());
        let sized = symbol.size() > 0;
        // In ELF, data without a size only marks a place, such as a section's end.
        let is_marker = !sized && !section.is_code && self.file.format() == BinaryFormat::Elf;
        if self.is_anonymous(symbol, &name)
            || is_marker
            || !(section.address..section.end()).contains(&start)
        {
            return None;
        }
        let end = if sized {
            start.saturating_add(symbol.size())
        } else {
            u64::MAX
        };
        let binding = match (symbol.is_weak(), symbol.is_global()) {
            (true, _) => "weak",
            (false, true) => "global",
            (false, false) => "local",
        };
        Some(Symbol {
            name,
            section: index,
            range: start..end.min(section.end()),
            sized,
            binding,
        })
    }

    fn relocations(&mut self) -> io::Result<()> {
        let file = self.file;
        for section in file
            .sections()
            .filter(|_| file.kind() == ObjectKind::Relocatable)
        {
            let place = &self.image.sections[self.places[&section.index()].0];
            if place.is_debug_info() {
                continue;
            }
            let start = place.address;
            for (offset, relocation) in section.relocations() {
                self.relocation(start.wrapping_add(offset), &relocation, file.symbol_table())?;
            }
        }
        for (address, relocation) in file.dynamic_relocations().into_iter().flatten() {
            self.relocation(address, &relocation, file.dynamic_symbol_table())?;
        }
        Ok(())
    }

    fn relocation(
        &mut self,
        address: u64,
        relocation: &object::Relocation,
        symbols: Option<impl ObjectSymbolTable<'data>>,
    ) -> io::Result<()> {
        let target = match (relocation.target(), symbols) {
            (RelocationTarget::Symbol(index), Some(symbols)) => {
                let symbol = symbols.symbol_by_index(index).map_err(io::Error::other)?;
                let name = text(symbol.name_bytes());
                match self.address_of(&symbol) {
                    Some((_, address)) if self.is_anonymous(&symbol, &name) => {
                        Target::Address(address)
                    }
                    _ => Target::Named(name),
                }
            }
            (RelocationTarget::Section(index), _) => {
                return self.section_relocation(address, relocation, index);
            }
            _ => Target::Address(0),
        };
        let size = match relocation.size() {
            0 if self.image.is_linked => self.image.pointer_size,
            bits => usize::from(bits / 8).max(4),
        };
        let mut addend = relocation.addend();
        // In AArch64 code, the word there is an instruction.
        let is_instruction =
            self.image.architecture == Architecture::Aarch64 && self.image.is_code(address);
        if relocation.has_implicit_addend() && !is_instruction {
            addend = addend.wrapping_add(self.stored_addend(address).unwrap_or(0));
        }
        let is_relative = !matches!(
            relocation.kind(),
            RelocationKind::Absolute | RelocationKind::ImageOffset | RelocationKind::SectionOffset
        );
        let relocation = Relocation {
            target,
            addend,
            is_relative,
            size,
        };
        self.image.relocate(address, relocation)
    }

    /// Mach-O stores the address itself, or its distance, as the object's own layout has it.
    fn section_relocation(
        &mut self,
        address: u64,
        relocation: &object::Relocation,
        section: SectionIndex,
    ) -> io::Result<()> {
        let shift = |section| self.places.get(&section).map_or(0, |(_, shift)| *shift);
        let is_relative = relocation.kind() != RelocationKind::Absolute;
        let own =
            SectionIndex((address.wrapping_sub(MADE_UP_ADDRESSES) / MADE_UP_SPACING) as usize);
        let origin = if is_relative {
            address.wrapping_sub(shift(own))
        } else {
            0
        };
        let relocation = Relocation {
            target: Target::Address(origin.wrapping_add(shift(section))),
            addend: self.stored_addend(address).unwrap_or(0),
            is_relative,
            size: usize::from(relocation.size() / 8).max(4),
        };
        self.image.relocate(address, relocation)
    }

    fn stored_addend(&self, address: u64) -> Option<i64> {
        let bytes = self.read(&(address..address.checked_add(4)?))?;
        Some(i32::from_le_bytes(*bytes.first_chunk()?).into())
    }

    pub fn read(&self, range: &Range<u64>) -> Option<Vec<u8>> {
        self.image
            .section_at(range.start)?
            .slice(range)
            .read(0, 4096)
            .ok()
    }
}

pub fn text(name: object::Result<&[u8]>) -> String {
    String::from_utf8_lossy(name.unwrap_or_default()).into_owned()
}
