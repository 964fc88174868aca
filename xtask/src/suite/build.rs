//! Turns a test's IR into a program, unless the last run did just that.

use std::fs;
use std::hash::{DefaultHasher, Hash, Hasher};
use std::path::{Path, PathBuf};
use std::process::Command;

use anyhow::{Context, Result};
use lace_llvm::Target;

use super::case::Setup;
use super::process;

pub struct Build<'a> {
    pub setup: &'a Setup<'a>,
    pub ir_file: &'a Path,
    pub ir: &'a str,
    pub c_files: Vec<PathBuf>,
}

impl Build<'_> {
    /// A program that uses C enters at `main`, and is linked by the C compiler.
    pub fn is_hosted(&self) -> bool {
        let defines_main = |line: &str| line.contains(" @main(") || line.contains(" @\"main\"(");
        self.ir
            .lines()
            .any(|line| line.starts_with("define ") && defines_main(line))
    }

    pub fn object(&self, level: u8) -> Result<PathBuf> {
        let object = self.ir_file.with_file_name(format!("O{level}.o"));
        self.run_if_stale(self.llvm(level).arg("-c"), &object)?;
        Ok(object)
    }

    pub fn program(&self, level: u8) -> Result<PathBuf> {
        let platform = &self.setup.platform;
        let program = self
            .ir_file
            .with_file_name(platform.program_name(&format!("O{level}")));
        if self.is_hosted() {
            let mut cc = self.setup.workspace.command(platform.c_compiler());
            cc.arg(self.object(level)?)
                .args(&self.c_files)
                .args(["-O1", "-lm", "-o"]);
            process::succeed(cc.arg(&program))?;
            return Ok(program);
        }
        let mut llvm = self.llvm(level);
        llvm.args(["-nostdlib", "-static", "-fuse-ld=lld", "-Wl,--gc-sections"]);
        if platform.target == Target::X86Windows {
            llvm.arg("-lkernel32");
        }
        self.run_if_stale(&mut llvm, &program)?;
        Ok(program)
    }

    fn llvm(&self, level: u8) -> Command {
        let mut llvm = self.setup.workspace.command(self.setup.workspace.llvm());
        llvm.arg(format!("-O{level}"))
            .arg(format!("--target={}", self.setup.platform.target));
        llvm.args(["-Wno-override-module", "-ffunction-sections"])
            .arg(self.ir_file);
        llvm
    }

    fn run_if_stale(&self, llvm: &mut Command, output: &Path) -> Result<()> {
        llvm.arg("-o").arg(output);
        let mut hasher = DefaultHasher::new();
        (self.ir, format!("{llvm:?}"), &self.setup.llvm_identity).hash(&mut hasher);
        let key = hasher.finish().to_string();
        let stamp = output.with_added_extension("key");
        if output.exists() && fs::read_to_string(&stamp).is_ok_and(|recorded| recorded == key) {
            return Ok(());
        }
        fs::write(&stamp, "")?;
        process::succeed(llvm)?;
        Ok(fs::write(&stamp, key)?)
    }
}

/// Text that changes when the LLVM program does.
pub fn llvm_identity(llvm: &Path) -> Result<String> {
    let version = Command::new(llvm).arg("--version").output();
    let version = version
        .with_context(|| format!("cannot run {}", llvm.display()))?
        .stdout;
    let modified = fs::metadata(llvm)
        .and_then(|metadata| metadata.modified())
        .ok();
    Ok(format!("{version:?} {modified:?}"))
}
