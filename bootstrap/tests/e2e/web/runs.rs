//! What the page shows while a command runs, and after each way that it can end.

use std::fs;

use bootlace::Digest;
use serde_json::Value;

use super::browser::{Browser, ENTER, ESCAPE, RIGHT, TAB};
use super::{Gui, MARKUP, bootstrapping, diverging, page_of};
use crate::project::{Gate, Project};

#[test]
#[ignore = "needs Chromium"]
fn a_run_is_followed_to_its_fixpoint_across_a_reload() {
    let project = Project::toy_with("echo before the gate; GATE; echo after the gate");
    let gate = Gate::new(&project);
    project.replace("bootstrap.toml", "GATE", &gate.script());
    let Some((_gui, page)) = bootstrapping(&project) else {
        return;
    };
    gate.wait();
    page.sees("#verdict", "stage 1: build");

    page.reload();
    page.sees(".stage.running", "Stage 1");
    assert_eq!(page.texts(".stage.done .outcome span"), ["1 ran, 0 cached"]);
    assert_eq!(page.texts(".stage.waiting"), ["Stage 2", "Stage 3"]);
    page.click("#actions button");
    page.sees("#output", "before the gate");
    assert!(!page.texts("#output")[0].contains("after"));
    gate.open();
    page.sees("#output", "after the gate");
    page.press(ESCAPE);

    page.sees("#verdict.good h2", "Fixpoint");
    page.sees("#verdict", "The proven compiler is in .bootlace/stage2.");
    let digest = Digest::of(project.read(".bootlace/stage2/toy")).to_string();
    let shown = page.texts("#hashes .comparison:first-of-type .digest");
    assert_eq!(shown, [digest.as_str(); 2]);
    assert_eq!(page.texts("#timeline .bar").len(), 4);

    // Stage 1 saw the gate open, so its result was not stored.
    project.bootstrap().exits(0);
    page.click("#start-bootstrap");
    page.sees(".stage:last-child", "0 ran, 1 cached");
    page.sees("#last-work", "");
    page.reload();
    page.click("#last-work");
    page.sees(".stage:last-child", "1 ran, 0 cached");
    assert_eq!(page.texts("#timeline .bar").len(), 4);
    page.has_no_errors();
}

#[test]
#[ignore = "needs Chromium"]
fn a_divergence_shows_the_function_side_by_side() {
    let project = diverging();
    let Some((_gui, page)) = bootstrapping(&project) else {
        return;
    };
    page.sees("#verdict.bad h2", "Diverged");
    assert_eq!(
        page.texts("#differences .item h3")[0],
        format!("function {MARKUP}")
    );
    assert_eq!(page.texts("#differences th")[..2], ["stage 2", "stage 3"]);
    assert_eq!(
        page.texts("#differences :is(.del, .ins)")[..2],
        ["  ret i32 2", "  ret i32 3"]
    );
    assert!(
        page.texts("#hashes .badge")
            .iter()
            .all(|result| result == "differs")
    );
    page.sees("#stages", "Stage 6");
    page.sees("#offer-bisect", "Bisect");
    page.has_no_errors();
}

#[test]
#[ignore = "needs Chromium"]
fn a_failed_step_shows_its_name_and_its_output_as_text() {
    let project = Project::toy();
    project.write("src/<b>.txt", format!("\x1b[31m{MARKUP}\x1b[0m"));
    project.add_tables(
        "[[stage]]\nname = 'check'\neach = 'src/*.txt'\nrun = 'cat \"$input\"; exit 7'",
    );
    let Some((_gui, page)) = bootstrapping(&project) else {
        return;
    };
    page.sees("#verdict.bad h2", "A step failed");
    page.sees("#verdict", "src/<b>.txt");
    assert_eq!(page.texts("#failure pre")[0], MARKUP);
    assert_eq!(
        page.texts(".stage.failed .step.failed > :first-child"),
        ["check"]
    );
    page.click("#actions button");
    page.sees("#log-title", "check src/<b>.txt");
    assert_eq!(page.texts("#output"), [MARKUP]);
    page.has_no_errors();
}

#[test]
#[ignore = "needs Chromium"]
fn cancel_ends_the_processes_and_the_next_run_works() {
    let project = Project::toy_with("SCRIPT");
    let (gate, id) = (Gate::new(&project), project.outside("id"));
    let script = format!("echo $$ > {}; {}", id.display(), gate.script());
    project.replace("bootstrap.toml", "SCRIPT", &script);
    let Some((_gui, page)) = bootstrapping(&project) else {
        return;
    };
    gate.wait();
    let process = format!("/proc/{}", project.read(id).trim());
    assert!(fs::exists(&process).unwrap());

    page.click("#cancel[aria-disabled=false]");
    page.sees("#verdict h2", "Cancelled");
    assert!(!fs::exists(&process).unwrap());
    assert_eq!(page.texts("#actions .badge"), ["stopped"]);

    gate.open();
    page.click("#start-bootstrap");
    page.sees("#verdict.good h2", "Fixpoint");
    page.has_no_errors();
}

