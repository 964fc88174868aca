//! A temporary folder in which `lacec` runs.

use std::env;
use std::ffi::OsStr;
use std::fs::{self, Permissions};
use std::os::unix::fs::PermissionsExt;
use std::path::{Path, PathBuf};
use std::process::{Command, Output};
use std::sync::LazyLock;

use lace_llvm::Target;
use tempfile::{TempDir, tempdir};
use xtask::platform::{Platform, available};
use xtask::workspace::Workspace;

pub static WORKSPACE: LazyLock<Workspace> = LazyLock::new(|| Workspace::prepare().unwrap());

/// Stage 2, unless `LACEC` names a compiler: that spares a bootstrap after each edit.
pub static LACEC: LazyLock<PathBuf> = LazyLock::new(|| {
    env::var_os("LACEC").map_or_else(|| WORKSPACE.bootstrap().unwrap(), PathBuf::from)
});

pub struct Project {
    folder: TempDir,
}

#[derive(Debug)]
pub struct Outcome {
    pub code: Option<i32>,
    pub stdout: String,
    pub stderr: String,
}

impl Project {
    pub fn with(name: &str, contents: impl AsRef<[u8]>) -> Self {
        let project = Self {
            folder: tempdir().unwrap(),
        };
        project.write(name, contents);
        project
    }

    pub fn path(&self, name: impl AsRef<Path>) -> PathBuf {
        self.folder.path().join(name)
    }

    pub fn write(&self, name: &str, contents: impl AsRef<[u8]>) {
        fs::create_dir_all(self.path(name).parent().unwrap()).unwrap();
        fs::write(self.path(name), contents).unwrap();
    }

    pub fn write_script(&self, name: &str, body: &str) {
        self.write(name, format!("#!/bin/sh\n{body}\n"));
        fs::set_permissions(self.path(name), Permissions::from_mode(0o755)).unwrap();
    }

    pub fn read(&self, name: &str) -> String {
        fs::read_to_string(self.path(name)).unwrap()
    }

    /// The sorted names in a folder.
    pub fn list(&self, folder: &str) -> Vec<String> {
        let entries = fs::read_dir(self.path(folder)).unwrap();
        let mut names: Vec<String> = entries
            .map(|entry| entry.unwrap().file_name().into_string().unwrap())
            .collect();
        names.sort();
        names
    }

    pub fn command(&self, program: impl AsRef<OsStr>) -> Command {
        let mut command = WORKSPACE.command(program);
        command
            .current_dir(&self.folder)
            .env("XDG_CACHE_HOME", WORKSPACE.scratch("cache"))
            .env("LACE_ROOT", &WORKSPACE.root);
        command
    }

    /// Runs a command line, split as a shell would, in which `lacec` is the compiler under test.
    pub fn run(&self, line: &str) -> Outcome {
        self.run_with(line, |command| command)
    }

    pub fn run_with(
        &self,
        line: &str,
        adjust: impl FnOnce(&mut Command) -> &mut Command,
    ) -> Outcome {
        let words = shlex::split(line).unwrap();
        let program = match words[0].as_str() {
            "lacec" => LACEC.clone(),
            local if local.starts_with("./") => self.path(local),
            other => other.into(),
        };
        let output = adjust(self.command(program).args(&words[1..])).output();
        output.unwrap().into()
    }

    /// Runs a program of this folder that was built for `platform`.
    pub fn run_on(&self, platform: &Platform, stem: &str, arguments: &[&str]) -> Outcome {
        let mut command = platform.command(self.path(platform.program_name(stem)));
        command.args(arguments).current_dir(&self.folder);
        command.output().unwrap().into()
    }
}

/// Defines a test for each target, which calls `$check` with its platform.
macro_rules! on_each_target {
    ($check:ident) => {
        mod $check {
            use lace_llvm::Target;

            #[test]
            fn on_x86_64_linux() {
                crate::project::on(Target::X86Linux, super::$check);
            }

            #[test]
            #[ignore = "needs qemu-user and the AArch64 cross gcc"]
            fn on_aarch64_linux() {
                crate::project::on(Target::ArmLinux, super::$check);
            }

            #[test]
            #[ignore = "needs wine and MinGW"]
            fn on_windows() {
                crate::project::on(Target::X86Windows, super::$check);
            }
        }
    };
}
pub(crate) use on_each_target;

pub fn on(target: Target, check: fn(&Platform)) {
    if let Some(platform) = Platform::open(&WORKSPACE, target).unwrap()
        && available(&platform.c_compiler()).unwrap()
    {
        check(&platform);
    }
}

impl From<Output> for Outcome {
    fn from(output: Output) -> Self {
        Self {
            code: output.status.code(),
            stdout: String::from_utf8_lossy(&output.stdout).into_owned(),
            stderr: String::from_utf8_lossy(&output.stderr).into_owned(),
        }
    }
}

impl Outcome {
    /// Standard output, of a command that must have succeeded.
    #[track_caller]
    pub fn success(self) -> String {
        assert_eq!(self.code, Some(0), "{self:#?}");
        self.stdout
    }

    #[track_caller]
    pub fn fails(&self, code: i32, message: &str) {
        assert_eq!(self.code, Some(code), "expected {message:?}: {self:#?}");
        assert!(
            self.stderr.contains(message),
            "expected {message:?}: {self:#?}"
        );
    }
}
