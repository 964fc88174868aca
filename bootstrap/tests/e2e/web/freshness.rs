//! Errors and banners last as long as their cause, and no longer.

use super::browser::TAB;
use super::{bootstrapping, page_of};
use crate::project::Project;
use crate::release::{commit, releasable};

#[test]
#[ignore = "needs Chromium"]
fn a_broken_manifest_is_shown_at_its_line_until_it_is_mended() {
    let project = Project::toy();
    project.replace("bootstrap.toml", "sources", "suorces");
    let Some((_gui, page)) = page_of(&project) else {
        return;
    };
    for _ in ["from the start", "while the page is open"] {
        page.sees("#problem", "bootstrap.toml:3:1: unknown key suorces");
        page.sees("#problem pre", "3 | suorces = [\"src\"]\n    ^");
        assert_eq!(page.texts("#doctor .badge"), [""; 0]);
        page.sees("#start-bootstrap[aria-disabled=true]", "");

        project.replace("bootstrap.toml", "suorces", "sources");
        page.sees("#doctor .good", "ready");
        page.sees("#welcome", "Build toy");
        page.loses("#problem");
        project.replace("bootstrap.toml", "sources", "suorces");
    }
    page.has_only_refusals();
}

#[test]
#[ignore = "needs Chromium"]
fn a_verdict_is_out_of_date_while_what_it_rests_on_differs() {
    let project = Project::toy_with("test ! -e src/broken");
    project.add_tables("[variables]\nword = 'plain'");
    let Some((_gui, page)) = bootstrapping(&project) else {
        return;
    };
    for (file, named) in [
        ("src/toy.sh", "src/toy.sh"),
        ("bootstrap.toml", "the manifest"),
    ] {
        page.sees("#verdict.good h2", "Fixpoint");
        let text = project.read(file);
        project.write(file, format!("{text}# more\n"));
        page.sees("#verdict.plain h2", "Out of date: Fixpoint");
        page.sees("#changes", named);
        project.write(file, text);
    }
    page.type_into("#variable-word", &format!("other{TAB}"));
    page.sees("#changes", "the variables");

    project.write("src/broken", "");
    page.click("#start-bootstrap");
    page.sees("#verdict.bad h2", "A step failed");
    std::fs::remove_file(project.path("src/broken")).unwrap();
    page.sees("#verdict.plain h2", "Out of date: A step failed");
    page.has_only_refusals();
}

#[test]
#[ignore = "needs Chromium"]
fn a_verdict_is_out_of_date_once_a_tool_or_an_outside_file_changes() {
    let project = Project::toy_with("cat HEADER");
    let header = project.outside("header.h");
    project.replace("bootstrap.toml", "HEADER", header.to_str().unwrap());
    project.add_keys("tools = ['assembler', 'true']");
    project.write(&header, "");
    project.write_program("../bin/assembler", "#!/bin/sh\n");
    let Some((_gui, page)) = bootstrapping(&project) else {
        return;
    };
    for (file, named) in [
        ("../header.h", "header.h"),
        ("../bin/assembler", "bin/assembler"),
        ("../bin/true", "the tool true"),
    ] {
        page.sees("#verdict.good h2", "Fixpoint");
        project.write_program(file, "#!/bin/sh\n# new\n");
        page.sees("#verdict.plain h2", "Out of date: Fixpoint");
        page.sees("#changes", named);
        page.click("#start-bootstrap");
    }
}

#[test]
#[ignore = "needs Chromium"]
fn a_release_is_out_of_date_only_by_what_changed() {
    let project = releasable();
    project.replace("bootstrap.toml", "touch ", "git describe || true; touch ");
    commit(&project);
    let Some((_gui, page)) = page_of(&project) else {
        return;
    };
    page.click("#start-dist");
    page.sees("#missed-git", "build looked for .git");
    project.write("src/new", "");
    page.sees("#changes", "src/new");
    assert_eq!(page.texts("#changes"), ["Changed since: src/new"]);
}
