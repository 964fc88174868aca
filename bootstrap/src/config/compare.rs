//! Which files of two stages must be the same.

use std::path::Path;

use crate::base::error::{Error, Result};
use crate::base::pattern::{Pattern, split_exclusion};
use crate::base::tree::Tree;
use crate::config::manifest::{Manifest, Text};

pub(crate) struct Comparison<'a> {
    manifest: &'a Manifest,
    included: Vec<(&'a Text, Pattern)>,
    excluded: Vec<Pattern>,
}

impl<'a> Comparison<'a> {
    pub fn new(manifest: &'a Manifest) -> Result<Comparison<'a>> {
        let mut comparison = Comparison {
            manifest,
            included: Vec::new(),
            excluded: Vec::new(),
        };
        for text in manifest.compare.iter().flat_map(|list| list.get_ref()) {
            let (is_exclusion, glob) = split_exclusion(text.get_ref());
            let pattern = Pattern::new(glob.strip_prefix("$out/").unwrap_or(glob))
                .map_err(manifest.blame(text))?;
            match is_exclusion {
                true => comparison.excluded.push(pattern),
                false => comparison.included.push((text, pattern)),
            }
        }
        Ok(comparison)
    }

    pub fn covers(&self, path: &str) -> bool {
        self.manifest.compare.is_none()
            || (self
                .included
                .iter()
                .any(|(_, pattern)| pattern.covers(path))
                && !self.excluded.iter().any(|pattern| pattern.covers(path)))
    }

    pub fn check_covers(&self, compiler: &str) -> Result<()> {
        match &self.manifest.compare {
            Some(list) if !self.covers(compiler) => Err(self.manifest.blame(list)(
                Error::usage(format!(
                    "`compare` does not cover the compiler, `{compiler}`"
                ))
                .help("add it, or remove `compare`: without it, equal stages would prove nothing"),
            )),
            _ => Ok(()),
        }
    }

    /// A misspelt glob would compare nothing. `folder` holds the last of `stages`.
    pub fn check_matches(&self, stages: [&Tree; 2], folder: &Path) -> Result<()> {
        for (text, pattern) in &self.included {
            if stages
                .iter()
                .all(|files| pattern.select(files).next().is_none())
            {
                let error =
                    Error::usage(format!("`{}` in `compare` matches nothing", text.get_ref()))
                        .help(format!(
                            "check it against the files in {}",
                            folder.display()
                        ));
                return Err(self.manifest.blame(text)(error));
            }
        }
        Ok(())
    }
}
