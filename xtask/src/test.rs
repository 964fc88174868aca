//! `cargo xtask test`: the bootstrap, the Rust tests and the suite.

use std::collections::HashSet;
use std::io::{self, BufRead, BufReader};
use std::process::{Command, ExitCode};

use anyhow::Result;
use lace_llvm::Target;
use lexopt::Arg::{Long, Short};
use regex_lite::Regex;
use xshell::cmd;

use crate::features::Features;
use crate::suite::{self, Request};
use crate::tally::Tally;
use crate::workspace::{Workspace, cargo};

const USAGE: &str = "\
Usage: cargo xtask test [--all]

Runs the bootstrap, the Rust tests, and the suite against lace0 and stage 2.

  --all   add the slow tests, the remote ones and the other targets, which need what ci/install installs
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
    let workspace = Workspace::prepare_with(match all {
        true => Features::All,
        false => Features::for_command(&[]),
    })?;
    let shell = workspace.shell()?;
    if cmd!(shell, "bootlace bootstrap").quiet().run().is_err() {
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
    let (shell, cargo) = (workspace.shell()?, cargo());
    let ignored = all.then_some("--include-ignored");
    let features = Features::built_in(&workspace.tools).flags();
    let tests = cmd!(
        shell,
        "{cargo} test --workspace {features...} --no-fail-fast --quiet -- {ignored...}"
    );
    let (output, writer) = io::pipe()?;
    let mut child = Command::from(tests.env(Workspace::TOOLS_BUILT, "1"))
        .stdout(writer.try_clone()?)
        .stderr(writer)
        .spawn()?;
    let mut tally = echo_and_count(BufReader::new(output))?;
    // A test program that does not build, or crashes, prints no counts.
    if !child.wait()?.success() {
        tally.failed = tally.failed.max(1);
    }
    Ok(tally)
}

/// Rust's harness takes a test that lacks its tool for passed, so the test says `skipped: NAME: WHY`.
fn echo_and_count(output: impl BufRead) -> Result<Tally> {
    let closing_line =
        Regex::new(r"^test result: \w+\. (\d+) passed; (\d+) failed; (\d+) ignored")?;
    let skip_line = Regex::new(r"skipped: (\S+): ")?;
    let (mut tally, mut skipped) = (Tally::default(), HashSet::new());
    for line in output.split(b'\n') {
        let line = String::from_utf8_lossy(&line?).into_owned();
        println!("{line}");
        skipped.extend(skip_line.captures(&line).map(|found| found[1].to_owned()));
        if let Some(counts) = closing_line.captures(&line) {
            let count = |group: usize| counts[group].parse::<usize>();
            tally += Tally {
                passed: count(1)?.saturating_sub(skipped.len()),
                failed: count(2)?,
                skipped: count(3)? + skipped.len(),
            };
            skipped.clear();
        }
    }
    Ok(tally)
}

#[cfg(test)]
mod tests {
    use super::echo_and_count;

    #[test]
    fn a_test_that_says_that_it_was_skipped_has_not_passed() {
        let output = "..skipped: a::b: no gdb\nskipped: a::b: no wine\n\
            test result: ok. 5 passed; 0 failed; 2 ignored\n\
            test result: FAILED. 3 passed; 1 failed; 0 ignored\n";
        let tally = echo_and_count(output.as_bytes()).unwrap();
        assert_eq!((tally.passed, tally.failed, tally.skipped), (7, 1, 3));
    }
}
