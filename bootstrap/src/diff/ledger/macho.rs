//! 64-bit Mach-O without its UUID, signature, debug map and, in an object, debug sections.
//!
//! A program's segments stay as they are, except for the linker's tables at its end. In an object,
//! debug sections shift the addresses of the others, so those are restated within their sections.

use std::io;
use std::ops::Range;

use object::macho::{self, MachHeader64, Nlist64, Section64, SegmentCommand64};
use object::{LittleEndian as LE, bytes_of};

use super::tables::{Names, Numbering, row, row_at, rows};
use super::{Chunk, Ledger, span};
use crate::diff::binary::signature;
use crate::diff::blob::Blob;
use crate::diff::{Nature, malformed};

const HEADER: u64 = size_of::<MachHeader64<LE>>() as u64;
const SEGMENT: usize = size_of::<SegmentCommand64<LE>>();

/// Commands that are nothing but offsets and sizes of the linker's tables.
const TABLE_COMMANDS: [macho::LoadCommandType; 10] = [
    macho::LC_DYLD_INFO,
    macho::LC_DYLD_INFO_ONLY,
    macho::LC_DYLD_EXPORTS_TRIE,
    macho::LC_DYLD_CHAINED_FIXUPS,
    macho::LC_FUNCTION_STARTS,
    macho::LC_DATA_IN_CODE,
    macho::LC_SEGMENT_SPLIT_INFO,
    macho::LC_DYLIB_CODE_SIGN_DRS,
    macho::LC_LINKER_OPTIMIZATION_HINT,
    macho::LC_ATOM_INFO,
];

struct File {
    blob: Blob,
    header: MachHeader64<LE>,
    is_object: bool,
    sections: Vec<Section64<LE>>,
    /// Sections are numbered from 1.
    section_numbers: Numbering,
    symbol_numbers: Numbering,
    chunks: Vec<Chunk>,
    kept_chunks: u64,
    /// Where the chunks begin.
    start: u64,
}

struct Command {
    kind: macho::LoadCommandType,
    range: Range<u64>,
    bytes: Vec<u8>,
}

pub fn enter(ledger: &mut Ledger) -> io::Result<()> {
    let blob = ledger.blob();
    let header: MachHeader64<LE> = row_at(&blob, 0)?;
    if !bytes_of(&header).starts_with(&macho::MH_MAGIC_64.to_le_bytes()) {
        return Err(malformed("it is not of 64 bits and little-endian"));
    }
    let commands = commands(&blob, &header)?;
    let end = commands.last().map_or(HEADER, |last| last.range.end);
    ledger.keep(0..20)?;
    ledger.restate(20..24)?;
    ledger.derived(header.sizeofcmds.get(LE).into(), end - HEADER);
    ledger.keep(24..HEADER)?;

    let of_kind = |kind| commands.iter().filter(move |command| command.kind == kind);
    let mut sections = Vec::new();
    for segment in of_kind(macho::LC_SEGMENT_64) {
        sections.extend(segment.sections(&blob)?);
    }
    if sections.len() > 255 {
        return Err(malformed("too many sections"));
    }
    let is_object = header.filetype.get(LE) == macho::MH_OBJECT;
    let kept = sections.iter().map(|s| !(is_object && is_debug(s)));
    let mut file = File {
        section_numbers: Numbering::new([true].into_iter().chain(kept)),
        symbol_numbers: Numbering::new([]),
        chunks: Vec::new(),
        kept_chunks: 0,
        start: end,
        blob,
        header,
        is_object,
        sections,
    };
    match of_kind(macho::LC_SYMTAB).collect::<Vec<_>>()[..] {
        [] => {}
        [table] => file.symbols(table, ledger)?,
        _ => return Err(malformed("it has several symbol tables")),
    }
    for command in &commands {
        file.command(command, ledger)?;
    }
    ledger.packed(file.start, file.chunks)
}

