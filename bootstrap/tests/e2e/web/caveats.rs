//! A verdict with caveats does not look like a clean one.

use super::bootstrapping;
use super::report::report;
use crate::project::Project;

#[test]
#[ignore = "needs Chromium"]
fn a_caveat_opens_to_its_files_and_to_lines_that_accept_it() {
    let project = Project::toy_with(r#"cp "$prev/runtime" "$out""#);
    let stage0 = r#"install src/toy.sh "$out/toy""#;
    let with_runtime = format!("{stage0}; echo old > $out/runtime");
    project.replace("bootstrap.toml", stage0, &with_runtime);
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
