//! The last release, built from history, as a baseline.

use std::fs;
use std::path::PathBuf;

use anyhow::{Context, Result};
use xshell::{Shell, cmd};

use crate::workspace::{Workspace, cargo};

pub const COMMIT: &str = "428c3f1";

pub struct Release {
    /// Its checkout, which lasts from one run to the next.
    pub root: PathBuf,
}

impl Release {
    /// Unpacks it, and brings its tools and its stages up to date.
    pub fn build(workspace: &Workspace) -> Result<Self> {
        let root = workspace.scratch(&format!("release-{COMMIT}"));
        if !root.exists() {
            let (shell, unfinished) = (workspace.shell()?, root.with_extension("part"));
            let archive = cmd!(shell, "git archive {COMMIT}").output();
            let archive = archive.with_context(|| format!("this clone lacks {COMMIT}"))?;
            fs::create_dir_all(&unfinished)?;
            let unpack = cmd!(shell, "tar -x -C {unfinished}").stdin(archive.stdout);
            unpack.quiet().run()?;
            fs::rename(unfinished, &root)?;
        }
        let (release, cargo) = (Self { root }, cargo());
        let shell = release.shell()?;
        let bootstrap = cmd!(shell, "{cargo} xtask bootstrap");
        bootstrap.quiet().ignore_stdout().run()?;
        Ok(release)
    }

    /// A shell in its checkout, which shares neither cargo's outputs nor a store with this one.
    pub fn shell(&self) -> Result<Shell> {
        let shell = Shell::new()?;
        shell.change_dir(&self.root);
        shell.set_var("CARGO_TARGET_DIR", self.root.join("target"));
        shell.set_var("BOOTLACE_STORE", self.root.join(".bootlace/store"));
        Ok(shell)
    }

    pub fn tools(&self) -> PathBuf {
        self.root.join("target/debug")
    }

    pub fn lacec(&self) -> PathBuf {
        self.root.join(".bootlace/stage2/bin/lacec")
    }
}
