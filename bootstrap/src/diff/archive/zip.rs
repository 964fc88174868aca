//! zip, and so jar and jmod.

use std::collections::HashMap;
use std::io;
use std::ops::Range;

use flate2::read::DeflateDecoder;
use rawzip::{CompressionMethod, ZipArchive};

use super::compression::{Method, unpack_member};
use super::{LONGEST_NAME, List, Member, checked_name, file_node};
use crate::diff::blob::{Blob, Spool};
use crate::diff::ledger::{Ledger, span};
use crate::diff::tree::Node;
use crate::diff::{Nature, malformed};

const LOCAL_HEADER: u64 = 30;
const CENTRAL_HEADER: u64 = 46;
const DESCRIPTOR: &[u8] = b"PK\x07\x08";

/// A jmod has four bytes of its own before the first member.
pub fn starts(head: &[u8]) -> bool {
    let head = head.strip_prefix(b"JM\x01\0").unwrap_or(head);
    head.starts_with(b"PK\x03\x04")
}

pub fn read(blob: &Blob, list: &mut List) -> io::Result<()> {
    let mut buffer = vec![0; rawzip::RECOMMENDED_BUFFER_SIZE];
    let zip = ZipArchive::from_seekable(blob.reader(), &mut buffer).map_err(malformed)?;
    let mut spool = Spool::new()?;
    let mut stored_in_all = 0;
    let mut records = zip.entries(&mut buffer);
    while let Some(record) = records.next_entry().map_err(malformed)? {
        let entry = zip.get_entry(record.wayfinder()).map_err(malformed)?;
        let (start, end) = entry.compressed_data_range();
        let stored = blob.exactly(&(start..end))?;
        stored_in_all += stored.len();
        if stored_in_all > blob.len() {
            return Err(malformed("its members overlap"));
        }
        let (contents, settings) = match record.compression_method() {
            CompressionMethod::STORE => (stored, String::new()),
            CompressionMethod::DEFLATE => (inflate(&stored, &mut spool)?, String::new()),
            CompressionMethod::BZIP2 => unpack_member(Method::Bzip2, &stored, &mut spool)?,
            CompressionMethod::XZ => unpack_member(Method::Xz, &stored, &mut spool)?,
            CompressionMethod::ZSTD => unpack_member(Method::Zstd, &stored, &mut spool)?,
            _ => return Err(malformed("a member is compressed in an unknown way")),
        };
        let mode = record.mode().permissions();
        let node = if record.is_dir() {
            Node::Folder
        } else if record.mode().is_symlink() {
            Node::Link(checked_name(&contents.read(0, LONGEST_NAME as u64 + 1)?)?.to_owned())
        } else {
            file_node(contents, mode)
        };
        list.add(Member {
            time: record.last_modified().to_string(),
            mode,
            attributes: settings,
            header: record.local_header_offset(),
            ..Member::new(record.file_path().as_ref(), node, start..end)?
        })?;
    }
    Ok(())
}

fn inflate(stored: &Blob, spool: &mut Spool) -> io::Result<Blob> {
    let mut decoder = DeflateDecoder::new(stored.reader());
    let contents = spool.append(&mut decoder)?;
    if decoder.total_in() < stored.len() {
        return Err(malformed("a member has data after its end"));
    }
    Ok(contents)
}

pub fn enter(members: &[&Member], ledger: &mut Ledger) -> io::Result<()> {
    let blob = ledger.blob();
    let mut buffer = vec![0; rawzip::RECOMMENDED_BUFFER_SIZE];
    let zip = ZipArchive::from_seekable(blob.reader(), &mut buffer).map_err(malformed)?;
    let (directory, end) = (zip.directory_offset(), zip.eocd_offset());
    let mut listings = HashMap::new();
    let mut records = zip.entries(&mut buffer);
    while let Some(record) = records.next_entry().map_err(malformed)? {
        listings.insert(
            record.local_header_offset(),
            record.central_directory_offset(),
        );
    }
    let mut places = Vec::from_iter(members.iter().map(|member| (member.header, member)));
    places.sort_by_key(|(header, _)| *header);
    for (_, member) in places {
        ledger.note(Nature::Order, &member.entry.path);
    }
    for member in members {
        let listing = listings.get(&member.header);
        let listing = listing.ok_or_else(|| malformed("it changed while it was read"))?;
        enter_member(member, *listing, ledger)?;
    }
    ledger.expect(
        end + 12,
        &(end.wrapping_sub(directory) as u32).to_le_bytes(),
    )?;
    ledger.expect(end + 16, &(directory as u32).to_le_bytes())?;
    Ok(())
}

/// A member has a header before its data, and another in the directory.
fn enter_member(member: &Member, listing: u64, ledger: &mut Ledger) -> io::Result<()> {
    let blob = ledger.blob();
    let stored = &member.stored;
    let sums = sums(member)?;
    ledger.within(member.header..stored.start, |ledger| {
        let extra = LOCAL_HEADER + short(&ledger.blob(), 26)?;
        ledger.take_out(Nature::Timestamp, 10..14)?;
        ledger.expect(14, &sums)?;
        extra_times(extra..ledger.blob().len(), ledger)
    })?;
    match member.contents() {
        Some(_) => ledger.pass(stored.clone())?,
        None => ledger.keep(stored.clone())?,
    }
    if short(&blob, member.header + 6)? & 8 != 0 {
        let described = ledger.expect(stored.end, &[DESCRIPTOR, &sums].concat())?;
        ledger.fact(described);
    }
    let length = |offset| short(&blob, listing + offset);
    let extra = span(CENTRAL_HEADER + length(28)?, length(30)?);
    ledger.within(span(listing, extra.end + length(32)?), |ledger| {
        ledger.take_out(Nature::Timestamp, 12..16)?;
        ledger.expect(16, &sums)?;
        ledger.expect(42, &(member.header as u32).to_le_bytes())?;
        extra_times(extra, ledger)
    })
}

/// The checksum and the two sizes that its headers should state.
fn sums(member: &Member) -> io::Result<Vec<u8>> {
    let mut checksum = crc32fast::Hasher::new();
    if let Some(contents) = member.contents() {
        contents.for_each_chunk(|chunk| checksum.update(chunk))?;
    }
    let len = member.contents().map_or(0, Blob::len);
    let stored = member.stored.end - member.stored.start;
    let sums = [checksum.finalize(), stored as u32, len as u32];
    Ok(sums.map(u32::to_le_bytes).concat())
}

/// Takes out the times in the extra fields of Info-ZIP and of NTFS.
fn extra_times(fields: Range<u64>, ledger: &mut Ledger) -> io::Result<()> {
    let blob = ledger.blob();
    let mut offset = fields.start;
    while offset + 4 <= fields.end {
        let data = span(offset + 4, short(&blob, offset + 2)?);
        let times = match (short(&blob, offset)?, data.end - data.start) {
            (0x5455, 5 | 9 | 13) => data.start + 1..data.end,
            (0x5855, 8 | 12) => data.start..data.start + 8,
            (0x000a, 32) => data.start + 8..data.end,
            _ => 0..0,
        };
        if !times.is_empty() && data.end <= fields.end {
            ledger.take_out(Nature::Timestamp, times)?;
        }
        offset = data.end;
    }
    Ok(())
}

fn short(blob: &Blob, offset: u64) -> io::Result<u64> {
    match blob.read(offset, 2)?[..] {
        [low, high] => Ok(u16::from_le_bytes([low, high]).into()),
        _ => Err(malformed("it is cut short")),
    }
}
