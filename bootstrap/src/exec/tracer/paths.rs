//! Resolves a path as the kernel is about to, and notes each link on the way.

use std::collections::HashMap;
use std::ffi::OsString;
use std::fs::{self, Metadata};
use std::os::unix::fs::MetadataExt;
use std::path::{Component, Path, PathBuf};

use super::outside::OutsideLog;
use crate::exec::outside::Depth;
use crate::sys::watch::Task;

/// As many links as Linux follows in one path.
const LINK_LIMIT: usize = 40;
const FOLDERS_KEPT: usize = 10_000;

pub struct Found {
    /// Without links. For what has no path, such as a pipe behind `/dev/stdin`, the kernel's name for it.
    pub path: PathBuf,
    /// Nothing if it does not exist.
    pub metadata: Option<Metadata>,
}

impl Found {
    pub fn at(path: PathBuf) -> Found {
        Found {
            metadata: fs::symlink_metadata(&path).ok(),
            path,
        }
    }

    pub fn is_file(&self) -> bool {
        self.metadata.as_ref().is_some_and(Metadata::is_file)
    }

    pub fn is_folder(&self) -> bool {
        self.metadata.as_ref().is_some_and(Metadata::is_dir)
    }

    pub fn is_program(&self) -> bool {
        self.metadata
            .as_ref()
            .is_some_and(|file| file.is_file() && file.mode() & 0o111 != 0)
    }

    fn is_link(&self) -> bool {
        self.metadata.as_ref().is_some_and(Metadata::is_symlink)
    }
}

#[derive(Default)]
pub struct Resolver {
    folders: HashMap<OsString, PathBuf>,
    links_left: usize,
    /// Whether the path led through `/proc/self`, and so means something else to another task.
    is_personal: bool,
}

impl Resolver {
    pub fn resolve(
        &mut self,
        task: Task,
        path: &Path,
        follows_link: bool,
        outside: &mut OutsideLog,
    ) -> Found {
        (self.links_left, self.is_personal) = (LINK_LIMIT, false);
        outside.note_search(path);
        let bytes = path.as_os_str().as_encoded_bytes();
        self.walk(
            task,
            path,
            follows_link || bytes.ends_with(b"/") || bytes.ends_with(b"/."),
            outside,
        )
    }

    /// For when a folder or a link is about to be moved or removed.
    pub fn forget(&mut self) {
        self.folders.clear();
    }

    fn walk(
        &mut self,
        task: Task,
        path: &Path,
        follows_link: bool,
        outside: &mut OutsideLog,
    ) -> Found {
        let mut names = path.components();
        let last = names.next_back();
        let folder = match last {
            Some(Component::Normal(_) | Component::ParentDir) if path.is_absolute() => {
                self.folder(task, names.as_path(), outside)
            }
            _ => return Found::at("/".into()),
        };
        let found = match (folder, last) {
            (Err(missing), Some(Component::Normal(name))) => Found {
                path: missing.join(name),
                metadata: None,
            },
            (Err(missing), _) => {
                // Once it is a folder, `..` leads out of it.
                let missing = Found::at(missing);
                outside.look(&missing, Depth::Attributes);
                missing
            }
            (Ok(folder), Some(Component::Normal(name))) => {
                if folder == Path::new("/proc") && (name == "self" || name == "thread-self") {
                    self.is_personal = true;
                    return Found::at(task.folder());
                }
                Found::at(folder.join(name))
            }
            (Ok(folder), _) => Found::at(folder.parent().unwrap_or(&folder).to_owned()),
        };
        if !found.is_link() || !follows_link || self.links_left == 0 {
            return found;
        }
        self.links_left -= 1;
        outside.look(&found, Depth::Attributes);
        let target = fs::read_link(&found.path).unwrap_or_default();
        if found.path.starts_with("/proc")
            && let Some(name) = nameless(&target)
        {
            return Found {
                path: name,
                metadata: fs::metadata(&found.path).ok(),
            };
        }
        self.walk(task, &found.path.with_file_name(target), true, outside)
    }

    /// Fails, with as much as could be resolved, if it is no folder.
    fn folder(
        &mut self,
        task: Task,
        path: &Path,
        outside: &mut OutsideLog,
    ) -> Result<PathBuf, PathBuf> {
        if let Some(known) = self.folders.get(path.as_os_str()) {
            return Ok(known.clone());
        }
        let found = self.walk(task, path, true, outside);
        if !found.is_folder() {
            return Err(found.path);
        }
        if self.folders.len() == FOLDERS_KEPT {
            self.forget();
        }
        if !self.is_personal {
            self.folders.insert(path.into(), found.path.clone());
        }
        Ok(found.path)
    }
}

/// For the target of a descriptor that is a pipe, a socket or a removed file: a name that is no path.
pub fn nameless(target: &Path) -> Option<PathBuf> {
    let text = target.to_str()?;
    (text.ends_with(" (deleted)") || (text.ends_with(']') && !text.contains('/')))
        .then(|| text.trim_start_matches('/').into())
}
