//! tar in its v7, ustar, GNU and pax forms, with sparse members.
//!
//! The `tar` crate reads the fields. Its own walk holds a name of any length in memory, cuts a pax
//! value at a newline, and knows one of the four sparse formats, so the walk is done here.

use std::collections::HashMap;
use std::ffi::OsString;
use std::io::{self, BufRead, BufReader, Read};
use std::ops::Range;

use tar::{EntryType, GnuExtSparseHeader, GnuSparseHeader, Header};

use super::{LONGEST_NAME, List, Member, checked_name, file_node, name_too_long, path_of};
use crate::diff::blob::{Blob, Spool};
use crate::diff::ledger::{Ledger, span};
use crate::diff::outline::MOST_PARTS;
use crate::diff::tree::Node;
use crate::diff::{Nature, malformed};

const BLOCK: u64 = 512;
const LARGEST_PAX_HEADER: u64 = 1 << 20;

const SIZE: u64 = 124;
const TIME: Range<u64> = 136..148;
const CHECKSUM: Range<usize> = 148..156;

const PAX_TIMES: [&str; 4] = ["mtime", "atime", "ctime", "LIBARCHIVE.creationtime"];

/// A v7 archive has no magic, so the checksum must tell.
pub fn starts(head: &[u8]) -> bool {
    head.len() == BLOCK as usize
        && (&head[257..262] == b"ustar" || head[0] != 0 && head.contains(&0) && is_intact(head))
}

fn is_intact(block: &[u8]) -> bool {
    Header::from_byte_slice(block).cksum().ok() == Some(checksum(block))
}

fn checksum(block: &[u8]) -> u32 {
    let sum = |bytes: &[u8]| bytes.iter().fold(0, |sum, &byte| sum + u32::from(byte));
    sum(block) - sum(&block[CHECKSUM]) + sum(&[b' '; 8])
}

/// What the headers before a member's own say of it, as pax records.
#[derive(Default)]
struct Extensions(Vec<(String, Vec<u8>)>);

impl Extensions {
    fn get(&self, key: &str) -> Option<&[u8]> {
        let found = self.0.iter().rfind(|(name, _)| name == key);
        found.map(|(_, value)| &value[..])
    }

    fn number(&self, key: &str) -> io::Result<Option<u64>> {
        self.get(key).map(decimal).transpose()
    }

    /// Says whether the header was an extension.
    fn read(&mut self, header: &Header, data: &Blob) -> io::Result<bool> {
        let key = match header.entry_type() {
            EntryType::GNULongName => "path",
            EntryType::GNULongLink => "linkpath",
            EntryType::XHeader => {
                if self.get("").is_some() {
                    return Err(malformed("a member has several pax headers"));
                }
                let records = pax_records(data)?.into_iter();
                self.0
                    .extend(records.map(|record| (record.key, record.value)));
                self.0.push(Default::default());
                return Ok(true);
            }
            _ => return Ok(false),
        };
        if data.len() > LONGEST_NAME as u64 + 1 {
            return Err(name_too_long());
        }
        let mut name = data.read(0, data.len())?;
        name.truncate(name.iter().take_while(|&&byte| byte != 0).count());
        self.0.retain(|(earlier, _)| earlier != key);
        self.0.push((key.to_owned(), name));
        Ok(true)
    }
}

struct PaxRecord {
    key: String,
    value: Vec<u8>,
    place: Range<u64>,
}

