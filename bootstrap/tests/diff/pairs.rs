//! For each format, a pair with a harmless difference. Each goes through two seeded runs: one more
//! change anywhere else must end "only", and no damage may crash a reader.

use std::ops::Range;

use bootlace::diff::Nature::{self, BuildId, DebugInfo, EmbeddedPath, Order, Signature, Timestamp};
use fastrand::Rng;

use super::*;

/// The script leaves `a` and `b`. It is `a` that gets changed, so where one has debug info, that is `b`.
const PRELUDE: &str = r#"
    debug() { "$@" -o a; "$@" -g -o b; }
    mac() { clang-19 --target=$1-apple-macos11 -O1 "${@:2}"; }
    mac_link() { ld64.lld-19 -arch $1 -platform_version macos 11 11 -undefined dynamic_lookup "${@:2}"; }
    wasm_link() { wasm-ld-19 --no-entry --export-all --allow-undefined "$@"; }
    # These times differ in every digit and every byte that archives write.
    dated() { export TZ=UTC; touch -d @$((8#07111111111)) m.c G.java; "$@" a m.c G.java
              touch -d @$((8#12222222222)) m.c G.java; "$@" b m.c G.java; }
    sorted() { "$@" a m.c G.java; "$@" b G.java m.c; }
"#;

macro_rules! pairs {
    ($($name:ident: $tools:expr, $script:expr, $natures:expr, $named:expr;)*) => {$(
        #[test]
        fn $name() {
            check(&$tools, $script, &$natures, $named);
        }
    )*};
}

pairs! {
    elf_object: ["gcc"], "debug gcc -O1 -c m.c", [DebugInfo], file_name;
    elf_object_of_clang: ["clang-19"], "debug clang-19 -O1 -ffunction-sections -c m.c", [DebugInfo], file_name;
    elf_object_for_aarch64: ["clang-19"], "debug clang-19 --target=aarch64-linux-gnu -c m.c", [DebugInfo], file_name;
    elf_object_of_32_bits: ["clang-19"], "debug clang-19 --target=i686-linux-gnu -c m.c", [DebugInfo], file_name;
    elf_program: ["gcc"], "debug gcc -O1 -Wl,--build-id=none m.c", [DebugInfo], file_name;
    elf_build_id: ["gcc"], "gcc -s m.c -Wl,--build-id=0x11111111 -o a; gcc -s m.c -Wl,--build-id=0x22222222 -o b", [BuildId], differing;
    elf_file_name: ["gcc"], "cp m.c longer.c; gcc -c m.c -o a; gcc -c longer.c -o b", [EmbeddedPath], file_name;
    coff_object: ["x86_64-w64-mingw32-gcc"], "debug x86_64-w64-mingw32-gcc -O1 -c m.c", [DebugInfo], coff_stamps;
    pe_program: ["x86_64-w64-mingw32-gcc"],
        "link() { SOURCE_DATE_EPOCH=$(($1)) x86_64-w64-mingw32-gcc -s m.c -o m.exe; mv m.exe $2; }
         link 0x51111111 a; link 0x62222222 b", [Timestamp], differing;
    mach_o_object: ["clang-19"], "debug mac arm64 -c m.c", [DebugInfo], nothing;
    mach_o_object_for_x86: ["clang-19"], "debug mac x86_64 -c m.c", [DebugInfo], nothing;
    mach_o_program: ["clang-19", "ld64.lld-19"],
        "mac arm64 -c m.c; mac_link arm64 m.o -o a; mac_link arm64 m.o -o b", [BuildId, Signature], mach_o_stamps;
    mach_o_debug_map: ["clang-19", "ld64.lld-19"],
        "link() { mac x86_64 -c m.c $2; mac_link x86_64 m.o -o $1; }; link a; link b -g", [DebugInfo, BuildId], mach_o_stamps;
    mach_o_universal: ["clang-19", "llvm-lipo-19"],
        "fat() { mac arm64 -c m.c $2 -o 1; mac x86_64 -c m.c $2 -o 2; llvm-lipo-19 -create 1 2 -output $1; }; fat a; fat b -g",
        [DebugInfo], nothing;
    wasm_object: ["clang-19"],
        "debug clang-19 --target=wasm32 -c m.c", [DebugInfo], nothing;
    wasm_module: ["clang-19", "wasm-ld-19"],
        "clang-19 --target=wasm32 -O1 -g -c m.c; wasm_link m.o --strip-all --keep-section=producers --keep-section=target_features -o a; wasm_link m.o -o b",
        [DebugInfo], nothing;
    java_class: ["javac"], "javac -g:none G.java; mv G.class a; javac -g G.java; mv G.class b", [DebugInfo], nothing;
    llvm_ir: ["clang-19"], "debug clang-19 -O1 -S -emit-llvm m.c", [DebugInfo], listing_names;
    assembly: ["gcc"], "debug gcc -S m.c", [DebugInfo], listing_names;
    tar_times: ["tar"], "dated tar -b1 -cf", [Timestamp], differing;
    tar_v7_times: ["tar"], "dated tar -b1 --format=v7 -cf", [Timestamp], differing;
    tar_pax_order: ["tar"], "sorted tar -b1 --format=pax --mtime=@0 --pax-option=delete=atime,delete=ctime,comment:=x -cf", [Order], nothing;
    ar_order: ["ar"], "sorted ar rcD", [Order], ar_times;
    zip_times: ["zip"], "pack() { zip -qX - \"${@:2}\" > $1; }; dated pack", [Timestamp], differing;
    gzip_time: ["gzip"], "pack() { gzip -c $2 > $1; }; dated pack", [Timestamp], differing;
}

/// The bytes of `a` that belong to a part with a known cause, found without the differ.
type Named = fn(&[u8], &[u8]) -> Vec<Range<usize>>;

fn nothing(_: &[u8], _: &[u8]) -> Vec<Range<usize>> {
    Vec::new()
}

fn differing(a: &[u8], b: &[u8]) -> Vec<Range<usize>> {
    let offsets = (0..a.len()).filter(|&at| a[at] != b[at]);
    offsets.map(|at| at..at + 1).collect()
}

fn occurrences(bytes: &[u8], text: &[u8]) -> Vec<Range<usize>> {
    let starts = (0..bytes.len()).filter(|&at| bytes[at..].starts_with(text));
    starts.map(|at| at..at + text.len()).collect()
}

/// With those of the C runtime, and the symbols that point to them.
fn file_name(a: &[u8], _: &[u8]) -> Vec<Range<usize>> {
    let names = ["m.c\0", "crtstuff.c\0", "Scrt1.o\0"];
    let mut found = names.map(|name| occurrences(a, name.as_bytes())).concat();
    let (file_symbol, lead) = (b"\x04\0\xf1\xff", if a[4] == 1 { 12 } else { 4 });
    let symbols = occurrences(a, file_symbol).into_iter();
    found.extend(symbols.map(|info| info.start - lead..info.start - lead + 4));
    found
}

fn coff_stamps(a: &[u8], _: &[u8]) -> Vec<Range<usize>> {
    let name = occurrences(a, b"m.c\0")[0].start;
    vec![4..8, name..name + 18]
}

fn mach_o_stamps(a: &[u8], _: &[u8]) -> Vec<Range<usize>> {
    let uuid = occurrences(a, b"\x1b\0\0\0\x18\0\0\0")[0].end;
    let signature = occurrences(a, b"\xfa\xde\x0c\xc0").pop();
    vec![
        uuid..uuid + 16,
        signature.map_or(0..0, |magic| magic.end..a.len()),
    ]
}

fn ar_times(a: &[u8], _: &[u8]) -> Vec<Range<usize>> {
    let ends = occurrences(a, b"`\n").into_iter();
    ends.map(|end| end.end - 44..end.end - 32).collect()
}

/// Blank lines, and the lines with the file's name or with a label for debug info to point at.
fn listing_names(a: &[u8], _: &[u8]) -> Vec<Range<usize>> {
    let (mut start, mut found) = (0, Vec::new());
    for line in a.split_inclusive(|&byte| byte == b'\n') {
        let text = String::from_utf8_lossy(line);
        if text == "\n" || text.contains("m.c") || text.starts_with(".LF") {
            found.push(start.max(1) - 1..start + line.len());
        }
        start += line.len();
    }
    found
}

fn check(tools: &[&str], script: &str, natures: &[Nature], named: Named) {
    let Some(bench) = Bench::with(tools) else {
        return;
    };
    bench.write("m.c", program([SCALE, GREET, PICK]));
    bench.write("G.java", class("x + 3"));
    bench.run(&format!("{PRELUDE}{script}; chmod -x a b"));
    assert_eq!(bench.diff("a", "b").only(), natures);
    one_more_change_ends_only(&bench, named);
    damage_is_survived(&bench, "b");
}

fn one_more_change_ends_only(bench: &Bench, named: Named) {
    let [a, b] = ["a", "b"].map(|name| fs::read(bench.path(name)).unwrap());
    let named = named(&a, &b);
    let is_free = |at: &usize| !named.iter().any(|range| range.contains(at));
    let places = Vec::from_iter((0..a.len()).filter(is_free));
    // Most of a program is padding, which would get most of the changes.
    let near_content = |&&at: &&usize| a[at.saturating_sub(8)..=at].iter().any(|&byte| byte != 0);
    let dense = Vec::from_iter(places.iter().filter(near_content).copied());
    let mut random = Rng::with_seed(15);
    let mut missed = Vec::new();
    for round in 0..rounds() {
        let at = *random
            .choice(if round % 4 == 0 { &places } else { &dense })
            .unwrap();
        let mut changed = a.clone();
        match round % 20 {
            0 => changed.push(random.u8(b'a'..=b'z')),
            1 => changed.insert(at, random.u8(b'a'..=b'z')),
            2 => _ = changed.remove(at),
            3..12 => changed[at] ^= 1 << random.u8(..8),
            _ => changed[at] ^= random.u8(1..),
        }
        bench.write("changed", &changed);
        if !survived(bench, "changed", "b").only().is_empty() {
            missed.push(format!(
                "round {round}: {:#04x} to {:#04x} at {at:#x}",
                a[at], changed[at]
            ));
        }
    }
    assert!(missed.is_empty(), "still harmless after {missed:#?}");
}
