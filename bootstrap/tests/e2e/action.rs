//! The scripts of `action.yml`, with a folder in the place of GitHub's releases.

use std::path::Path;
use std::process::Command;

use crate::machine::has_tools;
use crate::project::{Project, Run};
use crate::release::shell;

const NAME: &str = "bootlace-1.2.3-x86_64-unknown-linux-gnu";
const DOWNLOADS: &str = "../server/owner/bootlace/releases/download/v1.2.3";

/// A toy, beside a release whose program starts the `bootlace` under test.
fn published() -> Option<Project> {
    has_tools(&["curl", "tar", "xargs"]).then(|| {
        let project = Project::toy();
        let program = format!(
            "#!/bin/sh\nexec '{}' \"$@\"\n",
            env!("CARGO_BIN_EXE_bootlace")
        );
        project.write_program(format!("{DOWNLOADS}/{NAME}/bootlace"), &program);
        let pack = format!(
            "tar -czf {NAME}.tar.gz {NAME}; sha256sum {NAME}.tar.gz > {NAME}.tar.gz.sha256"
        );
        shell(&project.path(DOWNLOADS), &pack);
        project.write("../path", "");
        project
    })
}

/// Runs a script as a step of a job that uses the action at `v1.2.3`.
fn step(project: &Project, script: &str, variables: &[(&str, &str)]) -> Run {
    let action = Path::new(env!("CARGO_MANIFEST_DIR")).join("..");
    let added = project.read("../path").replace('\n', ":");
    let path = format!(
        "{added}{}:{}",
        project.outside("bin").display(),
        std::env::var("PATH").unwrap()
    );
    let server = format!("file://{}", project.outside("server").display());
    let mut command = Command::new(action.join("ci/action").join(script));
    command.current_dir(project.root()).env_clear();
    command.env("GITHUB_ACTION_PATH", action).envs([
        ("GITHUB_PATH", project.outside("path")),
        ("GITHUB_STEP_SUMMARY", project.outside("summary")),
        ("RUNNER_TEMP", project.outside("tmp")),
        ("TMPDIR", project.outside("tmp")),
    ]);
    command.envs([
        ("PATH", &*path),
        ("GITHUB_SERVER_URL", &server),
        ("RUNNER_OS", "Linux"),
        ("RUNNER_ARCH", "X64"),
        ("ACTION_REPOSITORY", "owner/bootlace"),
        ("ACTION_REF", "v1.2.3"),
    ]);
    Run::of(command.envs(variables.iter().copied()))
}

fn run(project: &Project, command: &str) -> Run {
    step(project, "run", &[("INPUT_COMMAND", command)])
}

#[test]
fn the_job_gets_the_verdict_and_its_exit_code() {
    let Some(project) = published() else { return };
    step(&project, "install", &[]).exits(0);
    run(&project, "bootstrap --test").exits(0).says("fixpoint");
    assert!(project.read("../summary").contains("Bootlace: fixpoint"));
    project.write("other", "#!/bin/sh\n");
    run(&project, "verify other").exits(1);
    project.write("src/toy.sh", "#!/bin/sh\nexit 1\n");
    run(&project, "bootstrap").exits(3);
}

#[test]
fn the_command_is_split_into_words_and_never_expanded() {
    let Some(project) = published() else { return };
    step(&project, "install", &[]).exits(0);
    run(&project, "bootstrap\n  --trace 'a $(touch x) *.json'\n").exits(0);
    assert!(project.path("a $(touch x) *.json").exists() && !project.path("x").exists());
    run(&project, "bootstrap --trace 'open")
        .exits(2)
        .says("quote");
    run(&project, "").exits(2);
}

#[test]
fn a_missing_or_changed_download_is_not_installed() {
    let Some(project) = published() else { return };
    step(&project, "install", &[("INPUT_VERSION", "9.9.9")])
        .exits(2)
        .says("cannot download");
    shell(&project.path(DOWNLOADS), &format!("echo >> {NAME}.tar.gz"));
    step(&project, "install", &[]).exits(2).says("checksum");
    assert_eq!(project.read("../path"), "");
}

#[test]
fn a_commit_is_built_unless_a_version_is_named() {
    let Some(project) = published() else { return };
    project.write_program("../bin/cargo", "#!/bin/sh\necho \"cargo $*\"; exit 101\n");
    for other in [("ACTION_REF", "0123abc"), ("RUNNER_ARCH", "ARM64")] {
        step(&project, "install", &[other])
            .exits(101)
            .says("cargo install --locked --path bootstrap");
    }
    let version = ("INPUT_VERSION", "v1.2.3");
    step(&project, "install", &[version, ("RUNNER_OS", "macOS")])
        .exits(2)
        .says("x86-64 Linux");
    step(&project, "install", &[version, ("ACTION_REF", "0123abc")]).exits(0);
    run(&project, "--version").exits(0).says("bootlace");
}
