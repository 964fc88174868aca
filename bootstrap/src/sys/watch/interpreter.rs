//! The one file that the kernel loads for a program without a call that could be watched.

use std::ffi::OsStr;
use std::fs::File;
use std::os::unix::ffi::OsStrExt;
use std::os::unix::fs::FileExt;
use std::path::{Path, PathBuf};

/// As much as Linux reads of a `#!` line.
const HEAD: usize = 256;
const PT_INTERP: u64 = 3;

/// The program after `#!`, or the dynamic loader of an ELF file.
pub fn interpreter_of(program: &Path) -> Option<PathBuf> {
    let file = File::open(program).ok()?;
    let head = read(&file, 0, HEAD)?;
    let text = match head.as_slice() {
        [b'#', b'!', line @ ..] => line.trim_ascii_start().to_vec(),
        [0x7f, b'E', b'L', b'F', class, ..] => loader(&file, &head, *class == 2)?,
        _ => return None,
    };
    let name = text
        .split(|byte| *byte == 0 || (head[0] == b'#' && byte.is_ascii_whitespace()))
        .next()?;
    Some(OsStr::from_bytes(name).into())
}

fn loader(file: &File, head: &[u8], is_64_bit: bool) -> Option<Vec<u8>> {
    let word = if is_64_bit { 8 } else { 4 };
    let table = number(head, 24 + word, word)?;
    let size = number(head, 30 + 3 * word, 2)? as usize;
    let count = number(head, 32 + 3 * word, 2)? as usize;
    let headers = read(file, table, (size * count).min(1 << 16))?;
    let header = headers
        .chunks(size.max(1))
        .find(|header| number(header, 0, 4) == Some(PT_INTERP))?;
    read(file, number(header, word, word)?, 4096)
}

/// Every machine that can be watched is little-endian.
fn number(bytes: &[u8], offset: usize, size: usize) -> Option<u64> {
    let digits = bytes.get(offset..offset + size)?.iter().rev();
    Some(digits.fold(0, |number, byte| number << 8 | u64::from(*byte)))
}

fn read(file: &File, offset: u64, limit: usize) -> Option<Vec<u8>> {
    let mut bytes = vec![0; limit];
    let length = file.read_at(&mut bytes, offset).ok()?;
    bytes.truncate(length);
    Some(bytes)
}
