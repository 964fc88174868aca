//! Compares folders and archives, entry by entry.

use std::collections::{BTreeMap, BTreeSet};
use std::fs;
use std::io;
use std::os::unix::fs::PermissionsExt;
use std::path::{Path, PathBuf};

use super::archive::{self, Member};
use super::blob::Blob;
use super::packing::{header_items, item};
use super::{Change, FileDiff, Format, Nature, at, file, plain};

/// Further files are named as differing, but not read for how.
const MOST_EXPLAINED: usize = 100;

const DEEPEST_NESTING: usize = 4;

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

    fn description(&self) -> String {
        match self {
            Self::File { .. } | Self::Member { .. } => "a file".to_owned(),
            Self::Link(target) => format!("a link to {target:?}"),
            Self::Folder => "a folder".to_owned(),
            Self::Special => "a device, pipe or socket".to_owned(),
        }
    }
}

pub fn compare_paths(left: &Path, right: &Path) -> io::Result<Vec<FileDiff>> {
    let node = |path: &Path| match Node::on_disk(path, &fs::metadata(path).map_err(at(path))?)? {
        Node::Special => Err(at(path)(io::Error::other(
            "this is neither a file nor a folder",
        ))),
        node => Ok(node),
    };
    let mut walk = Walk::default();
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
        (left, right) => walk.nodes("", &left, &right)?,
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
        let members = archive::members(&Blob::open(root)?).map_err(at(root))?;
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

/// Keyed by path and by how many of that path came before. A folder counts only when it is empty,
/// since archives need not list the others.
fn index(entries: Vec<Entry>) -> BTreeMap<(PathBuf, usize), Node> {
    let mut nodes = BTreeMap::new();
    for Entry { path, node } in entries {
        let earlier = nodes
            .range((path.clone(), 0)..(path.clone(), usize::MAX))
            .next_back();
        let repeat = earlier.map_or(0, |((_, repeat), _)| repeat + 1);
        nodes.insert((path, repeat), node);
    }
    let keys: Vec<_> = nodes.keys().cloned().collect();
    for (position, key) in keys.iter().enumerate() {
        let has_more = keys
            .get(position + 1)
            .is_some_and(|(next, _)| next.starts_with(&key.0));
        if matches!(nodes[key], Node::Folder) && (has_more || key.0.as_os_str().is_empty()) {
            nodes.remove(key);
        }
    }
    nodes
}

#[derive(Default)]
struct Walk {
    found: Vec<FileDiff>,
    explained: usize,
    depth: usize,
}

impl Walk {
    fn trees(&mut self, prefix: &str, left: Vec<Entry>, right: Vec<Entry>) -> io::Result<()> {
        let (left, right) = (index(left), index(right));
        let keys: BTreeSet<_> = left.keys().chain(right.keys()).collect();
        for key in keys {
            let separator = if prefix.is_empty() { "" } else { "/" };
            let path = format!("{prefix}{separator}{}", key.0.display());
            match (left.get(key), right.get(key)) {
                (Some(left), Some(right)) => self.nodes(&path, left, right)?,
                (Some(_), None) => self.found.push(FileDiff::new(&path, Change::OnlyLeft)),
                _ => self.found.push(FileDiff::new(&path, Change::OnlyRight)),
            }
        }
        Ok(())
    }

    fn nodes(&mut self, path: &str, left: &Node, right: &Node) -> io::Result<()> {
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
        if left_file.0.same_as(&right_file.0)? {
            return Ok(());
        }
        self.contents(path, &left_file.0, &right_file.0)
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
        let mut unreadable = None;
        if self.depth < DEEPEST_NESTING
            && archive::is_archive_blob(left)?
            && archive::is_archive_blob(right)?
        {
            match archive::members(left).and_then(|members| Ok((members, archive::members(right)?)))
            {
                Ok(members) => return self.archives(path, (left, right), members),
                Err(error) => unreadable = Some(format!("not read as an archive: {error}")),
            }
        }
        let mut diff = file::explain(path, left, right)?;
        diff.note = diff.note.or(unreadable);
        self.found.push(diff);
        Ok(())
    }

    fn archives(
        &mut self,
        path: &str,
        blobs: (&Blob, &Blob),
        members: (Vec<Member>, Vec<Member>),
    ) -> io::Result<()> {
        let mut packing = FileDiff::new(path, Change::Content);
        packing.format = Some(Format::Archive);
        packing.items = header_items(&members.0, &members.1);
        let times = (
            archive::compression_time(blobs.0)?,
            archive::compression_time(blobs.1)?,
        );
        if let (Some(left), Some(right)) = times {
            let lines = |time: u32| vec![time.to_string()];
            packing.items.extend(item(
                "gzip timestamp",
                Some(Nature::Timestamp),
                lines(left),
                lines(right),
            ));
        }

        let entries = |members: Vec<Member>| -> Vec<Entry> {
            members.into_iter().map(|member| member.entry).collect()
        };
        let (mut left, mut right) = (entries(members.0), entries(members.1));
        if let (Some(left_root), Some(right_root)) = (sole_root(&left), sole_root(&right))
            && left_root != right_root
        {
            let lines = |root: PathBuf| vec![root.display().to_string()];
            packing.items.extend(item(
                "top folder",
                None,
                lines(left_root),
                lines(right_root),
            ));
            strip_root(&mut left);
            strip_root(&mut right);
        }
        let before = self.found.len();
        self.depth += 1;
        self.trees(path, left, right)?;
        self.depth -= 1;

        if packing.items.is_empty() && self.found.len() == before {
            packing.note = Some("the members are the same, but packed differently".to_owned());
            packing.items.push(plain::bytes(blobs.0, blobs.1)?);
        }
        if packing.items.iter().all(|item| !item.only.is_empty()) {
            packing.only =
                Nature::distinct(packing.items.iter().flat_map(|item| item.only.clone()));
        }
        if !packing.items.is_empty() {
            self.found.push(packing);
        }
        Ok(())
    }
}
