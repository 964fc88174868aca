//! A project in a temporary folder, and runs of `bootlace` on it.

use std::fs;
use std::os::unix::fs::PermissionsExt;
use std::path::{Path, PathBuf};
use std::process::{Child, Command, Output, Stdio};
use std::thread;
use std::time::{Duration, Instant};

use serde_json::Value;
use tempfile::TempDir;

/// A self-hosting compiler from shell to shell: `toy FILE` prints the file without its comments.
pub const TOY_COMPILER: &str = "#!/bin/sh\n# The whole compiler.\ngrep -v '^# ' \"$1\"\n";

/// All of the toy's manifest but its `[[stage]]`.
pub const TOY_HEAD: &str = r#"version = 1
name = "toy"
sources = ["src"]
compiler = "toy"

[[stage0]]
run = 'install src/toy.sh "$out/toy"'
"#;

/// The script by which one toy builds the next.
pub const TOY_BUILD: &str = r#""$compiler" src/toy.sh > "$out/toy"; chmod +x "$out/toy""#;

/// A stage shaped like a real compiler's: translate each unit, assemble each result, and link.
const UNIT_STEPS: &str = r#"
[[stage]]
name = "compile"
each = "src/*.sh"
inputs = ["$input", "$compiler"]
run = '"$compiler" "$input" > "$out/$stem.s"'

[[stage]]
name = "assemble"
each = "$out/*.s"
inputs = ["$input"]
run = 'cat "$input" > "$out/$stem.o"'

[[stage]]
name = "link"
inputs = ["$out/toy.o"]
run = 'install "$out/toy.o" "$out/toy"'
"#;

pub struct Project {
    temporary: TempDir,
}

impl Project {
    /// An empty project. Its path has a space, as users' paths do.
    pub fn new() -> Project {
        let project = Project {
            temporary: tempfile::tempdir().unwrap(),
        };
        for folder in [
            project.root(),
            project.outside("bin"),
            project.outside("tmp"),
        ] {
            fs::create_dir(folder).unwrap();
        }
        project
    }

    /// The toy compiler, which reaches a fixpoint.
    pub fn toy() -> Project {
        Project::toy_with("")
    }

    /// The toy compiler, with more shell commands at the end of its one step, `build`.
    pub fn toy_with(script: &str) -> Project {
        let project = Project::new();
        project.write("src/toy.sh", TOY_COMPILER);
        let step = format!("[[stage]]\nname = \"build\"\nrun = '''\n{TOY_BUILD}\n{script}\n'''\n");
        project.write("bootstrap.toml", format!("{TOY_HEAD}\n{step}"));
        project
    }

    /// The toy compiler with two more units, `a` and `b`, built in three narrowed steps.
    pub fn units() -> Project {
        let project = Project::toy();
        project.write("bootstrap.toml", format!("{TOY_HEAD}{UNIT_STEPS}"));
        project.write("src/a.sh", "# first\necho one\n");
        project.write("src/b.sh", "# second\necho two\n");
        project
    }

    pub fn root(&self) -> PathBuf {
        self.outside("my project")
    }

    pub fn path(&self, path: impl AsRef<Path>) -> PathBuf {
        self.root().join(path)
    }

    /// A path beside the project. `bin` is first on `PATH`, and `tmp` is the temporary folder.
    pub fn outside(&self, path: &str) -> PathBuf {
        self.temporary.path().canonicalize().unwrap().join(path)
    }

    pub fn write(&self, path: impl AsRef<Path>, content: impl AsRef<[u8]>) {
        let path = self.path(path);
        fs::create_dir_all(path.parent().unwrap()).unwrap();
        fs::write(path, content).unwrap();
    }

    pub fn write_program(&self, path: impl AsRef<Path>, content: &str) {
        self.write(&path, content);
        fs::set_permissions(self.path(path), fs::Permissions::from_mode(0o755)).unwrap();
    }

    #[track_caller]
    pub fn read(&self, path: impl AsRef<Path>) -> String {
        fs::read_to_string(self.path(path)).unwrap()
    }

    #[track_caller]
    pub fn replace(&self, path: &str, old: &str, new: &str) {
        let text = self.read(path);
        assert!(text.contains(old), "{path} has no {old:?}");
        self.write(path, text.replace(old, new));
    }

    /// Adds top-level keys to the manifest.
    pub fn add_keys(&self, keys: &str) {
        self.replace(
            "bootstrap.toml",
            "version = 1\n",
            &format!("version = 1\n{keys}\n"),
        );
    }

