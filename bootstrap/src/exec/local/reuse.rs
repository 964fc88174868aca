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
use crate::base::error::Result;
use crate::base::tree::{Entry, parents};
use crate::base::{files, scan};
use crate::exec::action::Area;
use crate::store::hash_cache::HashCache;
use crate::store::materialize::Materializer;

/// Fewer files than this are as quickly copied.
const WORTH_KEEPING: usize = 8;

/// The copies that one worker holds between the actions of one step.
#[derive(Default)]
pub(super) struct KeptInputs {
    shelf: Option<ActionFolder>,
    hashes: HashCache,
}

impl Run<'_> {
    /// Gives `folder` the inputs in `area`. The action's own go in last, so that folders list their files
    /// in the same order whether or not a copy was kept.
    pub(super) fn lay_out(
        &self,
        kept: &KeptInputs,
        area: Area,
        folder: &Path,
        writer: Materializer,
    ) -> Result<()> {
        let (action, copy) = (self.job.action, folder.join(area.folder()));
        if !self.is_shared(area) {
            return writer.create(&copy, action.inputs(area));
        }
        let take =
            |shelf: &ActionFolder| fs::rename(shelf.path().join(area.folder()), &copy).is_ok();
        if !kept.shelf.as_ref().is_some_and(take) {
            writer.create(&copy, action.command.inputs.of(area).iter())?;
        }
        writer.add(&copy, self.own_inputs(area))
    }

    fn own_inputs(&self, area: Area) -> impl Iterator<Item = (&String, &Entry)> {
        let shared = self.job.action.command.inputs.of(area);
        let own = self.job.action.own_inputs.of(area).iter();
        own.filter(|(path, _)| shared.get(path).is_none())
    }

    /// Keeps those of the copies in `folder` that the action has left exactly as it found them.
    pub(super) fn keep_inputs(&self, kept: &mut KeptInputs, folder: &Path) {
        for area in [Area::Sources, Area::Prev, Area::Setup] {
            let copy = folder.join(area.folder());
            if !self.is_shared(area)
                || !self.is_untouched(&copy, area, &kept.hashes)
                || self.remove_own_inputs(&copy, area).is_err()
            {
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

    fn remove_own_inputs(&self, copy: &Path, area: Area) -> Result<()> {
        let shared = self.job.action.command.inputs.of(area);
        let mut remaining = Vec::new();
        for (path, _) in self.own_inputs(area) {
            let is_own = |folder: &&str| shared.under(folder).next().is_none();
            let top = parents(path).find(is_own).unwrap_or(path);
            files::remove(&copy.join(top))?;
            remaining.extend(parents(top).last().map(str::to_owned));
        }
        let writer = Materializer {
            store: &*self.executor.store,
            origin: None,
            attributes: Some(self.job.environment.attributes()),
        };
        writer.add(
            copy,
            remaining.iter().map(|folder| (folder, &Entry::Folder)),
        )
    }

    /// Where the order of files is varied, all of them must take part.
    fn is_shared(&self, area: Area) -> bool {
        self.job.action.matched.is_some()
            && !self.job.environment.reverse_order
            && self.job.action.command.inputs.of(area).len() >= WORTH_KEEPING
    }

    fn is_untouched(&self, copy: &Path, area: Area, hashes: &HashCache) -> bool {
        let action = self.job.action;
        let trees = [action.command.inputs.of(area), action.own_inputs.of(area)];
        let mut entries = 0;
        let mut is_as_laid_out = |found: &Path| {
            let path = found.strip_prefix(copy).ok()?.to_str()?;
            let metadata = fs::symlink_metadata(found)
                .ok()
                .filter(|metadata| self.has_fixed_attributes(metadata))?;
            let entry = scan::entry(found, &metadata, hashes).ok()?;
            let Some(expected) = action.input_at(area, path) else {
                let is_implied = trees.iter().any(|tree| tree.under(path).next().is_some());
                return Some(entry == Entry::Folder && is_implied);
            };
            entries += 1;
            Some(entry == *expected)
        };

        WalkDir::new(copy)
            .into_iter()
            .all(|found| found.is_ok_and(|found| is_as_laid_out(found.path()) == Some(true)))
            && entries == trees[0].len() + self.own_inputs(area).count()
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
