//! The files that flags such as `--trace` name.

use std::fs::{self, File};
use std::io::Read;
use std::path::{Path, PathBuf};

use crate::base::error::IoContext;
use crate::config::home;
use crate::{Error, Result};

/// A file's kind shows within this many bytes.
const HEAD: u64 = 1024;

/// Reads the argument of such a flag.
pub(super) fn parse(text: &str) -> Result<PathBuf> {
    home::expand(Path::new(text))
}

/// Refuses a file with content, unless `is_kind` takes its start for that of an earlier `kind`.
/// That spares every input of the run, without a list of them.
pub(super) fn check(path: &Path, kind: &str, is_kind: impl Fn(&str) -> bool) -> Result<()> {
    if !fs::metadata(path).is_ok_and(|file| file.is_file() && file.len() > 0) {
        return Ok(());
    }
    let mut head = Vec::new();
    File::open(path)
        .and_then(|file| file.take(HEAD).read_to_end(&mut head))
        .cannot("read", path)?;
    if is_kind(&String::from_utf8_lossy(&head)) {
        return Ok(());
    }
    Err(Error::usage(format!(
        "{} exists, and is not a {kind} of Bootlace's",
        path.display()
    ))
    .help("name another file, or remove this one first"))
}
