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
        "clang-19 -O1 -fno-verbose-asm --target=x86_64-apple-macos11",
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

#[test]
fn scripts_and_style_sheets_are_not_listings() {
    let bench = Bench::new();
    for (text, from, to) in [
        (".section { margin: 0 }\n.file { top: 1 }\n", "1", "2"),
        ("cat <<E\n.text\n.loc 1 1\nE\n", "1", "2"),
        (
            "\"\"\"\ndeclare void @f()\n\"\"\"\nsource_filename = \"1.c\"\n",
            "1",
            "2",
        ),
        (
            "print <<E;\ntarget triple = \"x\"\nE\n@a = 1;\n@b = @a;\n",
            "@a = 1;\n@b = @a;",
            "@b = @a;\n@a = 1;",
        ),
    ] {
        bench.write("a", text);
        bench.write("b", text.replace(from, to));
        let file = bench.file_diff("a", "b");
        assert_eq!((file.format, file.only), (Some(Format::Text), vec![]));
    }
}

#[test]
fn text_that_only_starts_as_a_listing_gets_no_promise() {
    let bench = Bench::new();
    for text in [
        ".text\n{ margin: 0 }\n.file { top: 1 }\n",
        "source_filename = \"1.c\"\nprint(open(source_filename).read())\n",
    ] {
        bench.write("a", text);
        bench.write("b", text.replace('1', "2"));
        assert_eq!(bench.file_diff("a", "b").only, []);
    }
}

#[test]
fn comments_may_come_before_a_listing() {
    let bench = Bench::new();
    for (text, format) in [
        (
            "/* By\n   us */\n# f\n\t.text\nf:\n\tpush 1\n",
            Format::Assembly,
        ),
        (
            "; By us\r\n\r\ndefine i8 @f() {\r\n  ret i8 1\r\n}\r\n",
            Format::LlvmIr,
        ),
    ] {
        bench.write("a", text);
        bench.write("b", text.replace('1', "2"));
        let file = bench.file_diff("a", "b");
        assert_eq!((file.format, names(&file)), (Some(format), vec!["f"]));
    }
}

#[test]
fn a_repeated_section_directive_counts_where_the_section_has_changed_since() {
    let bench = Bench::new();
    for change in [".pushsection .data", ".subsection 1", "g: .data", ".rodata"] {
        bench.write("a", format!(".text\nf: nop\n{change}\n.text\nret\n"));
        bench.write("b", format!(".text\nf: nop\n{change}\n.loc 1 1\nret\n"));
        assert_eq!(bench.file_diff("a", "b").only, [], "{change}");
    }
}
