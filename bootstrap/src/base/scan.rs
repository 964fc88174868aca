//! Reads a folder into a [`Tree`].

use std::fs::{self, Metadata};
use std::io;
use std::os::unix::fs::MetadataExt;
use std::path::Path;

use walkdir::WalkDir;

use crate::base::digest::Digest;
use crate::base::error::{Error, IoContext, Result};
use crate::base::tree::{Entry, Tree};

/// A source of files' digests, which may remember them.
pub(crate) trait FileDigests {
    /// The digest of the regular file at `path`, of which `metadata` was just read.
    fn digest(&self, path: &Path, metadata: &Metadata) -> io::Result<Digest>;
}

/// What a walk does with a path.
#[derive(Clone, Copy, PartialEq, Eq)]
pub(crate) enum Visit {
    Take,
    /// Look inside it, if it is a folder, without wanting it for itself. A link is left to the caller.
    Search,
    Skip,
}

/// Everything in the folder `root`. Links are not followed.
pub(crate) fn scan(root: &Path, hashes: &impl FileDigests) -> Result<Tree> {
    Ok(walk(root, "", hashes, |_| Visit::Take)?
        .into_iter()
        .collect())
}

/// What `visit` takes from the folder `base` below `root`, by path from `root`.
pub(crate) fn walk(
    root: &Path,
    base: &str,
    hashes: &impl FileDigests,
    visit: impl Fn(&str) -> Visit,
) -> Result<Vec<(String, Entry)>> {
    let start = root.join(base);
    let mut entries: Vec<(String, Entry)> = Vec::new();
    let mut walker = WalkDir::new(&start).min_depth(1).into_iter();
    while let Some(found) = walker.next() {
        let found = found.cannot("read", &start)?;
        let below_root = &found.path().as_os_str().as_encoded_bytes()[root.as_os_str().len()..];
        let name = String::from_utf8_lossy(below_root.strip_prefix(b"/").unwrap_or(below_root));
        match visit(&name) {
            Visit::Take => text(found.file_name().as_ref(), found.path())?,
            Visit::Skip if found.file_type().is_dir() => {
                walker.skip_current_dir();
                continue;
            }
            Visit::Search if found.file_type().is_symlink() => name.as_ref(),
            Visit::Skip | Visit::Search => continue,
        };
        // A folder comes just before what it holds, and is an entry only if that is nothing.
        entries.pop_if(|(last, entry)| {
            *entry == Entry::Folder
                && name
                    .strip_prefix(last.as_str())
                    .is_some_and(|rest| rest.starts_with('/'))
        });
        let metadata = fs::symlink_metadata(found.path()).cannot("read", found.path())?;
        entries.push((name.into_owned(), entry(found.path(), &metadata, hashes)?));
    }
    Ok(entries)
}

pub(crate) fn entry(path: &Path, metadata: &Metadata, hashes: &impl FileDigests) -> Result<Entry> {
    if metadata.is_file() {
        Ok(Entry::File {
            digest: hashes.digest(path, metadata).cannot("read", path)?,
            size: metadata.len(),
            executable: metadata.mode() & 0o100 != 0,
        })
    } else if metadata.is_dir() {
        Ok(Entry::Folder)
    } else if metadata.is_symlink() {
        let target = fs::read_link(path).cannot("read", path)?;
        Ok(Entry::Link(text(&target, path)?.to_owned()))
    } else {
        Err(Error::usage(format!(
            "{} is not a file, a folder or a link",
            path.display()
        ))
        .help("pipes, sockets and devices have no content to copy: remove it or leave it out"))
    }
}

fn text<'a>(name: &'a Path, path: &Path) -> Result<&'a str> {
    name.to_str()
        .ok_or_else(|| Error::usage(format!("the name of {path:?} is not UTF-8")).help("rename it"))
}
