//! `bootstrap.toml`, as it is written. `docs/manifest.md` is its reference.

mod accept;
mod check;
mod convert;
mod dist;
mod normaliser;
#[cfg(test)]
mod schema;
mod seed;
mod short_form;
mod variables;

use std::collections::BTreeMap;
use std::path::Path;
use std::time::Duration;

#[cfg(test)]
use schemars::JsonSchema;
use serde::{Deserialize, Deserializer};
use toml::Spanned;

use crate::base::digest::Digest;
use crate::base::error::{Error, Result};
use crate::base::ids::StageId;
use crate::base::pattern::PatternSet;
use crate::config::document::Document;
pub use accept::Accept;
pub use convert::Convert;
pub use dist::{Dist, Probe};
pub(crate) use normaliser::Normaliser;
#[cfg(test)]
use schema::{StringOr, one_key_of, variable_name};
pub(crate) use seed::Seed;
pub(crate) use variables::{Scope, Variables, expand, mentions};

const DEFAULT_TIMEOUT_SECONDS: u64 = 3600;

/// A string that remembers where in the manifest it stands.
pub type Text = Spanned<String>;

/// How one compiler is bootstrapped.
#[derive(Debug, Clone, Deserialize)]
#[cfg_attr(test, derive(JsonSchema), schemars(rename = "bootstrap.toml"))]
#[serde(remote = "Self", deny_unknown_fields)]
#[non_exhaustive]
pub struct Manifest {
    /// The version of the format.
    #[cfg_attr(test, schemars(extend("const" = 1)))]
    pub version: i64,
    /// The project's name.
    #[cfg_attr(test, schemars(with = "String"))]
    pub name: Text,
    /// Files, folders and globs: all that a step can see. A leading `!` leaves files out.
    #[cfg_attr(test, schemars(with = "Vec<String>"))]
    pub sources: Vec<Text>,
    /// The program that every stage leaves in `$out`.
    #[cfg_attr(test, schemars(with = "String"))]
    pub compiler: Text,
    /// What runs the compiler, if that is a script or an image: a program, and any first arguments.
    #[cfg_attr(test, schemars(with = "Option<String>"))]
    pub interpreter: Option<Text>,
    /// The compiler that the chain starts from when the user names none.
    #[serde(rename = "seed")]
    #[cfg_attr(test, schemars(with = "Option<StringOr<Seed>>"))]
    pub(crate) origin: Option<Spanned<Seed>>,
    /// The seed, if it is a program, a file or a folder.
    #[serde(skip)]
    pub seed: Option<Text>,
    /// What every step uses besides its inputs.
    #[serde(default)]
    #[cfg_attr(test, schemars(with = "Vec<StringOr<Tool>>"))]
    pub tools: Vec<Spanned<Tool>>,
    /// The globs under `$out` that must be the same in stages 2 and 3; by default, everything.
    #[cfg_attr(test, schemars(with = "Option<Vec<String>>"))]
    pub compare: Option<Spanned<Vec<Text>>>,
    /// 1 if stage 0 is built from this same source, so that stage 1 must equal stage 2; by default 2.
    #[serde(rename = "settles-at")]
    #[cfg_attr(test, schemars(with = "Option<u32>", range(min = 1, max = 2)))]
    pub settles_at: Option<Spanned<u32>>,
    /// The caller's environment variables that steps can see.
    #[serde(default)]
    #[cfg_attr(test, schemars(with = "Vec<String>"))]
    #[cfg_attr(test, schemars(extend("items" = variable_name())))]
    pub pass: Vec<Text>,
    /// The seconds that an action may take; by default 3600.
    #[cfg_attr(test, schemars(with = "Option<u64>", range(min = 1)))]
    pub timeout: Option<Spanned<u64>>,
    /// Properties that a remote executor's workers must have, such as a container image.
    #[serde(default, rename = "remote-platform")]
    pub remote_platform: BTreeMap<String, String>,
    /// The manifest's own variables.
    #[serde(default)]
    #[cfg_attr(test, schemars(with = "BTreeMap<String, StringOr<Variable>>"))]
    #[cfg_attr(test, schemars(extend("propertyNames" = variable_name())))]
    pub variables: BTreeMap<Text, Variable>,
    /// Other values for some stages, targets or profiles.
    #[serde(default, rename = "override")]
    #[cfg_attr(test, schemars(with = "Vec<Override>"))]
    pub overrides: Vec<Spanned<Override>>,
    /// How to compare the files that are never equal byte for byte.
    #[serde(default, rename = "normalise", alias = "normalize")]
    #[cfg_attr(test, schemars(with = "Vec<Normaliser>"))]
    pub(crate) normalisers: Vec<Spanned<Normaliser>>,
    /// What is built once and is no part of the proof. Every other step sees it in `$setup`.
    #[serde(default)]
    #[cfg_attr(test, schemars(with = "Vec<Step>"))]
    pub setup: Vec<Spanned<Step>>,
    /// How the first compiler comes to be; by default, it is the seed.
    #[serde(default)]
    #[cfg_attr(test, schemars(with = "Vec<Step>"))]
    pub stage0: Vec<Spanned<Step>>,
    /// How one compiler builds the next.
    #[cfg_attr(test, schemars(with = "Vec<Step>", length(min = 1)))]
    pub stage: Vec<Spanned<Step>>,
    /// How the proven compiler is tested.
    #[serde(default)]
    #[cfg_attr(test, schemars(with = "Vec<Step>"))]
    pub test: Vec<Spanned<Step>>,
    /// What a release holds.
    pub dist: Option<Dist>,
    /// What else `doctor` looks for.
    #[serde(default)]
    pub doctor: Vec<Probe>,
    /// Programs that print files as text, for `diff`.
    #[serde(default)]
    pub convert: Vec<Convert>,
    /// Files that are meant to be trusted, and so get no caveat.
    #[serde(default)]
    pub accept: Vec<Accept>,
    #[serde(skip)]
    document: Document,
}

