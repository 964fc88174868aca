//! Copies of one run's logs. A stage that is built again writes over those in `.bootlace/logs/`.

use std::collections::BTreeMap;
use std::fs::File;
use std::io::{self, Seek, SeekFrom};
use std::ops::Range;
use std::os::unix::fs::FileExt;
use std::path::Path;

/// How much of a log's end the page shows at first.
pub(super) const END_BYTES: u64 = 64 << 10;
/// What is left of a log once there is no more room.
pub(super) const SHORT_END_BYTES: u64 = 512;
/// Once so much is copied, an action that succeeds keeps only a short end.
const ROOM_BYTES: u64 = 256 << 20;

/// An action is known by the position of its first event.
#[derive(Default)]
pub(super) struct Logs {
    /// One nameless file holds them all, so that none is left behind.
    file: Option<File>,
    /// Where each lies in the file, or why it could not be copied.
    copies: BTreeMap<usize, Result<LogCopy, String>>,
}

struct LogCopy {
    range: Range<u64>,
    /// How much of the start there was no room for.
    skipped: u64,
    has_failed: bool,
}

impl Logs {
    pub fn keep(&mut self, action: usize, log: &Path, has_failed: bool) {
        let copy = self.copy(log, has_failed);
        let copy = copy.map_err(|error| format!("[cannot keep {}: {error}]", log.display()));
        self.copies.insert(action, copy);
    }

    /// Each action that has a log, with its length. Those that failed come first.
    pub fn lengths(&self) -> Vec<(usize, u64)> {
        let mut copies: Vec<_> = self.copies.iter().collect();
        copies.sort_by_key(|(_, copy)| copy.as_ref().is_ok_and(|copy| !copy.has_failed));
        let length = |copy: &LogCopy| copy.range.end - copy.range.start;
        let lengths = copies.into_iter();
        lengths
            .map(|(action, copy)| (*action, copy.as_ref().map_or(0, length)))
            .collect()
    }

    /// The last `limit` bytes of an action's log.
    pub fn read(&self, action: usize, limit: u64) -> String {
        match (self.copies.get(&action), &self.file) {
            (Some(Ok(copy)), Some(file)) => text_of(file, copy.range.clone(), copy.skipped, limit),
            (Some(Err(why)), _) => why.clone(),
            _ => String::new(),
        }
    }

    fn copy(&mut self, log: &Path, has_failed: bool) -> io::Result<LogCopy> {
        let file = match &mut self.file {
            Some(file) => file,
            None => self.file.insert(tempfile::tempfile()?),
        };
        let mut log = File::open(log)?;
        let start = file.stream_position()?;
        let skipped = match has_failed || start < ROOM_BYTES {
            true => 0,
            false => log.metadata()?.len().saturating_sub(SHORT_END_BYTES),
        };
        log.seek(SeekFrom::Start(skipped))?;
        let range = start..start + io::copy(&mut log, file)?;
        Ok(LogCopy {
            range,
            skipped,
            has_failed,
        })
    }
}

/// The last `limit` bytes of the log of an action that is still running.
#[cfg(feature = "web")]
pub(super) fn read_growing(log: &Path, limit: u64) -> String {
    // An action has no log until it prints something.
    let opened = File::open(log).and_then(|file| Ok((file.metadata()?.len(), file)));
    opened.map_or_else(
        |_| String::new(),
        |(length, file)| text_of(&file, 0..length, 0, limit),
    )
}

fn text_of(file: &File, range: Range<u64>, skipped: u64, limit: u64) -> String {
    let start = range.start.max(range.end.saturating_sub(limit));
    let mut bytes = vec![0; (range.end - start) as usize];
    if let Err(error) = file.read_exact_at(&mut bytes, start) {
        return format!("[cannot read the log: {error}]");
    }
    let text = String::from_utf8_lossy(&bytes);
    match skipped + start - range.start {
        0 => text.into_owned(),
        skipped => format!("[the first {skipped} bytes are left out]\n{text}"),
    }
}
