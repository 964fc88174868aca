//! `[[accept]]`: files that are meant to be trusted, and so get no caveat.

#[cfg(test)]
use schemars::JsonSchema;
use serde::Deserialize;

use super::{Manifest, Text};
use crate::base::error::{Error, Result};
use crate::base::pattern::{Pattern, split_exclusion};

/// Files whose caveat is intended. They are listed with what was trusted.
#[derive(Debug, Clone, Deserialize)]
#[cfg_attr(test, derive(JsonSchema), schemars(rename = "accept"))]
#[serde(deny_unknown_fields)]
#[non_exhaustive]
pub struct Accept {
    /// Globs over the files as a caveat names them. A leading `!` leaves files out.
    #[cfg_attr(test, schemars(with = "Vec<String>"))]
    pub files: Vec<Text>,
    /// The reason, for those who read the proof.
    #[cfg_attr(test, schemars(with = "String"))]
    pub why: Text,
}

impl Accept {
    /// A pattern is absolute for outside files, and may leave out the `$out/` of a stage's file.
    pub(crate) fn matcher(&self, manifest: &Manifest) -> Result<impl Fn(&str) -> bool + use<>> {
        let refuse = |message: &str, help: &str| {
            Err(manifest.blame(&self.why)(Error::usage(message).help(help)))
        };
        if self.why.get_ref().trim().is_empty() {
            return refuse("`why` is empty", "say why these files can be trusted");
        }
        if self.files.is_empty() {
            return refuse(
                "this accepts no files",
                "list them as the caveat names them",
            );
        }
        let mut patterns = Vec::new();
        for text in &self.files {
            let (is_exclusion, glob) = split_exclusion(text.get_ref());
            let pattern = Pattern::new(glob.trim_start_matches('/'));
            let pattern = pattern.map_err(manifest.blame(text))?;
            patterns.push((is_exclusion, glob.starts_with('/'), pattern));
        }
        Ok(move |file: &str| {
            let spellings = [
                file.trim_start_matches('/'),
                file.trim_start_matches("$out/"),
            ];
            let matching = patterns.iter().filter(|(_, is_absolute, pattern)| {
                *is_absolute == file.starts_with('/')
                    && spellings.iter().any(|path| pattern.covers(path))
            });
            let mut matching = matching.peekable();
            matching.peek().is_some() && matching.all(|(is_exclusion, ..)| !is_exclusion)
        })
    }
}
