//! Finds the two files of a Rust toolchain that stand in for an LLVM installation.

use std::env;
use std::fs;
use std::path::{Path, PathBuf};
use std::process::Command;

use anyhow::{Context, Result};

use crate::HOST;

/// A Rust toolchain's folder, or one with just `lib/libLLVM.so.*` and `bin/rust-lld` from it.
pub struct Sysroot {
    pub folder: PathBuf,
    pub library: PathBuf,
    pub linker: PathBuf,
}

impl Sysroot {
    /// The variable that overrides the search.
    pub const VARIABLE: &str = "LACE_LLVM_SYSROOT";
    /// Where an installation keeps its copy, below its prefix.
    pub const INSTALLED: &str = "lib/lace/llvm";

    /// Tries the variable, the installed copy, the toolchain that built this program, and `rustc`.
    pub fn find() -> Result<Self> {
        if let Some(folder) = env::var_os(Self::VARIABLE).filter(|value| !value.is_empty()) {
            return Self::at(Path::new(&folder)).with_context(|| {
                format!(
                    "{} is `{}`, which lacks lib/libLLVM.so.* or lib/rustlib/{HOST}/bin/rust-lld",
                    Self::VARIABLE,
                    folder.display()
                )
            });
        }
        Self::installed()
            .or_else(|| Self::at(Path::new(env!("BUILD_SYSROOT"))))
            .or_else(Self::of_rustc)
            .context(
                "found no Rust toolchain that carries libLLVM and rust-lld; install Rust with \
                 rustup, or install clang and lld (19 or later) and set LACE_LLVM=clang",
            )
    }

    fn installed() -> Option<Self> {
        let program = env::current_exe().ok()?;
        Self::at(&program.parent()?.parent()?.join(Self::INSTALLED))
    }

    fn of_rustc() -> Option<Self> {
        let output = Command::new("rustc").args(["--print", "sysroot"]).output();
        let folder = String::from_utf8(output.ok()?.stdout).ok()?;
        Self::at(Path::new(folder.lines().next()?))
    }

    fn at(folder: &Path) -> Option<Self> {
        let library = fs::read_dir(folder.join("lib"))
            .ok()?
            .flatten()
            .filter(|entry| {
                entry
                    .file_name()
                    .to_string_lossy()
                    .starts_with("libLLVM.so.")
            })
            .map(|entry| entry.path())
            .max()?;
        let linkers = [folder.join("lib/rustlib").join(HOST), folder.to_owned()];
        let linker = linkers
            .map(|above| above.join("bin/rust-lld"))
            .into_iter()
            .find(|file| file.is_file())?;
        Some(Self {
            folder: folder.to_owned(),
            library,
            linker,
        })
    }
}
