//! Differences in bytes of no known structure: each run that differs, with the strings around it.

use std::collections::HashMap;
use std::io;
use std::ops::Range;

use super::blob::Blob;
use super::ledger::Account;
use super::masks;
use super::outline::MOST_ITEMS;
use super::{FileDiff, Item, Nature, Row, excerpt, model};

const BYTES_PER_ROW: u64 = 16;

/// This many equal bytes end a run.
const AGREEMENT: usize = 16;

/// How far the sides are searched for that. The first is tried first, since most runs are short.
const WINDOWS: [u64; 2] = [256, 64 << 10];

/// The last run takes in all that remains.
const MOST_RUNS: usize = 1000;

const SHORTEST_STRING: usize = 4;

/// How far from a run strings are looked for.
const SURROUNDINGS: u64 = 256;

/// Seconds since 1970, from the year 2001 to 2038.
const PLAUSIBLE_TIMES: Range<u32> = 1_000_000_000..1 << 31;

/// The year 2020. One changed byte is weak evidence, so it must lie in a later time.
const RECENT: u32 = 1_577_836_800;

/// A stretch on each side.
type Run = [Range<u64>; 2];

/// Fills in `diff`.
pub fn compare(left: &Blob, right: &Blob, diff: &mut FileDiff) -> io::Result<()> {
    let runs = runs(left, right, MOST_RUNS)?;
    for run in runs.iter().take(MOST_ITEMS) {
        diff.items.push(item(left, right, run)?);
    }
    if let Some(first) = diff.items.first_mut().filter(|_| left.len() != right.len()) {
        first.name += &format!(", of {} and {} bytes", left.len(), right.len());
    }
    diff.more_items = runs.len() - diff.items.len();
    if diff.more_items == 0 {
        diff.hints = model::likely(diff.items.iter().map(|item| (&item.only, &item.hints)));
    }
    if runs.len() == MOST_RUNS {
        diff.add_note(format!("the search stopped at {MOST_RUNS} runs of bytes"));
    }
    Ok(())
}

/// The first run that differs.
pub fn first_run(left: &Blob, right: &Blob) -> io::Result<Vec<Row>> {
    match runs(left, right, 2)?.first() {
        Some(run) => Ok(item(left, right, run)?.excerpt),
        None => Ok(Vec::new()),
    }
}

/// What differs among the bytes that a format does not describe.
pub fn outside_the_parts(left: &Account, right: &Account) -> io::Result<Option<Item>> {
    let (name, [left, right]) = match (left.trailing_data(right)?, left.differing_gap(right)?) {
        (Some(sides), _) => ("data at the end", sides),
        (None, Some(sides)) => ("bytes between the parts", sides),
        (None, None) => return Ok(None),
    };
    Ok(Some(Item::other(name, first_run(&left, &right)?)))
}

fn runs(left: &Blob, right: &Blob, most: usize) -> io::Result<Vec<Run>> {
    let mut runs: Vec<Run> = Vec::new();
    let mut rest = [left.clone(), right.clone()];
    while let Some(same) = rest[0].first_difference(&rest[1])? {
        rest = rest.map(|side| side.slice(same, u64::MAX));
        let starts = [left.len() - rest[0].len(), right.len() - rest[1].len()];
        let ends = if runs.len() + 1 < most {
            agreement(&rest)?
        } else {
            None
        };
        let lens = ends.unwrap_or([rest[0].len(), rest[1].len()]);
        runs.push([0, 1].map(|side| starts[side]..starts[side] + lens[side]));
        rest = [0, 1].map(|side| rest[side].slice(lens[side], u64::MAX));
    }
    Ok(runs)
}

/// How much each side must skip for the two to agree again.
fn agreement([left, right]: &[Blob; 2]) -> io::Result<Option<[u64; 2]>> {
    for window in WINDOWS {
        let (ours, theirs) = (left.read(0, window)?, right.read(0, window)?);
        let shifted = nearest_agreement(&ours, &theirs);
        // In zeros or in a table, a shift agrees by chance. Where the rest is equally long, a
        // change in place is more likely.
        let mut pairs = ours.windows(AGREEMENT).zip(theirs.windows(AGREEMENT));
        let in_place = pairs.position(|(ours, theirs)| ours == theirs);
        let in_place = in_place.filter(|&skip| {
            left.len() == right.len() && shifted.is_some_and(|[a, b]| skip <= a + b + 256)
        });
        if let Some(skips) = in_place.map(|skip| [skip; 2]).or(shifted) {
            return Ok(Some(skips.map(|skip| skip as u64)));
        }
        if left.len().max(right.len()) <= window {
            let ends = ours.iter().rev().zip(theirs.iter().rev());
            let same = ends.take_while(|(ours, theirs)| ours == theirs).count() as u64;
            return Ok(Some([left.len() - same, right.len() - same]));
        }
    }
    Ok(None)
}

fn nearest_agreement(ours: &[u8], theirs: &[u8]) -> Option<[usize; 2]> {
    let mut seen = [HashMap::new(), HashMap::new()];
    for skip in 0..ours.len().max(theirs.len()) {
        let [our, their] = [ours, theirs].map(|side| side.get(skip..skip + AGREEMENT));
        for (seen, bytes) in seen.iter_mut().zip([our, their]) {
            bytes.map(|bytes| seen.entry(bytes).or_insert(skip));
        }
        let ahead = our.and_then(|bytes| Some([skip, *seen[1].get(bytes)?]));
        let behind = their.and_then(|bytes| Some([*seen[0].get(bytes)?, skip]));
        if let Some(found) = ahead.or(behind) {
            return Some(found);
        }
    }
    None
}

