//! `lacec fmt`.

use std::fs;
use std::os::unix::fs::PermissionsExt;

use regex_lite::Regex;
use walkdir::WalkDir;

use crate::project::{Project, WORKSPACE};

const UNTIDY: &str = r#"

import std.io
import std.list.{ List,contains }
  // Kept.
struct Grid{cells:[2] [3] * u8,next:? * Grid , each:fn (int)->int}



fn main( ){

let text=\\one
\\  two
	let n=-1+2*-3   // aligned
for i in 0 .. n{io.println( "{i+1}  {n}" )}
if n>0 and
n<9{
// Inside.
  #source "a.calc" 3
match n{
1|2=>{ }
_=>return
}

}
}"#;
const TIDY: &str = r#"import std.io
import std.list.{List, contains}
// Kept.
struct Grid { cells: [2][3]*u8, next: ?*Grid, each: fn(int) -> int }

fn main() {
    let text = \\one
        \\  two
    let n = -1 + 2 * -3   // aligned
    for i in 0..n { io.println("{i+1}  {n}") }
    if n > 0 and
        n < 9 {
        // Inside.
#source "a.calc" 3
        match n {
            1 | 2 => {}
            _ => return
        }
    }
}
"#;

#[test]
fn it_sets_spaces_and_indentation_however_the_file_was_saved() {
    let saved = format!("\u{feff}{}", UNTIDY.replace('\n', "\r\n"));
    for text in [UNTIDY, &saved, TIDY] {
        let project = Project::with("a.lace", text);
        assert_eq!(project.run("lacec fmt a.lace").success(), "");
        assert_eq!(project.read("a.lace"), TIDY);
    }
}

#[test]
fn check_names_each_file_and_changes_none() {
    let project = Project::with("src/tidy.lace", TIDY);
    project.write("src/.hidden/a.lace", UNTIDY);
    project.write("src/notes.txt", UNTIDY);
    project.write("src/empty.lace", "");
    project.run("ln -s .. src/up").success();
    project.run("lacec fmt --check src").success();

    project.write("src/deep/a.lace", "fn a() {}\nfn b( ) {}\n");
    project.write("src/b.lace", UNTIDY);
    let outcome = project.run("lacec fmt --check src");
    outcome.fails(1, "src/deep/a.lace:2:6: error: `lacec fmt` would change");
    outcome.fails(1, "src/b.lace:1:1: ");
    assert_eq!(project.read("src/b.lace"), UNTIDY);
}

#[test]
fn a_file_with_a_syntax_error_is_left_and_the_rest_keep_their_links_and_mode() {
    let project = Project::with("a.lace", "fn main( {\n");
    project.write("real", UNTIDY);
    project.run("chmod 640 real").success();
    project.run("ln -s real b.lace").success();
    project.run("lacec fmt a.lace b.lace").fails(1, "a.lace:1:");
    assert_eq!(project.read("a.lace"), "fn main( {\n");
    assert_eq!(project.read("real"), TIDY);
    let mode = project
        .path("real")
        .metadata()
        .unwrap()
        .permissions()
        .mode();
    assert_eq!(mode & 0o777, 0o640);
}

/// Changes the spaces of a program at random, and adds blank lines and numbered comments.
struct Scrambler {
    state: u64,
    comments: usize,
}

impl Scrambler {
    fn pick<'a>(&mut self, choices: &[&'a str]) -> &'a str {
        self.state = self
            .state
            .wrapping_mul(6364136223846793005)
            .wrapping_add(1442695040888963407);
        choices[(self.state >> 33) as usize % choices.len()]
    }

    fn comment(&mut self) -> String {
        self.comments += 1;
        format!("// note {}.", self.comments)
    }

    fn scramble(&mut self, text: &str) -> String {
        let mut out = String::new();
        for line in text.trim_start_matches('\u{feff}').lines() {
            out += self.pick(&["", "", " ", "\t", "         "]);
            // Only what comes before a string, a comment or a directive is surely code.
            let line = line.trim_start();
            let end = ["\"", "c\"", "'", "\\", "//", "#"]
                .iter()
                .filter_map(|start| line.find(start))
                .min();
            let (code, rest) = line.split_at(end.unwrap_or(line.len()));
            for character in code.chars() {
                if "()[]{},:".contains(character) {
                    out += self.pick(&["", "", " "]);
                }
                out.push(character);
                if "([,".contains(character) {
                    out += self.pick(&["", "", "", " ", "\n"]);
                } else if character == ' ' {
                    out += self.pick(&["", "", " ", "\t"]);
                }
            }
            out += rest;
            if rest.is_empty() {
                match self.pick(&["", "", "", "  ", "\n\n", "beside", "below"]) {
                    "beside" => out += &self.comment(),
                    "below" => out += &format!("\n{}", self.comment()),
                    space => out += space,
                }
            }
            out += self.pick(&["\n", "\n", "\r\n"]);
        }
        out
    }
}

/// A directive gives all the text one position.
fn ir_without_positions(project: &Project) -> Option<String> {
    let text = project.read("a.lace");
    let text = Regex::new(r"(?m)^\s*#source.*$")
        .unwrap()
        .replace_all(&text, "");
    project.write("flat/a.lace", format!("#source \"a\" 1\n{text}"));
    let outcome = project.run("lacec emit flat/a.lace");
    (outcome.code == Some(0)).then_some(outcome.stdout)
}

#[test]
fn it_is_idempotent_keeps_comments_and_changes_no_ir_but_positions() {
    let tests = WORKSPACE.root.join("compiler/tests");
    let mut scrambler = Scrambler {
        state: 19,
        comments: 0,
    };
    let mut compared = 0;
    for entry in WalkDir::new(&tests).sort_by_file_name() {
        let path = entry.unwrap().into_path();
        if path.extension() != Some("lace".as_ref()) || path.starts_with(tests.join("errors")) {
            continue;
        }
        let first_comment = scrambler.comments + 1;
        let project = Project::with(
            "a.lace",
            scrambler.scramble(&fs::read_to_string(&path).unwrap()),
        );
        // It imports a neighbour, or is no program.
        let Some(before) = ir_without_positions(&project) else {
            continue;
        };
        project.run("lacec fmt a.lace").success();
        project.run("lacec fmt --check a.lace").success();
        let formatted = project.read("a.lace");
        for number in first_comment..=scrambler.comments {
            assert!(
                formatted.contains(&format!("// note {number}.\n")),
                "{formatted}"
            );
        }
        assert!(
            ir_without_positions(&project) == Some(before),
            "{}",
            path.display()
        );
        compared += 1;
    }
    assert!(compared >= 40, "only {compared} programs were compared");
}
