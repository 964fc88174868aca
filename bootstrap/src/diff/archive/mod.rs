//! Reads archives and universal Mach-O files. What is compressed goes to a temporary file.

mod ar;
mod compression;
pub mod packing;
mod tar;
mod universal;
mod unpack;
mod zip;

use std::ffi::OsStr;
use std::io;
use std::ops::Range;
use std::os::unix::ffi::OsStrExt;
use std::path::{Component, Path, PathBuf};

pub use unpack::unpack;

use super::blob::Blob;
use super::ledger::{Account, Ledger};
use super::outline::MOST_PARTS;
use super::tree::{Entry, Node};
use super::{Format, Nature, malformed};
use compression::{Compressed, Method};

/// As on Linux.
const LONGEST_NAME: usize = 4096;

/// Names, link targets and attributes, of all members together.
const MOST_TEXT: usize = 16 << 20;

pub struct Archive {
    pub members: Vec<Member>,
    kind: Kind,
    /// The archive itself, without the compression around it.
    body: Blob,
    compressed: Option<Compressed>,
}

#[derive(Clone, Copy, PartialEq, Hash)]
enum Kind {
    Tar,
    Zip,
    Ar,
    Universal,
    /// One compressed file.
    Single,
}

pub struct Member {
    pub entry: Entry,
    time: String,
    owner: String,
    mode: u32,
    /// Whatever else its header says.
    attributes: String,
    /// Where its first header lies.
    header: u64,
    /// Where its contents lie, as they are stored.
    stored: Range<u64>,
}

/// Whether the file starts as an archive or a compressed file does: tar, zip, ar, gzip, xz, zstd
/// or bzip2.
pub fn is_archive(path: &Path) -> io::Result<bool> {
    Ok(kind_of(&Blob::open(path)?)?.is_some_and(|kind| kind != Kind::Universal))
}

pub fn has_members(blob: &Blob) -> io::Result<bool> {
    Ok(kind_of(blob)?.is_some())
}

fn kind_of(blob: &Blob) -> io::Result<Option<Kind>> {
    let head = blob.read(0, 512)?;
    Ok(match () {
        () if tar::starts(&head) => Some(Kind::Tar),
        () if zip::starts(&head) => Some(Kind::Zip),
        () if head.starts_with(ar::MAGIC) => Some(Kind::Ar),
        () if universal::starts(&head) => Some(Kind::Universal),
        () => Method::of(&head).map(|_| Kind::Single),
    })
}

impl Archive {
    /// A compressed file that holds no tar has one member, named `contents`.
    pub fn read(blob: &Blob) -> io::Result<Self> {
        super::guarded(|| {
            let mut kind = kind_of(blob)?.ok_or_else(|| malformed("it is no archive"))?;
            let (mut body, mut compressed) = (blob.clone(), None);
            if kind == Kind::Single {
                let unpacked = compression::unpack(blob)?;
                (body, compressed) = (unpacked.0, Some(unpacked.1));
                if kind_of(&body)? == Some(Kind::Tar) {
                    kind = Kind::Tar;
                }
            }
            let mut list = List::default();
            match kind {
                Kind::Tar => tar::read(&body, &mut list)?,
                Kind::Zip => zip::read(&body, &mut list)?,
                Kind::Ar => ar::read(&body, &mut list)?,
                Kind::Universal => universal::read(&body, &mut list)?,
                Kind::Single => list.add(Member::file(b"contents", &body, 0..body.len())?)?,
            }
            Ok(Self {
                members: list.members,
                kind,
                body,
                compressed,
            })
        })
    }

    pub fn format(&self) -> Format {
        match self.kind {
            Kind::Universal => Format::MachO,
            _ => Format::Archive,
        }
    }

    fn by_name(&self) -> Vec<&Member> {
        let mut members = Vec::from_iter(&self.members);
        members.sort_by_key(|member| member.entry.path.as_os_str());
        members
    }

    /// All but the contents of the members that are files, which the caller must compare.
    fn account(&self) -> io::Result<Account> {
        let by_name = self.by_name();
        Ledger::of(&self.body, |ledger| {
            ledger.fact(self.kind);
            if let Some(compressed) = &self.compressed {
                compressed.enter(ledger);
            }
            for member in &self.members {
                ledger.note(Nature::Order, &member.entry.path);
            }
            match self.kind {
                Kind::Tar => tar::enter(&by_name, ledger),
                Kind::Zip => zip::enter(&by_name, ledger),
                Kind::Ar => ar::enter(&by_name, ledger),
                Kind::Universal => universal::enter(&by_name, ledger),
                Kind::Single => ledger.pass(0..self.body.len()),
            }
        })
    }
}

impl Member {
    fn new(name: &[u8], node: Node, stored: Range<u64>) -> io::Result<Self> {
        Ok(Self {
            entry: Entry {
                path: path_of(name)?,
                node,
            },
            time: String::new(),
            owner: String::new(),
            mode: 0,
            attributes: String::new(),
            header: stored.start,
            stored,
        })
    }

    /// A file that is stored as it is.
    fn file(name: &[u8], archive: &Blob, stored: Range<u64>) -> io::Result<Self> {
        Self::new(name, file_node(archive.exactly(&stored)?, 0), stored)
    }

    fn contents(&self) -> Option<&Blob> {
        match &self.entry.node {
            Node::Member { blob, .. } => Some(blob),
            _ => None,
        }
    }
}

#[derive(Default)]
struct List {
    members: Vec<Member>,
    text: usize,
}

impl List {
    fn add(&mut self, member: Member) -> io::Result<()> {
        self.text += member.entry.path.as_os_str().len() + member.attributes.len();
        self.text += member.time.len() + member.owner.len();
        if let Node::Link(target) = &member.entry.node {
            self.text += target.as_os_str().len();
        }
        if self.members.len() >= MOST_PARTS {
            return Err(malformed("too many members"));
        }
        if self.text > MOST_TEXT + 32 * self.members.len() {
            return Err(malformed("the names of its members take more than 16 MiB"));
        }
        self.members.push(member);
        Ok(())
    }
}

fn checked_name(name: &[u8]) -> io::Result<&Path> {
    if name.len() > LONGEST_NAME {
        return Err(name_too_long());
    }
    Ok(Path::new(OsStr::from_bytes(name)))
}

fn name_too_long() -> io::Error {
    malformed(format!("a name in it is longer than {LONGEST_NAME} bytes"))
}

fn path_of(name: &[u8]) -> io::Result<PathBuf> {
    let components = checked_name(name)?.components();
    Ok(components
        .filter(|part| *part != Component::CurDir)
        .collect())
}

fn file_node(blob: Blob, mode: u32) -> Node {
    Node::Member {
        blob,
        executable: mode & 0o100 != 0,
    }
}
