//! Turns a proven compiler into release archives, or installs it.
//!
//! An archive's bytes follow from its files and one time, so that anyone can make them again.

mod archive;
mod changes;
mod checkout;
mod commit;
mod draft;
mod git;
pub mod install;
mod other_tools;
mod package;
mod prefix;
mod provenance;
mod receipt;
mod record;
mod runnable;
pub mod verify;

use std::collections::BTreeSet;
use std::path::PathBuf;

use serde::Serialize;

use crate::base::digest::Digest;
use crate::base::error::{Error, IoContext, Result};
use crate::base::event::StageReport;
use crate::base::tree::Entry;
use crate::build::Builder;
use crate::build::stage::Stage;
use crate::check::proof::Proof;
use crate::check::proof::bootstrap;
use crate::check::proof::cross_build;
use crate::check::proof::test;
use crate::config::manifest::Dist;
use crate::config::own_files::{DIST_FOLDER, SUMS_FILE};
use crate::diff;
use crate::sys::host::host_triple;
use checkout::Checkout;
use draft::Draft;
use package::Package;
use provenance::Provenance;

/// How many files an error names.
const MOST_LISTED: usize = 10;

/// What [`crate::Session::dist`] is asked for.
#[derive(Debug, Clone, Default)]
#[non_exhaustive]
pub struct ReleaseRequest {
    /// The targets; if none, those of the settings, else those of `[dist]`, else this machine.
    pub targets: Vec<String>,
    /// Releases even a tree that differs from its commit.
    pub allow_dirty: bool,
}

/// The outcome of work that only a proven compiler is fit for.
#[derive(Debug, Clone)]
pub enum Delivery<T> {
    /// The fixpoint holds, and the work is done.
    Done(T),
    /// Stages 2 and 3 differ, and nothing was written.
    Unproven(Proof),
}

/// A release, as it lies in `dist/`.
#[derive(Debug, Clone, Serialize)]
#[non_exhaustive]
pub struct Release {
    /// The folder that holds it.
    pub folder: PathBuf,
    /// One archive for each target, then the source archive.
    pub archives: Vec<Artifact>,
    /// The file that lists the archives' digests.
    pub checksums: PathBuf,
    /// The in-toto statement.
    pub provenance: PathBuf,
    /// Whether the tree differed from its commit.
    pub dirty: bool,
    /// The stages that it came from.
    pub stages: Vec<StageReport>,
}

/// One archive of a release.
#[derive(Debug, Clone, Serialize)]
#[non_exhaustive]
pub struct Artifact {
    /// Its file name.
    pub name: String,
    /// Its target; the source archive has none.
    pub target: Option<String>,
    /// Its SHA-256.
    pub digest: Digest,
    /// Its length in bytes.
    pub size: u64,
}

/// Proves the fixpoint, runs the tests, cross-builds, and writes the release to `dist/`.
pub fn dist(builder: &Builder, request: &ReleaseRequest) -> Result<Delivery<Release>> {
    let targets = release_targets(builder, request)?;
    let checkout = Checkout::read(builder, &targets)?;
    if !request.allow_dirty {
        checkout.refuse_changes()?;
    }
    let proof = bootstrap(builder)?;
    let Some(proven) = proof.proven() else {
        return Ok(Delivery::Unproven(proof));
    };
    let mut stages = proof.stages.clone();
    stages.extend(test(builder, proven)?);
    let mut packages = Vec::new();
    for target in &targets {
        let stage = stage_for(builder, &proof, target)?;
        packages.push(Package::for_target(builder, &stage, target)?);
        stages.extend(stage.id.target().is_some().then_some(stage));
    }
    packages.push(Package::of_source(builder, &checkout)?);
    write_release(builder, &packages, &checkout, &stages).map(Delivery::Done)
}

fn dist_table(builder: &Builder) -> Result<&Dist> {
    builder.project.manifest.dist.as_ref().ok_or_else(|| {
        Error::usage("the manifest has no [dist] table")
            .help("add one, with the release's `version` and the `files` to take from $out")
    })
}

/// `NAME-VERSION`, with which the names of a release's files start.
fn release_name(builder: &Builder) -> Result<String> {
    let manifest = &builder.project.manifest;
    let parts = [&manifest.name, &dist_table(builder)?.version];
    let is_plain = |letter: char| letter.is_alphanumeric() || "-_.+~".contains(letter);
    for part in parts {
        let text = part.get_ref();
        if !text.starts_with(char::is_alphanumeric) || !text.chars().all(is_plain) {
            let error = Error::usage(format!("`{text}` cannot be part of an archive's name"))
                .help("use letters, digits and `-_.+~`, and start with a letter or digit");
            return Err(manifest.blame(part)(error));
        }
    }
    Ok(parts.map(|part| part.get_ref().as_str()).join("-"))
}

