//! Keys are contents: what changed is rebuilt, and nothing else.

use std::collections::BTreeSet;
use std::fs::{self, File};
use std::path::Path;
use std::thread;
use std::time::{Duration, SystemTime};

use serde_json::json;

use crate::project::{Gate, Project, Run};

/// Bootstraps, and then again once the files are old enough for their stamps to be remembered.
fn warm_up(project: &Project) {
    project.bootstrap().exits(0);
    thread::sleep(Duration::from_millis(50));
    project.bootstrap().does_nothing();
}

#[test]
fn a_step_does_not_depend_on_the_machines_users() {
    let project = Project::toy_with(r#"[ -x "$SHELL" ] && ! printenv SHELL"#);
    let run = project.bootstrap().exits(0);
    assert!(run.stdout.contains("\"grep\"") && !run.stdout.contains("passwd"));
}

#[test]
fn an_action_sees_no_trace_of_the_one_before_it() {
    let project = Project::toy();
    project.add_tables(
        r#"[[stage]]
each = "src/**/*.c"
inputs = ["$input", "src/lib/*.h"]
run = 'find . -printf "%p %T@ %m\n" | grep -v "[0-9][.]h" > "$out/${input##*/}"'"#,
    );
    for number in 0..9 {
        project.write(format!("src/lib/{number}.h"), "");
    }
    for unit in ["src/a.c", "src/lib/b.c", "src/new/deep/c.c", "src/z.c"] {
        project.write(unit, "");
    }
    project.run(&["bootstrap", "-j1"]).exits(0);
    for (unit, paths) in [("a.c", 4), ("b.c", 4), ("c.c", 6), ("z.c", 4)] {
        let seen = project.read(format!(".bootlace/stage2/{unit}"));
        let times = BTreeSet::from_iter(seen.lines().map(|line| line.split(' ').nth(1)));
        assert_eq!((seen.lines().count(), times.len()), (paths, 1), "{seen}");
    }
}

fn edit_keeping_size_and_mtime(path: &Path, old: &str, new: &str) {
    let before = fs::metadata(path).unwrap();
    fs::write(path, fs::read_to_string(path).unwrap().replace(old, new)).unwrap();
    File::open(path)
        .unwrap()
        .set_modified(before.modified().unwrap())
        .unwrap();
    assert_eq!(fs::metadata(path).unwrap().len(), before.len());
}

fn in_each_stage(actions: &[&str]) -> Vec<String> {
    (1..=3)
        .flat_map(|stage| {
            actions
                .iter()
                .map(move |action| format!("stage{stage} {action}"))
        })
        .collect()
}

fn ran_after_stage_0(project: &Project) -> Vec<String> {
    let mut ran = project.bootstrap().exits(0).ran();
    ran.retain(|action| !action.starts_with("stage0"));
    ran
}

/// A toy that keeps what the tool `greet` prints.
fn toy_using_greet(tools: &str) -> Project {
    let project = Project::toy_with("greet > $out/greeting");
    project.add_keys(&format!("tools = [{tools}]"));
    project.write_program(
        project.outside("bin/greet"),
        "#!/bin/sh\n[ \"$1\" = --version ] && echo 1.0 || echo old\n",
    );
    project
}

#[test]
fn an_edit_that_keeps_size_and_mtime_rebuilds_its_unit_alone() {
    let project = Project::units();
    warm_up(&project);
    edit_keeping_size_and_mtime(&project.path("src/a.sh"), "one", "uno");
    assert_eq!(
        ran_after_stage_0(&project),
        in_each_stage(&["assemble $out/a.s", "compile src/a.sh"])
    );
    assert_eq!(project.read(".bootlace/stage2/a.o"), "echo uno\n");
}

#[test]
fn a_touch_rebuilds_nothing() {
    let project = Project::units();
    warm_up(&project);
    for file in ["src/a.sh", "src/toy.sh", "bootstrap.toml"] {
        File::open(project.path(file))
            .unwrap()
            .set_modified(SystemTime::now())
            .unwrap();
    }
    project.bootstrap().does_nothing();
}

#[test]
fn an_unchanged_output_stops_the_rebuild() {
    let project = Project::units();
    warm_up(&project);
    project.replace("src/a.sh", "# first", "# only a comment");
    assert_eq!(
        ran_after_stage_0(&project),
        in_each_stage(&["compile src/a.sh"])
    );
}

#[test]
fn an_undone_edit_is_answered_from_the_cache() {
    let project = Project::units();
    project.bootstrap().exits(0);
    project.replace("src/a.sh", "one", "uno");
    project.bootstrap().exits(0);
    project.replace("src/a.sh", "uno", "one");
    project.bootstrap().does_nothing();
    assert_eq!(project.read(".bootlace/stage2/a.o"), "echo one\n");
}

#[test]
fn a_removed_source_leaves_no_output_behind() {
    let project = Project::units();
    project.bootstrap().exits(0);
    fs::remove_file(project.path("src/a.sh")).unwrap();
    project.bootstrap().exits(0).says("input src/a.sh is gone");
    assert!(!project.path(".bootlace/stage2/a.o").exists());
}

#[test]
fn a_new_executable_bit_is_a_change() {
    let project = Project::units();
    warm_up(&project);
    project.write_program("src/a.sh", &project.read("src/a.sh"));
    assert_eq!(
        ran_after_stage_0(&project),
        in_each_stage(&["compile src/a.sh"])
    );
}

#[test]
fn a_tool_changed_under_the_same_version_is_seen() {
    let project = toy_using_greet(r#""greet", { command = "greet --version" }"#);
    warm_up(&project);
    edit_keeping_size_and_mtime(&project.outside("bin/greet"), "old", "new");
    project.bootstrap().exits(0).says("tool greet changed");
    assert_eq!(project.read(".bootlace/stage2/greeting"), "new\n");
}

#[test]
fn a_tool_swapped_on_path_is_seen_and_a_longer_path_is_not() {
    let project = toy_using_greet(r#""greet""#);
    warm_up(&project);
    let path = format!(
        "other:{}:{}",
        project.outside("bin").display(),
        std::env::var("PATH").unwrap()
    );
    let run = || {
        Run::of(
            project
                .command(&["bootstrap", "--json", "--explain"])
                .env("PATH", &path),
        )
    };
    run().does_nothing();
    project.write_program("other/greet", "#!/bin/sh\necho swapped\n");
    run().exits(0).says("tool greet changed");
    assert_eq!(project.read(".bootlace/stage2/greeting"), "swapped\n");
}

#[test]
fn files_folders_and_commands_are_tools_too() {
    let forms = [
        r#""lib/data""#,
        r#""./lib""#,
        r#"{ command = "cat lib/data" }"#,
        r#"{ located-by = "ls lib/*" }"#,
    ];
    for tool in forms {
        let project = Project::toy();
        project.add_keys(&format!("tools = [{tool}]"));
        project.write("lib/data", "old");
        warm_up(&project);
        edit_keeping_size_and_mtime(&project.path("lib/data"), "old", "new");
        assert_eq!(project.bootstrap().exits(0).ran().len(), 4, "{tool}");
    }
}

#[test]
fn a_tool_of_one_step_rebuilds_that_step_alone() {
    let project = Project::units();
    project.replace(
        "bootstrap.toml",
        "name = \"link\"",
        "name = \"link\"\ntools = [\"./linker\"]",
    );
    project.write("linker", "old");
    project.bootstrap().exits(0);
    project.write("linker", "new");
    assert_eq!(project.bootstrap().exits(0).ran(), in_each_stage(&["link"]));
}

#[test]
fn a_changed_seed_rebuilds_the_stage_that_runs_it_through_a_script() {
    let project = Project::toy();
    project.add_keys(r#"seed = "first""#);
    let wrapper =
        r##"'''printf '#!/bin/sh\nexec %s "$@"\n' "$seed" > $out/toy; chmod +x $out/toy'''"##;
    project.replace(
        "bootstrap.toml",
        r#"'install src/toy.sh "$out/toy"'"#,
        wrapper,
    );
    project.write_program(project.outside("bin/first"), "#!/bin/sh\ncat \"$1\"\n");
    project.bootstrap().exits(0);
    project.write_program(
        project.outside("bin/first"),
        "#!/bin/sh\ncat \"$1\"; echo '# mark'\n",
    );
    project.bootstrap().exits(0);
    assert!(project.read(".bootlace/stage1/toy").contains("# mark"));
}

#[test]
fn an_input_edited_while_its_action_runs_is_not_recorded_as_built() {
    let project = Project::toy_with("GATE; cp src/note $out/note");
    let gate = Gate::new(&project);
    project.replace("bootstrap.toml", "GATE", &gate.script());
    project.write("src/note", "before");
    let run = project.start();
    gate.wait();
    project.write("src/note", "during");
    gate.open();
    Run::end_of(run)
        .exits(0)
        .says("the sources changed during the run");
    assert_eq!(project.read(".bootlace/stage3/note"), "before");
    project.bootstrap().exits(0).says("input src/note changed");
    assert_eq!(project.read(".bootlace/stage3/note"), "during");
}

#[test]
fn the_work_of_a_tool_that_changed_and_changed_back_is_not_recorded() {
    let project = toy_using_greet(r#""greet""#);
    let gate = Gate::new(&project);
    let use_then_restore = format!(
        "{}; greet > $out/greeting; sed -i s/new/old/ $(command -v greet)",
        gate.script()
    );
    project.replace("bootstrap.toml", "greet > $out/greeting", &use_then_restore);
    let run = project.start();
    gate.wait();
    edit_keeping_size_and_mtime(&project.outside("bin/greet"), "old", "new");
    gate.open();
    Run::end_of(run)
        .exits(2)
        .says("the tool `greet` changed during the run");
    assert_eq!(project.bootstrap().ran(), ["stage1 build"]);
}

#[test]
fn explain_names_what_changed() {
    let project = Project::units();
    project.add_tables("[variables]\nlevel = 'low'");
    project
        .run(&["bootstrap", "--explain"])
        .says("stage 1: compile src/a.sh runs because it has not succeeded here");
    let reasons_for = |arguments: &[&str], step: &str| {
        let report = project
            .run(&[&["bootstrap", "--json", "--explain"], arguments].concat())
            .exits(0)
            .json();
        let mut actions = report["explain"].as_array().unwrap().iter();
        actions
            .find(|entry| entry["action"]["step"] == step)
            .unwrap()["reasons"]
            .clone()
    };
    project.replace("src/b.sh", "two", "due");
    assert_eq!(
        reasons_for(&[], "assemble"),
        json!([{ "reason": "input-changed", "name": "$out/b.s" }])
    );
    project.replace("bootstrap.toml", "install \"$out", "install -- \"$out");
    assert_eq!(reasons_for(&[], "link"), json!([{ "reason": "command" }]));
    assert_eq!(
        reasons_for(&["--set", "level=high"], "link"),
        json!([{ "reason": "variable", "name": "level" }])
    );
    assert_eq!(
        reasons_for(&["--no-cache"], "link"),
        json!([{ "reason": "no-cache" }])
    );
    fs::remove_dir_all(project.path(".bootlace/store")).unwrap();
    assert_eq!(
        reasons_for(&[], "link"),
        json!([{ "reason": "not-stored" }])
    );
    assert_eq!(
        reasons_for(&["--build-root", "../root"], "link"),
        json!([{ "reason": "surroundings" }])
    );
}

#[test]
fn the_same_launcher_in_another_place_is_another_tool() {
    let project = Project::toy_with("greet > $out/greeting");
    project.add_keys("tools = ['greet']");
    for sdk in ["first", "second"] {
        project.write_program(format!("{sdk}/greet"), "#!/bin/sh\ncat \"${0%/*}/words\"\n");
        project.write(format!("{sdk}/words"), sdk);
        let path = format!("{sdk}:{}", std::env::var("PATH").unwrap());
        Run::of(project.command(&["bootstrap"]).env("PATH", path)).exits(0);
        assert_eq!(project.read(".bootlace/stage2/greeting"), sdk);
    }
}

#[test]
fn a_tool_command_that_changes_its_answer_during_a_run_is_seen() {
    let project = Project::toy_with("echo 2 > VERSION");
    project.add_keys("tools = [{ command = 'cat VERSION' }]");
    project.replace(
        "bootstrap.toml",
        "VERSION",
        &project.outside("version").to_string_lossy(),
    );
    for _ in 0..2 {
        project.write("../version", "1");
        project
            .bootstrap()
            .exits(2)
            .says("stage 1: build runs")
            .says("changed during the run");
    }
}
