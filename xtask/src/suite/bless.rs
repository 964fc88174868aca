//! Rewrites a test's directives to say what happened, and leaves the rest of the file alone.

use std::fs;
use std::path::Path;

use anyhow::{Context, Result};

use super::diagnostics::{Reported, Unpaired};
use super::directive::{self, MARKER};
use super::expectations::{Exit, Expectations};
use super::process::Finished;

pub fn run(file: &Path, expected: &Expectations, finished: &Finished) -> Result<()> {
    let mut editor = Editor::open(file)?;
    let output = finished
        .stdout
        .split_inclusive('\n')
        .map(|line| match line.strip_suffix('\n') {
            Some("") => "stdout:".to_owned(),
            Some(text) => format!("stdout: {text}"),
            None => format!("stdout-unended: {line}"),
        });
    editor.replace_all("stdout", output);

    // A crash or a trap is never written down as expected.
    let exact_code = matches!(expected.exit, Exit::Code(_))
        || (matches!(expected.exit, Exit::Success)
            && expected.trap.is_none()
            && !finished.status.success());
    if let Some(code) = finished.status.code().filter(|_| exact_code) {
        editor.replace_all("exit", [format!("exit: {code}")]);
    }
    editor.save(file)
}

pub fn errors(file: &Path, unpaired: &Unpaired) -> Result<()> {
    let mut editor = Editor::open(file)?;
    for mark in &unpaired.missing {
        editor.replace(mark.message.line, None);
    }
    for report @ Reported { line, message, .. } in &unpaired.extra {
        if report.is_in(file) && *line <= editor.lines.len() {
            editor.mark(*line, &format!("error: {message}"));
        } else {
            let name = report.file.file_name().unwrap_or_default().display();
            editor.append(&format!("error-at: {name}:{line}: {message}"));
        }
    }
    editor.save(file)
}

struct Editor {
    source: String,
    /// What each line of the source has become, so that line numbers hold while editing.
    lines: Vec<Option<String>>,
}

impl Editor {
    fn open(file: &Path) -> Result<Self> {
        let source = fs::read_to_string(file).context("cannot rewrite the file")?;
        Ok(Self {
            lines: source.lines().map(|line| Some(line.to_owned())).collect(),
            source,
        })
    }

    /// Gives the directives of one kind new contents, in place; any left over go at the end.
    fn replace_all(&mut self, kind: &str, contents: impl IntoIterator<Item = String>) {
        let mut contents = contents.into_iter();
        let existing = directive::scan(&self.source).into_iter();
        let lines: Vec<usize> = existing
            .filter(|old| old.name.starts_with(kind))
            .map(|old| old.line)
            .collect();
        for line in lines {
            self.replace(line, contents.next().as_deref());
        }
        contents.for_each(|content| self.append(&content));
    }

    fn replace(&mut self, line: usize, content: Option<&str>) {
        let old = self.lines[line - 1].take().unwrap_or_default();
        let code = old.split(MARKER).next().unwrap_or_default();
        self.lines[line - 1] = match content {
            Some(content) => Some(format!("{code}{MARKER} {content}")),
            None => Some(code.trim_end().to_owned()).filter(|code| !code.is_empty()),
        };
    }

    fn mark(&mut self, line: usize, content: &str) {
        let text = self.lines[line - 1].get_or_insert_default();
        let separator = if text.is_empty() || text.contains("//") {
            "\n"
        } else {
            " "
        };
        *text += &format!("{separator}{MARKER} {content}");
    }

    fn append(&mut self, content: &str) {
        self.lines.push(Some(format!("{MARKER} {content}")));
    }

    fn save(self, file: &Path) -> Result<()> {
        let ending = if self.source.contains("\r\n") {
            "\r\n"
        } else {
            "\n"
        };
        let text: String = self
            .lines
            .into_iter()
            .flatten()
            .map(|line| line + "\n")
            .collect();
        Ok(fs::write(file, text.replace('\n', ending))?)
    }
}
