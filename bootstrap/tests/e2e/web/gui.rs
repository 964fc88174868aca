//! A `bootlace gui` that a test has started.

use std::io::{BufRead, BufReader};
use std::process::{Child, Command, Stdio};

use serde_json::Value;

use super::http::{self, Response};
use crate::project::Project;

pub struct Gui {
    pub process: Child,
    pub url: String,
    pub port: u16,
    pub token: String,
}

impl Gui {
    pub fn start(project: &Project) -> Gui {
        Gui::of(&mut project.command(&["gui", "--json"]))
    }

    pub fn of(command: &mut Command) -> Gui {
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
    pub fn own_headers(&self) -> [String; 2] {
        ["Host: ", "Origin: http://"].map(|start| format!("{start}127.0.0.1:{}", self.port))
    }

    /// `route` is such as `GET /api/run`.
    pub fn ask(&self, route: &str, body: Value) -> Response {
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
