//! Reads tar, tar.gz, zip and ar archives. What is compressed goes to a temporary file.

use std::ffi::OsStr;
use std::fs::{self, File};
use std::io::{self, Read, Seek};
use std::os::unix::ffi::OsStrExt;
use std::os::unix::fs::{OpenOptionsExt, symlink};
use std::path::{Component, Path, PathBuf};

use flate2::read::{DeflateDecoder, MultiGzDecoder};
use object::read::archive::ArchiveFile;

use super::at;
use super::blob::Blob;
use super::outline::MOST_PARTS;
use super::tree::{Entry, Node};

/// A small archive can claim to hold any amount.
const MOST_UNPACKED: u64 = 8 << 30;

const GZIP: &[u8] = b"\x1f\x8b";
const ZIP: &[u8] = b"PK\x03\x04";
const AR: &[u8] = b"!<arch>\n";

pub struct Member {
    pub entry: Entry,
    pub time: String,
    pub owner: String,
    pub mode: u32,
}

/// Whether the file starts as a tar, tar.gz, zip or ar archive does.
pub fn is_archive(path: &Path) -> io::Result<bool> {
    is_archive_blob(&Blob::open(path)?)
}

pub fn is_archive_blob(blob: &Blob) -> io::Result<bool> {
    let head = blob.read(0, 8)?;
    Ok([GZIP, ZIP, AR].iter().any(|magic| head.starts_with(magic)) || is_tar(blob)?)
}

fn is_tar(blob: &Blob) -> io::Result<bool> {
    Ok(blob.read(257, 5)? == b"ustar")
}

/// The members, in their order. A gzip file that holds no tar has one, named `contents`.
pub fn members(blob: &Blob) -> io::Result<Vec<Member>> {
    let head = blob.read(0, 8)?;
    if head.starts_with(ZIP) {
        return zip_members(blob);
    }
    if head.starts_with(AR) {
        return ar_members(blob);
    }
    if !head.starts_with(GZIP) {
        return tar_members(blob);
    }
    let mut spool = tempfile::tempfile()?;
    append(&mut spool, MultiGzDecoder::new(blob.reader()))?;
    let contents = Blob::whole(spool)?;
    if is_tar(&contents)? {
        return tar_members(&contents);
    }
    let entry = entry(b"contents", file_node(contents, 0));
    Ok(vec![Member {
        entry,
        time: String::new(),
        owner: String::new(),
        mode: 0,
    }])
}

/// The time in a gzip header.
pub fn compression_time(blob: &Blob) -> io::Result<Option<u32>> {
    let head = blob.read(0, 8)?;
    let time = head.last_chunk().filter(|_| head.starts_with(GZIP));
    Ok(time.map(|time| u32::from_le_bytes(*time)))
}

fn append(spool: &mut File, contents: impl Read) -> io::Result<Blob> {
    let start = spool.stream_position()?;
    let len = io::copy(&mut contents.take(MOST_UNPACKED - start), spool)?;
    if start + len >= MOST_UNPACKED {
        return Err(io::Error::other("it unpacks to more than 8 GiB"));
    }
    Ok(Blob::whole(spool.try_clone()?)?.slice(start, len))
}

fn entry(name: &[u8], node: Node) -> Entry {
    let components = Path::new(OsStr::from_bytes(name)).components();
    let path = components
        .filter(|part| *part != Component::CurDir)
        .collect();
    Entry { path, node }
}

fn file_node(blob: Blob, mode: u32) -> Node {
    Node::Member {
        blob,
        executable: mode & 0o100 != 0,
    }
}

fn add(members: &mut Vec<Member>, member: Member) -> io::Result<()> {
    if members.len() >= MOST_PARTS {
        return Err(io::Error::other("too many members"));
    }
    members.push(member);
    Ok(())
}

fn tar_members(blob: &Blob) -> io::Result<Vec<Member>> {
    let mut members: Vec<Member> = Vec::new();
    for member in tar::Archive::new(blob.reader()).entries_with_seek()? {
        let member = member?;
        let header = member.header();
        let mode = header.mode()?;
        let link = member.link_name_bytes().unwrap_or_default();
        let node = match header.entry_type() {
            tar::EntryType::Regular => {
                let contents = blob.slice(member.raw_file_position(), member.size());
                if contents.len() < member.size() {
                    return Err(io::Error::other("it is cut short"));
                }
                file_node(contents, mode)
            }
            tar::EntryType::Directory => Node::Folder,
            tar::EntryType::Symlink => Node::Link(OsStr::from_bytes(&link).into()),
            tar::EntryType::Link => {
                let original = entry(&link, Node::Special).path;
                let earlier = members.iter().rfind(|member| member.entry.path == original);
                earlier.map_or(Node::Special, |member| member.entry.node.clone())
            }
            tar::EntryType::XGlobalHeader => continue,
            _ => Node::Special,
        };
        let user = header.username_bytes().unwrap_or_default().escape_ascii();
        let owner = format!(
            "{user} {}:{}",
            header.uid().unwrap_or(0),
            header.gid().unwrap_or(0)
        );
        let time = header.mtime()?.to_string();
        add(
            &mut members,
            Member {
                entry: entry(&member.path_bytes(), node),
                time,
                owner,
                mode,
            },
        )?;
    }
    Ok(members)
}

