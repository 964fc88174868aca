//! The proof holds when it should, and fails when it should.

use bootlace::Digest;

use crate::machine::has_tools;
use crate::project::{Project, Run, TOY_BUILD, TOY_COMPILER};

/// A command that succeeds in stage 3 alone: only there has the previous stage counted to two.
const IN_STAGE_3: &str = r#"{ cat "$prev/count" || true; echo; } | sed -n 1,3p > "$out/count"
[ "$(wc -l < "$out/count")" -lt 3 ] ||"#;

fn differing_paths(project: &Project) -> Vec<String> {
    let report = project.bootstrap().exits(1).json();
    assert_ne!(report["verdict"], "fixpoint");
    let differences = report["differences"].as_array().unwrap();
    differences
        .iter()
        .map(|difference| difference["path"].as_str().unwrap().to_owned())
        .collect()
}

#[test]
fn reaches_a_fixpoint_and_then_does_no_work() {
    let project = Project::toy();
    let first = project.bootstrap().exits(0);
    assert_eq!(
        first.ran(),
        [
            "stage0 step-1",
            "stage1 build",
            "stage2 build",
            "stage3 build"
        ]
    );
    assert_eq!(first.json()["verdict"], "fixpoint");
    let compiler = Digest::of(project.read(".bootlace/stage2/toy"));
    assert_eq!(first.json()["stages"][2]["compiler"], compiler.to_string());
    project.bootstrap().does_nothing();
    project
        .run(&["bootstrap"])
        .exits(0)
        .says("fixpoint")
        .says(&compiler.short());
}

#[test]
fn an_edit_reaches_stage_2() {
    let project = Project::toy();
    project.bootstrap().exits(0);
    project.write("src/toy.sh", format!("{TOY_COMPILER}echo edited >&2\n"));
    project.bootstrap().exits(0);
    assert!(project.read(".bootlace/stage2/toy").contains("echo edited"));
}

#[test]
fn a_compiler_whose_output_differs_on_each_run_fails() {
    let project = Project::toy();
    project.write(
        "src/toy.sh",
        format!("{TOY_COMPILER}echo \": $(od -An -N8 -tx8 /dev/urandom)\"\n"),
    );
    assert_eq!(differing_paths(&project), ["toy"]);
    project.run(&["bootstrap"]).exits(1).says("toy");
}

#[test]
fn stages_with_the_same_inputs_share_no_result() {
    let project = Project::toy();
    project.add_tables("[[stage]]\ninputs = []\nrun = 'od -An -N8 -tx8 /dev/urandom > $out/noise'");
    assert_eq!(differing_paths(&project), ["noise"]);
    assert_eq!(differing_paths(&project), ["noise"]);
}

