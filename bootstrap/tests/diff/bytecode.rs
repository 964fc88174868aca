use bootlace::diff::{Format, Nature};

use super::*;

#[test]
fn webassembly_names_what_changed_and_not_what_moved() {
    let Some(bench) = Bench::with(&["clang-19", "wasm-ld-19"]) else {
        return;
    };
    let compile = "clang-19 --target=wasm32 -O1 -c m.c";
    let link = "wasm-ld-19 --no-entry --export-all --allow-undefined m.o -o out";
    for command in [format!("{compile} -o out"), format!("{compile}; {link}")] {
        let longer = program([LONGER_SCALE, GREET, PICK]);
        let file = bench.built_from(&program([SCALE, GREET, PICK]), &longer, &command);
        assert_eq!(
            (file.format, names(&file)),
            (Some(Format::Wasm), vec!["scale"])
        );
        let (left, right) = changes(&file);
        assert!(left.contains("i32.const 1234") && right.contains("i32.const 4321"));
    }
}

#[test]
fn a_method_is_named_in_a_jar_though_the_constants_shift() {
    let Some(bench) = Bench::with(&["javac", "zip"]) else {
        return;
    };
    bench.write("1/G.java", class("x + 3"));
    bench.write("2/G.java", class("x + \"new\".length()"));
    bench.run("for n in 1 2; do (cd $n; javac G.java; touch -d 200$n-01-01 G.class; zip -q ../$n.jar G.class); done");
    let diff = bench.diff("1.jar", "2.jar");
    let class = &diff.files[0];
    assert_eq!(
        (class.path.as_str(), class.format),
        ("G.class", Some(Format::JavaClass))
    );
    assert_eq!(names(class), ["emit(I)I"]);
    assert!(changes(class).1.contains("ldc \"new\""));
    assert!(diff.files.iter().all(|file| file.only.is_empty()));
}

#[test]
fn bitcode_is_compared_by_function_and_gives_no_promise() {
    let Some(bench) = Bench::with(&["clang-19", "llvm-dis-19"]) else {
        return;
    };
    let command = "clang-19 -O1 -c -emit-llvm m.c -o out";
    let longer = program([LONGER_SCALE, GREET, PICK]);
    let file = bench.built_from(&program([SCALE, GREET, PICK]), &longer, command);
    assert_eq!(
        (file.format, names(&file)),
        (Some(Format::LlvmBitcode), vec!["scale"])
    );
    bench.run(&format!("{command} -g"));
    let file = bench.file_diff("right", "out");
    assert_eq!((file.only, file.hints), (vec![], vec![Nature::DebugInfo]));
}
