//! Whether the signatures beside an archive are those of the keys that the user trusts.

use std::fs;
use std::io::ErrorKind;
use std::path::{Path, PathBuf};

use serde::Serialize;

use super::envelope::Envelope;
use super::keys::PublicKey;
use super::rebuilder::folder_of;
use super::{BUNDLE_ENDING, bundle_name};
use crate::base::digest::Digest;
use crate::base::error::{Error, IoContext, Result};
use crate::base::files;
use crate::config::own_files::{SUMS_FILE, SUMS_SIGNATURE};
use crate::release::provenance::{self, Provenance};

/// A signature that was checked, and holds.
#[derive(Debug, Clone, Serialize)]
#[non_exhaustive]
pub struct Signature {
    /// What it says of its owner.
    pub role: SignerRole,
    /// The key's fingerprint, as `ssh-keygen -l` prints it.
    pub key: String,
    /// The comment in the public key's file.
    pub comment: String,
    /// The file that holds the signed provenance.
    pub file: PathBuf,
    /// Whether that says that its tree differed from the commit.
    pub dirty: bool,
}

/// What a [`Signature`] says of its owner.
#[derive(Debug, Clone, Copy, PartialEq, Eq, Serialize)]
#[serde(rename_all = "kebab-case")]
#[non_exhaustive]
pub enum SignerRole {
    /// They made the release.
    Signer,
    /// They rebuilt the archive, and got the same bytes.
    Rebuilder,
}

pub enum Failure {
    /// The answer is no, for this reason.
    Wrong(String),
    /// There is no answer.
    Error(Error),
}

impl From<Error> for Failure {
    fn from(error: Error) -> Failure {
        Failure::Error(error)
    }
}

/// An archive, and the folder that holds its signatures.
pub struct Signed<'a> {
    pub archive: &'a Path,
    pub digest: Digest,
    /// `NAME-VERSION`
    pub release: &'a str,
}

