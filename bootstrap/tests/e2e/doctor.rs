//! `doctor` lists all that is missing, not only the first.

use std::process::Command;

use crate::machine::allows;
use crate::project::{Project, Run};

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

#[test]
fn an_error_message_is_not_a_found_tool() {
    let project = Project::toy();
    let scripts = [
        r#"echo "$(no-such-cc --version)""#,
        r#"echo "version $(false)""#,
        "no-such-cc --version 2>&1 || true",
        "ls /no/such/cc || true",
        "echo 'error: cc-9 is too old' >&2; echo cc-14",
        "echo 'cc version 14' >&2",
    ];
    for script in scripts {
        project.add_tables(&format!("[[doctor]]\nname = 'cc'\nrun = '''{script}\n'''"));
    }
    let report = project.run(&["doctor", "--json"]).exits(0).json();
    let checks = report["checks"].as_array().unwrap().iter();
    let found = checks.filter(|check| check["name"] == "cc" && check["found"] == true);
    let details: Vec<_> = found.map(|check| &check["detail"]).collect();
    assert_eq!(details, ["cc-14", "cc version 14"]);
}

#[test]
fn a_build_root_that_cannot_run_programs_is_not_ready() {
    if !allows(
        "unshare -rm mount -t tmpfs none /mnt",
        "no file system can be mounted here",
    ) {
        return;
    }
    let project = Project::toy();
    let script =
        r#"mount -t tmpfs -o noexec,mode=700 none "$1" && exec "$0" doctor --build-root "$1""#;
    let mut command = Command::new("unshare");
    command.args(["-rm", "sh", "-c", script, env!("CARGO_BIN_EXE_bootlace")]);
    Run::of(
        command
            .arg(project.outside("tmp"))
            .current_dir(project.root()),
    )
    .exits(2)
    .says("MISSING  build root: programs cannot be run")
    .says("not ready");
}
