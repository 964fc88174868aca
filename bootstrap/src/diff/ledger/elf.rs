//! ELF without its debug sections, build id and source file names.
//!
//! What a segment loads stays byte for byte and in its place. Debug sections shift the offsets and
//! numbers of the other sections and of the symbols, so those are restated.

use std::io;
use std::ops::Range;

use object::read::elf::{FileHeader, ProgramHeader, Rela, SectionHeader, Sym};
use object::{Endianness, elf};

use super::tables::{Names, Numbering, row_at, rows};
use super::{Chunk, Ledger, span};
use crate::diff::binary::is_debug_section;
use crate::diff::blob::Blob;
use crate::diff::{Nature, malformed};

/// The symbols whose address is taken, by number.
const SHT_LLVM_ADDRSIG: u32 = 0x6fff_4c03;

const FIRST_RESERVED_SECTION: u32 = 0xff00;

pub fn enter(ledger: &mut Ledger) -> io::Result<()> {
    match ledger.blob().read(4, 1)?[..] {
        [1] => File::<elf::FileHeader32<Endianness>>::read(ledger.blob())?.enter(ledger),
        _ => File::<elf::FileHeader64<Endianness>>::read(ledger.blob())?.enter(ledger),
    }
}

struct File<Elf: FileHeader> {
    blob: Blob,
    endian: Endianness,
    header: Elf,
    sections: Vec<Section<Elf>>,
    section_names: Names,
    numbering: Numbering,
    /// Where the last thing that a segment loads ends.
    loaded_end: u64,
}

struct Section<Elf: FileHeader> {
    header: Elf::SectionHeader,
    name: Vec<u8>,
    range: Range<u64>,
    is_loaded: bool,
    is_debug: bool,
}

/// The static symbol table.
struct Symbols {
    section: u32,
    names_section: u32,
    numbering: Numbering,
}

impl<Elf: FileHeader<Endian = Endianness>> File<Elf> {
    fn read(blob: Blob) -> io::Result<Self> {
        let header: Elf = row_at(&blob, 0)?;
        let endian = header.endian().map_err(malformed)?;
        let (segment_table, section_table) = Self::tables(&header, endian);
        let segments = rows::<Elf::ProgramHeader>(&blob, &segment_table)?;
        let segment_ends = segments.iter().map(|segment| segment.file_range(endian));
        let loaded_end = segment_ends
            .filter(|&(_, len)| len > 0)
            .map(|(offset, len)| span(offset, len).end)
            .fold(segment_table.end.max(size_of::<Elf>() as u64), u64::max);
        let mut sections = Vec::new();
        for section in rows::<Elf::SectionHeader>(&blob, &section_table)? {
            let offset = section.sh_offset(endian).into();
            let is_allocated = section.sh_flags(endian).0 & elf::SHF_ALLOC.0 != 0;
            sections.push(Section::<Elf> {
                range: span(offset, section.file_range(endian).map_or(0, |(_, len)| len)),
                is_loaded: offset < loaded_end || is_allocated && !segments.is_empty(),
                is_debug: false,
                name: Vec::new(),
                header: section,
            });
        }
        let names = sections.get(usize::from(header.e_shstrndx(endian).0));
        let mut section_names = Names::read(&blob, names.map_or(&(0..0), |names| &names.range))?;
        for section in &mut sections {
            section.name = section_names.get(section.header.sh_name(endian))?;
            section.is_debug = !section.is_loaded
                && section.header.sh_flags(endian).0 & elf::SHF_ALLOC.0 == 0
                && is_debug_section(&String::from_utf8_lossy(&section.name))
                && Self::may_hold_debug_info(&section.header, endian);
        }
        for index in 0..sections.len() {
            sections[index].is_debug |= Self::serves_debug_info(&blob, &sections, index, endian)?;
        }
        Ok(Self {
            numbering: Numbering::new(sections.iter().map(|section| !section.is_debug)),
            blob,
            endian,
            header,
            sections,
            section_names,
            loaded_end,
        })
    }

