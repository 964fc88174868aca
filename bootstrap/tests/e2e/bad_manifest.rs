//! Each fault of a manifest gets its place, its cause and the likely fix.

use crate::project::{Project, TOY_BUILD};

/// Asserts that the run is refused at the line that holds `culprit`.
#[track_caller]
fn refuses(project: &Project, culprit: &str, cause: &str, fix: &str) {
    let line = project
        .read("bootstrap.toml")
        .lines()
        .position(|line| line.contains(culprit))
        .unwrap()
        + 1;
    let run = project
        .run(&["bootstrap"])
        .exits(2)
        .says(&format!("bootstrap.toml:{line}:"))
        .says(cause);
    let help = run.stderr.lines().find(|line| line.starts_with("help: "));
    assert!(
        help.is_some_and(|help| help.contains(fix)),
        "{}",
        run.stderr
    );
}

#[track_caller]
fn refuses_edit(old: &str, new: &str, cause: &str, fix: &str) {
    let project = Project::units();
    project.replace("bootstrap.toml", old, new);
    refuses(&project, new.lines().last().unwrap(), cause, fix);
}

#[track_caller]
fn refuses_key(key: &str, cause: &str, fix: &str) {
    refuses_edit("version = 1", &format!("version = 1\n{key}"), cause, fix);
}

#[track_caller]
fn refuses_tables(tables: &str, cause: &str, fix: &str) {
    let project = Project::units();
    project.add_tables(tables);
    refuses(&project, tables.lines().last().unwrap(), cause, fix);
}

#[test]
fn a_misspelt_key() {
    refuses_edit(
        "sources =",
        "source =",
        "unknown key `source`",
        "did you mean `sources`?",
    );
    refuses_edit(
        "inputs = [\"$input\"]",
        "input = []",
        "unknown key `input`",
        "did you mean `inputs`?",
    );
    refuses_key(
        "flavour = 1",
        "unknown key `flavour`",
        "version, name, sources",
    );
    refuses_key(
        "tools = [{ comand = 'cc' }]",
        "unknown key `comand`",
        "did you mean `command`?",
    );
    refuses_key(
        "variables.x = { defualt = '' }",
        "unknown key `defualt`",
        "did you mean `default`?",
    );
}

#[test]
fn a_missing_key_or_a_wrong_shape() {
    refuses_tables("[[test]]", "`run` is missing", "add it");
    refuses_edit(
        "[[stage0]]",
        "[stage0]",
        "must be a list",
        "double brackets",
    );
    refuses_edit("[\"src\"]", "\"src\"", "must be a list", "[\"a\", \"b\"]");
    refuses_key("timeout = '10m'", "whole number", "without quotes");
    refuses_key("timeout =\u{a0}10", "", "non-breaking space");
    refuses_key("seed = “cc”", "", "curly quotes");
    refuses_key("timeout = 0", "time-out of 0", "seconds");
    refuses_edit(
        "version = 1",
        "version = 2 # with keys unknown here",
        "format version 2",
        "newer bootlace",
    );
}

#[test]
fn text_that_is_not_toml() {
    let project = Project::toy();
    project.add_keys("tools = [cc]");
    project
        .run(&["bootstrap"])
        .exits(2)
        .says("bootstrap.toml:2:10")
        .says("| tools = [cc]\n  |          ^");
    project.write("bootstrap.toml", b"version = 1\nname = 'caf\xe9'");
    project
        .run(&["bootstrap"])
        .exits(2)
        .says("bootstrap.toml:2:12")
        .says("save the file as UTF-8");
}

#[test]
fn a_missing_tool() {
    refuses_key(
        "tools = ['no-such-cc']",
        "`no-such-cc` is not on PATH",
        "install it",
    );
    refuses_key(
        "tools = ['lib/gone.a']",
        "lib/gone.a does not exist",
        "correct the path",
    );
    refuses_key(
        "tools = [{ command = 'echo oh no >&2; false' }]",
        "failed: oh no",
        "install",
    );
    refuses_key(
        "tools = [{ located-by = 'true' }]",
        "printed no path",
        "one to a line",
    );
    refuses_key("tools = ['$llvm']", "`$llvm` has no value", "[variables]");
    refuses_key(
        "seed = 'no-such-cc'",
        "`no-such-cc` is not on PATH",
        "install it",
    );
}

#[test]
fn a_glob_that_matches_nothing() {
    refuses_edit(
        "[\"src\"]",
        "[\"src\", \"lib/*.c\"]",
        "`lib/*.c` matches nothing",
        "spelling",
    );
    refuses_edit(
        "\"src/*.sh\"",
        "\"src/*.c\"",
        "`src/*.c` matches nothing in stage 1",
        "`sources`",
    );
    refuses_edit(
        "\"$out/*.s\"",
        "\"$out/*.ll\"",
        "`$out/*.ll` matches nothing",
        "an earlier step",
    );
    refuses_edit(
        "[\"$input\"]",
        "[\"$input\", \"$prev/lib\"]",
        "`$prev/lib` matches nothing",
        "stage 0 too",
    );
    refuses_edit(
        "\"src/*.sh\"",
        "\"src/[.sh\"",
        "not a valid glob",
        "brackets",
    );
}

