//! Variables whose value a command prints.

use crate::machine::has_tools;
use crate::project::Project;
use crate::seeds::shell;

fn stamped(command: &str) -> Project {
    let project = Project::toy_with(r#"echo "$tag" > "$out/VERSION""#);
    project.add_tables(&format!(
        "[dist]\nversion = '1'\nfiles = ['**']\n[variables]\ntag = {{ command = '{command}' }}"
    ));
    project
}

#[test]
fn the_command_runs_once_for_all_stages() {
    let project = stamped("echo . >> runs; wc -l < runs");
    project.bootstrap().exits(0);
    assert_eq!(project.read(".bootlace/stage2/VERSION").trim(), "1");
    project.run(&["bootstrap", "--set", "tag=mine"]).exits(0);
    assert_eq!(project.read(".bootlace/stage2/VERSION"), "mine\n");
    assert_eq!(project.read("runs"), ".\n");
}

#[test]
fn a_command_that_fails_gives_no_value() {
    let project = stamped("echo no tags >&2; false");
    project
        .bootstrap()
        .exits(2)
        .says("the variable `tag` failed: no tags")
        .says("--set tag=");
    project.run(&["doctor"]).exits(2).says("MISSING  variables");
}

#[test]
fn a_release_is_verified_without_git() {
    if !has_tools(&["git", "tar"]) {
        return;
    }
    let project = stamped("git describe --tags");
    shell(
        &project,
        "git init -q; git add .; git commit -qm one; git tag v1.0",
    );
    let report = project.run(&["dist", "--json"]).exits(0).json();
    let archive = format!("dist/{}", report["archives"][0]["name"].as_str().unwrap());
    assert!(
        project
            .read("dist/toy-1.intoto.json")
            .contains(r#""tag": "v1.0""#)
    );
    shell(&project, "rm -rf .git; tar xf dist/toy-1-source.tar.gz");

    let verify = |manifest: &str| {
        let run = project.run(&["verify", &archive, "--json", "--manifest", manifest]);
        run.exits(0).json()["caveats"].to_string()
    };
    assert!(!verify("toy-1").contains("tag"));
    assert!(verify(".").contains("its value is the provenance's"));
}
