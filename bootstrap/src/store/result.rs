//! What the store keeps of an action.

use serde::{Deserialize, Serialize};

use crate::base::digest::Digest;
use crate::base::tree::Tree;

/// What an action did.
#[derive(Debug, Clone, Default, Serialize, Deserialize)]
pub struct ActionResult {
    /// What it added to `$out` or changed there.
    pub written: Tree,
    /// What it removed from `$out`.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub removed: Vec<String>,
    /// Without this, nothing says what it depended on or where its files came from.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub watched: Option<Watched>,
    /// Why not.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub not_watched: Option<String>,
    /// Where no trace can tell: whether it was found to need `$compiler`.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub ran_compiler: Option<bool>,
    /// How long its command took.
    pub milliseconds: u64,
    /// The remote cache that it was taken from.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub fetched_from: Option<String>,
    /// The remote executor that ran it.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub executed_by: Option<String>,
    /// Outside paths that changed while it ran. Such a result is never stored.
    #[serde(skip)]
    pub changed_outside: Vec<String>,
    #[serde(skip)]
    pub has_written_outside: bool,
}

/// The names in the store of what the watch saw.
#[derive(Debug, Clone, Copy, Serialize, Deserialize)]
pub struct Watched {
    /// Many actions have the same.
    pub outside: Digest,
    pub trace: Digest,
}

impl ActionResult {
    /// All the files in the store that it names.
    pub fn files(&self) -> impl Iterator<Item = Digest> {
        let written = self.written.iter().filter_map(|(_, entry)| entry.digest());
        written.chain(
            self.watched
                .iter()
                .flat_map(|watched| [watched.outside, watched.trace]),
        )
    }
}
