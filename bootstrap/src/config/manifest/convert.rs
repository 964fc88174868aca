//! `[[convert]]`: how to print the files of a format that `diff` does not know.

use std::path::Path;

#[cfg(test)]
use schemars::JsonSchema;
use serde::Deserialize;

use super::{Manifest, Text};
use crate::base::error::Result;
use crate::base::pattern::{Pattern, split_exclusion};

/// A script that prints a file as text, so that `diff` can compare the texts.
#[derive(Debug, Clone, Deserialize)]
#[cfg_attr(test, derive(JsonSchema), schemars(rename = "convert"))]
#[serde(deny_unknown_fields)]
#[non_exhaustive]
pub struct Convert {
    /// Globs for the end of a file's path. A leading `!` leaves files out.
    #[cfg_attr(test, schemars(with = "Vec<String>"))]
    pub files: Vec<Text>,
    /// A script for `bash -euo pipefail` that prints the file `$input`.
    #[cfg_attr(test, schemars(with = "String"))]
    pub run: Text,
}

impl Convert {
    /// A file may lie in any folder or archive, so a pattern need only match the end of its path.
    pub(crate) fn matcher(
        &self,
        manifest: &Manifest,
    ) -> Result<impl Fn(&Path) -> bool + Send + Sync + use<>> {
        let mut patterns = Vec::new();
        for text in &self.files {
            let (is_exclusion, glob) = split_exclusion(text.get_ref());
            let pattern = Pattern::new(glob.strip_prefix("$out/").unwrap_or(glob));
            patterns.push((is_exclusion, pattern.map_err(manifest.blame(text))?));
        }
        Ok(move |path: &Path| {
            let path = path.to_string_lossy();
            let starts = || {
                [0].into_iter()
                    .chain(path.match_indices('/').map(|(slash, _)| slash + 1))
            };
            let matching = patterns
                .iter()
                .filter(|(_, pattern)| starts().any(|start| pattern.names(&path[start..])));
            let mut matching = matching.peekable();
            matching.peek().is_some() && matching.all(|(is_exclusion, _)| !is_exclusion)
        })
    }
}
