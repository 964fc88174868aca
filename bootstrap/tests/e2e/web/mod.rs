//! `bootlace gui` and `--report`, over HTTP and in headless Chromium.

mod bisect;
mod browser;
mod caveats;
mod controls;
mod freshness;
mod gui;
mod http;
mod lineage;
mod logs;
#[cfg(feature = "remote")]
mod remote;
mod report;
mod runs;
mod server;
mod settings;
mod verify;

use crate::project::Project;
use browser::Browser;
use gui::Gui;

/// Text that shows as something else wherever it is taken for markup.
const MARKUP: &str = "</script><!--<img src=x onerror=alert(1)>";

/// A toy whose every stage gives one function in `code.ll` another constant. Its name is `MARKUP`.
fn diverging() -> Project {
    let project = Project::toy_with(&format!(
        r#"n=$(sed -n 's/^n=//p' "$out/toy")
printf 'define i32 @"{MARKUP}"() {{\n  ret i32 %s\n}}\n' "$n" > "$out/code.ll""#
    ));
    let compiler = "#!/bin/sh\nn=0\nsed \"s/^n=0/n=$((n + 1))/\" \"$1\"\n";
    project.write("src/toy.sh", compiler);
    project
}

/// The live page of `project`. None if Chromium is not installed.
fn page_of(project: &Project) -> Option<(Gui, Browser)> {
    let gui = Gui::start(project);
    let page = Browser::open(&gui.url)?;
    Some((gui, page))
}

/// The same, with Bootstrap pressed.
fn bootstrapping(project: &Project) -> Option<(Gui, Browser)> {
    page_of(project).inspect(|(_, page)| page.click("#start-bootstrap"))
}