fn item(left: &Blob, right: &Blob, [ours, theirs]: &Run) -> io::Result<Item> {
    let (our_place, their_place) = (Place::read(left, ours)?, Place::read(right, theirs)?);
    let (our_strings, their_strings) = (our_place.strings(), their_place.strings());
    let mut rows = excerpt::side_by_side(&our_strings, &their_strings);
    let mut hints = Vec::new();
    if let (Some(ours), Some(theirs)) = (our_place.text(), their_place.text()) {
        hints.extend(masks::resemblance(&ours, &theirs).unwrap_or_default());
    } else if our_place.is_another_time(&their_place) {
        hints.push(Nature::Timestamp);
    }
    let longest = (ours.end - ours.start).max(theirs.end - theirs.start);
    let lead = ours.start % BYTES_PER_ROW;
    for row in 0..(lead + longest).div_ceil(BYTES_PER_ROW).clamp(1, 4) {
        let start = |run: &Range<u64>| run.start.saturating_sub(lead) + row * BYTES_PER_ROW;
        let (left, right) = (dump(left, start(ours))?, dump(right, start(theirs))?);
        rows.push(excerpt::row(left.as_ref(), right.as_ref(), left != right));
    }
    Ok(Item {
        hints,
        ..Item::other(&format!("offset {:#x}", ours.start), rows)
    })
}

/// The start of a run, with its surroundings.
struct Place {
    bytes: Vec<u8>,
    run: Range<usize>,
}

impl Place {
    fn read(blob: &Blob, run: &Range<u64>) -> io::Result<Self> {
        let lead = run.start.min(SURROUNDINGS);
        let len = (run.end - run.start).min(4 * SURROUNDINGS);
        Ok(Self {
            bytes: blob.read(run.start - lead, lead + len + SURROUNDINGS)?,
            run: lead as usize..(lead + len) as usize,
        })
    }

    /// The string before the run, the first few in it, and the one after it.
    fn strings(&self) -> Vec<String> {
        let mut start = 0;
        let mut groups = [Vec::new(), Vec::new(), Vec::new()];
        for piece in self.bytes.split(|byte| !is_printable(byte)) {
            let group = usize::from(start + piece.len() >= self.run.start)
                + usize::from(start > self.run.end);
            if piece.len() >= SHORTEST_STRING {
                groups[group].push(format!("\"{}\"", piece.escape_ascii()));
            }
            start += piece.len() + 1;
        }
        let [before, inside, after] = groups;
        let strings = before.last().into_iter().chain(inside.iter().take(3));
        strings.chain(after.first()).cloned().collect()
    }

    /// The one string that holds the whole run, apart from the zeros after it and a length before.
    fn text(&self) -> Option<String> {
        let run = &self.bytes[self.run.clone()];
        let lead = run
            .iter()
            .take(8)
            .take_while(|byte| !is_printable(byte))
            .count();
        let start = self.run.start + lead;
        let before = self.bytes[..start]
            .iter()
            .rev()
            .take_while(|byte| is_printable(byte));
        let after = self.bytes[start..]
            .iter()
            .take_while(|byte| is_printable(byte));
        let text = start - before.count()..start + after.count();
        let rest = self.bytes.get(text.end..self.run.end).unwrap_or_default();
        (text.len() >= SHORTEST_STRING && rest.iter().all(|&byte| byte == 0))
            .then(|| String::from_utf8_lossy(&self.bytes[text]).into_owned())
    }

    /// Whether the run lies in 32 bits that read as two times, at most a year apart.
    fn is_another_time(&self, other: &Self) -> bool {
        let len = self.run.len();
        let word = |place: &Self, lead: usize| {
            let start = place
                .run
                .start
                .checked_sub(lead)
                .filter(|&start| start < place.bytes.len())?;
            let before = &place.bytes[start.saturating_sub(SHORTEST_STRING - 1)..=start];
            // The end of a string reads as a time too.
            let is_text = before.len() == SHORTEST_STRING && before.iter().all(is_printable);
            place.bytes[start..]
                .first_chunk::<4>()
                .copied()
                .filter(|_| !is_text)
        };
        let leads = (0..4).filter(|lead| len == other.run.len() && lead + len <= 4);
        let mut words = leads.filter_map(|lead| word(self, lead).zip(word(other, lead)));
        words.any(|(ours, theirs)| {
            [u32::from_le_bytes, u32::from_be_bytes].iter().any(|read| {
                let times = [read(ours), read(theirs)];
                let apart = times[0].abs_diff(times[1]);
                // The lowest byte of a clock changes, unless it was set ahead by whole minutes.
                times.iter().all(|time| PLAUSIBLE_TIMES.contains(time))
                    && apart < 366 * 86_400
                    && (apart % 256 != 0 || apart % 60 == 0)
                    && (len > 1 || times[0] >= RECENT)
            })
        })
    }
}

fn is_printable(byte: &u8) -> bool {
    matches!(byte, b' '..=b'~')
}

fn dump(blob: &Blob, start: u64) -> io::Result<Option<String>> {
    let bytes = blob.read(start, BYTES_PER_ROW)?;
    let shown = |byte| {
        if is_printable(byte) {
            char::from(*byte)
        } else {
            '.'
        }
    };
    let letters: String = bytes.iter().map(shown).collect();
    Ok((!bytes.is_empty()).then(|| format!("{start:08x}  {:47}  {letters}", hex(&bytes))))
}

pub fn hex(bytes: &[u8]) -> String {
    let digit = |value: u8| char::from(b"0123456789abcdef"[usize::from(value)]);
    let pairs = bytes
        .iter()
        .flat_map(|byte| [' ', digit(byte >> 4), digit(byte & 15)]);
    pairs.skip(1).collect()
}
