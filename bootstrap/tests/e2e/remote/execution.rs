//! Actions on workers behave as they do here, and the proof is no weaker for it.

use std::cell::RefCell;
use std::fs::{self, File};
use std::process::Child;

use super::relay::Relay;
use super::server::{Server, free_port};
use crate::machine::has_tools;
use crate::project::{Project, Run, TOY_BUILD, wait_until};
use crate::release::shell;

/// Counts its runs on workers, and waits there until the test lets it go on.
const GATE: &str =
    "if [ -d /worker ]; then echo >> /worker/reached; flock -s /worker/gate true; fi";

/// The same, for one run alone.
fn gate_of_run(number: usize) -> String {
    let waits = format!("[ $(stat -c %s /worker/reached) != {number} ] || flock");
    GATE.replace("flock", &waits)
}

impl Server {
    fn flag(&self) -> String {
        format!("--remote-executor={}", self.url)
    }

    /// Starts a bootstrap, and waits until `count` actions are at the gate, which is a lock.
    fn run_up_to_gate(&self, project: &Project, flag: &str, count: usize) -> (Child, File) {
        let gate = File::create(self.on_workers("gate")).unwrap();
        gate.lock().unwrap();
        let arguments = ["bootstrap", "--json", "--explain", flag];
        let child = RefCell::new(project.command(&arguments).spawn().unwrap());
        wait_until("actions reached the gate", || {
            assert_eq!(child.borrow_mut().try_wait().unwrap(), None);
            fs::read(self.on_workers("reached")).is_ok_and(|lines| lines.len() >= count)
        });
        (child.into_inner(), gate)
    }
}

#[test]
fn workers_build_what_this_machine_does_and_only_once() {
    let Some(server) = Server::with_workers() else {
        return;
    };
    let project = Project::toy_with(
        r#"{ pwd; stat -c '%a %Y' src/toy.sh; env | sort; } | sed "s|${out%/*}||" > "$out/seen"
        mkdir "$out/empty"; ln -s toy "$out/link"; : > "$out/nothing"; echo printed"#,
    );
    let remote = project.bootstrap_with(&[&server.flag()]).exits(0);
    let remote = remote.has_notes(0);
    assert_eq!((remote.total("ran"), remote.total("remote_runs")), (4, 4));
    assert_eq!(remote.json()["caveats"], serde_json::json!([]));
    let logs = shell(&project.root(), "cat .bootlace/logs/stage2/*");
    assert_eq!(logs.trim(), "printed");

    project
        .run(&["bootstrap", &server.flag()])
        .says("4 of 4 results came from the remote executor");
    project.bootstrap_with(&[&server.flag()]).does_nothing();
    // What a server made serves no run that would not ask it.
    let local = project.bootstrap().builds_the_same_as(&remote);
    assert_eq!((local.total("ran"), local.total("remote_runs")), (4, 0));

    let elsewhere = project.afresh(&[&server.flag()]).does_nothing();
    assert_eq!(elsewhere.total("remote_hits"), 4);
}

#[test]
fn a_run_without_the_cache_makes_the_workers_run_everything_again() {
    let Some(server) = Server::with_workers() else {
        return;
    };
    let project = Project::toy_with("echo >> /worker/runs");
    for runs in [3, 6] {
        project
            .bootstrap_with(&[&server.flag(), "--no-cache"])
            .exits(0);
        assert_eq!(project.read(server.on_workers("runs")).len(), runs);
    }
}

