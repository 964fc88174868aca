//! Writes an archive's members into a folder.

use std::collections::HashMap;
use std::fs::{self, File};
use std::io;
use std::os::unix::fs::{OpenOptionsExt, symlink};
use std::path::{Component, Path, PathBuf};

use super::Archive;
use crate::diff::blob::Blob;
use crate::diff::excerpt::printable;
use crate::diff::tree::{Entry, Node};
use crate::diff::{at, malformed};

/// Unpacks an archive into an empty folder, and refuses one that would write outside it.
pub fn unpack(archive: &Path, folder: &Path) -> io::Result<()> {
    let members = Archive::read(&Blob::open(archive)?)
        .map_err(at(archive))?
        .members;
    let mut links: Vec<(&Path, PathBuf)> = Vec::new();
    let mut written = HashMap::new();
    for Entry { path: name, node } in members.iter().map(|member| &member.entry) {
        let refuse = |why| {
            let name = printable(&name.to_string_lossy());
            Err(at(archive)(malformed(format!("`{name}` {why}"))))
        };
        let is_plain = |part| matches!(part, Component::Normal(_));
        if !name.components().all(is_plain) {
            return refuse("leads out of the archive");
        }
        let path = folder.join(name);
        fs::create_dir_all(path.parent().unwrap_or(folder)).map_err(at(&path))?;
        match node {
            Node::Folder => fs::create_dir_all(&path).map_err(at(&path))?,
            Node::Link(target) => links.push((target, path)),
            Node::Member { blob, executable } => {
                // Hard links stay links, since their copies could fill the disk.
                match written.insert((blob.identity(), executable), path.clone()) {
                    Some(twin) if blob.len() > 0 => fs::hard_link(twin, &path),
                    _ => write(blob, *executable, &path),
                }
                .map_err(at(&path))?;
            }
            Node::File { .. } | Node::Special => return refuse("is no file, folder or link"),
        }
    }
    // Links come last, when every folder exists, so that nothing is written through one.
    links
        .iter()
        .try_for_each(|(target, path)| symlink(target, path).map_err(at(path)))
}

fn write(contents: &Blob, executable: bool, path: &Path) -> io::Result<()> {
    let mode = if executable { 0o755 } else { 0o644 };
    let mut file = File::options()
        .write(true)
        .create_new(true)
        .mode(mode)
        .open(path)?;
    io::copy(&mut contents.reader(), &mut file).map(drop)
}
