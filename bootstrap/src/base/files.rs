//! File operations that the standard library lacks.

use std::fs::{self, Permissions};
use std::io::{self, ErrorKind};
use std::os::unix::fs::PermissionsExt;
use std::path::Path;

use crate::base::error::{IoContext, Result};

/// Removes a file, a link or a whole folder, if there is one.
pub(crate) fn remove(path: &Path) -> Result<()> {
    let removed = match fs::remove_dir_all(path) {
        Err(error) if error.kind() == ErrorKind::NotADirectory => fs::remove_file(path),
        Err(error) if error.kind() == ErrorKind::PermissionDenied => {
            unlock_folders(path).and_then(|()| fs::remove_dir_all(path))
        }
        other => other,
    };
    match removed {
        Err(error) if matches!(error.kind(), ErrorKind::NotFound | ErrorKind::NotADirectory) => {
            Ok(())
        }
        other => other.cannot("remove", path),
    }
}

/// Some builds leave read-only folders behind, which even their owner cannot empty.
fn unlock_folders(folder: &Path) -> io::Result<()> {
    fs::set_permissions(folder, Permissions::from_mode(0o700))?;
    for child in fs::read_dir(folder)? {
        let child = child?;
        if child.file_type()?.is_dir() {
            unlock_folders(&child.path())?;
        }
    }
    Ok(())
}

pub(crate) fn create_folder(path: &Path) -> Result<()> {
    fs::create_dir_all(path).cannot("create", path)
}

pub(crate) fn create_parent(path: &Path) -> Result<()> {
    path.parent().map_or(Ok(()), create_folder)
}

/// Writes a file so that a reader finds either the old content or the new. The caller must be its
/// only writer: the draft has a fixed name, so that a killed run leaves no more than one behind.
pub(crate) fn replace(path: &Path, content: &[u8]) -> Result<()> {
    let draft = path.with_added_extension("new");
    create_parent(path)?;
    fs::write(&draft, content).cannot("write", path)?;
    fs::rename(&draft, path).cannot("write", path)
}

/// A form of `text` that is safe in a file name, a makefile and a shell.
pub(crate) fn plain_name(text: &str) -> String {
    let plain = |letter: char| {
        if letter.is_ascii_alphanumeric() {
            letter
        } else {
            '_'
        }
    };
    text.chars().take(24).map(plain).collect()
}
