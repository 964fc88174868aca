//! Finds the `//@ NAME: TEXT` comments in a test.

pub const MARKER: &str = "//@";

pub struct Directive<'a> {
    pub name: &'a str,
    pub text: &'a str,
    /// The line that it stands on, from 1.
    pub line: usize,
    /// The line that it speaks of: its own, or the nearest above that is not only a directive.
    pub subject: usize,
}

pub fn scan(source: &str) -> Vec<Directive<'_>> {
    let mut directives = Vec::new();
    let mut subject = 1;
    for (content, line) in source.trim_start_matches('\u{feff}').lines().zip(1..) {
        let Some((code, comment)) = content.split_once(MARKER) else {
            subject = line;
            continue;
        };
        if !code.trim().is_empty() {
            subject = line;
        }
        let (name, text) = comment.split_once(':').unwrap_or((comment, ""));
        let text = text.strip_prefix(' ').unwrap_or(text);
        directives.push(Directive {
            name: name.trim(),
            text,
            line,
            subject,
        });
    }
    directives
}

/// The first line with a comment that was surely meant as a directive, but lacks the marker.
pub fn unmarked(source: &str) -> Option<usize> {
    let looks_meant = |content: &str| {
        let comment = content
            .split_once("// ")
            .map_or("", |(_, comment)| comment.trim_start());
        let starts = [
            "@", "stdout:", "stderr:", "exit:", "trap:", "error:", "core:", "llvm:",
        ];
        !content.contains(MARKER) && starts.iter().any(|start| comment.starts_with(start))
    };
    source.lines().position(looks_meant).map(|index| index + 1)
}
