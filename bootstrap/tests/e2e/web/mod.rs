//! `bootlace gui` and `--report`, over HTTP and in headless Chromium.

mod browser;
mod controls;
mod http;
mod report;
mod runs;
mod server;

use std::io::{BufRead, BufReader};
use std::process::{Child, Command, Stdio};

use serde_json::Value;

use crate::project::Project;
use http::Response;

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

/// A running `bootlace gui`.
struct Gui {
    process: Child,
    url: String,
    port: u16,
    token: String,
}

impl Gui {
    fn start(project: &Project) -> Gui {
        Gui::of(&mut project.command(&["gui", "--json"]))
    }

    fn of(command: &mut Command) -> Gui {
        let mut process = command.stderr(Stdio::null()).spawn().unwrap();
        let mut line = String::new();
        let mut output = BufReader::new(process.stdout.as_mut().unwrap());
        output.read_line(&mut line).unwrap();
        let document: Value = serde_json::from_str(&line).unwrap();
        let url = document["url"].as_str().unwrap().to_owned();
        let rest = url.strip_prefix("http://127.0.0.1:").unwrap();
        let (port, token) = rest.split_once("/?token=").unwrap();
        Gui {
            process,
            port: port.parse().unwrap(),
            token: token.to_owned(),
            url,
        }
    }

    /// The headers that the page's own requests have.
    fn own_headers(&self) -> [String; 2] {
        ["Host: ", "Origin: http://"].map(|start| format!("{start}127.0.0.1:{}", self.port))
    }

    /// `route` is such as `GET /api/run`.
    fn ask(&self, route: &str, body: Value) -> Response {
        let line = format!("{route}?token={}", self.token);
        http::request(self.port, &line, &self.own_headers(), &body)
    }
}

impl Drop for Gui {
    fn drop(&mut self) {
        _ = self.process.kill();
        _ = self.process.wait();
    }
}
