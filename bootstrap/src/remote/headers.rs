//! The headers that carry a user's credentials. No error repeats any part of them.

use std::env;
use std::path::Path;

use crate::base::error::{Error, Result};
use crate::config::document::Document;
use crate::config::remote::HEADERS_VARIABLE;

/// The names and values in `file` and in the environment.
pub fn headers(file: Option<&Path>) -> Result<Vec<(String, String)>> {
    let mut headers = Vec::new();
    if let Some(file) = file {
        let document = Document::read(file)?;
        headers = parse_headers(document.text(), &file.to_string_lossy())?;
    }
    let variable = env::var_os(HEADERS_VARIABLE).unwrap_or_default();
    headers.extend(parse_headers(
        &variable.to_string_lossy(),
        HEADERS_VARIABLE,
    )?);
    Ok(headers)
}

fn parse_headers(text: &str, place: &str) -> Result<Vec<(String, String)>> {
    let parse = |line: &str| {
        let (name, value) = line.split_once([':', '='])?;
        let (name, value) = (name.trim().to_ascii_lowercase(), value.trim());
        let is_plain = |letter: char| letter.is_ascii_alphanumeric() || "-_.".contains(letter);
        let is_sound = (1..=255).contains(&name.len())
            && name.chars().all(is_plain)
            && value.chars().all(|letter| matches!(letter, ' '..='~'));
        is_sound.then(|| (name, value.to_owned()))
    };
    let lines = text.lines().map(str::trim).zip(1..);
    lines
        .filter(|(line, _)| !line.is_empty() && !line.starts_with('#'))
        .map(|(line, number)| {
            parse(line).ok_or_else(|| {
                Error::usage(format!("line {number} of {place} is not a header"))
                    .help("write `NAME: VALUE` in ASCII, as in `authorization: Bearer TOKEN`")
            })
        })
        .collect()
}
