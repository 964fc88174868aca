//! How much of the engine is built.
//!
//! A command builds only the features that it needs, so that the first build is quick. It keeps
//! those that an earlier command has built, so that the engine is not built back and forth.

use std::env;
use std::ffi::OsString;
use std::fs;
use std::io;
use std::path::Path;

const STAMP_FILE: &str = "bootlace.features";

#[derive(Debug, Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
pub enum Features {
    /// What a plain bootstrap uses. The engine and `lace0` are not optimised, which would take longer
    /// than the bootstrap itself.
    Lean,
    /// All but `remote`.
    Everyday,
    All,
}

impl Features {
    /// What the engine needs to run with these arguments.
    pub fn for_command(arguments: &[OsString]) -> Features {
        let is_flag = |word: &OsString| word.as_encoded_bytes().starts_with(b"--remote-");
        let is_set = |name| env::var_os(name).is_some_and(|url| !url.is_empty());
        if arguments.iter().any(is_flag)
            || is_set("BOOTLACE_REMOTE_CACHE")
            || is_set("BOOTLACE_REMOTE_EXECUTOR")
            || do_settings_name_a_server()
        {
            Features::All
        } else if arguments == ["bootstrap"] {
            Features::Lean
        } else {
            Features::Everyday
        }
    }

    /// Those of the engine in the folder `tools`. One without a stamp is plain cargo's work.
    pub fn built_in(tools: &Path) -> Features {
        if !tools.join("bootlace").exists() {
            return Features::Lean;
        }
        let found = fs::read_to_string(tools.join(STAMP_FILE)).unwrap_or_default();
        let mut all = [Features::Lean, Features::Everyday, Features::All].into_iter();
        all.find(|features| features.stamp(tools).is_ok_and(|stamp| stamp == found))
            .unwrap_or(Features::All)
    }

    pub fn note_as_built_in(self, tools: &Path) -> io::Result<()> {
        fs::write(tools.join(STAMP_FILE), self.stamp(tools)?)
    }

    fn stamp(self, tools: &Path) -> io::Result<String> {
        let built_at = tools.join("bootlace").metadata()?.modified()?;
        Ok(format!("{self:?} {built_at:?}"))
    }

    /// For cargo.
    pub fn flags(self) -> &'static [&'static str] {
        match self {
            Features::Lean => &[
                "--no-default-features",
                "--features=bootlace/cli",
                "--config=profile.dev.package.bootlace.opt-level=0",
                "--config=profile.dev.package.bootlace.incremental=false",
                "--config=profile.dev.package.lace0.opt-level=0",
                "--config=profile.dev.package.lace0.incremental=false",
            ],
            Features::Everyday => &["--no-default-features", "--features=bootlace/local"],
            Features::All => &[],
        }
    }
}

/// Whether those of the nearest project do.
fn do_settings_name_a_server() -> bool {
    let here = env::current_dir().unwrap_or_default();
    let mut folders = here.ancestors();
    let project = folders.find(|folder| folder.join("bootstrap.toml").is_file());
    let settings =
        project.and_then(|root| fs::read_to_string(root.join("bootlace.local.toml")).ok());
    settings.unwrap_or_default().lines().any(|line| {
        let code = line.split('#').next().unwrap_or_default();
        code.contains("remote-cache") || code.contains("remote-executor")
    })
}
