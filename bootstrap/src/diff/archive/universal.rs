//! A universal Mach-O file, as an archive with one member for each kind of processor.

use std::io;

use object::macho;
use object::read::macho::{FatArch, MachOFatFile};

use super::{List, Member};
use crate::diff::binary::with_tables;
use crate::diff::blob::Blob;
use crate::diff::ledger::{Chunk, Ledger, span};
use crate::diff::malformed;

const HEADER: u64 = 8;

/// A Java class has the same magic, and then a version of 45 or more where the count would be.
pub fn starts(head: &[u8]) -> bool {
    matches!(head, [0xca, 0xfe, 0xba, 0xbe | 0xbf, 0, 0, 0, 1..45, ..])
}

/// The size of an offset.
fn word(blob: &Blob) -> io::Result<u64> {
    Ok(if blob.read(3, 1)? == [0xbf] { 8 } else { 4 })
}

pub fn read(blob: &Blob, list: &mut List) -> io::Result<()> {
    match word(blob)? {
        8 => read_with::<macho::FatArch64>(blob, list),
        _ => read_with::<macho::FatArch32>(blob, list),
    }
}

fn read_with<Arch: FatArch>(blob: &Blob, list: &mut List) -> io::Result<()> {
    with_tables(blob, |tables| {
        let file = MachOFatFile::<Arch>::parse(tables).map_err(malformed)?;
        for (index, arch) in file.arches().iter().enumerate() {
            let name = match arch.cputype() {
                macho::CPU_TYPE_ARM64 => "arm64".to_owned(),
                macho::CPU_TYPE_X86_64 => "x86_64".to_owned(),
                macho::CPU_TYPE_X86 => "i386".to_owned(),
                other => format!("cpu-{other:#x}"),
            };
            let (offset, len) = arch.file_range();
            let (subtype, alignment) = (arch.cpusubtype(), arch.align());
            list.add(Member {
                attributes: format!("subtype {subtype:#x}, aligned to 2^{alignment}"),
                header: HEADER + (index * size_of::<Arch>()) as u64,
                ..Member::file(name.as_bytes(), blob, span(offset, len))?
            })?;
        }
        Ok(())
    })
}

pub fn enter(members: &[&Member], ledger: &mut Ledger) -> io::Result<()> {
    let word = word(&ledger.blob())?;
    let row = if word == 8 { 32 } else { 20 };
    let mut chunks = Vec::new();
    for member in members {
        // The offset and the size follow the processor's type and subtype.
        ledger.within(span(member.header, row), |row| {
            row.restate(span(8_u64, 2 * word))
        })?;
        ledger.pass(member.stored.clone())?;
        chunks.push(Chunk {
            range: member.stored.clone(),
            alignment: 1 << 16,
            identity: None,
        });
    }
    ledger.packed(HEADER + row * members.len() as u64, chunks)
}
