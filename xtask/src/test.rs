//! `cargo xtask test`: the bootstrap, the Rust tests and the suite.

use std::io::{BufRead, BufReader};
use std::process::{ExitCode, Stdio};

use anyhow::{Context, Result};
use lace_llvm::Target;
use lexopt::Arg::{Long, Short};
use regex_lite::Regex;

use crate::suite::{self, Request};
use crate::tally::Tally;
use crate::workspace::{Workspace, cargo};

const USAGE: &str = "\
Usage: cargo xtask test [--all]

Runs the bootstrap, the Rust tests, and the suite against lace0 and stage 2.

  --all   add the slow tests and the other targets, which need the packages in ci/packages.txt
";

pub fn run(mut flags: lexopt::Parser) -> Result<ExitCode> {
    let mut all = false;
    while let Some(flag) = flags.next()? {
        match flag {
            Long("all") => all = true,
            Long("help") | Short('h') => return Ok(crate::show_help(USAGE)),
            _ => return Err(flag.unexpected().into()),
        }
    }
    let workspace = Workspace::prepare()?;
    if !workspace
        .command("bootlace")
        .arg("bootstrap")
        .status()?
        .success()
    {
        return Ok(Tally::of_one(false).conclude());
    }
    let mut tally = rust_tests(&workspace, all)?;
    tally += suite::run_with(&workspace, Request::default())?;
    let host = Target::host()?;
    for target in Target::ALL
        .into_iter()
        .filter(|&target| all && target != host)
    {
        tally += suite::run_with(
            &workspace,
            Request {
                target: Some(target),
                ..Request::default()
            },
        )?;
    }
    Ok(tally.conclude())
}

fn rust_tests(workspace: &Workspace, all: bool) -> Result<Tally> {
    let mut command = workspace.command(cargo());
    command.args(["test", "--workspace", "--no-fail-fast", "--quiet"]);
    if all {
        command.args(["--", "--include-ignored"]);
    }
    let mut child = command
        .env(Workspace::TOOLS_BUILT, "1")
        .stdout(Stdio::piped())
        .spawn()?;
    let closing_line =
        Regex::new(r"^test result: \w+\. (\d+) passed; (\d+) failed; (\d+) ignored")?;
    let mut tally = Tally::default();
    for line in BufReader::new(child.stdout.take().context("cargo has no output")?).split(b'\n') {
        let line = String::from_utf8_lossy(&line?).into_owned();
        println!("{line}");
        if let Some(counts) = closing_line.captures(&line) {
            let count = |group: usize| counts[group].parse();
            tally += Tally {
                passed: count(1)?,
                failed: count(2)?,
                skipped: count(3)?,
            };
        }
    }
    // A test program that does not build, or crashes, prints no counts.
    if !child.wait()?.success() {
        tally.failed = tally.failed.max(1);
    }
    Ok(tally)
}
