//! A verdict with caveats does not look like a clean one.

use super::bootstrapping;
use super::browser::Browser;
use super::gui::Gui;
use super::report::report;
use crate::project::Project;

fn handing_down() -> Project {
    let project = Project::toy_with(r#"cp "$prev/runtime" "$out""#);
    let stage0 = r#"install src/toy.sh "$out/toy""#;
    let with_runtime = format!("{stage0}; echo old > $out/runtime");
    project.replace("bootstrap.toml", stage0, &with_runtime);
    project
}

#[test]
#[ignore = "needs Chromium"]
fn a_caveat_opens_to_its_files_and_to_lines_that_accept_it() {
    let project = handing_down();
    let Some((gui, page)) = bootstrapping(&project) else {
        return;
    };
    for address in [report(&project, &["bootstrap"], 0), gui.url.clone()] {
        page.visit(&address);
        page.sees("#verdict.warn h2", "Fixpoint, with 1 caveat");
        page.click("#caveats summary");
        assert_eq!(page.texts("#caveats .files li"), ["$out/runtime"]);
    }
    let lines = page.copy("#caveats .copy");
    project.add_tables(&lines.as_str().unwrap().replace("\"\"", "'It is data.'"));
    page.click("#start-bootstrap");
    page.sees("#verdict.good h2", "Fixpoint");
    page.sees("#materials .accepted", "1 file: It is data.");
    assert_eq!(page.texts("#caveats"), [""; 0]);
    page.has_no_errors();
}

#[test]
#[ignore = "needs Chromium"]
fn a_release_that_a_caveat_stops_is_not_blamed_on_the_fixpoint() {
    let project = handing_down();
    project.add_tables("[dist]\nversion = '1'\nfiles = ['$compiler']");
    let gui = Gui::of(&mut project.command(&["gui", "--json", "--strict"]));
    let Some(page) = Browser::open(&gui.url) else {
        return;
    };
    page.click("#start-dist");
    page.sees("#verdict.bad h2", "Nothing was written, with 1 caveat");
}
