//! Verify, from the page.

use super::browser::{Browser, ENTER, SELECT_ALL};
use super::page_of;
use crate::project::{Project, TOY_COMPILER, wait_until};
use crate::release::{host_archive, releasable};
use crate::signing::signed;

fn verify(page: &Browser, file: &str) {
    page.click("#start-verify");
    page.type_into("#answer-file", &format!("{SELECT_ALL}{file}{ENTER}"));
    page.sees("#verdict:not(.busy) .command", file);
}

#[test]
#[ignore = "needs Chromium"]
fn a_compiler_a_folder_and_an_archive_are_verified() {
    let project = releasable();
    project.run(&["dist"]).exits(0);
    let copy = "cp -R .bootlace/stage2 ../given";
    crate::release::shell(&project.root(), copy);
    let Some((_gui, page)) = page_of(&project) else {
        return;
    };
    page.click("#start-verify");
    page.type_into("#answer-file", "../giv");
    let offered = "return [...document.querySelectorAll('#paths option')].map((it) => it.value)";
    wait_until("a path was offered", || {
        page.evaluate(offered, "")[0] == "../given/"
    });
    page.click("#confirm");
    page.sees("#question-refusal", "there is no");
    page.reload();
    page.click("#start-verify");
    assert_eq!(page.value("#answer-file"), "../giv");
    page.click("#question [data-close]");

    let archive = format!("dist/toy-1.2.0-{}.tar.gz", bootlace::host_triple());
    for file in ["../given", "../given/toy", &archive] {
        verify(&page, file);
        page.sees("#verdict h2", "Verified");
        page.sees("#materials", "the sources");
        page.sees("#materials", "stage 0");
    }
    for file in ["../given", &archive] {
        verify(&page, file);
        page.sees("#verdict.good h2", "Verified");
        project.write(file.replace("given", "given/toy"), "another");
        page.sees("#verdict.plain h2", "Out of date: Verified");
    }
    verify(&page, "LICENSE");
    page.sees("#verdict.bad h2", "Mismatch");
    page.sees("#differences .del", "terms");
    page.has_only_refusals();
}

#[test]
#[ignore = "needs Chromium"]
fn another_seed_can_be_named() {
    let project = Project::toy();
    project.add_keys("seed = 'cat'");
    let stage0 = r#""$seed" src/toy.sh > "$out/toy"; chmod +x "$out/toy""#;
    project.replace("bootstrap.toml", r#"install src/toy.sh "$out/toy""#, stage0);
    project.write_program("../bin/other-seed", "#!/bin/sh\ncat \"$1\"\n");
    project.write_program(
        "../toy",
        &TOY_COMPILER.replace("# The whole compiler.\n", ""),
    );
    let Some((_gui, page)) = page_of(&project) else {
        return;
    };
    page.click("#start-verify");
    page.type_into("#answer-seed", "other-seed");
    page.type_into("#answer-file", &format!("../toy{ENTER}"));
    page.sees("#verdict h2", "Verified");
    page.sees("#materials", "bin/other-seed");
    page.has_no_errors();
}

#[test]
#[ignore = "needs Chromium"]
fn a_signer_is_checked_if_one_is_named() {
    let Some(project) = signed() else { return };
    let Some((_gui, page)) = page_of(&project) else {
        return;
    };
    verify(&page, &host_archive());
    page.sees("#signatures", "not checked");
    for (key, part, text) in [
        ("first", "#verdict.bad h2", "Bad signature"),
        ("maker", "#signatures", "Signed by SHA256:"),
    ] {
        page.click("#start-verify");
        page.type_into(
            "#answer-signer",
            &format!("{SELECT_ALL}../{key}.pub{ENTER}"),
        );
        page.sees(part, text);
    }
    page.sees("#verdict h2", "Verified");
    page.has_no_errors();
}
