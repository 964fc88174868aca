//! The store in a folder of this machine.
//!
//! Nothing in it is believed unchecked, so nothing needs to be synced to disk, and a kill or a
//! damaged file costs only time. The format's version is the name of a folder, so that programs of
//! different versions can share a store, and no damage can make one format pass for another.
//!
//! ```text
//! bootlace-v1/results        see `journal`
//! bootlace-v1/files/DIGEST
//! bootlace-v1/drafts/        files on their way in
//! bootlace-v1.lock           shared by runs; exclusive for whoever removes anything
//! ```

use std::collections::HashMap;
use std::fs::{self, File};
use std::io;
use std::os::unix::fs::MetadataExt;
use std::path::{Path, PathBuf};
use std::sync::Mutex;
use std::sync::atomic::{AtomicBool, Ordering};

use tempfile::NamedTempFile;

use super::Store;
use super::journal::Journal;
use crate::base::cancel::Cancel;
use crate::base::digest::Digest;
use crate::base::error::{IoContext, Result};
use crate::base::files;
use crate::base::lock::{Access, lock};
use crate::store::ActionResult;
use crate::store::hash_cache::Stamp;

const FORMAT_FOLDER: &str = "bootlace-v1";
const LOCK_FILE: &str = "bootlace-v1.lock";

pub struct DiskStore {
    pub(super) folder: PathBuf,
    journal: Journal,
    pub(super) lock: File,
    /// The files whose content this run has seen, and their stamps at that time.
    checked: Mutex<HashMap<Digest, Stamp>>,
    /// The results that this run has used or made: the last to be evicted.
    pub(super) in_use: Mutex<Vec<Digest>>,
    pub(super) has_grown: AtomicBool,
    cancel: Cancel,
}

impl DiskStore {
    pub fn open(root: &Path, cancel: &Cancel) -> Result<DiskStore> {
        files::create_folder(root)?;
        let lock = lock(&root.join(LOCK_FILE), Access::Shared, cancel, || {})?;
        let folder = root.join(FORMAT_FOLDER);
        files::create_folder(&folder.join("files"))?;
        files::create_folder(&folder.join("drafts"))?;
        Ok(DiskStore {
            journal: Journal::load(&folder.join("results")),
            folder,
            lock,
            checked: Mutex::default(),
            in_use: Mutex::default(),
            has_grown: AtomicBool::new(false),
            cancel: cancel.clone(),
        })
    }

    /// Waits until no run uses the store in `root`, and gives the folder that holds all its content.
    pub fn claim(root: &Path, cancel: &Cancel, on_wait: impl FnOnce()) -> Result<(File, PathBuf)> {
        Ok((
            lock(&root.join(LOCK_FILE), Access::Exclusive, cancel, on_wait)?,
            root.join(FORMAT_FOLDER),
        ))
    }

    pub(super) fn path(&self, digest: &Digest) -> PathBuf {
        self.folder.join(format!("files/{digest}"))
    }

    /// Gives false if `content`, which comes from `origin`, is not `digest`.
    pub fn write(&self, content: impl io::Read, digest: &Digest, origin: &Path) -> Result<bool> {
        let drafts = self.folder.join("drafts");
        let draft = NamedTempFile::new_in(&drafts).cannot("write to", &drafts)?;
        if Digest::of_copy(content, draft.as_file()).cannot("store", origin)? != *digest {
            return Ok(false);
        }
        let path = self.path(digest);
        let file = draft.persist(&path).cannot("write", &path)?;
        self.note_added(digest, &file.metadata().cannot("read", &path)?);
        Ok(true)
    }

    /// Whether the file is there and sound.
    #[cfg(feature = "remote")]
    pub fn has(&self, digest: &Digest) -> bool {
        self.open_file(digest).is_some()
    }

    fn note_added(&self, digest: &Digest, metadata: &fs::Metadata) {
        self.has_grown.store(true, Ordering::Relaxed);
        self.note_checked(digest, metadata);
    }

    fn note_checked(&self, digest: &Digest, metadata: &fs::Metadata) {
        let stamp = Stamp::of(metadata);
        self.checked.lock().unwrap().insert(*digest, stamp);
    }

    fn is_checked(&self, digest: &Digest, metadata: &fs::Metadata) -> bool {
        self.checked.lock().unwrap().get(digest) == Some(&Stamp::of(metadata))
    }
}

impl Store for DiskStore {
    fn find(
        &self,
        key: &Digest,
        is_wanted: &mut dyn FnMut(&ActionResult) -> bool,
    ) -> Option<ActionResult> {
        let result = self.journal.results(key).find(|result| is_wanted(result))?;
        self.in_use.lock().unwrap().push(*key);
        Some(result)
    }

    fn record(&self, key: Digest, result: &ActionResult) -> Result<()> {
        self.has_grown.store(true, Ordering::Relaxed);
        self.in_use.lock().unwrap().push(key);
        self.journal.append(key, Some(result))
    }

    fn forget(&self, key: Digest) -> Result<()> {
        match self.journal.results(&key).next() {
            Some(_) => self.journal.append(key, None),
            None => Ok(()),
        }
    }

    fn lists(&self, digest: &Digest) -> bool {
        self.path(digest).exists()
    }

    fn open_file(&self, digest: &Digest) -> Option<File> {
        let path = self.path(digest);
        let file = File::open(&path).ok()?;
        let metadata = file.metadata().ok()?;
        if self.is_checked(digest, &metadata) {
            return Some(file);
        }
        if Digest::of_copy(self.cancel.reader(&file), io::sink()).ok()? != *digest {
            return None;
        }
        self.note_checked(digest, &metadata);
        io::Seek::rewind(&mut &file).ok()?;
        Some(file)
    }

    fn copy_in(&self, origin: &Path, digest: &Digest) -> Result<bool> {
        let source = match File::open(origin) {
            Err(error) if error.kind() == io::ErrorKind::NotFound => return Ok(false),
            other => other.cannot("read", origin)?,
        };
        self.write(self.cancel.reader(source), digest, origin)
    }

    fn add(&self, content: &[u8]) -> Result<Digest> {
        let digest = Digest::of(content);
        if self.open_file(&digest).is_none() {
            self.write(content, &digest, &self.path(&digest))?;
        }
        Ok(digest)
    }

    fn move_in(&self, origin: &Path, digest: &Digest) -> Result<bool> {
        let path = self.path(digest);
        // Stages mostly repeat each other's files, and ext4 writes out a file that replaces another.
        if fs::metadata(&path).is_ok_and(|stored| self.is_checked(digest, &stored)) {
            return Ok(true);
        }
        // A second name for the file would be a way to change it in the store.
        let has_one_name = fs::metadata(origin).is_ok_and(|metadata| metadata.nlink() == 1);
        if !has_one_name || fs::rename(origin, &path).is_err() {
            return self.copy_in(origin, digest);
        }
        self.note_added(digest, &fs::metadata(&path).cannot("read", &path)?);
        Ok(true)
    }

    fn close(&self, limit: u64) -> Result<bool> {
        self.trim(limit)
    }
}
