//! The driver: commands, flags, exit codes, and the tools that it runs.

use std::fs;

use xtask::platform::available;

use crate::project::{LACEC, Project};

const ECHO: &str = r#"
import std.io
import std.process
fn main() -> int {
    for argument in process.args()[1..] { io.println(argument) }
    3
}
"#;
const BROKEN: &str = "fn main() { missing() }\n";

#[test]
fn run_passes_on_arguments_and_the_exit_code_and_leaves_nothing() {
    let project = Project::with("a \"b\".lace", ECHO);
    project.write("tmp \\\"/keep", "");
    let outcome = project.run_with(r#"lacec run 'a "b".lace' -- 'x y' --json -o"#, |command| {
        command.env("TMPDIR", project.path("tmp \\\""))
    });
    assert_eq!(outcome.code, Some(3), "{outcome:?}");
    assert_eq!(outcome.stdout, "x y\n--json\n-o\n");
    assert_eq!(project.list("tmp \\\""), ["keep"]);
}

#[test]
fn build_names_the_program_after_its_source_and_is_reproducible() {
    let [first, second] = ["-j1", "-j 4"].map(|jobs| {
        let project = Project::with("echo.lace", ECHO);
        let line = format!("lacec build echo.lace -g {jobs}");
        project.run(&line).success();
        assert_eq!(project.run("./echo hi").stdout, "hi\n");
        fs::read(project.path("echo")).unwrap()
    });
    assert!(first == second);
}

#[test]
fn a_bad_program_exits_1_and_leaves_no_output() {
    let project = Project::with("a.lace", BROKEN);
    for line in [
        "check a.lace",
        "run a.lace",
        "build a.lace -o a",
        "emit a.lace -o a.ll",
        "emit a.lace --units units",
    ] {
        let outcome = project.run(&format!("lacec {line}"));
        outcome.fails(1, "a.lace:1:13: error: ");
        assert_eq!(project.list("."), ["a.lace"]);
    }
}

#[test]
fn bad_usage_exits_2_and_says_what_is_wrong() {
    let project = Project::with("a.lace", ECHO);
    for (line, message) in [
        ("", "no command"),
        ("compile a.lace", "unknown command `compile`"),
        ("check", "`check` needs a source file"),
        ("check a.lace b.lace", "`b.lace` follows `a.lace`"),
        ("check b.lace", "cannot read b.lace"),
        ("check .", "it is a folder"),
        ("check a.lace --sorce L0", "did you mean `--source`?"),
        ("check a.lace -x", "unknown flag `-x`"),
        ("check a.lace -o a", "`-o` does not apply to `check`"),
        ("check a.lace --source L7", "unknown language `L7`"),
        ("check a.lace --target z80", "unknown target `z80`"),
        ("check a.lace --runner", "`--runner` is for phy programs"),
        ("check a.lace --json=", "takes no value"),
        ("check a.lace --root nowhere", "nowhere has no `stdlib`"),
        ("check a.lace -- x", "only `run` takes arguments"),
        ("run a.lace x", "arguments follow `--`"),
        ("run a.lace --target x86_64-pc-windows-gnu", "cannot run"),
        ("build a.lace -O4", "unknown level `-O4`"),
        ("build a.lace -j 0", "`-j` needs a number"),
        ("build a.lace -o", "`-o` needs a value"),
        ("build a.lace -o ./a.lace", "would overwrite the source"),
        ("build a.lace --llvm absent", "cannot find absent"),
        ("build a.lace -lm --cc absent", "cannot find absent"),
        ("emit a.lace -o a.lace", "would overwrite the source"),
        ("emit a.lace -o no/a.ll", "cannot write no/a.ll"),
        ("emit a.lace -o /dev/full", "no space left"),
        ("emit a.lace --ir bitcode --units u", "for LLVM IR only"),
        ("build a.lace --lib -lm", "`--lib` links nothing"),
        ("run a.lace --lib", "`--lib` does not apply to `run`"),
        ("check a.lace -I absent", "absent, which is no folder"),
        ("fmt", "`fmt` needs a file or a folder"),
        ("fmt a.lace absent", "cannot read absent"),
        ("emit a.lace --ir asm", "unknown IR `asm`"),
        ("emit a.lace -o a.ll --units u", "exclude each other"),
    ] {
        project.run(&format!("lacec {line}")).fails(2, message);
    }
    assert_eq!(project.list("."), ["a.lace"]);
    assert_eq!(project.read("a.lace"), ECHO);
}

