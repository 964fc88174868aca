//! Turns the lineage of a proof's stages into caveats, less what the manifest accepts.

use std::collections::{BTreeMap, BTreeSet};

use serde::ser::SerializeMap;
use serde::{Deserialize, Serialize, Serializer};

use super::lineage;
use crate::base::caveat::{CaveatKind, Concern};
use crate::base::error::Result;
use crate::base::ids::StageId;
use crate::base::pattern::escape;
use crate::base::text::some_of;
use crate::build::Builder;
use crate::build::stage::Stage;
use crate::config::compare::Comparison;
use crate::config::manifest::Manifest;
use crate::exec::action::Area;
use crate::exec::outside::spell;

/// What a proof leaves open.
///
/// In JSON it has three keys: `caveats` (the messages), `caveat_details` and `accepted`.
#[derive(Debug, Clone, Default)]
#[non_exhaustive]
pub struct Audit {
    /// None for a clean project.
    pub caveats: Vec<Caveat>,
    /// What would have been caveats, but for the manifest's `[[accept]]`.
    pub accepted: Vec<Accepted>,
}

/// Something that a verdict does not cover.
#[derive(Debug, Clone, Serialize)]
#[non_exhaustive]
pub struct Caveat {
    /// What it is about.
    pub kind: CaveatKind,
    /// What happened, to which files, and what to do.
    pub message: String,
    /// All of those files: sources by their path, a stage's as `$out/PATH`, and others absolute.
    pub files: Vec<String>,
    /// The lines for the manifest that would accept it, if it can be accepted.
    pub accept: Option<String>,
}

/// The files that one `[[accept]]` covered.
#[derive(Debug, Clone, Serialize, Deserialize)]
#[non_exhaustive]
pub struct Accepted {
    /// As a caveat would name them.
    pub files: Vec<String>,
    /// The manifest's reason.
    pub why: String,
}

impl Audit {
    /// The caveats, as sentences.
    pub fn messages(&self) -> Vec<String> {
        let caveats = self.caveats.iter();
        caveats.map(|caveat| caveat.message.clone()).collect()
    }

    pub(crate) fn passes(&self, strict: bool) -> bool {
        !strict || self.caveats.is_empty()
    }
}

impl Serialize for Audit {
    fn serialize<S: Serializer>(&self, serializer: S) -> Result<S::Ok, S::Error> {
        let mut map = serializer.serialize_map(None)?;
        map.serialize_entry("caveats", &self.messages())?;
        map.serialize_entry("caveat_details", &self.caveats)?;
        map.serialize_entry("accepted", &self.accepted)?;
        map.end()
    }
}

pub fn audit<'a>(builder: &Builder, stages: impl IntoIterator<Item = &'a Stage>) -> Result<Audit> {
    let stages: Vec<&Stage> = stages.into_iter().collect();
    let mut concerns = shared_outside(builder, &stages)?;
    for stage in &stages {
        let found = stage.lineage.concerns.iter();
        concerns.extend(found.filter(|found| counts(found.kind, &stage.id)).cloned());
    }
    let numbered = |number| {
        stages
            .iter()
            .find(|stage| stage.id == StageId::Number(number))
    };
    let manifest = &builder.project.manifest;
    if let Some(proven) = numbered(2) {
        let paths = proven.lineage.handed_down.iter();
        concerns.extend(paths.map(|path| of_stage(CaveatKind::HandedDown, path)));
        if let Some(last) = numbered(3) {
            concerns.extend(not_compared(manifest, proven, last)?);
        }
    }
    let accepted = take_accepted(manifest, &mut concerns)?;
    let mut groups: BTreeMap<(CaveatKind, &str), Vec<&Concern>> = BTreeMap::new();
    for concern in &concerns {
        let by = Some(concern.other.as_str()).filter(|_| concern.kind == CaveatKind::Translated);
        let group = groups.entry((concern.kind, by.unwrap_or_default()));
        group.or_default().push(concern);
    }
    let caveats = groups.values().map(|group| caveat_of(group));
    let caveats = caveats.chain(of_seeds(builder));
    Ok(Audit {
        caveats: caveats.chain(not_watched(&stages)).collect(),
        accepted,
    })
}

/// Stage 2 is what is proven, and stage 3 shows it at work. Stage 1 may owe anything to the seed.
fn counts(kind: CaveatKind, stage: &StageId) -> bool {
    match (kind, stage) {
        (CaveatKind::SharedOutside, _) | (_, StageId::Cross(_)) => true,
        (CaveatKind::NeedsOutside, stage) => *stage == StageId::Number(3),
        (_, stage) => *stage == StageId::Number(2),
    }
}

fn of_stage(kind: CaveatKind, path: &str) -> Concern {
    Concern::new(kind, &Area::Out.label(path), "")
}

/// The files of `proven` that built `last`, that `compare` leaves out, and that differ in the two.
pub fn not_compared(
    manifest: &Manifest,
    proven: &Stage,
    last: &Stage,
) -> Result<BTreeSet<Concern>> {
    let comparison = Comparison::new(manifest)?;
    let loaded = last.lineage.loaded.iter();
    Ok(loaded
        .filter(|path| !comparison.covers(path) && proven.files.get(path) != last.files.get(path))
        .map(|path| of_stage(CaveatKind::NotCompared, path))
        .collect())
}

