//! What `[[setup]]` builds once.

use crate::project::Project;

fn with_runtime() -> Project {
    let project = Project::toy_with(r#"wc -l < "$setup/runtime.o" > "$out/lines""#);
    project.write("src/runtime", "one\n");
    project.add_tables(
        "[[setup]]\ninputs = ['src/runtime']\nrun = 'cp src/runtime \"$out/runtime.o\"'",
    );
    project
}

#[test]
fn it_is_built_once_and_listed_apart_from_the_stages() {
    let project = with_runtime();
    let run = project.bootstrap().exits(0);
    assert_eq!(run.ran()[..2], ["setup step-1", "stage0 step-1"]);
    assert_eq!(run.json()["setup"]["ran"], 1);
    assert_eq!(run.json()["stages"].as_array().unwrap().len(), 4);
    project.bootstrap().does_nothing();

    project.replace("src/toy.sh", "whole", "entire");
    assert_eq!(project.bootstrap().exits(0).json()["setup"]["ran"], 0);
    project.write("src/runtime", "one\ntwo\n");
    project.bootstrap().exits(0);
    assert_eq!(project.read(".bootlace/stage2/lines").trim(), "2");
}

#[test]
fn a_step_with_inputs_sees_it_too_unless_they_narrow_it() {
    let project = with_runtime();
    project.add_tables("[[setup]]\nrun = 'touch \"$out/other\"'");
    project.add_tables("[[stage]]\ninputs = []\nrun = 'ls \"$setup\" > \"$out/all\"'");
    project
        .add_tables("[[stage]]\ninputs = ['$setup/other']\nrun = 'ls \"$setup\" > \"$out/some\"'");
    project.bootstrap().exits(0);
    assert_eq!(project.read(".bootlace/stage2/all"), "other\nruntime.o\n");
    assert_eq!(project.read(".bootlace/stage2/some"), "other\n");
}

#[test]
fn a_release_takes_the_files_of_it_that_are_named() {
    let project = with_runtime();
    project.add_tables("[dist]\nversion = '1'\nfiles = ['toy', '$setup/*.o']");
    project.run(&["install", "--prefix", "prefix"]).exits(0);
    assert_eq!(project.read("prefix/runtime.o"), "one\n");
    project.replace("bootstrap.toml", "*.o", "*.a");
    project
        .run(&["install", "--prefix", "prefix"])
        .exits(2)
        .says("matches nothing in $setup");
}

#[test]
fn a_manifests_own_variables_win_over_the_built_in_ones() {
    let project = Project::toy_with(r#"echo "$setup $interpreter" > "$out/said""#);
    project.add_keys("interpreter = 'sh'");
    project.add_tables(
        "[variables]\nsetup = 'my'\ninterpreter = 'own'\n[[setup]]\nrun = 'touch \"$out/vm\"'",
    );
    project.bootstrap().exits(0);
    assert_eq!(project.read(".bootlace/stage2/said"), "my own\n");
}

#[test]
fn one_that_leaves_nothing_is_an_error() {
    let project = Project::toy();
    project.add_tables("[[setup]]\nrun = 'touch vm'");
    project
        .bootstrap()
        .exits(2)
        .says("[[setup]] left nothing in $out");
}