#[test]
fn json_is_one_document_on_standard_output() {
    let project = Project::with("bad.lace", BROKEN);
    project.write("good.lace", ECHO);
    let good = project.run("lacec check good.lace --json");
    assert_eq!(good.success(), "{\"errors\": []}\n");
    for (line, code, start) in [
        (
            "check bad.lace",
            1,
            r#""file": "bad.lace", "line": 1, "column": 13,"#,
        ),
        ("check --bogus", 2, r#""message": "unknown flag"#),
    ] {
        let outcome = project.run(&format!("lacec {line} --json"));
        assert_eq!((outcome.code, outcome.stderr.as_str()), (Some(code), ""));
        let start = format!("{{\"errors\": [{{{start}");
        assert!(outcome.stdout.starts_with(&start), "{outcome:?}");
    }
}

#[test]
fn help_lists_what_the_manual_does_and_the_version_is_the_workspaces() {
    let project = Project::with("a.lace", ECHO);
    let version = format!("lacec {}\n", env!("CARGO_PKG_VERSION"));
    assert_eq!(project.run("lacec --version").success(), version);

    let manual = include_str!("../../../docs/lacec.md");
    let help = project.run("lacec build --help").success();
    let flags = regex_lite::Regex::new(r" (--[a-z]+|-[A-Za-z])").unwrap();
    for flag in flags.captures_iter(&help) {
        assert!(manual.contains(&format!("`{}", &flag[1])), "{}", &flag[1]);
    }
}

#[test]
fn the_library_is_found_beside_an_installed_compiler() {
    let project = Project::with("a.lace", ECHO);
    project.write("prefix/lib/lace/keep", "");
    project.write("prefix/bin/keep", "");
    let copy = format!("cp {:?} prefix/bin/lacec", *LACEC);
    project.run(&copy).success();
    let check = || {
        let line = "./prefix/bin/lacec check a.lace";
        project.run_with(line, |command| command.env_remove("LACE_ROOT"))
    };
    check().fails(2, "prefix/lib/lace has no `stdlib`");
    let link = r#"sh -c 'ln -s "$LACE_ROOT/stdlib" "$LACE_ROOT/runtime" prefix/lib/lace'"#;
    project.run(link).success();
    check().success();
}

#[test]
fn a_missing_old_or_failing_llvm_is_named() {
    let project = Project::with("a.lace", ECHO);
    let build = || {
        project.run_with("lacec build a.lace", |command| {
            command
                .env_remove("LACE_LLVM")
                .env("PATH", project.path("bin"))
        })
    };
    let install = |name: &str, version: u32| {
        let script = format!("echo Debian clang version {version}.0.6\nexit $(($# > 1))");
        project.write_script(name, &script);
    };
    build().fails(2, "install lace-llvm");
    install("bin/clang", 14);
    build().fails(2, "bin/clang is clang 14, which is too old");
    install("bin/clang-21", 21);
    build().fails(1, "bin/clang-21 ended with exit status 1");
    assert_eq!(project.list("."), ["a.lace", "bin"]);
}

#[test]
fn objects_and_libraries_are_linked() {
    if !available("cc").unwrap() {
        return;
    }
    let source = "extern fn answer() -> i32\nfn main() -> int { answer() as int }\n";
    let project = Project::with("a.lace", source);
    project.write("answer.c", "int answer(void) { return 42; }\n");
    project.run("cc -c answer.c").success();
    project.write("lib/keep", "");
    project.run("ar rc lib/libanswer.a answer.o").success();
    for inputs in ["answer.o", "-L lib -lanswer"] {
        let outcome = project.run(&format!("lacec run a.lace {inputs}"));
        assert_eq!(outcome.code, Some(42), "{outcome:?}");
    }
    project.run("lacec build a.lace").fails(1, "cannot link a");
    assert!(!project.path("a").exists());
}
