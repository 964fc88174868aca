//! `.bootlace-source.json`: what git would say, for a source archive, which has no git.

use std::collections::BTreeSet;
use std::fs;
use std::path::Path;

use serde::{Deserialize, Serialize};

use crate::base::error::{Error, IoContext, Result};
use crate::base::pattern::relative_path;
use crate::base::tree::Tree;
use crate::config::manifest::Variables;

pub(super) const VERSION: u32 = 1;

#[derive(Serialize, Deserialize)]
pub(super) struct Record {
    pub version: u32,
    pub commit: Option<String>,
    pub time: u64,
    pub changes: BTreeSet<String>,
    pub files: Tree,
    /// The values that commands gave.
    #[serde(default, skip_serializing_if = "Variables::is_empty")]
    pub variables: Variables,
}

impl Record {
    pub fn read(path: &Path) -> Result<Record> {
        let damaged = |cause: String| {
            Error::usage(format!("{} cannot be read: {cause}", path.display()))
                .help("unpack the source archive again")
        };
        let record: Record = serde_json::from_slice(&fs::read(path).cannot("read", path)?)
            .map_err(|cause| damaged(cause.to_string()))?;
        if record.version != VERSION {
            return Err(
                damaged(format!("its version is {}", record.version)).help("use a newer bootlace")
            );
        }
        for (path, _) in record.files.iter() {
            relative_path(path).map_err(|error| damaged(error.message))?;
        }
        Ok(record)
    }
}
