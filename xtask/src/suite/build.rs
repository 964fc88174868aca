//! Turns a test's IR into a program, unless the last run did just that.

use std::fs;
use std::hash::{DefaultHasher, Hash, Hasher};
use std::path::{Path, PathBuf};

use anyhow::Result;
use lace_llvm::Target;
use xshell::{Shell, cmd};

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
        self.run_llvm_if_stale(level, &["-c"], &object)?;
        Ok(object)
    }

    pub fn program(&self, level: u8) -> Result<PathBuf> {
        let platform = &self.setup.platform;
        let program = self
            .ir_file
            .with_file_name(platform.program_name(&format!("O{level}")));
        if self.is_hosted() {
            let (shell, cc) = (self.setup.workspace.shell()?, platform.c_compiler());
            let (object, c_files) = (self.object(level)?, &self.c_files);
            let link = cmd!(shell, "{cc} {object} {c_files...} -O1 -lm -o {program}");
            process::succeed(&mut link.into())?;
            return Ok(program);
        }
        let mut flags = vec!["-nostdlib", "-static", "-fuse-ld=lld", "-Wl,--gc-sections"];
        if platform.target == Target::X86Windows {
            flags.push("-lkernel32");
        }
        self.run_llvm_if_stale(level, &flags, &program)?;
        Ok(program)
    }

    fn run_llvm_if_stale(&self, level: u8, flags: &[&str], output: &Path) -> Result<()> {
        let (shell, llvm) = (self.setup.workspace.shell()?, self.setup.workspace.llvm());
        let (level, target) = (level.to_string(), self.setup.platform.target.triple());
        let llvm = cmd!(
            shell,
            "{llvm} -O{level} --target={target} -Wno-override-module -ffunction-sections"
        )
        .arg(self.ir_file)
        .args(flags)
        .arg("-o")
        .arg(output);
        let mut hasher = DefaultHasher::new();
        (self.ir, llvm.to_string(), &self.setup.llvm_identity).hash(&mut hasher);
        let key = hasher.finish().to_string();
        let stamp = output.with_added_extension("key");
        if output.exists() && fs::read_to_string(&stamp).is_ok_and(|recorded| recorded == key) {
            return Ok(());
        }
        fs::write(&stamp, "")?;
        process::succeed(&mut llvm.into())?;
        Ok(fs::write(&stamp, key)?)
    }
}

/// Text that changes when the LLVM program does.
pub fn llvm_identity(llvm: &Path) -> Result<String> {
    let shell = Shell::new()?;
    let version = cmd!(shell, "{llvm} --version")
        .ignore_status()
        .output()?
        .stdout;
    let modified = fs::metadata(llvm)
        .and_then(|metadata| metadata.modified())
        .ok();
    Ok(format!("{version:?} {modified:?}"))
}
