//! Whom the server answers, what it saves, and how it starts and stops.

use std::fs;
use std::net::TcpStream;

use rustix::process::{Pid, Signal, kill_process};
use serde_json::{Value, json};

use super::{Gui, http};
use crate::project::{Gate, Project, wait_until};

const ROUTES: [&str; 14] = [
    "GET /",
    "GET /api/project",
    "GET /api/doctor",
    "GET /api/run",
    "GET /api/log",
    "GET /api/whole-log",
    "GET /api/earlier",
    "GET /api/changes",
    "GET /api/cleaning",
    "POST /api/paths",
    "POST /api/edit",
    "POST /api/choices",
    "POST /api/start",
    "POST /api/cancel",
];

/// Asserts that every route refuses, and that nothing was started.
#[track_caller]
fn refuses(gui: &Gui, query: &str, headers: &[String]) {
    for route in ROUTES {
        let response = http::request(
            gui.port,
            &format!("{route}{query}"),
            headers,
            &json!("bootstrap"),
        );
        assert_eq!(response.status, 403, "{route}{query} with {headers:?}");
        assert!(!response.body.contains(&gui.token));
    }
    assert_eq!(gui.ask("GET /api/run", Value::Null).json(), Value::Null);
}

#[test]
fn a_request_needs_the_token() {
    let project = Project::toy();
    let (gui, other) = (Gui::start(&project), Gui::start(&project));
    refuses(&gui, "", &gui.own_headers());
    for token in ["", &gui.token[1..], &other.token] {
        refuses(&gui, &format!("?token={token}"), &gui.own_headers());
    }
    let page = gui.ask("GET /", Value::Null);
    assert_eq!(page.status, 200);
    assert!(page.head.contains("x-frame-options: deny"));
}

#[test]
fn a_request_from_another_site_is_refused_even_with_the_token() {
    let project = Project::toy();
    let gui = Gui::start(&project);
    let query = format!("?token={}", gui.token);
    for name in ["site.invalid", "127.0.0.1.site.invalid"] {
        refuses(
            &gui,
            &query,
            &["Host: ", "Origin: http://"].map(|start| format!("{start}{name}:{}", gui.port)),
        );
    }
    let [host, _] = gui.own_headers();
    for origin in ["http://site.invalid", "http://127.0.0.1:1", "null"] {
        refuses(&gui, &query, &[host.clone(), format!("Origin: {origin}")]);
    }
    let without_origin = http::request(
        gui.port,
        &format!("POST /api/cancel{query}"),
        &[host],
        &Value::Null,
    );
    assert_eq!(without_origin.status, 403);

    let tunnel = ["Host: localhost:9", "Origin: http://localhost:9"].map(String::from);
    let tunnelled = http::request(
        gui.port,
        &format!("POST /api/cancel{query}"),
        &tunnel,
        &Value::Null,
    );
    assert_eq!(tunnelled.status, 200);
}

#[test]
fn it_listens_on_one_address() {
    let project = Project::toy();
    let gui = Gui::start(&project);
    // One that listened on every address would answer here.
    assert!(TcpStream::connect(("127.0.0.2", gui.port)).is_err());
    project
        .run(&["gui", "--port", &gui.port.to_string()])
        .exits(2)
        .says("cannot listen on port");
}

#[test]
fn the_browser_gets_an_address_that_works_once() {
    let project = Project::toy();
    project.write_program(
        "browser",
        "#!/bin/sh\necho \"$1\" > draft; mv draft opened\n",
    );
    let gui = Gui::of(
        project
            .command(&["gui", "--json"])
            .env("BROWSER", project.path("browser")),
    );
    wait_until("the browser was started", || {
        project.path("opened").exists()
    });
    let opened = project.read("opened");
    assert!(!opened.contains(&gui.token));
    let line = opened
        .trim()
        .replace(&format!("http://127.0.0.1:{}", gui.port), "GET ");
    let visit = || http::request(gui.port, &line, &gui.own_headers(), &Value::Null);
    assert!(
        visit()
            .head
            .contains(&format!("location: /?token={}", gui.token))
    );
    assert_eq!(visit().status, 403);
}

fn choose(gui: &Gui, change: impl FnOnce(&mut Value)) -> http::Response {
    let mut choices = gui.ask("GET /api/project", Value::Null).json()["choices"].take();
    change(&mut choices);
    gui.ask("POST /api/choices", choices)
}

#[test]
fn saving_keeps_the_rest_of_the_settings_file() {
    let project = Project::toy();
    project.add_tables("[variables]\nword = 'plain'\nother = ''");
    let text = "# Mine.\nversion = 1\nstore-limit-mb = 1_000\njobs = 2 # A laptop.\n\n[variables]\n# Why.\nword = 'a'\n";
    project.write("bootlace.local.toml", text);
    let gui = Gui::start(&project);
    let response = choose(&gui, |choices| {
        choices["jobs"] = json!(5);
        choices["variables"]["other"] = json!("b");
    });
    assert_eq!(response.status, 200);
    let saved = text.replace("jobs = 2", "jobs = 5") + "other = \"b\"\n";
    assert_eq!(project.read("bootlace.local.toml"), saved);

    let refusal = choose(&gui, |choices| choices["profile"] = json!("none"));
    assert_eq!(
        refusal.json()["message"],
        "the manifest has no profile `none`"
    );
    assert_eq!(project.read("bootlace.local.toml"), saved);

    let refusal = choose(&gui, |_| project.write("bootlace.local.toml", "job = 1"));
    assert_eq!(refusal.json()["message"], "unknown key `job`");
    assert_eq!(project.read("bootlace.local.toml"), "job = 1");
}

#[test]
fn there_is_one_run_at_a_time_and_ctrl_c_ends_it() {
    let project = Project::toy_with("SCRIPT");
    let (gate, id) = (Gate::new(&project), project.outside("id"));
    project.replace(
        "bootstrap.toml",
        "SCRIPT",
        &format!("echo $$ > {}; {}", id.display(), gate.script()),
    );
    let mut gui = Gui::start(&project);
    assert_eq!(gui.ask("POST /api/start", json!("bootstrap")).status, 200);
    gate.wait();
    assert_eq!(
        gui.ask("POST /api/start", json!("clean")).json()["message"],
        "another command is running"
    );
    // It must not wait for the run.
    assert_eq!(gui.ask("GET /api/doctor", Value::Null).json(), Value::Null);

    kill_process(Pid::from_child(&gui.process), Signal::INT).unwrap();
    assert_eq!(gui.process.wait().unwrap().code(), Some(130));
    assert!(!fs::exists(format!("/proc/{}", project.read(id).trim())).unwrap());
}

#[test]
fn idle_runs_do_not_push_out_the_last_one_that_worked() {
    let project = Project::toy();
    let gui = Gui::start(&project);
    let news = || gui.ask("GET /api/run", Value::Null).json();
    for _ in 0..10 {
        gui.ask("POST /api/start", json!("bootstrap"));
        wait_until("the run ended", || !news()["ending"].is_null());
    }
    let runs = news()["runs"].take();
    let numbers = runs.as_array().unwrap().iter().map(|run| &run["number"]);
    assert_eq!(numbers.collect::<Vec<_>>(), [1, 4, 5, 6, 7, 8, 9, 10]);
}

#[test]
fn it_does_not_start_on_what_it_cannot_serve() {
    Project::new()
        .run(&["gui"])
        .exits(2)
        .says("there is no bootstrap.toml");
    Project::toy()
        .run(&["gui", "-j2"])
        .exits(2)
        .says("`gui` does not take `--jobs`");
}
