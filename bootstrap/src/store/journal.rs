//! The results of actions, in one file that is only appended to.
//!
//! One file makes a run with nothing to do cost one read. Each record is a line: a checksum, the
//! action's key, and the result as JSON. A record is written in one call and *starts* with its line
//! break, so that one torn by a kill or a full disk cannot harm the next. A record whose checksum
//! fails is ignored. A key has one record for each state of what lay outside the action, and a
//! result of `null` takes back all those before it.

use std::collections::HashMap;
use std::fs::{self, File};
use std::io::Write;
use std::iter;
use std::ops::Range;
use std::path::{Path, PathBuf};
use std::sync::Mutex;

use crate::base::digest::Digest;
use crate::base::error::{IoContext, Result};
use crate::base::files;
use crate::store::ActionResult;

const CHECKSUM_DIGITS: usize = 8;
const KEY_DIGITS: usize = 64;
const RESULTS_PER_KEY: usize = 8;

pub(super) struct Journal {
    path: PathBuf,
    records: Mutex<Records>,
}

#[derive(Default)]
struct Records {
    text: String,
    lines: Vec<Line>,
    /// The position in `lines` of each key's last.
    latest: HashMap<Digest, usize>,
}

struct Line {
    range: Range<usize>,
    /// The one before it with the same key.
    earlier: Option<usize>,
}

impl Records {
    fn add(&mut self, key: Digest, range: Range<usize>) {
        let earlier = self.latest.insert(key, self.lines.len());
        self.lines.push(Line { range, earlier });
    }

    fn latest_line(&self, key: &Digest) -> &str {
        &self.text[self.lines[self.latest[key]].range.clone()]
    }
}

impl Journal {
    pub fn load(path: &Path) -> Journal {
        let bytes = fs::read(path).unwrap_or_default();
        let text = String::from_utf8(bytes)
            .unwrap_or_else(|error| String::from_utf8_lossy(error.as_bytes()).into());
        let mut records = Records::default();
        let mut start = 0;
        for line in text.split('\n') {
            if let Some(key) = key_of(line) {
                records.add(key, start..start + line.len());
            }
            start += line.len() + 1;
        }
        Journal {
            path: path.to_owned(),
            records: Mutex::new(Records { text, ..records }),
        }
    }

    /// The latest first.
    pub fn results(&self, key: &Digest) -> impl Iterator<Item = ActionResult> {
        let mut next = self.records.lock().unwrap().latest.get(key).copied();
        let read = move || {
            let records = self.records.lock().unwrap();
            let Line { range, earlier } = &records.lines[next?];
            next = *earlier;
            serde_json::from_str(
                records.text[range.clone()].get(CHECKSUM_DIGITS + KEY_DIGITS + 2..)?,
            )
            .ok()
        };
        iter::from_fn(read).take(RESULTS_PER_KEY)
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
        records.add(
            key,
            records.text.len() + 1..records.text.len() + record.len(),
        );
        records.text.push_str(&record);
        Ok(())
    }

    /// Each key with the bytes that its record takes, oldest first.
    pub fn keys(&self) -> Vec<(Digest, u64)> {
        let records = self.records.lock().unwrap();
        let mut keys: Vec<Digest> = records.latest.keys().copied().collect();
        keys.sort_by_key(|key| records.latest[key]);
        keys.into_iter()
            .map(|key| (key, records.latest_line(&key).len() as u64 + 1))
            .collect()
    }

    /// Leaves only the latest record of these keys, in this order. No other run may be using the store.
    pub fn rewrite<'a>(self, keys: impl Iterator<Item = &'a Digest>) -> Result<()> {
        let records = self.records.into_inner().unwrap();
        let text: String = keys
            .flat_map(|key| ["\n", records.latest_line(key)])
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
