//! What a user is told when a step goes wrong.

use std::fs;
use std::process::Command;

use crate::project::{Gate, Project, Run};

#[test]
fn a_failed_step_shows_all_that_is_needed_to_look_into_it() {
    let project = Project::toy_with(
        "seq 100; echo \"it's broken: $(cat src/note) $SECRET\" >&2; rm src/note; exit 7",
    );
    project.add_keys("pass = ['SECRET']");
    project.write("src/note", "noted");
    let bootstrap =
        |arguments| Run::of(project.command(arguments).env("SECRET", "hidden")).exits(3);
    let run = bootstrap(&["bootstrap"])
        .says("stage 1: build failed with exit code 7")
        .says("bootstrap.toml:12:7")
        .says("| seq 100; echo")
        .says("| 100\n   | it's broken: noted hidden\n");
    assert!(!run.stderr.contains("| 50\n"));
    let after = |label| {
        run.stderr
            .lines()
            .find_map(|line| line.strip_prefix(label))
            .unwrap()
    };
    assert!(project.read(after("full log: ")).starts_with("1\n2\n"));
    for _ in 0..2 {
        let mut by_hand = Command::new("sh");
        by_hand
            .args(["-c", after("rerun it: ")])
            .env("SECRET", "given")
            .env("TMPDIR", project.outside("tmp"));
        Run::of(&mut by_hand)
            .exits(7)
            .says("it's broken: noted given");
    }
    let error = &bootstrap(&["bootstrap", "--json"]).json()["error"];
    assert_eq!(
        (&error["kind"], &error["failure"]["action"]["stage"]),
        (&"step".into(), &"stage1".into())
    );
}

#[test]
fn a_failure_is_not_cached() {
    let project = Project::toy_with("[ -e FLAG ]");
    project.replace(
        "bootstrap.toml",
        "FLAG",
        &project.outside("flag").to_string_lossy(),
    );
    let run = project.bootstrap().exits(3);
    assert_eq!(
        project.read(run.json()["error"]["failure"]["log"].as_str().unwrap()),
        ""
    );
    project.write(project.outside("flag"), "");
    project.bootstrap().exits(0);
}

#[test]
fn scripts_stop_at_unset_variables_and_broken_pipelines() {
    Project::toy_with("echo $misspelt")
        .bootstrap()
        .exits(3)
        .says("build: line 2: misspelt: unbound variable");
    Project::toy_with("false | cat; true").bootstrap().exits(3);
}

#[test]
fn a_script_that_uses_what_its_inputs_leave_out_is_told_so() {
    for (inputs, missing) in [
        (r#"["$input"]"#, "$compiler"),
        (r#"["$compiler"]"#, "$input"),
    ] {
        let project = Project::units();
        project.replace("bootstrap.toml", r#"["$input", "$compiler"]"#, inputs);
        project
            .bootstrap()
            .exits(3)
            .says(&format!("add \"{missing}\" to the step's `inputs`"));
    }
}

#[test]
fn a_crash_names_the_signal() {
    Project::toy_with("kill -SEGV $$")
        .bootstrap()
        .exits(3)
        .says("was killed by SIGSEGV");
    Project::toy_with("sh -c 'kill -ABRT $$'; true")
        .bootstrap()
        .exits(3)
        .says("killed by SIGABRT");
}

#[test]
fn a_hang_meets_the_time_out() {
    for hang in ["sleep 1000", "exec >&- 2>&-; sleep 1000", "yes"] {
        let project = Project::toy_with(hang);
        project.replace(
            "bootstrap.toml",
            "name = \"build\"",
            "name = \"build\"\ntimeout = 1",
        );
        project
            .bootstrap()
            .exits(3)
            .says("stage 1: build timed out after 1 s")
            .says("raise `timeout`");
    }
}

#[test]
fn a_failure_stops_the_other_actions_and_is_the_one_reported() {
    let project = Project::units();
    let script = format!(
        "[ $stem = a ] || {{ {}; }}; false",
        Gate::new(&project).script()
    );
    project.add_tables(&format!(
        "[[stage]]\nname = 'check'\neach = 'src/*.sh'\nrun = '{script}'"
    ));
    project
        .run(&["bootstrap", "-j3"])
        .exits(3)
        .says("check src/a.sh failed");
}

#[test]
#[cfg(target_os = "linux")]
fn a_step_that_prints_gigabytes_fills_neither_memory_nor_disk() {
    let flood = "head -c 2G /dev/zero; echo; grep VmHWM /proc/$PPID/status; false";
    let project = Project::toy_with(flood);
    let report = project.bootstrap().exits(3).json();
    let failure = &report["error"]["failure"];
    let peak_kb: u64 = failure["tail"]
        .as_str()
        .unwrap()
        .split_whitespace()
        .nth_back(1)
        .unwrap()
        .parse()
        .unwrap();
    assert!(peak_kb < 100_000, "{peak_kb} kB");
    let log = fs::read(failure["log"].as_str().unwrap()).unwrap();
    assert!(log.len() < 70 << 20 && log.ends_with(b" kB\n"));
}

#[test]
fn bad_usage_exits_2_in_json_too() {
    let project = Project::toy();
    for arguments in [
        ["--json", "bootstrap", "-j0"],
        ["--json", "bootstrap", "--set=x"],
        ["--json", "botstrap", "-j1"],
    ] {
        assert_eq!(
            project.run(&arguments).exits(2).json()["error"]["kind"],
            "usage"
        );
    }
    Project::new()
        .run(&["bootstrap"])
        .exits(2)
        .says("bootlace init");
    project
        .run(&["bootstrap", "--manifest", "other.toml"])
        .exits(2)
        .says("cannot read other.toml");
}
