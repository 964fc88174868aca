//! Runs one command of a test, under a time limit.

use std::fs::File;
use std::io::{Read, Seek, Write};
use std::process::{Command, ExitStatus};
use std::time::Duration;

use anyhow::{Context, Result, bail, ensure};
use tempfile::tempfile;
use wait_timeout::ChildExt;

const TIME_LIMIT: Duration = Duration::from_secs(60);
const OUTPUT_LIMIT: u64 = 16 << 20;

pub struct Finished {
    pub status: ExitStatus,
    pub stdout: String,
    pub stderr: String,
}

/// The streams are files, since a full pipe would block a child that nobody is reading yet.
pub fn run(command: &mut Command, input: &str) -> Result<Finished> {
    let name = command.get_program().display().to_string();
    let (mut stdin, stdout, stderr) = (tempfile()?, tempfile()?, tempfile()?);
    stdin.write_all(input.as_bytes())?;
    stdin.rewind()?;
    command
        .stdin(stdin)
        .stdout(stdout.try_clone()?)
        .stderr(stderr.try_clone()?);
    let mut child = command
        .spawn()
        .with_context(|| format!("cannot run {name}"))?;
    let Some(status) = child.wait_timeout(TIME_LIMIT)? else {
        child.kill()?;
        child.wait()?;
        bail!("{name} did not end within {TIME_LIMIT:?}");
    };
    Ok(Finished {
        status,
        stdout: contents(stdout)?,
        stderr: contents(stderr)?,
    })
}

pub fn succeed(command: &mut Command) -> Result<()> {
    let Finished { status, stderr, .. } = run(command, "")?;
    ensure!(
        status.success(),
        "{} failed ({status}):\n{stderr}",
        command.get_program().display()
    );
    Ok(())
}

fn contents(mut file: File) -> Result<String> {
    let mut bytes = Vec::new();
    file.rewind()?;
    file.take(OUTPUT_LIMIT).read_to_end(&mut bytes)?;
    Ok(String::from_utf8_lossy(&bytes).into_owned())
}
