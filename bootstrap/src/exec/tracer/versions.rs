//! Follows each file through writes, renames and links.

use std::collections::{BTreeMap, HashMap};
use std::ffi::OsString;
use std::fs::File;
use std::io::{self, Read};
use std::path::{Path, PathBuf};
use std::sync::Arc;

use super::paths::{Found, nameless};
use crate::base::digest::Digest;
use crate::exec::action::Area;
use crate::exec::trace::{Version, is_of_kernel};
use crate::store::Store;

pub struct Versions {
    pub list: Vec<Version>,
    folder: PathBuf,
    intermediates: Option<Arc<dyn Store>>,
    current: HashMap<OsString, Current>,
}

#[derive(Clone, Copy)]
struct Current {
    version: usize,
    /// The process that made this version, until anyone reads or inherits it.
    only_user: Option<usize>,
    is_read: bool,
}

impl Versions {
    pub fn new(folder: &Path, intermediates: Option<Arc<dyn Store>>) -> Versions {
        Versions {
            list: Vec::new(),
            folder: folder.to_owned(),
            intermediates,
            current: HashMap::new(),
        }
    }

    pub fn inside<'a>(&self, path: &'a Path) -> Option<&'a Path> {
        path.strip_prefix(&self.folder).ok()
    }

    pub fn spell(&self, path: &Path) -> String {
        self.inside(path)
            .unwrap_or(path)
            .to_string_lossy()
            .into_owned()
    }

    /// What is at `path`, which exists.
    pub fn current(&mut self, path: &Path) -> usize {
        match self.current.get(path.as_os_str()) {
            Some(current) => current.version,
            None => self.add(
                path,
                Version {
                    path: self.spell(path),
                    is_input: true,
                    ..Version::default()
                },
                None,
            ),
        }
    }

    pub fn read(&mut self, found: &Found) -> usize {
        if let Some(pipe) = self.pipe_at(found) {
            return pipe;
        }
        let version = self.current(&found.path);
        let current = Current {
            version,
            only_user: None,
            is_read: true,
        };
        let was_read = self
            .current
            .insert(found.path.clone().into(), current)
            .is_some_and(|was| was.is_read);
        let file = &mut self.list[version];
        if !was_read && found.is_file() && !(file.is_outside() && file.is_input) {
            file.is_binary = is_binary(&found.path);
        }
        version
    }

    /// `is_fresh` says that nothing of the earlier content stays.
    pub fn write(&mut self, found: &Found, process: usize, is_fresh: bool) -> usize {
        if let Some(pipe) = self.pipe_at(found) {
            return pipe;
        }
        if let Some(current) = self.current.get(found.path.as_os_str())
            && current.only_user == Some(process)
            && !is_fresh
        {
            return current.version;
        }
        let earlier = (!is_fresh).then(|| self.current(&found.path));
        self.remove(&found.path);
        let version = Version {
            path: self.spell(&found.path),
            earlier,
            ..Version::default()
        };
        self.add(&found.path, version, Some(process))
    }

    /// What a descriptor that outlasts an `exec` leads to, unless that is a folder or a device.
    pub fn inherited(&mut self, target: &Path) -> Option<usize> {
        match nameless(target) {
            Some(name) => Some(self.pipe(&name)),
            None => {
                let current = self.current.get_mut(target.as_os_str())?;
                current.only_user = None;
                Some(current.version)
            }
        }
    }

    pub fn give_name(&mut self, from: &Found, to: &Path, is_rename: bool) {
        let earlier = self.read(from);
        self.keep(&from.path, earlier);
        self.remove(to);
        if is_rename {
            self.current.remove(from.path.as_os_str());
        }
        self.add(
            to,
            Version {
                path: self.spell(to),
                earlier: Some(earlier),
                ..Version::default()
            },
            None,
        );
    }

    /// The file at `path` is about to be removed or replaced.
    pub fn remove(&mut self, path: &Path) {
        if let Some(current) = self.current.remove(path.as_os_str()) {
            self.keep(path, current.version);
        }
    }

    /// Gives the versions that stand in `$out`.
    pub fn finish(&mut self) -> BTreeMap<String, usize> {
        let out = self.folder.join(Area::Out.folder());
        let mut outputs = BTreeMap::new();
        for (path, Current { version, .. }) in std::mem::take(&mut self.current) {
            let path = Path::new(&path);
            self.keep(path, version);
            let file = &mut self.list[version];
            if let Ok(below) = path.strip_prefix(&out)
                && !file.is_input
                && !file.is_pipe()
            {
                file.is_binary = is_binary(path);
                outputs.insert(below.to_string_lossy().into_owned(), version);
            }
        }
        outputs
    }

    /// A pipe has one version, since its readers get what is written after they open it.
    fn pipe_at(&mut self, found: &Found) -> Option<usize> {
        let is_special = found.metadata.is_some() && !found.is_file();
        let is_device = is_of_kernel(found.path.as_os_str().as_encoded_bytes());
        (!found.path.is_absolute() || (is_special && !is_device)).then(|| self.pipe(&found.path))
    }

    fn pipe(&mut self, name: &Path) -> usize {
        let known = self
            .current
            .get(name.as_os_str())
            .map(|current| current.version);
        known.unwrap_or_else(|| self.add(name, Version::default(), None))
    }

    fn add(&mut self, path: &Path, file: Version, only_user: Option<usize>) -> usize {
        let version = self.list.len();
        self.list.push(file);
        self.current.insert(
            path.into(),
            Current {
                version,
                only_user,
                is_read: false,
            },
        );
        version
    }

    fn keep(&mut self, path: &Path, version: usize) {
        let file = &mut self.list[version];
        let Some(store) = self
            .intermediates
            .as_ref()
            .filter(|_| !file.is_input && !file.is_pipe() && !file.is_of_kernel())
        else {
            return;
        };
        let digest = File::open(path)
            .and_then(|content| Digest::of_copy(content, io::sink()))
            .ok();
        file.digest = digest.filter(|digest| store.copy_in(path, digest).unwrap_or(false));
    }
}

fn is_binary(path: &Path) -> bool {
    let mut start = [1; 512];
    File::open(path)
        .and_then(|mut file| file.read(&mut start))
        .is_ok()
        && start.contains(&0)
}
