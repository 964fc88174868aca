//! Keeps the store under its size limit.

use std::collections::{HashMap, HashSet};
use std::fs;
use std::sync::atomic::Ordering;

use super::DiskStore;
use super::journal::Journal;
use crate::base::digest::Digest;
use crate::base::error::{IoContext, Result};
use crate::base::files;

impl DiskStore {
    /// If the store has outgrown `limit` bytes, drops the results that were used longest ago, and the
    /// files that no remaining result names. This gives up the run's hold on the store, so it comes last.
    /// Gives false if results of this very run had to go.
    pub(super) fn trim(&self, limit: u64) -> Result<bool> {
        // While other runs use the store, the last of them to finish does this.
        if !self.has_grown.load(Ordering::Relaxed) || self.lock.try_lock().is_err() {
            return Ok(true);
        }
        files::remove(&self.folder.join("drafts"))?;
        let mut doomed = self.file_sizes()?;
        let results = self.folder.join("results");
        let journal_size = fs::metadata(&results).map_or(0, |metadata| metadata.len());
        if doomed.values().sum::<u64>() + journal_size <= limit {
            return Ok(true);
        }

        let journal = Journal::load(&results);
        let in_use: HashSet<Digest> = self.in_use.lock().unwrap().iter().copied().collect();
        let mut keys = journal.keys();
        keys.sort_by_key(|(key, _)| in_use.contains(key));
        let mut kept = Vec::new();
        let mut size = 0;
        for (key, record_size) in keys.into_iter().rev() {
            let Some(result) = journal.results(&key).next() else {
                continue;
            };
            let outputs: HashSet<Digest> = result.files().collect();
            size += record_size
                + outputs
                    .iter()
                    .filter_map(|digest| doomed.get(digest))
                    .sum::<u64>();
            // Older results leave some room, so that the next run need not trim again.
            if size
                > if in_use.contains(&key) {
                    limit
                } else {
                    limit / 4 * 3
                }
            {
                break;
            }
            for digest in &outputs {
                doomed.remove(digest);
            }
            kept.push(key);
        }
        journal.rewrite(kept.iter().rev())?;
        doomed
            .keys()
            .try_for_each(|digest| files::remove(&self.path(digest)))?;
        Ok(kept.len() >= in_use.len())
    }

    fn file_sizes(&self) -> Result<HashMap<Digest, u64>> {
        let folder = self.folder.join("files");
        let files = fs::read_dir(&folder).cannot("read", &folder)?.flatten();
        Ok(files
            .filter_map(|file| {
                Some((
                    file.file_name().to_str()?.parse().ok()?,
                    file.metadata().ok()?.len(),
                ))
            })
            .collect())
    }
}
