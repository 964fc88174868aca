use bootlace::diff::{Format, Nature};

use super::*;

fn of(left: impl AsRef<[u8]>, right: impl AsRef<[u8]>) -> FileDiff {
    let bench = Bench::new();
    bench.write("a", left);
    bench.write("b", right);
    bench.file_diff("a", "b")
}

#[test]
fn text_gives_the_first_differing_line() {
    let file = of("a\nb\nc\n", "a\nB\nc\n");
    assert_eq!(
        (file.format, names(&file)),
        (Some(Format::Text), vec!["line 2"])
    );
    assert_eq!(changes(&file), ("b".into(), "B".into()));
}

#[test]
fn text_gives_hints_and_no_promise() {
    for (left, right, hints) in [
        ("a\nb\n", "b\na\n", vec![Nature::Order]),
        ("-I/home/a/x", "-I/srv/b/x", vec![Nature::EmbeddedPath]),
        ("built 10:00:01", "built 10:00:02", vec![Nature::Timestamp]),
        ("return (n)/width/2;", "return (n)/height/4;", vec![]),
        (
            "runtime_reserve(1073741824)",
            "runtime_reserve(1610612736)",
            vec![],
        ),
    ] {
        let file = of(left, right);
        assert_eq!((file.only, file.hints), (vec![], hints));
    }
}

#[test]
fn unknown_bytes_give_each_run_with_its_strings_and_a_guess() {
    let image = |path: &str, time: u32, code: u8| {
        [
            b"\0IMAGE\0",
            path.as_bytes(),
            b"\0the first constant\0",
            &time.to_le_bytes(),
            &[1; 40],
            b"emit_call\0",
            &[code],
            &[2; 40],
        ]
        .concat()
    };
    let file = of(
        image("/home/a/m.x", 1_700_000_000, 3),
        image("/srv/build/b/m.x", 1_700_000_900, 4),
    );
    let hints = Vec::from_iter(file.items.iter().map(|item| item.hints.clone()));
    assert_eq!(
        hints,
        [vec![Nature::EmbeddedPath], vec![Nature::Timestamp], vec![]]
    );
    assert!(changes(&file).1.contains("\"/srv/build/b/m.x\""));
    assert!(
        file.items[2]
            .excerpt
            .iter()
            .any(|row| row.left.as_deref() == Some("\"emit_call\""))
    );
    assert_eq!((file.only, file.hints), (vec![], vec![]));
}

#[test]
fn invisible_differences_are_made_visible() {
    assert_eq!(changes(&of("a\n", "a\r\n")).1, "a\\r");
    assert_eq!(changes(&of("a\n", "\x1b[2Ja\n")).1, "\\u{1b}[2Ja");
    assert_eq!(names(&of("a\n", "a")), ["offset 0x1, of 2 and 1 bytes"]);
    let long = "x".repeat(5000);
    assert!(
        changes(&of(format!("{long}1"), format!("{long}2")))
            .1
            .ends_with("x2")
    );
}

#[test]
fn unknown_bytes_give_the_first_differing_offset() {
    let mut changed = vec![0; 200_000];
    changed[0x12345] = 7;
    let file = of(vec![0; 200_000], changed);
    assert_eq!(
        (file.format, names(&file)),
        (Some(Format::Bytes), vec!["offset 0x12345"])
    );
}

#[test]
fn one_changed_byte_seldom_looks_like_a_time() {
    let word = |time: u32| [&[0; 8][..], &time.to_be_bytes(), &[0; 20]].concat();
    let is_time = |time, step| of(word(time), word(time + step)).hints == [Nature::Timestamp];
    assert!(is_time(1_700_000_000, 1) && is_time(1_700_000_000, 2 * 86_400));
    assert!(!is_time(1_700_000_000, 256) && !is_time(1_300_000_000, 1));
}
