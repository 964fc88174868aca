//! A copy of `lacec`'s source that tests and benchmarks are free to edit.

use std::ffi::OsString;
use std::fs;
use std::path::{Path, PathBuf};
use std::process::Command;

use anyhow::{Context, Result};
use xshell::cmd;

use crate::workspace::Workspace;

/// All that `bootstrap.toml` names.
const PATHS: &[&str] = &[
    "bootstrap.toml",
    "LICENSE",
    "compiler/smoke",
    "compiler/src",
    "docs/lace.md",
    "runtime",
    "stdlib",
];

pub struct SourceCopy<'a> {
    workspace: &'a Workspace,
    pub root: PathBuf,
    /// The value of `PATH` in it.
    path: OsString,
}

impl<'a> SourceCopy<'a> {
    /// Its path has a space in it, as users' paths do.
    pub fn new(workspace: &'a Workspace, parent: &Path) -> Result<Self> {
        let root = parent.join("lace source");
        fs::create_dir_all(&root)?;
        let shell = workspace.shell()?;
        cmd!(shell, "cp --recursive --parents {PATHS...} {root}")
            .quiet()
            .run()?;
        // Tools are keyed on their place in the project, so only there do they share cached results.
        let mut path = workspace.path.clone();
        if let Ok(tools) = workspace.tools.strip_prefix(&workspace.root) {
            cmd!(shell, "cp --parents {tools}/lace0 {tools}/lace-llvm {root}")
                .quiet()
                .run()?;
            path = OsString::from_iter([root.join(tools).as_os_str(), ":".as_ref(), &path]);
        }
        Ok(Self {
            workspace,
            root,
            path,
        })
    }

    /// `bootlace ARGUMENTS` in the copy, with a store of its own.
    pub fn bootlace(&self, arguments: &[&str]) -> Command {
        let shell = self
            .workspace
            .shell()
            .expect("there is a working directory");
        shell.change_dir(&self.root);
        let bootlace = cmd!(shell, "bootlace {arguments...}").env("PATH", &self.path);
        bootlace.env_remove("BOOTLACE_STORE").into()
    }

    /// Replaces the first `old` in a file.
    pub fn replace(&self, file: impl AsRef<Path>, old: &str, new: &str) -> Result<()> {
        let path = self.root.join(file);
        let text = fs::read_to_string(&path)?;
        let (before, after) = text
            .split_once(old)
            .with_context(|| format!("{} has no `{old}`", path.display()))?;
        Ok(fs::write(path, [before, new, after].concat())?)
    }
}
