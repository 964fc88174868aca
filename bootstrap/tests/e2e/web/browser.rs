//! Headless Chromium, driven through the few WebDriver commands that the tests need.

use std::fs::{self, File};
use std::os::unix::process::CommandExt;
use std::process::{Child, Command, Stdio};
use std::sync::{Mutex, MutexGuard, PoisonError};
use std::thread;
use std::time::{Duration, Instant};

use rustix::process::{Pid, Signal, geteuid, kill_process_group};
use serde_json::{Value, json};
use tempfile::TempDir;

use super::http;
use crate::machine::has_tools;
use crate::project::wait_until;

pub const TAB: char = '\u{e004}';
pub const ENTER: char = '\u{e007}';
pub const ESCAPE: char = '\u{e00c}';
pub const RIGHT: char = '\u{e014}';
/// Ctrl-A, so that what is typed next replaces a field's text.
pub const SELECT_ALL: &str = "\u{e009}a\u{e000}";

/// There to end a broken test, and far beyond what a loaded machine needs.
const PATIENCE: Duration = Duration::from_secs(120);

const FLAGS: &str = "--headless --disable-gpu --disable-quic --no-first-run --disable-sync \
    --disable-background-networking --disable-component-update --disable-dev-shm-usage --window-size=1280,900";

/// One at a time: a browser is a dozen processes.
static TURN: Mutex<()> = Mutex::new(());

pub struct Browser {
    driver: Child,
    port: u16,
    /// The path that commands lie under.
    session: String,
    _home: TempDir,
    _turn: MutexGuard<'static, ()>,
}

impl Browser {
    /// None if Chromium is not installed.
    pub fn open(url: &str) -> Option<Browser> {
        if !has_tools(&["chromium", "chromedriver"]) {
            return None;
        }
        let turn = TURN.lock().unwrap_or_else(PoisonError::into_inner);
        let home = tempfile::tempdir().unwrap();
        let (driver, port) = start_driver(&home);
        let mut browser = Browser {
            driver,
            port,
            session: "/session".to_owned(),
            _home: home,
            _turn: turn,
        };
        let mut flags: Vec<&str> = FLAGS.split_whitespace().collect();
        // Chromium does not start as root otherwise.
        flags.extend(geteuid().is_root().then_some("--no-sandbox"));
        let options = json!({ "binary": bootlace::find_program("chromium"), "args": flags });
        let wanted = json!({ "goog:chromeOptions": options, "unhandledPromptBehavior": "ignore" });
        let session = browser.post("", json!({ "capabilities": { "alwaysMatch": wanted } }));
        browser.session += &format!("/{}", session["sessionId"].as_str().unwrap());
        browser.visit(url);
        Some(browser)
    }

    pub fn visit(&self, url: &str) {
        self.post("/url", json!({ "url": url }));
    }

    pub fn reload(&self) {
        self.post("/refresh", json!({}));
    }

    #[track_caller]
    pub fn click(&self, selector: &str) {
        self.post(&format!("{}/click", self.element(selector)), json!({}));
    }

    #[track_caller]
    pub fn type_into(&self, selector: &str, text: &str) {
        self.post(
            &format!("{}/value", self.element(selector)),
            json!({ "text": text }),
        );
    }

    pub fn press(&self, key: char) {
        let strokes = ["keyDown", "keyUp"].map(|kind| json!({ "type": kind, "value": key }));
        let keyboard = json!({ "type": "key", "id": "keyboard", "actions": strokes });
        self.post("/actions", json!({ "actions": [keyboard] }));
    }

    /// Two clicks, with `between` called before the second.
    pub fn double_click(&self, selector: &str, between: impl FnOnce()) {
        let click = "document.querySelector(arguments[0])
            .dispatchEvent(new MouseEvent('click', { bubbles: true, detail: COUNT }))";
        self.sees(selector, "");
        self.evaluate(&click.replace("COUNT", "1"), selector);
        between();
        self.evaluate(&click.replace("COUNT", "2"), selector);
    }

    /// Presses a Copy button, and gives what is then on the clipboard.
    #[track_caller]
    pub fn copy(&self, selector: &str) -> Value {
        let permission = json!({ "descriptor": { "name": "clipboard-read" }, "state": "granted" });
        self.post("/permissions", permission);
        self.click(selector);
        self.sees("#toast", "Copied");
        self.evaluate("return navigator.clipboard.readText()", "")
    }