    fn tables(header: &Elf, endian: Endianness) -> (Range<u64>, Range<u64>) {
        let table =
            |offset: Elf::Word, count: u16, row: usize| span(offset, u64::from(count) * row as u64);
        let (segment, section) = (
            size_of::<Elf::ProgramHeader>(),
            size_of::<Elf::SectionHeader>(),
        );
        (
            table(header.e_phoff(endian), header.e_phnum(endian), segment),
            table(header.e_shoff(endian), header.e_shnum(endian), section),
        )
    }

    /// Relocations go by what they patch, whatever they are called.
    fn may_hold_debug_info(section: &Elf::SectionHeader, endian: Endianness) -> bool {
        let tables = [elf::SHT_REL, elf::SHT_RELA, elf::SHT_SYMTAB, elf::SHT_GROUP];
        !tables.contains(&section.sh_type(endian))
    }

    /// Whether this holds the relocations of a debug section, or groups debug sections alone.
    fn serves_debug_info(
        blob: &Blob,
        sections: &[Section<Elf>],
        index: usize,
        endian: Endianness,
    ) -> io::Result<bool> {
        let get = |index: u32| sections.get(index as usize);
        let is_debug = |section: &Section<Elf>| match section.header.sh_type(endian) {
            elf::SHT_REL | elf::SHT_RELA => {
                get(section.header.sh_info(endian)).is_some_and(|target| target.is_debug)
            }
            _ => section.is_debug,
        };
        let section = &sections[index];
        if section.is_loaded {
            return Ok(false);
        }
        if section.header.sh_type(endian) != elf::SHT_GROUP {
            return Ok(is_debug(section));
        }
        if section.range.end - section.range.start > 4096 {
            return Ok(false);
        }
        let words = words(blob, &section.range, endian)?;
        let mut members = words.iter().skip(1).map(|&member| get(member));
        Ok(words.len() > 1 && members.all(|member| member.is_some_and(is_debug)))
    }

    fn enter(mut self, ledger: &mut Ledger) -> io::Result<()> {
        self.file_header(ledger)?;
        let symbols = self.symbols(ledger)?;
        let table = Self::tables(&self.header, self.endian).1;
        let mut chunks = Vec::new();
        for (index, section) in self.sections.iter().enumerate() {
            if section.is_debug {
                ledger.note(Nature::DebugInfo, &section.name);
                ledger.take_out(Nature::DebugInfo, section.range.clone())?;
            } else {
                self.section_header(section, symbols.as_ref(), ledger)?;
                self.contents(index as u32, section, symbols.as_ref(), ledger)?;
            }
            if !section.is_loaded {
                chunks.push(Chunk {
                    range: section.range.clone(),
                    alignment: section.header.sh_addralign(self.endian).into(),
                    identity: self.numbering.of(index as u32).ok().map(u64::from),
                });
            }
        }
        ledger.restate(table.clone())?;
        chunks.push(Chunk {
            range: table,
            alignment: 8,
            identity: Some(u64::MAX),
        });
        ledger.packed(self.loaded_end, chunks)?;
        self.section_names.close(ledger);
        Ok(())
    }

    fn file_header(&self, ledger: &mut Ledger) -> io::Result<()> {
        // The section table's offset comes after two words; its size and names end the header.
        let (word, end) = (size_of::<Elf::Word>() as u64, size_of::<Elf>() as u64);
        let table_offset = span(24 + 2 * word, word);
        ledger.keep(0..table_offset.start)?;
        ledger.keep(table_offset.end..end - 4)?;
        ledger.restate(table_offset)?;
        ledger.restate(end - 4..end)?;
        let names = self.header.e_shstrndx(self.endian).0;
        ledger.fact(self.numbering.before(names.into())?);
        ledger.keep(Self::tables(&self.header, self.endian).0)
    }

