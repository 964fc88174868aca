//! A folder that many projects install into, and that holds the user's files too.
//!
//! A file is the project's while it is exactly what the receipt lists. The receipt is written before
//! any file, so that the next run knows what a killed one has left.

use std::collections::BTreeSet;
use std::fs::{self, File, TryLockError};
use std::io;
use std::os::unix::fs::symlink;
use std::path::{Path, PathBuf};

use super::receipt::{self, Receipt};
use crate::base::digest::Digest;
use crate::base::error::{IoContext, Result, changed_during_run};
use crate::base::files;
use crate::base::lock::wait_for;
use crate::base::scan;
use crate::base::tree::{Entry, Tree, parents};
use crate::config::manifest::Manifest;
use crate::config::options::Options;
use crate::store::hash_cache::HashCache;

pub(super) struct Prefix<'a> {
    folder: &'a Path,
    options: &'a Options,
    /// Its `files` are those that are still as they were installed.
    receipt: Receipt,
    /// The installed files that have changed since.
    pub changed: BTreeSet<String>,
    others: BTreeSet<String>,
    _lock: File,
}

impl<'a> Prefix<'a> {
    /// Waits for other installations into `folder`, and removes the drafts of a killed one.
    pub fn open(folder: &'a Path, manifest: &Manifest, options: &'a Options) -> Result<Self> {
        let lock = File::open(folder).cannot("read", folder)?;
        let is_free =
            || Ok((!matches!(lock.try_lock(), Err(TryLockError::WouldBlock))).then_some(()));
        let on_wait = || options.reporter().waiting(folder, "another installation");
        wait_for(is_free, &options.cancel, on_wait)?;

        let mut receipt = Receipt::load(folder, manifest)?;
        let (mut intact, mut changed) = (Tree::default(), BTreeSet::new());
        for path in receipt.paths() {
            files::remove(&draft_of(folder, path))?;
            let listed = [receipt.files.get(path), receipt.pending.get(path)];
            match entry_at(&folder.join(path), options)? {
                Some(entry) if listed.contains(&Some(&entry)) => intact.insert(path.clone(), entry),
                Some(_) if listed[0].is_some() => _ = changed.insert(path.clone()),
                _ => {}
            }
        }
        (receipt.files, receipt.pending) = (intact, Tree::default());
        Ok(Prefix {
            folder,
            options,
            others: receipt.files_of_others(),
            receipt,
            changed,
            _lock: lock,
        })
    }

    pub fn has_receipt(&self) -> bool {
        self.receipt.exists()
    }

    /// What is not the project's, and stands where `wanted` must go.
    pub fn obstacles(&self, wanted: &Tree) -> Result<BTreeSet<String>> {
        let mut found = BTreeSet::new();
        for (path, entry) in wanted.iter() {
            let is_own = |path: &str| self.is_only_ours(path);
            let is_no_folder = |path: &&str| {
                let above = self.folder.join(path);
                above.symlink_metadata().is_ok() && (!above.is_dir() || is_own(path))
            };
            let folders = parents(path).chain((*entry == Entry::Folder).then_some(path.as_str()));
            let blocker = match folders.into_iter().find(is_no_folder) {
                Some(file) => Some(file),
                None if *entry == Entry::Folder || is_own(path) => None,
                None => match entry_at(&self.folder.join(path), self.options)? {
                    Some(Entry::Folder) if self.holds_only_ours(path) => None,
                    present => present.filter(|present| present != entry).map(|_| &**path),
                },
            };
            found.extend(blocker.filter(|path| !is_own(path)).map(str::to_owned));
        }
        Ok(found)
    }

