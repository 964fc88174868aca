//! The picture of which program made what.

use serde_json::Value;

use super::bootstrapping;
use super::report::{recorded, report};
use crate::project::{Project, TOY_BUILD};

/// Each group of stage 2 as `NAME: FILES <- ORIGINS`.
fn picture(project: &Project) -> Vec<String> {
    report(project, &["bootstrap"], 0);
    let run = recorded(project);
    let mut events = run["events"].as_array().unwrap().iter();
    let traced =
        events.find(|event| event["event"] == "stage-traced" && event["stage"] == "stage2");
    let groups = traced.unwrap()["groups"].as_array().unwrap();
    let name = |group: &Value| match (&group["role"], &group["programs"][0]) {
        (Value::String(role), _) => format!("${role}"),
        (_, Value::String(program)) => program.clone(),
        _ => group["kind"].as_str().unwrap().to_owned(),
    };
    let line = |group: &Value| {
        let from = group["from"].as_array().unwrap().iter();
        let from = from.map(|origin| name(&groups[origin.as_u64().unwrap() as usize]));
        let (files, from) = (&group["file_count"], Vec::from_iter(from).join(" "));
        format!("{}: {files} <- {from}", name(group))
    };
    groups.iter().map(line).collect()
}

#[test]
fn a_thousand_files_make_a_small_picture() {
    let project = Project::toy();
    for unit in 0..1000 {
        project.write(format!("src/lib/{unit}.e{}", unit % 50), "# Nothing.\n");
    }
    let script = r#"cp -R src/lib "$out"; for n in 1 2 3; do cat src/lib/*.e$n > "$out/all.x$n"; done
env "$compiler" src/toy.sh | sed s/x/x/ > toy; install toy "$out"; cp toy "$out/copy""#;
    project.replace("bootstrap.toml", TOY_BUILD, script);
    let groups = picture(&project);
    assert!(groups.len() <= 8, "{groups:#?}");
    for expected in [
        "sed: 1 <- $compiler",
        "compiler: 1 <- sed",
        "cat: 3 <- sources",
        "products: 1004 <- sources cat sed",
    ] {
        assert!(groups.contains(&expected.to_owned()), "{groups:#?}");
    }
}

#[test]
#[ignore = "needs Chromium"]
fn a_box_opens_to_its_actions_and_an_action_to_its_processes() {
    let project = Project::units();
    let Some((_gui, page)) = bootstrapping(&project) else {
        return;
    };
    page.sees("#verdict h2", "Fixpoint");
    let opens = |state: &str| {
        page.sees(".box.compiler", "toy");
        // Only one of the three units goes into the compiler.
        page.sees(".box.sources", "toy.sh");
        page.sees(".box.sources", "2 .sh files");
        page.sees(".box.by-compiler", "2 .s files");
        page.click(".box.by-compiler");
        page.sees("#group", "$out/a.s");
        page.click("#group button");
        page.sees("#log-title", "stage 2: compile src/a.sh");
        assert_eq!(page.texts("#log-title .badge"), [state]);
        page.sees("#script", r#""$compiler" "$input""#);
        page.click("#processes summary");
        page.sees("#processes li", "grep -v '^# '");
        page.click("#outside summary");
        page.sees("#outside li", "bin/grep");
    };
    opens("done");
    page.visit(&report(&project, &["bootstrap"], 0));
    opens("cached");

    page.visit(&report(
        &project,
        &["bootstrap", "--no-watch", "--no-cache"],
        0,
    ));
    page.sees("#unwatched", "7 actions of this stage ran unwatched");
    page.has_no_errors();
}
