//! Files by their digest, and the results of actions by their key.

mod disk;
pub mod hash_cache;
mod journal;
pub mod materialize;
mod result;
mod trim;

use std::fs::File;
use std::io;
use std::path::Path;

use serde::Serialize;
use serde::de::DeserializeOwned;

use crate::base::digest::Digest;
use crate::base::error::{Error, ErrorKind, Result};
pub use disk::DiskStore;
pub use result::{ActionResult, Watched};

/// Says of each of these results whether it holds.
pub type WhichHold<'a> = &'a dyn Fn(&[&ActionResult]) -> Vec<bool>;

pub trait Store: Send + Sync {
    /// The latest of the results under `key` that `is_wanted`. They differ in what lay outside the action.
    fn find(
        &self,
        key: &Digest,
        is_wanted: &mut dyn FnMut(&ActionResult) -> bool,
    ) -> Option<ActionResult>;

    /// Brings in, from wherever else it has results, one for each key that holds.
    fn fetch(&self, _keys: &[Digest], _which_hold: WhichHold) {}

    /// Shares a result of an earlier run, if there is anyone to share it with.
    fn offer(&self, _key: Digest, _result: &ActionResult) {}

    fn record(&self, key: Digest, result: &ActionResult) -> Result<()>;

    /// Takes back all results under `key`.
    fn forget(&self, key: Digest) -> Result<()>;

    /// Whether there is a file of this name, sound or not.
    fn lists(&self, digest: &Digest) -> bool;

    /// The file with this digest, if it is there and sound.
    fn open_file(&self, digest: &Digest) -> Option<File>;

    /// Copies in the file at `origin`. Gives false if it is gone or its content is not `digest`.
    fn copy_in(&self, origin: &Path, digest: &Digest) -> Result<bool>;

    /// The same for an action's output, which was just hashed and which nothing will touch again.
    fn move_in(&self, origin: &Path, digest: &Digest) -> Result<bool>;

    /// Adds a file with this content.
    fn add(&self, content: &[u8]) -> Result<Digest>;

    /// Ends a run's use of the store. Gives false if its results do not fit in `limit` bytes.
    fn close(&self, limit: u64) -> Result<bool>;
}

impl dyn Store + '_ {
    /// Adds `value` as a file of JSON.
    pub fn save(&self, value: &impl Serialize) -> Result<Digest> {
        self.add(&serde_json::to_vec(value).expect("a record is JSON"))
    }

    pub fn load<T: DeserializeOwned>(&self, digest: &Digest) -> Result<T> {
        let read = || serde_json::from_str(&io::read_to_string(self.open_file(digest)?).ok()?).ok();
        read().ok_or_else(|| {
            Error::new(
                ErrorKind::Damaged,
                "the store has lost its record of what an action did",
            )
            .help("run again with `--no-cache`")
        })
    }
}
