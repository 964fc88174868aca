//! How `lacec` shows an error. The suite checks places and messages; these check the rest.

use serde_json::{Value, json};

use crate::project::{Outcome, Project};

fn refuse(source: impl AsRef<[u8]>, flags: &str) -> Outcome {
    let outcome = Project::with("a.lace", source).run(&format!("lacec check a.lace {flags}"));
    assert_eq!(outcome.code, Some(1), "{outcome:#?}");
    outcome
}

fn shown(source: impl AsRef<[u8]>) -> String {
    refuse(source, "").stderr
}

const TWICE: &str = "fn twice() {}\nfn twice() {}\nfn main() { twcie() }\n";

#[test]
fn shows_the_line_the_earlier_definition_and_a_near_name() {
    let expected = "\
a.lace:2:4: error: `twice` is already defined
    fn twice() {}
       ^
a.lace:1:4: note: the other definition is here
    fn twice() {}
       ^
a.lace:3:13: error: `twcie` is not defined
    fn main() { twcie() }
                ^
note: did you mean `twice`?
";
    assert_eq!(shown(TWICE), expected);
}

#[test]
fn a_carriage_return_alone_is_named_as_the_cause() {
    let cause = "a carriage return alone does not end a line";
    let in_code = shown("fn main() {\r}\r");
    assert!(in_code.starts_with(&format!("a.lace:1:12: error: {cause}")));
    let in_comment = shown("// Note\rfn main() {}\r");
    assert!(in_comment.contains(&format!("a.lace:1:8: warning: {cause}")));
    assert!(!shown("// Note\r\n// Another\r").contains(cause));
}

#[test]
fn json_holds_the_same() {
    let Outcome { stdout, stderr, .. } = refuse(TWICE, "--json");
    let expected = json!({"errors": [
        {
            "file": "a.lace", "line": 2, "column": 4, "message": "`twice` is already defined",
            "notes": [
                {"file": "a.lace", "line": 1, "column": 4, "message": "the other definition is here"},
            ],
        },
        {
            "file": "a.lace", "line": 3, "column": 13, "message": "`twcie` is not defined",
            "notes": [{"message": "did you mean `twice`?"}],
        },
    ]});
    assert_eq!(serde_json::from_str::<Value>(&stdout).unwrap(), expected);
    assert_eq!(stderr, "");
}

#[test]
fn suggests_fields_variants_methods_members_and_modules() {
    let declarations = "struct S { width: int }\nenum E { Green }\nfn S.area(self) {}\n";
    for (mistake, meant) in [
        ("fn main() { _ = S().widht }", "width"),
        ("fn main() { _ = E.green }", "Green"),
        ("fn main() { S().arae() }", "area"),
        ("import std.io\nfn main() { io.flsh() }", "flush"),
        ("import std.lists\nfn main() {}", "list"),
    ] {
        let text = shown(format!("{declarations}{mistake}\n"));
        assert!(text.contains(&format!("did you mean `{meant}`?")), "{text}");
    }
}

#[test]
fn columns_count_characters_whatever_the_editor_saved() {
    let source = "\u{feff}// café\r\nfn main() {\r\n\tlet s = \"naïve é\"; s.size\r\n}\r\n";
    let expected = "\
a.lace:3:23: error: `str` has no field or method `size`
    \tlet s = \"naïve é\"; s.size
    \t                     ^
";
    assert_eq!(shown(source), expected);
    assert!(shown("\u{feff}@").starts_with("a.lace:1:1: error: unexpected character `@`"));
}

#[test]
fn names_the_place_of_bytes_that_are_not_utf8() {
    assert!(
        shown(b"fn main() {}\n// caf\xe9\n").starts_with("a.lace:2:7: error: this is not UTF-8")
    );
}

#[test]
fn shows_only_the_part_of_a_long_line_around_the_error() {
    let padding = "_ = 1; ".repeat(10_000);
    let text = shown(format!("fn main() {{ {padding}oops(); {padding}}}\n"));
    let lines: Vec<&str> = text.lines().collect();
    assert_eq!(lines[0], "a.lace:1:70013: error: `oops` is not defined");
    assert!(lines[1].len() < 250, "{text}");
    assert_eq!(lines[1].find("oops"), lines[2].find('^'));
}

#[test]
fn an_error_in_generic_code_points_at_its_use_once() {
    let text = shown(
        "import std.map.{Map}\nstruct Key { id: int }\nfn main() {\n    var m = Map[Key, int]()\n    m.put(Key(1), 2)\n}\n\
         pub fn Key.equals(self, other: Key) -> bool { true }\n",
    );
    assert_eq!(
        text.matches("error: hashing `Key` needs").count(),
        1,
        "{text}"
    );
    assert!(
        text.contains("a.lace:5:10: note: in `Map[Key, int]."),
        "{text}"
    );
}

#[test]
fn stops_after_a_hundred_errors() {
    let text = shown(format!("fn main() {{\n{}}}\n", "    oops()\n".repeat(500)));
    assert_eq!(text.matches(": error: ").count(), 100);
    assert!(text.ends_with("stopped after 100 errors\n"));
}
