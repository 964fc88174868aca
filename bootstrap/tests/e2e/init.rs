//! `init` fits its manifest to the tree.

use crate::machine::has_tools;
use crate::project::{Project, TOY_COMPILER};

const OLD_TOY: &str = "#!/bin/sh\nsed '/^# /d' \"$1\"\n";
const PASS_TO_CC: &str = "#include <unistd.h>\nint main(int count, char **words) { *words = \"cc\"; return execvp(\"cc\", words); }";

/// What `init` writes must reach a fixpoint as it stands.
fn proves(project: &Project, found: &str) {
    project.run(&["init"]).exits(0).says(found);
    assert_eq!(project.bootstrap().exits(0).json()["verdict"], "fixpoint");
}

#[test]
fn a_makefile_with_a_checked_in_seed() {
    if !has_tools(&["make"]) {
        return;
    }
    let project = Project::new();
    project.write("src/toy.toy", TOY_COMPILER);
    project.write_program("boot/toy", OLD_TOY);
    project.write_program("toy", "an old build");
    project.write(
        "Makefile",
        "TOYC ?= boot/toy\r\nall: toy\ntoy: src/toy.toy\n\t$(TOYC) $< > $@; chmod +x $@\n",
    );
    proves(&project, "make, seeded by boot/toy");
    project.run(&["promote"]).exits(0);
}

#[test]
fn a_script_with_an_interpreted_seed() {
    if !has_tools(&["python3"]) {
        return;
    }
    let project = Project::new();
    let compiler = "import sys\nopen(sys.argv[3], 'w').write(open(sys.argv[1]).read().partition('#' * 2)[0])\n";
    project.write("src/main.snake", format!("{compiler}## The end.\n"));
    project.write("bootstrap/snake.py", format!("{compiler}\n"));
    project.write("build.sh", "$COMPILER src/main.snake -o snake.py\n");
    proves(&project, "build.sh, seeded by bootstrap/snake.py");
    assert!(
        project
            .read("bootstrap.toml")
            .contains("interpreter = \"python3\"")
    );
}

#[test]
fn a_configure_script_of_either_kind() {
    if !has_tools(&["make", "cc"]) {
        return;
    }
    for option in ["--cc=", "CC="] {
        let project = Project::new();
        project.write("main.c", PASS_TO_CC);
        project.write(
            "Makefile.in",
            "pass: main.c\n\t$(CC) -c main.c; $(CC) -o $@ main.o\n",
        );
        let configure = format!(
            "#!/bin/sh\n{{ echo \"CC = ${{1#{option}}}\"; cat Makefile.in; }} > Makefile\n"
        );
        project.write_program("configure", &configure);
        proves(&project, "configure and make, seeded by the installed cc");
    }
}

#[test]
fn cmake_with_a_seed_in_c() {
    if !has_tools(&["cmake", "make", "cc"]) {
        return;
    }
    let project = Project::new();
    project.write("main.c", PASS_TO_CC);
    project.write("stage0/old.c", format!("{PASS_TO_CC}\n"));
    project.write(
        "CMakeLists.txt",
        "cmake_minimum_required(VERSION 3.10)\nproject(p C)\nadd_executable(pass main.c)\n",
    );
    proves(&project, "CMake, seeded by the C in stage0");
}
