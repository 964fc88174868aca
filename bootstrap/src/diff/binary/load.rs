//! Reads the tables of an ELF, PE or COFF file into an [`Image`]. Contents stay on disk.

use std::cell::Cell;
use std::collections::{BTreeMap, HashMap};
use std::io;
use std::ops::Range;

use object::read::pe::{ImageNtHeaders, PeFile};
use object::{
    LittleEndian, Object, ObjectKind, ObjectSection, ObjectSymbol, ObjectSymbolTable, ReadCache,
    ReadRef, RelocationKind, RelocationTarget, SectionIndex, SectionKind, SymbolKind, pe,
};

use super::image::{Fact, Image, Relocation, Section, Symbol, Target};
use crate::diff::Nature;
use crate::diff::blob::{Blob, Reader};
use crate::diff::outline::{MOST_PARTS, Role};
use crate::diff::plain::hex;

/// How many bytes of tables may be read. A header can claim any amount.
const TABLE_BUDGET: u64 = 64 << 20;

const MOST_RELOCATIONS: usize = 500_000;

/// Made-up addresses start here, and lie this far apart.
const MADE_UP_ADDRESSES: u64 = 1 << 62;
const MADE_UP_SPACING: u64 = 1 << 36;

const COFF_TIMESTAMP: usize = 4;

/// Where the timestamp and the checksum lie, from the PE signature.
const PE_STAMPS: [usize; 2] = [8, 88];

type File<'a> = object::File<'a, Tables<'a>>;

pub fn image(blob: &Blob) -> io::Result<Image> {
    let tables = Tables {
        cache: &ReadCache::new(blob.reader()),
        budget: &Cell::new(TABLE_BUDGET),
    };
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
            has_bare_addresses: file.kind() == ObjectKind::Executable,
            sections: Vec::new(),
            symbols: Vec::new(),
            relocations: BTreeMap::new(),
            facts: Vec::new(),
            reported: Vec::new(),
        },
    };
    loader.sections(blob)?;
    loader.symbols();
    loader.relocations()?;
    loader.facts();
    loader.raw_headers(blob)?;
    if tables.budget.get() == 0 {
        return Err(io::Error::other("its tables are too large"));
    }
    Ok(loader.image)
}

struct Loader<'a, 'data> {
    file: &'a File<'data>,
    /// For each section of the file: its index in the image, and what was added to its addresses.
    places: HashMap<SectionIndex, (usize, u64)>,
    image: Image,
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

