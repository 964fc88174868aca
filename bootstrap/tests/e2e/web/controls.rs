//! The page's settings, what it shows of `doctor`, and its other buttons.

use bootlace::Digest;

use super::browser::TAB;
use super::page_of;
use crate::project::Project;
use crate::release::{WINDOWS, releasable};

#[test]
#[ignore = "needs Chromium"]
fn choices_reach_the_run_and_the_command_line() {
    let project = Project::toy_with(r#"echo "$word $level" > "$out/chosen""#);
    project.add_keys(r#"tools = ["$tool"]"#);
    project.add_tables(
        "[variables]\nword = 'plain'\nlevel = '0'\ntool = 'sh'\nlines = ''\n\
         [[override]]\nprofile = 'high'\nvariables = { level = '9' }",
    );
    project.write("bootlace.local.toml", "variables.lines = '''a\nb'''");
    let Some((_gui, page)) = page_of(&project) else {
        return;
    };
    page.sees("#doctor .good", "ready");
    page.type_into("#profile", "high");
    page.sees("#variable-level[placeholder='9']", "");
    page.type_into("#jobs", "3");
    // The field still has the focus when the button is pressed.
    page.type_into("#variable-word", "it's $HOME");
    page.click("#start-bootstrap");
    page.sees("#verdict h2", "Fixpoint");
    let command =
        "bootlace bootstrap --profile=high --jobs=3 --set lines='a\nb' --set word=\"it's \"'$HOME'";
    assert_eq!(page.texts("#verdict .command code"), [command]);
    assert_eq!(page.texts("#commands code")[0], command);
    assert_eq!(project.read(".bootlace/stage2/chosen"), "it's $HOME 9\n");
    project.bootstrap().does_nothing();

    page.reload();
    page.sees("#profile:has([value=high]:checked)", "");
    page.type_into("#variable-tool", &format!("no-such-tool{TAB}"));
    page.sees("#doctor .bad", "not ready");
    page.sees("#doctor li", "no-such-tool");
    page.has_no_errors();
}

#[test]
#[ignore = "needs Chromium"]
fn dist_install_repro_and_clean_do_their_work() {
    let project = releasable();
    project.replace(
        "bootstrap.toml",
        "[dist]",
        &format!("[dist]\ntargets = ['other', '{WINDOWS}']"),
    );
    let Some((_gui, page)) = page_of(&project) else {
        return;
    };
    page.click(&format!("#target-{WINDOWS}"));
    page.click("#allow_dirty");
    page.click("#start-dist");
    page.sees("#verdict.good h2", "Released");
    let archives = page.texts("#archives .name");
    assert_eq!(archives.len(), 2);
    assert_eq!(archives[0], format!("toy-1.2.0-{WINDOWS}.zip"));
    let archive = std::fs::read(project.path("dist").join(&archives[0])).unwrap();
    let checksum = Digest::of(archive).to_string();
    assert_eq!(page.copy("#archives .copy"), checksum);

    page.click("#start-install");
    page.sees("#problem", "choose an install folder");
    page.type_into("#prefix", "../prefix");
    page.loses("#problem");
    page.click("#start-install");
    page.sees("#verdict.good h2", "Installed");
    assert!(project.outside("prefix/lib/link").is_file());

    page.click("#start-repro");
    page.sees("#verdict.good h2", "Reproducible");
    page.sees("#conditions tr", "umask");

    project.write(".bootlace/notes.txt", "mine");
    page.click("#start-clean");
    page.sees("#removed", ".bootlace/stage2");
    assert_eq!(page.texts("#kept li"), [".bootlace/notes.txt"]);
    assert!(project.path(".bootlace/stage2").exists());
    page.click("#confirm");
    page.sees("#verdict.good h2", "Cleaned");
    assert!(!project.path(".bootlace/stage2").exists());
    assert_eq!(project.read(".bootlace/notes.txt"), "mine");
    assert!(page.texts("#release .name").contains(&archives[0]));
    assert!(page.texts("#release .digest").contains(&checksum));
    page.has_no_errors();
}
