//! The DWARF sections of an object or program, unpacked and relocated.

use std::io::{self, Read};

use object::{
    CompressionFormat, Object, ObjectSection, ObjectSymbol, RelocationKind, RelocationTarget,
};

use super::load::{File, text};
use super::tables::{Tables, with_tables};
use crate::diff::blob::{Blob, LARGEST_TABLE};
use crate::diff::dwarf::Sections;
use crate::diff::malformed;

pub fn debug_info(blob: &Blob) -> io::Result<Sections<'static>> {
    with_tables(blob, |tables| {
        let file = File::parse(tables).map_err(malformed)?;
        let mut sections = Sections::new(file.is_little_endian());
        let mut room = LARGEST_TABLE;
        for section in file.sections() {
            let Some(id) = Sections::id_of(&text(section.name_bytes())) else {
                continue;
            };
            let mut bytes = contents(blob, &section, room)?;
            room -= bytes.len() as u64;
            relocate(&file, &section, &mut bytes);
            sections.add(id, bytes);
        }
        Ok(sections)
    })
}

type Section<'data, 'file> = object::Section<'data, 'file, Tables<'data>>;

fn contents(blob: &Blob, section: &Section<'_, '_>, room: u64) -> io::Result<Vec<u8>> {
    let place = section.compressed_file_range().map_err(malformed)?;
    if place.uncompressed_size > room {
        return Err(malformed("it takes more than 64 MiB"));
    }
    let stored = blob.slice(place.offset, place.compressed_size).reader();
    let unpacked: Box<dyn Read> = match place.format {
        CompressionFormat::Zlib => Box::new(flate2::read::ZlibDecoder::new(stored)),
        CompressionFormat::Zstandard => Box::new(
            ruzstd::decoding::StreamingDecoder::new_with_max_window_size(stored, LARGEST_TABLE)
                .map_err(malformed)?,
        ),
        _ => Box::new(stored),
    };
    let mut bytes = Vec::with_capacity(place.uncompressed_size as usize);
    unpacked
        .take(place.uncompressed_size)
        .read_to_end(&mut bytes)?;
    Ok(bytes)
}

/// In an ELF object, the offset of a string is in a relocation.
fn relocate(file: &File<'_>, section: &Section<'_, '_>, bytes: &mut [u8]) {
    for (offset, relocation) in section.relocations() {
        let RelocationTarget::Symbol(symbol) = relocation.target() else {
            continue;
        };
        let field = bytes
            .get_mut(offset as usize..)
            .and_then(<[u8]>::first_chunk_mut::<4>);
        if let (Some(field), Ok(symbol)) = (field, file.symbol_by_index(symbol))
            && (relocation.kind(), relocation.size()) == (RelocationKind::Absolute, 32)
            && !relocation.has_implicit_addend()
        {
            let value = symbol.address().wrapping_add_signed(relocation.addend()) as u32;
            *field = if file.is_little_endian() {
                value.to_le_bytes()
            } else {
                value.to_be_bytes()
            };
        }
    }
}
