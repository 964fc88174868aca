//! A compiler that is a script, and that another program loads.

use std::process::Command;

use crate::project::{Project, Run};

/// A compiler of two files that `sh` loads. `sh cc.sh FILE` prints the file without its comments.
pub fn scripted() -> Project {
    let project = Project::new();
    project.write(
        "src/cc.in",
        "# The driver.\n. \"${0%/*}/pass.sh\"\npass \"$1\"\n",
    );
    project.write(
        "src/pass.in",
        "# The one pass.\npass() { grep -v '^# ' \"$1\"; }\n",
    );
    project.write("boot/cc.sh", "grep -v '^# ' \"$1\"\n");
    project.write(
        "bootstrap.toml",
        r#"version = 1
name = "toy"
sources = ["src"]
compiler = "cc.sh"
interpreter = "sh"
seed = "./boot"

[[stage]]
each = "src/*.in"
run = '$interpreter "$compiler" "$input" > "$out/$stem.sh"'
"#,
    );
    project
}

/// The same on an interpreter that `[[setup]]` makes, and that leaves a mark.
fn on_its_own_machine() -> Project {
    let project = scripted();
    project.replace("bootstrap.toml", "\"sh\"", "\"$setup/vm/run -e\"");
    project.write("src/vm", "#!/bin/sh\necho on the vm >&2\nexec sh \"$@\"\n");
    project.add_tables("[[setup]]\nrun = 'install -D src/vm \"$out/vm/run\"'");
    project
}

fn compiles(project: &Project, program: &str) -> Run {
    project.write("input", "# gone\nkept\n");
    let run = Run::of(Command::new(project.path(program)).arg(project.path("input"))).exits(0);
    assert_eq!(run.stdout, "kept\n");
    run
}

#[test]
fn loading_the_compiler_counts_as_running_it() {
    for project in [scripted(), on_its_own_machine()] {
        let report = project.bootstrap().exits(0).json();
        assert_eq!(report["verdict"], "fixpoint");
        project.bootstrap().does_nothing();
    }
}

#[test]
fn copying_the_compiler_does_not() {
    let project = scripted();
    let copy = r#"cp "$compiler" "$TMPDIR"; $interpreter -c 'grep -v "^# " "$0"' "$input""#;
    project.replace(
        "bootstrap.toml",
        r#"'$interpreter "$compiler" "$input" > "$out/$stem.sh"'"#,
        &format!("'''{copy} > \"$out/$stem.sh\"'''"),
    );
    project
        .bootstrap()
        .exits(2)
        .says("without running $compiler");
}

#[test]
fn a_launcher_does_not_take_its_interpreters_name() {
    let project = scripted();
    project.replace("bootstrap.toml", "\"toy\"", "\"sh\"");
    project.run(&["install", "--prefix", "usr"]).exits(0);
    assert!(!project.path("usr/bin/sh").exists());
    compiles(&project, "usr/bin/run-sh");
}

#[test]
fn what_is_installed_runs_without_the_checkout() {
    let project = scripted();
    let report = project
        .run(&["install", "--json", "--prefix", "a prefix"])
        .exits(0)
        .json();
    assert_eq!(
        report["files"],
        serde_json::json!(["bin/toy", "cc.sh", "pass.sh"])
    );
    project.run(&["clean"]).exits(0);
    std::os::unix::fs::symlink(report["compiler"].as_str().unwrap(), project.path("link")).unwrap();
    compiles(&project, "link");
}

#[test]
fn a_release_holds_the_interpreter_that_was_set_up() {
    let project = on_its_own_machine();
    project.add_tables("[dist]\nversion = '1'\nfiles = ['*.sh']");
    let report = project.run(&["dist", "--json"]).exits(0).json();
    let name = report["archives"][0]["name"].as_str().unwrap();
    let archive = format!("dist/{name}");
    project
        .run(&["verify", &archive])
        .exits(0)
        .says("what [[setup]] built");
    project.run(&["clean"]).exits(0);
    Run::of(
        Command::new("tar")
            .args(["xf", &archive])
            .current_dir(project.root()),
    )
    .exits(0);
    compiles(&project, &name.replace(".tar.gz", "/bin/toy")).says("on the vm");

    project
        .run(&["dist", "--target", "other"])
        .exits(2)
        .says("built for this machine");
}

#[test]
fn a_missing_interpreter_is_named_before_anything_runs() {
    let project = scripted();
    project.replace("bootstrap.toml", "\"sh\"", "\"no-such-vm\"");
    project
        .bootstrap()
        .exits(2)
        .says("`no-such-vm` is not on PATH");
    project
        .run(&["doctor"])
        .exits(2)
        .says("MISSING  interpreter");

    let project = on_its_own_machine();
    project.replace("bootstrap.toml", "vm/run -e", "vm/rum");
    project
        .bootstrap()
        .exits(2)
        .says("[[setup]] left no program at $out/vm/rum");
}

#[test]
fn another_seed_need_not_be_executable() {
    let project = scripted();
    project.write("other.sh", "sed '/^# /d' \"$1\"\n");
    project.run(&["bootstrap", "--stage0", "other.sh"]).exits(0);
    assert!(project.read(".bootlace/stage0/cc.sh").starts_with("sed"));
}
