//! The chain of stages once more: with no cache, and apart from the stages of the bootstrap.

use crate::error::Result;
use crate::session::Session;
use crate::stage::{Cache, Stage, StageId};
use crate::surroundings::Surroundings;

impl Session {
    /// Builds stages 0 to `last` in `.bootlace/FOLDER/`.
    pub(crate) fn rebuild(
        &self,
        folder: &str,
        last: u32,
        surroundings: &Surroundings,
    ) -> Result<Vec<Stage>> {
        self.rebuild_after(Vec::new(), folder, last, surroundings)
    }

    /// The same, when the first stages exist already.
    pub(crate) fn rebuild_after(
        &self,
        mut stages: Vec<Stage>,
        folder: &str,
        last: u32,
        surroundings: &Surroundings,
    ) -> Result<Vec<Stage>> {
        for number in stages.len() as u32..=last {
            let mut plan = self.plan(StageId::Number(number), stages.last());
            plan.cache = Cache::Off;
            plan.surroundings = surroundings.clone();
            plan.folder = self
                .project()
                .state_folder()
                .join(folder)
                .join(plan.id.folder_name());
            let stage = if number == 0 {
                self.stage0(&plan)?
            } else {
                self.build(&plan)?
            };
            stages.push(stage);
        }
        Ok(stages)
    }
}
