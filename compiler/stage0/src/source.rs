//! Source text, and positions in it.

use std::fmt;

use crate::error::{Result, fail};
use crate::{leak, syntax};

/// How many characters of a line an error shows on each side of its caret.
const EXCERPT_REACH: usize = 120;

pub struct Source {
    /// The path that errors show, which opens from the working folder.
    path: String,
    /// The path that traps show, which is the same on every machine.
    pub portable_path: String,
    /// Without a byte order mark, the CR of a CRLF, and the text of `#source` lines.
    pub text: String,
    line_starts: Vec<usize>,
    directives: Vec<(usize, Option<Origin>)>,
}

/// Where a `#source` directive says that the text after it comes from.
pub struct Origin {
    pub file: String,
    pub line: usize,
    pub column: usize,
}

#[derive(Clone, Copy)]
pub struct Position {
    pub source: &'static Source,
    pub offset: usize,
}

impl Source {
    pub fn new(path: String, portable_path: String, bytes: &[u8]) -> Result<&'static Self> {
        let bytes = bytes.strip_prefix("\u{feff}".as_bytes()).unwrap_or(bytes);
        let mut source = Self {
            path,
            portable_path,
            text: String::new(),
            line_starts: Vec::new(),
            directives: Vec::new(),
        };
        let mut fault = None;
        for line in bytes.split_inclusive(|&byte| byte == b'\n') {
            fault = fault.or(source.add_line(line).err());
        }
        if bytes.is_empty() || bytes.ends_with(b"\n") {
            source.line_starts.push(source.text.len());
        }
        let source = leak(source);
        match fault {
            Some((offset, message)) => fail!(Position { source, offset }, "{message}"),
            None => Ok(source),
        }
    }

    fn add_line(&mut self, bytes: &[u8]) -> std::result::Result<(), (usize, &'static str)> {
        let start = self.text.len();
        self.line_starts.push(start);
        self.text += &String::from_utf8_lossy(bytes).replace("\r\n", "\n");
        if let Err(error) = str::from_utf8(bytes) {
            return Err((start + error.valid_up_to(), "the source is not valid UTF-8"));
        }
        let line = self.text[start..].trim_end_matches('\n');
        let indent = line.len() - line.trim_start_matches([' ', '\t']).len();
        if line[indent..].starts_with('#') {
            let origin = syntax::directive(line).map_err(|message| (start + indent, message))?;
            self.text.replace_range(start..start + line.len(), "");
            self.directives.push((start, origin));
        }
        Ok(())
    }
}

impl Position {
    /// The file and line that a trap here reports.
    pub fn trap_place(self) -> (&'static str, usize) {
        match self.origin() {
            Some(origin) => (&origin.file, origin.line),
            None => (&self.source.portable_path, self.line()),
        }
    }

    /// The source line, and a caret under this position.
    pub fn excerpt(self) -> String {
        let skipped = self
            .text_before()
            .chars()
            .count()
            .saturating_sub(EXCERPT_REACH);
        let before: String = self.text_before().chars().skip(skipped).collect();
        let rest = self.source.text[self.offset..].chars();
        let after: String = rest
            .take_while(|&c| c != '\n')
            .take(EXCERPT_REACH)
            .collect();
        let indent: String = before
            .chars()
            .map(|c| if c == '\t' { c } else { ' ' })
            .collect();
        format!("{before}{after}\n{indent}^")
    }

    fn line(self) -> usize {
        self.source
            .line_starts
            .partition_point(|&start| start <= self.offset)
    }

    fn text_before(self) -> &'static str {
        &self.source.text[self.source.line_starts[self.line() - 1]..self.offset]
    }

    fn origin(self) -> Option<&'static Origin> {
        let directives = &self.source.directives;
        let passed = directives.partition_point(|(start, _)| *start <= self.offset);
        directives[..passed].last()?.1.as_ref()
    }
}

impl fmt::Display for Position {
    fn fmt(&self, out: &mut fmt::Formatter) -> fmt::Result {
        match self.origin() {
            Some(Origin { file, line, column }) => write!(out, "{file}:{line}:{column}"),
            None => {
                let column = self.text_before().chars().count() + 1;
                write!(out, "{}:{}:{column}", self.source.path, self.line())
            }
        }
    }
}
