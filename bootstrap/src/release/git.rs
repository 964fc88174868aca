//! Asks git about one repository. All paths start at its top folder.

use std::io::{self, BufRead, BufReader, Read, Write};
use std::os::unix::fs::MetadataExt;
use std::path::{Path, PathBuf};
use std::process::{Command, Output, Stdio};
use std::thread;

use crate::base::error::{Error, IoContext, Result};
use crate::config::search_path::search_path;

/// Few enough for any system's limit on a command line.
const PATHS_AT_ONCE: usize = 200;
/// A hook sets these, and they would make git answer for another repository.
const REDIRECTIONS: [&str; 4] = [
    "GIT_DIR",
    "GIT_WORK_TREE",
    "GIT_INDEX_FILE",
    "GIT_COMMON_DIR",
];

pub(super) struct Git {
    pub top: PathBuf,
    /// Whoever runs a manifest's scripts trusts their owner, as git does not by itself.
    is_trusted: bool,
}

pub(super) struct Head {
    pub id: String,
    pub time: u64,
}

/// One line of `git ls-tree`.
pub(super) struct Listed {
    pub path: String,
    pub mode: String,
    pub id: String,
}

impl Git {
    /// Looks for the repository itself: a git that fails must not pass for there being none.
    pub fn around(folder: &Path) -> Option<Git> {
        let top = folder.ancestors().find(|top| top.join(".git").exists())?;
        let owner = |path: &Path| path.metadata().ok().map(|found| found.uid());
        Some(Git {
            top: top.to_owned(),
            is_trusted: owner(&top.join(".git")) == owner(folder),
        })
    }

    /// The submodule at `path`, if it is checked out and has `commit`.
    pub fn submodule(&self, path: &str, commit: &str) -> Option<Git> {
        let folder = self.top.join(path);
        let git = Git::around(&folder).filter(|git| git.top == folder)?;
        git.output(&["cat-file", "-e", commit]).ok().map(|_| git)
    }

    /// `None` before the first commit.
    pub fn head(&self) -> Result<Option<Head>> {
        let found = self.run(&["rev-parse", "--quiet", "--verify", "HEAD"])?;
        if found.status.code() == Some(1) {
            return Ok(None);
        }
        let format = "--format=%H %ct";
        let line = self.output(&["log", "-1", "--no-show-signature", format, "HEAD", "--"])?;
        let head = line.trim_end().split_once(' ').and_then(|(id, time)| {
            Some(Head {
                id: id.to_owned(),
                time: time.parse().ok()?,
            })
        });
        head.map(Some)
            .ok_or_else(|| Error::usage(format!("git describes the commit as `{line}`")))
    }

    /// The address that it was cloned from.
    pub fn origin(&self) -> Option<String> {
        let line = self.output(&["remote", "get-url", "origin"]).ok()?;
        Some(line.trim_end().to_owned())
    }

    pub fn list(&self, commit: &str) -> Result<Vec<Listed>> {
        let parse = |line: &str| {
            let (fields, path) = line.split_once('\t')?;
            Some(Listed {
                path: path.to_owned(),
                mode: fields.split(' ').next()?.to_owned(),
                id: fields.split(' ').nth(2)?.to_owned(),
            })
        };
        let lines = self.output(&["ls-tree", "-r", "-z", commit])?;
        let listed: Option<Vec<Listed>> = lines.split_terminator('\0').map(parse).collect();
        listed.ok_or_else(|| Error::usage("git's list of the commit's files cannot be read"))
    }

    /// The files in `folder` that are in the index, or that git does not ignore.
    pub fn unignored(&self, folder: &str) -> Result<Vec<String>> {
        let folder = format!(":(literal)./{folder}");
        let paths = self.output(&["ls-files", "-zco", "--exclude-standard", "--", &folder])?;
        let paths = paths.split_terminator('\0');
        Ok(paths
            .map(|path| path.trim_end_matches('/').to_owned())
            .collect())
    }

    /// The blob that each file would become, once git has converted its line ends and run its filters.
    pub fn blobs_of(&self, paths: &[&str]) -> Result<Vec<String>> {
        let mut ids = Vec::new();
        for paths in paths.chunks(PATHS_AT_ONCE) {
            let lines = self.output(&[&["hash-object", "--"], paths].concat())?;
            ids.extend(lines.lines().map(str::to_owned));
        }
        Ok(ids)
    }

    /// Gives what `read` makes of each blob's length and bytes.
    pub fn read_blobs<T>(
        &self,
        ids: &[&str],
        read: impl Fn(u64, &mut dyn Read) -> io::Result<T>,
    ) -> Result<Vec<T>> {
        let mut command = self.command(&["cat-file", "--batch", "--buffer"]);
        command.stdin(Stdio::piped()).stdout(Stdio::piped());
        let mut git = command.stderr(Stdio::null()).spawn().map_err(not_run)?;
        let (mut questions, answers) = git.stdin.take().zip(git.stdout.take()).expect("pipes");
        let blobs = thread::scope(|scope| {
            scope.spawn(move || ids.iter().try_for_each(|id| writeln!(questions, "{id}")));
            let mut answers = BufReader::new(answers);
            let next = |id: &&str| {
                let mut header = String::new();
                answers.read_line(&mut header)?;
                let lost = || io::Error::other(format!("git cannot give the object {id}"));
                let size = header.trim_end().rsplit(' ').next();
                let size = size.and_then(|size| size.parse().ok()).ok_or_else(lost)?;
                let blob = read(size, &mut answers.by_ref().take(size))?;
                answers.read_exact(&mut [0]).map_err(|_| lost())?;
                Ok(blob)
            };
            ids.iter().map(next).collect::<io::Result<Vec<T>>>()
        });
        _ = git.wait();
        blobs.cannot("read the commit in", &self.top)
    }

    fn output(&self, arguments: &[&str]) -> Result<String> {
        let output = self.run(arguments)?;
        if !output.status.success() {
            let said = String::from_utf8_lossy(&output.stderr);
            let message = format!("`git {}` failed: {}", arguments[0], said.trim_end());
            return Err(Error::usage(message));
        }
        Ok(String::from_utf8_lossy(&output.stdout).into_owned())
    }

    fn run(&self, arguments: &[&str]) -> Result<Output> {
        self.command(arguments).output().map_err(not_run)
    }

    fn command(&self, arguments: &[&str]) -> Command {
        let mut git = Command::new("git");
        if self.is_trusted {
            git.arg("-c");
            git.arg(format!("safe.directory={}", self.top.display()));
        }
        for name in REDIRECTIONS {
            git.env_remove(name);
        }
        // `git replace` would give other bytes under the commit's name.
        git.arg("--no-replace-objects").args(arguments);
        git.current_dir(&self.top).env("PATH", search_path());
        git
    }
}

fn not_run(cause: io::Error) -> Error {
    Error::usage(format!("cannot run git: {cause}"))
        .help("install it: a release takes its time and its files from the commit")
}
