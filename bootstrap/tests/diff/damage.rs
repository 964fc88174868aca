//! The seeded run of damaged files. Each of `pairs.rs` goes through it too.

use bootlace::diff::Format;
use fastrand::Rng;

use super::*;

/// `DIFF_ROUNDS=3000` makes a long run.
pub fn rounds() -> usize {
    std::env::var("DIFF_ROUNDS").map_or(60, |rounds| rounds.parse().unwrap())
}

/// A reader's panic is caught, and shows as a note.
pub fn survived(bench: &Bench, left: &str, right: &str) -> Diff {
    let diff = diff::compare(&bench.path(left), &bench.path(right)).unwrap();
    let text = format!("{diff:#}");
    assert!(
        !diff.is_identical() && !text.contains("the reader failed"),
        "{text}"
    );
    diff
}

pub fn damage_is_survived(bench: &Bench, name: &str) {
    let original = fs::read(bench.path(name)).unwrap();
    let mut random = Rng::with_seed(1);
    for round in 0..rounds() {
        let mut damaged = original.clone();
        // Headers and tables lie at the two ends.
        let from_end = random.usize(..original.len().min(2000));
        let at = [
            from_end,
            original.len() - 1 - from_end,
            random.usize(..original.len()),
        ][round % 3];
        let bytes = damaged[at..].iter_mut().take(random.usize(1..=8));
        match round % 10 {
            0 => damaged.truncate(at),
            1..4 => bytes.for_each(|byte| *byte = if *byte == 0xff { 0 } else { 0xff }),
            _ => bytes.for_each(|byte| *byte ^= random.u8(1..)),
        }
        bench.write("damaged", damaged);
        survived(bench, name, "damaged");
    }
}

#[test]
fn damaged_archives_and_compressed_debug_info() {
    let Some(bench) = Bench::with(&["gcc", "xz", "zstd", "bzip2"]) else {
        return;
    };
    bench.write("m.c", program([SCALE, GREET, PICK]));
    bench.run(
        "gcc -g -gz -c m.c -o packed; ar rc library packed
         for tool in gzip xz zstd bzip2; do tar c m.c | $tool > $tool; done
         truncate -s 100K holes; echo end >> holes
         tar -b1 -Scf sparse holes; tar -b1 --format=pax -Scf pax holes",
    );
    for name in [
        "packed", "library", "gzip", "xz", "zstd", "bzip2", "sparse", "pax",
    ] {
        damage_is_survived(&bench, name);
    }
}

#[test]
fn a_file_that_is_cut_short_is_compared_as_bytes() {
    let Some(bench) = Bench::with(&["clang-19", "xz"]) else {
        return;
    };
    bench.write("m.c", program([SCALE, GREET, PICK]));
    for (command, format) in [
        ("clang-19 -c m.c -o whole", "ELF"),
        (
            "clang-19 --target=arm64-apple-macos11 -c m.c -o whole",
            "Mach-O",
        ),
        ("clang-19 --target=wasm32 -c m.c -o whole", "WebAssembly"),
        ("clang-19 -emit-llvm -c m.c -o whole", "LLVM bitcode"),
        ("tar cJf whole m.c", "an archive"),
        (
            r"printf '\xca\xfe\xba\xbe\0\0\0\x3d\0\x63%0200d' 0 > whole",
            "Java class",
        ),
    ] {
        bench.run(&format!("{command}; head -c 100 whole > cut"));
        let cut = bench.file_diff("whole", "cut");
        assert_eq!(cut.format, Some(Format::Bytes));
        assert!(
            cut.note
                .unwrap()
                .starts_with(&format!("not read as {format}"))
        );
    }
}
