use bootlace::diff::{Format, Nature};

use super::*;

#[test]
fn elf_objects_and_programs_name_what_changed_and_not_what_moved() {
    let Some(bench) = Bench::with(&["gcc"]) else {
        return;
    };
    for flags in [
        "-c",
        "-c -O1 -fno-toplevel-reorder",
        "-c -O1 -fno-toplevel-reorder -ffunction-sections",
        "",
        "-O1 -fno-toplevel-reorder",
        "-O1 -fno-toplevel-reorder -fno-pie -no-pie",
    ] {
        names_only_what_changed(&bench, &format!("gcc {flags} m.c -o out"));
    }
}

#[test]
fn pe_objects_and_programs_name_what_changed_and_not_what_moved() {
    let Some(bench) = Bench::with(&["x86_64-w64-mingw32-gcc"]) else {
        return;
    };
    names_only_what_changed(
        &bench,
        "x86_64-w64-mingw32-gcc -O1 -fno-toplevel-reorder -c m.c -o out",
    );
    names_only_what_changed(
        &bench,
        "x86_64-w64-mingw32-gcc -O1 -fno-toplevel-reorder m.c -o out.exe; mv out.exe out",
    );
}

#[test]
fn aarch64_objects_name_what_changed_and_not_what_moved() {
    let Some(bench) = Bench::with(&["aarch64-linux-gnu-gcc"]) else {
        return;
    };
    for flags in ["-c", ""] {
        names_only_what_changed(
            &bench,
            &format!("aarch64-linux-gnu-gcc -O1 -fno-toplevel-reorder {flags} m.c -o out"),
        );
    }
}

#[test]
fn a_call_to_another_function_is_a_change() {
    let Some(bench) = Bench::with(&["gcc"]) else {
        return;
    };
    let calling = |callee| {
        format!(
            "int one() {{ return 1; }} int two() {{ return 2; }} int main() {{ return {callee}(); }}"
        )
    };
    for flags in ["-c", ""] {
        let file = bench.built_from(
            &calling("one"),
            &calling("two"),
            &format!("gcc {flags} m.c -o out"),
        );
        assert_eq!((file.format, names(&file)[0]), (Some(Format::Elf), "main"));
        assert_eq!(changes(&file), ("  call one".into(), "  call two".into()));
        assert_eq!(file.only, []);
    }
}

#[test]
fn data_that_grows_is_not_blamed_on_the_start_up_code() {
    let Some(bench) = Bench::with(&["gcc"]) else {
        return;
    };
    // Where the data ends, there is now a gap and now the first variable of zeros.
    let source =
        |len| format!("long data[{len}] = {{1}}; _Alignas(32) char zeros[32]; int main() {{}}");
    for len in 2..5 {
        let file = bench.built_from(
            &source(1),
            &source(len),
            "gcc -Wl,--build-id=none m.c -o out",
        );
        assert_eq!(names(&file), ["data"]);
    }
}

#[test]
fn what_the_loader_is_told_is_named() {
    let Some(bench) = Bench::with(&["gcc"]) else {
        return;
    };
    bench.run("echo 'int main() {}' > m.c; gcc -c m.c; gcc m.o -o a");
    for (flags, line) in [
        ("-Wl,-rpath,/opt/x", "DT_RUNPATH /opt/x"),
        ("-Wl,--no-as-needed -lm", "DT_NEEDED libm.so.6"),
        ("-Wl,-z,now", "DT_FLAGS 0x8"),
    ] {
        bench.run(&format!("gcc m.o -o b {flags}"));
        assert!(changes(&bench.file_diff("a", "b")).1.starts_with(line));
    }
    bench.run("gcc -s m.o -o b");
    let note = bench.file_diff("a", "b").note.unwrap();
    assert!(note.starts_with("the second is stripped"));
}

#[test]
fn changed_data_is_named() {
    let Some(bench) = Bench::with(&["gcc"]) else {
        return;
    };
    let file = bench.built_from(
        "int a = 1, b = 2; char z[8];",
        "int a = 1, b = 3; char z[9];",
        "gcc -c m.c -o out",
    );
    assert_eq!(names(&file), ["b", "z"]);
}

#[test]
fn debug_info_build_ids_paths_and_times_are_recognised() {
    let Some(bench) = Bench::with(&["gcc"]) else {
        return;
    };
    bench.write(
        "m.c",
        "int puts(const char *); int main() { puts(TEXT); return puts(\"after\"); }",
    );
    let compared = |left: &str, right: &str| {
        bench.run(&format!("gcc m.c {left} -o left; gcc m.c {right} -o right"));
        bench.file_diff("left", "right")
    };
    let only = |left: &str, right: &str| compared(left, right).only;
    let guess = |left: &str, right: &str| {
        let file = compared(left, right);
        assert_eq!(file.only, []);
        file.hints
    };
    let text = |text: &str| format!("-Wl,--build-id=none -DTEXT='\"{text}\"'");
    assert_eq!(only("-c -DTEXT=0", "-c -g -DTEXT=0"), [Nature::DebugInfo]);
    assert_eq!(only(&text("x"), &(text("x") + " -g")), [Nature::DebugInfo]);
    assert_eq!(
        only(
            "-DTEXT=0 -Wl,--build-id=0x1111",
            "-DTEXT=0 -Wl,--build-id=0x2222"
        ),
        [Nature::BuildId]
    );
    assert_eq!(
        guess(&text("/home/a/lib"), &text("/srv/build/much/longer/lib")),
        [Nature::EmbeddedPath]
    );
    assert_eq!(
        guess(&text("Jan  1 2024 10:00:00"), &text("Mar 12 2025 11:30:09")),
        [Nature::Timestamp]
    );
    assert_eq!(only("-DTEXT=0", "-DTEXT=0 -Wl,-z,execstack"), []);

    assert_eq!(guess(&text("version one"), &text("version two")), []);
}

