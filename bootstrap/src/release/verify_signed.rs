//! `verify` with signatures: checks those of others first, and adds the user's own after a match.

use std::path::{Path, PathBuf};

use serde::Serialize;

use super::release_name;
use super::signing::check::{Failure, Signature, Signed};
use super::signing::keys::SigningKey;
use super::signing::rebuilder::Rebuilder;
use super::verify::{digest_of, rebuild_and_compare};
use crate::base::digest::Digest;
use crate::base::error::{Result, changed_during_run};
use crate::build::Builder;
use crate::check::verify::{Verification, VerifyVerdict};

const ADVICE: &str = "fetch the archive, SHA256SUMS, SHA256SUMS.sig and the .intoto files again, into one folder, \
    and check that the key is the right one. If it still fails, do not use the archive";

/// What [`crate::Session::verify_archive_with`] is asked for.
#[derive(Debug, Clone)]
#[non_exhaustive]
pub struct VerifyRequest {
    /// An archive of a release. Its signatures lie beside it.
    pub archive: PathBuf,
    /// A file of OpenSSH public keys, one of which must have signed the release.
    pub signer: Option<PathBuf>,
    /// More such files. A key of each must have signed a rebuild of the archive.
    pub rebuilders: Vec<PathBuf>,
    /// Signs a match, as a rebuilder.
    pub signing_key: Option<SigningKey>,
    /// Where that signature goes; by default, beside the archive.
    pub output: Option<PathBuf>,
}

impl VerifyRequest {
    /// A request that neither checks nor makes a signature.
    pub fn new(archive: &Path) -> VerifyRequest {
        VerifyRequest {
            archive: archive.to_owned(),
            signer: None,
            rebuilders: Vec::new(),
            signing_key: None,
            output: None,
        }
    }
}

/// What came of a [`VerifyRequest`].
#[derive(Debug, Clone, Serialize)]
#[serde(untagged)]
#[non_exhaustive]
pub enum ArchiveOutcome {
    /// The signatures that were asked for hold, so the archive was rebuilt.
    Rebuilt(Box<RebuiltArchive>),
    /// One does not, and nothing was built.
    BadSignature(BadSignature),
}

/// The verdict on an archive's bytes, and who else vouches for them.
#[derive(Debug, Clone, Serialize)]
#[non_exhaustive]
pub struct RebuiltArchive {
    /// The verdict.
    #[serde(flatten)]
    pub verification: Verification,
    /// Those that were asked for.
    pub signatures: Vec<Signature>,
    /// The files beside the archive with other signatures on it, for which no key was given.
    pub unchecked_signatures: Vec<PathBuf>,
    /// The file with the signature that was made, after a match.
    pub new_signature: Option<PathBuf>,
}

/// A signature is missing, is another's, or is that of other bytes.
#[derive(Debug, Clone, Serialize)]
#[non_exhaustive]
pub struct BadSignature {
    /// Always [`VerifyVerdict::BadSignature`].
    pub verdict: VerifyVerdict,
    /// What is wrong, in plain words.
    pub summary: String,
    /// What to do about it.
    pub next_step: String,
    /// Empty: every verdict has this key.
    pub caveats: Vec<String>,
    /// The archive.
    pub file: PathBuf,
    /// Its SHA-256.
    pub given: Digest,
}

/// The signatures come first, since the rebuild reads the provenance and unpacks the archive.
pub fn verify_signed(builder: &Builder, request: &VerifyRequest) -> Result<ArchiveOutcome> {
    let archive = &request.archive;
    let signed = Signed {
        archive,
        digest: digest_of(builder, archive)?,
        release: &release_name(builder)?,
    };
    let signatures = match signed.check(request.signer.as_deref(), &request.rebuilders) {
        Ok(signatures) => signatures,
        Err(Failure::Error(error)) => return Err(error),
        Err(Failure::Wrong(summary)) => {
            return Ok(ArchiveOutcome::BadSignature(BadSignature {
                verdict: VerifyVerdict::BadSignature,
                summary,
                next_step: ADVICE.to_owned(),
                caveats: Vec::new(),
                file: archive.clone(),
                given: signed.digest,
            }));
        }
    };
    let rebuilder = |key| Rebuilder::new(key, archive, request.output.as_deref());
    let rebuilder = request.signing_key.as_ref().map(rebuilder).transpose()?;
    let unchecked_signatures = signed.unchecked(&signatures);
    let verification = rebuild_and_compare(builder, archive, rebuilder.as_ref())?;
    if verification.given != signed.digest {
        return Err(changed_during_run(archive));
    }
    let is_signed = verification.passes(builder.options.strict);
    Ok(ArchiveOutcome::Rebuilt(Box::new(RebuiltArchive {
        verification,
        signatures,
        unchecked_signatures,
        new_signature: rebuilder
            .filter(|_| is_signed)
            .map(|rebuilder| rebuilder.file),
    })))
}
