//! An action's output. Of a flood, the start and the end are kept, so that it fills neither memory nor disk.

use std::collections::VecDeque;
use std::fs::File;
use std::io::Write;
use std::path::{Path, PathBuf};

use crate::base::error::{IoContext, Result};
use crate::base::files;

const HEAD_BYTES: u64 = 64 << 20;
const TAIL_BYTES: usize = 1 << 20;
/// How much of the end an error message shows.
const SHOWN_LINES: usize = 20;
const SHOWN_BYTES: usize = 4000;

pub struct Log {
    path: PathBuf,
    /// Most actions print nothing, and get no file.
    file: Option<File>,
    length: u64,
    tail: VecDeque<u8>,
}

impl Log {
    pub fn new(path: PathBuf) -> Result<Log> {
        files::remove(&path)?;
        Ok(Log {
            path,
            file: None,
            length: 0,
            tail: VecDeque::new(),
        })
    }

    pub fn path(&self) -> &Path {
        &self.path
    }

    pub fn exists(&self) -> bool {
        self.file.is_some()
    }

    pub fn write(&mut self, bytes: &[u8]) -> Result<()> {
        let room = HEAD_BYTES
            .saturating_sub(self.length)
            .min(bytes.len() as u64);
        self.append(&bytes[..room as usize])?;
        self.length += bytes.len() as u64;
        self.tail.extend(bytes);
        self.tail
            .drain(..self.tail.len().saturating_sub(TAIL_BYTES));
        Ok(())
    }

    /// Takes over the finished log of another machine.
    #[cfg(feature = "remote")]
    pub fn adopt(&mut self, bytes: &[u8]) -> Result<()> {
        self.tail = bytes[bytes.len().saturating_sub(SHOWN_BYTES)..]
            .to_vec()
            .into();
        match bytes {
            [] => Ok(()),
            _ => self.append(bytes),
        }
    }

    /// Writes the end of a flood.
    pub fn finish(&mut self) -> Result<()> {
        let unwritten = self.length.saturating_sub(HEAD_BYTES);
        if unwritten == 0 {
            return Ok(());
        }
        let end = self.last_bytes(unwritten.min(TAIL_BYTES as u64) as usize);
        if unwritten > end.len() as u64 {
            self.append(
                format!(
                    "\n[bootlace left out {} bytes here]\n",
                    unwritten - end.len() as u64
                )
                .as_bytes(),
            )?;
        }
        self.append(&end)
    }

    pub fn last_lines(&self) -> String {
        let end = self.last_bytes(SHOWN_BYTES);
        let text = String::from_utf8_lossy(&end);
        let lines: Vec<&str> = text.lines().collect();
        lines[lines.len().saturating_sub(SHOWN_LINES)..].join("\n")
    }

    fn last_bytes(&self, count: usize) -> Vec<u8> {
        self.tail
            .range(self.tail.len().saturating_sub(count)..)
            .copied()
            .collect()
    }

    fn append(&mut self, bytes: &[u8]) -> Result<()> {
        let file = match &mut self.file {
            Some(file) => file,
            None => {
                files::create_parent(&self.path)?;
                self.file
                    .insert(File::create(&self.path).cannot("write", &self.path)?)
            }
        };
        file.write_all(bytes).cannot("write", &self.path)
    }
}
