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
