//! The files of a commit and of its submodules, read from git's objects and never from the checkout.
//!
//! All paths start at the top of the outermost repository.

use std::collections::{BTreeMap, BTreeSet};
use std::io::{self, Read};

use super::git::{Git, Listed};
use crate::base::cancel::Cancel;
use crate::base::digest::Digest;
use crate::base::error::Result;
use crate::base::tree::{Entry, Tree};

const EXECUTABLE: &str = "100755";
const LINK: &str = "120000";
const SUBMODULE: &str = "160000";

#[derive(Default)]
pub(super) struct Commit {
    /// Its links, and a stand-in for each file: a large repository's are read only when asked for.
    /// A submodule that is not checked out is an empty folder.
    pub outline: Tree,
    repositories: Vec<Repository>,
}

struct Repository {
    git: Git,
    /// Empty, or a submodule's path with a slash.
    start: String,
    blobs: BTreeMap<String, Listed>,
}

impl Commit {
    /// Without an `id`, it is empty.
    pub fn read(git: Git, id: Option<&str>) -> Result<Commit> {
        let mut commit = Commit::default();
        commit.add(git, String::new(), id)?;
        Ok(commit)
    }

    fn add(&mut self, git: Git, start: String, id: Option<&str>) -> Result<()> {
        let mut blobs = BTreeMap::new();
        let stand_in = file(Digest::of(""), 0, false);
        for listed in id.map(|id| git.list(id)).transpose()?.unwrap_or_default() {
            let path = format!("{start}{}", listed.path);
            if listed.mode != SUBMODULE {
                self.outline.insert(path.clone(), stand_in.clone());
                blobs.insert(path, listed);
            } else if let Some(submodule) = git.submodule(&listed.path, &listed.id) {
                self.add(submodule, path + "/", Some(&listed.id))?;
            } else {
                self.outline.insert(path, Entry::Folder);
            }
        }
        let repository = Repository { git, start, blobs };
        let is_link = |_: &str, listed: &Listed| listed.mode == LINK;
        for (path, _, text) in repository.read(is_link, |_, blob| read_all(blob))? {
            let target = String::from_utf8_lossy(&text).into_owned();
            self.outline.insert(path.clone(), Entry::Link(target));
        }
        self.repositories.push(repository);
        Ok(())
    }

    /// `part` of the outline, with the true entry of each file.
    pub fn filled(&self, mut part: Tree, cancel: &Cancel) -> Result<Tree> {
        let hash = |size, blob: &mut dyn Read| {
            Digest::of_copy(cancel.reader(blob), io::sink()).map(|digest| (digest, size))
        };
        for repository in &self.repositories {
            let is_file = |path: &str, _: &Listed| part.get(path).and_then(Entry::digest).is_some();
            for (path, listed, (digest, size)) in repository.read(is_file, hash)? {
                part.insert(path.clone(), file(digest, size, listed.mode == EXECUTABLE));
            }
        }
        Ok(part)
    }

    /// The committed bytes of those of `paths` that git itself has converted on checkout.
    pub fn originals(&self, paths: &BTreeSet<String>) -> Result<BTreeMap<String, Vec<u8>>> {
        let mut originals = BTreeMap::new();
        for repository in &self.repositories {
            let asked = || paths.iter().filter_map(|path| repository.blobs.get(path));
            let names: Vec<&str> = asked().map(|listed| &*listed.path).collect();
            let unchanged: BTreeSet<&String> = (asked().zip(repository.git.blobs_of(&names)?))
                .filter_map(|(listed, id)| (listed.id == id).then_some(&listed.path))
                .collect();
            let is_unchanged = |_: &str, listed: &Listed| unchanged.contains(&listed.path);
            for (path, _, bytes) in repository.read(is_unchanged, |_, blob| read_all(blob))? {
                originals.insert(path.clone(), bytes);
            }
        }
        Ok(originals)
    }

    /// The files in the checkout's `folder` that the commit lacks, and that git does not ignore.
    pub fn additions(&self, folder: &str) -> Result<Vec<String>> {
        let mut paths = Vec::new();
        for Repository { git, start, .. } in &self.repositories {
            let below = match start.starts_with(folder) {
                true => git.unignored("")?,
                false if start.is_empty() => git.unignored(folder)?,
                false => continue,
            };
            paths.extend(below.into_iter().map(|path| format!("{start}{path}")));
        }
        paths.retain(|path| self.outline.under(path).next().is_none());
        Ok(paths)
    }
}

impl Repository {
    fn read<T>(
        &self,
        is_wanted: impl Fn(&str, &Listed) -> bool,
        read: impl Fn(u64, &mut dyn Read) -> io::Result<T>,
    ) -> Result<Vec<(&String, &Listed, T)>> {
        let wanted: Vec<_> = (self.blobs.iter())
            .filter(|(path, listed)| is_wanted(path, listed))
            .collect();
        if wanted.is_empty() {
            return Ok(Vec::new());
        }
        let ids: Vec<&str> = wanted.iter().map(|(_, listed)| &*listed.id).collect();
        let blobs = wanted.into_iter().zip(self.git.read_blobs(&ids, read)?);
        Ok(blobs
            .map(|((path, listed), blob)| (path, listed, blob))
            .collect())
    }
}

fn file(digest: Digest, size: u64, executable: bool) -> Entry {
    Entry::File {
        digest,
        size,
        executable,
    }
}

fn read_all(blob: &mut dyn Read) -> io::Result<Vec<u8>> {
    let mut bytes = Vec::new();
    blob.read_to_end(&mut bytes).map(|_| bytes)
}
