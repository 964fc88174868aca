//! A verdict with its evidence, laid out for the terminal and as Markdown for CI.

use std::fs::File;
use std::io::Write;

use serde::Serialize;

use super::context::Outcome;
use super::render;
use crate::base::error::IoContext;
use crate::base::text::one_line;
use crate::{Accepted, Error, Evidence, Result};

/// GitHub Actions shows what a step appends to the file that this names.
const SUMMARY_VARIABLE: &str = "GITHUB_STEP_SUMMARY";

#[derive(Default)]
pub(super) struct Findings {
    verdict: String,
    summary: String,
    /// Lines in a fixed-width font.
    pub table: String,
    /// Titles, each with lines in a fixed-width font.
    details: Vec<(String, String)>,
    has_caveats: bool,
    pub remarks: Vec<String>,
    pub next_steps: Vec<String>,
}

impl Findings {
    pub fn new(verdict: &impl Serialize, summary: &str) -> Findings {
        Findings {
            verdict: name_of(verdict),
            summary: summary.to_owned(),
            ..Findings::default()
        }
    }

    pub fn add_detail(&mut self, title: &str, text: String) {
        self.details.push((title.to_owned(), text));
    }

    pub fn add_caveats(&mut self, caveats: &[String], accepted: &[Accepted]) {
        self.has_caveats |= !caveats.is_empty();
        self.remarks
            .splice(..0, render::caveat_lines(caveats, accepted));
    }

    pub fn add_evidence(&mut self, title: &str, evidence: Option<&Evidence>) {
        if let Some(Evidence { folder, diff }) = evidence {
            self.add_detail(
                title,
                format!(
                    "{diff}\nboth versions are kept in {}\n",
                    render::shorten(folder)
                ),
            );
        }
    }

    pub fn into_outcome(self, holds: bool, report: impl Serialize) -> Outcome {
        Outcome {
            markdown: Some(self.markdown(holds)),
            ..Outcome::new(holds, self.text(), report)
        }
    }

    /// The verdict comes last, where the eye is when a command ends.
    fn text(&self) -> String {
        let mut text = format!("{}\n", self.table);
        for (title, detail) in &self.details {
            // Indented, so that a file's name cannot pass for the verdict.
            text += &format!("{}:\n", one_line(title));
            text.extend(
                detail
                    .lines()
                    .map(|line| format!("  {line}").trim_end().to_owned() + "\n"),
            );
            text.push('\n');
        }
        text += &format!("{}: {}\n", self.verdict, one_line(&self.summary));
        text.extend(
            self.closing_lines()
                .map(|line| render::hanging(&line) + "\n"),
        );
        text
    }

    fn markdown(&self, holds: bool) -> String {
        let sign = match (holds, !self.has_caveats) {
            (true, true) => "✅",
            (true, false) => "⚠️",
            (false, _) => "❌",
        };
        let mut text = format!(
            "### {sign} Bootlace: {}\n\n{}\n\n",
            self.verdict,
            escape(&self.summary)
        );
        text.extend(self.closing_lines().map(|line| escape(&line) + "\n\n"));
        text += &fenced(&self.table);
        for (title, detail) in &self.details {
            text += &format!("#### {}\n\n{}", escape(title), fenced(detail));
        }
        text
    }

    fn closing_lines(&self) -> impl Iterator<Item = String> {
        let next_steps = self.next_steps.iter().map(|step| format!("next: {step}"));
        self.remarks.iter().cloned().chain(next_steps)
    }
}

/// The name that a variant has in JSON.
pub(super) fn name_of(variant: &impl Serialize) -> String {
    let value = serde_json::to_value(variant).unwrap_or_default();
    value.as_str().unwrap_or_default().to_owned()
}

/// Adds a verdict or a failed step to CI's summary, if there is one.
pub(super) fn write_summary(outcome: &Result<Outcome>) -> Result<()> {
    let Some(path) = std::env::var_os(SUMMARY_VARIABLE).filter(|path| !path.is_empty()) else {
        return Ok(());
    };
    let markdown = match outcome {
        Ok(Outcome {
            markdown: Some(markdown),
            ..
        }) => markdown.clone(),
        Err(error) if error.failure.is_some() => failed_step(error),
        _ => return Ok(()),
    };
    let file = File::options().append(true).create(true).open(&path);
    file.and_then(|mut file| file.write_all(markdown.as_bytes()))
        .cannot("write", path.as_ref())
}

pub(super) fn failed_step(error: &Error) -> String {
    let tail = error.failure.as_ref().map_or("", |failure| &failure.tail);
    let message = escape(&error.message);
    format!(
        "### ❌ Bootlace: a step failed\n\n{message}\n\n{}",
        fenced(tail)
    )
}

/// Names from the user's project must stay text.
fn escape(text: &str) -> String {
    let mut escaped = String::new();
    for character in text.chars() {
        if "\\`*_[]<>&|~#$!@".contains(character) {
            escaped.push('\\');
        }
        escaped.push(if character.is_control() {
            ' '
        } else {
            character
        });
    }
    escaped
}

/// The fence is longer than any run of backticks in the text, so the text cannot close it.
fn fenced(text: &str) -> String {
    let longest = text.split(|character| character != '`').map(str::len).max();
    let fence = "`".repeat(longest.unwrap_or(0).max(2) + 1);
    format!("{fence}text\n{}\n{fence}\n\n", text.trim_end())
}
