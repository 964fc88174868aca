//! `-g`, as gdb sees it.

use xtask::platform::available;

use crate::project::Project;

const MAIN: &str = "\
import geometry

fn main() -> int {
    let side = 6
    let area = geometry.Square(side).area()
    area + translated(1)
}

fn translated(x: int) -> int {
#source \"sum.calc\" 12
    let doubled = x * 2
#source \"sum.calc\" 13
    doubled + x
#source
}
";
const GEOMETRY: &str = "\
pub struct Square { side: int }

pub fn Square.area(self) -> int {
    let product = times[int](self.side, self.side)
    product - 1
}

fn times[T](a: T, b: T) -> T {
    a * b
}
";

/// Checks that gdb, given each command in turn, says what stands beside it.
fn debug(session: &[(&str, &[&str])]) {
    if !available("gdb").unwrap() {
        return;
    }
    let project = Project::with("main.lace", MAIN);
    project.write("geometry.lace", GEOMETRY);
    project.run("lacec build -g main.lace").success();
    let commands = session.iter().flat_map(|(command, _)| ["-ex", command]);
    let outcome = project.run_with("gdb -batch -nx ./main", |gdb| {
        gdb.args(commands).env_remove("DEBUGINFOD_URLS")
    });
    let mut rest = outcome.stdout.as_str();
    for expected in session.iter().flat_map(|(_, answers)| *answers) {
        let found = rest.split_once(expected);
        rest = found
            .unwrap_or_else(|| panic!("no {expected:?} in\n{}{}", outcome.stdout, outcome.stderr))
            .1;
    }
}

#[test]
fn gdb_breaks_at_a_line_steps_and_names_the_frames() {
    debug(&[
        ("break geometry.lace:4", &["file geometry.lace, line 4"]),
        ("run", &["geometry.Square.area", "let product = times"]),
        ("step", &["geometry.times["]),
        ("next", &["a * b"]),
        (
            "backtrace",
            &[
                "#0",
                "geometry.times[",
                "#1",
                "geometry.Square.area",
                "geometry.lace:4",
                "#2",
                "main.main",
                "main.lace:5",
            ],
        ),
        ("finish", &["geometry.Square.area", "product - 1"]),
        ("continue", &["exited with code 046"]),
    ]);
}

#[test]
fn line_tables_follow_the_source_directive() {
    debug(&[
        ("break sum.calc:13", &["file sum.calc, line 13"]),
        ("run", &["main.translated", "sum.calc:13"]),
    ]);
}
