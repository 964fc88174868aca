//! Finds a manifest's tools and takes their digests.

use std::env;
use std::ffi::OsString;
use std::fs;
use std::os::unix::fs::PermissionsExt;
use std::path::{self, Path, PathBuf};

use serde::Serialize;

use crate::digest::{Digest, Fields};
use crate::error::{Error, IoContext, Result};
use crate::manifest::{Tool, Variables, expand};
use crate::run;
use crate::scan::scan;
use crate::session::Session;
use crate::tree::Entry;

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
    is_on_path: bool,
}

/// The caller's `PATH`, made absolute: actions run in another folder, and must find the same programs.
pub(crate) fn search_path() -> OsString {
    let path = env::var_os("PATH").unwrap_or_else(|| "/usr/bin:/bin".into());
    env::join_paths(env::split_paths(&path).filter_map(|folder| path::absolute(folder).ok()))
        .unwrap_or(path)
}

/// The first program called `name` on `PATH`.
pub fn find_program(name: &str) -> Option<PathBuf> {
    let is_program = |path: &PathBuf| {
        fs::metadata(path)
            .is_ok_and(|file| file.is_file() && file.permissions().mode() & 0o111 != 0)
    };
    env::split_paths(&search_path())
        .map(|folder| folder.join(name))
        .find(is_program)
}

impl Session {
    /// Finds `tool` as a stage with these variables sees it. A name that expands to nothing is no tool.
    pub(crate) fn find_tool(
        &self,
        tool: &Tool,
        variables: &Variables,
    ) -> Result<Option<FoundTool>> {
        let found = match tool {
            Tool::Named(text) => {
                match expand(text, |name| variables.get(name).cloned())?.as_str() {
                    "" => return Ok(None),
                    name => self.find_named_tool(name)?,
                }
            }
            Tool::Command(script) => {
                let digest = Digest::of(self.tool_output(script, variables)?);
                FoundTool {
                    name: script.clone(),
                    paths: Vec::new(),
                    digest,
                    is_on_path: false,
                }
            }
            Tool::LocatedBy(script) => {
                let output = self.tool_output(script, variables)?;
                let lines = String::from_utf8_lossy(&output);
                let paths = lines
                    .lines()
                    .map(|line| self.locate(line))
                    .collect::<Result<Vec<_>>>()?;
                if paths.is_empty() {
                    return Err(Error::usage(format!("`{script}` printed no path")).help(
                        "`located-by` takes a command that prints files or folders, one to a line",
                    ));
                }
                FoundTool {
                    name: script.clone(),
                    digest: self.digest_paths(&paths)?,
                    paths,
                    is_on_path: false,
                }
            }
        };
        Ok(Some(found))
    }

    pub(crate) fn find_named_tool(&self, name: &str) -> Result<FoundTool> {
        let paths = vec![self.locate(name)?];
        Ok(FoundTool {
            name: name.to_owned(),
            digest: self.digest_paths(&paths)?,
            paths,
            is_on_path: !name.contains('/'),
        })
    }

    fn locate(&self, name: &str) -> Result<PathBuf> {
        if !name.contains('/') {
            return find_program(name).ok_or_else(|| {
                Error::usage(format!("the tool `{name}` is not on PATH"))
                    .help(format!("install it, or add its folder to PATH; for a file of the project, write `./{name}`"))
            });
        }
        let path: PathBuf = self.project().root.join(name).components().collect();
        if !path.exists() {
            return Err(
                Error::usage(format!("the tool {} does not exist", path.display()))
                    .help("install it, or correct the path"),
            );
        }
        Ok(path)
    }

    /// Runs a tool's command, once for each set of values that it is asked for with.
    fn tool_output(&self, script: &str, variables: &Variables) -> Result<Vec<u8>> {
        let key = (script.to_owned(), variables.clone());
        if let Some(output) = self.tool_outputs.lock().unwrap().get(&key) {
            return Ok(output.clone());
        }
        let output = run::tool_command(self, script, variables)?;
        self.tool_outputs
            .lock()
            .unwrap()
            .insert(key, output.clone());
        Ok(output)
    }

    fn digest_paths(&self, paths: &[PathBuf]) -> Result<Digest> {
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
            return self.hasher.digest(path, &metadata).cannot("read", path);
        }
        // A tool's folder is used where it lies, so a link in it stands for the file that it leads to.
        let tree = scan(path, &self.hasher)?;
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

    /// Fails if `tool` is no longer what was keyed, as after an upgrade in the middle of a run.
    pub(crate) fn check_tool_unchanged(&self, tool: &FoundTool) -> Result<()> {
        let has_moved = tool.is_on_path && find_program(&tool.name).as_ref() != tool.paths.first();
        if has_moved || (!tool.paths.is_empty() && self.digest_paths(&tool.paths)? != tool.digest) {
            return Err(
                Error::usage(format!("the tool `{}` changed during the run", tool.name))
                    .help("run again"),
            );
        }
        Ok(())
    }
}
