//! Compares folders and archives, entry by entry.

use std::collections::HashMap;
use std::fs;

use std::io;
use std::os::unix::ffi::OsStrExt;
use std::os::unix::fs::PermissionsExt;
use std::path::{Path, PathBuf};

use super::archive::{self, Archive, packing};
use super::blob::{Blob, Identity};
use super::file::Pair;
use super::outline::Extent;
use super::{Change, Converter, FileDiff, at, bytes};

/// Further files are named as differing, but not read for how.
const MOST_EXPLAINED: usize = 100;

const DEEPEST_NESTING: usize = 4;

#[derive(Clone)]
pub struct Entry {
    pub path: PathBuf,
    pub node: Node,
}

#[derive(Clone)]
pub enum Node {
    /// Not yet opened: a folder may hold more files than a process may keep open.
    File {
        path: PathBuf,
        executable: bool,
    },
    Member {
        blob: Blob,
        executable: bool,
    },
    Link(PathBuf),
    Folder,
    /// A device, pipe or socket.
    Special,
}

impl Node {
    fn on_disk(path: &Path, metadata: &fs::Metadata) -> io::Result<Self> {
        Ok(if metadata.is_dir() {
            Self::Folder
        } else if metadata.is_symlink() {
            Self::Link(fs::read_link(path).map_err(at(path))?)
        } else if metadata.is_file() {
            let executable = metadata.permissions().mode() & 0o100 != 0;
            Self::File {
                path: path.to_owned(),
                executable,
            }
        } else {
            Self::Special
        })
    }

    fn open(&self) -> io::Result<Option<(Blob, bool)>> {
        Ok(match self {
            Self::File { path, executable } => Some((Blob::open(path)?, *executable)),
            Self::Member { blob, executable } => Some((blob.clone(), *executable)),
            _ => None,
        })
    }

    fn identity(&self) -> Option<Identity> {
        match self {
            Self::Member { blob, .. } => Some(blob.identity()),
            _ => None,
        }
    }

    fn description(&self) -> String {
        match self {
            Self::File { .. } | Self::Member { .. } => "a file".to_owned(),
            Self::Link(target) => format!("a link to {target:?}"),
            Self::Folder => "a folder".to_owned(),
            Self::Special => "a device, pipe or socket".to_owned(),
        }
    }
}

pub fn compare_paths(
    left: &Path,
    right: &Path,
    converters: &[Converter],
) -> io::Result<Vec<FileDiff>> {
    let node = |path: &Path| match Node::on_disk(path, &fs::metadata(path).map_err(at(path))?)? {
        Node::Special => Err(at(path)(io::Error::other(
            "this is neither a file nor a folder",
        ))),
        node => Ok(node),
    };
    let mut walk = Walk {
        converters,
        roots: [left, right],
        found: Vec::new(),
        explained: 0,
        depth: 0,
    };
    match (node(left)?, node(right)?) {
        (Node::Folder, Node::Folder) => walk.trees("", entries_of(left)?, entries_of(right)?)?,
        (Node::Folder, _) | (_, Node::Folder) => {
            let (mut left_entries, mut right_entries) = (entries_of(left)?, entries_of(right)?);
            if sole_root(&left_entries) != sole_root(&right_entries) {
                strip_root(if left.is_dir() {
                    &mut right_entries
                } else {
                    &mut left_entries
                });
            }
            walk.trees("", left_entries, right_entries)?;
        }
        (left, right) => walk.nodes("", &left, &right, &mut Known::new())?,
    }
    Ok(walk.found)
}

/// What a folder or an archive holds.
fn entries_of(root: &Path) -> io::Result<Vec<Entry>> {
    if !root.is_dir() {
        if !archive::is_archive(root)? {
            return Err(at(root)(io::Error::other(
                "a folder can only be compared with a folder or an archive",
            )));
        }
        let members = Archive::read(&Blob::open(root)?).map_err(at(root))?.members;
        return Ok(members.into_iter().map(|member| member.entry).collect());
    }
    let mut entries = Vec::new();
    let mut folders = vec![PathBuf::new()];
    while let Some(folder) = folders.pop() {
        let place = root.join(&folder);
        for child in fs::read_dir(&place).map_err(at(&place))? {
            let child = child.map_err(at(&place))?;
            let node = Node::on_disk(&child.path(), &child.metadata().map_err(at(&place))?)?;
            let path = folder.join(child.file_name());
            if matches!(node, Node::Folder) {
                folders.push(path.clone());
            }
            entries.push(Entry { path, node });
        }
    }
    Ok(entries)
}