/// Each is `LENGTH KEY=VALUE` and a newline.
fn pax_records(data: &Blob) -> io::Result<Vec<PaxRecord>> {
    if data.len() > LARGEST_PAX_HEADER {
        return Err(malformed(
            "a member's name and attributes take more than 1 MiB",
        ));
    }
    let bytes = data.read(0, data.len())?;
    let (mut records, mut start) = (Vec::new(), 0);
    while start < bytes.len() {
        let record = || {
            let rest = &bytes[start..];
            let space = rest.iter().position(|&byte| byte == b' ')?;
            let len = usize::try_from(decimal(&rest[..space]).ok()?).ok()?;
            let text = rest.get(space + 1..len)?.strip_suffix(b"\n")?;
            let (key, value) = text.split_at(text.iter().position(|&byte| byte == b'=')?);
            Some(PaxRecord {
                key: key.escape_ascii().to_string(),
                value: value[1..].to_vec(),
                place: span(start as u64, len as u64),
            })
        };
        let record = record().ok_or_else(|| malformed("a pax record is damaged"))?;
        start = record.place.end as usize;
        records.push(record);
    }
    Ok(records)
}

fn decimal(digits: &[u8]) -> io::Result<u64> {
    let number = str::from_utf8(digits)
        .ok()
        .and_then(|text| text.parse().ok());
    number.ok_or_else(|| malformed("a number in a header is damaged"))
}

pub fn read(blob: &Blob, list: &mut List) -> io::Result<()> {
    let mut reader = Reader {
        blob,
        files: HashMap::new(),
        spool: None,
    };
    let (mut start, mut offset) = (0, 0);
    let mut extensions = Extensions::default();
    while offset < blob.len() {
        let block = blob.exactly(&span(offset, BLOCK))?.read(0, BLOCK)?;
        if block.iter().all(|&byte| byte == 0) {
            break;
        }
        if !is_intact(&block) {
            return Err(malformed("a header's checksum is wrong"));
        }
        let header = Header::from_byte_slice(&block);
        offset += BLOCK;
        let own_data = blob.slice(offset, header.entry_size()?);
        if extensions.read(header, &own_data)? {
            offset += own_data.len().next_multiple_of(BLOCK);
            continue;
        }
        if header.entry_type() == EntryType::XGlobalHeader {
            offset += own_data.len().next_multiple_of(BLOCK);
        } else {
            let member = reader.member(header, &extensions, offset)?;
            offset = member.stored.end.next_multiple_of(BLOCK);
            list.add(Member {
                header: start,
                ..member
            })?;
            extensions = Extensions::default();
        }
        start = offset;
    }
    Ok(())
}

struct Reader<'a> {
    blob: &'a Blob,
    /// What a hard link can lead to.
    files: HashMap<OsString, Node>,
    spool: Option<Spool>,
}

/// Which stretches of a sparse member are stored.
struct Sparse {
    len: u64,
    /// Offsets and lengths, in turn.
    map: Vec<u64>,
    /// How much of the stored data the map takes.
    skip: u64,
}