fn release_targets(builder: &Builder, request: &ReleaseRequest) -> Result<BTreeSet<String>> {
    let choices = [
        &request.targets,
        &builder.options.settings.targets,
        &dist_table(builder)?.targets,
        &vec![host_triple()],
    ];
    let mut targets: BTreeSet<String> = choices
        .into_iter()
        .find(|targets| !targets.is_empty())
        .into_iter()
        .flatten()
        .cloned()
        .collect();
    // An archive left from an earlier run would lie beside sums and provenance that leave it out.
    let folder = builder.project.root.join(DIST_FOLDER);
    let earlier = Provenance::beside(&folder, &release_name(builder)?)
        .ok()
        .flatten();
    for (file, target) in earlier.iter().flat_map(Provenance::archives) {
        if folder.join(file).exists() && targets.insert(target.to_owned()) {
            builder.reporter.note(format!(
                "{DIST_FOLDER}/ holds {file}, so that is made again too"
            ));
        }
    }
    Ok(targets)
}

/// The proven stage for this machine, or a cross build by it.
fn stage_for(builder: &Builder, proof: &Proof, target: &str) -> Result<Stage> {
    let proven = proof
        .proven()
        .ok_or_else(|| Error::usage(proof.complaint()))?;
    if target != host_triple() {
        let stage = cross_build(builder, proven, target)?;
        refuse_host_compiler(&stage, proven)?;
        return Ok(stage);
    }
    check_repeats(builder, proof, proven, &[]).map(|()| proven.clone())
}

/// `compare` may leave files out, and none may be delivered that failed to repeat, but the `excused`.
fn check_repeats(
    builder: &Builder,
    proof: &Proof,
    proven: &Stage,
    excused: &[String],
) -> Result<()> {
    let released = package::stage_files(builder, proven)?;
    let rebuilt = proof.stages.last().map(|stage| &stage.files);
    let differs = |(path, entry): &(&String, &Entry)| {
        rebuilt.and_then(|files| files.get(path)) != Some(entry) && !excused.contains(path)
    };
    let Some((path, _)) = released.iter().find(differs) else {
        return Ok(());
    };
    Err(Error::usage(format!(
        "`{path}` is to be released, but differs between stages 2 and 3"
    ))
    .help("make it reproducible, or leave it out of `files` under [dist]"))
}

fn write_release(
    builder: &Builder,
    packages: &[Package],
    checkout: &Checkout,
    stages: &[Stage],
) -> Result<Release> {
    let draft = Draft::new(builder)?;
    let write = |package: &Package| {
        builder.options.cancel.check()?;
        archive::write(package, checkout.time, &draft.path)
    };
    let archives = packages.iter().map(write).collect::<Result<Vec<_>>>()?;
    let provenance = provenance::file_name(&release_name(builder)?);
    let statement = Provenance::new(builder, checkout, stages, &archives)?.to_json();
    let line = |archive: &Artifact| format!("{}  {}\n", archive.digest, archive.name);
    let sums: String = archives.iter().map(line).collect();
    draft.write(&provenance, &statement)?;
    draft.write(SUMS_FILE, sums.as_bytes())?;
    let folder = draft.publish(checkout)?;
    Ok(Release {
        checksums: folder.join(SUMS_FILE),
        provenance: folder.join(provenance),
        folder,
        archives,
        dirty: checkout.is_dirty(),
        stages: stages.iter().map(Stage::report).collect(),
    })
}

/// Steps that never read `$target` build this machine's compiler under any name.
fn refuse_host_compiler(cross: &Stage, proven: &Stage) -> Result<()> {
    let compiler = cross.folder.join(&cross.compiler);
    if cross.compiler_entry() == proven.compiler_entry()
        && diff::is_machine_code(&compiler).cannot("read", &compiler)?
    {
        return Err(Error::usage(format!(
            "{} gave the same program as stage 2, which is for {}",
            cross.id,
            host_triple()
        ))
        .help("make the [[stage]] steps build for `$target`"));
    }
    Ok(())
}

fn listed(items: impl Iterator<Item = String>) -> String {
    let mut items: Vec<String> = items.take(MOST_LISTED + 1).collect();
    if let Some(one_too_many) = items.get_mut(MOST_LISTED) {
        "...".clone_into(one_too_many);
    }
    items.join(", ")
}
