//! Makes one archive of a release again, and compares the two.

use std::collections::BTreeSet;
use std::fs::{self, File};
use std::io;
use std::path::Path;

use super::archive;
use super::checkout::Checkout;
use super::departures::departures;
use super::package::{Package, SOURCE};
use super::provenance::Provenance;
use crate::diff;
use crate::digest::Digest;
use crate::error::{Error, IoContext, Result};
use crate::evidence::Evidence;
use crate::files;
use crate::scan::scan;
use crate::session::Session;
use crate::stage::Stage;
use crate::tree::Tree;
use crate::verify::{COMMAND, MISMATCH_ADVICE, Verification, VerifyVerdict, programs, seed_caveat};

const EXTENSIONS: [&str; 2] = [".tar.gz", ".zip"];

/// The archive under test, and what its provenance says.
struct Given<'a> {
    path: &'a Path,
    digest: Digest,
    /// Empty if it cannot be unpacked.
    files: Tree,
    /// `None` for the source archive.
    target: Option<String>,
    provenance: Option<Provenance>,
}

impl Session {
    /// Whether `file` is for [`Session::verify_archive`] rather than [`Session::verify`].
    pub fn is_release_archive(&self, file: &Path) -> bool {
        let name = file.to_string_lossy();
        // A compiler can be an archive itself, as a jar is.
        let is_packed_release =
            || diff::is_archive(file).unwrap_or(false) && Given::read(self, file).is_ok();
        file.is_file()
            && (EXTENSIONS.iter().any(|extension| name.ends_with(extension)) || is_packed_release())
    }

    /// Rebuilds an archive of a release from stage 0, and compares the bytes. The session must have
    /// been opened with `no_cache`.
    ///
    /// Tools other than the provenance's are an error, since a difference would then prove nothing.
    /// With `any_tools`, they are one only if there is a difference.
    pub fn verify_archive(&self, file: &Path, any_tools: bool) -> Result<Verification> {
        let given = Given::read(self, file)?;
        let departures = match (&given.provenance, &given.target) {
            (Some(provenance), Some(target)) => departures(self, provenance, target)?,
            _ => Vec::new(),
        };
        if !any_tools {
            refuse(
                &departures,
                "use the same ones; or pass --any-tools to see whether these give the same archive",
            )?;
        }
        let mut checkout = Checkout::read(self, &BTreeSet::from_iter(given.target.clone()))?;
        if let Some(provenance) = &given.provenance {
            checkout.time = provenance.parameters().source_date_epoch;
        }
        let (package, stages) = match &given.target {
            None => (Package::of_source(self, &checkout)?, Vec::new()),
            Some(target) => {
                let proof = self.rebuild_independently(file, &programs(&given.files))?;
                if proof.proven().is_none() {
                    let unchecked =
                        self.verified(file, given.digest, proof.stages[2].digest, &proof.stages);
                    return self.without_fixpoint(unchecked, &proof);
                }
                let stage = self.stage_for(&proof, target)?;
                let package = Package::for_target(self, &stage, target)?;
                let cross = stage.id.target().is_some().then_some(stage);
                (
                    package,
                    proof
                        .stages
                        .into_iter()
                        .chain(cross)
                        .collect::<Vec<Stage>>(),
                )
            }
        };
        let folder = self.project().state_folder().join("rebuilt");
        files::remove(&folder)?;
        files::create_folder(&folder)?;
        let built = archive::write(&package, checkout.time, &folder)?;
        let verification = self.verified(file, given.digest, built.digest, &stages);
        if given.digest == built.digest {
            let dirty = checkout
                .is_dirty()
                .then(|| "it matches this tree, which differs from its commit".to_owned());
            let caveats = seed_caveat(&stages).into_iter().chain(dirty).collect();
            return Ok(Verification {
                caveats,
                ..verification
            });
        }
        refuse(
            &departures,
            "the archive differs, but that proves nothing: use the same ones",
        )?;
        Ok(Verification {
            verdict: VerifyVerdict::Mismatch,
            summary: format!("{} is not what the sources produce", file.display()),
            next_step: Some(MISMATCH_ADVICE.to_owned()),
            caveats: given.excuses(self, &checkout),
            evidence: Some(self.archive_evidence(file, &folder.join(&built.name))?),
            ..verification
        })
    }

