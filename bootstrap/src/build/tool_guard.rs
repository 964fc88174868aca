//! Lets results into the cache only once the tools that they are keyed on are known to have held still.
//!
//! Sources are copied, so an edit cannot reach a running action. Tools are used where they lie, and an
//! upgrade in the middle of a run would file the new tool's work under the old tool's key.

use std::fs;
use std::hash::{DefaultHasher, Hash, Hasher};
use std::mem;
use std::sync::Mutex;
use std::time::Instant;

use walkdir::WalkDir;

use crate::base::digest::Digest;
use crate::base::error::{Error, Result};
use crate::build::tools::{FoundTool, Tools};
use crate::config::manifest::Variables;
use crate::store::hash_cache::Stamp;
use crate::store::{ActionResult, Store};

/// A tool may be a folder of thousands of files. Checks are so many times their own length apart.
const CHECK_EVERY: u32 = 20;

pub(crate) struct ToolGuard<'a> {
    finder: &'a Tools,
    store: &'a dyn Store,
    tools: &'a [FoundTool],
    variables: &'a Variables,
    /// The stamps of each tool from before the first action.
    stamps: Vec<u64>,
    pending: Mutex<Pending>,
}

/// A result with its key; nothing for an action that is not to be cached.
type Record = Option<(Digest, ActionResult)>;

struct Pending {
    /// One for each action that has ended since the last check.
    records: Vec<Record>,
    next_check: Instant,
}

impl<'a> ToolGuard<'a> {
    pub fn new(
        finder: &'a Tools,
        store: &'a dyn Store,
        tools: &'a [FoundTool],
        variables: &'a Variables,
    ) -> Result<ToolGuard<'a>> {
        let stamps = tools.iter().map(stamps).collect();
        for tool in tools {
            if !tool.paths.is_empty() && finder.digest_paths(&tool.paths)? != tool.digest {
                return Err(changed(tool));
            }
        }
        let pending = Mutex::new(Pending {
            records: Vec::new(),
            next_check: Instant::now(),
        });
        Ok(ToolGuard {
            finder,
            store,
            tools,
            variables,
            stamps,
            pending,
        })
    }

    pub fn add(&self, record: Record) -> Result<()> {
        let mut pending = self.pending.lock().unwrap();
        pending.records.push(record);
        if Instant::now() < pending.next_check {
            Ok(())
        } else {
            self.record(&mut pending)
        }
    }

    pub fn finish(self) -> Result<()> {
        let mut pending = self.pending.lock().unwrap();
        if pending.records.is_empty() {
            Ok(())
        } else {
            self.record(&mut pending)
        }
    }

    fn record(&self, pending: &mut Pending) -> Result<()> {
        let started = Instant::now();
        let records = mem::take(&mut pending.records);
        for (tool, before) in self.tools.iter().zip(&self.stamps) {
            if stamps(tool) != *before || self.finder.finds_another(tool, self.variables)? {
                return Err(changed(tool));
            }
        }
        pending.next_check = started + started.elapsed() * CHECK_EVERY;
        records
            .into_iter()
            .flatten()
            .try_for_each(|(key, result)| self.store.record(key, &result))
    }
}

/// Unlike a digest, this also shows a change that was undone.
fn stamps(tool: &FoundTool) -> u64 {
    let mut hasher = DefaultHasher::new();
    for found in tool.paths.iter().flat_map(WalkDir::new).flatten() {
        let file = fs::metadata(found.path())
            .ok()
            .filter(|metadata| metadata.is_file());
        file.map(|metadata| Stamp::of(&metadata)).hash(&mut hasher);
    }
    hasher.finish()
}

fn changed(tool: &FoundTool) -> Error {
    Error::usage(format!("the tool `{}` changed during the run", tool.name)).help("run again")
}
