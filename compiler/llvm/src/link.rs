//! Links freestanding static programs with the toolchain's lld.

use std::ffi::{OsStr, OsString};
use std::fs;
use std::path::{Path, PathBuf};
use std::process::Command;

use anyhow::{Context, Result, ensure};
use lace_llvm::{Sysroot, Target};

use crate::arguments::{Input, Options};

const EVERY_TARGET: &[&str] = &["--gc-sections", "--build-id=none", "-static"];

fn target_flags(target: Target) -> &'static [&'static str] {
    match target {
        Target::X86Linux => &["-m", "elf_x86_64", "-z", "noexecstack"],
        Target::ArmLinux => &["-m", "aarch64linux", "-z", "noexecstack"],
        // The stack is Linux's 8 MiB, so that a program can recurse as deeply on both.
        Target::X86Windows => &[
            "-m",
            "i386pep",
            "--subsystem=console",
            "--stack=8388608",
            "--no-insert-timestamp",
        ],
    }
}

pub fn link(sysroot: &Sysroot, inputs: &[Input], options: &Options, scratch: &Path) -> Result<()> {
    let target = options.target.map_or_else(Target::host, Ok)?;
    let mut lld = Command::new(&sysroot.linker);
    lld.args(["-flavor", "gnu"])
        .args(target_flags(target))
        .args(EVERY_TARGET);
    lld.arg("-o").arg(&options.output);
    for folder in &options.library_folders {
        lld.arg("-L").arg(folder);
    }
    for input in inputs {
        match input {
            Input::Ir(path) | Input::Object(path) => lld.arg(path),
            Input::LinkerFlag(flag) => lld.arg(flag),
            Input::Library(name) => match dll_definition(target, name, options, scratch)? {
                Some(definition) => lld.arg(import_library(sysroot, &definition, scratch)?),
                None => lld.arg("-l").arg(name),
            },
        };
    }
    run(lld).with_context(|| format!("cannot link {}", options.output.display()))
}

/// The `.def` file that describes the DLL behind `-lNAME`, if there is one.
fn dll_definition(
    target: Target,
    name: &OsStr,
    options: &Options,
    scratch: &Path,
) -> Result<Option<PathBuf>> {
    if target != Target::X86Windows {
        return Ok(None);
    }
    let file = joined(name, ".def");
    let mut candidates = options
        .library_folders
        .iter()
        .map(|folder| folder.join(&file));
    let given = candidates.find(|path| path.is_file());
    if given.is_some() || name != "kernel32" {
        return Ok(given);
    }
    let built_in = scratch.join(file);
    fs::write(&built_in, include_str!("kernel32.def")).context("cannot write kernel32.def")?;
    Ok(Some(built_in))
}

fn import_library(sysroot: &Sysroot, definition: &Path, scratch: &Path) -> Result<PathBuf> {
    let library = scratch
        .join(definition.file_name().unwrap_or_default())
        .with_extension("lib");
    let mut lld = Command::new(&sysroot.linker);
    lld.args(["-flavor", "link", "/machine:x64"]);
    lld.args([joined("/def:", definition), joined("/out:", &library)]);
    run(lld).with_context(|| format!("cannot use {}", definition.display()))?;
    Ok(library)
}

fn joined(first: impl AsRef<OsStr>, second: impl AsRef<OsStr>) -> OsString {
    OsString::from_iter([first.as_ref(), second.as_ref()])
}

fn run(mut lld: Command) -> Result<()> {
    let status = lld.status();
    let status = status.with_context(|| format!("cannot run {}", lld.get_program().display()))?;
    ensure!(status.success(), "lld failed ({status})");
    Ok(())
}