    fn address_of(&self, symbol: &impl ObjectSymbol<'data>) -> Option<(usize, u64)> {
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
        let is_marker =
            !sized && !section.is_code && self.file.format() == object::BinaryFormat::Elf;
        if is_anonymous(symbol, &name)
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
        if self.image.relocations.len() >= MOST_RELOCATIONS {
            return Err(io::Error::other("too many relocations"));
        }
        let target = match (relocation.target(), symbols) {
            (RelocationTarget::Symbol(index), Some(symbols)) => {
                let symbol = symbols.symbol_by_index(index).map_err(io::Error::other)?;
                let name = text(symbol.name_bytes());
                match self.address_of(&symbol) {
                    Some((_, address)) if is_anonymous(&symbol, &name) => Target::Address(address),
                    _ => Target::Named(name),
                }
            }
            _ => Target::Address(0),
        };
        let size = match relocation.size() {
            0 if self.image.is_linked => self.image.pointer_size,
            bits => usize::from(bits / 8).max(4),
        };
        let mut addend = relocation.addend();
        if relocation.has_implicit_addend() {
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
        self.image.relocations.insert(address, relocation);
        Ok(())
    }

    fn stored_addend(&self, address: u64) -> Option<i64> {
        let bytes = self.read(&(address..address.checked_add(4)?))?;
        Some(i32::from_le_bytes(*bytes.first_chunk()?).into())
    }

    fn read(&self, range: &Range<u64>) -> Option<Vec<u8>> {
        self.image
            .section_at(range.start)?
            .slice(range)
            .read(0, 4096)
            .ok()
    }

    fn facts(&mut self) {
        let file = self.file;
        let mut header = vec![format!("{:?} {:?}", file.architecture(), file.kind())];
        if self.image.is_linked {
            header.push(format!("entry {}", self.image.name(file.entry(), 0)));
        }
        self.fact("header", Role::Sequence, header);

        let sources = file
            .symbols()
            .filter(|symbol| symbol.kind() == SymbolKind::File);
        let sources = sources.map(|symbol| text(symbol.name_bytes())).collect();
        self.fact("source file names", Role::Pool, sources);

        let imports = file
            .imports()
            .into_iter()
            .flatten()
            .map_while(Result::ok)
            .take(MOST_PARTS);
        let mut imports: Vec<String> = imports.map(|import| import_line(&import)).collect();
        imports.sort();
        self.fact("imports", Role::Sequence, imports);

        match file {
            File::Coff(coff) => self.link_time(coff.coff_header()),
            File::Pe32(pe) => self.pe_stamps(pe),
            File::Pe64(pe) => self.pe_stamps(pe),
            _ => {}
        }
    }

    /// All that precedes the first section, less a PE file's timestamp and checksum.
    fn raw_headers(&mut self, blob: &Blob) -> io::Result<()> {
        let starts = self
            .file
            .sections()
            .filter_map(|section| section.file_range());
        let first = starts
            .filter(|&(_, len)| len > 0)
            .map(|(start, _)| start)
            .min();
        let mut bytes = blob.read(0, first.unwrap_or(0).min(4096))?;
        let after = |dos: &pe::ImageDosHeader, offsets: [usize; 2]| {
            offsets
                .map(|offset| dos.nt_headers_offset() as usize + offset)
                .to_vec()
        };
        let stamps = match self.file {
            File::Coff(_) => vec![COFF_TIMESTAMP],
            File::Pe32(pe) => after(pe.dos_header(), PE_STAMPS),
            File::Pe64(pe) => after(pe.dos_header(), PE_STAMPS),
            _ => Vec::new(),
        };
        for stamp in stamps {
            bytes
                .iter_mut()
                .skip(stamp)
                .take(4)
                .for_each(|byte| *byte = 0);
        }
        self.fact(
            "header bytes",
            Role::Derived,
            bytes.chunks(16).map(hex).collect(),
        );
        Ok(())
    }

    fn fact(&mut self, name: &'static str, role: Role, lines: Vec<String>) {
        self.image.facts.push(Fact { name, role, lines });
    }

    fn link_time(&mut self, header: &pe::ImageFileHeader) {
        let line = format!("TimeDateStamp {}", header.time_date_stamp.get(LittleEndian));
        self.fact(
            "header timestamp",
            Role::Always(Nature::Timestamp),
            vec![line],
        );
    }

    /// The debug directory repeats the timestamp and points to the build id, often amid other data.
    fn pe_stamps<Pe: ImageNtHeaders>(&mut self, pe: &PeFile<'data, Pe, Tables<'data>>) {
        self.link_time(pe.nt_headers().file_header());
        let base = pe.relative_address_base();
        let place = |offset: u32, size: u32| {
            let start = base.saturating_add(offset.into());
            start..start.saturating_add(size.into())
        };
        let Some(directory) = pe.data_directory(pe::IMAGE_DIRECTORY_ENTRY_DEBUG) else {
            return;
        };
        let (offset, size) = directory.address_range();
        let bytes = self.read(&place(offset, size)).unwrap_or_default();
        self.image.reported.push(place(offset, size));
        let mut lines = Vec::new();
        for entry in bytes.chunks(size_of::<pe::ImageDebugDirectory>()) {
            let Ok((entry, _)) = object::from_bytes::<pe::ImageDebugDirectory>(entry) else {
                continue;
            };
            let record = place(
                entry.address_of_raw_data.get(LittleEndian),
                entry.size_of_data.get(LittleEndian),
            );
            lines.extend(self.read(&record).unwrap_or_default().chunks(16).map(hex));
            self.image.reported.push(record);
        }
        self.fact("debug directory", Role::Always(Nature::BuildId), lines);
    }
}

fn import_line(import: &object::Import<'_>) -> String {
    let name = match import.name() {
        object::NameOrOrdinal::Name(name) => name.escape_ascii().to_string(),
        object::NameOrOrdinal::Ordinal(number) => format!("#{number}"),
    };
    format!("{name} {}", import.library().escape_ascii())
}

/// Sections' own symbols, numbered labels, and AArch64's marks of where code and data begin.
fn is_anonymous<'data>(symbol: &impl ObjectSymbol<'data>, name: &str) -> bool {
    matches!(symbol.kind(), SymbolKind::Section | SymbolKind::File)
        || name.is_empty()
        || name.starts_with(['.', '$'])
}

fn text(name: object::Result<&[u8]>) -> String {
    String::from_utf8_lossy(name.unwrap_or_default()).into_owned()
}

/// The file, for the `object` crate, which keeps all that it reads.
#[derive(Clone, Copy)]
struct Tables<'a> {
    cache: &'a ReadCache<Reader>,
    budget: &'a Cell<u64>,
}

impl Tables<'_> {
    fn spend(self, size: u64) -> Result<(), ()> {
        self.budget.set(self.budget.get().saturating_sub(size));
        if self.budget.get() > 0 {
            Ok(())
        } else {
            Err(())
        }
    }
}

impl<'a> ReadRef<'a> for Tables<'a> {
    fn len(self) -> Result<u64, ()> {
        self.cache.len()
    }

    fn read_bytes_at(self, offset: u64, size: u64) -> Result<&'a [u8], ()> {
        self.spend(size)?;
        self.cache.read_bytes_at(offset, size)
    }

    fn read_bytes_at_until(self, range: Range<u64>, delimiter: u8) -> Result<&'a [u8], ()> {
        let bytes = self.cache.read_bytes_at_until(range, delimiter)?;
        self.spend(bytes.len() as u64).map(|()| bytes)
    }
}
