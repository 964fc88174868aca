//! Has another program turn a file into text.

use std::ffi::OsString;
use std::fmt;
use std::fs::{self, File};
use std::io::{self, Read};

use std::path::{Path, PathBuf};
use std::process::{Command, Stdio};
use std::sync::Arc;
use std::time::{Duration, Instant};
use std::{env, thread};

use super::blob::Blob;
use super::excerpt::printable;
use crate::sys::process;

const LONGEST_RUN: Duration = Duration::from_secs(60);
const MOST_OUTPUT: u64 = 1 << 30;

/// A shell script that prints a file as text, and the files that it is for.
#[derive(Clone)]
#[non_exhaustive]
pub struct Converter {
    applies: Arc<dyn Fn(&Path) -> bool + Send + Sync>,
    script: String,
    folder: PathBuf,
    variables: Vec<(OsString, OsString)>,
}

impl Converter {
    /// `bash` runs `script` in `folder`, with the path of a copy of the file in `$input`. `applies` is
    /// asked with the file's path below the compared folder or archive.
    pub fn new(
        applies: impl Fn(&Path) -> bool + Send + Sync + 'static,
        script: impl Into<String>,
        folder: impl Into<PathBuf>,
    ) -> Self {
        Self {
            applies: Arc::new(applies),
            script: script.into(),
            folder: folder.into(),
            variables: Vec::new(),
        }
    }

    /// The newest `llvm-dis` on `PATH`, since it also reads what older versions wrote.
    pub(super) fn for_bitcode() -> io::Result<Self> {
        let path = env::var_os("PATH").unwrap_or_default();
        let folders = env::split_paths(&path).filter_map(|folder| fs::read_dir(folder).ok());
        let programs = folders.flatten().flatten().filter_map(|program| {
            let version = match program.file_name().to_str()?.strip_prefix("llvm-dis")? {
                "" => 0,
                suffix => suffix.strip_prefix('-')?.parse::<u32>().ok()?,
            };
            Some((version, program.path()))
        });
        let newest = programs.min_by_key(|(version, _)| std::cmp::Reverse(*version));
        let (_, program) = newest.ok_or_else(|| io::Error::other("llvm-dis is not on PATH"))?;
        let mut converter = Self::new(|_| true, r#""$llvm_dis" < "$input""#, ".");
        converter
            .variables
            .push(("llvm_dis".into(), program.into()));
        Ok(converter)
    }

    pub(super) fn applies_to(&self, path: &Path) -> bool {
        (self.applies)(path)
    }

    /// Both files are given under one path, so that a converter which prints it adds no difference.
    pub(super) fn convert(&self, name: &Path, sides: [&Blob; 2]) -> io::Result<[Blob; 2]> {
        let folder = tempfile::tempdir()?;
        let copy = folder
            .path()
            .join(name.file_name().unwrap_or("file".as_ref()));
        let convert = |side: &Blob| {
            io::copy(&mut side.reader(), &mut File::create(&copy)?)?;
            self.run(&copy)
        };
        Ok([convert(sides[0])?, convert(sides[1])?])
    }

    fn run(&self, file: &Path) -> io::Result<Blob> {
        let (output, errors) = (tempfile::tempfile()?, tempfile::tempfile()?);
        let mut child = process::spawn(
            Command::new("bash")
                .args(["-euo", "pipefail", "-c", &self.script])
                .current_dir(&self.folder)
                .envs(self.variables.iter().cloned())
                .env("input", file)
                .stdin(Stdio::null())
                .stdout(output.try_clone()?)
                .stderr(errors.try_clone()?),
        )?;
        let start = Instant::now();
        let status = loop {
            if let Some(status) = child.try_wait()? {
                break status;
            }
            let printed = output.metadata()?.len() + errors.metadata()?.len();
            if start.elapsed() > LONGEST_RUN || printed > MOST_OUTPUT {
                // It has no process group of its own, so that Ctrl-C reaches it.
                process::kill_marked(&format!("input={}", file.display()));
                child.kill()?;
                child.wait()?;
                return Err(io::Error::other(
                    "the converter went past 60 seconds or 1 GiB",
                ));
            }
            thread::sleep((start.elapsed() / 8).min(Duration::from_millis(20)));
        };
        if status.success() {
            return Blob::whole(output);
        }
        let mut said = Vec::new();
        Blob::whole(errors)?
            .reader()
            .take(300)
            .read_to_end(&mut said)?;
        let said = String::from_utf8_lossy(&said);
        let said = printable(said.lines().next().unwrap_or("it printed no error"));
        Err(io::Error::other(format!(
            "the converter ended with {status}: {said}"
        )))
    }
}

impl fmt::Debug for Converter {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_tuple("Converter").field(&self.script).finish()
    }
}
