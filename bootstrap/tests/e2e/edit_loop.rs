//! `build` and `run`.

use crate::interpreter::scripted;
use crate::project::Project;

#[test]
fn build_stops_at_its_stage_and_the_proof_goes_on_from_there() {
    let project = Project::toy();
    project.add_tables("[[test]]\nrun = '\"$compiler\" src/toy.sh'");
    let run = project.run(&["build", "--json", "--explain"]).exits(0);
    assert_eq!(run.ran(), ["stage0 step-1", "stage1 build"]);
    assert!(run.json().get("verdict").is_none());
    let run = project.run(&["build", "--stage", "2", "--test", "--json", "--explain"]);
    assert_eq!(run.exits(0).ran(), ["stage2 build", "test step-1"]);
    assert_eq!(project.bootstrap().exits(0).ran(), ["stage3 build"]);
}

#[test]
fn run_gives_a_command_the_compiler_of_the_sources_as_they_are() {
    let project = Project::toy();
    project.write("input", "# gone\nkept\n");
    assert_eq!(
        project.run(&["run", "toy", "input"]).exits(0).stdout,
        "kept\n"
    );
    project.replace("src/toy.sh", "grep", "echo edited >&2; grep");
    let script = r#""$compiler" input; echo "$prev"; exit 7"#;
    project
        .run(&["run", "--stage", "2", "sh", "-c", script])
        .exits(7)
        .says("edited")
        .says("stage2\n");
    project
        .run(&["run", "no-such-program"])
        .exits(2)
        .says("cannot run no-such-program");
}

#[test]
fn run_starts_an_interpreted_compiler_and_holds_no_lock() {
    let project = scripted();
    project.write("input", "# gone\nkept\n");
    assert_eq!(
        project.run(&["run", "toy", "input"]).exits(0).stdout,
        "kept\n"
    );
    project
        .run(&["run", env!("CARGO_BIN_EXE_bootlace"), "bootstrap"])
        .exits(0);
}