impl Reader<'_> {
    fn member(&mut self, header: &Header, pax: &Extensions, mut offset: u64) -> io::Result<Member> {
        let (kind, mode) = (header.entry_type(), header.mode()?);
        let (own_name, own_link) = (header.path_bytes(), header.link_name_bytes());
        let name = pax
            .get("GNU.sparse.name")
            .or(pax.get("path"))
            .unwrap_or(&own_name);
        let link = pax
            .get("linkpath")
            .or(own_link.as_deref())
            .unwrap_or_default();
        let gnu_sparse = self.gnu_sparse(header, &mut offset)?;
        let stored = span(offset, pax.number("size")?.unwrap_or(header.entry_size()?));
        let data = self.blob.exactly(&stored)?;
        let mut compared = stored.clone();
        let node = match kind {
            EntryType::Directory => Node::Folder,
            EntryType::Regular if name.ends_with(b"/") => Node::Folder,
            EntryType::Regular | EntryType::Continuous | EntryType::GNUSparse => {
                match gnu_sparse.map_or_else(|| pax_sparse(pax, &data), |map| Ok(Some(map)))? {
                    Some(sparse) => {
                        // Its stored form also holds the map, so that stays with the packing.
                        compared = stored.end..stored.end;
                        file_node(self.expand(&sparse, &data)?, mode)
                    }
                    None => file_node(data, mode),
                }
            }
            EntryType::Symlink => Node::Link(checked_name(link)?.to_owned()),
            EntryType::Link => self
                .files
                .get(path_of(link)?.as_os_str())
                .cloned()
                .unwrap_or(Node::Special),
            _ => Node::Special,
        };
        if kind == EntryType::Link || !matches!(node, Node::Member { .. }) {
            compared = stored.end..stored.end;
        }
        let mut member = Member::new(name, node, compared)?;
        self.files
            .insert(member.entry.path.clone().into(), member.entry.node.clone());
        member.mode = mode;
        describe(&mut member, header, pax)?;
        Ok(member)
    }

    /// GNU's old format has the map in the header, and in blocks that follow it.
    fn gnu_sparse(&self, header: &Header, offset: &mut u64) -> io::Result<Option<Sparse>> {
        let Some(gnu) = header
            .as_gnu()
            .filter(|_| header.entry_type().is_gnu_sparse())
        else {
            return Ok(None);
        };
        let mut map = Vec::new();
        let mut add = |stretches: &[GnuSparseHeader]| {
            for stretch in stretches.iter().filter(|stretch| !stretch.is_empty()) {
                map.extend([stretch.offset()?, stretch.length()?]);
            }
            check_map_size(map.len() as u64 / 2)
        };
        add(&gnu.sparse)?;
        let mut is_extended = gnu.is_extended();
        while is_extended {
            let mut more = GnuExtSparseHeader::new();
            let block = self.blob.slice(*offset, BLOCK);
            block.reader().read_exact(more.as_mut_bytes())?;
            *offset += BLOCK;
            add(more.sparse())?;
            is_extended = more.is_extended();
        }
        let len = gnu.real_size()?;
        Ok(Some(Sparse { len, map, skip: 0 }))
    }

    fn expand(&mut self, sparse: &Sparse, data: &Blob) -> io::Result<Blob> {
        let spool = match &mut self.spool {
            Some(spool) => spool,
            empty => empty.insert(Spool::new()?),
        };
        let damaged = || malformed("the map of a sparse member is damaged");
        let (start, mut read) = (spool.all().len(), sparse.skip);
        let mut end = 0;
        for &[offset, len] in sparse.map.as_chunks().0 {
            spool.zeros(offset.checked_sub(end).ok_or_else(damaged)?)?;
            spool.append(data.exactly(&span(read, len))?.reader())?;
            (read, end) = (read + len, offset + len);
        }
        spool.zeros(sparse.len.checked_sub(end).ok_or_else(damaged)?)?;
        Ok(spool.all().slice(start, sparse.len))
    }
}

fn check_map_size(stretches: u64) -> io::Result<()> {
    if stretches > MOST_PARTS as u64 {
        return Err(malformed("a sparse member has too many holes"));
    }
    Ok(())
}

/// Versions 0.0 and 0.1 have the map in pax records, and 1.0 has it in lines before the data.
fn pax_sparse(pax: &Extensions, data: &Blob) -> io::Result<Option<Sparse>> {
    if let Some(len) = pax.number("GNU.sparse.realsize")? {
        let mut lines = BufReader::new(data.reader());
        let mut read = 0;
        let mut number = || {
            let mut line = Vec::new();
            read += lines.by_ref().take(32).read_until(b'\n', &mut line)? as u64;
            decimal(line.trim_ascii_end())
        };
        let count = number()?;
        check_map_size(count)?;
        let map = (0..2 * count)
            .map(|_| number())
            .collect::<io::Result<_>>()?;
        let skip = read.next_multiple_of(BLOCK);
        return Ok(Some(Sparse { len, map, skip }));
    }
    let Some(len) = pax.number("GNU.sparse.size")? else {
        return Ok(None);
    };
    let keys = ["GNU.sparse.map", "GNU.sparse.offset", "GNU.sparse.numbytes"];
    let records = pax.0.iter().filter(|(key, _)| keys.contains(&key.as_str()));
    let numbers = records.flat_map(|(_, value)| value.split(|&byte| byte == b','));
    let map = numbers.map(decimal).collect::<io::Result<_>>()?;
    Ok(Some(Sparse { len, map, skip: 0 }))
}