/// The one folder that holds everything, as in most release archives.
fn sole_root(entries: &[Entry]) -> Option<PathBuf> {
    let root = PathBuf::from(entries.iter().find_map(|entry| entry.path.iter().next())?);
    let inside = |entry: &Entry| match entry.node {
        Node::Folder => entry.path.starts_with(&root) || entry.path.as_os_str().is_empty(),
        _ => entry.path.starts_with(&root) && entry.path != root,
    };
    entries.iter().all(inside).then_some(root)
}

fn strip_root(entries: &mut [Entry]) {
    let root = sole_root(entries).unwrap_or_default();
    for entry in entries {
        entry.path = entry
            .path
            .strip_prefix(&root)
            .unwrap_or(&entry.path)
            .to_owned();
    }
}

/// A path as bytes that sort as paths do, only faster, and how many of that path came before.
type Key = (Vec<u8>, usize);

/// Sorted by key. A folder counts only when it is empty, since archives need not list the others.
fn index(entries: Vec<Entry>) -> Vec<(Key, Entry)> {
    let key = |entry: &Entry| {
        let mut bytes = entry.path.as_os_str().as_bytes().to_vec();
        bytes
            .iter_mut()
            .filter(|byte| **byte == b'/')
            .for_each(|slash| *slash = 0);
        (bytes, 0)
    };
    let mut sorted = Vec::from_iter(entries.into_iter().map(|entry| (key(&entry), entry)));
    sorted.sort_by(|(a, _), (b, _)| a.cmp(b));
    let mut kept: Vec<(Key, Entry)> = Vec::new();
    for ((bytes, _), entry) in sorted {
        kept.pop_if(|(_, last)| {
            matches!(last.node, Node::Folder) && entry.path.starts_with(&last.path)
        });
        let earlier = kept.last().filter(|((last, _), _)| *last == bytes);
        let repeat = earlier.map_or(0, |((_, repeat), _)| repeat + 1);
        if !bytes.is_empty() || !matches!(entry.node, Node::Folder) {
            kept.push(((bytes, repeat), entry));
        }
    }
    kept
}

/// Which members are the same. Hard links share their contents, which are read once.
type Known = HashMap<(Identity, Identity), bool>;

struct Walk<'a> {
    converters: &'a [Converter],
    /// The paths that were given.
    roots: [&'a Path; 2],
    found: Vec<FileDiff>,
    explained: usize,
    depth: usize,
}

