//! PE programs and COFF objects without their timestamps, build id, debug sections and source file
//! names. Sections keep their addresses; their offsets, and the numbers of symbols, are restated.

use std::io;
use std::ops::Range;

use object::{LittleEndian as LE, bytes_of, pe};

use super::tables::{Names, Numbering, row, row_at, rows};
use super::{Chunk, Ledger, span};
use crate::diff::binary::is_debug_section;
use crate::diff::blob::Blob;
use crate::diff::{Nature, malformed};

const FILE_HEADER: u64 = size_of::<pe::ImageFileHeader>() as u64;
const SECTION_HEADER: u64 = size_of::<pe::ImageSectionHeader>() as u64;
const SYMBOL: u64 = size_of::<pe::ImageSymbol>() as u64;
const RELOCATION: u64 = size_of::<pe::ImageRelocation>() as u64;
const DEBUG_ENTRY: u64 = size_of::<pe::ImageDebugDirectory>() as u64;

// Offsets that the optional headers of 32 and of 64 bits share.
const SIZE_OF_DATA: usize = 8;
const SECTION_ALIGNMENT: usize = 32;
const FILE_ALIGNMENT: usize = 36;
const SIZE_OF_IMAGE: usize = 56;
const SIZE_OF_HEADERS: usize = 60;
const CHECKSUM: usize = 64;

struct Section {
    header: pe::ImageSectionHeader,
    name: Vec<u8>,
    contents: Range<u64>,
    relocations: Range<u64>,
    is_debug: bool,
}

/// A stretch inside a section that is taken out.
type Hole = (Nature, Range<u64>);

pub fn enter(ledger: &mut Ledger) -> io::Result<()> {
    let blob = ledger.blob();
    let start = match &blob.read(0, 2)?[..] {
        b"MZ" => u64::from(row_at::<pe::ImageDosHeader>(&blob, 0)?.nt_headers_offset()) + 4,
        _ => 0,
    };
    let header: pe::ImageFileHeader = row_at(&blob, start)?;
    ledger.keep(0..start + 2)?;
    ledger.restate(start + 2..start + 4)?;
    ledger.take_out(Nature::Timestamp, start + 4..start + 8)?;
    ledger.restate(start + 8..start + 16)?;
    ledger.keep(start + 16..start + FILE_HEADER)?;

    let optional = span(start + FILE_HEADER, header.size_of_optional_header.get(LE));
    let count = u64::from(header.number_of_sections.get(LE));
    let table = span(optional.end, count * SECTION_HEADER);
    let count = u64::from(header.number_of_symbols.get(LE));
    let symbols = span(header.pointer_to_symbol_table.get(LE), count * SYMBOL);
    let strings = match symbols.start {
        0 => 0..0,
        _ => span(symbols.end, word(&blob.read(symbols.end, 4)?, 0)?.max(4)),
    };
    let mut names = Names::read(&blob, &(strings.start + 4..strings.end))?;
    let sections = read_sections(&blob, &table, &mut names)?;
    ledger.restate(table.clone())?;

    let (mut holes, mut alignment) = (Vec::new(), 4);
    if start > 0 {
        let fields = blob.table(&optional)?;
        alignment = word(&fields, FILE_ALIGNMENT)?.into();
        optional_header(&fields, optional, table.end, &sections, ledger)?;
        holes = stamps(&blob, &fields, &sections)?;
    }
    let whole = symbols.start..strings.end;
    let numbering = enter_symbols(&symbols, &sections, start == 0, &mut names, ledger)?;
    names.close(ledger);
    ledger.restate(whole.clone())?;

    let mut chunks = vec![(whole, Some(u64::MAX))];
    for (index, section) in sections.iter().filter(|s| !s.is_debug).enumerate() {
        enter_section(section, &holes, &numbering, ledger)?;
        chunks.push((section.contents.clone(), Some(2 * index as u64)));
        chunks.push((section.relocations.clone(), Some(2 * index as u64 + 1)));
    }
    for section in sections.iter().filter(|section| section.is_debug) {
        ledger.note(Nature::DebugInfo, &section.name);
        for range in [&section.contents, &section.relocations] {
            ledger.take_out(Nature::DebugInfo, range.clone())?;
            chunks.push((range.clone(), None));
        }
    }
    chunks.retain(|(range, _)| range.start > 0);
    let chunks = chunks.into_iter().map(|(range, identity)| Chunk {
        range,
        alignment,
        identity,
    });
    ledger.packed(table.end, chunks.collect())
}

