//! A seed that is checked in.

use crate::interpreter::scripted;
use crate::project::Project;
use crate::seeds::seeded;

#[test]
fn promoting_makes_the_check_pass_until_the_source_changes() {
    let project = scripted();
    let old = project.read("boot/cc.sh");
    let run = project.run(&["promote", "--check"]).exits(1);
    run.says("cc.sh: differs")
        .says("pass.sh: only in stage 2")
        .says("stale: boot is not");
    assert_eq!(project.read("boot/cc.sh"), old);

    project.run(&["promote"]).exits(0).says("promoted");
    assert_eq!(
        project.read("boot/pass.sh"),
        project.read(".bootlace/stage2/pass.sh")
    );
    assert_eq!(project.read(".bootlace/replaced-seed/cc.sh"), old);
    assert_eq!(
        project
            .run(&["promote", "--check", "--json"])
            .exits(0)
            .json()["verdict"],
        "current"
    );

    project.replace("src/pass.in", "grep", "command grep");
    project
        .run(&["promote", "--check"])
        .exits(1)
        .says("pass.sh: differs");
}

#[test]
fn a_current_seed_is_verified_only_from_another() {
    let project = scripted();
    project.write("other.sh", "sed '/^# /d' \"$1\"\n");
    project.run(&["promote"]).exits(0);
    project
        .run(&["verify", "boot"])
        .exits(2)
        .says("cannot vouch for itself")
        .says("promote --check");
    project
        .run(&["verify", "boot", "--stage0", "other.sh"])
        .exits(0);
}

#[test]
fn no_file_is_removed_or_touched_that_the_stage_lacks() {
    let project = scripted();
    project.write("boot/README", "mine");
    project
        .run(&["promote"])
        .exits(1)
        .says("README: only in the seed");
    project.replace(
        "bootstrap.toml",
        "\"./boot\"",
        "{ path = 'boot', files = ['*.sh'] }",
    );
    project.run(&["promote", "--check"]).exits(0);
    assert_eq!(project.read("boot/README"), "mine");
}

#[test]
fn an_unproven_compiler_is_not_promoted() {
    let project = scripted();
    project.add_tables("[[stage]]\nrun = 'echo $RANDOM$RANDOM > \"$out/noise\"'");
    project
        .run(&["promote"])
        .exits(1)
        .says("nothing was promoted");
    assert!(!project.path("boot/pass.sh").exists());
    Project::toy()
        .run(&["promote"])
        .exits(2)
        .says("not a file or a folder of the project");
}

#[test]
fn the_first_seed_comes_from_another_compiler() {
    let project = seeded("'boot/toy'");
    project.run(&["promote", "--stage0", "old-toy"]).exits(0);
    project
        .run(&["promote", "--check"])
        .exits(0)
        .says("current: boot/toy");
}
