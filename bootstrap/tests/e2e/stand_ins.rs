//! Old objects and generated code among the sources, and files that only look like such.

use crate::lineage::{has_caveat, is_clean, shell, toy_built_by, with_rules, with_script};
use crate::machine::has_tools;
use crate::project::Project;

const UTIL: &str = "translate() { grep -v '^# ' \"$1\"; }\n";

/// A compiler in two units, of which the second is loaded from `FOLDER/util.img`.
fn in_two_units(folder: &str, script: &str) -> Project {
    let project = toy_built_by(&format!(
        "\"$compiler\" src/toy.sh > \"$out/toy\"\n{script}"
    ));
    let main = format!("#!/bin/sh\n. \"{folder}/util.img\"\ntranslate \"$1\"\n");
    project.write("src/toy.sh", main);
    project.write("src/util.sh", UTIL);
    let first = r#"run = 'cp src/util.sh "$out/util.img"; install"#;
    project.replace("bootstrap.toml", "run = 'install", first);
    project
}

#[test]
fn an_old_output_is_named_though_its_source_is_imported() {
    let script = r#"[ -e src/util.img ] || "$compiler" src/util.sh > src/util.img
                    "$compiler" src/toy.sh > toy.img; cp src/util.img "$out""#;
    let project = in_two_units("${0%/*}", script);
    let main = project.read("src/toy.sh") + ": < src/util.sh\n";
    project.write("src/toy.sh", main);
    is_clean(&project);
    project.write("src/util.img", UTIL);
    has_caveat(&project, "stand-in", &["src/util.img"]);
}

