//! The differ, on files that real tools made.

mod archives;
mod binaries;
mod bytecode;
mod converters;
mod damage;
mod limits;
mod listings;
mod pairs;
mod plain;

#[path = "../e2e/machine.rs"]
#[allow(dead_code)]
mod machine;

use std::fs;
use std::process::Command;

use bootlace::diff::{self, Diff, FileDiff};
use tempfile::TempDir;

use damage::{damage_is_survived, rounds, survived};

/// A folder to make files in.
struct Bench(TempDir);

impl Bench {
    /// Nothing if a tool is missing, which is a failure in CI.
    fn with(tools: &[&str]) -> Option<Self> {
        machine::has_tools(tools).then(Self::new)
    }

    fn new() -> Self {
        Self(TempDir::new().unwrap())
    }

    fn path(&self, name: &str) -> std::path::PathBuf {
        self.0.path().join(name)
    }

    fn write(&self, name: &str, contents: impl AsRef<[u8]>) {
        fs::create_dir_all(self.path(name).parent().unwrap()).unwrap();
        fs::write(self.path(name), contents).unwrap();
    }

    fn try_run(&self, script: &str) -> std::process::Output {
        let mut bash = Command::new("bash");
        bash.args(["-ec", script]).current_dir(&self.0);
        bash.output().unwrap()
    }

    fn run(&self, script: &str) {
        let output = self.try_run(script);
        assert!(
            output.status.success(),
            "{script}: {}",
            String::from_utf8_lossy(&output.stderr)
        );
    }

    fn diff(&self, left: &str, right: &str) -> Diff {
        let diff = diff::compare(&self.path(left), &self.path(right)).unwrap();
        println!("{diff:#}");
        diff
    }

    fn file_diff(&self, left: &str, right: &str) -> FileDiff {
        let mut files = self.diff(left, right).files;
        assert_eq!(files.len(), 1);
        files.remove(0)
    }

    /// Builds `m.c` from each source with one command, which must leave `out`.
    fn built_from(&self, left: &str, right: &str, command: &str) -> FileDiff {
        println!("== {command}");
        for (side, source) in [("left", left), ("right", right)] {
            self.write("m.c", source);
            self.run(&format!("{command}; mv out {side}"));
        }
        self.file_diff("left", "right")
    }
}

fn names(file: &FileDiff) -> Vec<&str> {
    file.items.iter().map(|item| item.name.as_str()).collect()
}

/// The changed lines of the first item, on each side.
fn changes(file: &FileDiff) -> (String, String) {
    let rows = || file.items[0].excerpt.iter().filter(|row| row.changed);
    (
        rows().filter_map(|row| row.left.clone()).collect(),
        rows().filter_map(|row| row.right.clone()).collect(),
    )
}

const PRELUDE: &str = "int puts(const char *); int counter;
    int scale(int), greet(int), pick(int);\n";
const SCALE: &str = "__attribute__((noinline)) int scale(int x) { return x * 1234 + counter; }\n";
const LONGER_SCALE: &str = "__attribute__((noinline)) int scale(int x) {
    return (x * 4321 + counter) / (x | 5) + counter % (x | 9); }\n";
const GREET: &str = "__attribute__((noinline)) int greet(int x) {
    for (int i = 0; i < x; i++) puts(\"hello there\"); return scale(x) + 1; }\n";
const PICK: &str = "__attribute__((noinline)) int pick(int x) { switch (x) {
    case 0: return puts(\"zero\") + 1; case 1: return greet(3) + 2; case 2: return scale(9) * 3;
    case 3: return counter; case 4: return puts(\"four\") - 1; case 5: return greet(x) ^ 7; } return 0; }\n";
const MAIN: &str = "int (*table[])(int) = { scale, greet, pick };
    int main(int count, char **words) { return table[count](count); }\n";

fn program(functions: [&str; 3]) -> String {
    format!("{PRELUDE}{}{MAIN}", functions.concat())
}

fn class(emitted: &str) -> String {
    format!(
        "class G {{ static final long BIG = 1L << 40; int emit(int x) {{ return {emitted}; }}
           @Deprecated String keep(int n) throws Exception {{
             try {{ Runnable r = () -> emit(n); r.run(); }} catch (Error e) {{ return \"caught \" + e; }}
             for (int i = 0; i < n; i++) switch (i) {{ case 1: return \"one\"; case 9: i++; }}
             return null; }} }}"
    )
}

/// Growing the first function shifts all the others, and swapping two moves them.
fn names_only_what_changed(bench: &Bench, command: &str) {
    let original = program([SCALE, GREET, PICK]);
    let grown = bench.built_from(&original, &program([LONGER_SCALE, GREET, PICK]), command);
    let unexplained = grown.items.iter().filter(|item| item.only.is_empty());
    let unexplained: Vec<_> = unexplained
        .map(|item| (item.kind, item.name.trim_start_matches('_')))
        .collect();
    assert_eq!(unexplained, [(diff::ItemKind::Function, "scale")]);
    assert_eq!(grown.only, []);

    let swapped = bench.built_from(&original, &program([PICK, GREET, SCALE]), command);
    assert!(
        [swapped.only, swapped.hints]
            .concat()
            .contains(&diff::Nature::Order)
    );
    assert!(
        swapped
            .items
            .iter()
            .all(|item| item.kind != diff::ItemKind::Function)
    );
    assert!(swapped.moved > 0);
}
