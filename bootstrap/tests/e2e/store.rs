//! The store's folder, its size limit, and `clean`.

use std::fs;

use walkdir::WalkDir;

use crate::project::{Project, Run};

fn store_size(project: &Project) -> u64 {
    let found = WalkDir::new(project.path(".bootlace/store"))
        .into_iter()
        .map(|found| found.unwrap().metadata().unwrap());
    found
        .filter(|file| file.is_file())
        .map(|file| file.len())
        .sum()
}

fn toy_with_ballast(kilobytes: u32) -> Project {
    let project = Project::toy_with(&format!(
        "{{ cat src/note; head -c {kilobytes}K /dev/zero; }} > $out/ballast"
    ));
    project.write("bootlace.local.toml", "store-limit-mb = 1");
    project.write("src/note", "");
    project
}

#[test]
fn the_oldest_results_go_when_the_store_is_over_its_limit() {
    let project = toy_with_ballast(200);
    for edit in 0..10 {
        project.write("src/note", edit.to_string());
        project.bootstrap().exits(0);
        assert!(store_size(&project) <= 1 << 20);
    }
    project.bootstrap().does_nothing();
    project.write("src/note", "8");
    project.bootstrap().does_nothing();
    project.write("src/note", "0");
    assert_eq!(project.bootstrap().exits(0).ran().len(), 4);
}

#[test]
fn a_run_larger_than_the_limit_succeeds_and_says_so() {
    let project = toy_with_ballast(2000);
    for _ in 0..2 {
        project.bootstrap().exits(0).says("raise `store-limit-mb`");
        assert!(store_size(&project) <= 1 << 20);
    }
}

#[test]
fn a_store_that_was_carried_elsewhere_serves_another_checkout() {
    let (first, second) = (Project::units(), Project::units());
    first.run(&["bootstrap", "--store", "../saved"]).exits(0);
    assert!(!first.path(".bootlace/store").exists());
    fs::rename(first.outside("saved"), second.outside("restored")).unwrap();
    second.write("bootlace.local.toml", "store = '../restored'");
    Run::of(
        second
            .command(&["bootstrap", "--json", "--explain"])
            .env("TMPDIR", first.outside("tmp")),
    )
    .does_nothing();
    assert_eq!(second.read(".bootlace/stage2/a.o"), "echo one\n");
}

#[test]
fn clean_frees_what_is_the_engines_and_nothing_else() {
    let project = Project::toy();
    project.write("bootlace.local.toml", "store = 'shared'");
    let others = [
        "shared/v1/notes.txt",
        "shared/bootlace-v2/results",
        "bootlace.local.toml",
        "src/toy.sh",
    ];
    others[..2]
        .iter()
        .for_each(|file| project.write(file, "not ours"));
    project.bootstrap().exits(0);
    assert!(project.run(&["clean", "--json"]).exits(0).json()["freed_bytes"].as_u64() > Some(0));
    assert!(
        !project.path(".bootlace/stage2").exists() && !project.path("shared/bootlace-v1").exists()
    );
    assert!(others.iter().all(|file| project.path(file).exists()));
    assert_eq!(project.bootstrap().exits(0).ran().len(), 4);
}
