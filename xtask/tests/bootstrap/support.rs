use std::collections::BTreeMap;
use std::fs;
use std::path::{Path, PathBuf};
use std::process::Command;
use std::sync::LazyLock;

use serde_json::Value;
use tempfile::TempDir;
use xtask::source_copy::SourceCopy;
use xtask::workspace::Workspace;

/// The checkout, with its stages built.
pub static WORKSPACE: LazyLock<Workspace> = LazyLock::new(|| {
    let workspace = Workspace::prepare().unwrap();
    workspace.bootstrap().unwrap();
    workspace
});

/// A copy of the source that shares the checkout's store, so that only what a test changes is built.
pub struct Sandbox {
    pub copy: SourceCopy<'static>,
    pub folder: TempDir,
}

impl Sandbox {
    pub fn new() -> Self {
        let folder = tempfile::tempdir().unwrap();
        Self {
            copy: SourceCopy::new(&WORKSPACE, folder.path()).unwrap(),
            folder,
        }
    }

    pub fn bootlace(&self, arguments: &[&str]) -> Command {
        let mut command = self.copy.bootlace(arguments);
        command
            .arg("--store")
            .arg(WORKSPACE.root.join(".bootlace/store"));
        command
    }

    #[track_caller]
    pub fn report(&self, arguments: &[&str], code: i32) -> Value {
        let (stdout, _) = run(self.bootlace(arguments).args(["--json", "--explain"]), code);
        serde_json::from_str(&stdout).unwrap()
    }

    pub fn path(&self, path: &str) -> PathBuf {
        self.copy.root.join(path)
    }
}

/// Standard output and standard error, from a command that must exit with `code`.
#[track_caller]
pub fn run(command: &mut Command, code: i32) -> (String, String) {
    let output = command.output().unwrap();
    let [stdout, stderr] =
        [output.stdout, output.stderr].map(|bytes| String::from_utf8_lossy(&bytes).into_owned());
    assert_eq!(
        output.status.code(),
        Some(code),
        "{command:?}\n{stdout}\n{stderr}"
    );
    (stdout, stderr)
}

/// The text of each `.ll` file in `folder`, by name.
pub fn units(folder: &Path) -> BTreeMap<String, Vec<u8>> {
    let names = fs::read_dir(folder)
        .unwrap()
        .map(|file| file.unwrap().file_name().into_string().unwrap());
    names
        .filter(|name| name.ends_with(".ll"))
        .map(|name| (name.clone(), fs::read(folder.join(name)).unwrap()))
        .collect()
}
