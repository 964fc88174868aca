//! The command line. The language itself is tested by the suite in `compiler/tests`.

use std::fs;
use std::path::Path;
use std::process::{Command, Output};

use tempfile::{TempDir, tempdir};

const ROOT: &str = concat!(env!("CARGO_MANIFEST_DIR"), "/../..");
const MAIN: &str = "import shapes\nfn main() -> int { shapes.twice(shapes.sides()) }\n";
const SHAPES: &str = "pub fn sides() -> int { 2 + 2 }\npub fn twice[T](value: T) -> T { value * \
    2 }\npub fn unused() {}\n";

fn project(main: impl AsRef<[u8]>) -> TempDir {
    let folder = tempdir().unwrap();
    fs::create_dir(folder.path().join("shapes")).unwrap();
    fs::write(folder.path().join("main.lace"), main).unwrap();
    fs::write(folder.path().join("shapes/square.lace"), SHAPES).unwrap();
    fs::write(
        folder.path().join("shapes/.#square.lace"),
        "an editor's lock",
    )
    .unwrap();
    folder
}

fn lace0(folder: &Path, line: &str) -> Output {
    let mut command = Command::new(env!("CARGO_BIN_EXE_lace0"));
    command
        .args(line.split(' '))
        .current_dir(folder)
        .env("LACE_ROOT", ROOT)
        .output()
        .unwrap()
}

/// Runs a command that must succeed, and reads a file that it writes.
fn emitted(folder: &TempDir, line: &str, file: &str) -> String {
    let output = lace0(folder.path(), line);
    assert!(output.status.success(), "{output:?}");
    fs::read_to_string(folder.path().join(file)).unwrap()
}

fn failure(folder: &TempDir, line: &str, code: i32) -> String {
    let output = lace0(folder.path(), line);
    assert_eq!(output.status.code(), Some(code), "{output:?}");
    String::from_utf8(output.stderr).unwrap()
}

#[test]
fn a_unit_depends_only_on_what_it_uses() {
    let (line, unit) = (
        "emit main.lace --units out/units",
        "out/units/shapes.square.ll",
    );
    let other = format!("fn first() -> u8 {{ shapes.twice(\"text\"[0]) }}\n{MAIN}");
    assert_eq!(
        emitted(&project(MAIN), line, unit),
        emitted(&project(other), line, unit)
    );
}

#[test]
fn an_instance_lies_in_the_unit_that_uses_it() {
    let folder = project(MAIN);
    let main = emitted(&folder, "emit main.lace --units .", "main.ll");
    let definition = main
        .lines()
        .find(|line| line.starts_with("define") && line.contains("twice[int]"));
    assert!(
        definition.is_some_and(|line| line.contains("linkonce_odr") && line.contains("comdat"))
    );
    assert!(folder.path().join("std.fmt.text.ll").exists());
}

#[test]
fn a_whole_program_holds_only_what_it_reaches() {
    let ir = emitted(&project(MAIN), "emit main.lace -o out.ll", "out.ll");
    assert!(ir.contains("shapes:sides") && !ir.contains("shapes:unused"));
}

#[test]
fn an_error_shows_its_line_and_leaves_no_output() {
    let folder = project("fn main() {\r\n\t_ = [\"é\", missing]\r\n}\r\n");
    let expected =
        "main.lace:2:12: error: `missing` is not defined\n\t_ = [\"é\", missing]\n\t          ^\n";
    assert_eq!(failure(&folder, "emit main.lace -o out", 1), expected);
    assert_eq!(failure(&folder, "emit main.lace --units out", 1), expected);
    assert!(!folder.path().join("out").exists());
}

#[test]
fn bytes_that_are_not_text_have_a_place() {
    let error = failure(
        &project(b"fn main() {}\n// caf\xe9\n"),
        "check main.lace",
        1,
    );
    assert!(
        error.starts_with("main.lace:2:7: error: the source is not valid UTF-8"),
        "{error}"
    );
}

#[test]
fn a_failed_write_removes_the_other_units() {
    let folder = project(MAIN);
    fs::create_dir_all(folder.path().join("out/shapes.square.ll")).unwrap();
    assert!(failure(&folder, "emit main.lace --units out", 1).contains("cannot write"));
    assert!(!folder.path().join("out/main.ll").exists());
}

#[test]
fn the_flag_chooses_the_library_before_the_variable() {
    let error = failure(&project(MAIN), "check main.lace --root elsewhere", 1);
    assert!(error.contains("elsewhere/runtime/support.lace"), "{error}");
}

#[test]
fn bad_usage_exits_with_2() {
    let folder = project(MAIN);
    for line in [
        "emit main.lace",
        "emit main.lace -o a --units b",
        "check",
        "build main.lace",
    ] {
        failure(&folder, line, 2);
    }
}
