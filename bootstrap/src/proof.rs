//! The chain of stages, and the comparison that ends it.
//!
//! ```text
//! stage 0 = the [[stage0]] steps
//! stage 1 = stage 0 (sources)
//! stage 2 = stage 1 (sources)
//! stage 3 = stage 2 (sources)      must equal stage 2
//! ```

use crate::compare::Comparison;
use crate::error::{Error, Result};
use crate::session::Session;
use crate::stage::{Stage, StageId};
use crate::tree::Difference;

/// The first stage that the compiler's own code built, and so the one that is proven and released.
const PROVEN_STAGE: usize = 2;
const LAST_STAGE: u32 = 3;

/// Stages 0 to 3, and how the last two differ.
#[derive(Debug, Clone)]
#[non_exhaustive]
pub struct Proof {
    /// The stages, by number.
    pub stages: Vec<Stage>,
    /// The compared files that differ between stage 2 (left) and stage 3 (right).
    pub differences: Vec<Difference>,
}

impl Proof {
    /// Stage 2, if it rebuilt itself bit for bit.
    pub fn proven(&self) -> Option<&Stage> {
        self.differences
            .is_empty()
            .then(|| &self.stages[PROVEN_STAGE])
    }
}

impl Session {
    /// Builds stages 0 to 3, and compares the last two.
    pub fn bootstrap(&self) -> Result<Proof> {
        // A tool that only the later stages use should not take a stage 0 to be missed.
        self.tools(&StageId::Number(LAST_STAGE))?;
        self.bootstrap_from(self.stage0(&self.plan(StageId::Number(0), None))?)
    }

    /// The same from a given stage 0, such as one from [`Session::adopt`].
    pub(crate) fn bootstrap_from(&self, stage0: Stage) -> Result<Proof> {
        let mut stages = vec![stage0];
        for number in 1..=LAST_STAGE {
            stages.push(self.build(&self.plan(StageId::Number(number), stages.last()))?);
        }
        let differences = self.compare(&stages[PROVEN_STAGE], &stages[PROVEN_STAGE + 1])?;
        Ok(Proof {
            stages,
            differences,
        })
    }

    /// The files that the manifest's `compare` covers and that differ between two stages.
    pub fn compare(&self, left: &Stage, right: &Stage) -> Result<Vec<Difference>> {
        Comparison::new(&self.project().manifest)?.differences(left, right)
    }

    /// Builds the compiler for `target` with `proven`.
    pub fn cross_build(&self, proven: &Stage, target: &str) -> Result<Stage> {
        let is_plain = |letter: char| letter.is_ascii_alphanumeric() || "-_.".contains(letter);
        if target.is_empty() || !target.chars().all(is_plain) {
            return Err(Error::usage(format!("`{target}` cannot be a target"))
                .help("use letters, digits, `-`, `_` and `.`, as in aarch64-unknown-linux-gnu"));
        }
        self.build(&self.plan(StageId::Cross(target.to_owned()), Some(proven)))
    }

    /// Runs the manifest's `[[test]]` steps, if it has any, with `proven` as `$prev`.
    pub fn test(&self, proven: &Stage) -> Result<Option<Stage>> {
        let has_tests = !self.project().manifest.test.is_empty();
        has_tests
            .then(|| self.build(&self.plan(StageId::Test, Some(proven))))
            .transpose()
    }
}
