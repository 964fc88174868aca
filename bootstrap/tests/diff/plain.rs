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
    assert_eq!(of("a\nb\n", "b\na\n").only, [Nature::Order]);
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