fn read_sections(blob: &Blob, table: &Range<u64>, names: &mut Names) -> io::Result<Vec<Section>> {
    let mut sections = Vec::new();
    for header in rows::<pe::ImageSectionHeader>(blob, table)? {
        let name = match header.name_offset().map_err(malformed)? {
            Some(offset) => {
                let is_plain = header.name.starts_with(format!("/{offset}").as_bytes())
                    && header
                        .name
                        .iter()
                        .skip_while(|&&byte| byte != 0)
                        .all(|&byte| byte == 0);
                let mut name = names.get(offset.wrapping_sub(4))?;
                name.extend(header.name.iter().filter(|_| !is_plain));
                name
            }
            None => header.name.to_vec(),
        };
        let flags = header.characteristics.get(LE).0;
        let contents = match header.pointer_to_raw_data.get(LE) {
            0 => 0..0,
            offset => span(offset, header.size_of_raw_data.get(LE)),
        };
        let count = u64::from(header.number_of_relocations.get(LE));
        sections.push(Section {
            is_debug: is_debug_section(String::from_utf8_lossy(&name).trim_end_matches('\0'))
                && flags & pe::IMAGE_SCN_MEM_DISCARDABLE.0 != 0
                && flags & pe::IMAGE_SCN_MEM_EXECUTE.0 == 0,
            relocations: span(header.pointer_to_relocations.get(LE), count * RELOCATION),
            header,
            name,
            contents,
        });
    }
    Ok(sections)
}

fn enter_section(
    section: &Section,
    holes: &[Hole],
    symbols: &Numbering,
    ledger: &mut Ledger,
) -> io::Result<()> {
    let mut header = section.header;
    header.name = [0; 8];
    header.pointer_to_raw_data.set(LE, 0);
    header.pointer_to_relocations.set(LE, 0);
    ledger.fact((&section.name, bytes_of(&header)));
    // These hold the numbers of symbols.
    let lists = [".llvm", ".gfids", ".giats", ".gljmp", ".gehcont", ".sxdata"];
    if lists
        .iter()
        .any(|list| section.name.starts_with(list.as_bytes()))
    {
        ledger.fact((!section.contents.is_empty()).then_some(symbols));
    }
    for mut row in rows::<pe::ImageRelocation>(&ledger.blob(), &section.relocations)? {
        let symbol = symbols.of(row.symbol_table_index.get(LE))?;
        row.symbol_table_index.set(LE, symbol);
        ledger.fact(bytes_of(&row));
    }
    ledger.restate(section.relocations.clone())?;
    let whole = &section.contents;
    ledger.within(whole.clone(), |ledger| {
        let mut inside = holes.iter().filter(|(_, hole)| whole.contains(&hole.start));
        inside.try_for_each(|(nature, hole)| {
            ledger.take_out(*nature, hole.start - whole.start..hole.end - whole.start)
        })
    })
}

fn optional_header(
    fields: &[u8],
    range: Range<u64>,
    headers_end: u64,
    sections: &[Section],
    ledger: &mut Ledger,
) -> io::Result<()> {
    let field = |offset| word(fields, offset).map(u64::from);
    let aligned = |value: u64, by| Ok::<_, io::Error>(value.next_multiple_of(field(by)?.max(1)));
    let end = |section: &Section| {
        let header = &section.header;
        span(header.virtual_address.get(LE), header.virtual_size.get(LE)).end
    };
    let image_end = sections.iter().map(end).max().unwrap_or(0);
    ledger.derived(
        field(SIZE_OF_IMAGE)?,
        aligned(image_end, SECTION_ALIGNMENT)?,
    );
    ledger.derived(
        field(SIZE_OF_HEADERS)?,
        aligned(headers_end, FILE_ALIGNMENT)?,
    );

    // Some linkers count the debug sections as data.
    let data = |debug: bool| -> u64 {
        let is_data = |section: &&Section| {
            section.header.characteristics.get(LE).0 & pe::IMAGE_SCN_CNT_INITIALIZED_DATA.0 != 0
                && (debug || !section.is_debug)
        };
        let sizes = sections.iter().filter(is_data);
        sizes.map(|s| s.contents.end - s.contents.start).sum()
    };
    let stated = field(SIZE_OF_DATA)?;
    ledger.fact(if stated == data(true) {
        data(false)
    } else {
        stated
    });

    let checksum = checksum(&ledger.blob(), range.start + CHECKSUM as u64)?;
    ledger.within(range, |ledger| {
        for offset in [SIZE_OF_DATA, SIZE_OF_IMAGE, SIZE_OF_HEADERS] {
            ledger.restate(span(offset as u64, 4_u64))?;
        }
        ledger
            .expect(CHECKSUM as u64, &checksum.to_le_bytes())
            .map(drop)
    })
}

/// The file's 16-bit words added with their carries, and then its length.
fn checksum(blob: &Blob, field: u64) -> io::Result<u32> {
    let mut sum = 0_u64;
    for part in [blob.slice(0, field), blob.slice(field + 4, u64::MAX)] {
        part.for_each_chunk(|chunk| {
            let word =
                |pair: &[u8]| u64::from(pair[0]) | u64::from(*pair.get(1).unwrap_or(&0)) << 8;
            sum += chunk.chunks(2).map(word).sum::<u64>();
        })?;
    }
    while sum > 0xffff {
        sum = (sum & 0xffff) + (sum >> 16);
    }
    Ok((sum + blob.len()) as u32)
}

