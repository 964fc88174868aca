//! `-g`, as gdb sees it.

use xtask::platform::{Platform, available};

use crate::project::{Project, on_each_target};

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
const VARIABLES: &str = r#"struct Point { x: int, y: f64, next: ?*Point }
enum Shape { Circle(radius: f64), Box(i8, u16), Empty }
enum Color { Red, Green }
var counter = 7

fn inspect(p: Point, name: str, shapes: []Shape, maybe: ?int) -> int {
    var sum = p.x
    for item in [10, 20] {
        let sum = item > 10
        counter += sum as int
    }
    let color = Color.Green
    if maybe is some(extra) {
        sum += extra
    }
    sum
}

fn main() -> int {
    var last = Point(9, 0.5)
    inspect(Point(3, 4.5, &last), "alphabet"[..5], [.Circle(2.5), .Box(-1, 2), .Empty], 5)
}
"#;

/// Checks that gdb, given each command in turn, says what stands beside it.
fn debug(main: &str, session: &[(&str, &[&str])]) {
    if !available("gdb").unwrap() {
        return;
    }
    let project = Project::with("main.lace", main);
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
    debug(
        MAIN,
        &[
            ("break geometry.lace:4", &["file geometry.lace, line 4"]),
            ("run", &["geometry.Square.area", "let product = times"]),
            ("step", &["geometry.times[int] (a=6, b=6)", "a * b"]),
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
            ("finish", &["geometry.Square.area"]),
            ("next", &["product - 1"]),
            ("continue", &["exited with code 046"]),
        ],
    );
}

#[test]
fn line_tables_follow_the_source_directive() {
    debug(
        MAIN,
        &[
            ("break sum.calc:13", &["file sum.calc, line 13"]),
            ("run", &["main.translated", "sum.calc:13"]),
        ],
    );
}

#[test]
fn gdb_prints_parameters_locals_and_globals() {
    debug(
        VARIABLES,
        &[
            ("break main.inspect", &[]),
            ("break main.lace:10", &[]),
            ("break main.lace:14", &[]),
            ("run", &["var sum = p.x"]),
            ("print p.x", &["= 3\n"]),
            ("print *p.next", &["= {x = 9, y = 0.5, next = 0x0}"]),
            ("print *name.ptr@name.len", &["= \"alpha\"\n"]),
            ("print shapes.ptr[0].Circle", &["= 2.5\n"]),
            (
                "print shapes.ptr[1]",
                &["{tag = Box, Box = {_0 = -1", "_1 = 2}}"],
            ),
            ("print shapes.ptr[2]", &["= {tag = Empty}"]),
            ("print maybe", &["= {present = true, value = 5}"]),
            ("continue", &[]),
            ("continue", &[]),
            ("print item", &["= 20\n"]),
            ("print sum", &["= true\n"]),
            ("continue", &[]),
            ("info locals", &["extra = 5\ncolor = Green\nsum = 3\n"]),
            ("print counter", &["= 8\n"]),
        ],
    );
}

#[test]
fn types_with_equal_tags_are_each_described() {
    let main = "\
enum Either[T] { Left(T), Right }
fn main() -> int {
    let a: ?int = 1
    let b: ?f64 = 2.5
    let c = Either[int].Left(3)
    let d = Either[bool].Left(true)
    a! + b! as int
}
";
    debug(
        main,
        &[
            ("break main.lace:7", &[]),
            ("run", &[]),
            ("print a", &["= {present = true, value = 1}"]),
            ("print b", &["= {present = true, value = 2.5}"]),
            ("print c", &["= {tag = Left, Left = 3}"]),
            ("print d", &["= {tag = Left, Left = true}"]),
        ],
    );
}

/// The types are in the file, whether or not this machine can run it under a debugger.
fn types_are_described(platform: &Platform) {
    if !available("gdb").unwrap() {
        return;
    }
    let project = Project::with("main.lace", VARIABLES);
    let target = platform.target;
    project
        .run(&format!(
            "lacec build -g main.lace --target {target} -o main"
        ))
        .success();
    let shown = project
        .run("gdb -batch -nx main -ex 'set language c' -ex 'ptype struct Point' -ex 'info scope main.inspect'")
        .success();
    for expected in ["f64 y;", "struct Point *next;", "Symbol maybe is"] {
        assert!(shown.contains(expected), "no {expected:?} in\n{shown}");
    }
}
on_each_target!(types_are_described);

#[test]
fn a_stripped_program_says_why_it_has_no_backtrace() {
    if !available("strip").unwrap() {
        return;
    }
    let project = Project::with("main.lace", "fn main() { assert(false) }");
    project.run("lacec build -g main.lace").success();
    project.run("strip main").success();
    let expected = "trap: assertion failed\nno backtrace: the program's file has no debug";
    project.run("./main").fails(70, expected);
}
