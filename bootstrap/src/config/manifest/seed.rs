//! Where the first compiler comes from.

#[cfg(test)]
use schemars::JsonSchema;
use semver::VersionReq;
use serde::Deserialize;

use super::{Manifest, Text};
use crate::base::digest::Digest;
use crate::base::error::{Error, Result};
use crate::base::pattern::{PatternSet, relative_path};

/// The compiler that the chain starts from. It has one of `path`, `revision` and `archive`.
#[derive(Debug, Clone, Default, Deserialize)]
#[cfg_attr(test, derive(JsonSchema), schemars(rename = "seed"))]
#[cfg_attr(test, schemars(extend("oneOf" = super::one_key_of(&["path", "revision", "archive"]))))]
#[serde(remote = "Self", deny_unknown_fields, rename_all = "kebab-case")]
pub(crate) struct Seed {
    /// A program on `PATH` or, with a slash in it, a file or a folder.
    pub path: Option<String>,
    /// The git revision whose proven compiler is the seed.
    pub revision: Option<String>,
    /// The path or URL of a release archive.
    pub archive: Option<String>,
    /// The archive's SHA-256.
    pub sha256: Option<String>,
    /// The globs that make up the seed, in its folder or archive; by default, everything.
    #[cfg_attr(test, schemars(with = "Option<Vec<String>>"))]
    pub files: Option<Vec<Text>>,
    /// The compiler's path in the folder or archive, if it is not the manifest's `compiler`.
    pub compiler: Option<String>,
    /// The versions that will do, such as `>=1.6, <2`.
    pub version: Option<String>,
    /// A script that prints the version; by default, `"$seed" --version`.
    pub version_command: Option<String>,
}

impl Seed {
    pub(super) fn check(&self, manifest: &Manifest) -> Result<()> {
        let origins = [&self.path, &self.revision, &self.archive];
        if origins.into_iter().flatten().count() != 1 {
            return Err(Error::usage(
                "a seed has exactly one of `path`, `revision` and `archive`",
            ));
        }
        match (&self.archive, &self.sha256) {
            (Some(_), None) => {
                return Err(Error::usage("a seed archive needs its `sha256`")
                    .help("add what `sha256sum` prints for it"));
            }
            (None, Some(_)) => return Err(Error::usage("`sha256` goes with `archive`")),
            _ => {}
        }
        if self.revision.is_some() && (self.files.is_some() || self.compiler.is_some()) {
            return Err(Error::usage(
                "a revision's own manifest says what its files and its compiler are",
            )
            .help("remove `files` and `compiler` from the seed"));
        }
        if self.version.is_none() && self.version_command.is_some() {
            return Err(Error::usage("`version-command` goes with `version`")
                .help("add the versions that will do, as in version = \">=1.6\""));
        }
        self.compiler.as_deref().map(relative_path).transpose()?;
        self.pinned_digest()?;
        self.versions()?;
        self.selection(manifest).map(drop)
    }

    pub fn pinned_digest(&self) -> Result<Option<Digest>> {
        let parse = |text: &str| {
            text.trim().to_ascii_lowercase().parse().map_err(|_| {
                Error::usage(format!("`{text}` is not a SHA-256"))
                    .help("give the 64 hexadecimal digits that `sha256sum` prints")
            })
        };
        self.sha256.as_deref().map(parse).transpose()
    }

    pub fn versions(&self) -> Result<Option<VersionReq>> {
        let parse = |text: &str| {
            VersionReq::parse(text).map_err(|cause| {
                Error::usage(format!("`{text}` is not a range of versions: {cause}"))
                    .help("write it as Cargo does: \">=1.6, <2\", or \"=3.2.2\"")
            })
        };
        self.version.as_deref().map(parse).transpose()
    }

    /// Which files of its folder or archive belong to it.
    pub fn selection(&self, manifest: &Manifest) -> Result<PatternSet> {
        match &self.files {
            Some(files) => manifest.patterns(files),
            None => Ok(PatternSet::everything()),
        }
    }
}