fn commands(blob: &Blob, header: &MachHeader64<LE>) -> io::Result<Vec<Command>> {
    let all = blob.table(&span(HEADER, header.sizeofcmds.get(LE).min(1 << 20)))?;
    let (mut commands, mut offset) = (Vec::new(), 0);
    for _ in 0..header.ncmds.get(LE) {
        let command: macho::LoadCommand<LE> = row(&all[offset..])?;
        let len = command.cmdsize.get(LE);
        let bytes = all[offset..].get(..len as usize).filter(|_| len >= 8);
        commands.push(Command {
            kind: command.cmd.get(LE),
            range: span(HEADER + offset as u64, len),
            bytes: bytes
                .ok_or_else(|| malformed("a command is cut short"))?
                .to_vec(),
        });
        offset += len as usize;
    }
    Ok(commands)
}

impl Command {
    fn sections(&self, blob: &Blob) -> io::Result<Vec<Section64<LE>>> {
        rows(blob, &(self.range.start + SEGMENT as u64..self.range.end))
    }

    /// The 32-bit fields after its kind and size.
    fn fields(&self) -> io::Result<Vec<u32>> {
        match self.bytes[8..].as_chunks() {
            (words, []) => Ok(words.iter().map(|word| u32::from_le_bytes(*word)).collect()),
            _ => Err(malformed("a command has an odd size")),
        }
    }
}

impl File {
    fn chunk(&mut self, range: Range<u64>, alignment: u64, is_kept: bool) {
        self.kept_chunks += u64::from(is_kept);
        if range != (0..0) {
            self.chunks.push(Chunk {
                range,
                alignment,
                identity: is_kept.then_some(self.kept_chunks),
            });
        }
    }

    fn command(&mut self, command: &Command, ledger: &mut Ledger) -> io::Result<()> {
        let range = command.range.clone();
        ledger.fact(command.kind);
        match (command.kind, &command.fields()?[..]) {
            (macho::LC_UUID, [_, _, _, _]) => {
                ledger.keep(range.start..range.start + 8)?;
                return ledger.take_out(Nature::BuildId, range.start + 8..range.end);
            }
            (macho::LC_SEGMENT_64, _) => self.segment(command, ledger)?,
            (macho::LC_SYMTAB, _) => {}
            (macho::LC_DYSYMTAB, fields) if fields.len() == 18 => {
                self.symbol_groups(fields, ledger)?
            }
            (macho::LC_CODE_SIGNATURE, &[offset, len]) => {
                self.chunk(span(offset, len), 16, true);
                ledger.within(span(offset, len), |ledger| {
                    let found = signature::read(&ledger.blob())?;
                    ledger.fact(found.policy);
                    ledger.take_out(Nature::Signature, 0..found.len)?;
                    ledger.padding(found.len..len.into())
                })?;
            }
            (kind, fields) if TABLE_COMMANDS.contains(&kind) && fields.len() % 2 == 0 => {
                for &[offset, len] in fields.as_chunks().0 {
                    self.chunk(span(offset, len), 8, true);
                    ledger.keep(span(offset, len))?;
                }
            }
            _ => return ledger.keep(range),
        }
        ledger.restate(range)
    }

    fn segment(&mut self, command: &Command, ledger: &mut Ledger) -> io::Result<()> {
        let mut segment: SegmentCommand64<LE> = row(&command.bytes)?;
        let sections = command.sections(&self.blob)?;
        let stored = span(segment.fileoff.get(LE), segment.filesize.get(LE));
        let size = segment.vmsize.get(LE);
        ledger.derived(segment.nsects.get(LE).into(), sections.len() as u64);
        if self.is_object {
            let ends = sections.iter().map(|section| addresses(section).end);
            ledger.derived(size, ends.max().unwrap_or(0));
            ledger.derived(stored.start, self.start);
            let ends = sections.iter().map(|section| contents(section).end);
            ledger.derived(stored.end, ends.fold(stored.start, u64::max));
            segment.fileoff.set(LE, 0);
            for section in &sections {
                self.object_section(section, ledger)?;
            }
        } else if segment.segname.starts_with(b"__LINKEDIT\0") && sections.is_empty() {
            self.start = stored.start;
            ledger.derived(stored.end, self.blob.len());
            let rounded = |page| (stored.end - stored.start).checked_next_multiple_of(page);
            let is_usual = [1, 0x1000, 0x4000].map(rounded).contains(&Some(size));
            ledger.fact((!is_usual).then_some(size));
        } else {
            ledger.fact(&command.bytes);
            return sections.iter().try_for_each(|s| ledger.keep(contents(s)));
        }
        segment.cmdsize.set(LE, 0);
        segment.nsects.set(LE, 0);
        segment.vmsize.set(LE, 0);
        segment.filesize.set(LE, 0);
        ledger.fact(bytes_of(&segment));
        Ok(())
    }

