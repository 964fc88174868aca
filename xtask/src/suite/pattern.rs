//! Patterns in the manner of LLVM's FileCheck, matched line by line.

use std::collections::HashMap;
use std::sync::LazyLock;

use anyhow::{Context, Result, bail, ensure};
use regex_lite::{Captures, Regex, escape};

/// `{{REGEX}}`, `[[@LINE+1]]`, or `[[NAME]]` with an optional `:REGEX`.
static SPECIAL: LazyLock<Regex> = LazyLock::new(|| {
    let forms = [
        r"\{\{(?<regex>.+?\}*)\}\}",
        r"\[\[(?<line>@LINE)(?<offset>[+-]\d+)?\]\]",
        r"\[\[(?<name>[A-Z][A-Z0-9_]*)(:(?<definition>.+?\]*))?\]\]",
    ];
    Regex::new(&forms.join("|")).unwrap()
});

static SPACES: LazyLock<Regex> = LazyLock::new(|| Regex::new(r"[ \t]+").unwrap());

type Variables = HashMap<String, String>;

pub struct Pattern {
    pub text: String,
    /// The line of its directive.
    pub line: usize,
}

pub struct Check {
    pub position: Position,
    pub pattern: Pattern,
}

#[derive(Clone, Copy, PartialEq)]
pub enum Position {
    Later,
    Next,
    Absent,
}

impl Pattern {
    pub fn parse(text: &str, line: usize) -> Result<Self> {
        ensure!(!text.trim().is_empty(), "an empty pattern matches anything");
        Ok(Self {
            text: text.trim().to_owned(),
            line,
        })
    }

    pub fn is_in(&self, text: &str) -> Result<bool> {
        Ok(self.regex(&Variables::new())?.is_match(text))
    }

    fn regex(&self, variables: &Variables) -> Result<Regex> {
        let translate = || {
            let mut regex = String::new();
            let mut end = 0;
            for special in SPECIAL.captures_iter(&self.text) {
                let span = special.get(0).map_or(0..0, |whole| whole.range());
                regex += &plain(&self.text[end..span.start]);
                regex += &self.special(&special, variables)?;
                end = span.end;
            }
            anyhow::Ok(Regex::new(&(regex + &plain(&self.text[end..])))?)
        };
        translate().with_context(|| format!("line {}: bad pattern", self.line))
    }

    fn special(&self, form: &Captures, variables: &Variables) -> Result<String> {
        let part = |name| form.name(name).map(|part| part.as_str());
        Ok(match (part("regex"), part("name"), part("definition")) {
            (Some(regex), ..) => format!("(?:{regex})"),
            (_, Some(name), Some(regex)) => format!("(?<{name}>{regex})"),
            (_, Some(name), None) => escape(
                variables
                    .get(name)
                    .with_context(|| format!("`{name}` is not defined"))?,
            ),
            _ => {
                let offset = part("offset").unwrap_or("0").parse()?;
                format!(r"\b{}\b", self.line.saturating_add_signed(offset))
            }
        })
    }
}

fn plain(text: &str) -> String {
    SPACES.replace_all(&escape(text), r"[ \t]+").into_owned()
}

/// Checks that `text` satisfies each check, in order.
pub fn check_all(checks: &[Check], text: &str) -> Result<()> {
    let lines: Vec<&str> = text.lines().collect();
    let mut variables = Variables::new();
    let mut forbidden = Vec::new();
    let mut rest = &lines[..];
    for Check { position, pattern } in checks {
        let regex = pattern.regex(&variables)?;
        let reach = match position {
            Position::Later => rest.len(),
            Position::Next => rest.len().min(1),
            Position::Absent => {
                forbidden.push((pattern, regex));
                continue;
            }
        };
        let mut candidates = rest[..reach].iter().enumerate();
        let found = candidates.find_map(|(index, line)| Some((index, regex.captures(line)?)));
        let Some((index, captures)) = found else {
            let shown = rest[..rest.len().min(12)].join("\n");
            bail!(
                "line {}: no match for `{}` from here on:\n{shown}",
                pattern.line,
                pattern.text
            );
        };
        check_absent(&forbidden, &rest[..index])?;
        forbidden.clear();
        for name in regex.capture_names().flatten() {
            variables.extend(
                captures
                    .name(name)
                    .map(|text| (name.into(), text.as_str().into())),
            );
        }
        rest = &rest[index + 1..];
    }
    check_absent(&forbidden, rest)
}

fn check_absent(forbidden: &[(&Pattern, Regex)], lines: &[&str]) -> Result<()> {
    for (pattern, regex) in forbidden {
        if let Some(line) = lines.iter().find(|line| regex.is_match(line)) {
            bail!(
                "line {}: `{}` must not match, but does:\n{line}",
                pattern.line,
                pattern.text
            );
        }
    }
    Ok(())
}
