//! Each way of missing the fixpoint is planted, and must be told from the others.

use serde_json::{Value, json};

use crate::machine::{can_vary, has_tools};
use crate::project::{Project, TOY_COMPILER};

fn diagnosis(project: &Project) -> Value {
    project.run(&["bootstrap", "--json"]).exits(1).json()
}

/// A toy that carries a number, and gives the compiler that it builds `next`, a function of `n`.
fn counting(next: &str) -> Project {
    let project = Project::toy();
    let compiler = format!("#!/bin/sh\nn=0\nsed \"s/^n=0/n=$(({next}))/\" \"$1\"\n");
    project.write("src/toy.sh", compiler);
    project
}

#[test]
fn a_compiler_that_settles_later_is_late() {
    let project = counting("n < 4 ? n + 1 : n");
    let report = diagnosis(&project);
    assert_eq!(
        (&report["verdict"], &report["settles_at"]),
        (&json!("late"), &json!(4))
    );
    assert_eq!(report["last_stage"], 5);
    project
        .run(&["bootstrap"])
        .says("- n=2")
        .says("+ n=3")
        .says("--stage0 .bootlace/stage4");

    project
        .run(&["bootstrap", "--stage0", ".bootlace/stage4"])
        .exits(0);
    assert!(project.read(".bootlace/stage2/toy").contains("n=4"));
    assert!(!project.path(".bootlace/differences/bootstrap").exists());
}

#[test]
fn a_compiler_that_keeps_changing_has_diverged() {
    let project = counting("n + 1");
    let report = diagnosis(&project);
    assert_eq!(
        (&report["verdict"], &report["period"]),
        (&json!("diverged"), &Value::Null)
    );
    assert_eq!(report["last_stage"], 6);
    project
        .run(&["bootstrap", "--last-stage", "8"])
        .exits(1)
        .says("still changing at stage 8");
}

#[test]
fn a_cycle_has_diverged() {
    let report = diagnosis(&counting("(n + 1) % 3"));
    assert_eq!(
        (&report["verdict"], &report["period"]),
        (&json!("diverged"), &json!(3))
    );
}

#[test]
fn a_stage_3_that_cannot_build_has_diverged() {
    let report = diagnosis(&counting("n + 1 + 0 / (3 - n)"));
    assert_eq!(
        (&report["verdict"], &report["last_stage"]),
        (&json!("diverged"), &json!(3))
    );
    assert!(
        report["summary"]
            .as_str()
            .unwrap()
            .contains("cannot build the next")
    );
}