/// One step of a stage.
#[derive(Debug, Clone, Deserialize)]
#[cfg_attr(test, derive(JsonSchema), schemars(rename = "step"))]
#[serde(deny_unknown_fields)]
#[non_exhaustive]
pub struct Step {
    /// Its name in messages; by default `step-N`.
    #[cfg_attr(test, schemars(with = "Option<String>"))]
    pub name: Option<Text>,
    /// A glob: the step has one action for each file that matches.
    #[cfg_attr(test, schemars(with = "Option<String>"))]
    pub each: Option<Text>,
    /// What its actions see; by default the sources, `$prev` and `$out`.
    #[cfg_attr(test, schemars(with = "Option<Vec<String>>"))]
    pub inputs: Option<Vec<Text>>,
    /// Tools that this step uses besides the manifest's.
    #[serde(default)]
    #[cfg_attr(test, schemars(with = "Vec<StringOr<Tool>>"))]
    pub tools: Vec<Spanned<Tool>>,
    /// The seconds that each of its actions may take.
    #[cfg_attr(test, schemars(with = "Option<u64>", range(min = 1)))]
    pub timeout: Option<Spanned<u64>>,
    /// Keeps its actions on this machine when there is a remote executor.
    #[serde(default)]
    pub local: bool,
    /// A script for `bash -euo pipefail`.
    #[cfg_attr(test, schemars(with = "String"))]
    pub run: Text,
}

/// Something outside the sources whose state is part of the cache key.
#[derive(Debug, Clone, PartialEq, Eq, Hash, Deserialize)]
#[cfg_attr(test, derive(JsonSchema), schemars(rename = "tool"))]
#[serde(remote = "Self", rename_all = "kebab-case")]
#[non_exhaustive]
pub enum Tool {
    /// A program on `PATH`, or, with a slash in it, a file or a folder.
    #[serde(skip)]
    Named(String),
    /// A command whose output is keyed.
    Command(String),
    /// A command that prints files or folders, one to a line, whose content is keyed.
    LocatedBy(String),
}

/// A value that steps get as an environment variable, and that users can set.
#[derive(Debug, Clone, Deserialize)]
#[cfg_attr(test, derive(JsonSchema), schemars(rename = "variable"))]
#[cfg_attr(test, schemars(extend("oneOf" = one_key_of(&["default", "command"]))))]
#[serde(remote = "Self", deny_unknown_fields)]
#[non_exhaustive]
pub struct Variable {
    /// Its value when nothing else sets it.
    #[serde(rename = "default")]
    written_default: Option<String>,
    /// The same; empty if it has a `command`.
    #[serde(skip)]
    pub default: String,
    /// A script that prints its default. It runs once, in the project's folder.
    pub command: Option<String>,
    /// The caller's environment variable that sets it.
    pub env: Option<String>,
    /// What it is for.
    pub help: Option<String>,
    /// The values that it may take; any, if empty.
    #[serde(default)]
    pub choices: Vec<String>,
}

