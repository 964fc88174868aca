//! `bootlace clean`

use indicatif::HumanBytes;
use serde_json::json;

use super::context::{Context, Outcome};
use crate::Result;

pub(super) fn run(context: &Context) -> Result<Outcome> {
    let project = context.project()?;
    let freed = crate::clean(&project, &context.options(&project)?)?;
    Ok(Outcome::new(
        true,
        format!("freed {}\n", HumanBytes(freed)),
        json!({ "freed_bytes": freed }),
    ))
}
