//! Outlines of ELF, Mach-O and PE objects and programs: one part per symbol, and one for what is left of
//! each section. Addresses are shown as what lies there, so code that moved reads the same.

mod aarch64;
mod data;
#[cfg(feature = "formats")]
mod debug_info;
mod facts;
mod image;
mod load;
mod macho;
pub mod signature;
mod tables;
mod x86;

use std::io;
use std::ops::Range;
use std::path::Path;

use object::read::elf::{Dyn, FileHeader, ProgramHeader};
use object::{Architecture, Endianness, ReadCache, elf};

#[cfg(feature = "formats")]
pub use debug_info::debug_info;
pub use image::is_debug_section;
pub use tables::with_tables;

use super::blob::{Blob, Reader};
use super::outline::{Content, LARGEST_DECODED, Outline, Part, Role};
use super::{Format, ItemKind, Nature};
use image::{Image, Section};

/// Sections that the assembler or linker computes from the others, by the start of their names.
const DERIVED_SECTIONS: &[&str] = &[
    ".symtab",
    ".strtab",
    ".shstrtab",
    ".dynsym",
    ".dynamic",
    ".hash",
    ".gnu.hash",
    ".gnu.version",
    ".rel.",
    ".rela.",
    ".relr.",
    ".reloc",
    ".got",
    ".plt",
    ".eh_frame",
    ".group",
    ".llvm_addrsig",
    ".pdata",
    ".xdata",
    ".idata",
    ".edata",
    "__compact_unwind",
    "__unwind_info",
    "__eh_frame",
    "__stub",
    "__got",
    "__la_symbol_ptr",
];

pub fn format_of(head: &[u8]) -> Option<Format> {
    match head {
        [0x7f, b'E', b'L', b'F', ..] => Some(Format::Elf),
        [0xce | 0xcf, 0xfa, 0xed, 0xfe, ..] => Some(Format::MachO),
        // A COFF object has no magic, but starts with its machine: x86-64, AArch64 or x86.
        [b'M', b'Z', ..] | [0x64, 0x86 | 0xaa, ..] | [0x4c, 0x01, ..] => Some(Format::Pe),
        _ => None,
    }
}

/// Whether this is machine code for one kind of processor, unlike a script or bytecode.
pub fn is_machine_code(path: &Path) -> io::Result<bool> {
    use object::FileKind::{Archive, MachOFat32};

    let data = ReadCache::new(Blob::open(path)?.reader());
    // A Java class starts as a universal file does, and that is for several kinds anyway.
    Ok(object::FileKind::parse(&data).is_ok_and(|kind| !matches!(kind, Archive | MachOFat32)))
}

/// Whether this is an ELF program that runs without the dynamic loader.
pub fn is_static_program(path: &Path) -> io::Result<bool> {
    fn is_static<Elf: FileHeader<Endian = Endianness>>(data: &ReadCache<Reader>) -> Option<bool> {
        let header = Elf::parse(data).ok()?;
        let endian = header.endian().ok()?;
        let segments = header.program_headers(endian, data).ok()?;
        let has_loader = segments
            .iter()
            .any(|segment| segment.p_type(endian) == elf::PT_INTERP);
        // A shared library has no loader either, but it needs other libraries.
        let entries = segments
            .iter()
            .filter_map(|segment| segment.dynamic(endian, data).ok()?);
        let needs_libraries = entries
            .flatten()
            .any(|entry| entry.d_tag(endian) == elf::DT_NEEDED);
        Some(header.e_entry(endian).into() != 0 && !has_loader && !needs_libraries)
    }
    let data = ReadCache::new(Blob::open(path)?.reader());
    let found = is_static::<elf::FileHeader64<Endianness>>(&data);
    Ok(found
        .or_else(|| is_static::<elf::FileHeader32<Endianness>>(&data))
        .unwrap_or(false))
}

pub struct Binary {
    image: Image,
    parts: Vec<Part>,
    sources: Vec<Source>,
}

enum Source {
    /// An index into the image's facts.
    Fact(usize),
    Symbol(usize),
    /// The addresses in a section that no symbol covers.
    Rest(usize, Vec<Range<u64>>),
    Opaque(Blob),
}