#[test]
fn whatever_only_one_stage_has_is_a_difference() {
    for change in ["touch $out/x", "mkdir $out/x", "ln -s toy $out/x"] {
        let project = Project::toy_with(&format!("{IN_STAGE_3} {change}"));
        project.add_keys(r#"compare = ["**", "!count"]"#);
        assert_eq!(differing_paths(&project), ["x"], "{change}");
    }
}

#[test]
fn a_lost_file_an_executable_bit_and_a_link_target_are_differences() {
    for change in ["rm $out/x", "chmod +x $out/x", "ln -sf x $out/link"] {
        let project = Project::toy_with(&format!(
            "touch $out/x; ln -s toy $out/link\n{IN_STAGE_3} {change}"
        ));
        project.add_keys(r#"compare = ["**", "!count"]"#);
        assert_eq!(differing_paths(&project).len(), 1, "{change}");
    }
}

#[test]
fn a_stage_that_never_runs_the_compiler_is_refused_even_from_the_cache() {
    for cheat in [
        r#"install src/toy.sh "$out/toy""#,
        r#"cp "$compiler" "$out/toy""#,
    ] {
        let project = Project::toy();
        project.replace("bootstrap.toml", TOY_BUILD, cheat);
        project
            .bootstrap()
            .exits(2)
            .says("stage 1 succeeded without running $compiler");
        let again = project
            .bootstrap()
            .exits(2)
            .says("stage 1 succeeded without running $compiler");
        assert!(again.ran().is_empty());
    }
}

#[test]
fn the_compiler_may_be_run_by_another_program() {
    let project = Project::toy();
    project.replace(
        "bootstrap.toml",
        r#""$compiler" src/toy.sh"#,
        "echo src/toy.sh | PATH=$prev:$PATH xargs toy",
    );
    project.bootstrap().exits(0);
}

#[test]
fn compare_must_cover_the_compiler() {
    for compare in [r#"["*.o"]"#, "[]", r#"["**", "!toy"]"#] {
        let project = Project::toy();
        project.add_keys(&format!("compare = {compare}"));
        project
            .bootstrap()
            .exits(2)
            .says("does not cover the compiler")
            .says("bootstrap.toml:2:11");
    }
}

#[test]
fn compare_must_cover_the_file_behind_a_link_to_the_compiler() {
    let project = Project::toy_with("mv $out/toy $out/toy-1.0; ln -s toy-1.0 $out/toy");
    project.bootstrap().exits(0);
    project.add_keys(r#"compare = ["toy"]"#);
    project
        .bootstrap()
        .exits(2)
        .says("does not cover the compiler, `toy-1.0`");
}

#[test]
fn a_misspelt_glob_in_compare_is_refused() {
    let project = Project::toy();
    project.add_keys(r#"compare = ["toy", "lbi/*"]"#);
    project
        .bootstrap()
        .exits(2)
        .says("`lbi/*` in `compare` matches nothing");
}

#[test]
fn a_mismatch_found_without_the_cache_is_not_forgotten() {
    let project = Project::toy_with("");
    let switch = project.outside("switch");
    let step = format!(
        "[ ! -e {} ] || od -An -N8 -tx8 /dev/urandom > $out/noise",
        switch.display()
    );
    project.add_tables(&format!("[[stage]]\ninputs = []\nrun = '{step}'"));
    project.bootstrap().exits(0);
    project.write_program(&switch, "");
    project.run(&["bootstrap", "--no-cache"]).exits(1);
    assert_eq!(differing_paths(&project), ["noise"]);
}

#[test]
fn a_cross_build_is_made_by_stage_2_and_reported_as_such() {
    let project = Project::toy_with(
        r#"[ -z "$target" ] || { cp "$compiler" $out/maker; mv $out/toy $out/toy$suffix; }"#,
    );
    project.add_tables(
        "[variables]\nsuffix = ''\n[[override]]\ntarget = '*-windows-*'\ncompiler = 'toy.exe'\nvariables.suffix = '.exe'",
    );
    project
        .run(&["bootstrap", "--target", "x86_64-pc-windows-gnu"])
        .exits(0)
        .says("cross-built for x86_64");
    assert_eq!(
        project.read(".bootlace/cross-x86_64-pc-windows-gnu/maker"),
        project.read(".bootlace/stage2/toy")
    );
    assert!(
        project
            .path(".bootlace/cross-x86_64-pc-windows-gnu/toy.exe")
            .exists()
    );
    project
        .run(&["bootstrap", "--target", "../x"])
        .exits(2)
        .says("cannot be a target");
}

#[test]
fn the_test_step_runs_the_proven_compiler() {
    let project = Project::toy();
    project.write("src/sample", "# comment\nkept\n");
    project.add_tables(
        r#"[[test]]
run = '[ "$("$compiler" src/sample)" = kept ]'"#,
    );
    project.run(&["bootstrap", "--test"]).exits(0);
    project.write("src/sample", "other\n");
    project
        .run(&["bootstrap", "--test"])
        .exits(3)
        .says("test: step-1 failed");
}

#[test]
fn an_old_build_in_the_source_tree_is_not_taken_for_a_stage() {
    let project = Project::toy();
    let make = r#""$compiler" /dev/null || true; [ -e src/toy ] || "$compiler" src/toy.sh > src/toy; install src/toy $out"#;
    project.replace("bootstrap.toml", TOY_BUILD, make);
    project.write_program("src/toy", TOY_COMPILER);
    project
        .bootstrap()
        .exits(2)
        .says("is the source file `src/toy`");
    project.replace("bootstrap.toml", r#"["src"]"#, r#"["src", "!src/toy"]"#);
    project.bootstrap().exits(0);
}

#[test]
fn a_script_may_compile_to_itself() {
    let project = Project::toy();
    project.write_program("src/toy.sh", "#!/bin/sh\ncat \"$1\"\n");
    project.bootstrap().exits(0);
}

#[test]
fn a_test_that_fails_without_the_cache_no_longer_passes_from_it() {
    let project = Project::toy();
    let switch = project.outside("switch");
    project.add_tables(&format!(
        "[[test]]\nrun = '$compiler src/toy.sh; [ ! -e {} ]'",
        switch.display()
    ));
    project.run(&["bootstrap", "--test"]).exits(0);
    project.write(&switch, "");
    project.run(&["bootstrap", "--test", "--no-cache"]).exits(3);
    project.run(&["bootstrap", "--test"]).exits(3);
}

#[test]
fn the_verdicts_are_the_same_where_the_kernel_allows_no_watch() {
    if !has_tools(&["strace"]) {
        return;
    }
    let as_in_a_container = |project: &Project| {
        let mut strace = std::process::Command::new("strace");
        strace.args([
            "-fo",
            "../calls",
            "-e",
            "trace=seccomp",
            "-e",
            "inject=seccomp:error=EPERM",
        ]);
        strace.args([
            env!("CARGO_BIN_EXE_bootlace"),
            "bootstrap",
            "--json",
            "--explain",
        ]);
        Run::of(
            strace
                .current_dir(project.root())
                .env("TMPDIR", project.outside("tmp")),
        )
    };
    let honest = Project::toy();
    as_in_a_container(&honest).exits(0);
    assert!(honest.read("../calls").contains("INJECTED"));
    as_in_a_container(&honest).does_nothing();
    assert!(
        !honest.read("../calls").contains("SIGCHLD"),
        "the second run probed again"
    );

    let copying = Project::toy();
    copying.replace("bootstrap.toml", TOY_BUILD, r#"cp "$compiler" "$out/toy""#);
    as_in_a_container(&copying)
        .exits(2)
        .says("without running $compiler");

    let hashing = Project::toy();
    hashing.replace(
        "bootstrap.toml",
        TOY_BUILD,
        &format!("id=$(cksum < $compiler); {TOY_BUILD}; echo \"# $id\" >> $out/toy"),
    );
    as_in_a_container(&hashing).exits(1);
}
