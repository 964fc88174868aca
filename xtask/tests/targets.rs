//! The other targets, under qemu-user and wine: the suite passes there, and `lacec` itself works.

use std::collections::BTreeMap;
use std::ffi::OsString;
use std::fs;
use std::path::Path;
use std::process::Command;

use anyhow::{Result, ensure};
use lace_llvm::Target;
use xtask::platform::Platform;
use xtask::suite::{self, Request};
use xtask::workspace::Workspace;

fn suite_passes(target: Target) -> Result<()> {
    let workspace = Workspace::prepare()?;
    if Platform::open(&workspace, target)?.is_none() {
        return Ok(());
    }
    let tally = suite::run_with(
        &workspace,
        Request {
            target: Some(target),
            ..Request::default()
        },
    )?;
    assert!(tally.passed > 0 && tally.failed == 0);
    Ok(())
}

fn lacec_writes_the_same_ir_as_here(target: Target) -> Result<()> {
    let workspace = Workspace::prepare()?;
    let Some(platform) = Platform::open(&workspace, target)? else {
        return Ok(());
    };
    let stage2 = workspace.bootstrap()?;
    let folder = tempfile::Builder::new().prefix("größe 日本 ").tempdir()?;
    let cross_built = folder.path().join(platform.program_name("lacec"));
    let mut build = workspace.command(&stage2);
    build.args([
        "build",
        "-O2",
        "compiler/src/main.lace",
        "--root",
        ".",
        "--target",
        target.triple(),
    ]);
    succeed(build.arg("-o").arg(&cross_built))?;

    // There, the target is left to be the default.
    let [here, there] = ["here", "there"].map(|name| folder.path().join(name));
    let emit = [
        "emit",
        "compiler/src/main.lace",
        "--root",
        ".",
        "-g",
        "--units",
    ];
    succeed(
        workspace
            .command(&stage2)
            .args(emit)
            .arg(&here)
            .args(["--target", target.triple()]),
    )?;
    succeed(
        platform
            .command(&cross_built)
            .current_dir(&workspace.root)
            .args(emit)
            .arg(&there),
    )?;

    let (here, there) = (files_in(&here)?, files_in(&there)?);
    assert!(here.len() >= 10);
    assert_eq!(Vec::from_iter(here.keys()), Vec::from_iter(there.keys()));
    for (name, bytes) in &here {
        assert!(there[name] == *bytes, "{name:?} differs");
    }
    Ok(())
}

fn succeed(command: &mut Command) -> Result<()> {
    let output = command.output()?;
    let errors = String::from_utf8_lossy(&output.stderr);
    ensure!(output.status.success(), "{command:?} failed:\n{errors}");
    Ok(())
}

fn files_in(folder: &Path) -> Result<BTreeMap<OsString, Vec<u8>>> {
    let mut files = BTreeMap::new();
    for entry in fs::read_dir(folder)? {
        let entry = entry?;
        files.insert(entry.file_name(), fs::read(entry.path())?);
    }
    Ok(files)
}

#[test]
#[ignore = "slow; needs qemu-user and the AArch64 cross gcc"]
fn the_suite_passes_on_aarch64_linux() -> Result<()> {
    suite_passes(Target::ArmLinux)
}

#[test]
#[ignore = "slow; needs wine and MinGW"]
fn the_suite_passes_on_windows() -> Result<()> {
    suite_passes(Target::X86Windows)
}

#[test]
#[ignore = "slow; needs qemu-user"]
fn lacec_runs_on_aarch64_linux() -> Result<()> {
    lacec_writes_the_same_ir_as_here(Target::ArmLinux)
}

#[test]
#[ignore = "slow; needs wine"]
fn lacec_runs_on_windows() -> Result<()> {
    lacec_writes_the_same_ir_as_here(Target::X86Windows)
}
