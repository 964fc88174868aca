//! The names of stages and actions.

use std::fmt;

use serde::{Serialize, Serializer};

use super::digest::Fields;
use super::files::plain_name;
use super::text::one_line;

/// Which stage. It serialises as the name of its folder: `stage2`, `cross-TRIPLE`, `test` or `setup`.
#[derive(Debug, Clone, PartialEq, Eq, Hash)]
#[non_exhaustive]
pub enum StageId {
    /// A link of the chain.
    Number(u32),
    /// A build for this target.
    Cross(String),
    /// The manifest's `[[test]]` steps.
    Test,
    /// The manifest's `[[setup]]` steps.
    Setup,
}

impl StageId {
    /// The name of its folder in `.bootlace/`.
    pub fn folder_name(&self) -> String {
        match self {
            StageId::Number(number) => format!("stage{number}"),
            StageId::Cross(target) => format!("cross-{target}"),
            StageId::Test => "test".to_owned(),
            StageId::Setup => "setup".to_owned(),
        }
    }

    /// The target of a cross build.
    pub fn target(&self) -> Option<&str> {
        match self {
            StageId::Cross(target) => Some(target),
            _ => None,
        }
    }
}

impl fmt::Display for StageId {
    fn fmt(&self, formatter: &mut fmt::Formatter) -> fmt::Result {
        match self {
            StageId::Number(number) => write!(formatter, "stage {number}"),
            StageId::Cross(target) => write!(formatter, "cross {target}"),
            StageId::Test => write!(formatter, "test"),
            StageId::Setup => write!(formatter, "setup"),
        }
    }
}

impl Serialize for StageId {
    fn serialize<S: Serializer>(&self, serializer: S) -> Result<S::Ok, S::Error> {
        serializer.serialize_str(&self.folder_name())
    }
}

/// Names an action within a run.
#[derive(Debug, Clone, PartialEq, Eq, Hash, Serialize)]
pub struct ActionId {
    /// Its stage.
    pub stage: StageId,
    /// The name of its step.
    pub step: String,
    /// The file that `each` matched, such as `src/a.c` or `$out/a.ll`.
    pub input: Option<String>,
}

impl ActionId {
    /// A file name for it that is the same in every stage and every checkout of `project`.
    pub(crate) fn slug(&self, project: &str) -> String {
        let input = self.input.as_deref().unwrap_or_default();
        let digest = Fields::new(project).text(&self.step).text(input).finish();
        format!(
            "{}-{}-{}",
            plain_name(project),
            plain_name(&self.step),
            digest.short()
        )
    }

    pub(crate) fn is_slug(name: &str) -> bool {
        let parts: Vec<&str> = name.split('-').collect();
        matches!(parts[..], [_, _, digest] if digest.len() == 12 && hex::decode(digest).is_ok())
    }
}

impl fmt::Display for ActionId {
    fn fmt(&self, formatter: &mut fmt::Formatter) -> fmt::Result {
        write!(formatter, "{}: {}", self.stage, self.step)?;
        self.input
            .iter()
            .try_for_each(|input| write!(formatter, " {}", one_line(input)))
    }
}

#[cfg(feature = "remote")]
impl<'de> serde::Deserialize<'de> for StageId {
    fn deserialize<D: serde::Deserializer<'de>>(deserializer: D) -> Result<StageId, D::Error> {
        let name = String::deserialize(deserializer)?;
        let number = name
            .strip_prefix("stage")
            .and_then(|rest| rest.parse().ok());
        let target = name.strip_prefix("cross-").map(str::to_owned);
        let named = [StageId::Test, StageId::Setup].into_iter();
        let mut stages = named
            .chain(number.map(StageId::Number))
            .chain(target.map(StageId::Cross));
        let stage = stages.find(|stage| stage.folder_name() == name);
        stage.ok_or_else(|| serde::de::Error::custom("not the name of a stage"))
    }
}
