//! Seeds that are stage 0 themselves: a program, an archive, or an older revision.

use std::process::Command;

use serde_json::Value;

use crate::machine::has_tools;
use crate::project::{Project, Run, TOY_BUILD, TOY_COMPILER};

/// The toy compiler without `[[stage0]]`.
pub fn seeded(seed: &str) -> Project {
    let project = Project::new();
    project.write("src/toy.sh", TOY_COMPILER);
    set_seed(&project, seed);
    let old = "#!/bin/sh\n[ \"$1\" != --version ] || exec echo toy-2 1.4.2\nsed '/^# /d' \"$1\"\n";
    project.write_program(project.outside("bin/old-toy"), old);
    project
}

fn set_seed(project: &Project, seed: &str) {
    let head = "version = 1\nname = 'toy'\nsources = ['src']\ncompiler = 'toy'";
    project.write(
        "bootstrap.toml",
        format!("{head}\nseed = {seed}\n[[stage]]\nrun = '{TOY_BUILD}'\n"),
    );
}

pub fn shell(project: &Project, script: &str) -> String {
    let mut command = Command::new("sh");
    for (name, value) in [("NAME", "A"), ("EMAIL", "a@example.org")] {
        command
            .env(format!("GIT_AUTHOR_{name}"), value)
            .env(format!("GIT_COMMITTER_{name}"), value);
    }
    let run = Run::of(command.args(["-ec", script]).current_dir(project.root()));
    run.exits(0).stdout.trim().to_owned()
}

fn names(report: &Value) -> Vec<&Value> {
    report["seeds"]
        .as_array()
        .unwrap()
        .iter()
        .map(|link| &link["name"])
        .collect()
}

#[test]
fn without_steps_stage_0_is_the_seed() {
    let project = seeded("'old-toy'");
    assert_eq!(project.bootstrap().exits(0).ran().len(), 3);
    project.bootstrap().does_nothing();
    project.write_program(project.outside("bin/old-toy"), "#!/bin/sh\nexit 1\n");
    project.bootstrap().exits(3).says("stage 1");

    project.write_program("other", "#!/bin/sh\nawk '!/^# /' \"$1\"\n");
    shell(&project, "cp .bootlace/stage2/toy given");
    project
        .run(&["verify", "given", "--stage0", "other"])
        .exits(0);
    project
        .run(&["verify", "given", "--stage0", "given"])
        .exits(2)
        .says("cannot vouch for itself");
}

#[test]
fn a_seed_of_the_wrong_version_fails_before_anything_is_built() {
    let project = seeded("{ path = 'old-toy', version = '>=1.5, <2' }");
    project.add_tables("[[setup]]\nrun = 'touch \"$out/vm\"'");
    let message = "old-toy is version 1.4.2, and this source needs >=1.5, <2";
    assert_eq!(project.bootstrap().exits(2).says(message).ran(), [""; 0]);
    project
        .run(&["doctor"])
        .exits(2)
        .says("MISSING  seed")
        .says(message);
    project
        .run(&["bootstrap", "--stage0", "old-toy"])
        .exits(0)
        .says("tried all the same");

    set_seed(&project, "{ path = 'old-toy', version = '1.4' }");
    project.run(&["doctor"]).exits(0).says("version 1.4.2");
    set_seed(
        &project,
        "{ path = 'old-toy', version = '1.4', version-command = 'echo new' }",
    );
    project.bootstrap().exits(2).says("printed no version");
}

#[test]
fn an_archive_is_a_seed_only_with_its_pinned_bytes() {
    if !has_tools(&["tar", "sha256sum", "curl"]) {
        return;
    }
    let project = seeded("'old-toy'");
    let pack = "mkdir -p toy-1/bin; cp ../bin/old-toy toy-1/bin; tar czf ../old.tgz toy-1; sha256sum < ../old.tgz";
    let digest = shell(&project, pack)[..64].to_owned();
    let url = format!("file://{}", project.outside("old.tgz").display());
    for source in ["../old.tgz", &url] {
        let seed = |digest: &str| {
            format!("{{ archive = '{source}', sha256 = '{digest}', compiler = 'bin/old-toy' }}")
        };
        set_seed(&project, &seed(&"0".repeat(64)));
        project
            .bootstrap()
            .exits(2)
            .says(&format!("has the SHA-256 {digest}"));
        set_seed(&project, &seed(&digest.to_uppercase()));
        project.run(&["clean"]).exits(0);
        let report = project.bootstrap().exits(0).json();
        assert_eq!(report["seeds"][0]["digest"], *digest);
    }
    shell(&project, "rm ../old.tgz; cp .bootlace/stage2/toy given");
    project
        .run(&["verify", "given"])
        .exits(0)
        .says(&format!("the seed archive {url}"));
    project
        .run(&["verify", "toy-1/bin/old-toy"])
        .exits(2)
        .says("cannot vouch for itself");
}

