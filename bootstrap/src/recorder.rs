//! Lets results into the cache only once the tools that they are keyed on are known to have held still.
//!
//! Sources are copied, so an edit cannot reach a running action. Tools are used where they lie, and an
//! upgrade in the middle of a run would file the new tool's work under the old tool's key.

use std::fs;
use std::hash::{DefaultHasher, Hash, Hasher};
use std::sync::Mutex;
use std::time::Instant;

use walkdir::WalkDir;

use crate::action::ActionResult;
use crate::digest::Digest;
use crate::error::{Error, Result};
use crate::session::Session;
use crate::stamps::Stamp;
use crate::tools::FoundTool;

/// A tool may be a folder of thousands of files. Checks are so many times their own length apart.
const CHECK_EVERY: u32 = 20;

pub(crate) struct Recorder<'a> {
    session: &'a Session,
    /// Each tool with its stamps from before the first action.
    tools: Vec<(&'a FoundTool, u64)>,
    pending: Mutex<Pending>,
}

struct Pending {
    results: Vec<(Digest, ActionResult)>,
    next_check: Instant,
}

impl<'a> Recorder<'a> {
    pub fn new(session: &'a Session, tools: &'a [FoundTool]) -> Result<Recorder<'a>> {
        let tools: Vec<_> = tools.iter().map(|tool| (tool, stamps(tool))).collect();
        for (tool, _) in &tools {
            if !tool.paths.is_empty() && session.digest_paths(&tool.paths)? != tool.digest {
                return Err(changed(tool));
            }
        }
        Ok(Recorder {
            session,
            tools,
            pending: Mutex::new(Pending {
                results: Vec::new(),
                next_check: Instant::now(),
            }),
        })
    }

    pub fn add(&self, key: Digest, result: ActionResult) -> Result<()> {
        let mut pending = self.pending.lock().unwrap();
        pending.results.push((key, result));
        if Instant::now() < pending.next_check {
            Ok(())
        } else {
            self.record(&mut pending)
        }
    }

    pub fn finish(self) -> Result<()> {
        self.record(&mut self.pending.lock().unwrap())
    }

    fn record(&self, pending: &mut Pending) -> Result<()> {
        let started = Instant::now();
        if let Some((tool, _)) = self
            .tools
            .iter()
            .find(|(tool, before)| tool.has_moved() || stamps(tool) != *before)
        {
            return Err(changed(tool));
        }
        pending.next_check = started + started.elapsed() * CHECK_EVERY;
        pending
            .results
            .drain(..)
            .try_for_each(|(key, result)| self.session.store.record(key, &result))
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