/// The outside files that one stage wrote and another read, and those that stage 0 did both to.
fn shared_outside(builder: &Builder, stages: &[&Stage]) -> Result<BTreeSet<Concern>> {
    let mut concerns = BTreeSet::new();
    let mut written = BTreeSet::new();
    for stage in stages {
        written.extend(stage.lineage.written_outside.iter().cloned());
        if stage.id == StageId::Number(0) {
            let first = lineage::of_first(builder, stage)?;
            concerns.extend(first.concerns);
            written.extend(first.written_outside);
        }
    }
    if !written.is_empty() {
        let read = builder.outside_files(stages);
        let root = &builder.project.root;
        written.retain(|path| read.contains_key(&spell(path.as_ref(), root)));
        let paths = written.iter();
        concerns.extend(paths.map(|path| Concern::new(CaveatKind::SharedOutside, path, "")));
    }
    Ok(concerns)
}

pub fn take_accepted(
    manifest: &Manifest,
    concerns: &mut BTreeSet<Concern>,
) -> Result<Vec<Accepted>> {
    let mut accepted = Vec::new();
    for accept in &manifest.accept {
        let covers = accept.matcher(manifest)?;
        let mut files = BTreeSet::new();
        concerns.retain(|Concern { kind, file, other }| {
            let is_covered = covers(file) || (*kind == CaveatKind::StandIn && covers(other));
            files.extend(is_covered.then(|| file.clone()));
            !is_covered
        });
        accepted.extend((!files.is_empty()).then(|| Accepted {
            files: files.into_iter().collect(),
            why: accept.why.get_ref().clone(),
        }));
    }
    Ok(accepted)
}

fn caveat_of(group: &[&Concern]) -> Caveat {
    let Concern { kind, other, .. } = group[0];
    let files: BTreeSet<&String> = group.iter().map(|concern| &concern.file).collect();
    let list = some_of(&files);
    let others = group.iter().map(|concern| &concern.other);
    let others: BTreeSet<&String> = others.filter(|other| !other.is_empty()).collect();
    let (what, remedy) = match kind {
        CaveatKind::Translated => (
            format!("{other} translated {list} in place of $compiler"),
            "Make the build use \"$compiler\" there",
        ),
        CaveatKind::StandIn => (
            match others.is_empty() {
                true => {
                    format!("the build did not remake {list}, though it has a command for that")
                }
                false => format!(
                    "the build did not remake {list}, which stood in for {}",
                    some_of(others)
                ),
            },
            "Leave generated files out of `sources` with \"!\"",
        ),
        CaveatKind::Failed => (
            format!("the compiler failed on {list}, and the build went on"),
            "Make the build stop at an error",
        ),
        CaveatKind::Untraced => (
            format!(
                "a shell wrote {list}, and may have taken it from {} in place of $compiler",
                some_of(others)
            ),
            "Send the compiler's output straight to the file",
        ),
        CaveatKind::Prebuilt => (
            format!("{list} went into the stage as object code, not built from source"),
            "Leave old objects out of `sources` with \"!\"",
        ),
        CaveatKind::Unread => (
            format!("the build asked for {list} and never read it, so it used old generated code"),
            "Leave generated files out of `sources` with \"!\"",
        ),
        CaveatKind::HandedDown => (
            format!("every stage only copies {list}, which stage 0 handed down"),
            "Build it in [[stage]]",
        ),
        CaveatKind::NeedsOutside => (
            format!(
                "the compiler needs {list}, which no stage builds and the seed may have brought"
            ),
            "Make the compiler use what its own stage holds",
        ),
        CaveatKind::SharedOutside => (
            format!("steps both read and write {list}, so one build can affect the next"),
            "Keep such files in $TMPDIR",
        ),
        _ => (
            format!("the compiler loads {list}, which differs between stages and is not compared"),
            "Add it to `compare`",
        ),
    };
    let globs = files.iter().map(|file| toml::Value::from(escape(file)));
    Caveat {
        kind: *kind,
        message: format!("{what}. {remedy}, or list it under [[accept]]"),
        accept: Some(format!(
            "[[accept]]\nfiles = {}\nwhy = \"\"\n",
            toml::Value::Array(globs.collect())
        )),
        files: files.into_iter().cloned().collect(),
    }
}

fn of_seeds(builder: &Builder) -> impl Iterator<Item = Caveat> {
    builder.seed_chain().iter().take(1).flat_map(|link| {
        link.caveats.iter().map(move |caveat| Caveat {
            kind: CaveatKind::OfSeed,
            message: format!("in {link}: {caveat}"),
            files: Vec::new(),
            accept: None,
        })
    })
}

fn not_watched(stages: &[&Stage]) -> Option<Caveat> {
    let actions = || stages.iter().flat_map(|stage| &stage.actions);
    let unwatched = || actions().filter(|finished| finished.result.watched.is_none());
    let first = unwatched().next()?;
    let which = match unwatched().count() {
        all if all == actions().count() => "the steps were".to_owned(),
        1 => format!("{} was", first.action.id()),
        count => format!("{} and {} more were", first.action.id(), count - 1),
    };
    let reason = first
        .result
        .not_watched
        .as_deref()
        .unwrap_or("no reason is known");
    Some(Caveat {
        kind: CaveatKind::NotWatched,
        message: format!(
            "{which} not watched ({reason}). So it is unchecked how much $compiler built, whether \
             old objects or the seed stood in, and whether outside files that `tools` does not name \
             have changed. For a full proof, run where steps can be watched"
        ),
        files: Vec::new(),
        accept: None,
    })
}
