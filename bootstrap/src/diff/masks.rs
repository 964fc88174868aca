//! Guesses from their look whether lines differ in a path or a time, or in their order.

use std::hash::{BuildHasher, BuildHasherDefault, DefaultHasher};

use super::Nature;

/// `9` is a digit, `_` a digit or a space, `M` a month and `W` a weekday. The longest come first.
const TIME_SHAPES: [&str; 8] = [
    "W M _9 99:99:99 UTC 9999",
    "W M _9 99:99:99 9999",
    "W, 99 M 9999",
    "M _9 9999",
    "9999-99-99",
    "9999/99/99",
    "99:99:99.999999999",
    "99:99:99",
];
const MONTHS: &str = "Jan Feb Mar Apr May Jun Jul Aug Sep Oct Nov Dec";
const WEEKDAYS: &str = "Mon Tue Wed Thu Fri Sat Sun";

pub enum Likeness {
    Same,
    /// They differ, in what looks like these.
    Resembles(Vec<Nature>),
    Different,
}

/// Compares line by line, and stops at the first pair that no mask makes equal.
pub fn likeness(
    mut left: impl Iterator<Item = String>,
    mut right: impl Iterator<Item = String>,
) -> Likeness {
    let mut natures = Vec::new();
    loop {
        match (left.next(), right.next()) {
            (None, None) if natures.is_empty() => return Likeness::Same,
            (None, None) => return Likeness::Resembles(natures),
            (Some(left), Some(right)) if left == right => {}
            (Some(left), Some(right)) => match resemblance(&left, &right) {
                Some(found) => natures = Nature::distinct(natures.iter().chain(found).copied()),
                None => return Likeness::Different,
            },
            _ => return Likeness::Different,
        }
    }
}

/// A digest of the lines that does not depend on their order.
pub fn unordered_digest(lines: impl Iterator<Item = String>) -> u64 {
    let hasher = BuildHasherDefault::<DefaultHasher>::default();
    lines.fold(0, |sum, line| sum.wrapping_add(hasher.hash_one(line)))
}

pub fn resemblance(left: &str, right: &str) -> Option<&'static [Nature]> {
    let (left_timeless, right_timeless) = (mask(left, time_at), mask(right, time_at));
    if left_timeless == right_timeless {
        Some(&[Nature::Timestamp])
    } else if mask(left, path_at) == mask(right, path_at) {
        Some(&[Nature::EmbeddedPath])
    } else if mask(&left_timeless, path_at) == mask(&right_timeless, path_at) {
        Some(&[Nature::Timestamp, Nature::EmbeddedPath])
    } else {
        None
    }
}

/// Replaces every match with one mark. `matcher` gets the text before and from a position.
fn mask(line: &str, matcher: fn(&str, &str) -> Option<usize>) -> String {
    let mut masked = String::new();
    let mut position = 0;
    while let Some(next) = line[position..].chars().next() {
        let matched = matcher(&line[..position], &line[position..]);
        masked.push(if matched.is_some() { '\0' } else { next });
        position += matched.unwrap_or(next.len_utf8());
    }
    masked
}

fn time_at(before: &str, rest: &str) -> Option<usize> {
    if before.ends_with(|c: char| c.is_ascii_digit()) {
        return None;
    }
    let shaped = TIME_SHAPES.iter().find_map(|shape| shape_at(shape, rest));
    shaped.or_else(|| epoch_at(before, rest))
}

fn shape_at(shape: &str, text: &str) -> Option<usize> {
    let mut rest = text;
    for expected in shape.chars() {
        let one_of = |names: &str| names.split(' ').find_map(|name| rest.strip_prefix(name));
        rest = match expected {
            '9' => rest.strip_prefix(|c: char| c.is_ascii_digit()),
            '_' => rest.strip_prefix(|c: char| c.is_ascii_digit() || c == ' '),
            'M' => one_of(MONTHS),
            'W' => one_of(WEEKDAYS),
            literal => rest.strip_prefix(literal),
        }?;
    }
    Some(text.len() - rest.len())
}

/// Seconds since 1970 look like any large constant, so the line must also speak of time.
fn epoch_at(before: &str, rest: &str) -> Option<usize> {
    let len = shape_at("1999999999", rest)?;
    let mut words = before.rsplit(|c: char| !c.is_ascii_alphabetic()).take(16);
    let speaks_of_time = words.any(|word| {
        let known = ["time", "timestamp", "mtime", "date", "built", "epoch"];
        known.iter().any(|known| word.eq_ignore_ascii_case(known))
    });
    (speaks_of_time && !rest[len..].starts_with(|c: char| c.is_ascii_digit())).then_some(len)
}

fn path_at(before: &str, rest: &str) -> Option<usize> {
    let after_flag = before.ends_with("-I") || before.ends_with("-L");
    let after_operand = before.ends_with([')', ']']);
    if before.ends_with(is_path_character) && !after_flag || after_operand {
        return None;
    }
    let drive = match rest.as_bytes() {
        [b'A'..=b'Z', b':', b'\\' | b'/', ..] => 2,
        _ => 0,
    };
    let in_path = |c| is_path_character(c) || drive > 0 && c == '\\';
    let word = rest[drive..].split(|c| !in_path(c)).next()?;
    // One slash could be a division, and two at the start a comment.
    let absolute = word.strip_prefix('/').is_some_and(|below| {
        !below.is_empty()
            && !below.starts_with('/')
            && (below.contains('/') || before.ends_with('"'))
    });
    (drive > 0 || absolute || is_gcc_temporary(word)).then_some(drive + word.len())
}

fn is_path_character(character: char) -> bool {
    character.is_alphanumeric() || "/._-+~@".contains(character)
}

/// `cc`, six random letters or digits, and an extension.
fn is_gcc_temporary(word: &str) -> bool {
    let random = word.strip_prefix("cc").and_then(|w| w.split_once('.'));
    random.is_some_and(|(random, _)| {
        random.len() == 6 && random.bytes().all(|byte| byte.is_ascii_alphanumeric())
    })
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn paths_and_times_are_recognised() {
        let path = Some(&[Nature::EmbeddedPath][..]);
        let time = Some(&[Nature::Timestamp][..]);
        assert_eq!(resemblance("-I/home/a/inc x", "-I/srv/longer/inc x"), path);
        assert_eq!(resemblance(r"C:\a\m.c", r"D:\bb\m.c"), path);
        assert_eq!(resemblance("ccAb3xYz.o", "cc09QrsT.o"), path);
        assert_eq!(
            resemblance("Jan  5 2024 10:00:01", "Dec 25 2025 23:59:59"),
            time
        );
        assert_eq!(
            resemblance("at 2024-01-05T10:00:01Z", "at 2025-12-25T23:59:59Z"),
            time
        );
        assert_eq!(
            resemblance("build_time 1700000000", "build_time 1700000009"),
            time
        );
    }

    #[test]
    fn look_alikes_are_not() {
        assert_eq!(resemblance("x = a /b", "x = a /c"), None);
        assert_eq!(resemblance("(n)/width/2", "(n)/height/4"), None);
        assert_eq!(
            resemblance("runtime(1073741824)", "runtime(1610612736)"),
            None
        );
        assert_eq!(resemblance("x //one", "x //two"), None);
        assert_eq!(
            resemblance("ret i32 1073741824", "ret i32 1073741825"),
            None
        );
        assert_eq!(resemblance("/a/b ok", "/c/d failed"), None);
        assert_eq!(resemblance("v1 10:00:01", "v2 10:00:02"), None);
    }
}
