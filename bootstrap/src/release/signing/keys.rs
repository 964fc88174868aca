//! OpenSSH's Ed25519 keys. All cryptography is that of the crate `ssh-key`.

use std::fs::File;
use std::io::Read;
use std::path::Path;

use signature::{Signer, Verifier};
use ssh_key::{Algorithm, HashAlg, LineEnding, PrivateKey, Signature, SshSig};

use crate::base::digest::Digest;
use crate::base::error::{Error, IoContext, Place, Result};

/// What `ssh-keygen -Y` takes as `-n`. It keeps a signature from being used for another purpose.
const NAMESPACE: &str = "file";
const LARGEST_KEY_FILE: u64 = 1 << 20;
const MAKE_ONE: &str = "make a key with `ssh-keygen -t ed25519`";

/// An OpenSSH Ed25519 private key.
#[derive(Debug, Clone)]
#[non_exhaustive]
pub struct SigningKey {
    key: PrivateKey,
    file: Digest,
}

pub(crate) struct PublicKey(ssh_key::PublicKey);

impl SigningKey {
    /// Reads the key in `path`. It calls `passphrase` only if the key has one.
    pub fn read(path: &Path, passphrase: impl FnOnce() -> Result<String>) -> Result<SigningKey> {
        let (text, shown) = (read_text(path)?, path.display());
        let key = PrivateKey::from_openssh(trimmed(&text)).map_err(|_| {
            match trimmed(&text).starts_with("ssh-") {
                true => Error::usage(format!("{shown} is a public key"))
                    .help("sign with the private key, whose name has no `.pub`"),
                false => Error::usage(format!("{shown} is not an OpenSSH Ed25519 private key"))
                    .help(MAKE_ONE),
            }
        })?;
        if key.algorithm() != Algorithm::Ed25519 {
            let message = format!("{shown} is an {} key, not Ed25519", key.algorithm());
            return Err(Error::usage(message).help(MAKE_ONE));
        }
        let key = match key.is_encrypted() {
            true => (key.decrypt(passphrase()?))
                .map_err(|_| Error::usage(format!("that passphrase does not open {shown}")))?,
            false => key,
        };
        Ok(SigningKey {
            key,
            file: Digest::of(text),
        })
    }

    /// Its fingerprint, as `ssh-keygen -l` prints it.
    pub fn fingerprint(&self) -> String {
        self.key.fingerprint(HashAlg::Sha256).to_string()
    }

    /// The digest of the file that it was read from.
    pub(crate) fn file(&self) -> Digest {
        self.file
    }

    pub(crate) fn sign(&self, message: &[u8]) -> Result<Vec<u8>> {
        let signature = self.key.try_sign(message).map_err(cannot_sign)?;
        Ok(signature.as_bytes().to_vec())
    }

    /// What `ssh-keygen -Y sign` would write for a file with this content.
    pub(crate) fn sign_file(&self, content: &[u8]) -> Result<String> {
        let signature = self.key.sign(NAMESPACE, HashAlg::Sha512, content);
        let armoured = signature.and_then(|signature| signature.to_pem(LineEnding::LF));
        armoured.map_err(cannot_sign)
    }
}

impl PublicKey {
    /// The Ed25519 keys in a file with one key on each line, such as a forge gives for a user.
    pub fn read_all(path: &Path) -> Result<Vec<PublicKey>> {
        let (text, shown) = (read_text(path)?, path.display());
        if text.contains("PRIVATE KEY") {
            return Err(Error::usage(format!("{shown} is a private key"))
                .help("give the public key, whose name ends in `.pub`"));
        }
        let mut keys = Vec::new();
        for (index, line) in text.lines().enumerate() {
            let words: Vec<&str> = trimmed(line).split_whitespace().collect();
            let is_other_kind =
                |kind: &&str| Algorithm::new(kind).is_ok_and(|kind| !kind.is_ed25519());
            if words
                .first()
                .is_none_or(|first| first.starts_with('#') || is_other_kind(first))
            {
                continue;
            }
            let key = ssh_key::PublicKey::from_openssh(&words.join(" ")).map_err(|_| {
                let place = Place {
                    file: path.to_owned(),
                    line: index + 1,
                    column: 1,
                    text: line.to_owned(),
                };
                Error::usage("this is not an OpenSSH public key")
                    .at(place)
                    .help("write it on one line that starts with `ssh-ed25519 AAAA`")
            })?;
            keys.push(PublicKey(key));
        }
        if keys.is_empty() {
            return Err(Error::usage(format!("{shown} holds no Ed25519 key"))
                .help("give a file with a line that starts with `ssh-ed25519 AAAA`"));
        }
        Ok(keys)
    }

    /// The key that made `signature`, if that is a sound one for a file with this content.
    pub fn of_file_signature(content: &[u8], signature: &[u8]) -> Option<PublicKey> {
        let signature = SshSig::from_pem(trimmed(str::from_utf8(signature).ok()?)).ok()?;
        let key = ssh_key::PublicKey::from(signature.public_key().clone());
        key.verify(NAMESPACE, content, &signature).ok()?;
        Some(PublicKey(key))
    }

    pub fn has_signed(&self, message: &[u8], signature: &[u8]) -> bool {
        Signature::new(Algorithm::Ed25519, signature)
            .is_ok_and(|signature| self.0.key_data().verify(message, &signature).is_ok())
    }

    pub fn fingerprint(&self) -> String {
        self.0.fingerprint(HashAlg::Sha256).to_string()
    }

    pub fn comment(&self) -> String {
        self.0.comment().as_str_lossy().to_owned()
    }
}

fn read_text(path: &Path) -> Result<String> {
    let mut text = String::new();
    File::open(path)
        .and_then(|file| file.take(LARGEST_KEY_FILE).read_to_string(&mut text))
        .cannot("read the key in", path)?;
    Ok(text)
}

fn trimmed(text: &str) -> &str {
    text.trim_start_matches('\u{feff}').trim()
}

fn cannot_sign(cause: impl std::fmt::Display) -> Error {
    Error::usage(format!("the key cannot sign: {cause}")).help(MAKE_ONE)
}