#[test]
fn a_path_that_leaves_the_project() {
    refuses_edit(
        "[\"src\"]",
        "[\"src\", \"../bin\"]",
        "`../bin` leaves the project",
        "relative path",
    );
    refuses_edit(
        "[\"src\"]",
        "[\"/etc\"]",
        "`/etc` leaves the project",
        "relative path",
    );
    refuses_edit(
        "\"$out/*.s\"",
        "\"$out/../*.s\"",
        "leaves the project",
        "relative path",
    );
    refuses_edit(
        "compiler = \"toy\"",
        "compiler = \"../toy\"",
        "not a path below `$out`",
        "bin/cc",
    );
    refuses_tables(
        "[[stage]]\nrun = 'ln -s $prev/toy $out/old'",
        "a link that leaves $out",
        "copy the file",
    );
    refuses_tables(
        "[[stage]]\nrun = 'ln -s ../src $out/old'",
        "a link that leaves $out",
        "copy the file",
    );
}

#[test]
fn a_stage_that_leaves_no_compiler() {
    let cases = [
        (
            "mv $out/toy $out/toy2",
            "stage 1 left no compiler at $out/toy",
            "it left toy2",
        ),
        ("chmod -x $out/toy", "is not executable", "chmod +x"),
        (
            "ln -sf /bin/cat $out/toy",
            "a link that leaves $out",
            "copy the program",
        ),
    ];
    for (script, cause, fix) in cases {
        refuses(&Project::toy_with(script), "compiler = ", cause, fix);
    }
    let project = Project::toy();
    project.replace("bootstrap.toml", TOY_BUILD, "true");
    refuses(
        &project,
        "compiler = ",
        "left no compiler",
        "it left nothing",
    );
    refuses_tables(
        "[[stage]]\nrun = 'rm -r $out'",
        "removed the folder $out",
        "leave the folder",
    );
}

#[test]
fn two_actions_that_write_one_file() {
    let cause =
        "two actions write $out/x: `stage 1: step-4 src/a.sh` and `stage 1: step-4 src/b.sh`";
    for script in [
        "touch $out/x",
        "[ $stem = a ] && touch $out/x || mkdir -p $out/x/y",
    ] {
        refuses_tables(
            &format!("[[stage]]\neach = 'src/*.sh'\nrun = '{script}'"),
            cause,
            "$stem",
        );
    }
    refuses_tables(
        "[[stage]]\neach = 'src/*.sh'\nrun = 'echo $stem >> $out/a.o'",
        "two actions write $out/a.o",
        "$stem",
    );
    refuses_tables(
        "[[stage]]\ninputs = []\nrun = 'touch $out/a.o'",
        "`stage 1: assemble $out/a.s` and",
        "`inputs`",
    );
}

#[test]
fn steps_that_ask_for_what_they_cannot_have() {
    refuses_tables(
        "[[stage0]]\nrun = 'true'\ninputs = ['$prev']",
        "stage 0 has no `$prev`",
        "remove",
    );
    refuses_tables(
        "[[stage]]\nrun = 'true'\ninputs = ['$input']",
        "needs a step with `each`",
        "add `each`",
    );
    refuses_tables(
        "[[stage]]\nrun = 'true'\nname = 'link'",
        "two steps are named `link`",
        "rename",
    );
}

#[test]
fn faulty_variables_and_overrides() {
    refuses_key(
        "variables.out = 'x'",
        "`out` is set by bootlace",
        "another name",
    );
    refuses_key(
        "variables.c-flags = 'x'",
        "cannot be the name of a variable",
        "letters",
    );
    refuses_key(
        "pass = ['HOME']",
        "`HOME` is set by bootlace",
        "another name",
    );
    refuses_tables(
        "[[override]]\nstage = 3",
        "only stages 0 and 1",
        "built alike",
    );
    refuses_tables("[[override]]", "no condition", "add `stage`");
    refuses_tables(
        "[variables]\nopt = ''\n[[override]]\nstage = 1\nvariables.otp = ''",
        "no variable `otp`",
        "`opt`",
    );
}

#[test]
fn a_misspelt_key_in_the_long_form_of_a_variable_is_placed() {
    let project = Project::new();
    project.write("bootstrap.toml", "[variables.x]\ndefault = ''\nhlep = ''");
    project
        .run(&["bootstrap"])
        .exits(2)
        .says("bootstrap.toml:3:1")
        .says("did you mean `help`?");
}
