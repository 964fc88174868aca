//! Builds links of the chain, and the whole chain once more without the cache.

use super::{guards, lineage};
use crate::base::error::Result;
use crate::base::ids::StageId;
use crate::build::Builder;
use crate::build::stage::{Cache, Stage, StagePlan};
use crate::exec::environment::Environment;

/// Builds stage 0.
pub fn build_first(builder: &Builder, plan: &StagePlan) -> Result<Stage> {
    let stage = builder.stage0(plan)?;
    lineage::announce(builder, plan, &stage);
    Ok(stage)
}

/// Builds one stage after stage 0, and refuses it if it would prove nothing.
pub fn build_stage(builder: &Builder, plan: &StagePlan) -> Result<Stage> {
    builder.build(plan, &|stage| {
        // First, since a stage that is refused is the one whose lineage people want to see.
        lineage::announce(builder, plan, stage);
        guards::check(builder, plan, stage)
    })
}

/// Builds stages 0 to `last` in `.bootlace/FOLDER/`.
pub fn rebuild(
    builder: &Builder,
    folder: &str,
    last: u32,
    environment: &Environment,
) -> Result<Vec<Stage>> {
    rebuild_after(builder, Vec::new(), folder, last, environment)
}

/// The same, when the first stages exist already.
pub fn rebuild_after(
    builder: &Builder,
    mut stages: Vec<Stage>,
    folder: &str,
    last: u32,
    environment: &Environment,
) -> Result<Vec<Stage>> {
    for number in stages.len() as u32..=last {
        let mut plan = builder.plan(StageId::Number(number), stages.last());
        plan.cache = Cache::Off;
        plan.environment = environment.clone();
        plan.folder = builder
            .project
            .state_folder()
            .join(folder)
            .join(plan.id.folder_name());
        let stage = if number == 0 {
            build_first(builder, &plan)?
        } else {
            build_stage(builder, &plan)?
        };
        stages.push(stage);
    }
    Ok(stages)
}
