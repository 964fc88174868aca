//! Holds every commit to what has been released: programs written against a release keep working,
//! and what users stored with it still opens.
//!
//! Add to these tests, but never loosen one to let a change pass. The folder `428c3f1` holds files
//! as that release wrote them, and is never edited. `docs/testing.md` says how to add a release.

mod api;
mod api_types;
mod commands;
mod growth;
mod keys;
mod stored;

#[path = "../e2e/web/gui.rs"]
#[allow(dead_code)]
mod gui;
#[path = "../e2e/web/http.rs"]
#[allow(dead_code)]
mod http;
#[path = "../e2e/project.rs"]
#[allow(dead_code)]
mod project;

use std::path::{Path, PathBuf};
use std::process::Command;

use project::{Project, Run};

/// The targets in the released toy's `[dist]`. Neither is a host, so the archives are the same anywhere.
const RISCV: &str = "riscv64-unknown-linux-gnu";
const WINDOWS: &str = "x86_64-pc-windows-gnu";

/// A file as 428c3f1 read or wrote it.
fn released(path: &str) -> PathBuf {
    Path::new(env!("CARGO_MANIFEST_DIR"))
        .join("tests/promises/428c3f1")
        .join(path)
}

/// Copies one of the [`released`] files or folders.
fn restore(path: &str, to: &Path) {
    Run::of(Command::new("cp").arg("-R").arg(released(path)).arg(to)).exits(0);
}

/// A toy compiler whose manifest has every key of the release.
fn toy() -> Project {
    let project = Project::new();
    restore("project/.", &project.root());
    project
}

/// The toy, with one more step in every stage.
fn toy_with(script: &str) -> Project {
    let project = toy();
    project.add_tables(&format!("[[stage]]\nname = 'more'\nrun = '''{script}'''"));
    project
}

/// A toy that carries a number, and gives the compiler that it builds `next`, a function of `n`.
fn counting(next: &str) -> Project {
    let project = toy();
    let compiler = format!("#!/bin/sh\nn=0\nsed \"s/^n=0/n=$(({next}))/\" \"$1\"\n");
    project.write("src/toy.sh", compiler);
    project
}