impl Walk<'_> {
    fn trees(&mut self, prefix: &str, left: Vec<Entry>, right: Vec<Entry>) -> io::Result<()> {
        let [mut left, mut right] = [left, right].map(|side| index(side).into_iter().peekable());
        let separator = if prefix.is_empty() { "" } else { "/" };
        let path = |entry: &Entry| format!("{prefix}{separator}{}", entry.path.display());
        let mut known = Known::new();
        loop {
            let ours =
                left.next_if(|(ours, _)| right.peek().is_none_or(|(theirs, _)| ours <= theirs));
            let theirs =
                right.next_if(|(theirs, _)| ours.as_ref().is_none_or(|(ours, _)| ours == theirs));
            match (ours, theirs) {
                (Some((_, ours)), Some((_, theirs))) => {
                    self.nodes(&path(&ours), &ours.node, &theirs.node, &mut known)?
                }
                (Some((_, ours)), None) => self
                    .found
                    .push(FileDiff::new(&path(&ours), Change::OnlyLeft)),
                (None, Some((_, theirs))) => self
                    .found
                    .push(FileDiff::new(&path(&theirs), Change::OnlyRight)),
                (None, None) => return Ok(()),
            }
        }
    }

    fn nodes(
        &mut self,
        path: &str,
        left: &Node,
        right: &Node,
        known: &mut Known,
    ) -> io::Result<()> {
        let (Some(left_file), Some(right_file)) = (left.open()?, right.open()?) else {
            let (left, right) = (left.description(), right.description());
            if left != right {
                self.noted(path, Change::Type, format!("{left} against {right}"));
            }
            return Ok(());
        };
        if left_file.1 != right_file.1 {
            let side = if left_file.1 { "first" } else { "second" };
            self.noted(
                path,
                Change::ExecutableBit,
                format!("only the {side} is executable"),
            );
        }
        let members = left.identity().zip(right.identity());
        let is_same = match members.and_then(|members| known.get(&members)) {
            Some(&is_same) => is_same,
            None => left_file.0.same_as(&right_file.0)?,
        };
        known.extend(members.map(|members| (members, is_same)));
        if !is_same {
            self.contents(path, &left_file.0, &right_file.0)?;
            if let Some(last) = self
                .found
                .last_mut()
                .filter(|last| last.path == path && left_file.1 != right_file.1)
            {
                last.withdraw_promise();
            }
        }
        Ok(())
    }

    fn noted(&mut self, path: &str, change: Change, note: String) {
        self.found.push(FileDiff {
            note: Some(note),
            ..FileDiff::new(path, change)
        });
    }

    /// Adds at least one difference.
    fn contents(&mut self, path: &str, left: &Blob, right: &Blob) -> io::Result<()> {
        self.explained += 1;
        if self.explained > MOST_EXPLAINED {
            self.found.push(FileDiff::new(path, Change::Content));
            return Ok(());
        }
        let pair = Pair {
            path,
            left,
            right,
            extent: Extent::Excerpts,
        };
        let mut notes = Vec::new();
        if let Some((converter, name)) = self.converter_for(path) {
            match pair.converted(converter, name) {
                Ok(diff) => {
                    self.found.push(diff);
                    return Ok(());
                }
                Err(error) => notes.push(error.to_string()),
            }
        }
        if self.depth < DEEPEST_NESTING
            && archive::has_members(left)?
            && archive::has_members(right)?
        {
            match Archive::read(left).and_then(|left| Ok((left, Archive::read(right)?))) {
                Ok((left, right)) => return self.archives(pair, &left, &right),
                Err(error) => notes.push(format!("not read as an archive: {error}")),
            }
        }
        let mut diff = pair.explain()?;
        notes.into_iter().for_each(|note| diff.add_note(note));
        self.found.push(diff);
        Ok(())
    }

    /// A file that was given itself goes by either of the paths that were given.
    fn converter_for<'a>(&'a self, path: &'a str) -> Option<(&'a Converter, &'a Path)> {
        let names = if path.is_empty() {
            self.roots
        } else {
            [Path::new(path); 2]
        };
        self.converters.iter().find_map(|converter| {
            let name = names.into_iter().find(|name| converter.applies_to(name))?;
            Some((converter, name))
        })
    }

    fn archives(&mut self, pair: Pair<'_>, left: &Archive, right: &Archive) -> io::Result<()> {
        let mut diff = FileDiff::new(pair.path, Change::Content);
        diff.format = Some(left.format());
        diff.items = packing::items(left, right);

        let mut entries = [left, right].map(|archive| {
            Vec::from_iter(archive.members.iter().map(|member| member.entry.clone()))
        });
        if let [Some(left_root), Some(right_root)] = entries.each_ref().map(|side| sole_root(side))
            && left_root != right_root
        {
            let [left_root, right_root] =
                [left_root, right_root].map(|root| [root.display().to_string()]);
            diff.items
                .extend(packing::item("top folder", None, left_root, right_root));
            entries.iter_mut().for_each(|side| strip_root(side));
        }
        let before = self.found.len();
        let [left_entries, right_entries] = entries;
        self.depth += 1;
        self.trees(pair.path, left_entries, right_entries)?;
        self.depth -= 1;

        let members = &self.found[before..];
        packing::conclude(left, right, members, &mut diff)?;
        if members.is_empty() && !diff.is_explained() {
            bytes::compare(pair.left, pair.right, &mut diff)?;
        }
        if !diff.items.is_empty() || !diff.only.is_empty() || diff.note.is_some() {
            self.found.push(diff);
        }
        Ok(())
    }
}
