//! ar, as in static libraries and Debian packages.

use std::collections::HashMap;
use std::io;
use std::ops::Range;

use object::read::archive::ArchiveFile;

use super::{List, Member};
use crate::diff::binary::with_tables;
use crate::diff::blob::Blob;
use crate::diff::ledger::{Ledger, span};
use crate::diff::{Nature, malformed};

pub const MAGIC: &[u8] = b"!<arch>\n";

const HEADER: u64 = 60;
const NAME: Range<u64> = 0..16;
const TIME: Range<u64> = 16..28;
const SIZE: u64 = 48;

pub fn read(blob: &Blob, list: &mut List) -> io::Result<()> {
    with_tables(blob, |tables| {
        for member in ArchiveFile::parse(tables).map_err(malformed)?.members() {
            let member = member.map_err(malformed)?;
            let (offset, len) = member.file_range();
            let (uid, gid) = (member.uid().unwrap_or(0), member.gid().unwrap_or(0));
            // BSD puts a long name between the header and the data.
            let name = member
                .header()
                .and_then(|header| header.name.strip_prefix(b"#1/"));
            let name_len = name.map_or(Ok(0), decimal)?;
            list.add(Member {
                time: member.date().unwrap_or(0).to_string(),
                owner: format!("{uid}:{gid}"),
                mode: member.mode().unwrap_or(0) as u32,
                header: offset.saturating_sub(HEADER + name_len),
                ..Member::file(member.name(), blob, span(offset, len))?
            })?;
        }
        Ok(())
    })
}

pub fn enter(members: &[&Member], ledger: &mut Ledger) -> io::Result<()> {
    let blob = ledger.blob();
    let mut ranks = HashMap::new();
    for (rank, member) in members.iter().enumerate() {
        ranks.insert(member.header, rank);
        let (start, stored) = (member.header, &member.stored);
        ledger.fact(&member.entry.path);
        ledger.within(start..stored.start, |ledger| {
            // GNU gives a long name as its place in a table.
            let name = ledger.blob().read(0, NAME.end)?;
            if name
                .strip_prefix(b"/")
                .is_some_and(|place| decimal(place).is_ok())
            {
                ledger.restate(NAME)?;
            }
            ledger.take_out(Nature::Timestamp, TIME)?;
            let size = format!("{:<10}", stored.end - start - HEADER);
            ledger.expect(SIZE, size.as_bytes()).map(drop)
        })?;
        ledger.pass(stored.clone())?;
        if stored.end % 2 == 1 {
            ledger.expect(stored.end, b"\n")?;
        }
    }
    // The tables of symbols and of long names come before the members.
    let first = ranks.keys().min().copied().unwrap_or(blob.len());
    let mut offset = MAGIC.len() as u64;
    while offset < first {
        let data = span(offset + HEADER, decimal(&blob.read(offset + SIZE, 10)?)?);
        ledger.take_out(Nature::Timestamp, offset + TIME.start..offset + TIME.end)?;
        match blob.read(offset, NAME.end)?.trim_ascii_end() {
            b"/" if offset == MAGIC.len() as u64 => symbols(data.clone(), &ranks, ledger)?,
            b"//" => {
                let table = blob.table(&data)?;
                let mut names = Vec::from_iter(table.split(|&byte| byte == b'\n'));
                names.sort();
                ledger.fact(names);
                ledger.restate(data.clone())?;
            }
            _ => {}
        }
        offset = data.end.next_multiple_of(2);
    }
    Ok(())
}

/// GNU's index: a count, the offset of each symbol's member, and the symbols' names.
fn symbols(data: Range<u64>, ranks: &HashMap<u64, usize>, ledger: &mut Ledger) -> io::Result<()> {
    let table = ledger.blob().table(&data)?;
    let damaged = || malformed("its index is damaged");
    let (count, rest) = table.split_first_chunk().ok_or_else(damaged)?;
    let count = u32::from_be_bytes(*count) as usize;
    let (offsets, names) = rest.split_at_checked(4 * count).ok_or_else(damaged)?;
    let mut names = names.split(|&byte| byte == 0);
    let mut symbols = Vec::new();
    for offset in offsets.as_chunks().0 {
        let member = ranks.get(&u32::from_be_bytes(*offset).into());
        symbols.push((member.ok_or_else(damaged)?, names.next()));
    }
    symbols.sort_by_key(|(member, _)| **member);
    ledger.fact((symbols, Vec::from_iter(names)));
    ledger.restate(data)
}

fn decimal(field: &[u8]) -> io::Result<u64> {
    let text = str::from_utf8(field.trim_ascii_end()).map_err(malformed)?;
    text.parse().map_err(malformed)
}