#[test]
fn stage_0_steps_get_a_fetched_seed_as_a_program() {
    let project = seeded("''");
    set_seed(
        &project,
        &format!(
            "{{ path = '{}', compiler = 'old-toy' }}",
            project.outside("bin").display()
        ),
    );
    project.add_tables(
        "[[stage0]]\nrun = '\"$seed\" src/toy.sh > \"$out/toy\"; chmod +x \"$out/toy\"'",
    );
    assert_eq!(project.bootstrap().exits(0).ran().len(), 4);
    project.bootstrap().does_nothing();
}

/// Each version teaches the compiler a kind of comment, which the next one's source then uses.
fn with_history() -> Project {
    let project = seeded("'old-toy'");
    let source = |comment: &str, known: &str| {
        format!("#!/bin/sh\n{comment} ) a comment\ngrep -v '^[{known}] ' \"$1\"\n")
    };
    project.write("src/toy.sh", source("#", "#%"));
    shell(
        &project,
        "git init -q; git add .; git commit -qm one; git tag v1",
    );
    project.write("src/toy.sh", source("%", "#%@"));
    set_seed(&project, "{ revision = 'HEAD~1' }");
    shell(&project, "git commit -qam two; git tag -am two v2");
    project.write("src/toy.sh", source("@", "#%@"));
    set_seed(&project, "{ revision = 'v2' }");
    project
}

#[test]
fn a_chain_of_revisions_builds_a_source_that_the_first_seed_cannot() {
    if !has_tools(&["git"]) {
        return;
    }
    let project = with_history();
    project.run(&["bootstrap", "--stage0", "old-toy"]).exits(3);
    let run = project.bootstrap().exits(0);
    assert_eq!(run.ran().len(), 9);
    assert_eq!(names(&run.json()), ["v2", "HEAD~1"]);
    project.bootstrap().does_nothing();

    shell(&project, "cp .bootlace/stage2/toy given");
    let run = project
        .run(&["verify", "given", "--json", "--explain"])
        .exits(0);
    assert_eq!(run.ran().len(), 9);
    let oldest = shell(&project, "git rev-parse v1");
    project
        .run(&["verify", "given"])
        .exits(0)
        .says(&format!("commit {oldest}"))
        .says("bin/old-toy");
}

#[test]
fn a_revision_that_is_no_seed_is_named() {
    if !has_tools(&["git"]) {
        return;
    }
    let project = with_history();
    set_seed(&project, "{ revision = 'v9' }");
    project.bootstrap().exits(2).says("no revision `v9`");
    project.run(&["doctor"]).exits(2).says("no revision `v9`");

    shell(&project, "git commit -qam nine; git tag v9");
    project.bootstrap().exits(2).says("is its own seed");

    set_seed(&project, "{ revision = 'v2' }");
    project.add_tables("[[stage]]\nrun = 'echo $RANDOM$RANDOM > \"$out/noise\"'");
    shell(
        &project,
        "git commit -qam noisy; git tag noisy; git rm -q bootstrap.toml; git commit -qm bare",
    );
    set_seed(&project, "{ revision = 'noisy' }");
    project
        .bootstrap()
        .exits(2)
        .says("`noisy`")
        .says("does not rebuild itself");
    set_seed(&project, "{ revision = 'HEAD' }");
    project
        .bootstrap()
        .exits(2)
        .says("it has no bootstrap.toml");
}

#[test]
fn a_bad_seed_table_is_placed_and_explained() {
    for (seed, message) in [
        ("{ revison = 'v1' }", "did you mean `revision`?"),
        ("{ revision = 'v1', path = 'cc' }", "exactly one of"),
        ("{ archive = 'a.tgz' }", "needs its `sha256`"),
        ("{ archive = 'a.tgz', sha256 = 'abc' }", "is not a SHA-256"),
        (
            "{ path = 'cc', version = 'new' }",
            "is not a range of versions",
        ),
        (
            "{ path = 'src', files = ['*.sh'] }",
            "the seed has no `toy`",
        ),
    ] {
        seeded(seed)
            .run(&["bootstrap"])
            .exits(2)
            .says(message)
            .says("bootstrap.toml:5:");
    }
}
