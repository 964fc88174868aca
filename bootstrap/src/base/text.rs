//! Users' text on a terminal.

/// `text` on one line, with nothing in it that a terminal would obey.
pub(crate) fn one_line(text: &str) -> String {
    inert(text).replace('\n', "\\n")
}

/// `text` with no control characters but line breaks and tabs. The escapes are also JSON's.
pub(crate) fn inert(text: &str) -> String {
    let mut shown = String::with_capacity(text.len());
    for letter in text.chars() {
        let reorders = matches!(letter, '\u{202a}'..='\u{202e}' | '\u{2066}'..='\u{2069}');
        if reorders || (letter.is_control() && !matches!(letter, '\n' | '\t')) {
            shown += &format!("\\u{:04x}", u32::from(letter));
        } else {
            shown.push(letter);
        }
    }
    shown
}

/// The first few of `names` in backticks, as in "`a`, `b` and 7 more".
pub(crate) fn some_of(names: impl IntoIterator<Item = impl AsRef<str>>) -> String {
    const SHOWN: usize = 5;
    let mut names = names.into_iter();
    let shown = names.by_ref().take(SHOWN);
    let mut parts: Vec<String> = shown.map(|name| format!("`{}`", name.as_ref())).collect();
    match names.count() {
        0 => {}
        more => parts.push(format!("{more} more")),
    }
    match parts.split_last() {
        Some((last, others)) if !others.is_empty() => format!("{} and {last}", others.join(", ")),
        _ => parts.concat(),
    }
}
