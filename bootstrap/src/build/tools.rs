//! Finds a manifest's tools and takes their digests.

use std::collections::HashMap;
use std::fs;
use std::path::{Path, PathBuf};
use std::sync::{Arc, Mutex, OnceLock};

use serde::Serialize;

use crate::base::digest::{Digest, Fields};
use crate::base::error::{Error, IoContext, Result};
use crate::base::scan::{FileDigests, scan};
use crate::base::tree::Entry;
use crate::config::manifest::{Tool, Variables, expand};
use crate::config::options::Options;
use crate::config::search_path::find_program;
use crate::exec::host_shell::HostShell;
use crate::store::hash_cache::HashCache;

/// A tool as it was found on this machine.
#[derive(Debug, Clone, PartialEq, Eq, Serialize)]
#[non_exhaustive]
pub struct FoundTool {
    /// The program, path or command, with variables replaced.
    pub name: String,
    /// The files and folders whose content is keyed.
    pub paths: Vec<PathBuf>,
    /// For one file, its SHA-256; otherwise a digest of the files or of the command's output.
    pub digest: Digest,
    #[serde(skip)]
    declared: Tool,
    /// Its digest and its place: a launcher finds the rest of its tool by where it lies.
    #[serde(skip)]
    pub(crate) key: Digest,
}

/// Finds each tool once, so that all stages are keyed on one state of it.
pub struct Tools {
    pub shell: HostShell,
    pub(super) options: Options,
    hashes: Arc<HashCache>,
    /// A command is run once for each set of values.
    found: Mutex<HashMap<(Tool, Variables), FoundTool>>,
    pub(super) printed: OnceLock<Result<Variables>>,
    /// For a seed that had to be fetched: its folder, and its compiler.
    pub(super) placed_seed: OnceLock<(FoundTool, PathBuf)>,
}

impl Tools {
    pub fn new(shell: HostShell, options: Options, hashes: Arc<HashCache>) -> Tools {
        Tools {
            shell,
            options,
            hashes,
            found: Mutex::default(),
            printed: OnceLock::new(),
            placed_seed: OnceLock::new(),
        }
    }

    /// Finds `tool` as a stage with these variables sees it. A name that expands to nothing is no tool.
    pub fn find_tool(&self, tool: &Tool, variables: &Variables) -> Result<Option<FoundTool>> {
        let Tool::Named(text) = tool else {
            return self.find_once(tool.clone(), variables).map(Some);
        };
        let name = expand(text, |name| variables.get(name).cloned())?;
        (!name.is_empty())
            .then(|| self.find_named_tool(&name))
            .transpose()
    }

    pub fn find_named_tool(&self, name: &str) -> Result<FoundTool> {
        self.find_once(Tool::Named(name.to_owned()), &Variables::new())
    }

    fn find_once(&self, tool: Tool, variables: &Variables) -> Result<FoundTool> {
        let key = (tool, variables.clone());
        if let Some(found) = self.found.lock().unwrap().get(&key) {
            return Ok(found.clone());
        }
        let found = self.look_for(&key.0, variables)?;
        self.found.lock().unwrap().insert(key, found.clone());
        Ok(found)
    }

    fn look_for(&self, tool: &Tool, variables: &Variables) -> Result<FoundTool> {
        let (name, paths) = match tool {
            Tool::Named(name) => (name, vec![self.locate(name)?]),
            Tool::LocatedBy(script) => (script, self.locate_by(script, variables)?),
            Tool::Command(script) => (script, Vec::new()),
        };
        let digest = match tool {
            Tool::Command(script) => Digest::of(self.shell.run(script, variables)?.concat()),
            _ => self.digest_paths(&paths)?,
        };
        let mut key = Fields::new("tool");
        key.digest(&digest);
        for path in &paths {
            key.text(&self.place_of(path).to_string_lossy());
        }
        Ok(FoundTool {
            name: name.clone(),
            paths,
            digest,
            declared: tool.clone(),
            key: key.finish(),
        })
    }

    /// One spelling for where `path` lies, which within the project is the same in every checkout.
    fn place_of(&self, path: &Path) -> PathBuf {
        let folder = path
            .parent()
            .and_then(|folder| fs::canonicalize(folder).ok());
        let place = folder
            .zip(path.file_name())
            .map_or_else(|| path.to_owned(), |(folder, name)| folder.join(name));
        place
            .strip_prefix(&self.shell.project.root)
            .unwrap_or(&place)
            .to_owned()
    }

    /// Whether looking for `tool` now leads to other files, or gives another output.
    pub fn finds_another(&self, tool: &FoundTool, variables: &Variables) -> Result<bool> {
        Ok(match &tool.declared {
            Tool::Named(name) => self.locate(name).ok().as_ref() != tool.paths.first(),
            Tool::LocatedBy(script) => self.locate_by(script, variables)? != tool.paths,
            Tool::Command(_) => self.look_for(&tool.declared, variables)?.digest != tool.digest,
        })
    }

    fn locate_by(&self, script: &str, variables: &Variables) -> Result<Vec<PathBuf>> {
        let [printed, _] = self.shell.run(script, variables)?;
        if printed.trim_ascii().is_empty() {
            return Err(Error::usage(format!("`{script}` printed no path"))
                .help("`located-by` takes a command that prints files or folders, one to a line"));
        }
        String::from_utf8_lossy(&printed)
            .lines()
            .filter(|line| !line.is_empty())
            .map(|line| self.locate(line))
            .collect()
    }

    fn locate(&self, name: &str) -> Result<PathBuf> {
        if !name.contains('/') {
            return find_program(name).ok_or_else(|| {
                Error::usage(format!("the tool `{name}` is not on PATH"))
                    .help(format!("install it, or add its folder to PATH; for a file of the project, write `./{name}`"))
            });
        }
        let path: PathBuf = self.shell.project.root.join(name).components().collect();
        if !path.exists() {
            return Err(
                Error::usage(format!("the tool {} does not exist", path.display()))
                    .help("install it, or correct the path"),
            );
        }
        Ok(path)
    }

    pub fn digest_paths(&self, paths: &[PathBuf]) -> Result<Digest> {
        let digests = paths
            .iter()
            .map(|path| self.digest_path(path))
            .collect::<Result<Vec<_>>>()?;
        Ok(match digests.as_slice() {
            [only] => *only,
            all => all
                .iter()
                .fold(&mut Fields::new("tools"), Fields::digest)
                .finish(),
        })
    }

    fn digest_path(&self, path: &Path) -> Result<Digest> {
        let metadata = fs::metadata(path).cannot("read", path)?;
        if metadata.is_file() {
            return self.hashes.digest(path, &metadata).cannot("read", path);
        }
        // A tool's folder is used where it lies, so a link in it stands for the file that it leads to.
        let tree = scan(path, &*self.hashes)?;
        let mut fields = Fields::new("folder");
        tree.describe(&mut fields);
        for (link, _) in tree
            .iter()
            .filter(|(_, entry)| matches!(entry, Entry::Link(_)))
        {
            let link = path.join(link);
            if link.is_file() {
                fields.digest(&self.digest_path(&link)?);
            }
        }
        Ok(fields.finish())
    }
}
