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
    let only = |left: &str, right: &str| {
        bench.run(&format!("gcc m.c {left} -o left; gcc m.c {right} -o right"));
        bench.file_diff("left", "right").only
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
        only(&text("/home/a/lib"), &text("/srv/build/much/longer/lib")),
        [Nature::EmbeddedPath]
    );
    assert_eq!(
        only(&text("Jan  1 2024 10:00:00"), &text("Mar 12 2025 11:30:09")),
        [Nature::Timestamp]
    );
    assert_eq!(only("-DTEXT=0", "-DTEXT=0 -Wl,-z,execstack"), []);
    let mapped = |folder: &str| format!("-c -g -DTEXT=0 -ffile-prefix-map=$PWD={folder}");
    assert_eq!(
        only(&mapped("/home/a"), &mapped("/srv/build/b")),
        [Nature::DebugInfo, Nature::EmbeddedPath]
    );
    assert_eq!(only(&text("version one"), &text("version two")), []);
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
fn a_damaged_file_always_differs_and_never_crashes_the_reader() {
    let Some(bench) = Bench::with(&["gcc", "x86_64-w64-mingw32-gcc", "python3"]) else {
        return;
    };
    bench.write("m.c", program([SCALE, GREET, PICK]));
    bench.run(
        "gcc -c m.c -o object; gcc m.c -o program; gcc -S m.c -o text; ar rc library object
         x86_64-w64-mingw32-gcc -c m.c -o coff; x86_64-w64-mingw32-gcc -s -nostdlib -e main m.c -lmsvcrt -Wl,--defsym=__main=main -o pe.exe
         tar cf tar m.c; tar czf tgz m.c; python3 -m zipfile -c zip m.c; chmod -x *",
    );
    let mut state = 1_u64;
    let mut random = |below: usize| {
        state = state
            .wrapping_mul(6364136223846793005)
            .wrapping_add(1442695040888963407);
        (state >> 33) as usize % below
    };
    for name in [
        "object", "program", "text", "library", "coff", "pe.exe", "tar", "tgz", "zip",
    ] {
        let original = fs::read(bench.path(name)).unwrap();
        for round in 0..150 {
            let mut damaged = original.clone();
            if round % 10 == 0 {
                damaged.truncate(random(original.len()));
            } else {
                // Headers and tables lie at the two ends.
                let from_end = random(original.len().min(2000));
                let at = if round % 2 == 0 {
                    from_end
                } else {
                    original.len() - 1 - from_end
                };
                damaged[at..]
                    .iter_mut()
                    .take(1 + random(8))
                    .for_each(|byte| *byte = !*byte);
            }
            bench.write("damaged", damaged);
            let diff = diff::compare(&bench.path(name), &bench.path("damaged")).unwrap();
            assert!(!diff.is_identical(), "{name}, round {round}");
            assert!(
                !format!("{diff:#}").contains("the reader failed"),
                "{name}, round {round}"
            );
        }
    }
    bench.run("head -c 100 program > cut");
    let cut = bench.file_diff("program", "cut");
    assert_eq!(cut.format, Some(Format::Bytes));
    assert!(cut.note.unwrap().starts_with("not read as ELF"));
}
