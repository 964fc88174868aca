//! Every action's command and output can be read, also once a later build has replaced its log.

use super::browser::Browser;
use super::report::report;
use super::{bootstrapping, page_of};
use crate::machine::can_vary;
use crate::project::Project;

const LONG: &str = r"echo the first line; seq 30000; printf '1%%\r50%%\r\033[K100%%\r\ndone\n'";

fn leads_to_the_whole_log(page: &Browser) {
    page.type_into("#filter", "build");
    page.click("#actions button");
    page.sees("#script", LONG);
    page.sees("#output", "30000\n100%\ndone");
    assert!(!page.texts("#output")[0].contains("the first line"));
    page.has_no_errors();
    page.follow("#whole-log");
    page.sees("body", "the first line\n1\n2\n");
}

#[test]
#[ignore = "needs Chromium"]
fn a_long_log_has_its_command_and_a_way_to_all_of_it() {
    let project = Project::toy_with(LONG);
    let Some((_gui, page)) = bootstrapping(&project) else {
        return;
    };
    page.sees("#verdict h2", "Fixpoint");
    project.run(&["clean"]).exits(0);
    leads_to_the_whole_log(&page);
    drop(page);
    leads_to_the_whole_log(&Browser::open(&report(&project, &["bootstrap"], 0)).unwrap());
}

#[test]
#[ignore = "needs Chromium"]
fn the_log_of_a_varied_build_that_fails_outlives_the_builds_after_it() {
    if !can_vary("time") {
        return;
    }
    let project = Project::toy_with("SCRIPT");
    let script = format!(
        "if (( $(date +%s) > {} + 86400 )); then echo too late; seq 40; exit 1; fi; echo in time",
        std::time::UNIX_EPOCH.elapsed().unwrap().as_secs()
    );
    project.replace("bootstrap.toml", "SCRIPT", &script);
    let Some((gui, page)) = page_of(&project) else {
        return;
    };
    page.click("#start-repro");
    page.sees("#finding-0 h2", "What time changes");
    page.click("#finding-0 [data-failure]");
    page.sees("#output", "too late\n1\n");
    page.has_no_errors();

    let run = gui.ask("GET /api/run", serde_json::Value::Null).json();
    let failure = &run["ending"]["document"]["findings"][0]["error"]["failure"];
    let log = project.read(failure["log"].as_str().unwrap());
    assert!(log.starts_with("too late\n"), "{log}");
}
