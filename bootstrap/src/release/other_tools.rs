//! How this machine differs from the one that a provenance describes.

use std::collections::BTreeSet;

use super::host_triple;
use super::package::stage_id;
use super::provenance::{Provenance, source_date_epoch};
use crate::base::error::Result;
use crate::base::ids::StageId;
use crate::build::Builder;

/// Only the stages from the fixpoint on count: starting from another seed is the point of verifying.
pub(super) fn other_tools(
    builder: &Builder,
    provenance: &Provenance,
    target: &str,
) -> Result<Vec<String>> {
    let host = &provenance.machine().host;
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
        for tool in provenance
            .tools_of(&stage)
            .filter(|tool| !here.iter().any(|own| Some(own.digest) == tool.digest()))
        {
            let there = tool
                .digest()
                .map_or("unknown".to_owned(), |digest| digest.short());
            let own = here
                .iter()
                .find(|own| own.name == tool.name)
                .map_or("not used".to_owned(), |own| own.digest.short());
            found.insert(format!("`{}` was {there}, and is {own} here", tool.name));
        }
    }
    Ok(found.into_iter().collect())
}
