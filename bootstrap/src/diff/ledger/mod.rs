//! Decides whether two files differ *only* in parts with a known cause. Nothing else may say so.
//!
//! A format enters stretches of its file in a [`Ledger`]: taken out under a nature, kept, or
//! restated as facts that do not shift when something is taken out. No byte can be entered twice,
//! and every byte that was not entered is kept. So whatever a format overlooks counts against
//! "only", and a file that it cannot read gets no claim.

pub mod assembly;
pub mod coff;
pub mod elf;
pub mod llvm;
pub mod macho;
mod tables;

use std::collections::BTreeMap;
use std::hash::{Hash, Hasher};
use std::io;
use std::mem;
use std::ops::Range;

use sha2::{Digest, Sha256};

#[cfg(feature = "formats")]
pub use tables::Numbering;

use super::blob::Blob;
use super::{Nature, malformed};

/// How many of the stretches that no format entered are remembered, to be shown.
const MOST_GAPS: usize = 1000;

pub struct Ledger {
    blob: Blob,
    entered: Vec<Range<u64>>,
    /// How many bytes were not entered. Counting stops parts that overlap from being read many times.
    remaining: u64,
    account: Account,
}

/// A file, summed up.
#[derive(Default)]
pub struct Account {
    kept: Sum,
    /// The bytes that were restated: offsets, indices and the like.
    layout: Sum,
    taken_out: BTreeMap<Nature, Sum>,
    gaps: Vec<Blob>,
    trailing: Option<Blob>,
}

/// A stretch that a writer puts wherever the one before it ends.
pub struct Chunk {
    pub range: Range<u64>,
    pub alignment: u64,
    /// What tells it from the other chunks, unless it is taken out.
    pub identity: Option<u64>,
}

impl Ledger {
    pub fn of(blob: &Blob, enter: impl FnOnce(&mut Self) -> io::Result<()>) -> io::Result<Account> {
        let mut ledger = Self {
            blob: blob.clone(),
            entered: Vec::new(),
            remaining: blob.len(),
            account: Account::default(),
        };
        enter(&mut ledger)?;
        let mut gaps = ledger.keep_the_rest()?;
        let trailing = gaps.pop_if(|gap| gap.end == blob.len());
        let gaps = gaps.iter().take(MOST_GAPS).map(|gap| blob.range(gap));
        Ok(Account {
            gaps: gaps.collect(),
            trailing: trailing.map(|gap| blob.range(&gap)),
            ..ledger.account
        })
    }

    pub fn blob(&self) -> Blob {
        self.blob.clone()
    }

    /// Something that must be the same in both files.
    pub fn fact(&mut self, fact: impl Hash) {
        fact.hash(&mut self.account.kept);
    }

    /// A field that is no news while it has the value that follows from the others.
    pub fn derived(&mut self, value: u64, expected: u64) {
        self.fact((value != expected).then_some(value));
    }

    /// Something that may differ under the name of `nature`.
    pub fn note(&mut self, nature: Nature, value: impl Hash) {
        value.hash(self.account.taken_out.entry(nature).or_default());
    }

    pub fn keep(&mut self, range: Range<u64>) -> io::Result<()> {
        let bytes = self.enter(range)?;
        self.account.kept.add(&bytes)
    }

    pub fn take_out(&mut self, nature: Nature, range: Range<u64>) -> io::Result<()> {
        let bytes = self.enter(range)?;
        let sum = self.account.taken_out.entry(nature).or_default();
        sum.add(&bytes)
    }

    /// For bytes whose whole meaning the caller gives as facts and notes.
    pub fn restate(&mut self, range: Range<u64>) -> io::Result<()> {
        let bytes = self.enter(range)?;
        self.account.layout.add(&bytes)
    }

    /// For bytes that are compared elsewhere, such as a member of an archive.
    pub fn pass(&mut self, range: Range<u64>) -> io::Result<()> {
        self.enter(range).map(drop)
    }

    /// Passes the bytes at `offset` if they are as computed, like a checksum, and says if they were.
    pub fn expect(&mut self, offset: u64, expected: &[u8]) -> io::Result<bool> {
        let len = expected.len() as u64;
        let matches = self.blob.read(offset, len)? == expected;
        if matches {
            self.pass(offset..offset + len)?;
        }
        Ok(matches)
    }

    /// Passes the stretch if it is all zeros.
    pub fn padding(&mut self, range: Range<u64>) -> io::Result<()> {
        let mut is_zero = true;
        let bytes = self.blob.range(&range);
        bytes.for_each_chunk(|chunk| is_zero &= chunk.iter().all(|&byte| byte == 0))?;
        if is_zero && !range.is_empty() {
            self.pass(range)?;
        }
        Ok(())
    }

    /// Accounts for the offsets of chunks that follow `start`, and for the padding between them.
    pub fn packed(&mut self, start: u64, mut chunks: Vec<Chunk>) -> io::Result<()> {
        chunks.sort_by_key(|chunk| (chunk.range.start, chunk.range.end));
        let mut end = start;
        for chunk in chunks {
            if let Some(identity) = chunk.identity {
                self.fact(identity);
            }
            let offset = chunk.range.start;
            let mut alignments = (0..=chunk.alignment.max(16).ilog2()).map(|power| 1 << power);
            if alignments.any(|alignment| end.checked_next_multiple_of(alignment) == Some(offset)) {
                self.padding(end..offset)?;
            } else {
                self.fact(("gap", offset.wrapping_sub(end)));
            }
            end = end.max(chunk.range.end);
        }
        Ok(())
    }

