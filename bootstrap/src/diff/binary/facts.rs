//! What the headers and tables of an object or program say, apart from its code and data.

use std::io;

use object::read::elf::{ElfFile, FileHeader, ProgramHeader};
use object::read::pe::{ImageNtHeaders, PeFile};
use object::{
    LittleEndian, Object, ObjectSection, ObjectSegment, ObjectSymbol, SectionFlags, SymbolFlags,
    SymbolKind, SymbolSection, elf, pe,
};

use super::image::{Fact, is_debug_section};
use super::load::{File, Loader, text};
use super::tables::Tables;
use crate::diff::Nature;
use crate::diff::blob::Blob;
use crate::diff::bytes::hex;
use crate::diff::outline::{MOST_PARTS, Role};

const MOST_LINKING_ENTRIES: usize = 1000;

const COFF_TIMESTAMP: usize = 4;

/// Where the timestamp and the checksum lie, from the PE signature.
const PE_STAMPS: [usize; 2] = [8, 88];

impl<'data> Loader<'_, 'data> {
    pub fn facts(&mut self, blob: &Blob) -> io::Result<()> {
        let file = self.file;
        let mut header = vec![format!("{:?} {:?}", file.architecture(), file.kind())];
        if self.image.is_linked {
            // Mach-O counts it from the start of the file, which the first segment with contents maps.
            let first = file.segments().find(|segment| segment.file_range().1 > 0);
            let base = first
                .filter(|_| self.image.is_mach_o)
                .map_or(0, |first| first.address());
            header.push(format!(
                "entry {}",
                self.image.name(base.wrapping_add(file.entry()), 0)
            ));
        }
        self.fact("header", Role::Sequence, header);

        let sources = file
            .symbols()
            .filter(|symbol| symbol.kind() == SymbolKind::File);
        let sources = sources.map(|symbol| text(symbol.name_bytes())).collect();
        self.fact(
            "source file names",
            Role::Always(Nature::EmbeddedPath),
            sources,
        );

        let imports = file
            .imports()
            .into_iter()
            .flatten()
            .map_while(Result::ok)
            .take(MOST_PARTS);
        let mut imports: Vec<String> = imports.map(|import| import_line(&import)).collect();
        imports.sort();
        self.fact("imports", Role::Sequence, imports);

        self.symbol_attributes();
        self.section_attributes();
        match file {
            File::Elf32(elf) => self.segments(elf),
            File::Elf64(elf) => self.segments(elf),
            File::MachO32(macho) => self.load_commands(macho, blob)?,
            File::MachO64(macho) => self.load_commands(macho, blob)?,
            File::Coff(coff) => self.link_time(coff.coff_header()),
            File::Pe32(pe) => self.pe_stamps(pe),
            File::Pe64(pe) => self.pe_stamps(pe),
            _ => {}
        }
        self.raw_headers(blob)
    }

    fn symbol_attributes(&mut self) {
        let symbols = self
            .file
            .symbols()
            .chain(self.file.dynamic_symbols().take(MOST_PARTS));
        let mut lines = Vec::new();
        for symbol in symbols {
            let name = text(symbol.name_bytes());
            if self.is_anonymous(&symbol, &name) {
                continue;
            }
            let flags = match symbol.flags() {
                SymbolFlags::Elf { st_info, st_other } => {
                    format!(
                        "{:?} {:?} {:?}",
                        st_info.st_bind(),
                        st_info.st_type(),
                        st_other.visibility()
                    )
                }
                SymbolFlags::MachO { n_type, n_desc } => format!("{n_type:?} {n_desc:?}"),
                SymbolFlags::Coff { typ, storage_class } => format!("{storage_class:?} {typ:?}"),
                _ => String::new(),
            };
            let place = match symbol.section() {
                SymbolSection::Undefined => ", undefined".to_owned(),
                SymbolSection::Common => format!(", common, {} bytes", symbol.size()),
                SymbolSection::Absolute if !self.image.is_linked => {
                    format!(", = {:#x}", symbol.address())
                }
                _ => {
                    let owner = self
                        .address_of(&symbol)
                        .and_then(|(_, at)| self.image.symbol_at(at));
                    let owner = owner.filter(|owner| owner.name != name && !self.image.is_linked);
                    owner
                        .map(|owner| format!(", in {}", owner.name))
                        .unwrap_or_default()
                }
            };
            lines.push(format!("{name}: {flags}{place}"));
        }
        lines.sort();
        self.fact("symbol attributes", Role::Detail, lines);
    }

    fn section_attributes(&mut self) {
        let mut lines = Vec::new();
        for section in self.file.sections() {
            let name = text(section.name_bytes());
            let flags = match section.flags() {
                _ if is_debug_section(
                    name.trim_start_matches(".rela").trim_start_matches(".rel"),
                ) =>
                {
                    continue;
                }
                SectionFlags::Elf { sh_type, sh_flags } => format!("{sh_type:?} {sh_flags:?}"),
                SectionFlags::MachO { flags, .. } => format!("{flags:?}"),
                SectionFlags::Coff { characteristics } => format!("{characteristics:?}"),
                _ => String::new(),
            };
            lines.push(format!("{name}: {flags}, aligned to {}", section.align()));
        }
        lines.sort();
        self.fact("section attributes", Role::Detail, lines);
    }

    fn segments<Elf: FileHeader>(&mut self, elf: &ElfFile<'data, Elf, Tables<'data>>) {
        let endian = elf.endian();
        let line = |segment: &Elf::ProgramHeader| {
            let (kind, flags) = (segment.p_type(endian), segment.p_flags(endian));
            format!(
                "{kind:?} {flags:?}, aligned to {}",
                segment.p_align(endian).into()
            )
        };
        let lines = elf.elf_program_headers().iter().map(line).collect();
        self.fact("segments", Role::Detail, lines);
        let lines = linking_lines(elf).unwrap_or_default();
        self.fact("dynamic linking", Role::Sequence, lines);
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

    pub fn fact(&mut self, name: &'static str, role: Role, lines: Vec<String>) {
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

/// The libraries, search paths and flags that the dynamic loader is given.
fn linking_lines<'data, Elf: FileHeader>(
    file: &ElfFile<'data, Elf, Tables<'data>>,
) -> object::Result<Vec<String>> {
    let table = (file.elf_section_table()).dynamic_table(file.endian(), file.data())?;
    let mut lines = Vec::new();
    for entry in table.iter().take(MOST_LINKING_ENTRIES) {
        if entry.is_string() {
            lines.push(format!("{:?} {}", entry.tag, text(table.string(entry))));
        } else if [elf::DT_FLAGS, elf::DT_FLAGS_1].contains(&entry.tag) {
            lines.push(format!("{:?} {:#x}", entry.tag, entry.val));
        }
    }
    Ok(lines)
}

fn import_line(import: &object::Import<'_>) -> String {
    let name = match import.name() {
        object::NameOrOrdinal::Name(name) => name.escape_ascii().to_string(),
        object::NameOrOrdinal::Ordinal(number) => format!("#{number}"),
    };
    format!("{name} {}", import.library().escape_ascii())
}
