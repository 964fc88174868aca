//! Hashes files, and remembers each digest under the file's stamp so that it need not be read again.
//!
//! A stamp includes the change time, which no program can set: an edit that restores size and mtime
//! still changes it. A file changed within the last tick of its file system's clock could change
//! again unseen, so its stamp is not remembered.
//!
//! The saved form is a run of fixed-size records and a checksum. Any damage discards all of it.

use std::collections::HashMap;
use std::fs::{self, File, Metadata};
use std::io;
use std::os::unix::fs::MetadataExt;
use std::path::Path;
use std::sync::Mutex;
use std::time::{Duration, SystemTime};

use crate::base::cancel::Cancel;
use crate::base::digest::Digest;
use crate::base::error::Result;
use crate::base::files;
use crate::base::scan::FileDigests;

const STAMP_SIZE: usize = 7 * 8;
const RECORD_SIZE: usize = STAMP_SIZE + 32;

/// What the file system says of a file: if it is unchanged, so is the file.
#[derive(Debug, Clone, Copy, PartialEq, Eq, Hash)]
pub(crate) struct Stamp([u8; STAMP_SIZE]);

impl Stamp {
    pub fn of(metadata: &Metadata) -> Stamp {
        let identity = [metadata.dev(), metadata.ino(), metadata.size()];
        let times = [
            metadata.mtime(),
            metadata.mtime_nsec(),
            metadata.ctime(),
            metadata.ctime_nsec(),
        ];
        let mut bytes = [0; STAMP_SIZE];
        let fields = identity.into_iter().chain(times.map(i64::cast_unsigned));
        for (slot, field) in bytes.as_chunks_mut().0.iter_mut().zip(fields) {
            *slot = field.to_le_bytes();
        }
        Stamp(bytes)
    }
}

/// Whether any further change is sure to give the file another change time.
fn has_settled(metadata: &Metadata) -> bool {
    let tick = match metadata.ctime_nsec() {
        0 => Duration::from_secs(2),
        _ => Duration::from_millis(20),
    };
    let changed = Duration::new(metadata.ctime().max(0) as u64, metadata.ctime_nsec() as u32);
    SystemTime::UNIX_EPOCH + changed + tick < SystemTime::now()
}

#[derive(Default)]
pub(crate) struct HashCache(Mutex<Known>, Cancel);

#[derive(Default)]
struct Known {
    files: HashMap<Stamp, KnownFile>,
    has_grown: bool,
}

struct KnownFile {
    digest: Digest,
    is_in_use: bool,
}

impl HashCache {
    pub fn load(path: &Path) -> HashCache {
        let bytes = fs::read(path).unwrap_or_default();
        let records = match bytes.split_last_chunk() {
            Some((records, sum)) if crc32fast::hash(records).to_le_bytes() == *sum => records,
            _ => &[],
        };
        let mut files = HashMap::with_capacity(records.len() / RECORD_SIZE);
        files.extend(records.chunks_exact(RECORD_SIZE).filter_map(|record| {
            let file = KnownFile {
                digest: Digest(*record.last_chunk()?),
                is_in_use: false,
            };
            Some((Stamp(*record.first_chunk()?), file))
        }));
        let known = Known {
            files,
            has_grown: false,
        };
        HashCache(Mutex::new(known), Cancel::default())
    }

    /// Has it give up on a file when the run is cancelled.
    pub fn until(self, cancel: &Cancel) -> HashCache {
        HashCache(self.0, cancel.clone())
    }

    pub fn knows(&self, file: &Metadata) -> bool {
        self.0.lock().unwrap().files.contains_key(&Stamp::of(file))
    }

    pub fn save(&self, path: &Path) -> Result<()> {
        let known = self.0.lock().unwrap();
        if !known.has_grown {
            return Ok(());
        }
        // Another command or target may want the stamps that this run did not: keep a share of them.
        let (used, unused): (Vec<_>, Vec<_>) =
            known.files.iter().partition(|(_, file)| file.is_in_use);
        let mut bytes = Vec::new();
        for (stamp, file) in used.iter().chain(unused.iter().take(used.len() + 1000)) {
            bytes.extend(stamp.0);
            bytes.extend(file.digest.0);
        }
        bytes.extend(crc32fast::hash(&bytes).to_le_bytes());
        files::replace(path, &bytes)
    }
}

impl FileDigests for HashCache {
    fn digest(&self, path: &Path, metadata: &Metadata) -> io::Result<Digest> {
        let stamp = Stamp::of(metadata);
        if let Some(known) = self.0.lock().unwrap().files.get_mut(&stamp) {
            known.is_in_use = true;
            return Ok(known.digest);
        }
        let had_settled = has_settled(metadata);
        let file = File::open(path)?;
        let digest = Digest::of_copy(self.1.reader(&file), io::sink())?;
        if had_settled && Stamp::of(&file.metadata()?) == stamp {
            let mut known = self.0.lock().unwrap();
            known.files.insert(
                stamp,
                KnownFile {
                    digest,
                    is_in_use: true,
                },
            );
            known.has_grown = true;
        }
        Ok(digest)
    }
}
