//! `bootlace gui` and `--report`, over HTTP and in headless Chromium.

mod browser;
mod controls;
mod gui;
mod http;
mod report;
mod runs;
mod server;

use crate::project::Project;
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
