//! Shows that each of the suite's checks can fail, with a compiler that does what the test says.

use std::fs;
use std::os::unix::fs::symlink;
use std::path::Path;
use std::process::Command;

use tempfile::{TempDir, tempdir};
use xtask::workspace::Workspace;

/// Prints `one` and `two`, writes `t.lace:9: boom` to standard error, and exits with 3.
const PROGRAM: &str = r#"
@out = constant [8 x i8] c"one\0atwo\0a"
@err = constant [15 x i8] c"t.lace:9: boom\0a"
declare i64 @write(i32, ptr, i64)
define i32 @main() {
  %first = call i64 @write(i32 1, ptr @out, i64 8)
  %second = call i64 @write(i32 2, ptr @err, i64 15)
  %code = add i32 1, 2
  ret i32 %code
}
"#;
const TRUE_OF_PROGRAM: &str = "//@ stdout: one\n//@ stdout: two\n//@ stderr: boom\n//@ exit: 3\n";

struct Suite {
    folder: TempDir,
    compiler: &'static str,
}

impl Suite {
    fn with(compiler: &'static str) -> Self {
        Workspace::prepare().unwrap();
        let folder = tempdir().unwrap();
        let fake = Path::new(env!("CARGO_MANIFEST_DIR")).join("tests/fake-compiler");
        symlink(fake, folder.path().join(compiler)).unwrap();
        Self { folder, compiler }
    }

    fn run(&self, source: &str, flags: &[&str]) -> (Option<i32>, String) {
        fs::write(self.folder.path().join("t.lace"), source).unwrap();
        let output = Command::new(env!("CARGO_BIN_EXE_xtask"))
            .args([
                "suite",
                "t.lace",
                "-O0",
                "--compiler",
                &format!("./{}", self.compiler),
            ])
            .args(flags)
            .current_dir(&self.folder)
            .env(Workspace::TOOLS_BUILT, "1")
            .output()
            .unwrap();
        (
            output.status.code(),
            String::from_utf8([output.stderr, output.stdout].concat()).unwrap(),
        )
    }

    #[track_caller]
    fn passes(&self, source: &str) {
        let (code, output) = self.run(source, &[]);
        assert!(
            code == Some(0) && output.ends_with("\n1 passed, 0 failed\n"),
            "{output}"
        );
    }

    #[track_caller]
    fn fails(&self, source: &str, reason: &str) {
        let (code, output) = self.run(source, &[]);
        assert!(
            code == Some(1) && output.ends_with("\n0 passed, 1 failed\n"),
            "{output}"
        );
        assert!(output.contains(reason), "{output}");
    }

    fn bless(&self, source: &str) -> String {
        let (code, output) = self.run(source, &["--bless"]);
        assert_eq!(code, Some(0), "{output}");
        fs::read_to_string(self.folder.path().join("t.lace")).unwrap()
    }
}

#[test]
fn a_run_is_held_to_its_output_and_exit_code() {
    let suite = Suite::with("lacec");
    let test = format!("{PROGRAM}{TRUE_OF_PROGRAM}");
    suite.passes(&test);
    suite.passes(&format!("\u{feff}{}", test.replace('\n', "\r\n")));
    suite.passes(&test.replace("exit: 3", "exit: nonzero"));
    suite.fails(
        &test.replace("stdout: two", "stdout: too"),
        "-too\n    +two",
    );
    suite.fails(&test.replace("//@ stdout: two\n", ""), "+two");
    suite.fails(
        &test.replace("stdout: two", "stdout-unended: two"),
        "the output differs",
    );
    suite.fails(&test.replace("exit: 3", "exit: 4"), "expected exit code 4");
    suite.fails(&test.replace("//@ exit: 3\n", ""), "expected success");
    suite.fails(
        &test.replace("stderr: boom", "stderr: bang"),
        "no match for `bang`",
    );
    suite.fails(&test.replace("//@ stderr: boom\n", ""), "unexpected stderr");
    // The same test file with other code must not run the program that was built before.
    suite.fails(
        &test.replace("add i32 1, 2", "add i32 2, 2"),
        "expected exit code 3",
    );
}

