//! A stretch of a file, read in pieces so that no file has to fit in memory.

use std::fs::File;
use std::io::{self, BufRead, BufReader, Read, Seek, SeekFrom};
use std::ops::Range;
use std::os::unix::fs::FileExt;
use std::path::Path;
use std::rc::Rc;

use super::malformed;

/// How much of a file may be held in memory at once. A header can claim any amount.
pub const LARGEST_TABLE: u64 = 64 << 20;

/// A small archive can claim to hold any amount.
const MOST_SPOOLED: u64 = 8 << 30;

const CHUNK: u64 = 64 << 10;

/// A longer line is handed over in pieces of this size.
const LONGEST_LINE: u64 = 64 << 10;

const LONGEST_EXACT_LINE: u64 = 4 << 20;

pub type Identity = (usize, u64, u64);

#[derive(Clone)]
pub struct Blob {
    file: Rc<File>,
    start: u64,
    len: u64,
}

impl Blob {
    pub fn open(path: &Path) -> io::Result<Self> {
        File::open(path)
            .and_then(Self::whole)
            .map_err(super::at(path))
    }

    pub fn whole(file: File) -> io::Result<Self> {
        let len = file.metadata()?.len();
        Ok(Self {
            file: Rc::new(file),
            start: 0,
            len,
        })
    }

    pub fn len(&self) -> u64 {
        self.len
    }

    /// As much of the given stretch as exists.
    pub fn slice(&self, offset: u64, len: u64) -> Self {
        let offset = offset.min(self.len);
        Self {
            file: Rc::clone(&self.file),
            start: self.start + offset,
            len: len.min(self.len - offset),
        }
    }

    pub fn range(&self, range: &Range<u64>) -> Self {
        self.slice(range.start, range.end.saturating_sub(range.start))
    }

    /// All of the given stretch.
    pub fn exactly(&self, range: &Range<u64>) -> io::Result<Self> {
        if range.end > self.len && !range.is_empty() {
            return Err(malformed("it is cut short"));
        }
        Ok(self.range(range))
    }

    /// The same for two blobs, while their files are open, exactly if they are one stretch of one file.
    pub fn identity(&self) -> Identity {
        (Rc::as_ptr(&self.file) as usize, self.start, self.len)
    }

    /// A stretch that must be in memory whole.
    pub fn table(&self, range: &Range<u64>) -> io::Result<Vec<u8>> {
        match self.exactly(range)? {
            table if table.len > LARGEST_TABLE => {
                Err(malformed("it needs more than 64 MiB at once"))
            }
            table => table.read(0, table.len),
        }
    }

    pub fn for_each_chunk(&self, mut visit: impl FnMut(&[u8])) -> io::Result<()> {
        for offset in (0..self.len).step_by(CHUNK as usize) {
            visit(&self.read(offset, CHUNK)?);
        }
        Ok(())
    }

    pub fn read(&self, offset: u64, len: u64) -> io::Result<Vec<u8>> {
        let slice = self.slice(offset, len);
        let mut bytes = vec![0; slice.len as usize];
        self.file.read_exact_at(&mut bytes, slice.start)?;
        Ok(bytes)
    }

    /// The offset of the first byte that differs, or that only one side has.
    pub fn first_difference(&self, other: &Self) -> io::Result<Option<u64>> {
        for offset in (0..self.len.max(other.len)).step_by(CHUNK as usize) {
            let (ours, theirs) = (self.read(offset, CHUNK)?, other.read(offset, CHUNK)?);
            if ours != theirs {
                let same = ours.iter().zip(&theirs).take_while(|(a, b)| a == b).count();
                return Ok(Some(offset + same as u64));
            }
        }
        Ok(None)
    }

    pub fn same_as(&self, other: &Self) -> io::Result<bool> {
        Ok(self.len == other.len && self.first_difference(other)?.is_none())
    }

    pub fn reader(&self) -> Reader {
        Reader {
            blob: self.clone(),
            position: 0,
        }
    }

