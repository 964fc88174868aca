//! The order of actions, how many run at once, and the trace that shows it.

use serde_json::Value;

use crate::project::Project;

fn order_in_stage_1(project: &Project, step: &str) -> Vec<String> {
    let report = project
        .run(&["bootstrap", "--json", "--explain", "-j1"])
        .exits(0)
        .json();
    let actions = report["explain"]
        .as_array()
        .unwrap()
        .iter()
        .map(|entry| &entry["action"]);
    let actions = actions.filter(|action| action["stage"] == "stage1" && action["step"] == step);
    actions
        .map(|action| action["input"].as_str().unwrap().to_owned())
        .collect()
}

#[test]
fn the_largest_input_starts_first_and_later_the_longest_action() {
    let project = Project::toy();
    project.write("src/jobs/a", "true\n");
    project.write(
        "src/jobs/b",
        "true # the largest of them all, and as quick as any other\n",
    );
    project.write("src/jobs/c", "[ -e $prev/later ] || sleep 3\n");
    project.add_tables("[[stage]]\nname = 'jobs'\neach = 'src/jobs/*'\nrun = '. $input'\n[[stage]]\nrun = 'touch $out/later'");
    assert_eq!(
        order_in_stage_1(&project, "jobs"),
        ["src/jobs/b", "src/jobs/c", "src/jobs/a"]
    );
    project.write("src/note", "");
    assert_eq!(order_in_stage_1(&project, "jobs")[0], "src/jobs/c");
}

#[test]
fn the_actions_of_a_step_run_at_once() {
    let project = Project::units();
    let meeting = project.outside("tmp");
    let script = format!(
        "cd {}; touch $stem; until [ -e a -a -e b -a -e toy ]; do sleep 0.01; done",
        meeting.display()
    );
    project.add_tables(&format!(
        "[[stage]]\neach = 'src/*.sh'\ntimeout = 120\nrun = '{script}'"
    ));
    project.run(&["bootstrap", "-j3"]).exits(0);
}

#[test]
fn the_trace_has_a_span_for_each_action_within_its_stage() {
    let project = Project::units();
    project
        .run(&["bootstrap", "-j2", "--trace", "trace.json"])
        .exits(0);
    let trace: Value = serde_json::from_str(&project.read("trace.json")).unwrap();
    let events = trace["traceEvents"].as_array().unwrap();
    let spans =
        |category: &'static str| events.iter().filter(move |event| event["cat"] == category);
    assert_eq!((spans("stage").count(), spans("action").count()), (4, 22));
    let bounds = |span: &Value| {
        (
            span["ts"].as_u64().unwrap(),
            span["ts"].as_u64().unwrap() + span["dur"].as_u64().unwrap(),
        )
    };
    for action in spans("action") {
        let name = action["name"].as_str().unwrap();
        let stage = spans("stage")
            .find(|stage| name.starts_with(stage["name"].as_str().unwrap()))
            .unwrap();
        assert!(
            bounds(stage).0 <= bounds(action).0 && bounds(action).1 <= bounds(stage).1,
            "{action}"
        );
        assert!([1, 2].contains(&action["tid"].as_u64().unwrap()));
    }
}
