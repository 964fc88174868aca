//! Passes an untouched copy of a step's shared inputs from one action to the next.
//!
//! With `inputs = ["$input", "$prev"]`, each of a stage's N actions gets its own copy of the N objects
//! of the stage before. Looking a copy over costs a small part of making it.

use std::fs::{self, Metadata};
use std::os::unix::fs::MetadataExt;
use std::path::Path;

use walkdir::WalkDir;

use super::Run;
use super::folder::ActionFolder;
use crate::base::scan;
use crate::base::tree::{Entry, Tree};
use crate::exec::action::Area;
use crate::store::hash_cache::HashCache;

/// Fewer files than this are as quickly copied.
const WORTH_KEEPING: usize = 8;

/// The copies that one worker holds between the actions of one step.
#[derive(Default)]
pub(super) struct KeptInputs {
    shelf: Option<ActionFolder>,
    hashes: HashCache,
}

impl Run<'_> {
    /// Moves the kept copy of `area` into `folder`, if there is one.
    pub(super) fn take_kept(&self, kept: &KeptInputs, area: Area, folder: &Path) -> bool {
        let Some(shelf) = kept.shelf.as_ref().filter(|_| self.is_shared(area)) else {
            return false;
        };
        fs::rename(shelf.path().join(area.folder()), folder.join(area.folder())).is_ok()
    }

    /// Keeps those of the copies in `folder` that the action has left exactly as it found them.
    pub(super) fn keep_inputs(&self, kept: &mut KeptInputs, folder: &Path) {
        for area in [Area::Sources, Area::Prev, Area::Setup] {
            let copy = folder.join(area.folder());
            let tree = self.job.action.command.inputs.of(area);
            if !self.is_shared(area) || !self.is_untouched(&copy, tree, &kept.hashes) {
                continue;
            }
            kept.shelf = kept
                .shelf
                .take()
                .or_else(|| ActionFolder::claim_shelf(self));
            if let Some(shelf) = &kept.shelf {
                _ = fs::rename(copy, shelf.path().join(area.folder()));
            }
        }
    }

    fn is_shared(&self, area: Area) -> bool {
        self.job.action.matched.is_some()
            && self.job.action.own_inputs.of(area).is_empty()
            && self.job.action.command.inputs.of(area).len() >= WORTH_KEEPING
    }

    fn is_untouched(&self, copy: &Path, tree: &Tree, hashes: &HashCache) -> bool {
        let mut entries = 0;
        let mut is_as_laid_out = |found: &Path| {
            let path = found.strip_prefix(copy).ok()?.to_str()?;
            let metadata = fs::symlink_metadata(found)
                .ok()
                .filter(|metadata| self.has_fixed_attributes(metadata))?;
            let entry = scan::entry(found, &metadata, hashes).ok()?;
            let Some(expected) = tree.get(path) else {
                return Some(entry == Entry::Folder && tree.under(path).next().is_some());
            };
            entries += 1;
            Some(entry == *expected)
        };

        WalkDir::new(copy)
            .into_iter()
            .all(|found| found.is_ok_and(|found| is_as_laid_out(found.path()) == Some(true)))
            && entries == tree.len()
    }

    fn has_fixed_attributes(&self, metadata: &Metadata) -> bool {
        let mode = if metadata.is_dir() || metadata.mode() & 0o100 != 0 {
            0o777
        } else {
            0o666
        };
        (metadata.mtime().cast_unsigned(), metadata.mtime_nsec()) == (self.job.environment.mtime, 0)
            && (metadata.is_dir() || metadata.nlink() == 1)
            && (metadata.is_symlink()
                || metadata.mode() & 0o7777 == mode & !self.job.environment.umask)
    }
}