    fn section_header(
        &self,
        section: &Section<Elf>,
        symbols: Option<&Symbols>,
        ledger: &mut Ledger,
    ) -> io::Result<()> {
        let (header, endian) = (&section.header, self.endian);
        let (kind, info) = (header.sh_type(endian), header.sh_info(endian));
        let info = match (kind, symbols) {
            (elf::SHT_SYMTAB, Some(symbols)) => symbols.numbering.before(info)?,
            (elf::SHT_GROUP, Some(symbols)) => symbols.numbering.of(info)?,
            _ if header.has_info_link(endian) => self.numbering.of(info)?,
            _ => info,
        };
        let link = self.numbering.of(header.sh_link(endian))?;
        let (address, alignment) = (header.sh_addr(endian), header.sh_addralign(endian));
        ledger.fact((&section.name, header.sh_name(endian) == 0, kind, link, info));
        ledger.fact((header.sh_flags(endian), address.into(), alignment.into()));
        ledger.fact(header.sh_entsize(endian).into());
        ledger.fact(section.is_loaded.then_some(section.range.start));
        // Any other size shows in the contents.
        let size: u64 = header.sh_size(endian).into();
        ledger.fact((section.is_loaded || section.range.is_empty()).then_some(size));
        Ok(())
    }

    fn contents(
        &self,
        index: u32,
        section: &Section<Elf>,
        symbols: Option<&Symbols>,
        ledger: &mut Ledger,
    ) -> io::Result<()> {
        let (endian, range) = (self.endian, section.range.clone());
        let kind = section.header.sh_type(endian);
        if kind == elf::SHT_NOTE && section.name.starts_with(b".note.") {
            return ledger.within(range, |ledger| build_id(ledger, endian));
        }
        if section.is_loaded || index == 0 {
            return ledger.keep(range);
        }
        let is_read = |symbols: &Symbols| [symbols.section, symbols.names_section].contains(&index);
        if index == u32::from(self.header.e_shstrndx(endian).0) || symbols.is_some_and(is_read) {
            return ledger.restate(range);
        }
        let Some(Symbols { numbering, .. }) = symbols.filter(|symbols| {
            // Stripping tools may have cut a table of taken addresses from its symbols.
            symbols.section == section.header.sh_link(endian)
        }) else {
            return ledger.keep(range);
        };
        match kind {
            elf::SHT_REL | elf::SHT_RELA => {
                let is_mips = self.header.is_mips64el(endian);
                for row in self.relocations(section)? {
                    let symbol = numbering.of(row.r_sym(endian, is_mips))?;
                    let (offset, addend) = (row.r_offset(endian), row.r_addend(endian));
                    let kind = row.r_type(endian, is_mips);
                    let (offset, addend): (u64, i64) = (offset.into(), addend.into());
                    ledger.fact((offset, kind, symbol, addend));
                }
            }
            elf::SHT_GROUP => {
                let words = words(&self.blob, &range, endian)?;
                ledger.fact(words.first());
                for &member in words.iter().skip(1) {
                    ledger.fact(self.numbering.of(member)?);
                }
            }
            elf::SectionType(SHT_LLVM_ADDRSIG) => {
                let bytes = self.blob.table(&range)?;
                for number in bytes.split_inclusive(|byte| byte & 0x80 == 0) {
                    let digits = number.iter().rev().map(|byte| u32::from(byte & 0x7f));
                    let symbol = digits.fold(0, |value, digit| value << 7 | digit);
                    ledger.fact((numbering.of(symbol)?, number.last() < Some(&0x80)));
                }
            }
            _ => {
                // It may hold the numbers of symbols or sections, so those must not shift.
                ledger.fact((numbering, &self.numbering));
                return ledger.keep(range);
            }
        }
        ledger.restate(range)
    }

    fn relocations(&self, section: &Section<Elf>) -> io::Result<Vec<Elf::Rela>> {
        if section.header.sh_type(self.endian) == elf::SHT_RELA {
            return rows(&self.blob, &section.range);
        }
        let rows = rows::<Elf::Rel>(&self.blob, &section.range)?;
        Ok(rows.into_iter().map(Elf::Rela::from).collect())
    }