#[test]
fn a_pe_timestamp_is_recognised() {
    let Some(bench) = Bench::with(&["x86_64-w64-mingw32-gcc"]) else {
        return;
    };
    bench.write("m.c", "int main() { return 0; }");
    bench.run(
        "for t in 1 2; do SOURCE_DATE_EPOCH=170000000$t x86_64-w64-mingw32-gcc m.c -o $t.exe; done",
    );
    let file = bench.file_diff("1.exe", "2.exe");
    assert_eq!(
        (file.format, file.only),
        (Some(Format::Pe), vec![Nature::Timestamp])
    );
}

#[test]
fn mach_o_objects_and_programs_name_what_changed_and_not_what_moved() {
    let Some(bench) = Bench::with(&["clang-19", "ld64.lld-19"]) else {
        return;
    };
    for arch in ["arm64", "x86_64"] {
        let compile = format!("clang-19 --target={arch}-apple-macos11 -O1 -c m.c");
        let link = format!(
            "ld64.lld-19 -arch {arch} -platform_version macos 11 11 -undefined dynamic_lookup m.o -o out"
        );
        names_only_what_changed(&bench, &format!("{compile} -o out"));
        names_only_what_changed(&bench, &format!("{compile}; {link}"));
    }
}

#[test]
fn aarch64_code_is_disassembled() {
    let Some(bench) = Bench::with(&["clang-19"]) else {
        return;
    };
    let command = "clang-19 --target=aarch64-linux-gnu -O1 -c m.c -o out";
    let file = bench.built_from(
        "int f(int x) { return x + 3; }",
        "int f(int x) { return x - 3; }",
        command,
    );
    assert_eq!(
        changes(&file),
        ("  add w0, w0, #0x3".into(), "  sub w0, w0, #0x3".into())
    );
}

#[test]
fn a_change_that_no_code_shows_is_named_and_is_not_harmless() {
    let Some(bench) = Bench::with(&["gcc"]) else {
        return;
    };
    bench.write("m.c", "int main() { return 0; }");
    for (script, name, shown) in [
        (
            "gcc m.c -o a; gcc -g m.c -z execstack -o b",
            "segments",
            "PF_X",
        ),
        (
            "gcc -c m.c -o a; gcc -g -c m.c -fvisibility=hidden -o b",
            "symbol attributes",
            "main: STB_GLOBAL STT_FUNC STV_HIDDEN",
        ),
        (
            "gcc m.c -o a; gcc -g m.c -o b; echo library >> b",
            "data at the end",
            "library",
        ),
    ] {
        bench.run(script);
        let file = bench.file_diff("a", "b");
        assert_eq!(
            (names(&file)[0], &file.only, &file.hints),
            (name, &vec![], &vec![])
        );
        assert!(changes(&file).1.contains(shown));
    }
}

#[test]
fn strings_that_change_places_under_the_same_code_are_a_change() {
    let Some(bench) = Bench::with(&["gcc"]) else {
        return;
    };
    let source = |yes, no| {
        format!(
            "int puts(const char *); int main(int n) {{ if (n > 1) puts(\"{yes}\"); else puts(\"{no}\"); }}"
        )
    };
    let file = bench.built_from(
        &source("accept", "refuse"),
        &source("refuse", "accept"),
        "gcc m.c -o out",
    );
    assert_eq!(
        (names(&file)[0], file.only.len() + file.hints.len()),
        ("main", 0)
    );
}

#[test]
fn the_build_folder_is_found_inside_debug_info() {
    let Some(bench) = Bench::with(&["gcc", "clang-19"]) else {
        return;
    };
    bench.write("m.c", "int main() { return 0; }");
    for command in [
        "gcc -c",
        "gcc -gz -Wl,--build-id=none",
        "clang-19 -c",
        "clang-19 -c --target=arm64-apple-macos11",
        "clang-19 -c --target=wasm32",
        "clang-19 -c --target=x86_64-w64-mingw32 -mno-incremental-linker-compatible",
    ] {
        let build =
            |folder, out| format!("{command} -g -fdebug-prefix-map=$PWD={folder} m.c -o {out}");
        bench.run(&format!(
            "{}; {}",
            build("/home/a", "a"),
            build("/srv/build/b", "b")
        ));
        let file = bench.file_diff("a", "b");
        assert_eq!(file.only, [Nature::DebugInfo], "{command}");
        assert!(
            changes(&file).1.contains("DW_AT_comp_dir \"/srv/build/b\""),
            "{command}"
        );
    }
}

#[test]
fn compact_relocations_to_other_sections_end_a_promise() {
    let Some(bench) = Bench::with(&["clang-19"]) else {
        return;
    };
    let source = |target, text| {
        format!(
            ".section .a,\"a\"\n.La: .byte 1\n.section .b,\"a\"\n.Lb: .byte 2\n.data\n.quad {target}
             .section .debug_str,\"\"\n.asciz \"{text}\"\n"
        )
    };
    let command = "clang-19 -c -x assembler -Wa,--crel,--allow-experimental-crel m.c -o out";
    let only = |target| {
        let file = bench.built_from(&source(".La", "one"), &source(target, "two"), command);
        file.only
    };
    assert_eq!(
        (only(".La"), only(".Lb")),
        (vec![Nature::DebugInfo], vec![])
    );
}
