//! How this machine runs a target's programs, and compiles C for it.

use std::env;
use std::fs;
use std::io::{self, Write};
use std::path::{Path, PathBuf};
use std::process::Command;
use std::thread;

use anyhow::{Context, Result, ensure};
use lace_llvm::Target;
use xshell::{Cmd, Shell, cmd};

use crate::workspace::Workspace;

pub struct Platform {
    pub target: Target,
    native: bool,
    wine_prefix: PathBuf,
}

impl Platform {
    /// Makes the emulator ready. `None` when it is missing, which is an error in CI.
    pub fn open(workspace: &Workspace, target: Target) -> Result<Option<Self>> {
        let native = target == Target::host()?;
        let platform = Self {
            target,
            native,
            wine_prefix: workspace.scratch("wine"),
        };
        if !platform.emulator().map_or(Ok(true), available)? {
            return Ok(None);
        }
        if target == Target::X86Windows {
            platform.start_wine()?;
        }
        Ok(Some(platform))
    }

    /// Wine's first start talks on standard error, and its services hold on to any pipe.
    fn start_wine(&self) -> Result<()> {
        let shell = Shell::new()?;
        let quietly = |command: Cmd| command.quiet().ignore_stdout().ignore_stderr().run();
        fs::create_dir_all(&self.wine_prefix)?;
        // Unless its server lingers, Wine boots anew for each program. This fails if one is running.
        _ = quietly(cmd!(shell, "wineserver -p20").env("WINEPREFIX", &self.wine_prefix));
        quietly(self.launch(&shell, "cmd").args(["/c", "exit"])).context("wine does not start")
    }

    fn emulator(&self) -> Option<&'static str> {
        (!self.native).then_some(match self.target {
            Target::X86Linux => "qemu-x86_64",
            Target::ArmLinux => "qemu-aarch64",
            Target::X86Windows => "wine",
        })
    }

    /// The name of Debian's cross toolchain.
    fn toolchain(&self) -> &'static str {
        match self.target {
            Target::X86Linux => "x86_64-linux-gnu",
            Target::ArmLinux => "aarch64-linux-gnu",
            Target::X86Windows => "x86_64-w64-mingw32",
        }
    }

    /// Runs one of the target's programs.
    pub fn command(&self, program: impl AsRef<Path>) -> Command {
        let shell = Shell::new().expect("there is a working directory");
        self.launch(&shell, program).into()
    }

    fn launch<'a>(&self, shell: &'a Shell, program: impl AsRef<Path>) -> Cmd<'a> {
        let (program, toolchain) = (program.as_ref(), self.toolchain());
        match self.emulator() {
            None => cmd!(shell, "{program}"),
            Some(wine) if self.target == Target::X86Windows => cmd!(shell, "{wine} {program}")
                .env("WINEPREFIX", &self.wine_prefix)
                .env("WINEDEBUG", "-all")
                // No installers for .NET or HTML, no menu entries, and no debugger waiting after a crash.
                .env(
                    "WINEDLLOVERRIDES",
                    "mscoree,mshtml,winedbg.exe,winemenubuilder.exe=",
                )
                .env("LC_ALL", "C.UTF-8"),
            Some(qemu) => cmd!(shell, "{qemu} -L /usr/{toolchain} {program}"),
        }
    }

    pub fn c_compiler(&self) -> String {
        if self.native {
            "cc".to_owned()
        } else {
            format!("{}-gcc", self.toolchain())
        }
    }

    pub fn program_name(&self, stem: &str) -> String {
        let extension = if self.target == Target::X86Windows {
            ".exe"
        } else {
            ""
        };
        format!("{stem}{extension}")
    }
}

/// Whether a test that needs `program` can run. In CI a missing one is an error, never a skip.
pub fn available(program: &str) -> Result<bool> {
    let path = env::var_os("PATH").unwrap_or_default();
    if env::split_paths(&path).any(|folder| folder.join(program).is_file()) {
        return Ok(true);
    }
    ensure!(
        env::var_os("CI").is_none(),
        "`{program}` is not installed; see ci/packages.txt"
    );
    let test = thread::current();
    // `cargo xtask test` counts these lines. The test harness would hide an `eprintln!`.
    let line = format!(
        "skipped: {}: `{program}` is not installed\n",
        test.name().unwrap_or("?")
    );
    io::stderr().write_all(line.as_bytes())?;
    Ok(false)
}
