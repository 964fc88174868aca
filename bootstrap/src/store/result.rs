//! What the store keeps of an action.

use serde::{Deserialize, Serialize};

use crate::base::tree::Tree;

/// What an action did.
#[derive(Debug, Clone, Default, Serialize, Deserialize)]
pub struct ActionResult {
    /// What it added to `$out` or changed there.
    pub written: Tree,
    /// What it removed from `$out`.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub removed: Vec<String>,
    /// Whether it executed `$compiler`, if the kernel could tell.
    pub ran_compiler: Option<bool>,
    /// How long its command took.
    pub milliseconds: u64,
}
