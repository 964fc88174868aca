//! `install` puts the proven compiler under a prefix, and touches nothing else there.

use std::fs;

use crate::project::Project;
use crate::release::{releasable, shell};

#[test]
fn the_installed_compiler_works_without_the_checkout() {
    let project = releasable();
    project
        .run(&["install", "--prefix", "../my prefix"])
        .exits(0)
        .says("my prefix/toy");
    fs::remove_dir_all(project.root()).unwrap();
    let prefix = project.outside("my prefix");
    assert_eq!(
        shell(&prefix, "./toy lib/link; ls -A"),
        "library\nlib\nshare\ntoy\n"
    );
}

#[test]
fn installing_again_removes_only_its_own_stale_files() {
    let project = releasable();
    project.write("bootlace.local.toml", "prefix = \"../prefix\"\n");
    project.write("src/old.txt", "old\n");
    project.write("src/edited.txt", "old\n");
    project.run(&["install"]).exits(0);
    shell(
        &project.root(),
        "rm src/{old,edited}.txt; cd ../prefix/lib; echo mine | tee edited.txt mine.txt",
    );
    project.run(&["install"]).exits(0);
    assert_eq!(
        shell(&project.outside("prefix/lib"), "ls"),
        "edited.txt\ngröße a.txt\nlink\nmine.txt\n"
    );
}

#[test]
fn only_a_proven_compiler_is_installed() {
    let project = Project::toy_with("date +%N > \"$out/stamp\"");
    project.run(&["install"]).exits(2).says("--prefix");
    project
        .run(&["install", "--prefix", "../prefix"])
        .exits(1)
        .says("stamp");
    assert!(!project.outside("prefix").exists());
    project.replace("bootstrap.toml", "date +%N", "true");
    project.run(&["install", "--prefix", "../prefix"]).exits(0);
    assert_eq!(shell(&project.outside("prefix"), "ls"), "share\ntoy\n");
}

#[test]
fn the_manifest_can_add_to_an_installation() {
    let project = releasable();
    project.add_tables(r#"after-install = 'cp LICENSE "$prefix/terms"'"#);
    project.run(&["install", "--prefix", "../prefix"]).exits(0);
    assert_eq!(project.read("../prefix/terms"), "terms\n");
    project.replace("bootstrap.toml", "cp LICENSE", "cp MISSING");
    project
        .run(&["install", "--prefix", "../prefix"])
        .exits(3)
        .says("MISSING");
}
