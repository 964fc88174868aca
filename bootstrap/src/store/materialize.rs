//! Writes trees to disk, from the store.

use std::collections::BTreeSet;
use std::fs::{self, File, FileTimes, Permissions};
use std::io;
use std::os::unix::fs::{PermissionsExt, symlink};
use std::path::Path;
use std::time::{Duration, SystemTime};

use crate::base::digest::Digest;
use crate::base::error::{Error, ErrorKind, IoContext, Result, changed_during_run};
use crate::base::files;
use crate::base::scan::scan;
use crate::base::tree::{Entry, Tree, parents};
use crate::store::Store;
use crate::store::hash_cache::HashCache;
use crate::sys::{self, process::hold_spawns};

/// How the files of a tree are written.
#[derive(Clone, Copy)]
pub(crate) struct Materializer<'a> {
    pub store: &'a dyn Store,
    /// A folder that holds the same tree, for files that the store lacks.
    pub origin: Option<&'a Path>,
    /// Without these, they are those of any new file.
    pub attributes: Option<Attributes>,
}

/// The modes, times and order that files are created with.
#[derive(Clone, Copy)]
pub(crate) struct Attributes {
    pub umask: u32,
    /// In seconds since 1970.
    pub mtime: u64,
    pub reverse_order: bool,
}

/// What `folder` holds, if it is a folder and can be read.
pub(crate) fn contents(folder: &Path, hashes: &HashCache) -> Option<Tree> {
    let is_folder = fs::symlink_metadata(folder).is_ok_and(|metadata| metadata.is_dir());
    is_folder.then(|| scan(folder, hashes).ok()).flatten()
}

impl Materializer<'_> {
    /// Creates `folder` with `entries` in it.
    pub fn create<'e>(
        &self,
        folder: &Path,
        entries: impl Iterator<Item = (&'e String, &'e Entry)>,
    ) -> Result<()> {
        fs::create_dir(folder).cannot("create", folder)?;
        self.add(folder, entries)
    }

    /// Puts `entries` into `folder`, and gives the folders above them their attributes.
    pub fn add<'e>(
        &self,
        folder: &Path,
        entries: impl Iterator<Item = (&'e String, &'e Entry)>,
    ) -> Result<()> {
        let mut entries: Vec<_> = entries.collect();
        entries.sort_by_key(|(path, _)| *path);
        entries.dedup_by_key(|(path, _)| *path);
        if self
            .attributes
            .is_some_and(|attributes| attributes.reverse_order)
        {
            entries.reverse();
        }
        let mut folders = BTreeSet::from([""]);
        for (path, entry) in entries {
            for parent in parents(path).chain((*entry == Entry::Folder).then_some(path.as_str())) {
                if folders.insert(parent) {
                    files::create_folder(&folder.join(parent))?;
                }
            }
            self.write(folder, path, entry)?;
        }
        for path in folders.into_iter().map(|path| folder.join(path)) {
            File::open(&path)
                .and_then(|folder| self.set_attributes(&folder, true))
                .cannot("create", &path)?;
        }
        Ok(())
    }

    /// Makes `folder` hold exactly `tree`, and leaves alone those of its [`contents`] that are right.
    pub fn update(&self, folder: &Path, present: Option<Tree>, tree: &Tree) -> Result<()> {
        let Some(present) = present else {
            files::remove(folder)?;
            files::create_parent(folder)?;
            return self.create(folder, tree.iter());
        };
        let differences = present.differences(tree);
        for stale in differences
            .iter()
            .filter(|difference| difference.left.is_some())
        {
            files::remove(&folder.join(&stale.path))?;
            let above: Vec<&str> = parents(&stale.path).collect();
            for parent in above.into_iter().rev() {
                // This fails unless the stale file was the last in it.
                _ = fs::remove_dir(folder.join(parent));
            }
        }
        for difference in &differences {
            match &difference.right {
                None => {}
                Some(Entry::Folder) => files::create_folder(&folder.join(&difference.path))?,
                Some(entry) => {
                    files::create_parent(&folder.join(&difference.path))?;
                    self.write(folder, &difference.path, entry)?;
                }
            }
        }
        Ok(())
    }

    fn write(&self, folder: &Path, path: &str, entry: &Entry) -> Result<()> {
        let destination = folder.join(path);
        let written = match entry {
            Entry::File {
                digest, executable, ..
            } => self.write_file(self.open(path, digest)?, &destination, *executable),
            Entry::Link(target) => {
                symlink(target, &destination).and_then(|()| self.set_link_time(&destination))
            }
            Entry::Folder => Ok(()),
        };
        written.cannot("write", &destination)
    }

    fn write_file(
        &self,
        mut content: File,
        destination: &Path,
        executable: bool,
    ) -> io::Result<()> {
        let _no_spawns = executable.then(hold_spawns);
        let mut file = File::create_new(destination)?;
        io::copy(&mut content, &mut file)?;
        self.set_attributes(&file, executable)
    }

    fn open(&self, path: &str, digest: &Digest) -> Result<File> {
        if let Some(file) = self.store.open_file(digest) {
            return Ok(file);
        }
        if let Some(origin) = self.origin.map(|folder| folder.join(path))
            && !self.store.copy_in(&origin, digest)?
        {
            return Err(changed_during_run(&origin));
        }
        self.store.open_file(digest).ok_or_else(|| {
            Error::new(
                ErrorKind::Damaged,
                format!("the store has lost its copy of `{path}`"),
            )
            .help("run again with `--no-cache`")
        })
    }

    fn set_attributes(&self, file: &File, executable: bool) -> io::Result<()> {
        let umask = self.attributes.map_or(0o022, |attributes| attributes.umask);
        file.set_permissions(Permissions::from_mode(
            if executable { 0o777 } else { 0o666 } & !umask,
        ))?;
        let Some(attributes) = self.attributes else {
            return Ok(());
        };
        let time = SystemTime::UNIX_EPOCH + Duration::from_secs(attributes.mtime);
        file.set_times(FileTimes::new().set_accessed(time).set_modified(time))
    }

    fn set_link_time(&self, link: &Path) -> io::Result<()> {
        self.attributes
            .map_or(Ok(()), |fixed| sys::files::set_link_time(link, fixed.mtime))
    }
}
