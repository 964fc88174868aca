//! `verify` and `--stage0`, against a seed that hides a mark in every compiler that it builds.

use bootlace::Digest;

use crate::project::{Project, TOY_COMPILER};
use crate::tcc::tcc_example;

/// It adds its last line, which is this same trick, to whatever it compiles.
const MARKED_SEED: &str =
    "#!/bin/sh\ngrep -v '^# ' \"$1\"\ngrep 'harmless m[a]rk' \"$0\" # harmless mark\n";

/// A toy whose stage 0 is built by `$seed`. The seeds `clean` and `marked` are on `PATH`.
fn seeded() -> Project {
    let project = Project::toy();
    project.add_keys(r#"seed = "clean""#);
    project.replace(
        "bootstrap.toml",
        r#"install src/toy.sh "$out/toy""#,
        r#""$seed" src/toy.sh > "$out/toy"; echo ": seeded" >> "$out/toy"; chmod +x "$out/toy""#,
    );
    project.write_program(
        project.outside("bin/clean"),
        "#!/bin/sh\nsed '/^# /d' \"$1\"\n",
    );
    project.write_program(project.outside("bin/marked"), MARKED_SEED);
    project
}

/// Bootstraps, and copies the compiler to `released`.
fn release(project: &Project, arguments: &[&str]) -> String {
    project
        .run(&[&["bootstrap"], arguments].concat())
        .exits(0)
        .says("fixpoint");
    let compiler = project.read(".bootlace/stage2/toy");
    project.write_program("released", &compiler);
    compiler
}

fn shell(project: &Project, script: &str) {
    let mut bash = std::process::Command::new("bash");
    assert!(
        bash.args(["-ec", script])
            .current_dir(project.root())
            .status()
            .unwrap()
            .success()
    );
}

#[test]
fn an_honest_compiler_is_verified_with_the_digests_of_what_was_trusted() {
    let project = seeded();
    let compiler = release(&project, &[]);
    project.write("downloaded", &compiler);
    let seed = Digest::of(project.read(project.outside("bin/clean")));
    let run = project.run(&["verify", "downloaded"]).exits(0);
    run.says("verified: ")
        .says(&seed.to_string())
        .says(&Digest::of(project.read("bootstrap.toml")).to_string())
        .says(&Digest::of(compiler).to_string());

    let run = project
        .run(&["verify", "released", "--json", "--explain"])
        .exits(0);
    assert_eq!(run.ran().len(), 4, "every stage is built again");
    assert_eq!(run.json()["verdict"], "verified");
}

#[test]
fn a_marked_compiler_reaches_a_fixpoint_and_is_rejected() {
    let project = seeded();
    assert!(release(&project, &["--stage0", "marked"]).contains("harmless mark"));
    project
        .run(&["verify", "released"])
        .exits(1)
        .says("mismatch: ")
        .says("harmless mark");
    // The stages and the cache of the marked bootstrap lie right there, and are not used.
    project.run(&["verify", ".bootlace/stage2/toy"]).exits(1);
    project.run(&["verify", ".bootlace/stage2"]).exits(1);
    assert!(
        project
            .read(".bootlace/stage2/toy")
            .contains("harmless mark")
    );
}

#[test]
fn a_compiler_cannot_vouch_for_itself() {
    let project = seeded();
    release(&project, &["--stage0", "marked"]);
    shell(
        &project,
        "cp released copy; tar czf own.tar.gz -C .bootlace stage2",
    );
    for seed in ["released", "copy", ".bootlace/stage2", "own.tar.gz"] {
        project
            .run(&["verify", "released", "--stage0", seed])
            .exits(2)
            .says("cannot vouch for itself");
    }
    project.add_keys(r#"tools = ["./copy"]"#);
    project
        .run(&["verify", "released"])
        .exits(2)
        .says("the tool `./copy`");
}

#[test]
fn a_checked_in_seed_cannot_vouch_for_itself() {
    let project = Project::toy();
    let trace = project.outside("ran");
    let copier = format!("#!/bin/sh\ntouch '{}'\ncat \"$0\"\n", trace.display());
    project.write_program("src/boot/toy", &copier);
    project.replace(
        "bootstrap.toml",
        "install src/toy.sh",
        "install src/boot/toy",
    );
    project.add_keys(r#"seed = "sh""#);
    let verify = |more: &[&str]| project.run(&[&["verify", "src/boot/toy"], more].concat());
    verify(&[]).exits(2).says("the source file `src/boot/toy`");
    verify(&["--stage0", "cat"])
        .exits(2)
        .says("stage 0 has the same `toy`");
    assert!(!trace.exists());
}

#[test]
fn a_seed_that_stage_0_ignores_is_not_taken_for_independent() {
    let project = seeded();
    release(&project, &[]);
    let verify = || project.run(&["verify", "released", "--stage0", "clean"]);
    verify().exits(0);
    project.replace(
        "bootstrap.toml",
        r#""$seed" src"#,
        r#"CC="$seed" clean src"#,
    );
    verify()
        .exits(2)
        .says("stage 0 is the same without the seed");
}

#[test]
fn a_lucky_fixpoint_is_forgotten_once_it_is_contradicted() {
    let project = seeded();
    let switch = project.outside("unsteady");
    let noise = format!(
        "if [ -e {} ]; then echo $RANDOM$RANDOM; fi",
        switch.display()
    );
    project.add_tables(&format!("[[stage]]\nrun = '{noise} > $out/noise'"));
    release(&project, &[]);
    project.write(&switch, "");
    project.run(&["verify", "released"]).exits(1);
    project
        .run(&["bootstrap"])
        .exits(1)
        .says("nondeterministic");
}

#[test]
fn a_folder_is_checked_beyond_compare_wherever_the_build_is_steady() {
    let project = seeded();
    project.add_keys(r#"compare = ["toy"]"#);
    project
        .add_tables("[[stage]]\nrun = 'echo library > $out/lib; echo $RANDOM$RANDOM > $out/log'");
    release(&project, &[]);
    shell(&project, "cp -r .bootlace/stage2 whole");
    let verify = || project.run(&["verify", "whole"]);
    verify()
        .exits(0)
        .says("1 of its files change with every build");
    project.write("whole/lib", "tampered\n");
    verify().exits(1).says("lib: differs");
}

#[test]
fn the_given_file_is_never_run() {
    let project = seeded();
    let trace = project.outside("ran");
    project.write_program(
        "given",
        &format!("#!/bin/sh\ntouch '{}'\n", trace.display()),
    );
    project.run(&["verify", "given"]).exits(1);
    project
        .run(&["verify", "given", "--stage0", "./given"])
        .exits(2);
    assert!(!trace.exists());
}

#[test]
fn a_compiler_from_other_sources_is_rejected() {
    let project = seeded();
    release(&project, &[]);
    project.write("src/toy.sh", format!("{TOY_COMPILER}true\n"));
    project.run(&["verify", "released"]).exits(1).says("+ true");
}

#[test]
fn nothing_is_verified_without_a_fixpoint() {
    let project = seeded();
    release(&project, &[]);
    project.add_tables("[[stage]]\nrun = 'echo $RANDOM$RANDOM > $out/noise'");
    assert_eq!(
        project
            .run(&["verify", "released", "--json"])
            .exits(1)
            .json()["verdict"],
        "no-fixpoint"
    );
}

#[test]
fn a_folder_is_checked_whole_and_a_lone_compiler_says_that_it_is_not() {
    let project = seeded();
    project.add_tables("[[stage]]\nrun = 'echo library > $out/lib'");
    release(&project, &[]);
    project
        .run(&["verify", "released"])
        .exits(0)
        .says("only `toy` was checked");
    shell(&project, "cp -r .bootlace/stage2 whole");
    project.run(&["verify", "whole"]).exits(0);
    project.write("whole/lib", "tampered\n");
    project
        .run(&["verify", "whole"])
        .exits(1)
        .says("lib: differs");
    shell(&project, "echo library > whole/lib; touch whole/extra");
    project
        .run(&["verify", "whole"])
        .exits(1)
        .says("extra: only in given");
}

#[test]
fn a_folder_or_an_archive_replaces_stage_0() {
    let project = seeded();
    release(&project, &["--stage0", "marked"]);
    shell(
        &project,
        "cp -r .bootlace/stage2 toy-1.0; tar czf toy.tar.gz toy-1.0; tar cf flat.tar -C toy-1.0 .; rm ../bin/clean",
    );
    for start in ["toy-1.0", "toy.tar.gz", "flat.tar", ".bootlace/stage2"] {
        assert!(
            release(&project, &["--stage0", start]).contains("harmless mark"),
            "{start}"
        );
        assert!(!project.read(".bootlace/stage0/toy").contains("seeded"));
    }
}

#[test]
fn a_start_that_cannot_work_is_refused() {
    let project = Project::toy();
    let refuses = |start, message| {
        project
            .run(&["bootstrap", "--stage0", start])
            .exits(2)
            .says(message)
    };
    refuses("sh", "no [[stage0]] step uses $seed");
    refuses("nowhere", "does not exist");
    refuses("bootstrap.toml", "not executable");
    refuses("src", "left no compiler");
    project.write("cut.tar.gz", b"\x1f\x8b\x08\x00");
    refuses("cut.tar.gz", "cut.tar.gz");
    project
        .run(&["verify", "nowhere"])
        .exits(2)
        .says("cannot read nowhere");
}

#[test]
#[ignore = "downloads Debian's source of tcc"]
fn tcc_seeded_from_gcc_and_from_debians_tcc_verify_each_other() {
    let Some(project) = tcc_example() else { return };
    for (seed, other) in [("gcc", "tcc"), ("tcc", "gcc")] {
        let built = project
            .run(&["bootstrap", "--json", "--stage0", seed])
            .exits(0)
            .json();
        let arguments = ["verify", "--json", ".bootlace/stage2", "--stage0", other];
        let verified = project.run(&arguments).exits(0).json();
        assert_ne!(
            verified["stages"][0]["compiler"],
            built["stages"][0]["compiler"]
        );
        assert_eq!(
            verified["stages"][2]["compiler"],
            built["stages"][2]["compiler"]
        );
    }
}
