//! What came from another machine is marked.

use std::fs;

use super::Gui;
use super::browser::Browser;
use super::report::report;
use crate::project::Project;
use crate::remote::server::Server;

#[test]
#[ignore = "needs Chromium"]
fn remote_hits_are_marked_in_the_stages_and_the_timeline() {
    let Some(server) = Server::start(&[]) else {
        return;
    };
    let (project, flag) = (Project::units(), format!("--remote-cache={}", server.url));
    project.run(&["bootstrap", &flag]).exits(0);
    fs::remove_dir_all(project.path(".bootlace")).unwrap();
    let gui = Gui::of(&mut project.command(&["gui", "--json", &flag]));
    let Some(page) = Browser::open(&gui.url) else {
        return;
    };
    page.click("#start-bootstrap");
    page.sees("#verdict h2", "Fixpoint");
    page.sees(".stage:last-child .remote", "7 remote hits");
    page.sees(".lane .hit[title='stage 3: 7 remote hits']", "");
    page.click(".box.by-compiler");
    page.click("#group button");
    page.sees("#log-title .remote", "remote hit");
    page.has_no_errors();
}

#[test]
#[ignore = "needs Chromium"]
fn remote_actions_are_marked_in_the_stages_and_the_timeline() {
    let Some(server) = Server::with_workers() else {
        return;
    };
    let (project, flag) = (Project::toy(), format!("--remote-executor={}", server.url));
    let Some(page) = Browser::open(&report(&project, &["bootstrap", &flag], 0)) else {
        return;
    };
    page.sees(".stage:last-child .remote", "1 remote action");
    page.sees(".bar.striped[aria-label^='stage 3: build, remote']", "");
    assert_eq!(page.texts("#actions .remote"), ["remote"; 4]);
    page.has_no_errors();
}
