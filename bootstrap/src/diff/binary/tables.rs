//! A file for the `object` crate, which keeps all that it reads, with a limit on how much that is.

use std::cell::Cell;
use std::io;
use std::ops::Range;

use object::{ReadCache, ReadRef};

use crate::diff::blob::{Blob, LARGEST_TABLE, Reader};
use crate::diff::malformed;

#[derive(Clone, Copy)]
pub struct Tables<'a> {
    cache: &'a ReadCache<Reader>,
    budget: &'a Cell<u64>,
}

pub fn with_tables<T>(
    blob: &Blob,
    read: impl FnOnce(Tables<'_>) -> io::Result<T>,
) -> io::Result<T> {
    let budget = &Cell::new(LARGEST_TABLE);
    let cache = &ReadCache::new(blob.reader());
    let result = read(Tables { cache, budget });
    if budget.get() == 0 {
        return Err(malformed("its tables are too large"));
    }
    result
}

impl Tables<'_> {
    fn spend(self, size: u64) -> Result<(), ()> {
        self.budget.set(self.budget.get().saturating_sub(size));
        if self.budget.get() > 0 {
            Ok(())
        } else {
            Err(())
        }
    }
}

impl<'a> ReadRef<'a> for Tables<'a> {
    fn len(self) -> Result<u64, ()> {
        self.cache.len()
    }

    fn read_bytes_at(self, offset: u64, size: u64) -> Result<&'a [u8], ()> {
        self.spend(size)?;
        self.cache.read_bytes_at(offset, size)
    }

    fn read_bytes_at_until(self, range: Range<u64>, delimiter: u8) -> Result<&'a [u8], ()> {
        let bytes = self.cache.read_bytes_at_until(range, delimiter)?;
        self.spend(bytes.len() as u64).map(|()| bytes)
    }
}
