//! How to compare files that are never equal byte for byte.

#[cfg(test)]
use schemars::JsonSchema;
use serde::Deserialize;

use super::{Manifest, Text};
use crate::base::error::{Error, Result};

/// Says when two versions of a file count as equivalent. It has one of `run` and `same`.
#[derive(Debug, Clone, Deserialize)]
#[cfg_attr(test, derive(JsonSchema), schemars(rename = "normaliser"))]
#[cfg_attr(test, schemars(extend("oneOf" = super::one_key_of(&["run", "same"]))))]
#[serde(deny_unknown_fields)]
pub(crate) struct Normaliser {
    /// Globs under `$out`.
    #[cfg_attr(test, schemars(with = "Vec<String>"))]
    pub files: Vec<Text>,
    /// A script that prints `$input` without what may differ.
    pub run: Option<String>,
    /// A script that exits with 0 if `$left` and `$right` are equivalent, and with 1 if not.
    pub same: Option<String>,
}

impl Normaliser {
    pub(super) fn check(&self, manifest: &Manifest) -> Result<()> {
        if self.run.is_some() == self.same.is_some() {
            return Err(
                Error::usage("a normaliser has exactly one of `run` and `same`").help(
                    "`run` prints the normal form of $input; `same` compares $left and $right",
                ),
            );
        }
        manifest.patterns(&self.files).map(drop)
    }
}