fn zip_members(blob: &Blob) -> io::Result<Vec<Member>> {
    let mut buffer = vec![0; rawzip::RECOMMENDED_BUFFER_SIZE];
    let zip =
        rawzip::ZipArchive::from_seekable(blob.reader(), &mut buffer).map_err(io::Error::other)?;
    let mut spool = tempfile::tempfile()?;
    let mut members = Vec::new();
    let mut records = zip.entries(&mut buffer);
    while let Some(record) = records.next_entry().map_err(io::Error::other)? {
        let stored = zip
            .get_entry(record.wayfinder())
            .map_err(io::Error::other)?;
        let (start, end) = stored.compressed_data_range();
        let contents = match record.compression_method() {
            rawzip::CompressionMethod::STORE => blob.range(&(start..end)),
            rawzip::CompressionMethod::DEFLATE => {
                append(&mut spool, DeflateDecoder::new(stored.reader()))?
            }
            other => return Err(io::Error::other(format!("it is compressed with {other:?}"))),
        };
        let mode = record.mode().permissions();
        let node = if record.is_dir() {
            Node::Folder
        } else if record.mode().is_symlink() {
            Node::Link(OsStr::from_bytes(&contents.read(0, 4096)?).into())
        } else {
            file_node(contents, mode)
        };
        let entry = entry(record.file_path().as_ref(), node);
        let time = record.last_modified().to_string();
        add(
            &mut members,
            Member {
                entry,
                time,
                owner: String::new(),
                mode,
            },
        )?;
    }
    Ok(members)
}

fn ar_members(blob: &Blob) -> io::Result<Vec<Member>> {
    let cache = object::ReadCache::new(blob.reader());
    let mut members = Vec::new();
    for member in ArchiveFile::parse(&cache)
        .map_err(io::Error::other)?
        .members()
    {
        let member = member.map_err(io::Error::other)?;
        let (offset, len) = member.file_range();
        let member = Member {
            entry: entry(member.name(), file_node(blob.slice(offset, len), 0)),
            time: member.date().unwrap_or(0).to_string(),
            owner: format!(
                "{}:{}",
                member.uid().unwrap_or(0),
                member.gid().unwrap_or(0)
            ),
            mode: member.mode().unwrap_or(0) as u32,
        };
        add(&mut members, member)?;
    }
    Ok(members)
}

/// Unpacks an archive into an empty folder, and refuses one that would write outside it.
pub fn unpack(archive: &Path, folder: &Path) -> io::Result<()> {
    let mut links: Vec<(PathBuf, PathBuf)> = Vec::new();
    for member in members(&Blob::open(archive)?).map_err(at(archive))? {
        let Entry { path: name, node } = member.entry;
        let refuse = |why| {
            Err(at(archive)(io::Error::other(format!(
                "`{}` {why}",
                name.display()
            ))))
        };
        if !name
            .components()
            .all(|part| matches!(part, Component::Normal(_)))
        {
            return refuse("leads out of the archive");
        }
        let path = folder.join(&name);
        fs::create_dir_all(path.parent().unwrap_or(folder)).map_err(at(&path))?;
        match node {
            Node::Folder => fs::create_dir_all(&path).map_err(at(&path))?,
            Node::Link(target) => links.push((target, path)),
            Node::Member { blob, executable } => {
                let mode = if executable { 0o755 } else { 0o644 };
                let file = File::options()
                    .write(true)
                    .create_new(true)
                    .mode(mode)
                    .open(&path);
                io::copy(&mut blob.reader(), &mut file.map_err(at(&path))?).map_err(at(&path))?;
            }
            Node::File { .. } | Node::Special => return refuse("is no file, folder or link"),
        }
    }
    // Links come last, when every folder exists, so that nothing is written through one.
    links
        .iter()
        .try_for_each(|(target, path)| symlink(target, path).map_err(at(path)))
}