#[test]
#[ignore = "needs Chromium"]
fn the_keyboard_is_enough() {
    let project = Project::toy_with("echo built");
    project.write("src/2.txt", "");
    project.add_tables("[[stage]]\neach = 'src/*.txt'\nrun = 'true'");
    let Some((_gui, page)) = page_of(&project) else {
        return;
    };
    let tab_to = |id: &str| {
        let is_reached = (0..30).any(|_| {
            page.press(TAB);
            page.focus().starts_with(id)
        });
        assert!(is_reached, "Tab does not lead to {id}");
    };
    page.sees("#welcome", "Build toy");
    tab_to("start-bootstrap");
    page.press(ENTER);
    page.sees("#verdict h2", "Fixpoint");
    assert_eq!(page.focus(), "start-bootstrap");

    tab_to("bar-");
    page.press(RIGHT);
    page.sees(".bar:focus[aria-label^='stage 1: build (']", "");
    let opener = page.focus();
    page.press(ENTER);
    page.sees("#output", "built");
    assert_eq!(page.focus(), "output");
    page.press(ESCAPE);
    assert_eq!(page.focus(), opener);

    tab_to("filter");
    "stage 2".chars().for_each(|letter| page.press(letter));
    page.sees("#actions", "2 of 2 actions");
    assert_eq!(page.texts("#actions td:first-child"), ["stage 2"; 2]);
    tab_to("action-");
    page.has_no_errors();
}

#[test]
#[ignore = "needs Chromium"]
fn the_focus_stays_on_its_action_while_the_others_overtake_it() {
    let project = Project::units();
    let gate = Gate::new(&project);
    let wait = format!(
        "[ \"$stem\" != b ] || {{ {}; }}; sleep 0.05;",
        gate.script()
    );
    project.replace("bootstrap.toml", "'cat ", &format!("'{wait} cat "));
    let Some((_gui, page)) = bootstrapping(&project) else {
        return;
    };
    gate.wait();
    page.sees("#actions .busy", "running");
    page.type_into("#actions tbody tr:last-child button", "");
    let focused = page.focus();
    assert!(focused.starts_with("action-"));
    gate.open();
    page.sees("#verdict h2", "Fixpoint");
    assert_eq!(page.focus(), focused);

    page.type_into("#more", &ENTER.to_string());
    page.loses("#more");
    page.sees("#actions:focus-within", "");
    page.has_no_errors();
}

#[test]
#[ignore = "needs Chromium"]
fn a_double_click_starts_one_run() {
    let project = Project::toy();
    let Some((gui, page)) = page_of(&project) else {
        return;
    };
    // A run with little to do is over before the second click.
    page.double_click("#start-bootstrap", || page.sees("#verdict h2", "Fixpoint"));
    page.click("#start-clean");
    page.sees("#removed", "stage2");
    assert_eq!(gui.ask("GET /api/run", Value::Null).json()["number"], 1);
    page.has_no_errors();
}

#[test]
#[ignore = "needs Chromium"]
fn a_diagnosis_says_what_it_tries_and_rows_of_hex_do_not_wrap() {
    let project = Project::toy_with("head -c 8192 /dev/urandom > $out/noise; SCRIPT");
    let (gate, builds) = (Gate::new(&project), project.outside("builds"));
    let script = format!(
        "echo >> {0}; [ $(wc -l < {0}) -lt 5 ] || {{ {1}; }}",
        builds.display(),
        gate.script()
    );
    project.replace("bootstrap.toml", "SCRIPT", &script);
    let Some((_gui, page)) = bootstrapping(&project) else {
        return;
    };
    gate.wait();
    page.sees("#verdict .summary", " · stage 3: build");
    gate.open();
    page.sees("#verdict.bad h2", "Nondeterministic");
    page.sees("#origin", "head -c 8192 /dev/urandom");
    let lines = "return [...document.querySelectorAll(arguments[0])].map(
        (cell) => Math.round(cell.offsetHeight / parseFloat(getComputedStyle(cell).lineHeight)))";
    let lines = page.evaluate(lines, "#differences :is(.del, .ins)");
    assert!(lines[0] == 1 && lines.as_array().unwrap().iter().all(|count| count == 1));
    page.has_no_errors();
}

#[test]
#[ignore = "needs Chromium"]
fn the_page_needs_its_token_and_says_when_the_server_is_gone() {
    let project = Project::toy();
    let gui = Gui::start(&project);
    let Some(page) = Browser::open(&format!("http://127.0.0.1:{}/", gui.port)) else {
        return;
    };
    page.sees(
        "body",
        "Refused: open the address that `bootlace gui` printed",
    );
    assert!(page.errors()[0].to_string().contains("403"));
    page.visit(&gui.url);
    page.sees("#welcome", "Build toy");
    drop(gui);
    page.sees("#problem", "has stopped");
}
