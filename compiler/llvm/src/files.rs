//! Lists the files that an LLVM program's output depends on, for the bootstrap to key on.

use std::env;
use std::ffi::OsStr;
use std::path::{Path, PathBuf};
use std::process::Command;

use anyhow::{Context, Result, ensure};
use lace_llvm::Sysroot;

const OLDEST_CLANG: u32 = 19;

/// Refuses a clang that is too old, or that has no lld.
pub fn behind(program: &Path) -> Result<Vec<PathBuf>> {
    if program.ends_with("lace-llvm") {
        let sysroot = Sysroot::find()?;
        return Ok(vec![sysroot.library, sysroot.linker]);
    }
    let clang = locate(program).with_context(|| {
        format!(
            "`{}` is not installed; install it, or use lace-llvm",
            program.display()
        )
    })?;
    let major = check_version(&clang)?;
    let lld = output(&clang, "-print-prog-name=ld.lld")?;
    let lld = locate(Path::new(lld.trim_end())).with_context(|| {
        format!(
            "`{}` has no lld; install it (Debian: lld-{major})",
            program.display()
        )
    })?;
    let mut files: Vec<PathBuf> = [&*clang, &*lld]
        .into_iter()
        .flat_map(llvm_libraries)
        .collect();
    files.push(lld);
    files.sort();
    files.dedup();
    Ok(files)
}

fn check_version(clang: &Path) -> Result<u32> {
    let name = clang.display();
    let banner = output(clang, "--version")?;
    let version = banner
        .split_once("clang version ")
        .and_then(|(_, rest)| rest.split_whitespace().next());
    let version = version.with_context(|| format!("`{name}` is neither clang nor lace-llvm"))?;
    let major = version
        .split('.')
        .next()
        .and_then(|major| major.parse().ok())
        .unwrap_or(0);
    ensure!(
        major >= OLDEST_CLANG,
        "`{name}` is clang {version}, which is too old; install clang and lld {OLDEST_CLANG} or \
         later, or use lace-llvm"
    );
    Ok(major)
}

/// Distributions keep nearly all of clang and lld in shared libraries.
fn llvm_libraries(program: &Path) -> Vec<PathBuf> {
    // A program's own search path is relative to its real place. A static one makes `ldd` fail.
    let real = program
        .canonicalize()
        .unwrap_or_else(|_| program.to_owned());
    let listing = output(Path::new("ldd"), real).unwrap_or_default();
    let library = |line: &str| {
        let (name, place) = line.trim_start().split_once(" => ")?;
        let ours = ["libLLVM", "libclang", "liblld"]
            .iter()
            .any(|start| name.starts_with(start));
        ours.then_some(Path::new(place.rsplit_once(" (")?.0).canonicalize().ok()?)
    };
    listing.lines().filter_map(library).collect()
}

fn locate(program: &Path) -> Option<PathBuf> {
    if program.components().count() > 1 {
        return program.is_file().then(|| program.to_owned());
    }
    let path = env::var_os("PATH")?;
    env::split_paths(&path)
        .map(|folder| folder.join(program))
        .find(|file| file.is_file())
}

fn output(program: &Path, argument: impl AsRef<OsStr>) -> Result<String> {
    let output = Command::new(program).arg(argument).output();
    let output = output.with_context(|| format!("cannot run {}", program.display()))?;
    Ok(String::from_utf8_lossy(&output.stdout).into_owned())
}
