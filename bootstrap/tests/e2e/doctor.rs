//! `doctor` lists all that is missing, not only the first.

use crate::project::Project;

#[test]
fn a_sound_project_is_ready_and_nothing_is_built() {
    let project = Project::toy();
    project.add_keys("tools = [\"$filter\"]");
    project.add_tables(
        r#"[variables]
filter = "grep"
[[doctor]]
name = "the filter"
run = 'echo "$filter"; echo "two lines"'
[[doctor]]
name = "an emulator"
run = "false"
help = "install one""#,
    );
    let run = project.run(&["doctor", "--set", "filter=sed"]).exits(0);
    let run = run
        .says("/sed (")
        .says("filter = sed")
        .says("found    the filter: sed, two lines");
    run.says("absent   an emulator")
        .says("help: install one")
        .says("\nready to bootstrap");
    assert!(!project.path(".bootlace/stage0").exists());
}

#[test]
fn every_missing_tool_is_named() {
    let project = Project::toy();
    project
        .add_keys("tools = [\"no-such-as\", \"grep\", { command = \"echo too old >&2; false\" }]");
    let report = project.run(&["doctor", "--json"]).exits(2).json();
    assert_eq!(report["ready"], false);
    let checks = report["checks"].as_array().unwrap();
    let missing: Vec<_> = checks
        .iter()
        .filter(|check| check["required"] == true && check["found"] == false)
        .collect();
    assert_eq!(missing.len(), 2, "{missing:?}");
    assert_eq!(missing[0]["name"], "no-such-as");
    assert!(missing[0]["help"].as_str().unwrap().contains("install it"));
    assert!(
        missing[1]["detail"]
            .as_str()
            .unwrap()
            .contains("failed: too old")
    );
}

#[test]
fn a_folder_without_a_manifest_is_told_how_to_get_one() {
    Project::new()
        .run(&["doctor"])
        .exits(2)
        .says("MISSING  manifest")
        .says("bootlace init");
}