    /// Follows a link that opens a new tab, and stays there.
    #[track_caller]
    pub fn follow(&self, selector: &str) {
        self.click(selector);
        let tabs = || self.ask("GET", "/window/handles", Value::Null).json()["value"].take();
        wait_until("a tab opened", || !tabs()[1].is_null());
        self.post("/window", json!({ "handle": tabs()[1] }));
    }

    pub fn focus(&self) -> String {
        let id = self.evaluate("return document.activeElement.id", "");
        id.as_str().unwrap().to_owned()
    }

    /// What a field holds.
    pub fn value(&self, selector: &str) -> Value {
        self.sees(selector, "");
        self.evaluate(
            "return document.querySelector(arguments[0]).value",
            selector,
        )
    }

    /// Waits until nothing that matches can be seen.
    #[track_caller]
    pub fn loses(&self, selector: &str) {
        wait_until(&format!("`{selector}` went away"), || {
            self.texts(selector).is_empty()
        });
    }

    /// The visible text of each element that matches.
    pub fn texts(&self, selector: &str) -> Vec<String> {
        let script = "return [...document.querySelectorAll(arguments[0])]
            .filter((element) => element.checkVisibility()).map((element) => element.innerText)";
        serde_json::from_value(self.evaluate(script, selector)).unwrap()
    }

    /// Waits until an element that matches has `text` in it.
    #[track_caller]
    pub fn sees(&self, selector: &str, text: &str) {
        let started = Instant::now();
        while !self.texts(selector).iter().any(|seen| seen.contains(text)) {
            assert!(
                started.elapsed() < PATIENCE,
                "no {text:?} in `{selector}`; the page says:\n{}\n{:?}",
                self.texts("body").concat(),
                self.errors(),
            );
            thread::sleep(Duration::from_millis(50));
        }
    }

    pub fn evaluate(&self, script: &str, argument: &str) -> Value {
        self.post(
            "/execute/sync",
            json!({ "script": script, "args": [argument] }),
        )
    }

    /// Exceptions, failed requests and breaches of the page's security policy, since the last call.
    pub fn errors(&self) -> Vec<Value> {
        serde_json::from_value(self.post("/se/log", json!({ "type": "browser" }))).unwrap()
    }

    #[track_caller]
    pub fn has_no_errors(&self) {
        assert_eq!(self.errors(), [""; 0]);
    }

    /// The browser logs each request that the server refuses.
    #[track_caller]
    pub fn has_only_refusals(&self) {
        let mut errors = self.errors();
        errors.retain(|error| !error.to_string().contains("400 (Bad Request)"));
        assert_eq!(errors, [""; 0]);
    }

    #[track_caller]
    fn element(&self, selector: &str) -> String {
        self.sees(selector, "");
        let found = self.post(
            "/element",
            json!({ "using": "css selector", "value": selector }),
        );
        let id = found.as_object().unwrap().values().next().unwrap();
        format!("/element/{}", id.as_str().unwrap())
    }

    #[track_caller]
    fn post(&self, command: &str, body: Value) -> Value {
        let response = self.ask("POST", command, body);
        assert_eq!(response.status, 200, "{command}: {}", response.body);
        response.json()["value"].take()
    }

    fn ask(&self, method: &str, command: &str, body: Value) -> http::Response {
        let line = format!("{method} {}{command}", self.session);
        http::request(
            self.port,
            &line,
            &[format!("Host: 127.0.0.1:{}", self.port)],
            &body,
        )
    }
}

impl Drop for Browser {
    fn drop(&mut self) {
        _ = kill_process_group(Pid::from_child(&self.driver), Signal::KILL);
        _ = self.driver.wait();
    }
}

fn start_driver(home: &TempDir) -> (Child, u16) {
    let log = home.path().join("driver.log");
    let driver = Command::new("chromedriver")
        .arg("--port=0")
        .envs(["HOME", "TMPDIR"].map(|name| (name, home.path())))
        .stdout(File::create(&log).unwrap())
        .stderr(Stdio::null())
        .process_group(0)
        .spawn()
        .unwrap();
    let port = || {
        let text = fs::read_to_string(&log).unwrap();
        let (_, rest) = text.split_once("started successfully on port ")?;
        rest.split_once('.')?.0.parse().ok()
    };
    wait_until("chromedriver listened", || port().is_some());
    (driver, port().unwrap())
}
