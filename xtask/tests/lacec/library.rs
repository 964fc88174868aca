//! `build --lib`, with a C program that links it.

use xtask::platform::Platform;

use crate::project::{Project, on_each_target};

const GREETER: &str = r#"
import std.io
import std.list.{List}
import std.process

var seen: List[i32]

export fn greet(number: i32) -> i32 {
    seen.push(number)
    io.println("{process.args()[1]} {number}")
    seen.items.len as i32
}
"#;
const DIVIDER: &str = "export fn divide(a: i32, b: i32) -> i32 { a / b }\n";
const PHY: &str = r#"(Module (TypeDefs (ProcTy (Int 4))) (GlobalDefs)
(ProcDefs (ProcDef (Type 0) (Params) (Locals) (Stmts (Return (IntVal 9)))))
(List (Export "nine" (Proc 0))))"#;
const MAIN: &str = r#"
#include <stdio.h>
int greet(int), divide(int, int), nine(void);
int main(void) {
    printf("before\n");
    greet(nine());
    printf("%d\n", greet(divide(84, 2)));
    return divide(1, 0);
}
"#;

on_each_target!(c_links_several_libraries);

fn c_links_several_libraries(platform: &Platform) {
    let project = Project::with("main.c", MAIN);
    project.write("greeter.lace", GREETER);
    project.write("divider.lace", DIVIDER);
    project.write("nine.txt", PHY);
    let target = platform.target;
    for line in [
        "greeter.lace -g",
        "divider.lace -O2 -o libother.a",
        "nine.txt --source L25",
    ] {
        project
            .run(&format!("lacec build --lib --target {target} {line}"))
            .success();
    }
    let (cc, program) = (platform.c_compiler(), platform.program_name("main"));
    project
        .run(&format!(
            "{cc} main.c -L. -lgreeter -lother -lnine -o {program}"
        ))
        .success();
    let outcome = project.run_on(platform, "main", &["hello"]);
    outcome.fails(70, "divider.lace:1: trap: division by zero");
    assert_eq!(
        outcome.stdout.replace('\r', ""),
        "before\nhello 9\nhello 42\n2\n"
    );
}

#[test]
fn only_a_library_may_lack_main_and_it_must_export_something() {
    let project = Project::with("divider.lace", DIVIDER);
    project
        .run("lacec check divider.lace")
        .fails(1, "no `fn main()`");
    project.run("lacec check divider.lace --lib").success();
    project.write("empty.lace", "pub fn unseen() {}\n");
    project
        .run("lacec build empty.lace --lib")
        .fails(1, "empty.lace exports nothing");
    assert!(!project.path("libempty.a").exists());
}
