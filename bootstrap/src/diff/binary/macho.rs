//! What a Mach-O file's load commands say.

use std::io;

use object::read::macho::{LoadCommandVariant, MachHeader, MachOFile, Nlist, Section as _};
use object::{Endianness, Object, ObjectSection, SymbolIndex, macho};

use super::image::{Relocation, Target};
use super::load::{Loader, text};
use super::signature;
use super::tables::Tables;
use crate::diff::blob::Blob;
use crate::diff::bytes::hex;
use crate::diff::outline::{MOST_PARTS, Role};
use crate::diff::{Nature, malformed};

type File<'data, Mach> = MachOFile<'data, Mach, Tables<'data>>;

impl<'data> Loader<'_, 'data> {
    pub fn load_commands<Mach: MachHeader<Endian = Endianness>>(
        &mut self,
        file: &File<'data, Mach>,
        blob: &Blob,
    ) -> io::Result<()> {
        let endian = file.endian();
        let mut lines = vec![format!("flags {:?}", file.macho_header().flags(endian))];
        let (mut uuid, mut signed, mut policy) = (Vec::new(), Vec::new(), Vec::new());
        for command in file.macho_load_commands().map_err(malformed)?.take(4096) {
            let command = command.map_err(malformed)?;
            match command.variant().map_err(malformed)? {
                LoadCommandVariant::Uuid(found) => uuid.push(hex(&found.uuid)),
                LoadCommandVariant::LinkeditData(data)
                    if command.cmd() == macho::LC_CODE_SIGNATURE =>
                {
                    let bytes = blob.slice(
                        data.dataoff.get(endian).into(),
                        data.datasize.get(endian).into(),
                    );
                    let found = signature::read(&bytes)?;
                    let mut checksum = crc32fast::Hasher::new();
                    bytes.for_each_chunk(|chunk| checksum.update(chunk))?;
                    (signed, policy) = (found.identifiers, found.policy);
                    signed.push(format!(
                        "{} bytes, CRC {:08x}",
                        bytes.len(),
                        checksum.finalize()
                    ));
                }
                LoadCommandVariant::Dysymtab(table) => self.stubs(file, table)?,
                LoadCommandVariant::Segment64(segment, _) => {
                    let (name, allowed) = (
                        segment.segname.split(|&byte| byte == 0).next(),
                        segment.initprot.get(endian),
                    );
                    lines.push(format!(
                        "segment {} {allowed:?}",
                        name.unwrap_or_default().escape_ascii()
                    ));
                }
                // These hold offsets.
                LoadCommandVariant::Segment32(..)
                | LoadCommandVariant::Symtab(_)
                | LoadCommandVariant::DyldInfo(_)
                | LoadCommandVariant::LinkeditData(_) => lines.push(format!("{:?}", command.cmd())),
                LoadCommandVariant::EntryPoint(entry) => {
                    lines.push(format!("stack of {} bytes", entry.stacksize.get(endian)));
                }
                _ => lines.push(format!(
                    "{:?} {}",
                    command.cmd(),
                    command.raw_data()[8..].escape_ascii()
                )),
            }
        }
        self.fact("UUID", Role::Always(Nature::BuildId), uuid);
        self.fact("signature", Role::Always(Nature::Signature), signed);
        self.fact("what the signature permits", Role::Sequence, policy);
        self.fact("load commands", Role::Detail, lines);
        self.debug_map(file);
        Ok(())
    }

    /// The symbols that tell a debugger which objects the program was made of.
    fn debug_map<Mach: MachHeader<Endian = Endianness>>(&mut self, file: &File<'data, Mach>) {
        let (endian, table) = (file.endian(), file.macho_symbol_table());
        let entries = table
            .iter()
            .filter(|symbol| symbol.is_stab())
            .take(MOST_PARTS);
        let line = |symbol: &Mach::Nlist| {
            let name = text(symbol.name(endian, table.strings()));
            match symbol.n_type().0 == macho::N_OSO.0 {
                true => format!("object {name}, built {}", symbol.n_value(endian).into()),
                false => name,
            }
        };
        let mut lines = Vec::from_iter(entries.map(line).filter(|line| !line.is_empty()));
        // The names of functions and data follow the code, and are in its order.
        lines.sort_by_cached_key(|line| line.starts_with('_').then(|| line.clone()));
        self.fact("debug map", Role::Always(Nature::DebugInfo), lines);
    }

    /// Names each stub and each pointer to an import.
    fn stubs<Mach: MachHeader<Endian = Endianness>>(
        &mut self,
        file: &File<'data, Mach>,
        table: &macho::DysymtabCommand<Endianness>,
    ) -> io::Result<()> {
        let (endian, symbols) = (file.endian(), file.macho_symbol_table());
        let indirect = table
            .indirect_symbols(endian, file.data())
            .map_err(malformed)?;
        let is_linked = self.image.is_linked;
        for section in file.sections().filter(|_| is_linked) {
            let header = section.macho_section();
            let size = match header.symbol_stub_size(endian) {
                0 => self.image.pointer_size,
                size => size as usize,
            };
            let entries = header
                .indirect_symbols(endian, indirect)
                .map_err(malformed)?;
            for (slot, entry) in entries.iter().enumerate().take(MOST_PARTS) {
                let Ok(symbol) = symbols.symbol(SymbolIndex(entry.get(endian).0 as usize)) else {
                    continue;
                };
                let relocation = Relocation {
                    target: Target::Named(text(symbol.name(endian, symbols.strings()))),
                    addend: 0,
                    is_relative: false,
                    size,
                };
                let address = section.address().wrapping_add((slot * size) as u64);
                self.image.relocate(address, relocation)?;
            }
        }
        Ok(())
    }
}
