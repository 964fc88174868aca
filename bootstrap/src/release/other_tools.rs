//! How this machine differs from the one that a provenance describes.

use std::collections::BTreeSet;

use super::host_triple;
use super::package::stage_id;
use super::provenance::{Provenance, source_date_epoch};
use super::resource::Resource;
use super::system_files::system_files;
use crate::base::digest::Digest;
use crate::base::error::Result;
use crate::base::ids::StageId;
use crate::build::Builder;
use crate::build::stage::Stage;

/// On another distribution, every header differs.
const MOST_OBSERVED: usize = 20;

/// Only the stages from the fixpoint on count: starting from another seed is the point of verifying.
pub(super) fn other_tools(
    builder: &Builder,
    provenance: &Provenance,
    target: &str,
    stages: &[Stage],
) -> Result<Vec<String>> {
    let host = &provenance.circumstances().host;
    if *host != host_triple() {
        return Ok(vec![format!(
            "the release was built on {host}, and this is {}",
            host_triple()
        )]);
    }
    let mut found = BTreeSet::new();
    let epochs = (provenance.parameters().source_date_epoch).zip(source_date_epoch(builder)?);
    if let Some((there, here)) = epochs.filter(|(there, here)| there != here) {
        found.insert(format!(
            "the steps' SOURCE_DATE_EPOCH was {there}, and is {here} here"
        ));
    }
    for stage in [StageId::Number(2), stage_id(target)] {
        let Some(recorded) = provenance.parameters().variables.get(&stage.folder_name()) else {
            continue;
        };
        for (name, here) in builder.tools.declared_variables(&stage)? {
            if let Some(there) = recorded.get(&name).filter(|there| **there != here) {
                found.insert(format!(
                    "the variable `{name}` was `{there}`, and is `{here}` here"
                ));
            }
        }
        let here = builder.tools.of_steps(&stage)?.concat();
        let declared = provenance.tools_of(&stage);
        for tool in declared.filter(|tool| !tool.annotations.observed) {
            if !here.iter().any(|own| Some(own.digest) == tool.digest()) {
                let own = here.iter().find(|own| own.name == tool.name);
                found.insert(describe(tool, own.map(|own| own.digest)));
            }
        }
    }
    let counts = |stage: &&Stage| [StageId::Number(2), stage_id(target)].contains(&stage.id);
    let stages = stages.iter().filter(counts).chain(builder.finished_setup());
    let observed = other_system_files(builder, provenance, &stages.collect::<Vec<_>>());
    let more = observed.len().saturating_sub(MOST_OBSERVED);
    Ok((found.into_iter())
        .chain(observed.into_iter().take(MOST_OBSERVED))
        .chain((more > 0).then(|| format!("and {more} more files that the steps used")))
        .collect())
}

fn other_system_files(
    builder: &Builder,
    provenance: &Provenance,
    stages: &[&Stage],
) -> BTreeSet<String> {
    let here = system_files(builder, stages);
    // Other sources may well use other files, and an unwatched rebuild knows of none.
    let should_use_all = provenance.sources() == Some(builder.sources.digest()) && !here.is_empty();
    let digests: BTreeSet<Digest> = here.keys().map(|(_, digest)| *digest).collect();
    let recorded = stages
        .iter()
        .flat_map(|stage| provenance.tools_of(&stage.id));
    recorded
        .filter(|file| file.annotations.observed)
        .filter(|file| file.digest().is_none_or(|there| !digests.contains(&there)))
        .filter_map(|file| {
            let own = here.keys().find(|(name, _)| *name == file.name);
            (own.is_some() || should_use_all).then(|| describe(file, own.map(|own| own.1)))
        })
        .collect()
}

fn describe(tool: &Resource, here: Option<Digest>) -> String {
    let there = (tool.digest()).map_or("unknown".to_owned(), |digest| digest.short());
    let here = here.map_or("not used".to_owned(), |digest| digest.short());
    format!("`{}` was {there}, and is {here} here", tool.name)
}
