//! Makes one archive of a release again, and compares the two.

use std::collections::BTreeSet;
use std::fs::File;
use std::io;
use std::path::{Path, PathBuf};

use serde::Serialize;

use super::checkout::Checkout;
use super::package::{Package, SOURCE, stage_id};
use super::provenance::Provenance;
use super::{Artifact, archive, host_triple};
use crate::diff::{self, Diff};
use crate::digest::Digest;
use crate::error::{Error, IoContext, Result};
use crate::files;
use crate::proof::Proof;
use crate::session::Session;
use crate::stage::StageId;

/// A release archive that is about to be compared with what the source gives.
pub struct ArchiveCheck<'a> {
    session: &'a Session,
    archive: PathBuf,
    /// `None` for the source archive.
    target: Option<String>,
    provenance: Option<Provenance>,
    /// How this machine differs from the one in the provenance.
    departures: Vec<String>,
}

/// Whether an archive is what the source gives.
#[derive(Debug, Clone, Serialize)]
#[non_exhaustive]
pub struct ArchiveVerdict {
    /// Whether the two archives have the same bytes.
    pub matches: bool,
    /// The SHA-256 of the given archive.
    pub given: Digest,
    /// The archive that the source gives.
    pub rebuilt: Artifact,
    /// How the given archive (left) differs from that one.
    pub diff: Diff,
    /// What may explain a difference.
    pub notes: Vec<String>,
}

impl<'a> ArchiveCheck<'a> {
    /// Reads the provenance beside `archive`. Tools or variables other than its are an error, since a
    /// difference would then prove nothing; with `any_tools`, only if the archives do differ.
    pub fn open(session: &'a Session, archive: &Path, any_tools: bool) -> Result<ArchiveCheck<'a>> {
        let release = session.release_name()?;
        let target = target_of(archive, &release)?;
        let provenance = Provenance::beside(archive.parent().unwrap_or(archive), &release)?;
        let departures = match (&provenance, &target) {
            (Some(provenance), Some(target)) => departures(session, provenance, target)?,
            _ => Vec::new(),
        };
        let check = ArchiveCheck {
            session,
            archive: archive.to_owned(),
            target,
            provenance,
            departures,
        };
        if !any_tools {
            check.refuse_departures(
                "use the same ones; or pass --any-tools to see whether these give the same archive",
            )?;
        }
        Ok(check)
    }

    /// False for the source archive, which is compared with the tree itself.
    pub fn needs_proof(&self) -> bool {
        self.target.is_some()
    }

    /// Packs the compiler that `proof` proves, cross-building it if need be, and compares.
    pub fn compare(&self, proof: Option<&Proof>) -> Result<ArchiveVerdict> {
        let session = self.session;
        let mut checkout = Checkout::read(session, &BTreeSet::from_iter(self.target.clone()))?;
        if let Some(provenance) = &self.provenance {
            checkout.time = provenance.parameters().source_date_epoch;
        }
        let package = match (&self.target, proof) {
            (Some(target), Some(proof)) => {
                Package::for_target(session, &session.stage_for(proof, target)?, target)?
            }
            (Some(_), None) => {
                return Err(Error::usage(
                    "an archive of a compiler can only be compared with a proven one",
                ));
            }
            (None, _) => Package::of_source(session, &checkout)?,
        };
        let folder = session.project().state_folder().join("rebuilt");
        files::remove(&folder)?;
        files::create_folder(&folder)?;
        let rebuilt = archive::write(&package, checkout.time, &folder)?;
        let given = File::open(&self.archive).and_then(|file| Digest::of_copy(file, io::sink()));
        let given = given.cannot("read", &self.archive)?;
        let matches = given == rebuilt.digest;
        if !matches {
            self.refuse_departures(
                "the archive differs, but that proves nothing: use the same ones",
            )?;
        }
        let diff = diff::compare(&self.archive, &folder.join(&rebuilt.name))
            .cannot("compare", &self.archive)?;
        let notes = if matches {
            Vec::new()
        } else {
            self.explanations(&checkout)
        };
        Ok(ArchiveVerdict {
            matches,
            given,
            rebuilt,
            diff,
            notes,
        })
    }

    fn refuse_departures(&self, help: &str) -> Result<()> {
        if self.departures.is_empty() {
            return Ok(());
        }
        let list = self.departures.join("\n  ");
        Err(Error::usage(format!(
            "the tools here are not the ones in the archive's provenance:\n  {list}"
        ))
        .help(help))
    }

    fn explanations(&self, checkout: &Checkout) -> Vec<String> {
        let mut notes = Vec::new();
        notes.extend(
            checkout
                .is_dirty()
                .then(|| "the tree here differs from its commit".to_owned()),
        );
        let Some(provenance) = &self.provenance else {
            notes.push(
                "no provenance lies beside the archive, so its tools and its time are unknown"
                    .to_owned(),
            );
            return notes;
        };
        if provenance.sources() != Some(self.session.sources().digest()) {
            notes.push("the provenance names other sources than these".to_owned());
        }
        if provenance.parameters().dirty {
            notes
                .push("the provenance says that the release was made from a dirty tree".to_owned());
        }
        let build_root = &provenance.machine().build_root;
        if *build_root != self.session.surroundings().build_root {
            notes.push(format!(
                "the release was built under {}; if files embed that, pass it as --build-root",
                build_root.display()
            ));
        }
        notes
    }
}

/// The target in the archive's name or, if it was renamed, in the name of the folder that it holds.
fn target_of(archive: &Path, release: &str) -> Result<Option<String>> {
    let name = archive.file_name().unwrap_or_default().to_string_lossy();
    let stem = name.strip_suffix(".tar.gz").or(name.strip_suffix(".zip"));
    let parse = |stem: &str| match stem.strip_prefix(release)? {
        "" => Some(None),
        rest => rest
            .strip_prefix('-')
            .map(|target| (target != SOURCE).then(|| target.to_owned())),
    };
    top_folder(archive)
        .as_deref()
        .and_then(parse)
        .or_else(|| parse(stem?))
        .ok_or_else(|| {
            Error::usage(format!(
                "{} is not an archive of {release}",
                archive.display()
            ))
            .help("check out the source of its version; `bootlace diff` compares any two archives")
        })
}

fn top_folder(archive: &Path) -> Option<String> {
    let folder = tempfile::tempdir().ok()?;
    diff::unpack(archive, folder.path()).ok()?;
    let names = folder
        .path()
        .read_dir()
        .ok()?
        .flatten()
        .map(|entry| entry.file_name());
    names.min()?.into_string().ok()
}

/// Only the stages from the fixpoint on count: starting from another seed is the point of verifying.
fn departures(session: &Session, provenance: &Provenance, target: &str) -> Result<Vec<String>> {
    let host = &provenance.machine().host;
    if *host != host_triple() {
        return Ok(vec![format!(
            "the release was built on {host}, and this is {}",
            host_triple()
        )]);
    }
    let mut found = BTreeSet::new();
    for stage in [StageId::Number(2), stage_id(target)] {
        let Some(recorded) = provenance.parameters().variables.get(&stage.folder_name()) else {
            continue;
        };
        for (name, here) in session.declared_variables(&stage)? {
            if let Some(there) = recorded.get(&name).filter(|there| **there != here) {
                found.insert(format!(
                    "the variable `{name}` was `{there}`, and is `{here}` here"
                ));
            }
        }
        let here = session.tools(&stage)?.concat();
        for tool in provenance
            .tools_of(&stage)
            .filter(|tool| !here.iter().any(|own| Some(own.digest) == tool.sha256()))
        {
            let there = tool
                .sha256()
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
