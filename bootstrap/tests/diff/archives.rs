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
    assert!(
        bench
            .file_diff("fast", "best")
            .note
            .unwrap()
            .contains("packed differently")
    );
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