impl Signed<'_> {
    /// Each file of keys stands for one person, any of whose keys will do.
    pub fn check(
        &self,
        signer: Option<&Path>,
        rebuilders: &[PathBuf],
    ) -> Result<Vec<Signature>, Failure> {
        let read = |file| PublicKey::read_all(file).map(|keys| (file, keys));
        let signer = signer.map(read).transpose()?;
        let rebuilders = rebuilders
            .iter()
            .map(|file| read(file))
            .collect::<Result<Vec<_>>>()?;
        let of_release = signer.iter().map(|(file, keys)| self.by_signer(file, keys));
        let of_rebuilds = rebuilders
            .iter()
            .map(|(file, keys)| self.by_rebuilder(file, keys));
        of_release.chain(of_rebuilds).collect()
    }

    /// The files with a signed statement about the archive, other than those of `checked`.
    pub fn unchecked(&self, checked: &[Signature]) -> Vec<PathBuf> {
        let is_about_archive = |envelope: Envelope| {
            (envelope.statement()).is_some_and(|statement| self.described_by(&statement).is_some())
        };
        let is_unchecked = |file: &PathBuf| {
            checked.iter().all(|signature| signature.file != *file)
                && fs::read(file)
                    .is_ok_and(|bundle| Envelope::all_in(&bundle).any(is_about_archive))
        };
        self.bundles().filter(is_unchecked).collect()
    }

    fn by_signer(&self, key_file: &Path, keys: &[PublicKey]) -> Result<Signature, Failure> {
        let (sums_file, sums, key) = self.signed_sums(key_file, keys)?;
        let listed = String::from_utf8_lossy(&sums);
        let listed = listed.lines().filter_map(|line| {
            let (digest, name) = line.split_once("  ")?;
            Some((name, digest.parse().ok()?))
        });
        if !self.is_among(listed) {
            let (archive, sums) = (self.archive.display(), sums_file.display());
            return Err(Failure::Wrong(format!(
                "{archive} is not the file that was signed: {sums} does not list it with this digest"
            )));
        }
        let (file, bundle) = self.read(&bundle_name(self.release))?;
        let (plain_file, plain) = self.read(&provenance::file_name(self.release))?;
        let mut signed = Envelope::all_in(&bundle)
            .filter_map(|envelope| envelope.statement_by(key))
            .peekable();
        let (shown, plain_shown) = (file.display(), plain_file.display());
        let objection = if signed.peek().is_none() {
            format!("{shown} holds no sound signature by {}", key_file.display())
        } else if !signed.any(|statement| statement == plain) {
            format!("{plain_shown} is not the provenance that was signed in {shown}")
        } else if let Some(found) = self
            .described_by(&plain)
            .filter(|found| !found.is_rebuild())
        {
            return Ok(signature(SignerRole::Signer, key, file, &found));
        } else {
            Provenance::parse(&plain)?;
            format!(
                "the provenance in {shown} is not that of {}",
                self.archive.display()
            )
        };
        Err(Failure::Wrong(objection))
    }

    /// The list of checksums, and the one of `keys` that signed it.
    fn signed_sums<'k>(
        &self,
        key_file: &Path,
        keys: &'k [PublicKey],
    ) -> Result<(PathBuf, Vec<u8>, &'k PublicKey), Failure> {
        let (signature_file, signature) = self.read(SUMS_SIGNATURE)?;
        let (file, sums) = self.read(SUMS_FILE)?;
        let Some(maker) = PublicKey::of_file_signature(&sums, &signature) else {
            return Err(Failure::Wrong(format!(
                "{} is no signature of {}: one of the two was changed",
                signature_file.display(),
                file.display()
            )));
        };
        let maker = maker.fingerprint();
        match keys.iter().find(|key| key.fingerprint() == maker) {
            Some(key) => Ok((file, sums, key)),
            None => Err(Failure::Wrong(format!(
                "the release is signed by {maker}, which is not a key in {}",
                key_file.display()
            ))),
        }
    }

    fn by_rebuilder(&self, key_file: &Path, keys: &[PublicKey]) -> Result<Signature, Failure> {
        for file in self.bundles() {
            for envelope in Envelope::all_in(&fs::read(&file).cannot("read", &file)?) {
                for key in keys {
                    if let Some(statement) = envelope.statement_by(key)
                        && let Some(provenance) = self.described_by(&statement)
                        && provenance.is_rebuild()
                    {
                        return Ok(signature(SignerRole::Rebuilder, key, file, &provenance));
                    }
                }
            }
        }
        Err(Failure::Wrong(format!(
            "no file beside {} holds the signed word of {} that a rebuild gave these bytes",
            self.archive.display(),
            key_file.display()
        )))
    }

    fn described_by(&self, statement: &[u8]) -> Option<Provenance> {
        Provenance::parse(statement).ok().filter(|provenance| {
            let subjects = provenance.subjects();
            self.is_among(subjects.filter_map(|file| Some((&*file.name, file.digest()?))))
        })
    }

    /// A download may have been renamed, but not to the name of another archive of the release.
    fn is_among<'n>(&self, files: impl Iterator<Item = (&'n str, Digest)>) -> bool {
        let start = format!("{}-", self.release);
        let files: Vec<_> = files.filter(|(name, _)| name.starts_with(&start)).collect();
        let own_name = self.archive.file_name().unwrap_or_default();
        match files.iter().find(|(name, _)| own_name == *name) {
            Some((_, digest)) => *digest == self.digest,
            None => files.iter().any(|(_, digest)| *digest == self.digest),
        }
    }

    fn bundles(&self) -> impl Iterator<Item = PathBuf> {
        let names = files::names_in(folder_of(self.archive)).into_iter();
        names
            .filter(|name| name.ends_with(BUNDLE_ENDING))
            .map(|name| self.archive.with_file_name(name))
            .filter(|file| file.is_file())
    }

    fn read(&self, name: &str) -> Result<(PathBuf, Vec<u8>), Failure> {
        let file = self.archive.with_file_name(name);
        match fs::read(&file) {
            Err(error) if error.kind() == ErrorKind::NotFound => Err(Failure::Wrong(format!(
                "{} is missing, which a signed release has",
                file.display()
            ))),
            read => Ok((file.clone(), read.cannot("read", &file)?)),
        }
    }
}

fn signature(
    role: SignerRole,
    key: &PublicKey,
    file: PathBuf,
    provenance: &Provenance,
) -> Signature {
    Signature {
        role,
        key: key.fingerprint(),
        comment: key.comment(),
        file,
        dirty: provenance.parameters().dirty,
    }
}