    /// Adds tables to the end of the manifest.
    pub fn add_tables(&self, tables: &str) {
        self.write(
            "bootstrap.toml",
            self.read("bootstrap.toml") + "\n" + tables + "\n",
        );
    }

    /// `bootlace ARGUMENTS` in the project, with none of this process's environment but `PATH`.
    pub fn command(&self, arguments: &[&str]) -> Command {
        let path = format!(
            "{}:{}",
            self.outside("bin").display(),
            std::env::var("PATH").unwrap()
        );
        let mut command = Command::new(env!("CARGO_BIN_EXE_bootlace"));
        command.args(arguments).current_dir(self.root());
        command
            .env_clear()
            .env("PATH", path)
            .env("TMPDIR", self.outside("tmp"));
        command
            .stdin(Stdio::null())
            .stdout(Stdio::piped())
            .stderr(Stdio::piped());
        command
    }

    pub fn run(&self, arguments: &[&str]) -> Run {
        Run::of(&mut self.command(arguments))
    }

    /// Starts `bootlace bootstrap --json --explain`. [`Run::end_of`] waits for it.
    pub fn start(&self) -> Child {
        self.command(&["bootstrap", "--json", "--explain"])
            .spawn()
            .unwrap()
    }

    /// `bootlace bootstrap --json --explain`
    pub fn bootstrap(&self) -> Run {
        self.run(&["bootstrap", "--json", "--explain"])
    }
}

#[derive(Debug)]
pub struct Run {
    pub code: Option<i32>,
    pub stdout: String,
    pub stderr: String,
}

impl From<Output> for Run {
    fn from(output: Output) -> Run {
        let text = |bytes: &[u8]| String::from_utf8_lossy(bytes).into_owned();
        Run {
            code: output.status.code(),
            stdout: text(&output.stdout),
            stderr: text(&output.stderr),
        }
    }
}

impl Run {
    pub fn end_of(child: Child) -> Run {
        child.wait_with_output().unwrap().into()
    }

    pub fn of(command: &mut Command) -> Run {
        command.output().unwrap().into()
    }

    #[track_caller]
    pub fn exits(self, code: i32) -> Run {
        assert_eq!(self.code, Some(code), "\n{}\n{}", self.stdout, self.stderr);
        self
    }

    /// Asserts that `text` is on one of the two streams.
    #[track_caller]
    pub fn says(self, text: &str) -> Run {
        let (stdout, stderr) = (&self.stdout, &self.stderr);
        assert!(
            stdout.contains(text) || stderr.contains(text),
            "no {text:?} in:\n{stdout}\n{stderr}"
        );
        self
    }

    #[track_caller]
    pub fn json(&self) -> Value {
        serde_json::from_str(&self.stdout)
            .unwrap_or_else(|error| panic!("{error}:\n{}\n{}", self.stdout, self.stderr))
    }

    /// The actions that ran under `--json --explain`, sorted, as in `stage1 compile src/a.c`.
    #[track_caller]
    pub fn ran(&self) -> Vec<String> {
        let name = |entry: &Value| {
            let parts = ["stage", "step", "input"].map(|key| entry["action"][key].as_str());
            parts.into_iter().flatten().collect::<Vec<_>>().join(" ")
        };
        let mut names: Vec<String> = self.json()["explain"]
            .as_array()
            .unwrap()
            .iter()
            .map(name)
            .collect();
        names.sort();
        names
    }

    #[track_caller]
    pub fn does_nothing(self) -> Run {
        assert_eq!(self.ran(), [""; 0], "\n{}", self.stderr);
        self.exits(0)
    }
}

/// The limit is there to end a broken test, and is far beyond what a loaded machine needs.
#[track_caller]
pub fn wait_until(what: &str, condition: impl Fn() -> bool) {
    let started = Instant::now();
    while !condition() {
        assert!(
            started.elapsed() < Duration::from_secs(120),
            "it never happened that {what}"
        );
        thread::sleep(Duration::from_millis(5));
    }
}

/// A point in a script at which an action waits for the test.
pub struct Gate(PathBuf);

impl Gate {
    pub fn new(project: &Project) -> Gate {
        Gate(project.outside("gate"))
    }

    pub fn script(&self) -> String {
        format!(
            "touch {0}.reached; until [ -e {0}.open ]; do sleep 0.01; done",
            self.0.display()
        )
    }

    pub fn wait(&self) {
        wait_until("an action reached the gate", || {
            self.0.with_extension("reached").exists()
        });
    }

    pub fn open(&self) {
        fs::write(self.0.with_extension("open"), "").unwrap();
    }
}
