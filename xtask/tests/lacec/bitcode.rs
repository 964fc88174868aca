//! `emit --ir bitcode`.

use std::fs;

use xtask::platform::{Platform, available};

use crate::project::{LACEC, Project, on_each_target};

const HELLO: &str = "import std.io\nfn main() { io.println(\"hello\") }\n";

on_each_target!(bitcode_links_into_a_program);

fn bitcode_links_into_a_program(platform: &Platform) {
    let project = Project::with("a.lace", HELLO);
    let (target, program) = (platform.target, platform.program_name("a"));
    let emit = format!("lacec emit a.lace --ir bitcode --target {target} -o a.bc");
    project.run(&emit).success();
    assert!(
        fs::read(project.path("a.bc"))
            .unwrap()
            .starts_with(b"BC\xc0\xde")
    );
    let libraries = if program == "a" { "" } else { "-lkernel32" };
    let link = format!("lace-llvm --target={target} -nostdlib a.bc {libraries} -o {program}");
    project.run(&link).success();
    assert_eq!(project.run_on(platform, "a", &[]).success(), "hello\n");
}

#[test]
fn it_is_the_same_on_standard_output_and_in_phys_spelling() {
    let project = Project::with("a.lace", HELLO);
    for _ in 0..2 {
        project.run("lacec --ir:bitcode c a.lace").success();
    }
    let mut emit = project.command(&*LACEC);
    let printed = emit
        .args(["emit", "a.lace", "--ir=bitcode"])
        .output()
        .unwrap();
    assert!(printed.stdout == fs::read(project.path("out.bc")).unwrap());
}

#[test]
fn an_installed_clang_writes_it_too() {
    if !available("clang-19").unwrap() || !available("llvm-dis-19").unwrap() {
        return;
    }
    let project = Project::with("a.lace", HELLO);
    project
        .run("lacec emit a.lace --ir bitcode --llvm clang-19 -o a.bc")
        .success();
    assert!(
        project
            .run("llvm-dis-19 a.bc -o -")
            .success()
            .contains("@lace_main")
    );
}