    fn object_section(&mut self, section: &Section64<LE>, ledger: &mut Ledger) -> io::Result<()> {
        let (address, stored) = (section.addr.get(LE), contents(section));
        let table = span(
            section.reloff.get(LE),
            u64::from(section.nreloc.get(LE)) * 8,
        );
        let alignment = 1 << section.align.get(LE).min(32);
        self.chunk(stored.clone(), alignment, !is_debug(section));
        self.chunk(table.clone(), 8, !is_debug(section));
        if is_debug(section) {
            ledger.note(Nature::DebugInfo, section.sectname);
            ledger.take_out(Nature::DebugInfo, stored)?;
            return ledger.take_out(Nature::DebugInfo, table);
        }
        let ends = self.sections.iter().map(|other| addresses(other).end);
        let previous_end = ends.filter(|&end| end <= address).max().unwrap_or(0);
        let expected = previous_end.checked_next_multiple_of(alignment);
        ledger.derived(address, expected.unwrap_or(0));
        let mut header = *section;
        // Several tables hold the addresses of code, so it must stay where it is.
        let is_code = section.flags.get(LE).0 & macho::S_ATTR_SOME_INSTRUCTIONS.0 != 0;
        header.addr.set(LE, if is_code { address } else { 0 });
        header.offset.set(LE, 0);
        header.reloff.set(LE, 0);
        ledger.fact(bytes_of(&header));

        let mut bytes = self.blob.table(&stored)?;
        let relocated = self.relocations(&table, address, &mut bytes, ledger)?;
        if section.sectname.starts_with(b"__eh_frame\0") {
            make_frames_absolute(&mut bytes, address, &relocated);
        }
        ledger.fact(bytes);
        ledger.restate(stored)?;
        ledger.restate(table)
    }

    /// Takes the addresses of sections out of `bytes`, and gives the relocated offsets in order.
    fn relocations(
        &self,
        table: &Range<u64>,
        address: u64,
        bytes: &mut [u8],
        ledger: &mut Ledger,
    ) -> io::Result<Vec<u32>> {
        let is_arm = self.header.cputype.get(LE) == macho::CPU_TYPE_ARM64;
        let subtractor = match is_arm {
            true => macho::ARM64_RELOC_SUBTRACTOR,
            false => macho::X86_64_RELOC_SUBTRACTOR,
        };
        let mut relocated = Vec::new();
        for row in rows::<macho::Relocation<LE>>(&self.blob, table)? {
            let info = row.info(LE);
            let target = if info.r_extern {
                self.symbol_numbers.of(info.r_symbolnum)?
            } else if info.r_symbolnum == 0 || is_arm && info.r_type == macho::ARM64_RELOC_ADDEND {
                info.r_symbolnum
            } else {
                let number = self.section_numbers.of(info.r_symbolnum)?;
                let base = self.sections[info.r_symbolnum as usize - 1].addr.get(LE);
                let shift = match (info.r_type == subtractor, info.r_pcrel) {
                    (true, _) => base,
                    (_, true) => address.wrapping_sub(base),
                    _ => base.wrapping_neg(),
                };
                add(bytes, info.r_address as usize, 1 << info.r_length, shift);
                number
            };
            ledger.fact((info.r_address, row.r_word1.get(LE) >> 24, target));
            relocated.push(info.r_address);
        }
        relocated.sort_unstable();
        Ok(relocated)
    }