#[test]
fn a_result_made_with_another_header_on_the_workers_is_no_hit() {
    let Some(server) = Server::with_workers() else {
        return;
    };
    let project = Project::toy_with(r#"cat /worker/system.h > "$out/seen""#);
    for (text, ran) in [("one", 4), ("one", 0), ("two", 3)] {
        project.write(server.on_workers("system.h"), text);
        assert_eq!(project.bootstrap_with(&[&server.flag()]).total("ran"), ran);
        assert_eq!(project.read(".bootlace/stage2/seen"), text);
    }
}

#[test]
fn more_actions_are_in_flight_than_may_run_here() {
    let Some(server) = Server::with_workers() else {
        return;
    };
    let project = Project::units();
    let assemble = r#"'cat "$input" > "$out/$stem.o"'"#;
    let waits = format!("'''{GATE}\ncat \"$input\" > \"$out/$stem.o\"'''");
    project.replace("bootstrap.toml", assemble, &waits);
    project.replace(
        "bootstrap.toml",
        "name = \"link\"",
        "name = \"link\"\nlocal = true",
    );
    project.write("bootlace.local.toml", "jobs = 1");
    let (child, gate) = server.run_up_to_gate(&project, &server.flag(), 3);
    gate.unlock().unwrap();
    let run = Run::end_of(child).exits(0);
    assert_eq!((run.total("ran"), run.total("remote_runs")), (22, 19));
}

#[test]
fn a_step_whose_tool_the_workers_lack_runs_here() {
    let Some(server) = Server::with_workers() else {
        return;
    };
    let project = Project::toy_with("mine");
    project.write_program("../bin/mine", "#!/bin/sh\n");
    let with_tool = "name = \"build\"\ntools = [\"mine\", \"grep\"]";
    project.replace("bootstrap.toml", "name = \"build\"", with_tool);
    let run = project.bootstrap_with(&[&server.flag()]).exits(0);
    let run = run.has_notes(1).says("/bin/mine or have another");
    assert_eq!(run.of_stages("remote_runs"), [1, 0, 0, 0]);
}

#[test]
fn platform_properties_come_from_the_manifest_the_settings_and_the_flags() {
    let Some(server) = Server::with_workers() else {
        return;
    };
    // BuildBox's runner takes the user's number from a property.
    let project = Project::toy_with("echo user $(id -u); exit 1");
    project.add_keys("remote-platform = { unixUID = '71' }");
    let run = |flags: &[&str]| project.bootstrap_with(&[&[&*server.flag()], flags].concat());
    run(&[]).says("user 71");
    project.write("bootlace.local.toml", "remote-platform.unixUID = '72'");
    run(&[]).says("user 72");
    run(&["--remote-platform", "unixUID=73"]).says("user 73");
    run(&["--remote-platform", "unixUID"])
        .exits(2)
        .says("NAME=VALUE");
}

#[test]
fn a_failure_has_its_log_and_its_rerun_script() {
    let Some(server) = Server::with_workers() else {
        return;
    };
    let project = Project::toy_with("echo out; echo error >&2; exit 7");
    let run = project.bootstrap_with(&[&server.flag()]).exits(3);
    let run = run.has_notes(0).says("failed with exit code 7");
    let error = &run.says("it ran on a worker").json()["error"];
    let failure = |key: &str| error["failure"][key].as_str().unwrap();
    assert_eq!(failure("tail"), "out\nerror");
    assert_eq!(project.read(failure("log")), "out\nerror\n");
    let mut rerun = std::process::Command::new("bash");
    rerun.args(["-c", failure("rerun")]);
    Run::of(rerun.env("TMPDIR", project.outside("tmp"))).exits(7);

    let project = Project::toy_with("echo waiting; sleep 600");
    project.replace("bootstrap.toml", "name = \"build\"", "timeout = 1");
    let run = project.bootstrap_with(&[&server.flag()]).exits(3);
    run.says("timed out after 1 s").says(r#""tail": "waiting""#);

    let project = Project::toy_with(r#"ln -s ../src "$out/link""#);
    let run = project.bootstrap_with(&[&server.flag()]).exits(2);
    run.says("left a link that leaves $out");
}

#[test]
fn a_stage_that_ignores_the_compiler_is_refused_and_a_nondeterministic_one_found() {
    let Some(server) = Server::with_workers() else {
        return;
    };
    let project = Project::toy();
    project.replace("bootstrap.toml", TOY_BUILD, r#"cp "$compiler" "$out/toy""#);
    let run = project.bootstrap_with(&[&server.flag()]).exits(2);
    run.says("without running $compiler");

    let project = Project::toy_with(r#"[ ! -d /worker ] || echo $SRANDOM > "$out/noise""#);
    let run = project.bootstrap_with(&[&server.flag()]).exits(1);
    assert_eq!(run.json()["verdict"], "nondeterministic");
    assert_eq!(run.json()["causes"], serde_json::json!([]));
}

#[test]
fn a_worker_that_cannot_watch_gives_a_caveat() {
    let Some(server) = Server::with_workers().filter(|_| has_tools(&["strace"])) else {
        return;
    };
    fs::copy(
        env!("CARGO_BIN_EXE_bootlace"),
        server.on_workers("bootlace"),
    )
    .unwrap();
    let run = |project: &Project| {
        let refusal = "-e trace=seccomp -e inject=seccomp:error=EPERM";
        let watcher = format!("#!/bin/sh\nexec strace -fo calls {refusal} /worker/bootlace \"$@\"");
        project.write("../watcher", watcher);
        project.write("bootlace.local.toml", "remote-watcher = '../watcher'");
        project.bootstrap_with(&[&server.flag()])
    };
    let project = Project::toy();
    let unwatched = run(&project).exits(0).has_notes(0).says("on a worker: ");
    assert_eq!(unwatched.total("remote_runs"), 4);
    assert_eq!(unwatched.json()["caveat_details"][0]["kind"], "not-watched");

    project.replace("bootstrap.toml", TOY_BUILD, r#"cp "$compiler" "$out/toy""#);
    run(&project).exits(2).says("without running $compiler");
}

#[test]
fn an_executor_that_cannot_work_costs_one_warning() {
    let (Some(server), Some(cache)) = (Server::with_workers(), Server::start(&[])) else {
        return;
    };
    let project = Project::toy();
    project.write(
        "../watcher",
        "#!/bin/sh\necho no such library >&2; exit 127",
    );
    project.write("bootlace.local.toml", "remote-watcher = '../watcher'");
    let down = format!("--remote-executor=grpc://127.0.0.1:{}", free_port());
    for (flag, cause) in [
        (server.flag(), "could not run the watcher (no such library)"),
        (cache.flag(), "does not execute actions"),
        (down, "refused"),
    ] {
        let run = project.afresh(&[&flag]).exits(0).has_notes(1).says(cause);
        assert_eq!((run.total("ran"), run.total("remote_runs")), (4, 0));
    }
}

#[test]
fn ctrl_c_stops_the_wait_for_a_worker() {
    let Some(server) = Server::with_workers() else {
        return;
    };
    let project = Project::toy_with(GATE);
    let (child, _gate) = server.run_up_to_gate(&project, &server.flag(), 1);
    shell(&project.root(), &format!("kill -INT {}", child.id()));
    Run::end_of(child).exits(130).has_notes(0);
}

#[test]
fn a_dropped_stream_is_resumed() {
    let Some(server) = Server::with_workers() else {
        return;
    };
    let (project, relay) = (Project::toy_with(GATE), Relay::before(&server));
    let (child, gate) =
        server.run_up_to_gate(&project, &format!("--remote-executor={}", relay.url), 1);
    relay.drop_connections();
    wait_until("the client came back", || relay.connections() == 2);
    gate.unlock().unwrap();
    let run = Run::end_of(child).exits(0).has_notes(0);
    assert_eq!(run.total("remote_runs"), 4);
    assert_eq!(project.read(server.on_workers("reached")).len(), 3);
}

#[test]
fn an_executor_that_dies_or_freezes_in_mid_run_changes_no_result() {
    for stop in [Server::kill, Server::freeze] {
        let Some(server) = Server::with_workers() else {
            return;
        };
        let project = Project::toy_with(GATE);
        project.write("bootlace.local.toml", "remote-timeout = 3");
        let (child, _gate) = server.run_up_to_gate(&project, &server.flag(), 1);
        stop(&server);
        let run = Run::end_of(child).says("goes on without it");
        assert_eq!(run.stderr.matches("the server").count(), 1);
        assert_eq!(run.of_stages("remote_runs"), [1, 0, 0, 0]);
        run.builds_the_same_as(&project.afresh(&[]));
    }
}

#[test]
fn stages_from_two_systems_are_not_held_against_the_compiler() {
    let Some(server) = Server::with_workers() else {
        return;
    };
    let project = Project::toy_with(&format!(
        r#"[ ! -d /worker ] || touch "$out/from-a-worker"
        {}"#,
        gate_of_run(3)
    ));
    let (child, _gate) = server.run_up_to_gate(&project, &server.flag(), 3);
    server.kill();
    let run = Run::end_of(child).exits(2);
    run.says("`build` ran partly on workers and partly here");
    project.bootstrap_with(&[&server.flag()]).exits(0);
}

#[test]
fn nor_are_stages_from_workers_that_differ() {
    let Some(server) = Server::with_workers() else {
        return;
    };
    let project = Project::toy_with(&format!(
        r#"{}; cat /worker/system.h > "$out/seen""#,
        gate_of_run(3)
    ));
    project.write(server.on_workers("system.h"), "one");
    let (child, gate) = server.run_up_to_gate(&project, &server.flag(), 3);
    project.write(server.on_workers("system.h"), "two");
    gate.unlock().unwrap();
    let run = Run::end_of(child).exits(2);
    run.says("`build` met more than one /worker/system.h");
}

#[test]
fn nor_is_a_failure_here_of_what_succeeded_on_a_worker() {
    let Some(server) = Server::with_workers() else {
        return;
    };
    let grows = r#"{ cat "$prev/count" || true; echo; } > "$out/count""#;
    let project = Project::toy_with(&format!("{grows}; {}; test -d /worker", gate_of_run(4)));
    let (child, _gate) = server.run_up_to_gate(&project, &server.flag(), 4);
    server.kill();
    let run = Run::end_of(child).exits(2);
    run.says("`build` ran partly on workers and partly here");
}
