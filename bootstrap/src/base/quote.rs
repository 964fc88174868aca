//! Users' text in shell commands.

/// `text` as one word of a shell command.
pub fn quote(text: &str) -> String {
    let quoted = shlex::Quoter::new().allow_nul(true).quote(text);
    quoted.expect("only a NUL is ever refused").into_owned()
}