    fn symbols(&mut self, command: &Command, ledger: &mut Ledger) -> io::Result<()> {
        let [offset, count, names_offset, names_len] = command.fields()?[..] else {
            return Err(malformed("its symbol table has an odd size"));
        };
        let table = span(offset, u64::from(count) * size_of::<Nlist64<LE>>() as u64);
        let strings = span(names_offset, names_len);
        let mut names = Names::read(&self.blob, &strings)?;
        let mut remains = Vec::new();
        for mut symbol in rows::<Nlist64<LE>>(&self.blob, &table)? {
            let name = names.get(symbol.n_strx.get(LE))?;
            symbol.n_strx.set(LE, 0);
            let index = usize::from(symbol.n_sect).wrapping_sub(1);
            let section = self.sections.get(index).filter(|_| self.is_object);
            let is_local = symbol.n_type.0 & 1 == 0;
            let is_debug =
                symbol.n_type.0 & macho::N_STAB != 0 || is_local && section.is_some_and(is_debug);
            remains.push(!is_debug);
            if is_debug {
                ledger.note(Nature::DebugInfo, (name, bytes_of(&symbol)));
                continue;
            }
            if let Some(section) = section {
                let offset = symbol.n_value.get(LE).wrapping_sub(section.addr.get(LE));
                symbol.n_value.set(LE, offset);
                symbol.n_sect = self.section_numbers.of(symbol.n_sect.into())? as u8;
            }
            ledger.fact((name, bytes_of(&symbol)));
        }
        self.symbol_numbers = Numbering::new(remains);
        names.close(ledger);
        for range in [table, strings] {
            self.chunk(range.clone(), 8, true);
            ledger.restate(range)?;
        }
        Ok(())
    }

    /// Where the local, defined and undefined symbols lie, and which each stub stands for.
    fn symbol_groups(&mut self, fields: &[u32], ledger: &mut Ledger) -> io::Result<()> {
        let numbers = &self.symbol_numbers;
        for &[first, count] in fields[..6].as_chunks().0 {
            let end = first.saturating_add(count);
            ledger.fact((numbers.before(first)?, numbers.before(end)?));
        }
        // The tables of old libraries are kept as they are, with the numbers in them.
        let old = [&fields[6..12], &fields[14..]].concat();
        ledger.fact(
            old.iter()
                .any(|&field| field != 0)
                .then_some((&old, numbers)),
        );
        let indirect = span(fields[12], u64::from(fields[13]) * 4);
        for symbol in rows::<object::U32<LE>>(&self.blob, &indirect)? {
            ledger.fact(match symbol.get(LE) {
                local_or_absolute @ 0x4000_0000.. => local_or_absolute,
                symbol => numbers.of(symbol)?,
            });
        }
        self.chunk(indirect.clone(), 8, true);
        ledger.restate(indirect)
    }
}

/// On x86-64, a frame points to its function and its handlers by distance, with no relocation.
fn make_frames_absolute(bytes: &mut [u8], address: u64, relocated: &[u32]) {
    let mut start = 0;
    while let Some(head) = bytes.get(start..).and_then(<[u8]>::first_chunk::<8>) {
        let len = u32::from_le_bytes([head[0], head[1], head[2], head[3]]) as usize;
        let is_frame = head[4..] != [0; 4];
        let has_handlers = len > 28 && bytes.get(start + 24) == Some(&8);
        for (field, is_present) in [(start + 8, len > 20), (start + 25, has_handlers)] {
            if is_frame && is_present && relocated.binary_search(&(field as u32)).is_err() {
                add(bytes, field, 8, address);
            }
        }
        start += 4 + len;
    }
}

/// Adds to a little-endian field, if there is one.
fn add(bytes: &mut [u8], offset: usize, len: usize, amount: u64) {
    if let Some(field) = bytes.get_mut(offset..offset + len) {
        let mut value = [0; 8];
        value[..len].copy_from_slice(field);
        let sum = u64::from_le_bytes(value).wrapping_add(amount);
        field.copy_from_slice(&sum.to_le_bytes()[..len]);
    }
}

fn is_debug(section: &Section64<LE>) -> bool {
    section.segname.starts_with(b"__DWARF\0")
        && section.flags.get(LE).0 & macho::S_ATTR_DEBUG.0 != 0
}

fn addresses(section: &Section64<LE>) -> Range<u64> {
    span(section.addr.get(LE), section.size.get(LE))
}

/// Empty for a section of zeros, which the file does not hold.
fn contents(section: &Section64<LE>) -> Range<u64> {
    match section.offset.get(LE) {
        0 => 0..0,
        offset => span(offset, section.size.get(LE)),
    }
}
