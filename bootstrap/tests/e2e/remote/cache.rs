//! A remote cache saves work, and nothing that goes wrong with it costs more than time.

use std::fs;
use std::net::TcpListener;

use bootlace::{Options, ReleaseRequest, ReproOptions, Session};

use super::relay::Relay;
use super::server::{Server, free_port};
use super::{LARGE_BYTES, WRITE_LARGE_FILE};
use crate::project::{Gate, Project, Run};
use crate::release::{commit, releasable, shell};

#[test]
fn a_second_checkout_runs_nothing_and_says_where_its_results_came_from() {
    let Some(server) = Server::start(&[]) else {
        return;
    };
    let project = Project::units();
    shell(&project.root(), "cp -R . ../second");
    let first = project.bootstrap_with(&["--remote-cache", &server.url]);
    assert_eq!((first.total("ran"), first.total("remote_hits")), (22, 0));

    let settings = format!("remote-cache = \"{}\"\n", server.url);
    project.write("../second/bootlace.local.toml", settings);
    let elsewhere = ["--manifest", "../second/bootstrap.toml"];
    let second = project.bootstrap_with(&elsewhere).does_nothing();
    let second = second.has_notes(0).builds_the_same_as(&first);
    assert_eq!(second.total("remote_hits"), 22);
    assert_eq!(project.read("../second/.bootlace/stage2/a.o"), "echo one\n");
    project
        .run(&[&["bootstrap"], &elsewhere[..]].concat())
        .says("22 of 22 results came from the remote cache");

    // What was fetched serves only a run that would have asked the server.
    let alone = project.bootstrap_with(&[elsewhere[0], elsewhere[1], "--no-remote"]);
    assert_eq!((alone.total("ran"), alone.total("remote_hits")), (22, 0));
}

#[test]
fn results_from_before_the_cache_was_named_are_shared_too() {
    let Some(server) = Server::start(&[]) else {
        return;
    };
    let (project, flags) = (Project::toy(), ["--remote-cache", &server.url]);
    project.bootstrap().exits(0);
    project.bootstrap_with(&flags).does_nothing();
    project.afresh(&flags).does_nothing();
    let uncached = project.afresh(&[flags[0], flags[1], "--no-cache"]);
    assert_eq!(uncached.total("ran"), 4);
}

#[test]
fn a_large_file_is_sent_once_and_its_download_is_resumed() {
    let Some(server) = Server::start(&[]) else {
        return;
    };
    let (project, relay) = (Project::toy_with(WRITE_LARGE_FILE), Relay::before(&server));
    let flags = ["--remote-cache", &relay.url];
    project.bootstrap_with(&flags).has_notes(0);
    assert_eq!(relay.traffic()[0] / LARGE_BYTES, 1);
    project.write("src/other", "");
    let built = project.afresh(&flags);
    assert_eq!(built.total("ran"), 4);
    assert!(relay.traffic()[0] < LARGE_BYTES / 10);

    relay.drop_after_receiving(LARGE_BYTES * 9 / 10);
    let fetched = project.afresh(&flags).does_nothing();
    fetched.has_notes(0).builds_the_same_as(&built);
    assert_eq!(relay.connections(), 4);
    assert!(relay.traffic()[1] < LARGE_BYTES * 9 / 5);
}