impl Binary {
    pub fn read(blob: &Blob) -> io::Result<Self> {
        let image = load::image(blob)?;
        let mut found = Vec::new();
        let mut add =
            |kind, name: &str, role, source| found.push((Part::new(kind, name, role), source));
        for (index, fact) in image.facts.iter().enumerate() {
            add(ItemKind::Other, fact.name, fact.role, Source::Fact(index));
        }
        for (index, symbol) in image.symbols.iter().enumerate() {
            let section = &image.sections[symbol.section];
            if section_role(section) == Role::Pool {
                let kind = if section.is_code {
                    ItemKind::Function
                } else {
                    ItemKind::Data
                };
                add(kind, &symbol.name, Role::Sequence, Source::Symbol(index));
            }
        }
        for (index, section) in image.sections.iter().enumerate() {
            let role = section_role(section);
            let source = match role {
                Role::Pool => Source::Rest(index, image.uncovered(index)),
                // These hold the paths, which are what most often differs in debug info.
                _ if section.name.ends_with("_str") => Source::Rest(index, image.uncovered(index)),
                _ => Source::Opaque(section.bytes.clone()),
            };
            let role = if role == Role::Pool && section.is_code {
                Role::Sequence
            } else {
                role
            };
            if !matches!(&source, Source::Rest(_, ranges) if ranges.is_empty() && section.size > 0)
            {
                add(ItemKind::Section, &section.name, role, source);
            }
        }
        let (parts, sources) = found.into_iter().unzip();
        Ok(Self {
            image,
            parts,
            sources,
        })
    }

    pub fn is_stripped(&self) -> bool {
        self.image.is_stripped
    }

    #[cfg(not(feature = "formats"))]
    pub fn is_aarch64(&self) -> bool {
        self.image.architecture == Architecture::Aarch64
    }

    /// `padded` says that the stretch may hold filler, whose amount depends on its place.
    fn decode(&self, section: usize, range: &Range<u64>, padded: bool) -> io::Result<Vec<String>> {
        let image = &self.image;
        let section = &image.sections[section];
        let bytes = section.slice(range).read(0, LARGEST_DECODED)?;
        // MinGW keeps its lists of constructors and destructors among the code.
        let is_list = image
            .symbol_at(range.start)
            .is_some_and(|symbol| symbol.name.ends_with("TOR_LIST__"));
        Ok(match image.architecture {
            _ if is_list => data::lines(image, range.start, &bytes, padded),
            Architecture::X86_64 if section.is_code => {
                x86::lines(image, 64, range.start, &bytes, padded)
            }
            Architecture::I386 if section.is_code => {
                x86::lines(image, 32, range.start, &bytes, padded)
            }
            Architecture::Aarch64 if section.is_code => {
                aarch64::lines(image, range.start, &bytes, padded)
            }
            _ => data::lines(image, range.start, &bytes, padded),
        })
    }
}

impl Outline for Binary {
    fn parts(&self) -> &[Part] {
        &self.parts
    }

    fn content(&self, part: usize) -> io::Result<Content<'_>> {
        let image = &self.image;
        let lines = match &self.sources[part] {
            Source::Fact(index) => image.facts[*index].lines.clone(),
            Source::Opaque(blob) => return Ok(Content::Bytes(blob.clone())),
            Source::Symbol(index) => {
                let symbol = &image.symbols[*index];
                let bytes = image.sections[symbol.section].slice(&symbol.range);
                if bytes.len() > LARGEST_DECODED {
                    return Ok(Content::Bytes(bytes));
                }
                let mut lines = vec![image.heading(symbol)];
                lines.extend(self.decode(symbol.section, &symbol.range, !symbol.sized)?);
                lines
            }
            Source::Rest(section, ranges) => {
                let whole = &image.sections[*section];
                let sizes = ranges.iter().map(|range| whole.slice(range).len());
                if sizes.sum::<u64>() > LARGEST_DECODED {
                    return Ok(Content::Bytes(whole.bytes.clone()));
                }
                let stretches = ranges
                    .iter()
                    .map(|range| self.decode(*section, range, true));
                stretches.collect::<io::Result<Vec<_>>>()?.concat()
            }
        };
        Ok(Content::lines(lines))
    }

    fn plainly_same(&self, part: usize, other: &Self, other_part: usize) -> io::Result<bool> {
        let (ours, theirs) = (&self.image, &other.image);
        let (Source::Symbol(our), Source::Symbol(their)) =
            (&self.sources[part], &other.sources[other_part])
        else {
            return Ok(false);
        };
        let (our, their) = (&ours.symbols[*our], &theirs.symbols[*their]);
        let relocated = |image: &Image, range: &Range<u64>| {
            image.relocations.range(range.clone()).next().is_some()
        };
        // In an object, even equal bytes without relocations can call a different neighbour.
        if !ours.is_linked
            || relocated(ours, &our.range)
            || relocated(theirs, &their.range)
            || ours.heading(our) != theirs.heading(their)
        {
            return Ok(false);
        }
        let bytes = ours.sections[our.section].slice(&our.range);
        bytes.same_as(&theirs.sections[their.section].slice(&their.range))
    }
}

fn section_role(section: &Section) -> Role {
    let name = section.name.as_str();
    if section.is_debug_info() {
        Role::Always(Nature::DebugInfo)
    } else if [".note.gnu.build-id", ".note.go.buildid", ".buildid"].contains(&name) {
        Role::Always(Nature::BuildId)
    } else if DERIVED_SECTIONS.iter().any(|start| name.starts_with(start)) {
        Role::Derived
    } else {
        Role::Pool
    }
}
