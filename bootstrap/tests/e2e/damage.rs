//! Whatever happens to `.bootlace/` or to the disk, the next run is right.

use std::fs;
use std::path::{Path, PathBuf};
use std::process::Command;

use serde_json::Value;
use walkdir::WalkDir;

use crate::machine::{allows, has_tools};
use crate::project::{Project, Run};

/// Every file of the finished stages, with its content.
pub fn stages(project: &Project) -> Vec<(PathBuf, Vec<u8>)> {
    let folders = (0..=3).map(|stage| project.path(format!(".bootlace/stage{stage}")));
    let read = |path: PathBuf| {
        (
            path.strip_prefix(project.root()).unwrap().to_owned(),
            fs::read(&path).unwrap(),
        )
    };
    folders
        .flat_map(|folder| files_in(&folder))
        .map(read)
        .collect()
}

fn files_in(folder: &Path) -> Vec<PathBuf> {
    let found = WalkDir::new(folder).into_iter().map(Result::unwrap);
    let mut files: Vec<PathBuf> = found
        .filter(|found| found.file_type().is_file())
        .map(|found| found.into_path())
        .collect();
    files.sort();
    files
}

fn digests(run: &Run) -> Vec<Value> {
    run.json()["stages"]
        .as_array()
        .unwrap()
        .iter()
        .map(|stage| stage["digest"].clone())
        .collect()
}

fn survives_in_every_file(damage: impl Fn(&Path)) {
    let project = Project::units();
    let expected = (digests(&project.bootstrap().exits(0)), stages(&project));
    let files = files_in(&project.path(".bootlace"));
    assert!(files.len() > 30, "{files:?}");
    for file in files.iter().filter(|file| file.exists()) {
        damage(file);
        // Without a stage to write, nothing would read the store's files.
        if file.starts_with(project.path(".bootlace/store")) {
            fs::remove_dir_all(project.path(".bootlace/stage2")).unwrap();
        }
        assert_eq!(
            (digests(&project.bootstrap().exits(0)), stages(&project)),
            expected,
            "{file:?}"
        );
    }
    project.bootstrap().does_nothing();
}

#[test]
fn any_file_may_be_altered_in_place() {
    survives_in_every_file(|file| {
        let mtime = fs::metadata(file).unwrap().modified().unwrap();
        let mut bytes = fs::read(file).unwrap();
        bytes
            .iter_mut()
            .skip(3)
            .step_by(97)
            .for_each(|byte| *byte ^= 1);
        fs::write(file, bytes).unwrap();
        fs::File::open(file).unwrap().set_modified(mtime).unwrap();
    });
}

#[test]
fn any_file_may_be_truncated() {
    survives_in_every_file(|file| {
        let bytes = fs::read(file).unwrap();
        fs::write(file, &bytes[..bytes.len() / 2]).unwrap();
    });
}

#[test]
fn any_file_may_be_deleted() {
    survives_in_every_file(|file| fs::remove_file(file).unwrap());
}

#[test]
fn a_record_altered_to_name_another_stored_file_is_dropped() {
    let project = Project::units();
    project.bootstrap().exits(0);
    let [one, two] =
        ["echo one\n", "echo two\n"].map(|content| bootlace::Digest::of(content).to_string());
    project.replace(".bootlace/store/bootlace-v1/results", &one, &two);
    project.bootstrap().exits(0);
    assert_eq!(project.read(".bootlace/stage2/a.o"), "echo one\n");
}

#[test]
fn a_damaged_store_never_feeds_an_action() {
    let project = Project::units();
    project.bootstrap().exits(0);
    for file in files_in(&project.path(".bootlace/store/bootlace-v1/files")) {
        fs::write(file, "#!/bin/sh\necho wrong\n").unwrap();
    }
    project.replace("bootstrap.toml", "cat \"$input\"", "cat -- \"$input\"");
    project
        .bootstrap()
        .exits(0)
        .says("rebuilding what is missing");
    assert_eq!(project.read(".bootlace/stage3/b.o"), "echo two\n");
}

#[test]
fn strangers_in_a_stage_are_removed() {
    let project = Project::units();
    project.bootstrap().exits(0);
    let expected = stages(&project);
    project.write(".bootlace/stage2/deep/er/stranger", "");
    fs::remove_file(project.path(".bootlace/stage2/a.o")).unwrap();
    project.write(".bootlace/stage2/a.o/inside", "");
    project.bootstrap().does_nothing();
    assert_eq!(stages(&project), expected);
    assert!(!project.path(".bootlace/stage2/deep").exists());
}

/// The disk grows by a page from one run to the next, so that it fills at each write in turn.
#[test]
#[ignore = "mounts a small disk in a namespace of its own"]
fn a_full_disk_fails_the_run_and_spoils_nothing() {
    if !has_tools(&["unshare", "mount"])
        || !allows(
            "unshare --map-root-user --mount true",
            "user namespaces are not allowed",
        )
    {
        return;
    }
    let in_namespace = |script: &str| {
        let mut command = Command::new("unshare");
        command.args(["--map-root-user", "--mount", "bash", "-ec", script]);
        command
    };
    // The last command ignores a failed write, as many programs do.
    let project = Project::toy_with("head -c 100000 /dev/zero > $out/big || true");
    let script = r#"
        mkdir ../disk; mount -t tmpfs -o mode=700 none ../disk; cp -R . ../disk/project; cd ../disk/project
        run() { "$0" bootstrap --build-root ../root >/dev/null 2>&1; }
        for pages in $(seq 4 3 220); do
            rm -rf .bootlace
            mount -o remount,size=$((pages * 4))k ..
            run && echo passed || echo "failed with $?"
            mount -o remount,size=10m ..
            run
            for stage in 1 2 3; do [ "$(wc -c < .bootlace/stage$stage/big)" = 100000 ]; done
        done"#;
    let run = Run::of(
        in_namespace(script)
            .arg(env!("CARGO_BIN_EXE_bootlace"))
            .current_dir(project.root()),
    );
    let run = run.exits(0).says("failed with 2").says("passed");
    assert!(
        run.stdout
            .lines()
            .all(|line| ["passed", "failed with 2", "failed with 3"].contains(&line)),
        "{}",
        run.stdout
    );
}
