//! What git knows of the project's folder. All paths are relative to that folder.

use std::os::unix::fs::MetadataExt;
use std::path::Path;
use std::process::{Command, Output};

use crate::base::error::{Error, Result};
use crate::config::search_path::search_path;

pub(super) struct Git<'a>(&'a Path);

pub(super) struct Commit {
    pub id: String,
    pub time: u64,
}

impl<'a> Git<'a> {
    /// Looks for the repository itself: a git that fails must not pass for there being none.
    pub fn around(folder: &'a Path) -> Option<Git<'a>> {
        folder
            .ancestors()
            .any(|above| above.join(".git").exists())
            .then_some(Git(folder))
    }

    /// `None` before the first commit.
    pub fn head(&self) -> Result<Option<Commit>> {
        if self
            .run(&["rev-parse", "--quiet", "--verify", "HEAD"])?
            .status
            .code()
            == Some(1)
        {
            return Ok(None);
        }
        let line = self.output(&["log", "-1", "--no-show-signature", "--format=%H %ct"])?;
        let commit = line.trim_end().split_once(' ').and_then(|(id, time)| {
            Some(Commit {
                id: id.to_owned(),
                time: time.parse().ok()?,
            })
        });
        commit
            .map(Some)
            .ok_or_else(|| Error::usage(format!("git describes the commit as `{line}`")))
    }

    pub fn tracked(&self) -> Result<Vec<String>> {
        self.paths(&["ls-files", "-z", "--recurse-submodules"])
    }

    pub fn untracked(&self) -> Result<Vec<String>> {
        self.paths(&["ls-files", "-z", "--others", "--exclude-standard"])
    }

    /// The tracked files that differ from the commit's, staged or not.
    pub fn modified(&self) -> Result<Vec<String>> {
        Ok([self.seen_modified()?, self.hidden_modified()?].concat())
    }

    /// `git diff` does not look at files that are marked assume-unchanged or skip-worktree.
    fn hidden_modified(&self) -> Result<Vec<String>> {
        let mut modified = Vec::new();
        // Each entry is `TAG MODE BLOB STAGE<tab>PATH`, and `H` is the tag of an unmarked file.
        for entry in self
            .output(&["ls-files", "-z", "-v", "--stage"])?
            .split_terminator('\0')
        {
            let Some((fields, path)) = entry.split_once('\t').filter(|_| !entry.starts_with('H'))
            else {
                continue;
            };
            let blob = self.run(&["hash-object", "--", path])?.stdout;
            if fields.split(' ').nth(2).map(str::as_bytes) != Some(blob.trim_ascii_end()) {
                modified.push(path.to_owned());
            }
        }
        Ok(modified)
    }

    fn seen_modified(&self) -> Result<Vec<String>> {
        self.paths(&[
            "diff",
            "-z",
            "--name-only",
            "--relative",
            "--ignore-submodules=none",
            "HEAD",
            "--",
        ])
    }

    fn paths(&self, arguments: &[&str]) -> Result<Vec<String>> {
        let output = self.output(arguments)?;
        Ok(output
            .split_terminator('\0')
            .map(|path| path.trim_end_matches('/').to_owned())
            .collect())
    }

    fn output(&self, arguments: &[&str]) -> Result<String> {
        let Output {
            status,
            stdout,
            stderr,
        } = self.run(arguments)?;
        if !status.success() {
            let said = String::from_utf8_lossy(&stderr);
            return Err(Error::usage(format!(
                "`git {}` failed: {}",
                arguments[0],
                said.trim_end()
            )));
        }
        String::from_utf8(stdout)
            .map_err(|_| Error::usage("git lists a file whose name is not UTF-8").help("rename it"))
    }

    fn run(&self, arguments: &[&str]) -> Result<Output> {
        let mut git = Command::new("git");
        // Without the refresh, a file that was only touched would count as modified.
        git.args(["-c", "diff.autoRefreshIndex=true"])
            .args(arguments);
        // Whoever runs the manifest's scripts trusts their owner, as git does not by itself.
        let owner = |path: &Path| path.metadata().ok().map(|found| found.uid());
        if let Some(top) = self.0.ancestors().find(|above| above.join(".git").exists())
            && owner(&top.join(".git")) == owner(self.0)
        {
            git.env("GIT_CONFIG_COUNT", "1")
                .env("GIT_CONFIG_KEY_0", "safe.directory")
                .env("GIT_CONFIG_VALUE_0", top)
                .env("GIT_OPTIONAL_LOCKS", "0");
        }
        git.current_dir(self.0)
            .env("PATH", search_path())
            .output()
            .map_err(|cause| {
                Error::usage(format!("cannot run git: {cause}"))
                    .help("install it: a release takes its time and its files from the commit")
            })
    }
}
