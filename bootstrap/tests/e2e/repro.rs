//! Each leak is planted as a hash, so that only varying the condition can find it.

use std::sync::OnceLock;

use serde_json::{Value, json};

use crate::machine::{can_vary, has_tools};
use crate::project::{Project, Run};

fn leaking(script: &str) -> Project {
    let project = Project::toy_with(&format!("{{ {script}; }} | sha256sum > $out/leak"));
    project.write("src/other", "");
    project
}

fn repro(project: &Project, code: i32) -> Value {
    project.run(&["repro", "--json"]).exits(code).json()
}

fn clean_report() -> &'static Value {
    static REPORT: OnceLock<Value> = OnceLock::new();
    REPORT.get_or_init(|| repro(&leaking("echo $SOURCE_DATE_EPOCH"), 0))
}

fn status<'a>(report: &'a Value, condition: &str) -> &'a Value {
    let trials = report["conditions"].as_array().unwrap();
    &trials
        .iter()
        .find(|trial| trial["condition"] == condition)
        .unwrap()["status"]
}

#[track_caller]
fn finds(causes: &[&str], script: &str) {
    if causes.iter().all(|cause| can_vary(cause)) {
        let report = repro(&leaking(script), 1);
        assert_eq!(report["causes"], json!(causes), "{}", report["conditions"]);
        assert_eq!(
            report["findings"][0]["evidence"]["diff"]["files"][0]["path"],
            "leak"
        );
    }
}

#[test]
fn a_variable_that_is_passed_through_is_varied_but_one_that_is_set_is_not() {
    let project = leaking("echo $TZ");
    project.add_keys(r#"pass = ["TZ"]"#);
    let mut command = project.command(&["repro", "--json"]);
    let output = command.env("TZ", "JST-9").output().unwrap();
    let report: Value = serde_json::from_slice(&output.stdout).unwrap();
    assert_eq!(report["causes"], json!(["timezone"]));

    let project = leaking("echo $TZ");
    project.add_tables("[variables]\nTZ = 'JST-9'");
    repro(&project, 0);
}

#[test]
fn a_reproducible_build_has_no_causes_and_takes_three_builds() {
    let report = clean_report();
    assert_eq!(
        (&report["verdict"], &report["causes"]),
        (&json!("reproducible"), &json!([]))
    );
    assert_eq!(report["builds"], 3);
    assert_eq!(report["conditions"].as_array().unwrap().len(), 13);
}

#[test]
fn every_condition_that_the_machine_can_vary_is_tried() {
    for trial in clean_report()["conditions"].as_array().unwrap() {
        if can_vary(trial["condition"].as_str().unwrap()) {
            assert_eq!(trial["status"], "passed", "{trial}");
        }
    }
}

macro_rules! planted {
    ($($name:ident: $causes:expr, $script:expr;)*) => {
        $(#[test]
        fn $name() {
            finds(&$causes, $script);
        })*
    };
}

planted! {
    path: ["path"], "pwd";
    the_date: ["time"], "date -u +%Y";
    the_clock: ["time"], "date +%s";
    source_times: ["time"], "stat -c %Y src/toy.sh";
    timezone: ["timezone"], "date -d @0 +%H";
    locale: ["locale"], r"printf 'a\nB\n' | sort";
    umask: ["umask"], "touch new; stat -c %a new";
    cpus: ["cpus"], "nproc";
    heap_address: ["aslr"], "grep -F '[heap]' /proc/self/maps";
    stack_address: ["aslr"], "cut -d' ' -f28 /proc/self/stat";
    file_order: ["file-order"], "find src";
    whole_environment: ["environment"], "env | sort";
    home: ["home"], "echo $HOME";
    hostname: ["hostname"], "uname -n";
    user: ["user"], "id -u";
    random: ["random"], "head -c 8 /dev/urandom";
    two_at_once: ["umask", "hostname"], "umask; uname -n";
    one_variable_and_the_timezone: ["timezone", "environment"], "echo ${TERM-}; date -d @0 +%H";
    the_clock_and_the_path: ["path", "time"], "date +%s%N; pwd";
    two_that_matter_only_together: ["umask", "user"], "[ $(umask) = 0022 ] || echo ${USER-} | grep . || true";
}

#[test]
fn a_leak_in_stage_0_counts_only_if_it_reaches_stage_2() {
    let project = Project::toy();
    project.add_tables("[[stage0]]\nrun = 'pwd > $out/origin'");
    repro(&project, 0);
    project.add_tables("[[stage]]\nrun = 'cp $prev/origin $out'");
    assert_eq!(repro(&project, 1)["causes"], json!(["path"]));
}

#[test]
fn a_build_that_breaks_under_a_condition_names_it() {
    let project = Project::toy_with("[ $(umask) = 0022 ] || { echo wrong mode; false; }");
    project
        .run(&["repro"])
        .exits(1)
        .says("depends on umask")
        .says("wrong mode");
}

#[test]
fn random_output_leaves_the_other_conditions_open() {
    let report = repro(&leaking("echo $RANDOM$RANDOM"), 1);
    assert_eq!(status(&report, "umask"), "inconclusive");
}

#[test]
fn the_clock_of_a_static_program_is_not_tried() {
    if !has_tools(&["cc"]) || !can_vary("time") {
        return;
    }
    let project = Project::toy_with("cp $prev/year $out; $out/year > $out/leak");
    project.write("src/year.c", "#include <stdio.h>\n#include <time.h>\nint main() { printf(\"%ld\", time(0) / 31556952); }");
    project.add_tables("[[stage0]]\nrun = 'cc -static -s src/year.c -o $out/year'");
    let report = repro(&project, 0);
    assert_eq!(status(&report, "time"), "not-tried");
    assert!(
        report["not_tried"]
            .as_array()
            .unwrap()
            .contains(&json!("time"))
    );
    project
        .run(&["repro", "--require", "time"])
        .exits(2)
        .says("`year` is statically linked");
}

#[test]
fn without_libfaketime_the_clock_is_not_tried_but_source_times_are_varied() {
    let without = |project: Project, code| {
        let mut command = project.command(&["repro", "--json"]);
        Run::of(command.env("BOOTLACE_FAKETIME", "/dev/null"))
            .exits(code)
            .json()
    };
    assert_eq!(
        status(&without(leaking("date +%Y"), 0), "time"),
        "not-tried"
    );
    assert_eq!(
        without(leaking("stat -c %Y src/toy.sh"), 1)["causes"],
        json!(["time"])
    );
}

#[test]
fn a_skipped_condition_is_not_tried() {
    let project = leaking("pwd");
    project
        .run(&["repro", "--skip", "path"])
        .exits(0)
        .says("not tried: path");
    project
        .run(&["repro", "--skip", "paht"])
        .exits(2)
        .says("path");
}
