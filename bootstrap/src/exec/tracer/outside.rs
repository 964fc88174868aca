//! Notes each outside path as the action first found it, and checks at the end that it has held still.

use std::collections::{BTreeSet, HashMap, HashSet};
use std::env;
use std::ffi::OsString;
use std::fs::{self, Metadata};
use std::os::unix::fs::MetadataExt;
use std::path::{Path, PathBuf};
use std::sync::Arc;
use std::thread::{self, JoinHandle};

use super::paths::Found;
use crate::base::scan::FileDigests;
use crate::config::search_path::search_path;
use crate::exec::outside::{Depth, Outside, State, search, spell};
use crate::exec::trace::is_of_kernel;
use crate::store::hash_cache::{HashCache, Stamp};

const LARGE: u64 = 4 << 20;
const MOST_THREADS: usize = 16;

pub struct OutsideLog {
    folder: PathBuf,
    search_path: HashSet<PathBuf>,
    looks: HashMap<OsString, Look>,
    /// The paths that the action wrote, and whether it left nothing of what they held.
    written: HashMap<OsString, bool>,
    programs: BTreeSet<String>,
    hashes: Arc<HashCache>,
    hashing: Vec<JoinHandle<()>>,
}

struct Look {
    depth: Depth,
    /// A file's content is hashed only at the end, if its stamp is still this one.
    state: State,
    stamp: Option<Box<Stamp>>,
}

impl OutsideLog {
    pub fn new(folder: &Path, hashes: Arc<HashCache>) -> OutsideLog {
        OutsideLog {
            folder: folder.to_owned(),
            search_path: env::split_paths(&search_path()).collect(),
            looks: HashMap::new(),
            written: HashMap::new(),
            programs: BTreeSet::new(),
            hashes,
            hashing: Vec::new(),
        }
    }

    pub fn len(&self) -> usize {
        self.looks.len().max(self.written.len())
    }

    fn is_keyed(&self, path: &Path) -> bool {
        path.is_absolute()
            && !path.starts_with(&self.folder)
            && !is_of_kernel(path.as_os_str().as_encoded_bytes())
    }

    /// A path in a folder of `PATH` may be part of a search, which another `PATH` would end elsewhere.
    pub fn note_search(&mut self, path: &Path) {
        if let (Some(folder), Some(name)) = (path.parent(), path.file_name())
            && self.search_path.contains(folder)
        {
            self.programs.insert(name.to_string_lossy().into_owned());
        }
    }

    pub fn look(&mut self, Found { path, metadata }: &Found, depth: Depth) {
        let is_known = |look: &Look| look.depth >= depth;
        // Some compilers list each folder above theirs. In `/tmp` and the build root, names come and go.
        let is_busy = || {
            let is_sticky = |folder: &Metadata| folder.mode() & 0o1000 != 0;
            self.folder.parent() == Some(path) || metadata.as_ref().is_some_and(is_sticky)
        };
        let is_on_the_way = self.folder.starts_with(path) && (depth < Depth::Content || is_busy());
        if !self.is_keyed(path)
            || is_on_the_way
            || self.looks.get(path.as_os_str()).is_some_and(is_known)
            || self.written.get(path.as_os_str()) == Some(&true)
        {
            return;
        }
        let file = metadata.as_ref().filter(|metadata| metadata.is_file());
        if let Some(file) = file.filter(|_| depth == Depth::Content) {
            self.hash_ahead(path, file);
        }
        let depth_now = if file.is_some() {
            Depth::Attributes
        } else {
            depth
        };
        let look = Look {
            depth,
            state: State::of(path, metadata.as_ref(), depth_now, &HashCache::default()),
            stamp: file.map(|metadata| Box::new(Stamp::of(metadata))),
        };
        // What was found first counts: if this look finds something else, the end will show it.
        match self.looks.get_mut(path.as_os_str()) {
            Some(first) if first.state != State::Folder => first.depth = depth,
            _ => _ = self.looks.insert(path.into(), look),
        }
    }

    /// Hashes a large file while the action runs, which often leaves a processor idle.
    fn hash_ahead(&mut self, path: &Path, file: &Metadata) {
        if file.len() >= LARGE && self.hashing.len() < MOST_THREADS && !self.hashes.knows(file) {
            let (hashes, path, file) = (self.hashes.clone(), path.to_owned(), file.clone());
            let thread = thread::Builder::new().spawn(move || _ = hashes.digest(&path, &file));
            self.hashing.extend(thread);
        }
    }

    pub fn write(&mut self, path: &Path, replaces_all: bool) {
        if self.is_keyed(path) {
            *self.written.entry(path.into()).or_default() |= replaces_all;
            // The write fails, and would not if the folder were there.
            if let Some(folder) = path.parent().filter(|folder| !folder.exists()) {
                self.look(&Found::at(folder.to_owned()), Depth::Attributes);
            }
        }
    }

    /// Gives what the action depended on, and the paths that are no longer as it found them.
    pub fn finish(mut self, root: &Path) -> (Outside, Vec<String>) {
        for thread in self.hashing {
            _ = thread.join();
        }
        let hashes = &*self.hashes;
        let (mut outside, mut changed) = (Outside::default(), Vec::new());
        for (path, look) in self.looks {
            let is_written = self.written.contains_key(&path);
            let path = PathBuf::from(path);
            let now = fs::symlink_metadata(&path).ok();
            // A temporary file has a new name each time.
            if is_written && look.state == State::Absent && now.is_none() {
                self.programs
                    .remove(&*path.file_name().unwrap_or_default().to_string_lossy());
                continue;
            }
            match look
                .settle(&path, now.as_ref(), is_written, hashes)
                .filter(|_| path.to_str().is_some())
            {
                Some(state) => _ = outside.paths.insert(spell(&path, root), state),
                None => changed.push(spell(&path, root)),
            }
        }
        outside.programs = self
            .programs
            .into_iter()
            .map(|name| (name.clone(), search(&name, root)))
            .collect();
        changed.sort();
        (outside, changed)
    }
}

impl Look {
    /// The state to key on; nothing if the action may have seen more than one.
    fn settle(
        self,
        path: &Path,
        now: Option<&Metadata>,
        is_written: bool,
        hashes: &HashCache,
    ) -> Option<State> {
        match (self.stamp, is_written) {
            (Some(_), true) if self.depth < Depth::Content => Some(State::Present),
            (None, true) => Some(self.state),
            (Some(stamp), _) => {
                let is_same = now.is_some_and(|now| Stamp::of(now) == *stamp);
                is_same.then(|| State::of(path, now, self.depth, hashes))
            }
            (None, false) => {
                (State::of(path, now, self.depth, hashes) == self.state).then_some(self.state)
            }
        }
    }
}
