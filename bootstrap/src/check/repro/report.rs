//! What `repro` found, as data.

use serde::Serialize;

use crate::base::error::Error;
use crate::base::event::StageReport;
use crate::build::materials::Materials;
use crate::check::conditions::Condition;
use crate::check::evidence::Evidence;
use crate::check::origin::Origin;

/// Whether stage 2 depends on the conditions that it is built under.
#[derive(Debug, Clone, Serialize)]
#[non_exhaustive]
pub struct Repro {
    /// The verdict, for the conditions that were tried.
    pub verdict: ReproVerdict,
    /// The same in plain words.
    pub summary: String,
    /// The conditions that change the output. Empty exactly when it is reproducible.
    pub causes: Vec<Condition>,
    /// The conditions that were varied in full.
    pub tried: Vec<Condition>,
    /// The others.
    pub not_tried: Vec<Condition>,
    /// What became of each condition, and of the unchanged rebuild.
    pub conditions: Vec<Trial>,
    /// What each cause changes.
    pub findings: Vec<Finding>,
    /// Signs that it depends on something that cannot be varied, such as the processor's model.
    pub warnings: Vec<String>,
    /// How many times the chain was built.
    pub builds: usize,
    /// What it was built from.
    #[serde(flatten)]
    pub materials: Materials,
    /// The stages of the first build.
    pub stages: Vec<StageReport>,
}

/// The verdict of `repro`.
#[derive(Debug, Clone, Copy, PartialEq, Eq, Serialize)]
#[serde(rename_all = "kebab-case")]
#[non_exhaustive]
pub enum ReproVerdict {
    /// Every build gave the same files.
    Reproducible,
    /// Some build did not.
    Unreproducible,
}

/// What became of one condition.
#[derive(Debug, Clone, Serialize)]
#[non_exhaustive]
pub struct Trial {
    /// The condition.
    pub condition: Condition,
    /// The result.
    pub status: TrialStatus,
    /// How it was varied, or why there is no result.
    pub detail: String,
}

/// The result for one condition.
#[derive(Debug, Clone, Copy, PartialEq, Eq, Serialize)]
#[serde(rename_all = "kebab-case")]
#[non_exhaustive]
pub enum TrialStatus {
    /// It was varied, and nothing changed.
    Passed,
    /// It changes the output.
    Cause,
    /// It was skipped, or cannot be varied here in full.
    NotTried,
    /// Another cause hides whether it matters.
    Inconclusive,
}

/// A change of conditions that changes the output.
#[derive(Debug, Clone, Serialize)]
#[non_exhaustive]
pub struct Finding {
    /// One condition, or several that matter only together.
    pub conditions: Vec<Condition>,
    /// Where to look.
    pub next_step: String,
    /// The files that change; none if the build fails instead.
    pub evidence: Option<Evidence>,
    /// The command at which the change starts, if the build was watched.
    pub origin: Option<Origin>,
    /// How the build fails.
    pub error: Option<Error>,
}