#[test]
fn old_code_that_the_compiler_loads_in_place_of_its_stages_is_named() {
    let project = in_two_units("./src", r#""$compiler" src/util.sh > "$out/util.img""#);
    project.write("src/util.img", UTIL);
    let message = has_caveat(&project, "stand-in", &["src/util.img"]);
    assert!(message.contains("for `$prev/util.img`"), "{message}");
}

#[test]
fn a_runtime_written_by_hand_may_share_its_name_with_a_test() {
    let script = r#""$compiler" src/util.sh > u.img; cat u.img src/io.img > "$out/util.img""#;
    let project = in_two_units("${0%/*}", script);
    project.write("src/io.img", "true\n");
    project.write("src/tests/io.sh", "garbage");
    is_clean(&project);
}

#[test]
fn what_autoconf_made_for_the_tarball_is_no_stand_in() {
    let rules = "CFLAGS = -include config.h\nmain.o backend.o: config.h\n\
                 config.h: config.h.in\n\tsed s/undef/define/ $< > $@\n\
                 config.h.in: configure.ac\n\tautoheader";
    let Some(project) = with_rules(rules) else {
        return;
    };
    let template = "/* config.h.in.  Generated from configure.ac by autoheader.  */\n#undef A\n";
    project.write("configure.ac", "AC_INIT\n");
    project.write("config.h.in", template);
    is_clean(&project);
}

#[test]
fn generated_code_that_names_its_source_is_found_without_make() {
    for (before, by, old) in [
        ("gcc -S backend.c -o old.s", "gcc", "old.s"),
        (
            "touch parse.y; (echo '#line 1 \"parse.y\"'; cat backend.c) > y.tab.c",
            "$compiler",
            "y.tab.c",
        ),
        (
            "touch gen.c; (echo '// Generated from gen.c.'; cat backend.c) > ops.c",
            "$compiler",
            "ops.c",
        ),
    ] {
        let script = format!("\"$compiler\" -c main.c; {by} main.o {old} -o mycc");
        let Some(project) = with_script(&script) else {
            return;
        };
        shell(&project, before);
        has_caveat(&project, "stand-in", &[old]);
    }
}

#[test]
fn an_old_object_is_named_with_its_source() {
    let Some(project) = with_rules("") else {
        return;
    };
    shell(&project, "gcc -c backend.c");
    let message = has_caveat(&project, "stand-in", &["backend.o"]);
    assert!(message.contains("stood in for `backend.c`"), "{message}");
    project.replace("bootstrap.toml", r#"["."]"#, r#"[".", "!*.o"]"#);
    is_clean(&project);
}

#[test]
fn an_old_library_is_named() {
    let script = "\"$compiler\" main.c libold.a -o mycc";
    let Some(project) = with_script(script) else {
        return;
    };
    shell(&project, "gcc -c backend.c; ar rc libold.a *.o; rm *.o");
    has_caveat(&project, "prebuilt", &["libold.a"]);
}

#[test]
fn generated_code_is_named_with_the_source_that_nothing_read() {
    for (original, kind, named) in [
        ("backend.y", "stand-in", "backend.c"),
        ("backend.c.in", "stand-in", "backend.c"),
        ("spec/backend.tbl", "stand-in", "backend.c"),
        ("grammar.y", "stand-in", "backend.c"),
        ("ops.def", "stand-in", "backend.c"),
    ] {
        let Some(project) = with_rules(&format!("backend.c: {original}\n\tcp $< $@")) else {
            return;
        };
        project.write(original, "garbage");
        has_caveat(&project, kind, &[named]);
    }
}

#[test]
fn object_code_is_named_in_any_wrapping() {
    for (pack, unpack, named) in [
        ("tar czf old.tgz backend.o", "tar xzf old.tgz", "old.tgz"),
        ("base64 backend.o > old", "base64 -d old > backend.o", "old"),
        (
            "cp backend.o blob.bin",
            "cat blob.bin > backend.o",
            "blob.bin",
        ),
    ] {
        let script = format!("{unpack}; \"$compiler\" main.c backend.o -o mycc");
        let Some(project) = with_script(&script) else {
            return;
        };
        shell(&project, &format!("gcc -c backend.c; {pack}; rm backend.o"));
        has_caveat(&project, "prebuilt", &[named]);
    }
}

#[test]
fn a_target_that_make_takes_for_up_to_date_is_named_whatever_its_name() {
    for (prerequisites, before) in [
        ("part.c", "cp backend.c part.c; echo garbage >> part.c"),
        (
            "gen.c",
            "echo garbage > gen.c; echo '/* Do not edit. */' >> backend.c",
        ),
    ] {
        let Some(project) = with_rules(&format!("backend.c: {prerequisites}\n\tfalse")) else {
            return;
        };
        shell(&project, before);
        has_caveat(&project, "stand-in", &["backend.c"]);
        let in_copy = "mkdir b; cp -p *.c Makefile b; cd b; make";
        project.replace("bootstrap.toml", "make", in_copy);
        has_caveat(&project, "stand-in", &["backend.c"]);
    }
}

#[test]
fn prerequisites_that_a_build_does_not_need_are_no_finding() {
    for rules in [
        "main.o: $(wildcard src/*)",
        "backend.o: src/win32.c src/x.h",
        "backend.o: backend.c src/a.h src/b.py",
    ] {
        let Some(project) = with_rules(&format!("{rules}\nCFLAGS = -include src/a.h")) else {
            return;
        };
        project.write("src/a.h", "");
        for unused in ["b.py", "notes.txt", "win32.c", "x.h"] {
            project.write(format!("src/{unused}"), "garbage");
        }
        is_clean(&project);
    }
}

#[test]
fn a_source_that_a_rule_makes_is_named_without_any_mark() {
    for (rules, original) in [
        ("backend.c: gen.c\n\t$(CC) -o gen $<; ./gen > $@", "gen.c"),
        ("B = ./\n$Bbackend.c: a.h x86.md\n\tlburg $^ $@", "x86.md"),
        ("back%.c: gen%.c\n\tgen", "genend.c"),
        ("backend.c:\n\t./mkbackend > $@", "mkbackend"),
        ("backend.c: gen.c\n\t./gen > t; mv t ./backend.c", "gen.c"),
        // It is in use, but a change to it would not reach `backend.c`.
        ("backend.c: a.h\n\tgen $<", "a.h"),
        (
            "main.o: $(CURDIR)/backend.c\n$(CURDIR)/backend.c: a.h\n\tgen $<",
            "a.h",
        ),
    ] {
        let Some(project) = with_rules(&format!("CFLAGS = -include a.h\n{rules}")) else {
            return;
        };
        project.write(original, "garbage");
        project.write("a.h", "");
        let message = has_caveat(&project, "stand-in", &["backend.c"]);
        assert!(message.contains(&format!("for `{original}`")), "{message}");
    }
}

#[test]
fn rules_are_found_in_a_makefile_that_was_configured() {
    let script = r#"mkdir b; cd b; sed 's/@srcdir@/../' ../Makefile.in > Makefile
                    make CC="$compiler"; cp mycc ..; cd .."#;
    let Some(project) = with_script(script) else {
        return;
    };
    let rules = "VPATH = @srcdir@\n$(VPATH)/backend.c: gen.c\n\tgen\n";
    project.write("Makefile.in", project.read("Makefile") + rules);
    project.write("gen.c", "garbage");
    has_caveat(&project, "stand-in", &["backend.c"]);
}

#[test]
fn what_an_old_stamp_hides_is_named() {
    let Some(project) = with_rules("backend.c: done ; @true\ndone: gen.c\n\tgen") else {
        return;
    };
    project.write("done", "timestamp\n");
    project.write("gen.c", "garbage");
    has_caveat(&project, "unread", &["gen.c"]);
}

#[test]
fn a_source_that_a_script_would_make_is_named() {
    let build = "\"$compiler\" main.c backend.c -o mycc";
    let generate = "{ \"$compiler\" gen.c -o gen && ./gen > backend.c; }";
    for script in [
        format!(
            "{}{generate} || true; {build}",
            "# A long step.\n".repeat(200)
        ),
        format!("sh gen.sh; {build}"),
        format!("sh -ec '. ./gen.sh'; {build}"),
        format!("perl gen.c backend.c || true; {build}"),
    ] {
        let Some(project) = with_script(&script) else {
            return;
        };
        project.write("gen.sh", format!("[ -f backend.c ] || {generate}"));
        project.write("gen.c", "garbage (");
        has_caveat(&project, "stand-in", &["backend.c"]);
    }
}

#[test]
fn a_rule_that_ran_or_that_makes_nothing_is_no_finding() {
    for rules in [
        "a.h: linux/win32.c\n\t@touch $@",
        "a.h:\n\t@echo 'missing; run configure'; exit 1",
        "a.h: $(wildcard .git/HEAD)\n\tgit describe > $@",
        "a.h:\n\tcp linux/a.h $@",
        "a.h:\n\tgit submodule update --init",
        "a.h: FORCE\n\ttrue > new; install -C -m 644 new $@\nFORCE:",
        "main.o: linux/a.h\nCFLAGS += -include linux/a.h\n$(TESTS)/a.h:\n\tgen > $@",
        "$(GENERATED): %.h: %.c\n\tgen $< > $@\nmain.o: main.h\nCFLAGS += -include main.h",
        "-include .depend\n.depend: linux/win32.c\n\tgcc -MM $^ > $@",
        "a.h: FORCE\n\ttr a b < linux/a.h > $@\nFORCE:",
        "a.h: FORCE\n\ttrue > new; cmp -s new $@ || mv new $@\nFORCE:",
        "main.o: b/a.h\nCFLAGS += -include b/a.h\nb/a.h:\n\tmkdir b; cp linux/a.h $@",
        "regenerate: linux/win32.c\n\tsh $< > a.h",
    ] {
        let Some(project) = with_rules(&format!("CFLAGS = -include a.h\nmain.o: a.h\n{rules}"))
        else {
            return;
        };
        for empty in ["a.h", "main.h", ".depend"] {
            project.write(empty, "");
        }
        project.write("linux/a.h", "\n");
        project.write("linux/win32.c", "garbage");
        is_clean(&project);
    }
}

#[test]
fn a_target_that_is_touched_after_its_generator_was_built_is_named() {
    let Some(project) = with_rules("backend.c: gen\n\t./gen > $@") else {
        return;
    };
    project.write("gen.c", "int main(void) { return 1; }");
    let make = "make gen CC=\"$compiler\"; touch backend.c; make";
    project.replace("bootstrap.toml", "make", make);
    let message = has_caveat(&project, "stand-in", &["backend.c"]);
    assert!(message.contains("though it has a command"), "{message}");
}

#[test]
fn a_source_that_cmake_would_make_is_named() {
    let script = r#"cmake -B b -DCC="$compiler"; make -C b"#;
    let Some(project) = with_script(script).filter(|_| has_tools(&["cmake"])) else {
        return;
    };
    let lists =
        "cmake_minimum_required(VERSION 3.10)\nproject(mycc NONE)\nset(S ${CMAKE_SOURCE_DIR})
        add_custom_command(OUTPUT ${S}/backend.c COMMAND ./gen DEPENDS gen.c)
        add_custom_target(cc ALL ${CC} ${S}/main.c ${S}/backend.c -o ${S}/mycc DEPENDS backend.c)";
    project.write("CMakeLists.txt", lists);
    project.write("gen.c", "garbage");
    has_caveat(&project, "stand-in", &["backend.c"]);
}
