//! Puts the files of `page/` together as one HTML document that needs nothing else.

use serde_json::Value;

use super::Record;
use crate::Digest;

macro_rules! files {
    ($($name:literal),* $(,)?) => { [$(include_str!(concat!("page/", $name))),*] };
}

/// What the live page and the report share. A script comes after those that it imports.
const RUN_STYLES: &[&str] = &files![
    "common/base.css",
    "run/verdict.css",
    "run/findings.css",
    "run/lineage.css",
    "run/diff.css",
    "run/pipeline.css",
    "run/timeline.css",
    "run/actions.css",
];
const RUN_SCRIPTS: &[&str] = &files![
    "common/dom.js",
    "common/format.js",
    "common/parts.js",
    "run/run.js",
    "run/verdict.js",
    "run/diff.js",
    "run/findings.js",
    "run/caveats.js",
    "run/bisect.js",
    "run/hashes.js",
    "run/materials.js",
    "run/pipeline.js",
    "run/actions.js",
    "run/timeline.js",
    "run/layout.js",
    "run/lineage.js",
    "run/trace.js",
    "run/log.js",
    "run/view.js",
];

/// The page that `gui` serves.
#[cfg(feature = "web")]
pub(super) fn gui() -> String {
    let styles = files!["live/controls.css", "live/forms.css"];
    let scripts = files![
        "live/api.js",
        "live/fields.js",
        "live/tasks.js",
        "live/settings.js",
        "live/questions.js",
        "live/history.js",
        "live/doctor.js",
        "live/gui.js",
    ];
    document(
        include_str!("page/live/gui.html"),
        &styles,
        &scripts,
        "'self'",
    )
}

/// The page of one run that has ended.
pub(crate) fn report(record: &Record) -> String {
    let body = include_str!("page/report.html").to_owned() + &data_block(&record.whole());
    document(&body, &[], &files!["report.js"], "'none'")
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