/// The times in the export and debug directories, and the id and path of the debug file.
fn stamps(blob: &Blob, fields: &[u8], sections: &[Section]) -> io::Result<Vec<Hole>> {
    let directories = if fields.starts_with(&[0x0b, 0x02]) {
        112
    } else {
        96
    };
    let directory = |index: usize| {
        let at = directories + 8 * index;
        let (address, size) = (word(fields, at).ok()?, word(fields, at + 4).ok()?);
        sections.iter().find_map(|section| {
            let offset = address.checked_sub(section.header.virtual_address.get(LE))?;
            let range = span(section.contents.start + u64::from(offset), size);
            (size > 0 && range.end <= section.contents.end).then_some(range)
        })
    };
    let time = |record: u64| (Nature::Timestamp, record + 4..record + 8);
    let exports = directory(pe::IMAGE_DIRECTORY_ENTRY_EXPORT);
    let mut holes = Vec::from_iter(exports.map(|exports| time(exports.start)));
    let entries = directory(pe::IMAGE_DIRECTORY_ENTRY_DEBUG).unwrap_or(0..0);
    for offset in entries.step_by(DEBUG_ENTRY as usize).take(16) {
        holes.push(time(offset));
        let entry: pe::ImageDebugDirectory = row_at(blob, offset)?;
        let record = span(
            entry.pointer_to_raw_data.get(LE),
            entry.size_of_data.get(LE),
        );
        let is_code_view = entry.typ.get(LE) == pe::IMAGE_DEBUG_TYPE_CODEVIEW
            && record.end - record.start >= 24
            && blob.read(record.start, 4)? == b"RSDS";
        if is_code_view {
            holes.push((Nature::BuildId, record.start + 4..record.start + 24));
            holes.push((Nature::EmbeddedPath, record.start + 24..record.end));
        }
    }
    Ok(holes)
}

fn enter_symbols(
    range: &Range<u64>,
    sections: &[Section],
    is_object: bool,
    names: &mut Names,
    ledger: &mut Ledger,
) -> io::Result<Numbering> {
    let bytes = ledger.blob().table(range)?;
    let mut symbols = Vec::new();
    let mut remains = Vec::new();
    let mut rest = &bytes[..];
    // Sections are numbered from 1.
    let kept = sections.iter().map(|section| !section.is_debug);
    let section_numbers = Numbering::new([true].into_iter().chain(kept));
    while !rest.is_empty() {
        let symbol: pe::ImageSymbol = row(rest)?;
        let count = 1 + usize::from(symbol.number_of_aux_symbols);
        let split = rest.split_at_checked(count * SYMBOL as usize);
        let (record, after) = split.ok_or_else(|| malformed("a symbol is cut short"))?;
        let section = sections.get(usize::from(symbol.section_number.get(LE)).wrapping_sub(1));
        let is_spare = section.is_some_and(|section| section.is_debug)
            && symbol.storage_class != pe::IMAGE_SYM_CLASS_EXTERNAL;
        remains.extend(std::iter::repeat_n(!is_spare, count));
        symbols.push((symbol, &record[SYMBOL as usize..], is_spare));
        rest = after;
    }
    let numbering = Numbering::new(remains);
    for (mut symbol, more, is_spare) in symbols {
        let mut name = |field: &[u8]| match field {
            [0, 0, 0, 0, ..] if word(field, 4)? > 0 => {
                Ok([&names.get(word(field, 4)?.wrapping_sub(4))?, &field[8..]].concat())
            }
            _ => Ok::<_, io::Error>(field.to_vec()),
        };
        let own_name = name(&symbol.name)?;
        if is_spare {
            continue;
        }
        let mut more = more.to_vec();
        let section = symbol.section_number.get(LE);
        if usize::from(section) <= sections.len() {
            let number = section_numbers.of(section.into())?;
            symbol.section_number.set(LE, number as u16);
        }
        match symbol.storage_class {
            pe::IMAGE_SYM_CLASS_FILE => {
                ledger.note(Nature::EmbeddedPath, name(&more)?);
                (more, symbol.number_of_aux_symbols) = (Vec::new(), 0);
                // It may point to the next of its kind.
                let next = symbol.value.get(LE);
                symbol.value.set(LE, numbering.before(next).unwrap_or(next));
            }
            pe::IMAGE_SYM_CLASS_WEAK_EXTERNAL if !more.is_empty() => {
                let default = numbering.of(word(&more, 0)?)?;
                more[..4].copy_from_slice(&default.to_le_bytes());
            }
            pe::IMAGE_SYM_CLASS_STATIC if is_object && !more.is_empty() => {
                let associate = u16::from_le_bytes([more[12], more[13]]);
                let associate = section_numbers.of(associate.into())? as u16;
                more[12..14].copy_from_slice(&associate.to_le_bytes());
            }
            _ => {}
        }
        symbol.name = [0; 8];
        ledger.fact((own_name, bytes_of(&symbol), more));
    }
    Ok(numbering)
}

fn word(bytes: &[u8], offset: usize) -> io::Result<u32> {
    let word: object::U32<LE> = row(bytes.get(offset..).unwrap_or_default())?;
    Ok(word.get(LE))
}