#[test]
fn a_trap_must_name_the_marked_line() {
    let suite = Suite::with("lacec");
    let marked = |code: &str, mark: &str| {
        PROGRAM.replace(code, &format!("{code}{mark}")) + "//@ stdout: one\n//@ stdout: two\n"
    };
    suite.passes(&marked("ret i32 %code", " //@ trap: boom"));
    suite.passes(&marked("ret i32 %code", "\n//@ trap: boom"));
    suite.fails(
        &marked("ret i32 %code", " //@ trap: bang"),
        "expected `bang` at t.lace:9",
    );
    suite.fails(
        &marked("add i32 1, 2", " //@ trap: boom"),
        "expected `boom` at t.lace:8",
    );
}

#[test]
fn errors_must_match_one_to_one() {
    let suite = Suite::with("lacec");
    suite.passes("! 1:4 no such name //@ error: such\n! 2:1 second\n//@ error 1: sec{{.}}nd\n");
    suite.fails("! 1:4 first //@ error: first\n! 2:1 second\n", "extra, at");
    suite.fails(
        "! 1:4 first //@ error: first\n//@ error: first\n",
        "missing, on line 1",
    );
    suite.fails("! 2:4 first //@ error: first\n", "missing, on line 1");
    suite.fails("! 1:4 first //@ error 5: first\n", "missing, on line 1");
    suite.fails("! 1:4 first //@ error: other\n", "missing, on line 1");
    suite.fails(
        "! 1:4 first //@ error-at: other.lace:1: first\n",
        "missing, on line 1",
    );
    suite.fails("fine //@ error: first\n", "was accepted");
}

#[test]
fn lace0_is_held_to_the_place_alone() {
    let suite = Suite::with("lace0");
    suite.passes("! 1:4 its own words //@ error: first\nmore //@ error: second\n");
    suite.fails("! 2:4 first //@ error: first\n", "at no marked place");
    let (_, output) = suite.run("//@ only: lacec\nfine //@ error: first\n", &[]);
    assert!(output.ends_with("\n0 passed, 0 failed\n"), "{output}");
}

#[test]
fn patterns_match_the_ir_in_order() {
    let suite = Suite::with("lacec");
    let test = |checks: &[&str]| format!("{PROGRAM}//@ no-run\n//@ {}\n", checks.join("\n//@ "));
    let definition = "llvm: [[SUM:%[a-z]+]]  =  add {{i(32|64)}}";
    suite.passes(&test(&[
        definition,
        "llvm-next: ret i32 [[SUM]]",
        "llvm-not: call",
    ]));
    suite.fails(
        &test(&["core: ret i32", "core: add i32"]),
        "no match for `add i32`",
    );
    suite.fails(
        &test(&["llvm: %first", "llvm-next: add"]),
        "no match for `add`",
    );
    suite.fails(
        &test(&["llvm: %first", "llvm-not: call", "llvm: ret"]),
        "must not match",
    );
    suite.fails(
        &test(&["llvm: [[V:%first]]", "llvm: ret i32 [[V]]"]),
        "no match for",
    );
    suite.fails(
        &test(&["llvm: [[NEVER_SET]]"]),
        "`NEVER_SET` is not defined",
    );
    suite.fails("not IR\n//@ no-run\n", "LLVM rejects");
}

#[test]
fn a_directive_that_would_check_nothing_is_an_error() {
    let suite = Suite::with("lacec");
    suite.fails("//@ stdot: one\n", "line 1: unknown directive `stdot`");
    suite.fails(
        "//@ exit: 0\n// stdout: one\n",
        "line 2: a directive starts with `//@`",
    );
    suite.fails(PROGRAM, "no directive");
    suite.fails("//@ only: macos\n", "not `macos`");
    suite.fails(
        "//@ only: windows\n//@ only: aarch64\n",
        "no target is left",
    );
    suite.fails("//@ no-run\n//@ stdout: one\n", "`stdout` has no effect");
    suite.fails("//@ llvm:\n", "empty pattern");
}

#[test]
fn blessing_rewrites_only_the_expectations() {
    let suite = Suite::with("lacec");
    assert_eq!(
        suite.bless(&format!("//@ stdout: old\n//@ stderr: boom{PROGRAM}")),
        format!("//@ stdout: one\n//@ stderr: boom{PROGRAM}//@ stdout: two\n//@ exit: 3\n")
    );
    assert_eq!(
        suite.bless("! 1:1 kept //@ error: ke\n! 2:1 new\nfine //@ error: gone\n"),
        "! 1:1 kept //@ error: ke\n! 2:1 new //@ error: new\nfine\n"
    );
}
