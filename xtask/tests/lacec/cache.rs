//! What `lacec run` keeps for the next time.

use std::fs;

use xtask::platform::available;

use crate::project::{Project, WORKSPACE};

/// Its `./lace-llvm` notes each call.
fn project(main: &str) -> Project {
    let project = Project::with("main.lace", main);
    write_llvm(&project, "");
    project
}

fn write_llvm(project: &Project, comment: &str) {
    let llvm = WORKSPACE.llvm();
    let script = format!(
        "echo \"$1\" >>calls\nexec '{}' \"$@\" #{comment}",
        llvm.display()
    );
    project.write_script("lace-llvm", &script);
}

/// Gives the exit code, and how often LLVM compiled and linked.
fn run(project: &Project, flags: &str) -> (i32, usize, usize) {
    project.write("calls", "");
    let line = format!("lacec run main.lace --llvm ./lace-llvm {flags}");
    let outcome = project.run_with(&line, |run| {
        run.env("XDG_CACHE_HOME", project.path("cache"))
    });
    assert_eq!(outcome.stderr, "");
    let calls = project.read("calls");
    let count = |start| calls.lines().filter(|call| call.starts_with(start)).count();
    (outcome.code.unwrap(), count("-c"), count("@"))
}

#[test]
fn a_program_is_built_again_only_for_other_code_flags_or_tools() {
    let project = project("import part\nfn main() -> int { part.N }\n");
    project.write("part/a.lace", "pub const N = 3\n");
    assert_eq!(run(&project, ""), (3, 2, 1));
    assert_eq!(run(&project, ""), (3, 0, 0));
    project.write("part/a.lace", "pub const N = 3 // Three.\n");
    assert_eq!(run(&project, ""), (3, 0, 0));
    assert_eq!(run(&project, "-O1"), (3, 1, 1));
    project.write("part.lace", "pub const N = 4\n");
    assert_eq!(run(&project, ""), (4, 1, 1));
    write_llvm(&project, "another");
    assert_eq!(run(&project, ""), (4, 2, 1));
    assert_eq!(run(&project, "--no-cache"), (4, 1, 1));
}

#[test]
fn an_edit_in_a_large_program_compiles_one_unit() {
    let sums = "    x += y\n".repeat(5000);
    let project = project(&format!(
        "import part\nfn main() -> int {{\nvar x = part.n()\nlet y = x - x\n{sums}x\n}}\n"
    ));
    project.write("part.lace", "pub fn n() -> int { 3 }\n");
    assert!(run(&project, "").1 > 2);
    project.write("part.lace", "pub fn n() -> int { 4 }\n");
    assert_eq!(run(&project, ""), (4, 1, 1));
    assert_eq!(run(&project, ""), (4, 0, 0));
}

#[test]
fn c_is_linked_anew_each_time() {
    if !available("cc").unwrap() {
        return;
    }
    let project = project("extern fn n() -> i32\nfn main() -> int { n() as int }\n");
    for (number, compiled) in [(3, 2), (4, 0)] {
        project.write("n.c", format!("int n(void) {{ return {number}; }}"));
        project.run("cc -c n.c").success();
        assert_eq!(run(&project, "n.o"), (number, compiled, 0));
    }
}

#[test]
fn a_damaged_or_unusable_cache_only_costs_time() {
    let project = project("fn main() -> int { 3 }\n");
    project.write("cache", "a file");
    assert_eq!(run(&project, ""), (3, 2, 1));
    fs::remove_file(project.path("cache")).unwrap();
    run(&project, "--no-cache");
    assert!(!project.path("cache").exists());

    run(&project, "");
    let file = format!("cache/lacec/{}", project.list("cache/lacec")[0]);
    let whole = fs::read(project.path(&file)).unwrap();
    let mut flipped = whole.clone();
    flipped[1000] ^= 1;
    for damaged in [
        &whole[..3],
        &whole[..whole.len() / 2],
        &flipped,
        &[0; 8],
        &[0; 64],
    ] {
        project.write(&file, damaged);
        assert_eq!(run(&project, ""), (3, 2, 1));
    }
}
