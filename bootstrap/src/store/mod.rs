//! Files by their digest, and the results of actions by their key.

mod disk;
pub mod hash_cache;
mod journal;
pub mod materialize;
mod result;
mod trim;

use std::fs::File;
use std::path::Path;

use crate::base::digest::Digest;
use crate::base::error::Result;
pub use disk::DiskStore;
pub use result::ActionResult;

pub trait Store: Send + Sync {
    fn result(&self, key: &Digest) -> Option<ActionResult>;

    fn record(&self, key: Digest, result: &ActionResult) -> Result<()>;

    /// Takes a result back.
    fn forget(&self, key: Digest) -> Result<()>;

    /// Whether there is a file of this name, sound or not.
    fn lists(&self, digest: &Digest) -> bool;

    /// The file with this digest, if it is there and sound.
    fn open_file(&self, digest: &Digest) -> Option<File>;

    /// Copies in the file at `origin`. Gives false if it is gone or its content is not `digest`.
    fn copy_in(&self, origin: &Path, digest: &Digest) -> Result<bool>;

    /// The same for an action's output, which was just hashed and which nothing will touch again.
    fn move_in(&self, origin: &Path, digest: &Digest) -> Result<bool>;

    /// Ends a run's use of the store. Gives false if its results do not fit in `limit` bytes.
    fn close(&self, limit: u64) -> Result<bool>;
}
