//! File operations that the standard library lacks.

use std::fs::{self, File, Permissions};
use std::io::{self, ErrorKind, Write};
use std::os::unix::fs::PermissionsExt;
use std::path::Path;

use crate::base::error::{IoContext, Result};

const DRAFT_EXTENSION: &str = "bootlace-draft";
pub(crate) const PLAIN_NAME_LENGTH: usize = 24;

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

pub(crate) fn set_mode(path: &Path, mode: u32) -> Result<()> {
    fs::set_permissions(path, Permissions::from_mode(mode)).cannot("set the mode of", path)
}

/// The names in `folder`, sorted; none if it cannot be listed.
pub(crate) fn names_in(folder: &Path) -> Vec<String> {
    let children = fs::read_dir(folder).into_iter().flatten().flatten();
    let mut names: Vec<String> = children
        .map(|child| child.file_name().to_string_lossy().into_owned())
        .collect();
    names.sort();
    names
}

/// Writes a file so that a reader finds either the old content or the new. The caller must be its
/// only writer: the draft has a fixed name, so that a killed run leaves no more than one behind.
pub(crate) fn replace(path: &Path, content: &[u8]) -> Result<()> {
    let draft = path.with_added_extension(DRAFT_EXTENSION);
    create_parent(path)?;
    let write = || {
        _ = fs::remove_file(&draft);
        let mut file = File::create_new(&draft)?;
        if let Some(old) = fs::metadata(path).ok().filter(|old| old.is_file()) {
            // Some file systems know no modes.
            _ = file.set_permissions(old.permissions());
        }
        file.write_all(content)?;
        fs::rename(&draft, path)
    };
    write()
        .inspect_err(|_| _ = fs::remove_file(&draft))
        .cannot("write", path)
}

/// The file that [`replace`] was writing, if `name` is that of a draft.
pub(crate) fn drafted_name(name: &str) -> Option<&str> {
    name.strip_suffix(DRAFT_EXTENSION)?.strip_suffix('.')
}

/// Writes a script that anyone may run.
pub(crate) fn write_program(path: &Path, script: &str) -> Result<()> {
    create_parent(path)?;
    fs::write(path, script).cannot("write", path)?;
    fs::set_permissions(path, Permissions::from_mode(0o755)).cannot("write", path)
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
    text.chars().take(PLAIN_NAME_LENGTH).map(plain).collect()
}