    /// Each line without its `\n`, and where it lies. A read error ends the lines early.
    pub fn located_lines(&self) -> impl Iterator<Item = (Range<u64>, String)> + use<> {
        let mut reader = BufReader::with_capacity(self.len.min(CHUNK) as usize, self.reader());
        let mut end = 0;
        std::iter::from_fn(move || {
            let mut line = Vec::new();
            let piece = &mut reader.by_ref().take(LONGEST_LINE);
            let len = piece.read_until(b'\n', &mut line).ok().filter(|&n| n > 0)?;
            let start = end;
            end += len as u64;
            line.pop_if(|last| *last == b'\n');
            let text = String::from_utf8(line)
                .unwrap_or_else(|invalid| invalid.as_bytes().escape_ascii().to_string());
            Some((start..end, text))
        })
    }

    /// Each line with its `\n`, and where it lies. Unlike the lines for show, these lose nothing.
    pub fn exact_lines(&self) -> impl Iterator<Item = io::Result<(Range<u64>, String)>> + use<> {
        let mut reader = BufReader::with_capacity(self.len.min(CHUNK) as usize, self.reader());
        let mut end = 0;
        std::iter::from_fn(move || {
            let mut line = String::new();
            match reader
                .by_ref()
                .take(LONGEST_EXACT_LINE)
                .read_line(&mut line)
            {
                Ok(0) => None,
                Ok(len) if len as u64 == LONGEST_EXACT_LINE => {
                    Some(Err(malformed("a line is too long")))
                }
                read => Some(read.map(|len| {
                    end += len as u64;
                    (end - len as u64..end, line)
                })),
            }
        })
    }

    pub fn lines(&self) -> impl Iterator<Item = String> + use<> {
        self.located_lines().map(|(_, line)| line)
    }
}

/// A temporary file that grows at its end.
pub struct Spool(Blob);

impl Spool {
    pub fn new() -> io::Result<Self> {
        Blob::whole(tempfile::tempfile()?).map(Self)
    }

    pub fn all(&self) -> Blob {
        self.0.clone()
    }

    pub fn append(&mut self, contents: impl Read) -> io::Result<Blob> {
        let start = self.0.len;
        let mut contents = contents.take(MOST_SPOOLED + 1 - start);
        let mut file = io::BufWriter::with_capacity(CHUNK as usize, &*self.0.file);
        let len = io::copy(&mut contents, &mut file)?;
        file.into_inner()?;
        self.grow(len)?;
        Ok(self.0.slice(start, len))
    }

    /// They take no room on the disk.
    pub fn zeros(&mut self, len: u64) -> io::Result<()> {
        self.grow(len)?;
        self.0.file.set_len(self.0.len)?;
        (&*self.0.file).seek(SeekFrom::End(0)).map(drop)
    }

    fn grow(&mut self, len: u64) -> io::Result<()> {
        if len > MOST_SPOOLED - self.0.len {
            return Err(malformed("it unpacks to more than 8 GiB"));
        }
        self.0.len += len;
        Ok(())
    }
}

pub struct Reader {
    blob: Blob,
    position: u64,
}

impl Read for Reader {
    fn read(&mut self, buffer: &mut [u8]) -> io::Result<usize> {
        let wanted = self.blob.slice(self.position, buffer.len() as u64);
        let buffer = &mut buffer[..wanted.len as usize];
        let len = wanted.file.read_at(buffer, wanted.start)?;
        self.position += len as u64;
        Ok(len)
    }
}

impl Seek for Reader {
    fn seek(&mut self, to: SeekFrom) -> io::Result<u64> {
        let position = match to {
            SeekFrom::Start(offset) => Some(offset),
            SeekFrom::Current(step) => self.position.checked_add_signed(step),
            SeekFrom::End(step) => self.blob.len.checked_add_signed(step),
        };
        self.position = position.ok_or(io::ErrorKind::InvalidInput)?;
        Ok(self.position)
    }
}
