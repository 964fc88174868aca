//! `--report FILE.html`

use std::fs;

use serde_json::{Value, json};

use super::browser::Browser;
use super::{MARKUP, diverging};
use crate::project::{Gate, Project};
use crate::release::{commit, shell};

const REPORT: &str = "reports/run.html";

/// Runs a command with `--report`, and gives the report's address.
pub fn report(project: &Project, command: &[&str], code: i32) -> String {
    project
        .run(&[command, &["--report", REPORT]].concat())
        .exits(code);
    format!("file://{}", project.path(REPORT).display())
}

/// The run that is written into the report.
pub fn recorded(project: &Project) -> Value {
    let html = project.read(REPORT);
    let (_, data) = html.split_once(r#"id="data">"#).unwrap();
    serde_json::from_str(data.split_once("</script>").unwrap().0).unwrap()
}

#[test]
fn a_report_holds_what_json_prints_however_the_command_ends() {
    let failing = Project::toy_with(&format!("echo '{MARKUP}'; false"));
    let unreadable = Project::toy_with("'''");
    for (project, code) in [
        (Project::toy(), 0),
        (diverging(), 1),
        (unreadable, 2),
        (failing, 3),
    ] {
        let run = project
            .run(&["bootstrap", "--json", "--report", REPORT])
            .exits(code);
        let ending = &recorded(&project)["ending"];
        assert_eq!(ending["code"], code);
        for key in ["verdict", "error", "evidence", "sources"] {
            assert_eq!(ending["document"][key], run.json()[key]);
        }
        assert!(!project.read(REPORT).contains("<img"));
    }
}

#[test]
fn a_killed_run_leaves_no_earlier_report_in_its_place() {
    let project = Project::toy_with("true # GATE");
    report(&project, &["bootstrap"], 0);
    let gate = Gate::new(&project);
    project.replace("bootstrap.toml", "true # GATE", &gate.script());
    let mut run = project
        .command(&["bootstrap", "--report", REPORT])
        .spawn()
        .unwrap();
    gate.wait();
    run.kill().unwrap();
    run.wait().unwrap();
    assert!(!project.path(REPORT).exists());
}

#[test]
fn a_bad_file_name_is_refused_before_the_build() {
    let project = Project::toy();
    fs::create_dir(project.path("folder.html")).unwrap();
    for (file, why) in [
        ("src/toy.sh", "must end in .html"),
        ("folder.html", "cannot replace"),
    ] {
        project
            .run(&["bootstrap", "--report", file])
            .exits(2)
            .says(why);
        assert!(project.path(file).exists());
    }
    assert!(!project.path(".bootlace/stage0").exists());
}

#[test]
fn a_long_log_is_kept_whole_while_there_is_room() {
    let project = Project::toy_with("seq 200000");
    report(&project, &["bootstrap"], 0);
    let run = recorded(&project);
    let logs = run["logs"].as_object().unwrap();
    assert_eq!(logs.len(), 3);
    for log in logs.values().map(|log| log.as_str().unwrap()) {
        assert!(log.starts_with("[the first ") && log.ends_with("\n200000\n"));
        assert!(log.len() < 70_000);
    }
    assert_eq!(run["whole_logs"].as_object().unwrap().len(), 3);

    project.replace("bootstrap.toml", "200000", "800000");
    report(&project, &["bootstrap"], 0);
    let run = recorded(&project);
    assert_eq!(run["whole_logs"].as_object().unwrap().len(), 1);
}

#[test]
fn a_report_states_the_commit_the_profile_and_the_variables() {
    let project = Project::toy();
    project.add_tables(
        "[variables]\nlevel = '0'\nword = ''\ntag = { command = 'echo v1' }\n\
         [[override]]\nprofile = 'high'\nvariables = { level = '9' }",
    );
    let basis = || {
        report(
            &project,
            &["bootstrap", "--profile=high", "--set=word=w"],
            0,
        );
        recorded(&project)["project"].take()
    };
    let first = basis();
    assert_eq!(first["commit"], json!({ "id": null, "changes": null }));
    assert_eq!(first["profile"], "high");
    let variables = json!({ "level": "9", "tag": "v1", "word": "w" });
    assert_eq!(first["variables"], variables);

    shell(
        &project.root(),
        "rm -r reports; echo reports > .gitignore; git init -q",
    );
    commit(&project);
    let id = shell(&project.root(), "git rev-parse HEAD");
    assert_eq!(
        basis()["commit"],
        json!({ "id": id.trim(), "changes": null })
    );
    project.write("src/new.txt", "");
    assert!(
        basis()["commit"]["changes"]
            .as_str()
            .unwrap()
            .contains("src/new.txt")
    );
}

#[test]
#[ignore = "needs Chromium"]
fn reports_of_bootstrap_repro_and_verify_open_from_a_file() {
    let diverging = diverging();
    let Some(page) = Browser::open(&report(&diverging, &["bootstrap"], 1)) else {
        return;
    };
    page.sees("#verdict.bad h2", "Diverged");
    page.sees("#differences h3", MARKUP);
    assert_eq!(page.texts("#tasks, aside"), [""; 0]);

    let project = Project::toy_with(&format!("echo '{MARKUP}'; umask > $out/leak"));
    page.visit(&report(&project, &["repro"], 1));
    page.sees("#verdict.bad h2", "Not reproducible");
    page.sees("#finding-0 h2", "What umask changes");
    page.sees("#finding-0", "wrote another");
    page.sees("#conditions tr:has(.bad)", "umask");
    page.sees("#basis", "Commit\nnone");

    page.visit(&report(&project, &["verify", "src/toy.sh"], 1));
    page.sees("#verdict.bad h2", "Mismatch");
    page.sees("#differences .del", "The whole compiler");
    assert_eq!(page.texts("#hashes .badge")[0], "differs");

    project.bootstrap().exits(0);
    let address = report(&project, &["verify", ".bootlace/stage2/toy"], 0);
    fs::remove_dir_all(project.path(".bootlace")).unwrap();
    page.visit(&address);
    page.sees("#verdict.warn h2", "Verified, with 1 caveat");
    page.sees("#materials", "the sources");
    page.type_into("#filter", "build");
    page.click("#actions button");
    page.sees("#output", MARKUP);
    page.has_no_errors();
}
