use bootlace::diff::{Format, Nature};

use super::*;

#[test]
fn assembly_names_what_changed_and_not_what_moved() {
    let Some(bench) = Bench::with(&["gcc", "clang-19"]) else {
        return;
    };
    for command in [
        "gcc",
        "gcc -O1 -fno-toplevel-reorder",
        "clang-19 -O1 -fno-verbose-asm",
    ] {
        names_only_what_changed(&bench, &format!("{command} -S m.c -o out"));
    }
}

#[test]
fn llvm_ir_names_what_changed_and_not_what_moved() {
    let Some(bench) = Bench::with(&["clang-19"]) else {
        return;
    };
    for flags in ["", "-O1", "-O1 -g"] {
        names_only_what_changed(
            &bench,
            &format!("clang-19 {flags} -S -emit-llvm m.c -o out"),
        );
    }
}

#[test]
fn debug_info_alone_is_recognised() {
    let Some(bench) = Bench::with(&["gcc", "clang-19"]) else {
        return;
    };
    bench.write("m.c", program([SCALE, GREET, PICK]));
    for command in ["gcc", "clang-19 -emit-llvm", "clang-19 -O1 -emit-llvm"] {
        bench.run(&format!(
            "{command} -S m.c -o left; {command} -S -g m.c -o right"
        ));
        assert_eq!(
            bench.file_diff("left", "right").only,
            [Nature::DebugInfo],
            "{command}"
        );
    }
}

#[test]
fn a_numbered_constant_shows_in_the_function_that_uses_it() {
    let bench = Bench::new();
    let module = |text: &str| {
        let len = text.len();
        format!(
            "@.str.1 = private constant [{len} x i8] c\"{text}\"\n\ndefine ptr @\"m.f\"() {{\n  ret ptr @.str.1\n}}\n"
        )
    };
    for (name, text) in [
        ("a", "yes"),
        ("b", "no"),
        ("c", "/tmp/a/m.c"),
        ("d", "/var/tmp/b/m.c"),
    ] {
        bench.write(name, module(text));
    }
    let file = bench.file_diff("a", "b");
    assert_eq!(
        (file.format, names(&file)),
        (Some(Format::LlvmIr), vec!["m.f"])
    );
    assert_eq!(
        changes(&file),
        ("  ret ptr c\"yes\"".into(), "  ret ptr c\"no\"".into())
    );
    let file = bench.file_diff("c", "d");
    assert_eq!(
        (file.only, file.hints),
        (vec![], vec![Nature::EmbeddedPath])
    );
}

#[test]
fn swapped_instructions_are_not_a_matter_of_order() {
    let bench = Bench::new();
    bench.write(
        "a",
        "define void @f() {\n  call void @g()\n  call void @h()\n  ret void\n}\n",
    );
    bench.write(
        "b",
        "define void @f() {\n  call void @h()\n  call void @g()\n  ret void\n}\n",
    );
    let file = bench.file_diff("a", "b");
    assert_eq!((names(&file), file.only.len()), (vec!["f"], 0));
}

#[test]
fn a_difference_that_no_part_shows_falls_back_to_text() {
    let bench = Bench::new();
    bench.write("a", "define void @f() {\n  ; one\n  ret void\n}\n");
    bench.write("b", "define void @f() {\n  ; two\n  ret void\n}\n");
    let file = bench.file_diff("a", "b");
    assert_eq!(
        (file.format, names(&file)),
        (Some(Format::Text), vec!["line 2"])
    );
}
