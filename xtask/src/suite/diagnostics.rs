//! Matches the errors and warnings that a compiler reports with those that a test marks.

use std::fmt;
use std::path::{Path, PathBuf};
use std::sync::LazyLock;

use anyhow::{Context, Result};
use regex_lite::Regex;

use super::directive::Directive;
use super::pattern::Pattern;

static REPORT: LazyLock<Regex> =
    LazyLock::new(|| Regex::new(r"^(\S.*?):(\d+):(\d+): (error|warning): (.*)$").unwrap());

pub struct Reported {
    pub file: PathBuf,
    pub line: usize,
    pub column: usize,
    pub message: String,
}

pub struct ExpectedError {
    /// The end of another file's path; `None` for the test itself.
    file: Option<PathBuf>,
    line: usize,
    column: Option<usize>,
    pub message: Pattern,
}

/// What is left when each reported error has been paired with a marked one.
pub struct Unpaired<'a> {
    pub missing: Vec<&'a ExpectedError>,
    pub extra: Vec<&'a Reported>,
}

/// `severity` is `error` or `warning`.
pub fn parse(stderr: &str, severity: &str) -> Vec<Reported> {
    let report = |line| {
        let parts = REPORT
            .captures(line)
            .filter(|parts| &parts[4] == severity)?;
        let (line, column) = (parts[2].parse().ok()?, parts[3].parse().ok()?);
        Some(Reported {
            file: parts[1].into(),
            line,
            column,
            message: parts[5].into(),
        })
    };
    stderr.lines().filter_map(report).collect()
}

pub fn pair<'a>(
    test: &Path,
    expected: &'a [ExpectedError],
    reported: &'a [Reported],
) -> Result<Unpaired<'a>> {
    let mut unpaired = Unpaired {
        missing: Vec::new(),
        extra: reported.iter().collect(),
    };
    'marks: for mark in expected {
        for (index, report) in unpaired.extra.iter().enumerate() {
            if mark.is_at(test, report) && mark.message.is_in(&report.message)? {
                unpaired.extra.remove(index);
                continue 'marks;
            }
        }
        unpaired.missing.push(mark);
    }
    Ok(unpaired)
}

impl ExpectedError {
    pub fn here(directive: &Directive, column: Option<usize>) -> Result<Self> {
        let message = Pattern::parse(directive.text, directive.line)?;
        Ok(Self {
            file: None,
            line: directive.subject,
            column,
            message,
        })
    }

    pub fn elsewhere(directive: &Directive) -> Result<Self> {
        let parts = || {
            let (file, rest) = directive.text.split_once(':')?;
            let (line, message) = rest.split_once(':')?;
            Some((file, line.parse().ok()?, message))
        };
        let (file, line, message) = parts().context("expected FILE:LINE: PATTERN")?;
        let message = Pattern::parse(message, directive.line)?;
        Ok(Self {
            file: Some(file.into()),
            line,
            column: None,
            message,
        })
    }

    pub fn is_at(&self, test: &Path, report: &Reported) -> bool {
        self.file
            .as_ref()
            .map_or_else(|| report.is_in(test), |file| report.file.ends_with(file))
            && report.line == self.line
            && self.column.is_none_or(|column| column == report.column)
    }
}

impl Reported {
    pub fn is_in(&self, test: &Path) -> bool {
        test.ends_with(&self.file) || self.file.ends_with(test)
    }
}

impl Unpaired<'_> {
    pub fn is_empty(&self) -> bool {
        self.missing.is_empty() && self.extra.is_empty()
    }
}

impl fmt::Display for Unpaired<'_> {
    fn fmt(&self, formatter: &mut fmt::Formatter) -> fmt::Result {
        for ExpectedError { line, message, .. } in &self.missing {
            writeln!(formatter, "missing, on line {line}: {}", message.text)?;
        }
        for Reported {
            file,
            line,
            column,
            message,
        } in &self.extra
        {
            writeln!(
                formatter,
                "extra, at {}:{line}:{column}: {message}",
                file.display()
            )?;
        }
        Ok(())
    }
}