    /// Why `path` is in the way.
    pub fn describe(&self, path: &str) -> &'static str {
        if self.changed.contains(path) {
            "changed since it was installed"
        } else if self.others.contains(path) {
            "another project's"
        } else {
            "not installed by Bootlace"
        }
    }

    /// Renames `path` to a free name that ends in `.old`, and gives that.
    pub fn set_aside(&self, path: &str) -> Result<PathBuf> {
        let file = self.folder.join(path);
        let mut aside = file.with_added_extension("old");
        while aside.symlink_metadata().is_ok() {
            aside.add_extension("old");
        }
        fs::rename(&file, &aside).cannot("rename", &file)?;
        Ok(aside)
    }

    /// Makes the project's files those of `wanted`, which lie in `origin`.
    pub fn fill(&mut self, wanted: &Tree, origin: &Path) -> Result<()> {
        let clashes = |(path, entry): &(&String, &Entry)| {
            wanted.get(path).is_none() && wanted.obstacle(path, entry).is_some()
        };
        let in_the_way: Vec<String> = (self.receipt.files.iter().filter(clashes))
            .map(|(path, _)| path.clone())
            .collect();
        self.remove(&in_the_way)?;

        // A file of the user's stays the user's, even if it happens to be the right one.
        let is_users = |path: &str| {
            self.folder.join(path).symlink_metadata().is_ok()
                && self.receipt.files.get(path).is_none()
                && !self.others.contains(path)
                && !self.changed.contains(path)
        };
        let mut new = Tree::default();
        new.extend(wanted.iter().filter(|(path, _)| !is_users(path)));
        self.receipt.pending = new.clone();
        self.make_folders(&new)?;

        let placed = self.place(&new, origin);
        for (path, _) in new.iter().filter(|_| placed.is_err()) {
            _ = files::remove(&draft_of(self.folder, path));
        }
        placed?;
        let paths = self.receipt.files.iter().map(|(path, _)| path.clone());
        let stale: Vec<String> = paths.filter(|path| wanted.get(path).is_none()).collect();
        self.remove(&stale)?;
        (self.receipt.files, self.receipt.pending) = (new, Tree::default());
        self.receipt.save()
    }

    /// Makes the receipt's folder, saves it, and makes the folders of `files`.
    fn make_folders(&mut self, files: &Tree) -> Result<()> {
        let mut needed = BTreeSet::from_iter(parents(receipt::FOLDER).chain([receipt::FOLDER]));
        for (path, entry) in files.iter() {
            needed.extend(parents(path).chain((*entry == Entry::Folder).then_some(path.as_str())));
        }
        needed.retain(|folder| !self.folder.join(folder).exists());
        let made = needed.iter().map(|folder| (*folder).to_owned());
        self.receipt.folders.extend(made);
        create_public_folder(&self.folder.join(receipt::FOLDER))?;
        self.receipt.save()?;
        needed
            .iter()
            .try_for_each(|folder| create_public_folder(&self.folder.join(folder)))
    }

    /// Every draft is written before any is renamed, so that a full disk leaves the old files whole.
    /// Renaming also replaces a compiler that is running.
    fn place(&self, files: &Tree, origin: &Path) -> Result<()> {
        let files = || files.iter().filter(|(_, entry)| **entry != Entry::Folder);
        for (path, entry) in files() {
            let draft = draft_of(self.folder, path);
            match entry {
                Entry::Link(target) => symlink(target, &draft).cannot("write", &draft)?,
                _ => self.copy(&origin.join(path), entry, &draft)?,
            }
        }
        files().try_for_each(|(path, _)| {
            let file = self.folder.join(path);
            fs::rename(draft_of(self.folder, path), &file).cannot("write", &file)
        })
    }

    fn copy(&self, origin: &Path, entry: &Entry, draft: &Path) -> Result<()> {
        let content = self
            .options
            .cancel
            .reader(File::open(origin).cannot("read", origin)?);
        let copied = File::create_new(draft).and_then(|file| Digest::of_copy(content, file));
        if Some(copied.cannot("write", draft)?) != entry.digest() {
            return Err(changed_during_run(origin));
        }
        files::set_mode(draft, if entry.is_executable() { 0o755 } else { 0o644 })
    }

    /// Takes the project's files as they are now, after its own script may have changed them.
    pub fn adopt_changes(&mut self) -> Result<()> {
        let mut files = Tree::default();
        for (path, _) in self.receipt.files.iter() {
            if let Some(entry) = entry_at(&self.folder.join(path), self.options)? {
                files.insert(path.clone(), entry);
            }
        }
        self.receipt.files = files;
        self.receipt.save()
    }

    /// Takes on the files that its script has added, and the folders for them inside its own.
    pub fn adopt(&mut self, paths: &[String]) -> Result<()> {
        for path in paths {
            if let Some(entry) = entry_at(&self.folder.join(path), self.options)? {
                self.receipt.files.insert(path.clone(), entry);
            }
            let inside = parents(path).skip_while(|folder| !self.receipt.folders.contains(*folder));
            let inside: Vec<String> = inside.map(str::to_owned).collect();
            self.receipt.folders.extend(inside);
        }
        self.receipt.save()
    }

    /// Removes the project's files and its receipt, and gives the files.
    pub fn clear(mut self) -> Result<Vec<String>> {
        let paths = self.receipt.files.iter().map(|(path, _)| path.clone());
        let paths: Vec<String> = paths.filter(|path| self.is_only_ours(path)).collect();
        self.remove(&paths)?;
        self.receipt.remove()?;
        for folder in self.receipt.folders.iter().rev() {
            _ = fs::remove_dir(self.folder.join(folder));
        }
        Ok(paths)
    }

    /// Removes those of `paths` that no other project has too, and the folders that this empties.
    fn remove(&mut self, paths: &[String]) -> Result<()> {
        for path in paths {
            let (file, is_only_ours) = (self.folder.join(path), self.is_only_ours(path));
            match self.receipt.files.remove(path) {
                Some(Entry::Folder) if is_only_ours => _ = fs::remove_dir(&file),
                Some(_) if is_only_ours => fs::remove_file(&file).cannot("remove", &file)?,
                _ => {}
            }
            let made = parents(path).filter(|folder| self.receipt.folders.contains(*folder));
            for folder in made.collect::<Vec<_>>().into_iter().rev() {
                // This fails unless the file was the last in it.
                _ = fs::remove_dir(self.folder.join(folder));
            }
        }
        Ok(())
    }

    fn is_only_ours(&self, path: &str) -> bool {
        self.receipt.files.get(path).is_some() && !self.others.contains(path)
    }

    fn holds_only_ours(&self, folder: &str) -> bool {
        let names = files::names_in(&self.folder.join(folder));
        let mut children = names.iter().map(|name| format!("{folder}/{name}"));
        self.receipt.folders.contains(folder)
            && !names.is_empty()
            && children.all(|child| self.is_only_ours(&child) || self.holds_only_ours(&child))
    }
}

/// It lies beside its file, since any folder of a prefix can be on a file system of its own.
fn draft_of(prefix: &Path, path: &str) -> PathBuf {
    let name = format!(".bootlace-{}", Digest::of(path).short());
    prefix.join(path).with_file_name(name)
}

fn entry_at(path: &Path, options: &Options) -> Result<Option<Entry>> {
    use io::ErrorKind::{NotADirectory, NotFound};
    match fs::symlink_metadata(path) {
        Err(error) if matches!(error.kind(), NotFound | NotADirectory) => Ok(None),
        found => {
            let hashes = HashCache::default().until(&options.cancel);
            scan::entry(path, &found.cannot("read", path)?, &hashes).map(Some)
        }
    }
}

/// Creates `folder` and those above it so that everyone can read them, whatever the umask.
pub(super) fn create_public_folder(folder: &Path) -> Result<()> {
    let missing: Vec<&Path> = folder
        .ancestors()
        .take_while(|path| !path.exists())
        .collect();
    files::create_folder(folder)?;
    missing
        .iter()
        .try_for_each(|made| files::set_mode(made, 0o755))
}