    fn symbols(&mut self, ledger: &mut Ledger) -> io::Result<Option<Symbols>> {
        let endian = self.endian;
        let is_table = |section: &Section<Elf>| section.header.sh_type(endian) == elf::SHT_SYMTAB;
        let Some(index) = self.sections.iter().position(is_table) else {
            return Ok(None);
        };
        let table = rows::<Elf::Sym>(&self.blob, &self.sections[index].range)?;
        let used = self.used_symbols(index as u32, table.len())?;
        let remains = (table.iter().zip(used)).map(|(symbol, used)| used || !self.is_spare(symbol));
        let numbering = Numbering::new(remains);

        let names_section = self.sections[index].header.sh_link(endian);
        let mut own_names = match self.sections.get(names_section as usize) {
            _ if names_section == u32::from(self.header.e_shstrndx(endian).0) => None,
            Some(section) => Some(Names::read(&self.blob, &section.range)?),
            None => return Err(malformed("its symbols have no names")),
        };
        let names = own_names.as_mut().unwrap_or(&mut self.section_names);
        for (row, symbol) in table.iter().enumerate() {
            let name = names.get(symbol.st_name(endian))?;
            if !numbering.remains(row) {
                continue;
            }
            if symbol.st_type() == elf::STT_FILE && symbol.is_local() && !name.is_empty() {
                ledger.note(Nature::EmbeddedPath, name);
            } else {
                ledger.fact((name, symbol.st_name(endian) == 0));
            }
            let section = match u32::from(symbol.st_shndx(endian).0) {
                reserved @ FIRST_RESERVED_SECTION.. => reserved,
                section => self.numbering.of(section)?,
            };
            let (value, size) = (symbol.st_value(endian), symbol.st_size(endian));
            ledger.fact((symbol.st_info(), symbol.st_other(), section));
            ledger.fact((value.into(), size.into()));
        }
        if let Some(names) = own_names {
            names.close(ledger);
        }
        Ok(Some(Symbols {
            section: index as u32,
            names_section,
            numbering,
        }))
    }

    /// Which symbols the sections that remain refer to.
    fn used_symbols(&self, table: u32, count: usize) -> io::Result<Vec<bool>> {
        let (endian, is_mips) = (self.endian, self.header.is_mips64el(self.endian));
        let mut used = vec![false; count];
        let mut mark = |symbol: u32| used.get_mut(symbol as usize).map(|used| *used = true);
        let mut bytes_read = 0_u64;
        for section in &self.sections {
            if section.is_debug || section.header.sh_link(endian) != table {
                continue;
            }
            bytes_read = bytes_read.saturating_add(section.range.end - section.range.start);
            match section.header.sh_type(endian) {
                _ if bytes_read > self.blob.len() => return Err(malformed("its parts overlap")),
                elf::SHT_REL | elf::SHT_RELA => {
                    for row in self.relocations(section)? {
                        mark(row.r_sym(endian, is_mips));
                    }
                }
                elf::SHT_GROUP => _ = mark(section.header.sh_info(endian)),
                elf::SectionType(SHT_LLVM_ADDRSIG) => {}
                // A table that is not read here, such as compact relocations, may refer to any.
                _ => return Ok(vec![true; count]),
            }
        }
        Ok(used)
    }

    /// A label in debug info, or a section's own symbol, which an assembler adds for debug info.
    fn is_spare(&self, symbol: &Elf::Sym) -> bool {
        let endian = self.endian;
        let Some(section) = self.sections.get(usize::from(symbol.st_shndx(endian).0)) else {
            return false;
        };
        let is_plain = symbol.st_type() == elf::STT_SECTION
            && symbol.st_value(endian).into() == section.header.sh_addr(endian).into()
            && (symbol.st_name(endian), symbol.st_size(endian).into()) == (0, 0)
            && symbol.st_other().0 == 0;
        symbol.is_local() && (section.is_debug || is_plain)
    }
}

/// Takes out the id, if the section is one note that holds GNU's or Go's.
fn build_id(ledger: &mut Ledger, endian: Endianness) -> io::Result<()> {
    let blob = ledger.blob();
    if blob.len() < 16 {
        return Ok(());
    }
    match (&words(&blob, &(0..12), endian)?[..], &blob.read(12, 4)?[..]) {
        (&[4, len, 3], b"GNU\0") | (&[4, len, 4], b"Go\0\0") => {
            ledger.take_out(Nature::BuildId, span(16_u64, len))
        }
        _ => Ok(()),
    }
}

fn words(blob: &Blob, range: &Range<u64>, endian: Endianness) -> io::Result<Vec<u32>> {
    let words = rows::<object::U32<Endianness>>(blob, range)?;
    Ok(words.iter().map(|word| word.get(endian)).collect())
}
