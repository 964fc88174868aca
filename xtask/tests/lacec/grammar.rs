//! The TextMate grammar, as VS Code's engine runs it.

use std::fs::{self, File};

use walkdir::WalkDir;
use xtask::platform::available;

use crate::project::{Project, WORKSPACE};

/// Each token's text and innermost scope.
type Line = Vec<(String, String)>;

/// `None` without the engine, which `ci/install` fetches. No token of Lace spans lines, so no rule
/// may stay open.
fn colour(text: &str) -> Option<Vec<Line>> {
    let modules = WORKSPACE.root.join("target/textmate/node_modules");
    let engine = modules.join("vscode-textmate/package.json");
    if !available("node").unwrap() || !available(engine.to_str().unwrap()).unwrap() {
        return None;
    }
    let project = Project::with("input", text);
    let arguments = [
        "xtask/tests/lacec/scopes.cjs",
        "editors/lace.tmLanguage.json",
    ];
    let outcome = project.run_with("node", |node| {
        node.args(arguments.map(|path| WORKSPACE.root.join(path)))
            .env("NODE_PATH", &modules)
            .stdin(File::open(project.path("input")).unwrap())
    });
    let parse = |json| {
        let (line, is_open): (Line, bool) = serde_json::from_str(json).unwrap();
        assert!(!is_open, "{line:?}");
        line
    };
    Some(outcome.success().lines().map(parse).collect())
}

/// Each case is a line, a token in it, and the start of that token's scope.
fn expect(cases: &[(&str, &str, &str)]) {
    let text: Vec<&str> = cases.iter().map(|case| case.0).collect();
    let Some(lines) = colour(&text.join("\n")) else {
        return;
    };
    assert_eq!(lines.len(), cases.len());
    for (line, (_, token, scope)) in lines.iter().zip(cases) {
        let found = line.iter().find(|(text, _)| text.trim() == *token);
        let fits = found.is_some_and(|(_, found)| found.starts_with(scope));
        assert!(fits, "`{token}` is no {scope} in {line:?}");
    }
}

#[test]
fn each_form_gets_its_scope() {
    expect(&[
        ("a -// \"b", "// \"b", "comment.line.double-slash"),
        ("/// if", "/// if", "comment.line.documentation"),
        (r#"#source "a\b{" 12"#, "12", "constant.numeric"),
        (r#"f("a // b")"#, "a // b", "string.quoted"),
        (
            r#""\u{1f600}\{""#,
            r"\u{1f600}",
            "constant.character.escape",
        ),
        (r#""\q""#, r"\q", "invalid"),
        (
            r#""{if a { "}" } else { b }} c""#,
            "else",
            "keyword.control",
        ),
        (r#""{f({ 1 })} while""#, "while", "string.quoted"),
        (r#"c"{if""#, "{if", "string.quoted"),
        (r#"x = \\a "{"#, r#"\\a "{"#, "string.unquoted"),
        (r#"'"' or '\''"#, r"'\''", "constant.character"),
        ("1..20", "20", "constant.numeric.integer"),
        ("-1.5E+10", "1.5E+10", "constant.numeric.float"),
        ("0x1.8p3", "0x1.8p3", "constant.numeric.float"),
        ("0xe_e+1", "0xe_e", "constant.numeric.integer"),
        ("fn List[T].push(*self)", "push", "entity.name.function"),
        ("struct point {}", "point", "entity.name.type"),
        ("x as% u8", "as%", "keyword.operator"),
        ("x as% u8", "u8", "support.type"),
        ("hash(x)", "hash", "support.function"),
        ("key.hash()", "hash", "entity.name.function"),
        ("become next(x)", "become", "keyword.control"),
        ("become(x)", "become", "entity.name.function"),
        ("iffy", "iffy", "source.lace"),
    ]);
}

fn source(path: &str) -> String {
    fs::read_to_string(WORKSPACE.root.join(path)).unwrap()
}

#[test]
fn it_knows_the_references_keywords_and_the_compilers_built_in_names() {
    let reference = source("docs/lace.md");
    let (_, rest) = reference
        .split_once("The keywords are:\n\n```text")
        .unwrap();
    let keywords = rest.split_once("```").unwrap().0.split_whitespace();
    let table = source("compiler/src/resolve/builtins.lace");
    let rows = table.split("Builtin(\"").skip(1);
    let builtins = rows.map(|row| row.split_once('"').unwrap().0);
    let calls: Vec<String> = keywords
        .chain(builtins)
        .map(|word| format!("{word}["))
        .collect();
    assert!(calls.len() > 70);
    for line in colour(&calls.join("\n")).unwrap_or_default() {
        let kinds = ["keyword", "storage", "constant.language", "support"];
        assert!(
            kinds.iter().any(|kind| line[0].1.starts_with(kind)),
            "{line:?}"
        );
    }
}

#[test]
fn nothing_in_the_compilers_source_is_marked_invalid() {
    let entries = WalkDir::new(WORKSPACE.root.join("compiler/src")).into_iter();
    let text: String = entries
        .map(Result::unwrap)
        .filter(|entry| entry.file_type().is_file())
        .map(|entry| fs::read_to_string(entry.path()).unwrap())
        .collect();
    for line in colour(&text).unwrap_or_default() {
        assert!(
            line.iter().all(|(_, scope)| !scope.starts_with("invalid")),
            "{line:?}"
        );
    }
}
