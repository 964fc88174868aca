//! The programs under test.

use std::env;
use std::path::{Path, PathBuf};
use std::process::Command;

use anyhow::Result;
use tempfile::TempDir;
use xtask::workspace::Workspace;

pub struct Tools {
    pub workspace: Workspace,
    pub lace0: Compiler,
    pub lacec: Compiler,
}

pub struct Compiler {
    pub name: &'static str,
    pub program: PathBuf,
}

impl Tools {
    /// `lacec` is stage 2, unless `LACEC` names another.
    pub fn prepare() -> Result<Self> {
        let workspace = Workspace::prepare()?;
        let lace0 = Compiler {
            name: "lace0",
            program: workspace.tools.join("lace0"),
        };
        let program = env::var_os("LACEC").map_or_else(
            || workspace.bootstrap(),
            |path| Ok(std::path::absolute(path)?),
        )?;
        Ok(Self {
            workspace,
            lace0,
            lacec: Compiler {
                name: "lacec",
                program,
            },
        })
    }

    pub fn llvm(&self) -> Command {
        Command::new(self.workspace.tools.join("lace-llvm"))
    }

    /// Builds a freestanding program from IR and objects, which the caller adds.
    pub fn linker(&self, program: &Path) -> Command {
        let mut command = self.llvm();
        command
            .args(["-nostdlib", "-static", "-fuse-ld=lld", "-o"])
            .arg(program);
        command
    }

    /// A folder that is deleted with the result, unless that is told to keep it.
    pub fn scratch(&self) -> Result<TempDir> {
        let parent = self.workspace.scratch("fuzz");
        std::fs::create_dir_all(&parent)?;
        Ok(tempfile::Builder::new().prefix("").tempdir_in(parent)?)
    }
}

impl Compiler {
    pub fn emit(&self, source: &Path, root: &Path) -> Command {
        let mut command = Command::new(&self.program);
        command.arg("emit").arg(source).arg("--root").arg(root);
        command
    }
}
