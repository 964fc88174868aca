//! Puts the files of `page/` together as one HTML document that needs nothing else.

use serde_json::Value;

use super::Record;
use crate::Digest;

macro_rules! files {
    ($($name:literal),* $(,)?) => { [$(include_str!(concat!("page/", $name))),*] };
}

/// What the live page and the report share. A script comes after those that it imports.
const RUN_STYLES: &[&str] = &files![
    "base.css",
    "verdict.css",
    "diff.css",
    "pipeline.css",
    "timeline.css",
    "actions.css"
];
const RUN_SCRIPTS: &[&str] = &files![
    "dom.js",
    "format.js",
    "run.js",
    "verdict.js",
    "diff.js",
    "findings.js",
    "hashes.js",
    "pipeline.js",
    "timeline.js",
    "actions.js",
    "log.js",
    "view.js",
];
const REPORT_SCRIPTS: &[&str] = &files!["report.js"];

/// The page that `gui` serves.
#[cfg(feature = "web")]
pub(super) fn gui() -> String {
    let body = include_str!("page/gui.html");
    let scripts = files!["api.js", "tasks.js", "choices.js", "doctor.js", "gui.js"];
    document(body, &files!["controls.css"], &scripts, "'self'")
}

/// The page of one run that has ended.
pub(crate) fn report(record: &Record) -> String {
    let mut run = record.since(0);
    run["logs"] = record.logs();
    let body = include_str!("page/report.html").to_owned() + &data_block(&run);
    document(&body, &[], REPORT_SCRIPTS, "'none'")
}

/// With no `<` in it, no text can end the element or open a comment.
fn data_block(data: &Value) -> String {
    let json = data.to_string().replace('<', "\\u003c");
    format!("<script type=\"application/json\" id=\"data\">{json}</script>\n")
}

fn document(body: &str, styles: &[&str], scripts: &[&str], may_connect_to: &str) -> String {
    let style = [RUN_STYLES, styles].concat().join("\n");
    let script = bundle(&[RUN_SCRIPTS, scripts].concat());
    // The body holds the users' text, which cannot contain its own digest.
    let nonce = Digest::of(body);
    // Trusted types make the browser refuse any assignment of markup, such as to `innerHTML`.
    let policy = format!(
        "default-src 'none'; script-src 'nonce-{nonce}'; style-src 'nonce-{nonce}'; img-src data:; \
         connect-src {may_connect_to}; base-uri 'none'; form-action 'none'; require-trusted-types-for 'script'"
    );
    format!(
        include_str!("page/document.html.in"),
        policy = policy,
        nonce = nonce,
        style = style,
        body = body,
        script = script,
    )
}

/// Joins modules into one by dropping their imports, so their top-level names must all differ.
fn bundle(modules: &[&str]) -> String {
    let mut bundle = String::new();
    let mut in_import = false;
    for line in modules.iter().flat_map(|module| module.lines()) {
        if in_import || line.starts_with("import ") {
            in_import = !line.ends_with(';');
        } else {
            bundle.extend([line, "\n"]);
        }
    }
    bundle
}
