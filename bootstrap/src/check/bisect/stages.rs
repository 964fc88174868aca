//! The project's own stages, as far as they build.

use crate::base::error::{Error, ErrorKind, Result};
use crate::base::ids::StageId;
use crate::build::Builder;
use crate::build::stage::{Cache, Stage};
use crate::check::chain::build_stage;
use crate::check::proof::differences_of;

/// Stages 0 to 3, or those before the one that fails.
pub struct Chain {
    pub stages: Vec<Stage>,
    failure: Option<Error>,
}

impl Chain {
    pub fn build(builder: &Builder) -> Result<Chain> {
        Chain::up_to(builder, None, None)
    }

    /// The chain that this session has built already.
    pub fn recall(builder: &Builder, failure: Option<&Error>) -> Result<Chain> {
        Chain::up_to(builder, Some(Cache::Use), failure)
    }

    fn up_to(builder: &Builder, cache: Option<Cache>, known: Option<&Error>) -> Result<Chain> {
        let failed = known.and_then(|error| Some(&error.failure.as_ref()?.action.stage));
        let (mut stages, mut failure) = (Vec::new(), known.cloned());
        for id in (0..=3).map(StageId::Number) {
            if Some(&id) == failed {
                break;
            }
            let mut plan = builder.plan(id, stages.last());
            plan.cache = cache.unwrap_or(plan.cache);
            let built = match plan.prev {
                None => Ok(builder.stage0(&plan)?),
                Some(_) => build_stage(builder, &plan),
            };
            match built {
                Err(error) if error.kind == ErrorKind::Step => {
                    failure = Some(error);
                    break;
                }
                other => stages.push(other?),
            }
        }
        Ok(Chain { stages, failure })
    }

    pub fn has_failed(&self) -> bool {
        self.failure.is_some()
    }

    pub fn holds(&self, builder: &Builder) -> Result<bool> {
        Ok(self.failure.is_none() && differences_of(builder, &self.stages)?.1.is_empty())
    }
}
