//! The page's settings lose nothing that the user typed, there or in the file.

use std::fs;
use std::os::unix::fs::{PermissionsExt, symlink};
use std::os::unix::process::CommandExt;
use std::process::{Command, Stdio};

use rustix::process::geteuid;

use super::browser::{Browser, SELECT_ALL, TAB};
use super::{Gui, page_of};
use crate::project::{Project, wait_until};

const FILE: &str = "bootlace.local.toml";
const NOBODY: u32 = 65534;

fn with_variables() -> Project {
    let project = Project::toy();
    project.add_tables("[variables]\nword = 'plain'\nother = ''");
    project
}

#[track_caller]
fn saves(project: &Project, line: &str) {
    wait_until(&format!("`{line}` was saved"), || {
        fs::read_to_string(project.path(FILE)).is_ok_and(|text| text.contains(line))
    });
}

#[test]
#[ignore = "needs Chromium"]
fn a_refused_setting_stands_in_the_way_of_no_other() {
    let project = with_variables();
    let home = project.outside("home");
    let gui = Gui::of(project.command(&["gui", "--json"]).env("HOME", &home));
    let Some(page) = Browser::open(&gui.url) else {
        return;
    };
    page.type_into("#prefix", &format!("$HOME/opt{TAB}"));
    page.sees("#refusal-prefix", "only a shell expands");
    page.type_into("#jobs", &format!("0{TAB}"));
    page.sees("#refusal-jobs", "not a number of jobs");
    page.type_into("#variable-word", &format!("valid{TAB}"));
    saves(&project, "word = \"valid\"");

    page.click("#start-bootstrap");
    page.sees("#problem", "a setting is not saved");
    page.click("#refusal-jobs button");
    page.loses("#problem");
    assert_eq!(page.value("#jobs"), "");
    page.click("#start-bootstrap");
    page.sees("#verdict h2", "Fixpoint");

    page.click("#start-install");
    page.sees("#problem", "a setting is not saved");
    page.type_into("#prefix", &format!("{SELECT_ALL}~/opt"));
    page.click("#start-install");
    page.sees("#verdict.good h2", "Installed");
    assert!(home.join("opt/toy").exists() && !project.path("$HOME").exists());
    page.loses(".refusal");
    page.has_only_refusals();
}

#[test]
#[ignore = "needs Chromium"]
fn edits_by_hand_and_on_the_page_both_hold() {
    let project = with_variables();
    project.write("../shared.toml", "jobs = 1\n");
    symlink("../shared.toml", project.path(FILE)).unwrap();
    let Some((_gui, page)) = page_of(&project) else {
        return;
    };
    page.type_into("#variable-word", "typed");
    project.write(FILE, "jobs = 7 # By hand.\n[variables]\nother = 'too'\n");
    page.type_into("#variable-word", &format!(" here{TAB}"));
    saves(&project, "word = \"typed here\"");
    saves(&project, "jobs = 7 # By hand.\n");
    saves(&project, "other = 'too'\n");
    assert!(project.path(FILE).is_symlink());

    // The page follows the file, but for the field that is being typed in.
    page.type_into("#prefix", "half");
    project.replace(FILE, "typed here", "by hand again");
    wait_until("the field followed", || {
        page.value("#variable-word") == "by hand again"
    });
    assert_eq!(page.focus(), "prefix");
    page.type_into("#prefix", "-typed");
    page.reload();
    saves(&project, "prefix = \"half-typed\"");
    wait_until("the field was filled", || {
        page.value("#prefix") == "half-typed"
    });
    page.has_no_errors();
}

#[test]
#[ignore = "needs Chromium"]
fn a_folder_that_the_user_may_not_write_is_named() {
    let project = with_variables();
    let set_mode = |path, mode| fs::set_permissions(path, PermissionsExt::from_mode(mode)).unwrap();
    let program = project.outside("bin/bootlace");
    fs::copy(env!("CARGO_BIN_EXE_bootlace"), &program).unwrap();
    for folder in [project.outside(""), project.outside("tmp"), project.root()] {
        set_mode(folder, 0o1777);
    }
    fs::create_dir(project.outside("locked")).unwrap();
    set_mode(project.outside("locked"), 0o555);
    let mut server = Command::new(program);
    server.args(["gui", "--json", "--no-open"]);
    server.current_dir(project.root()).stdout(Stdio::piped());
    server.env("TMPDIR", project.outside("tmp"));
    if geteuid().is_root() {
        server.uid(NOBODY).gid(NOBODY);
    }
    let gui = Gui::of(&mut server);
    let Some(page) = Browser::open(&gui.url) else {
        return;
    };
    page.type_into("#prefix", "../locked");
    page.click("#start-install");
    page.sees("#verdict.bad", "Permission denied");
    page.sees("#verdict.bad", "locked");

    set_mode(project.root(), 0o555);
    page.type_into("#variable-word", &format!("kept{TAB}"));
    page.sees("#refusal-variable-word", "Permission denied");
    assert_eq!(page.value("#variable-word"), "kept");
    let would_warn = "return !dispatchEvent(new Event('beforeunload', { cancelable: true }))";
    assert_eq!(page.evaluate(would_warn, ""), true);

    set_mode(project.root(), 0o777);
    page.click("#start-bootstrap");
    page.sees("#verdict.good", "--set word=kept");
    assert_eq!(page.evaluate(would_warn, ""), false);
    page.has_only_refusals();
}

#[test]
fn a_link_to_settings_that_do_not_exist_yet_stays() {
    let project = with_variables();
    symlink("../shared.toml", project.path(FILE)).unwrap();
    let edit = serde_json::json!({ "setting": "jobs", "value": "2" });
    assert_eq!(Gui::start(&project).ask("POST /api/edit", edit).status, 200);
    assert!(project.path(FILE).is_symlink());
    assert!(project.read("../shared.toml").contains("jobs = 2"));
}

#[test]
fn a_file_as_windows_saves_it_is_changed_in_one_place() {
    let project = with_variables();
    let text = "\u{feff}# Mine.\r\nversion = 1\r\njobs = 1\r\n\r\n[variables]\r\nword = 'a'\r\n";
    project.write(FILE, text);
    let edit = serde_json::json!({ "setting": "jobs", "value": "2" });
    assert_eq!(Gui::start(&project).ask("POST /api/edit", edit).status, 200);
    assert_eq!(project.read(FILE), text.replace("jobs = 1", "jobs = 2"));
}