/// Values that hold where all of the given conditions do.
#[derive(Debug, Clone, Deserialize)]
#[cfg_attr(test, derive(JsonSchema), schemars(rename = "override"))]
#[cfg_attr(test, schemars(extend("anyOf" = one_key_of(&["stage", "target", "profile"]))))]
#[serde(deny_unknown_fields)]
#[non_exhaustive]
pub struct Override {
    /// Stage 0 or stage 1. The later stages must be built alike.
    #[cfg_attr(test, schemars(with = "Option<u32>", range(max = 1)))]
    pub stage: Option<Spanned<u32>>,
    /// A glob over the target of a cross build.
    #[cfg_attr(test, schemars(with = "Option<String>"))]
    pub target: Option<Text>,
    /// The name of a profile.
    #[cfg_attr(test, schemars(with = "Option<String>"))]
    pub profile: Option<Text>,
    /// The values.
    #[serde(default)]
    #[cfg_attr(test, schemars(with = "BTreeMap<String, String>"))]
    pub variables: BTreeMap<Text, Text>,
    /// The compiler's path in a cross build.
    #[cfg_attr(test, schemars(with = "Option<String>"))]
    pub compiler: Option<Text>,
}

impl<'de> Deserialize<'de> for Manifest {
    fn deserialize<D: Deserializer<'de>>(deserializer: D) -> Result<Manifest, D::Error> {
        let manifest = Manifest::deserialize(deserializer)?;
        let path =
            |seed: &Spanned<Seed>| Some(Text::new(seed.span(), seed.get_ref().path.clone()?));
        Ok(Manifest {
            seed: manifest.origin.as_ref().and_then(path),
            ..manifest
        })
    }
}

impl Manifest {
    pub(crate) fn digest(&self) -> Digest {
        self.document.digest()
    }

    pub(crate) fn seed_origin(&self) -> Option<&Seed> {
        self.origin.as_ref().map(Spanned::get_ref)
    }

    #[cfg(feature = "remote")]
    pub(crate) fn text(&self) -> &str {
        self.document.text()
    }

    /// Reads and checks the manifest at `path`.
    pub fn read(path: &Path) -> Result<Manifest> {
        let document = Document::read(path)?;
        let manifest = Manifest {
            document: document.clone(),
            ..document.parse()?
        };
        check::check(&manifest)?;
        Ok(manifest)
    }

    /// A function that places an error at `value` in the manifest.
    pub fn blame<T>(&self, value: &Spanned<T>) -> impl Fn(Error) -> Error + use<'_, T> {
        let offset = value.span().start;
        move |error| error.at(self.document.place(offset))
    }

    pub(crate) fn patterns(&self, texts: &[Text]) -> Result<PatternSet> {
        let mut patterns = PatternSet::default();
        for text in texts {
            patterns.add(text.get_ref()).map_err(self.blame(text))?;
        }
        Ok(patterns)
    }

    /// Whether the manifest has a variable of this name, which then hides a built-in one.
    pub(crate) fn declares(&self, name: &str) -> bool {
        self.variables.contains_key(name) || self.pass.iter().any(|passed| passed.get_ref() == name)
    }

    pub(crate) fn steps_of(&self, stage: &StageId) -> &[Spanned<Step>] {
        match stage {
            StageId::Setup => &self.setup,
            StageId::Number(0) => &self.stage0,
            StageId::Number(_) | StageId::Cross(_) => &self.stage,
            StageId::Test => &self.test,
        }
    }

    pub(crate) fn timeout_of(&self, step: Option<&Step>) -> Duration {
        let seconds = step
            .and_then(|step| step.timeout.as_ref())
            .or(self.timeout.as_ref());
        Duration::from_secs(seconds.map_or(DEFAULT_TIMEOUT_SECONDS, |seconds| *seconds.get_ref()))
    }

    /// The names of the profiles that its overrides mention, sorted.
    pub fn profiles(&self) -> Vec<&str> {
        let named = self
            .overrides
            .iter()
            .filter_map(|entry| entry.get_ref().profile.as_ref());
        let mut names: Vec<&str> = named.map(|name| name.get_ref().as_str()).collect();
        names.sort_unstable();
        names.dedup();
        names
    }
}

impl Step {
    /// Its name, if it stands at `index` in its list.
    pub fn name_at(&self, index: usize) -> String {
        self.name.as_ref().map_or_else(
            || format!("step-{}", index + 1),
            |name| name.get_ref().clone(),
        )
    }
}
