use super::*;

/// What `bootlace diff a b` prints, with 256 MB of heap and a minute of processor time.
fn diff_in_256_mb(bench: &Bench) -> String {
    let program = env!("CARGO_BIN_EXE_bootlace");
    let output = bench.try_run(&format!("ulimit -d 256000 -t 60; '{program}' diff a b"));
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

fn tar_header(name: &str, kind: tar::EntryType, size: u64, link: &str) -> Vec<u8> {
    let mut header = tar::Header::new_gnu();
    header.set_path(name).unwrap();
    header.set_entry_type(kind);
    header.set_size(size);
    header.set_mode(0o644);
    header.set_link_name_literal(link).unwrap();
    header.set_cksum();
    header.as_bytes().to_vec()
}

#[test]
fn a_huge_name_gives_a_short_error() {
    let bench = Bench::new();
    for kind in [
        tar::EntryType::GNULongName,
        tar::EntryType::GNULongLink,
        tar::EntryType::XHeader,
    ] {
        bench.write("a", tar_header("long", kind, 400 << 20, ""));
        bench.run("cp a b; truncate -s 401M a; truncate -s 2M b");
        let error = diff::unpack(&bench.path("a"), &bench.path("out"))
            .unwrap_err()
            .to_string();
        assert!(error.contains("name") && error.len() < 300, "{error}");
        assert!(diff_in_256_mb(&bench).contains("not read as an archive"));
    }
}

/// Reading the file once for each link would take 160 GB.
#[test]
fn the_contents_of_hard_links_are_read_once() {
    let bench = Bench::new();
    for side in ["a", "b"] {
        let mut archive = tar_header("file", tar::EntryType::Regular, 4 << 20, "");
        archive.resize(512 + (4 << 20) - 1, 0);
        archive.extend(side.bytes());
        for link in 0..20_000 {
            archive.extend(tar_header(
                &format!("{link}"),
                tar::EntryType::Link,
                0,
                "file",
            ));
        }
        bench.write(side, archive);
    }
    assert!(diff_in_256_mb(&bench).ends_with("and 19971 more\n"));
}

/// `count` functions of `steps` pairs of instructions each. The last one ends with `last`.
fn module(count: usize, steps: usize, last: u8) -> Vec<u8> {
    let number = |value: usize| {
        [0, 7, 14, 21, 28].map(|shift| (value >> shift & 127) as u8 | u8::from(shift < 28) << 7)
    };
    let sized = |bytes: Vec<u8>| [&number(bytes.len())[..], &bytes].concat();
    let list = |entry: &[u8]| sized([&number(count)[..], &entry.repeat(count)].concat());
    let body = sized([&[0], &b"\x41\x01\x1a".repeat(steps)[..], &[0x0b]].concat());
    let mut module = [
        b"\0asm\x01\0\0\0\x01\x04\x01\x60\0\0\x03",
        &list(&[0])[..],
        &[10],
        &list(&body),
    ]
    .concat();
    *module.iter_mut().nth_back(2).unwrap() = last;
    module
}

#[test]
#[ignore = "writes 3 GB"]
fn the_limits_of_each_format_hold_in_little_memory() {
    let Some(bench) = Bench::with(&["clang-19", "xz", "zstd", "bzip2"]) else {
        return;
    };
    let expect = |wanted: &str| {
        let text = diff_in_256_mb(&bench);
        assert!(text.contains(wanted), "{text}");
    };
    for (count, steps, wanted) in [
        (240_000, 85, "function #239999"),
        (1, 20_000_000, "function #0"),
        (260_000, 1, "too many definitions"),
        (1, 24_000_000, "more than 64 MiB"),
    ] {
        bench.write("a", module(count, steps, 1));
        bench.write("b", module(count, steps, 2));
        expect(wanted);
    }

    let change = "cp a b; printf 9 | dd of=b bs=1 seek=290000000 conv=notrunc";
    bench.write("table.s", ".data\n_table: .skip 300000000\n");
    bench.run(&format!(
        "clang-19 --target=arm64-apple-macos11 -c table.s -o a; {change}"
    ));
    expect("data _table");
    bench.run(&format!(
        r"printf '\xca\xfe\xba\xbe\0\0\0\x3d' > a; truncate -s 300M a; {change}"
    ));
    expect("larger than 8 MiB");

    for (tool, wanted) in [
        ("xz -T1 --lzma2=preset=0,dict=64M", "contents: differs"),
        ("zstd -1 --long=26", "contents: differs"),
        ("bzip2", "contents: differs"),
        (
            "xz -T1 --lzma2=preset=0,dict=128M",
            "not read as an archive",
        ),
        ("zstd -1 --long=28", "not read as an archive"),
    ] {
        let size = if wanted.starts_with("not") {
            "1M"
        } else {
            "300M"
        };
        bench.run(&format!(
            "head -c {size} /dev/zero | {tool} > a; {{ cat a; echo more | {tool}; }} > b"
        ));
        expect(wanted);
    }
}
