use bootlace::diff::{Change, Nature};

use super::*;

fn listed(diff: &Diff) -> Vec<(&str, Change)> {
    diff.files
        .iter()
        .map(|file| (file.path.as_str(), file.change))
        .collect()
}

#[test]
fn folders_differ_by_content_presence_type_and_executable_bit() {
    let bench = Bench::new();
    bench.run(
        "mkdir -p a/sub; cd a; echo 1 > same; echo 1 > sub/edited; echo 1 > mode; ln -s same link; cd ..
         cp -a a b; cp -a a c; touch c/same; chmod g+w c/same
         echo 2 > b/sub/edited; chmod +x b/mode; ln -sf mode b/link; touch a/gone c/gone; mkdir b/empty",
    );
    let expected = [
        ("empty", Change::OnlyRight),
        ("gone", Change::OnlyLeft),
        ("link", Change::Type),
        ("mode", Change::ExecutableBit),
        ("sub/edited", Change::Content),
    ];
    assert_eq!(listed(&bench.diff("a", "b")), expected);
    assert!(bench.diff("a", "c").is_identical());
}

#[test]
fn a_changed_member_is_named_through_nested_archives() {
    let Some(bench) = Bench::with(&["gcc", "python3"]) else {
        return;
    };
    bench.run(
        "for n in 1 2; do
           mkdir -p $n/pkg; cd $n; echo \"int f() { return $n; }\" > m.c; gcc -c m.c; ar rcD pkg/lib.a m.o
           echo same > pkg/README; touch -d 2020-01-01 pkg/* pkg
           tar --sort=name -czf ../$n.tar.gz pkg; python3 -m zipfile -c ../$n.zip pkg; cd ..
         done",
    );
    for (left, right) in [("1.tar.gz", "2.tar.gz"), ("1.zip", "2.zip")] {
        let file = bench.file_diff(left, right);
        assert_eq!(
            (file.path.as_str(), names(&file)),
            ("pkg/lib.a/m.o", vec!["f"])
        );
    }
    assert!(bench.diff("1/pkg", "1.tar.gz").is_identical());
    assert_eq!(
        listed(&bench.diff("1.zip", "2/pkg")),
        [("lib.a/m.o", Change::Content)]
    );
}

#[test]
fn archives_of_the_same_files_differ_in_how_they_were_packed() {
    let bench = Bench::new();
    bench.run(
        "seq 9000 > x; echo y > y; tar cf plain x y; tar cf order y x; tar cf time --mtime=2001-01-01 x y
         tar cf owner --owner=1234 x y; gzip -n1 < plain > fast; gzip -n9 < plain > best",
    );
    assert_eq!(bench.file_diff("plain", "order").only, [Nature::Order]);
    assert_eq!(bench.file_diff("plain", "time").only, [Nature::Timestamp]);
    assert_eq!(
        names(&bench.file_diff("plain", "owner")),
        ["owners of members"]
    );
    assert_eq!(names(&bench.file_diff("fast", "best")), ["compression"]);
    bench.run("gzip -n3 < plain > three; gzip -n6 < plain > six");
    let note = bench.file_diff("three", "six").note.unwrap();
    assert!(note.contains("packed differently"));
}

#[test]
fn another_check_filter_or_window_ends_a_promise() {
    let Some(bench) = Bench::with(&["xz", "zstd", "bzip2"]) else {
        return;
    };
    bench.run("seq 99 > x; tar cf 1 --mtime=@1 x; tar cf 2 --mtime=@2 x");
    for (tool, flags) in [
        ("cat", "| xz -1"),
        ("xz -1", "-C sha256"),
        ("xz -1", "-2"),
        ("xz -1 -T2", "--x86 --lzma2=preset=1"),
        ("zstd", "--no-check"),
        ("zstd", "--zstd=wlog=25"),
        ("bzip2", "-1"),
    ] {
        bench.run(&format!("{tool} < 1 > a; {tool} < 2 > b"));
        assert_eq!(bench.diff("a", "b").only(), [Nature::Timestamp], "{tool}");
        bench.run(&format!("< 2 {tool} {flags} > b"));
        let file = bench.file_diff("a", "b");
        assert_eq!((names(&file)[0], &file.only), ("compression", &vec![]));
    }
}

#[test]
fn a_zip_may_use_bzip2() {
    let Some(bench) = Bench::with(&["zip"]) else {
        return;
    };
    bench.run("seq 999 > y; for n in 1 2; do seq $n 999 > x; zip -qZ bzip2 $n.zip y x; done");
    let file = &bench.diff("1.zip", "2.zip").files[0];
    assert_eq!((&file.path[..], changes(file).0), ("x", "1".into()));
    damage_is_survived(&bench, "1.zip");
}

#[test]
fn a_jmod_is_read_as_a_zip() {
    let Some(bench) = Bench::with(&["zip"]) else {
        return;
    };
    bench.run(
        r"for n in 1 2; do echo $n > x; zip -q $n.zip x; printf 'JM\1\0' | cat - $n.zip > $n; done",
    );
    assert_eq!(listed(&bench.diff("1", "2"))[0], ("x", Change::Content));
}

#[test]
fn unpacking_keeps_modes_and_links_and_stays_in_its_folder() {
    let bench = Bench::new();
    bench.run(
        "mkdir -p pkg/empty out deep/out; echo x > pkg/tool; chmod +x pkg/tool; ln -s tool pkg/link; ln pkg/tool pkg/twin
         tar czf good pkg; tar cPf up --transform 's,^pkg,..,' pkg/tool",
    );
    diff::unpack(&bench.path("good"), &bench.path("out")).unwrap();
    assert!(bench.diff("pkg", "out/pkg").is_identical());
    let error = diff::unpack(&bench.path("up"), &bench.path("deep/out")).unwrap_err();
    assert!(error.to_string().contains("`../tool` leads out"), "{error}");
    assert!(!bench.path("deep/tool").exists());
}

#[test]
fn every_compression_and_form_of_tar_is_read() {
    let Some(bench) = Bench::with(&["xz", "zstd", "bzip2"]) else {
        return;
    };
    bench.run("for n in 1 2; do mkdir $n; echo start > $n/cc; truncate -s 1M $n/cc; echo $n >> $n/cc; touch -d 200$n-01-01 $n/cc; done");
    for flags in [
        "-z",
        "-J",
        "--zstd",
        "-j",
        "-H v7",
        "-H ustar",
        "-H pax",
        "-S",
        "-S -H pax --sparse-version=0.0",
        "-S -H pax --sparse-version=0.1",
        "-S -H pax --sparse-version=1.0",
    ] {
        bench.run(&format!(
            "tar -C 1 {flags} -cf a cc; tar -C 2 {flags} -cf b cc"
        ));
        assert!(bench.diff("1", "a").is_identical(), "{flags}");
        let diff = bench.diff("a", "b");
        assert_eq!(listed(&diff)[0], ("cc", Change::Content), "{flags}");
        assert!(
            diff.files.iter().all(|file| file.only.is_empty()),
            "{flags}"
        );
    }
}

#[test]
fn what_lies_around_a_compressed_stream_counts() {
    let Some(bench) = Bench::with(&["xz", "zstd", "bzip2"]) else {
        return;
    };
    for tool in ["gzip", "xz", "zstd", "bzip2"] {
        bench.run(&format!(
            "echo x > x; tar c --mtime=@1 x | {tool} > a; tar c --mtime=@2 x | {tool} > b"
        ));
        assert_eq!(bench.diff("a", "b").only(), [Nature::Timestamp], "{tool}");
        bench.run("echo payload >> b");
        let file = bench.file_diff("a", "b");
        assert!(file.only.is_empty() && names(&file).len() == 2, "{tool}");
    }
}

#[test]
fn another_executable_bit_ends_a_promise() {
    let bench = Bench::new();
    bench.run("echo x > x; tar cf a --mtime=@1 x; tar cf b --mtime=@2 x; chmod +x b");
    assert!(
        bench
            .diff("a", "b")
            .files
            .iter()
            .all(|file| file.only.is_empty())
    );
}
