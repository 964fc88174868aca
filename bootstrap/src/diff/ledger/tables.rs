//! Tables of names, sections and symbols, as they are once some of their rows are taken out.

use std::io;
use std::ops::Range;

use object::Pod;

use super::Ledger;
use crate::diff::blob::Blob;
use crate::diff::malformed;

/// Many rows can point into one long name.
const MOST_NAME_BYTES: usize = 256 << 20;

/// The numbers that the remaining rows of a table would have.
#[derive(Hash)]
pub struct Numbering {
    /// For each row, and for the end: how many rows remain before it.
    before: Vec<u32>,
}

impl Numbering {
    pub fn new(remains: impl IntoIterator<Item = bool>) -> Self {
        let mut before = vec![0];
        for (row, remains) in remains.into_iter().enumerate() {
            before.push(before[row] + u32::from(remains));
        }
        Self { before }
    }

    pub fn remains(&self, row: usize) -> bool {
        matches!(self.before.get(row..row + 2), Some([ours, next]) if ours != next)
    }

    pub fn of(&self, row: u32) -> io::Result<u32> {
        if !self.remains(row as usize) {
            return Err(malformed("it refers to a row that is missing"));
        }
        self.before(row)
    }

    pub fn before(&self, row: u32) -> io::Result<u32> {
        let found = self.before.get(row as usize).copied();
        found.ok_or_else(|| malformed("it refers past the end of a table"))
    }
}

/// A table of names that end with a zero. It knows which of its bytes were looked up.
pub struct Names {
    bytes: Vec<u8>,
    used: Vec<bool>,
    looked_up: usize,
}

impl Names {
    pub fn read(blob: &Blob, range: &Range<u64>) -> io::Result<Self> {
        let bytes = blob.table(range)?;
        Ok(Self {
            used: vec![false; bytes.len()],
            bytes,
            looked_up: 0,
        })
    }

    pub fn get(&mut self, offset: u32) -> io::Result<Vec<u8>> {
        let offset = offset as usize;
        let rest = self.bytes.get(offset..).unwrap_or_default();
        let len = rest.iter().position(|&byte| byte == 0);
        let len = len.ok_or_else(|| malformed("a name lies outside its table"))?;
        self.looked_up += len;
        if self.looked_up > MOST_NAME_BYTES {
            return Err(malformed("its names are too long"));
        }
        self.used[offset..offset + len].fill(true);
        Ok(rest[..len].to_vec())
    }

    /// Keeps whatever no row has used.
    pub fn close(self, ledger: &mut Ledger) {
        let bytes = self.bytes.into_iter().zip(self.used);
        let unused = bytes.filter(|&(byte, used)| byte != 0 && !used);
        ledger.fact(unused.map(|(byte, _)| byte).collect::<Vec<u8>>());
    }
}

pub fn rows<T: Pod>(blob: &Blob, range: &Range<u64>) -> io::Result<Vec<T>> {
    let bytes = blob.table(range)?;
    let rows = object::slice_from_all_bytes(&bytes);
    rows.map(<[T]>::to_vec)
        .map_err(|()| malformed("a table ends inside a row"))
}

pub fn row<T: Pod>(bytes: &[u8]) -> io::Result<T> {
    let row = object::from_bytes::<T>(bytes).map(|(row, _)| *row);
    row.map_err(|()| malformed("a header is cut short"))
}

pub fn row_at<T: Pod>(blob: &Blob, offset: u64) -> io::Result<T> {
    row(&blob.read(offset, size_of::<T>() as u64)?)
}
