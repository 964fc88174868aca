//! The results of actions, in one file that is only appended to.
//!
//! One file makes a run with nothing to do cost one read. Each record is a line: a checksum, the
//! action's key, and the result as JSON. A record is written in one call and *starts* with its line
//! break, so that one torn by a kill or a full disk cannot harm the next. A record whose checksum
//! fails is ignored, and of two with one key the later counts. A result of `null` takes one back.

use std::collections::HashMap;
use std::fs::{self, File};
use std::io::Write;
use std::ops::Range;
use std::path::{Path, PathBuf};
use std::sync::Mutex;

use crate::base::digest::Digest;
use crate::base::error::{IoContext, Result};
use crate::base::files;
use crate::store::ActionResult;

const CHECKSUM_DIGITS: usize = 8;
const KEY_DIGITS: usize = 64;

pub(super) struct Journal {
    path: PathBuf,
    records: Mutex<Records>,
}

#[derive(Default)]
struct Records {
    text: String,
    lines: HashMap<Digest, Range<usize>>,
}

impl Journal {
    pub fn load(path: &Path) -> Journal {
        let bytes = fs::read(path).unwrap_or_default();
        let text = String::from_utf8(bytes)
            .unwrap_or_else(|error| String::from_utf8_lossy(error.as_bytes()).into());
        let mut lines = HashMap::new();
        let mut start = 0;
        for line in text.split('\n') {
            if let Some(key) = key_of(line) {
                lines.insert(key, start..start + line.len());
            }
            start += line.len() + 1;
        }
        Journal {
            path: path.to_owned(),
            records: Mutex::new(Records { text, lines }),
        }
    }

    pub fn get(&self, key: &Digest) -> Option<ActionResult> {
        let records = self.records.lock().unwrap();
        let line = &records.text[records.lines.get(key)?.clone()];
        serde_json::from_str(line.get(CHECKSUM_DIGITS + KEY_DIGITS + 2..)?).ok()
    }

    pub fn append(&self, key: Digest, result: Option<&ActionResult>) -> Result<()> {
        let body = format!(
            "{key} {}",
            serde_json::to_string(&result).cannot("write", &self.path)?
        );
        let record = format!("\n{:08x} {body}", crc32fast::hash(body.as_bytes()));
        let file = File::options().append(true).create(true).open(&self.path);
        file.and_then(|mut file| file.write_all(record.as_bytes()))
            .cannot("write", &self.path)?;
        let records = &mut *self.records.lock().unwrap();
        records.lines.insert(
            key,
            records.text.len() + 1..records.text.len() + record.len(),
        );
        records.text.push_str(&record);
        Ok(())
    }

    /// Each key with the bytes that its record takes, oldest first.
    pub fn keys(&self) -> Vec<(Digest, u64)> {
        let records = self.records.lock().unwrap();
        let mut lines: Vec<_> = records.lines.iter().collect();
        lines.sort_by_key(|(_, line)| line.start);
        lines
            .into_iter()
            .map(|(key, line)| (*key, line.len() as u64 + 1))
            .collect()
    }

    /// Leaves only these records, in this order. No other run may be using the store.
    pub fn rewrite<'a>(self, keys: impl Iterator<Item = &'a Digest>) -> Result<()> {
        let records = self.records.into_inner().unwrap();
        let text: String = keys
            .flat_map(|key| ["\n", &records.text[records.lines[key].clone()]])
            .collect();
        files::replace(&self.path, text.as_bytes())
    }
}

fn key_of(line: &str) -> Option<Digest> {
    let checksum = u32::from_str_radix(line.get(..CHECKSUM_DIGITS)?, 16).ok()?;
    let body = line
        .get(CHECKSUM_DIGITS + 1..)
        .filter(|body| crc32fast::hash(body.as_bytes()) == checksum)?;
    body.get(..KEY_DIGITS)?.parse().ok()
}