#[test]
fn a_result_made_with_another_header_is_no_hit() {
    let Some(server) = Server::start(&[]) else {
        return;
    };
    let project = Project::toy_with(r#"cat HEADER > "$out/seen""#);
    let header = project.outside("system.h");
    project.replace("bootstrap.toml", "HEADER", header.to_str().unwrap());
    for (text, ran) in [("one", 4), ("two", 3), ("one", 0), ("two", 0)] {
        project.write(&header, text);
        let run = project.afresh(&["--remote-cache", &server.url]);
        assert_eq!(run.total("ran"), ran);
        assert_eq!(project.read(".bootlace/stage2/seen"), text);
    }
}

#[test]
fn a_result_that_was_not_watched_or_was_luck_is_not_shared() {
    let Some(server) = Server::start(&[]) else {
        return;
    };
    let (project, flags) = (Project::toy(), ["--remote-cache", &server.url]);
    for _ in 0..2 {
        let unwatched = project.afresh(&[flags[0], flags[1], "--no-watch"]);
        assert_eq!(unwatched.total("ran"), 4);
    }
    let project = Project::toy_with(r#"echo "$SRANDOM" > "$out/noise""#);
    for _ in 0..2 {
        let run = project.afresh(&flags).exits(1);
        assert_eq!(run.json()["verdict"], "nondeterministic");
    }
}

#[test]
fn a_read_only_client_takes_results_and_leaves_none() {
    let Some(server) = Server::start(&[]) else {
        return;
    };
    let project = Project::toy();
    let flags = ["--remote-cache", &server.url, "--remote-read-only"];
    assert_eq!(project.afresh(&flags).total("ran"), 4);
    assert!(
        !server
            .file_of(&project.read(".bootlace/stage2/toy"))
            .exists()
    );
    assert_eq!(project.afresh(&flags[..2]).total("ran"), 4);
    project.afresh(&flags).does_nothing();
}

#[test]
fn the_instance_name_reaches_every_service() {
    let Some(server) = Server::start(&["--local-server-instance=team/a"]) else {
        return;
    };
    let project = Project::toy_with(WRITE_LARGE_FILE);
    let run = |name| project.afresh(&["--remote-cache", &server.url, "--remote-instance", name]);
    run("team/a").exits(0).has_notes(0);
    run("team/a").does_nothing();
    assert_eq!(run("other").has_notes(1).says("(other)").total("ran"), 4);
}

#[test]
fn a_server_that_is_down_or_silent_costs_one_warning() {
    let project = Project::toy();
    project.write("bootlace.local.toml", "remote-timeout = 1");
    let silent = TcpListener::bind("127.0.0.1:0").unwrap();
    let silent_port = silent.local_addr().unwrap().port();
    for (port, cause) in [(free_port(), "refused"), (silent_port, "no answer in 1 s")] {
        let run = project.afresh(&["--remote-cache", &format!("grpc://127.0.0.1:{port}")]);
        run.exits(0)
            .has_notes(1)
            .says(cause)
            .says("goes on without it");
    }
}

#[test]
fn a_full_server_costs_one_warning() {
    let Some(server) = Server::start(&["--quota-high=1M"]) else {
        return;
    };
    let project = Project::toy_with(WRITE_LARGE_FILE);
    let run = project.afresh(&["--remote-cache", &server.url]);
    run.exits(0).has_notes(1).says("no more results are sent");
}

#[test]
fn a_file_that_the_server_has_lost_or_spoilt_is_built_again() {
    let Some(server) = Server::start(&[]) else {
        return;
    };
    let project = Project::toy_with(&format!(r#"{WRITE_LARGE_FILE}; echo small > "$out/small""#));
    let flags = ["--remote-cache", &server.url];
    let first = project.bootstrap_with(&flags);
    for name in ["small", "large"] {
        let content = project.read(format!(".bootlace/stage2/{name}"));
        let file = server.file_of(&content);
        for is_spoilt in [true, false] {
            fs::remove_file(&file).unwrap();
            if is_spoilt {
                fs::write(&file, "x".repeat(content.len())).unwrap();
            }
            let run = project.afresh(&flags).builds_the_same_as(&first);
            assert_eq!(
                run.has_notes(1).says("lost or spoilt").ran(),
                ["stage1 build"]
            );
            assert!(project.read(format!(".bootlace/stage2/{name}")) == content);
        }
    }
    project.afresh(&flags).does_nothing();
}

#[test]
fn a_cache_that_is_killed_in_mid_run_changes_no_result() {
    let Some(server) = Server::start(&[]) else {
        return;
    };
    let project = Project::toy_with("GATE");
    let gate = Gate::new(&project);
    project.replace("bootstrap.toml", "GATE", &gate.script());
    let mut command = project.command(&["bootstrap", "--json", "--remote-cache", &server.url]);
    let child = command.spawn().unwrap();
    gate.wait();
    server.kill();
    gate.open();
    let run = Run::end_of(child).says("goes on without it");
    assert_eq!(run.stderr.matches("the server").count(), 1);
    run.builds_the_same_as(&project.afresh(&[]));
}

#[test]
fn verify_and_repro_never_ask_a_server_and_dist_only_when_told_to() {
    let Some(server) = Server::start(&[]) else {
        return;
    };
    let (project, relay) = (releasable(), Relay::before(&server));
    project.write(".gitignore", "bootlace.local.toml\n");
    commit(&project);
    project.write(
        "bootlace.local.toml",
        format!("remote-cache = '{}'", relay.url),
    );
    project.bootstrap().exits(0);
    project.afresh(&[]).does_nothing();
    let installing = project.run(&["install", "--prefix", "../prefix"]);
    installing
        .exits(0)
        .says("4 results came from a remote server");
    let provenance = || project.read("dist/toy-1.2.0.intoto.json");

    let trusting = project.run(&["dist", "--trust-remote"]).exits(0);
    trusting.says("4 of 4 results came from the remote cache");
    assert!(provenance().contains(r#""remoteResults": 4"#));

    relay.traffic();
    let wary = project
        .run(&["dist", "--json"])
        .exits(0)
        .says("--trust-remote");
    assert_eq!((wary.total("ran"), wary.total("remote_hits")), (4, 0));
    assert!(!provenance().contains("remoteResults"));
    fs::copy(project.path(".bootlace/stage2/toy"), project.outside("toy")).unwrap();
    project.run(&["verify", "../toy"]).exits(0);
    project.run(&["repro"]).exits(0);
    assert_eq!(relay.traffic()[0], 0);
}

#[test]
fn a_session_with_a_server_refuses_to_verify_or_release() {
    let project = releasable();
    let mut options = Options::default();
    options.no_cache = true;
    options.settings.remote_cache = Some(format!("grpc://127.0.0.1:{}", free_port()));
    let session = Session::open(bootlace::Project::load(project.root()).unwrap(), options).unwrap();
    project.write_program("../given", "#!/bin/sh\n");
    let errors = [
        session.verify(&project.outside("given")).err(),
        session.repro(&ReproOptions::default()).err(),
        session.dist(&ReleaseRequest::default()).err(),
    ];
    for error in errors {
        assert!(
            error
                .unwrap()
                .message
                .ends_with("must not rest on a remote server")
        );
    }
}

#[test]
fn the_results_behind_a_seed_are_counted_too() {
    let Some(server) = Server::start(&[]) else {
        return;
    };
    let (project, flags) = (releasable(), ["--remote-cache", &server.url]);
    let first_stage = "[[stage0]]\nrun = 'install src/toy.sh \"$out/toy\"'";
    project.replace("bootstrap.toml", first_stage, "");
    project.add_keys("seed = { revision = 'HEAD~1' }");
    project.write("src/newer", "");
    commit(&project);
    project.bootstrap_with(&flags).exits(0);
    let fetched = project.afresh(&flags).does_nothing();
    fetched.says("the seed is proven, with 4 results from a remote server");
    project
        .run(&["dist", "--trust-remote", flags[0], flags[1]])
        .exits(0);
    let provenance = project.read("dist/toy-1.2.0.intoto.json");
    assert!(provenance.contains(r#""remoteResults": 7"#));
}
