//! No output replaces an input, or a file that the user did not name and `lacec` did not write.

use std::fs;

use xtask::platform::available;

use crate::project::Project;

const MAIN: &str = "import parts\nexport fn one() -> i32 { parts.ONE }\nfn main() {}\n";
const PART: &str = "pub const ONE: i32 = 1\n";

fn project() -> Project {
    let project = Project::with("main.lace", MAIN);
    project.write("parts/one.lace", PART);
    project
}

#[test]
fn an_imported_file_is_kept_under_any_of_its_names() {
    let project = project();
    project.run("ln parts/one.lace hard").success();
    project.run("ln -s parts/one.lace soft").success();
    for command in [
        "build",
        "build --lib",
        "emit",
        "emit --ir core",
        "emit --ir bitcode",
    ] {
        for output in ["parts/one.lace", "parts/../parts/one.lace", "hard", "soft"] {
            let outcome = project.run(&format!("lacec {command} main.lace -o {output}"));
            outcome.fails(2, "would overwrite the source file parts/one.lace");
        }
    }
    assert_eq!(project.read("parts/one.lace"), PART);
}

#[test]
fn the_library_objects_and_tools_are_inputs_too() {
    if !available("cc").unwrap() {
        return;
    }
    let project = project();
    project
        .run(r#"sh -c 'cp -R "$LACE_ROOT/stdlib" "$LACE_ROOT/runtime" .'"#)
        .success();
    project.write("peer.o", "an object");
    project.write("lib/libpeer.a", "an archive");
    project.write_script("tools/lace-llvm", "exit 1");
    for (flags, output) in [
        ("--root .", "stdlib/io.lace"),
        ("peer.o", "peer.o"),
        ("-L lib -lpeer", "lib/libpeer.a"),
        ("--llvm tools/lace-llvm", "tools/lace-llvm"),
    ] {
        let before = project.read(output);
        let outcome = project.run(&format!("lacec build main.lace {flags} -o {output}"));
        outcome.fails(2, "would overwrite");
        assert_eq!(project.read(output), before);
    }
}

#[test]
fn a_default_name_replaces_only_what_lacec_wrote() {
    let project = project();
    for (line, output) in [
        ("build main.lace", "main"),
        (
            "build main.lace -O2 --target x86_64-pc-windows-gnu",
            "main.exe",
        ),
        ("build main.lace --lib", "libmain.a"),
        ("c main.lace", "out.ll"),
        ("c main.lace --ir core", "out.ll"),
    ] {
        for theirs in [b"notes on lace_main".to_vec(), fs::read("/bin/sh").unwrap()] {
            project.write(output, &theirs);
            let outcome = project.run(&format!("lacec {line}"));
            outcome.fails(2, &format!("{output} exists, and lacec did not write it"));
            assert!(fs::read(project.path(output)).unwrap() == theirs);
        }
        project.run(&format!("lacec {line} -o {output}")).success();
        project.run(&format!("lacec {line}")).success();
    }
}

#[test]
fn units_are_refused_before_anything_is_removed() {
    let project = project();
    project.run("lacec emit main.lace --units units").success();
    let before = project.list("units");
    project.write("units/main.ll", "; mine\n");
    let outcome = project.run("lacec emit main.lace --units units");
    outcome.fails(2, "units/main.ll exists, and lacec did not write it");
    assert_eq!(project.read("units/main.ll"), "; mine\n");
    assert_eq!(project.list("units"), before);
}