    fn archive_evidence(&self, given: &Path, built: &Path) -> Result<Evidence> {
        self.discard_evidence(COMMAND)?;
        let folder = self.evidence_folder(COMMAND);
        for (side, archive) in [("given", given), ("built", built)] {
            let copy = folder
                .join(side)
                .join(archive.file_name().unwrap_or_default());
            files::create_parent(&copy)?;
            fs::copy(archive, &copy).cannot("write", &copy)?;
        }
        Evidence::explain(folder, [given, built], ["given", "built"])
    }
}

fn refuse(departures: &[String], help: &str) -> Result<()> {
    if departures.is_empty() {
        return Ok(());
    }
    let list = departures.join("\n  ");
    Err(Error::usage(format!(
        "the tools here are not the ones in the archive's provenance:\n  {list}"
    ))
    .help(help))
}

impl<'a> Given<'a> {
    fn read(session: &Session, path: &'a Path) -> Result<Given<'a>> {
        let release = session.release_name()?;
        let digest = File::open(path)
            .and_then(|file| Digest::of_copy(file, io::sink()))
            .cannot("read", path)?;
        let unpacked = tempfile::tempdir().cannot("unpack", path)?;
        // A damaged archive is no error: it is one that differs.
        let files = diff::unpack(path, unpacked.path())
            .ok()
            .and_then(|()| scan(unpacked.path(), &session.hasher).ok());
        let files = files.unwrap_or_default();
        Ok(Given {
            path,
            digest,
            target: target_of(path, &files, &release)?,
            files,
            provenance: Provenance::beside(path.parent().unwrap_or(path), &release)?,
        })
    }

    /// What could explain a difference, short of tampering.
    fn excuses(&self, session: &Session, checkout: &Checkout) -> Vec<String> {
        let mut excuses = Vec::from_iter(
            checkout
                .is_dirty()
                .then(|| "the tree here differs from its commit".to_owned()),
        );
        let Some(provenance) = &self.provenance else {
            excuses.push(format!(
                "no provenance lies beside {}, so its tools and its time are unknown",
                self.path.display()
            ));
            return excuses;
        };
        if provenance.sources() != Some(session.sources().digest()) {
            excuses.push("the provenance names other sources than these".to_owned());
        }
        if provenance.parameters().dirty {
            excuses
                .push("the provenance says that the release was made from a dirty tree".to_owned());
        }
        let build_root = &provenance.machine().build_root;
        if *build_root != session.surroundings().build_root {
            excuses.push(format!(
                "the release was built under {}; if files embed that, pass it as --build-root",
                build_root.display()
            ));
        }
        excuses
    }
}

/// The target that the archive's name claims or, if it was renamed, that of the folder in it.
fn target_of(archive: &Path, files: &Tree, release: &str) -> Result<Option<String>> {
    let name = archive.file_name().unwrap_or_default().to_string_lossy();
    let stem = EXTENSIONS
        .iter()
        .find_map(|extension| name.strip_suffix(extension));
    let top = files
        .iter()
        .next()
        .and_then(|(path, _)| path.split('/').next());
    let parse = |text: &str| match text.strip_prefix(release)? {
        "" => Some(None),
        rest => {
            let target = rest
                .strip_prefix('-')
                .filter(|target| !target.contains([' ', '(']))?;
            Some((target != SOURCE).then(|| target.to_owned()))
        }
    };
    stem.and_then(parse).or_else(|| parse(top?)).ok_or_else(|| {
        Error::usage(format!(
            "{} is not an archive of {release}",
            archive.display()
        ))
        .help("check out the source of its version; `bootlace diff` compares any two archives")
    })
}