#[test]
fn a_log_that_is_not_compared_does_not_make_a_late_compiler_nondeterministic() {
    let project = counting("n < 3 ? n + 1 : n");
    project.add_tables("[[stage]]\nrun = 'echo $RANDOM$RANDOM > $out/log'");
    project.add_keys(r#"compare = ["toy"]"#);
    assert_eq!(diagnosis(&project)["verdict"], "late");
}

#[test]
fn an_action_that_fails_when_run_again_is_nondeterministic() {
    let project = counting("n + 1");
    let runs = project.outside("runs");
    let runs = runs.display();
    project.add_tables(&format!(
        "[[stage]]\nname = 'tires'\nrun = 'echo >> {runs}; [ $(wc -l < {runs}) -le 3 ]'"
    ));
    let report = diagnosis(&project);
    assert_eq!(
        (&report["verdict"], &report["action"]["step"]),
        (&json!("nondeterministic"), &json!("tires"))
    );
}

/// Only the action for `src/b.txt` runs `script`; a later step copies what it wrote.
fn unsteady(script: &str) -> Value {
    let project = Project::toy();
    project.write("src/a.txt", "");
    project.write("src/b.txt", "");
    project.add_tables(&format!(
        "[[stage]]\nname = 'stamp'\neach = 'src/*.txt'\nrun = '''if [ $stem = b ]; then {script}; fi > $out/$stem'''\n\
         [[stage]]\nrun = 'cat $out/a $out/b > $out/all'"
    ));
    let report = diagnosis(&project);
    assert_eq!(report["verdict"], "nondeterministic");
    assert_eq!(
        (&report["action"]["step"], &report["action"]["input"]),
        (&json!("stamp"), &json!("src/b.txt"))
    );
    assert_eq!(report["evidence"]["diff"]["files"][0]["path"], "b");
    report
}

#[test]
fn random_output_names_the_action_and_blames_no_condition() {
    assert_eq!(
        unsteady("od -An -N8 -tx8 /dev/urandom")["causes"],
        json!([])
    );
}

#[test]
fn the_clock_is_found() {
    if can_vary("time") {
        assert_eq!(unsteady("date +%s%N | cksum")["causes"], json!(["time"]));
    }
}

#[test]
fn address_randomisation_is_found() {
    if can_vary("aslr") {
        assert_eq!(
            unsteady("grep -F '[heap]' /proc/self/maps | cksum")["causes"],
            json!(["aslr"])
        );
    }
}

#[test]
fn a_race_between_processors_is_found() {
    if can_vary("cpus") {
        let race = "[ $(nproc) = 1 ] || od -An -N8 -tx8 /dev/urandom";
        assert_eq!(unsteady(race)["causes"], json!(["cpus"]));
    }
}

#[test]
fn recording_the_number_of_processors_is_not_the_cause_of_random_output() {
    if can_vary("time") && can_vary("cpus") {
        assert_eq!(unsteady("nproc; date +%s%N")["causes"], json!(["time"]));
    }
}

#[test]
fn gcc_embeds_its_temporary_names_when_it_links_assembly() {
    if !has_tools(&["cc", "sed"]) {
        return;
    }
    let project =
        Project::toy_with("cc -S src/main.c -o - | sed '/\\.file/d' > main.s\ncc -o $out/prog *.s");
    project.write(
        "src/main.c",
        "static int one(void) { return 1; } int main(void) { return one(); }",
    );
    let report = diagnosis(&project);
    assert_eq!(report["verdict"], "nondeterministic");
    let items = report["evidence"]["diff"]["files"][0]["items"]
        .as_array()
        .unwrap();
    assert_eq!(items[0]["name"], "source file names", "{items:?}");
    assert!(
        report["next_step"]
            .as_str()
            .unwrap()
            .contains("compile each file with -c")
    );
}

#[test]
fn a_stale_result_of_an_undeclared_tool_is_told_apart_where_nothing_is_watched() {
    let project = counting("n + 1");
    project.add_tables("[[stage]]\nrun = 'helper > $out/helped'");
    let unwatched = || project.run(&["bootstrap", "--no-watch"]).exits(1);
    project.write_program(project.outside("bin/helper"), "#!/bin/sh\necho 1\n");
    unwatched().says("diverged: ");
    project.write_program(project.outside("bin/helper"), "#!/bin/sh\necho 2\n");
    unwatched().says("add it to `tools`");
}

#[test]
fn ci_gets_a_summary_and_the_differing_files() {
    let project = counting("n + 1");
    project.add_tables("[[stage]]\nrun = '''echo same > $out/same; { echo '````'; cat $out/toy; } > $out/'<b>x'''' ");
    let summary = project.outside("summary.md");
    project.write(&summary, "earlier\n");
    let run = |code| {
        let mut command = project.command(&["bootstrap"]);
        crate::project::Run::of(command.env("GITHUB_STEP_SUMMARY", &summary)).exits(code);
        project.read(&summary)
    };
    let markdown = run(1);
    assert!(
        markdown.starts_with("earlier\n### ❌ Bootlace: diverged"),
        "{markdown}"
    );
    let fenced = markdown.split("`````").nth(1).unwrap();
    assert!(
        fenced.contains("<b>x: differs") && fenced.contains("+ n=3"),
        "{markdown}"
    );

    let kept = project.path(".bootlace/differences/bootstrap");
    assert_eq!(
        project.read(kept.join("stage-3/toy")),
        project.read(".bootlace/stage3/toy")
    );
    assert!(project.read(kept.join("diff.txt")).contains("- n=2"));
    assert!(!kept.join("stage-3/same").exists());

    project.write("src/toy.sh", TOY_COMPILER);
    assert!(run(0).contains("### ✅ Bootlace: fixpoint"));
    project.add_tables("[[stage]]\nname = '<i>'\nrun = 'echo broken; false'");
    let markdown = run(3);
    assert!(
        markdown.contains("\\<i\\>") && markdown.contains("broken"),
        "{markdown}"
    );
}

#[test]
fn the_diff_command_exits_as_cmp_does() {
    let project = Project::new();
    project.write("a", "one\n");
    project.write("b", "two\n");
    project.run(&["diff", "a", "a"]).exits(0).says("identical");
    project
        .run(&["diff", "a", "b"])
        .exits(1)
        .says("- one")
        .says("+ two");
    let report = project.run(&["diff", "--json", "a", "b"]).exits(1).json();
    assert_eq!(
        report["files"][0]["items"][0]["excerpt"][0],
        json!({"left": "one", "right": "two", "changed": true})
    );
    project
        .run(&["diff", "a", "missing"])
        .exits(2)
        .says("cannot read missing");
    project
        .run(&["diff", "a", "."])
        .exits(2)
        .says("a folder or an archive");
}
