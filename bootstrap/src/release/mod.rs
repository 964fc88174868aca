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
mod missed_git;
mod origin;
mod other_tools;
mod package;
mod prefix;
mod provenance;
mod receipt;
mod record;
mod resource;
mod runnable;
pub mod signing;
mod system_files;
pub mod verify;
pub mod verify_signed;

use std::collections::BTreeSet;
use std::path::PathBuf;

use serde::Serialize;

use crate::base::digest::Digest;
use crate::base::error::{Error, IoContext, Result};
use crate::base::event::StageReport;
use crate::base::tree::Entry;
use crate::build::Builder;
use crate::build::stage::Stage;
use crate::check::audit::{Audit, audit};
use crate::check::proof::Proof;
use crate::check::proof::bootstrap;
use crate::check::proof::cross_build;
use crate::check::proof::test;
use crate::config::manifest::Dist;
use crate::config::options::RemoteUse;
use crate::config::own_files::{DIST_FOLDER, SUMS_FILE, SUMS_SIGNATURE};
use crate::diff;
use crate::sys::host::host_triple;
use checkout::Checkout;
pub use checkout::{Revision, revision};
use draft::Draft;
use missed_git::note_missed_git;
use package::Package;
use provenance::Provenance;
use signing::envelope::Envelope;
use signing::keys::SigningKey;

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
    /// Signs the checksums and the provenance.
    pub signing_key: Option<SigningKey>,
}

/// The outcome of work that only a proven compiler is fit for.
#[derive(Debug, Clone)]
pub enum Delivery<T> {
    /// The fixpoint holds, and the work is done.
    Done(T),
    /// Stages 2 and 3 differ, or `strict` is set and there is a caveat. Nothing was written.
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
    /// The fingerprint of the key that signed it.
    pub signer: Option<String>,
    /// If so, the signature of `checksums`, and the signed `provenance`.
    pub signatures: Vec<PathBuf>,
    /// Whether the tree differed from its commit.
    pub dirty: bool,
    /// The stages that it came from.
    pub stages: Vec<StageReport>,
    /// The steps that looked for `.git`, which no step can see.
    pub missed_git: Vec<String>,
    /// What the proof leaves open.
    #[serde(flatten)]
    pub audit: Audit,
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
    if builder.options.remote != RemoteUse::Releases {
        builder.options.refuse_remote("a release")?;
    }
    builder.trusting_only_watched(|| release(builder, request))
}

fn release(builder: &Builder, request: &ReleaseRequest) -> Result<Delivery<Release>> {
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
    let audit = audit(builder, &stages)?;
    if !audit.passes(builder.options.strict) {
        return Ok(Delivery::Unproven(Proof { audit, ..proof }));
    }
    let crosses = stages.iter().filter(|stage| stage.id.target().is_some());
    let missed_git = note_missed_git(builder, crosses.chain([proven]))?;
    packages.push(Package::of_source(builder, &checkout)?);
    let key = request.signing_key.as_ref();
    key.map_or(Ok(()), |key| refuse_to_release(key, &packages))?;
    write_release(
        builder, &packages, &checkout, &stages, audit, missed_git, key,
    )
    .map(Delivery::Done)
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
    audit: Audit,
    missed_git: Vec<String>,
    key: Option<&SigningKey>,
) -> Result<Release> {
    let draft = Draft::new(builder)?;
    let write = |package: &Package| {
        builder.options.cancel.check()?;
        archive::write(package, checkout.time, &draft.path)
    };
    let archives = packages.iter().map(write).collect::<Result<Vec<_>>>()?;
    let release = release_name(builder)?;
    let line = |archive: &Artifact| format!("{}  {}\n", archive.digest, archive.name);
    let sums: String = archives.iter().map(line).collect();
    draft.write(SUMS_FILE, sums.as_bytes())?;
    let mut provenance = Provenance::new(builder, checkout, stages, &audit, &archives)?;
    let signatures = [SUMS_SIGNATURE.to_owned(), signing::bundle_name(&release)];
    if let Some(key) = key {
        let signature = key.sign_file(sums.as_bytes())?;
        provenance.add_byproduct(SUMS_SIGNATURE, signature.as_bytes());
        draft.write(&signatures[0], signature.as_bytes())?;
        draft.write(
            &signatures[1],
            Envelope::seal(&provenance.to_json(), key)?.as_bytes(),
        )?;
    }
    let provenance_name = provenance::file_name(&release);
    draft.write(&provenance_name, &provenance.to_json())?;
    let folder = draft.publish(checkout, &signatures)?;
    let signatures = signatures.iter().filter(|_| key.is_some());
    Ok(Release {
        checksums: folder.join(SUMS_FILE),
        provenance: folder.join(provenance_name),
        signer: key.map(SigningKey::fingerprint),
        signatures: signatures.map(|name| folder.join(name)).collect(),
        folder,
        archives,
        dirty: checkout.is_dirty(),
        stages: stages.iter().map(Stage::report).collect(),
        missed_git,
        audit,
    })
}

fn refuse_to_release(key: &SigningKey, packages: &[Package]) -> Result<()> {
    match packages
        .iter()
        .find_map(|package| package.path_of(key.file()))
    {
        None => Ok(()),
        Some(path) => Err(Error::usage(format!(
            "nothing was released, since `{path}` is the private key, and would be in an archive"
        ))
        .help("keep the key outside the project's folder")),
    }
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
