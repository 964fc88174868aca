//! The checkout, and the Rust tools built from it.

use std::env;
use std::ffi::{OsStr, OsString};
use std::iter;
use std::path::{Path, PathBuf};
use std::process::Command;
use std::sync::Mutex;

use anyhow::{Context, Result, ensure};
use xshell::{Shell, cmd};

use crate::features::Features;
use crate::host;

pub struct Workspace {
    pub root: PathBuf,
    /// The folder of `bootlace`, `lace0` and `lace-llvm`.
    pub tools: PathBuf,
    /// The caller's `PATH`, behind the tools.
    pub path: OsString,
}

impl Workspace {
    /// Set for the tests, which must not have cargo replace a tool while another test runs it.
    pub const TOOLS_BUILT: &str = "XTASK_TOOLS_BUILT";

    /// Checks the host, and brings the tools up to date.
    pub fn prepare() -> Result<Self> {
        Self::prepare_with(Features::Everyday)
    }

    /// The same, with at least these features in the engine.
    pub fn prepare_with(features: Features) -> Result<Self> {
        host::check()?;
        Self::prepare_on_any_host(features)
    }

    pub fn prepare_on_any_host(features: Features) -> Result<Self> {
        let workspace = Self::locate()?;
        static BUILT: Mutex<Option<Features>> = Mutex::new(None);
        let mut built = BUILT.lock().unwrap();
        if *built < Some(features) && env::var_os(Self::TOOLS_BUILT).is_none() {
            let features = features.max(Features::built_in(&workspace.tools));
            workspace.build_tools(features.flags())?;
            features.note_as_built_in(&workspace.tools)?;
            *built = Some(features);
        }
        Ok(workspace)
    }

    pub(crate) fn locate() -> Result<Self> {
        // Cargo sets this at run time too, which stays right when the checkout has moved.
        let package =
            env::var_os("CARGO_MANIFEST_DIR").unwrap_or(env!("CARGO_MANIFEST_DIR").into());
        let root = Path::new(&package)
            .parent()
            .context("xtask is in no workspace")?
            .to_owned();
        let mut tools = env::current_exe()?;
        tools.pop();
        if tools.ends_with("deps") {
            tools.pop();
        }
        let inherited = env::var_os("PATH").unwrap_or_default();
        let path = env::join_paths(iter::once(tools.clone()).chain(env::split_paths(&inherited)))
            .with_context(|| format!("cannot put {} on PATH", tools.display()))?;
        Ok(Self { root, tools, path })
    }

    fn build_tools(&self, features: &[&str]) -> Result<()> {
        let (shell, cargo) = (self.shell()?, cargo());
        // Cargo's progress is welcome in the long first build, and noise after it.
        let quiet = self.tools.join("bootlace").exists().then_some("--quiet");
        // With the whole workspace selected, features match `cargo test`'s and nothing is built twice.
        let build = cmd!(
            shell,
            "{cargo} build --workspace --bin bootlace --bin lace0 --bin lace-llvm {features...} {quiet...}"
        );
        build.quiet().run().context("cannot build the Rust tools")
    }

    /// A shell in the checkout, with the tools on `PATH`.
    pub fn shell(&self) -> Result<Shell> {
        let shell = Shell::new()?;
        shell.change_dir(&self.root);
        shell.set_var("PATH", &self.path);
        Ok(shell)
    }

    /// A command of that shell, for a test that gives it streams or a time limit.
    pub fn command(&self, program: impl AsRef<OsStr>) -> Command {
        let shell = self.shell().expect("there is a working directory");
        shell.cmd(program.as_ref()).into()
    }

    /// Brings the stages up to date, and returns stage 2's `lacec`.
    pub fn bootstrap(&self) -> Result<PathBuf> {
        let shell = self.shell()?;
        let output = cmd!(shell, "bootlace bootstrap").ignore_status().output()?;
        ensure!(
            output.status.success(),
            "the bootstrap failed:\n{}{}",
            String::from_utf8_lossy(&output.stderr),
            String::from_utf8_lossy(&output.stdout)
        );
        Ok(self.stage_compiler("stage2"))
    }

    pub fn stage_compiler(&self, stage: &str) -> PathBuf {
        self.root.join(".bootlace").join(stage).join("bin/lacec")
    }

    /// The program that turns IR into objects.
    pub fn llvm(&self) -> PathBuf {
        host::installed_llvm().map_or_else(|| self.tools.join("lace-llvm"), PathBuf::from)
    }

    /// A folder for `purpose` among cargo's outputs.
    pub fn scratch(&self, purpose: &str) -> PathBuf {
        self.tools.with_file_name(purpose)
    }
}

pub fn cargo() -> OsString {
    env::var_os("CARGO").unwrap_or("cargo".into())
}