    /// Has `enter` account for a stretch as if it were a file of its own.
    pub fn within(
        &mut self,
        range: Range<u64>,
        enter: impl FnOnce(&mut Self) -> io::Result<()>,
    ) -> io::Result<()> {
        let inner = self.enter(range)?;
        let outer = (
            mem::replace(&mut self.remaining, inner.len()),
            mem::replace(&mut self.blob, inner),
            mem::take(&mut self.entered),
        );
        enter(self)?;
        self.keep_the_rest()?;
        (self.remaining, self.blob, self.entered) = outer;
        Ok(())
    }

    fn enter(&mut self, range: Range<u64>) -> io::Result<Blob> {
        let bytes = self.blob.range(&range);
        if range.is_empty() {
            return Ok(bytes);
        }
        if range.end > self.blob.len() {
            return Err(malformed("it is cut short"));
        }
        let remaining = self.remaining.checked_sub(bytes.len());
        self.remaining = remaining.ok_or_else(|| malformed("its parts overlap"))?;
        match self.entered.last_mut() {
            Some(last) if last.end == range.start => last.end = range.end,
            _ => self.entered.push(range),
        }
        Ok(bytes)
    }

    fn keep_the_rest(&mut self) -> io::Result<Vec<Range<u64>>> {
        let len = self.blob.len();
        self.entered.push(len..len);
        self.entered.sort_by_key(|range| range.start);
        let mut gaps = Vec::new();
        let mut end = 0;
        for range in &self.entered {
            if range.start < end {
                return Err(malformed("its parts overlap"));
            }
            if range.start > end {
                self.account
                    .kept
                    .add(&self.blob.range(&(end..range.start)))?;
                gaps.push(end..range.start);
            }
            end = range.end;
        }
        Ok(gaps)
    }
}

impl Account {
    /// The natures whose parts differ, if all else is the same. `shifted` says that something that
    /// was passed has changed, which may move the rest.
    pub fn only(&self, other: &Self, shifted: bool) -> Option<Vec<Nature>> {
        let natures = self.taken_out.keys().chain(other.taken_out.keys());
        let differs = |nature: &Nature| self.taken_out.get(nature) != other.taken_out.get(nature);
        let natures = Nature::distinct(natures.copied().filter(differs));
        // A stamp has a fixed size, so it is no excuse for an offset that differs.
        let is_stamp = |nature: &Nature| matches!(nature, Nature::Timestamp | Nature::BuildId);
        let may_shift = shifted || !natures.iter().all(is_stamp);
        (self.kept == other.kept && (may_shift || self.layout == other.layout)).then_some(natures)
    }

    /// What follows all that the format describes, on each side, if that differs.
    pub fn trailing_data(&self, other: &Self) -> io::Result<Option<[Blob; 2]>> {
        let Some(either) = self.trailing.as_ref().or(other.trailing.as_ref()) else {
            return Ok(None);
        };
        let [ours, theirs] =
            [self, other].map(|side| side.trailing.clone().unwrap_or(either.slice(0, 0)));
        Ok((!ours.same_as(&theirs)?).then_some([ours, theirs]))
    }

    /// The first stretch between the parts that differs, if the stretches can be paired.
    pub fn differing_gap(&self, other: &Self) -> io::Result<Option<[Blob; 2]>> {
        if self.gaps.len() == other.gaps.len() {
            for (ours, theirs) in self.gaps.iter().zip(&other.gaps) {
                // Padding grows and shrinks with what it follows.
                if ours.len() == theirs.len() && !ours.same_as(theirs)? {
                    return Ok(Some([ours.clone(), theirs.clone()]));
                }
            }
        }
        Ok(None)
    }
}

#[derive(Default)]
struct Sum(Sha256);

impl Sum {
    fn add(&mut self, blob: &Blob) -> io::Result<()> {
        blob.len().hash(self);
        blob.for_each_chunk(|chunk| self.0.update(chunk))
    }
}

impl PartialEq for Sum {
    fn eq(&self, other: &Self) -> bool {
        self.0.clone().finalize() == other.0.clone().finalize()
    }
}

impl Hasher for Sum {
    fn write(&mut self, bytes: &[u8]) {
        self.0.update(bytes);
    }

    fn finish(&self) -> u64 {
        unreachable!("sums are compared whole")
    }
}

/// The stretch of `len` bytes at `offset`.
pub fn span(offset: impl Into<u64>, len: impl Into<u64>) -> Range<u64> {
    let offset = offset.into();
    offset..offset.saturating_add(len.into())
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::diff::blob::Spool;

    /// The second byte is a time.
    fn account(bytes: &[u8]) -> Account {
        let blob = Spool::new().unwrap().append(bytes).unwrap();
        Ledger::of(&blob, |ledger| ledger.take_out(Nature::Timestamp, 1..2)).unwrap()
    }

    #[test]
    fn what_is_not_entered_is_kept() {
        let only = |other: &[u8]| account(b"a1b").only(&account(other), false);
        assert_eq!(only(b"a2b"), Some(vec![Nature::Timestamp]));
        assert_eq!(
            [only(b"x2b"), only(b"a2x"), only(b"a2b\0")],
            [None, None, None]
        );
    }

    #[test]
    fn a_part_cannot_hide_another() {
        let blob = Spool::new().unwrap().append(&b"code"[..]).unwrap();
        let overlapping = Ledger::of(&blob, |ledger| {
            ledger.keep(0..3)?;
            ledger.take_out(Nature::DebugInfo, 2..4)
        });
        assert!(overlapping.is_err());
    }
}
