//! The tables that only `dist`, `install` and `doctor` read.

#[cfg(test)]
use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

use super::Text;

/// What a release holds. Its globs may use variables, and so vary by target.
#[derive(Debug, Clone, Serialize, Deserialize)]
#[cfg_attr(test, derive(JsonSchema), schemars(rename = "dist"))]
#[serde(deny_unknown_fields, rename_all = "kebab-case")]
#[non_exhaustive]
pub struct Dist {
    /// The version in the names of the archives.
    #[cfg_attr(test, schemars(with = "String"))]
    pub version: Text,
    /// Globs under `$out`.
    #[cfg_attr(test, schemars(with = "Vec<String>"))]
    pub files: Vec<Text>,
    /// Globs in the project's folder, such as the licence.
    #[serde(default)]
    #[cfg_attr(test, schemars(with = "Vec<String>"))]
    pub sources: Vec<Text>,
    /// The targets to release for when the user names none; by default, this machine.
    #[serde(default)]
    pub targets: Vec<String>,
    /// A script that `install` runs last, in the project's folder, with `$prefix` set.
    #[cfg_attr(test, schemars(with = "Option<String>"))]
    pub after_install: Option<Text>,
}

/// Something optional that `doctor` looks for.
#[derive(Debug, Clone, Deserialize)]
#[cfg_attr(test, derive(JsonSchema), schemars(rename = "probe"))]
#[serde(deny_unknown_fields)]
#[non_exhaustive]
pub struct Probe {
    /// What it is.
    pub name: String,
    /// A script that prints what it finds, or fails.
    pub run: String,
    /// How to get it.
    pub help: Option<String>,
}
