use super::*;

/// What `bootlace diff a b` prints, with too little memory to hold either file.
fn diff_in_256_mb(bench: &Bench) -> String {
    assert!(fs::metadata(bench.path("a")).unwrap().len() >= 500_000_000);
    let program = env!("CARGO_BIN_EXE_bootlace");
    let output = bench.try_run(&format!("ulimit -d 256000; '{program}' diff a b"));
    assert_eq!(output.status.code(), Some(1), "{output:?}");
    String::from_utf8(output.stdout).unwrap()
}

#[test]
#[ignore = "writes 3 GB"]
fn files_of_500_mb_need_little_memory() {
    let Some(bench) = Bench::with(&["as"]) else {
        return;
    };
    let change_one_byte = "cp a b; printf 9 | dd of=b bs=1 seek=400000000 conv=notrunc";

    bench.run(&format!("truncate -s 500M a; {change_one_byte}"));
    assert!(diff_in_256_mb(&bench).contains("offset 0x17d78400"));

    bench.write(
        "table.s",
        ".data\ntable: .skip 500000000\n.size table, .-table\n",
    );
    bench.run(&format!("as table.s -o a; {change_one_byte}"));
    assert!(diff_in_256_mb(&bench).contains("data table"));

    let body = format!("  call void @g({}i8 1)\n", "i8 1, ".repeat(13)).repeat(49);
    let function = |index| format!("define void @f{index}() {{\n{body}}}");
    let functions = (0..100_000).map(|index| format!("{:4999}\n", function(index)));
    bench.write("a", functions.collect::<String>());
    bench.run(&change_one_byte.replace("400000000", "400000100"));
    assert!(diff_in_256_mb(&bench).contains("function f80000"));
}