fn describe(member: &mut Member, header: &Header, pax: &Extensions) -> io::Result<()> {
    let text = |bytes: Option<&[u8]>| bytes.unwrap_or_default().escape_ascii().to_string();
    let (user, group) = (
        text(header.username_bytes()),
        text(header.groupname_bytes()),
    );
    let (uid, gid) = (header.uid().unwrap_or(0), header.gid().unwrap_or(0));
    member.owner = format!("{user}:{group} {uid}:{gid}");
    member.time = header.mtime()?.to_string();
    let kind = header.entry_type();
    if kind.is_block_special() || kind.is_character_special() {
        let (major, minor) = (header.device_major()?, header.device_minor()?);
        member.attributes = format!("device {}:{}", major.unwrap_or(0), minor.unwrap_or(0));
    }
    for (key, value) in &pax.0 {
        let shown = match key.as_str() {
            "" | "path" | "linkpath" | "size" => continue,
            key if key.starts_with("GNU.sparse.") => continue,
            key if PAX_TIMES.contains(&key) => &mut member.time,
            _ => &mut member.attributes,
        };
        *shown += &format!(" {key}={}", value.escape_ascii());
    }
    Ok(())
}

pub fn enter(members: &[&Member], ledger: &mut Ledger) -> io::Result<()> {
    let mut end = 0;
    for member in members {
        let whole = member.header..member.stored.end.next_multiple_of(BLOCK);
        end = end.max(whole.end);
        let stored = member.stored.start - whole.start..member.stored.end - whole.start;
        ledger.within(whole, |ledger| {
            headers(stored.end - stored.start, ledger)?;
            ledger.pass(stored.clone())?;
            ledger.padding(stored.end..ledger.blob().len())
        })?;
    }
    // Two empty blocks end the archive, and more fill its last record.
    let len = ledger.blob().len();
    let ends_at = |record: u64| (end + 2 * BLOCK).next_multiple_of(record) == len;
    match [BLOCK, 20 * BLOCK].into_iter().any(ends_at) {
        true => ledger.padding(end..len),
        false => Ok(()),
    }
}

/// Takes the times out of a member's headers. `compared` is how much of its data is passed.
fn headers(compared: u64, ledger: &mut Ledger) -> io::Result<()> {
    let blob = ledger.blob();
    let mut offset = 0;
    loop {
        let block = blob.exactly(&span(offset, BLOCK))?.read(0, BLOCK)?;
        let header = Header::from_byte_slice(&block);
        let (kind, len) = (header.entry_type(), header.entry_size()?);
        ledger.take_out(Nature::Timestamp, offset + TIME.start..offset + TIME.end)?;
        let sum = checksum(&block);
        for spelling in [format!("{sum:06o}\0 "), format!("{sum:07o}\0")] {
            ledger.expect(offset + CHECKSUM.start as u64, spelling.as_bytes())?;
        }
        if kind == EntryType::XHeader || len == compared {
            ledger.expect(offset + SIZE, format!("{len:011o}").as_bytes())?;
        }
        let data = span(offset + BLOCK, len);
        match kind {
            EntryType::XHeader => {
                ledger.within(data.clone(), pax_times)?;
                ledger.padding(data.end..data.end.next_multiple_of(BLOCK))?;
            }
            EntryType::GNULongName | EntryType::GNULongLink => {}
            _ => return Ok(()),
        }
        offset = data.end.next_multiple_of(BLOCK);
    }
}

fn pax_times(ledger: &mut Ledger) -> io::Result<()> {
    for PaxRecord { key, value, place } in pax_records(&ledger.blob())? {
        let is_number = value.iter().all(|byte| b"0123456789.-".contains(byte));
        if is_number && PAX_TIMES.contains(&key.as_str()) {
            ledger.take_out(Nature::Timestamp, place)?;
        } else {
            ledger.keep(place)?;
        }
    }
    Ok(())
}
