//! Keeps a stage's lineage between runs, so that a run with nothing to do reads no traces.

use std::{env, fs};

use super::Seed;
use crate::base::caveat::Lineage;
use crate::base::digest::{Digest, Fields};
use crate::base::error::{IoContext, Result};
use crate::base::files;
use crate::build::Builder;
use crate::build::stage::{Cache, Stage, StagePlan};

/// Nothing if this program cannot be told from another version of it, which may ask otherwise.
pub fn key(builder: &Builder, stage: &Stage, prev: &Stage, seed: &Option<Seed>) -> Option<Digest> {
    let program = fs::metadata(env::current_exe().ok()?).ok()?;
    let mut fields = Fields::new("lineage");
    fields
        .text(&format!("{:?} {}", program.modified().ok()?, program.len()))
        .text(&format!("{seed:?} {:?}", prev.lineage.handed_down))
        .digest(&builder.project.manifest.digest())
        .digest(&builder.sources.digest())
        .digest(&prev.digest)
        .digest(&stage.digest);
    for finished in &stage.actions {
        fields.digest(&finished.result.watched?.trace);
    }
    Some(fields.finish())
}

pub fn get_or(
    builder: &Builder,
    plan: &StagePlan,
    key: Option<Digest>,
    work_out: impl FnOnce() -> Result<Lineage>,
) -> Result<Lineage> {
    let is_kept = plan.cache == Cache::Use && !plan.environment.is_trial;
    let Some(key) = key.filter(|_| is_kept) else {
        return work_out();
    };
    let name = format!("history/{}.lineage", plan.id.folder_name());
    let path = builder.project.state_folder().join(name);
    let kept = fs::read(&path).ok();
    let kept = kept.and_then(|json| serde_json::from_slice::<(Digest, Digest, String)>(&json).ok());
    let kept = kept.filter(|(then, sum, text)| *then == key && *sum == Digest::of(text));
    if let Some(lineage) = kept.and_then(|(.., text)| serde_json::from_str(&text).ok()) {
        return Ok(lineage);
    }
    let lineage = work_out()?;
    let text = serde_json::to_string(&lineage).cannot("write", &path)?;
    let json = serde_json::to_vec(&(key, Digest::of(&text), &text)).cannot("write", &path)?;
    files::replace(&path, &json)?;
    Ok(lineage)
}
