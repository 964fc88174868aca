//! What stands for `keys.rs` without the Cargo feature `signing`: no key can be read.

use std::convert::Infallible;
use std::path::Path;

use crate::base::digest::Digest;
use crate::base::error::{Error, Result};

/// An OpenSSH Ed25519 private key.
#[derive(Debug, Clone)]
#[non_exhaustive]
pub struct SigningKey(Infallible);

pub(crate) struct PublicKey(Infallible);

fn left_out() -> Error {
    Error::usage("this bootlace was built without signatures")
        .help("build it with the Cargo feature `signing`")
}

impl SigningKey {
    /// Fails, since the feature `signing` is off.
    pub fn read(_: &Path, _: impl FnOnce() -> Result<String>) -> Result<SigningKey> {
        Err(left_out())
    }

    /// Its fingerprint, as `ssh-keygen -l` prints it.
    pub fn fingerprint(&self) -> String {
        match self.0 {}
    }

    pub(crate) fn file(&self) -> Digest {
        match self.0 {}
    }

    pub(crate) fn sign(&self, _: &[u8]) -> Result<Vec<u8>> {
        match self.0 {}
    }

    pub(crate) fn sign_file(&self, _: &[u8]) -> Result<String> {
        match self.0 {}
    }
}

impl PublicKey {
    pub fn read_all(_: &Path) -> Result<Vec<PublicKey>> {
        Err(left_out())
    }

    pub fn of_file_signature(_: &[u8], _: &[u8]) -> Option<PublicKey> {
        None
    }

    pub fn has_signed(&self, _: &[u8], _: &[u8]) -> bool {
        match self.0 {}
    }

    pub fn fingerprint(&self) -> String {
        match self.0 {}
    }

    pub fn comment(&self) -> String {
        match self.0 {}
    }
}
