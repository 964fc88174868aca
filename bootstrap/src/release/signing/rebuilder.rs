//! The signed word of someone who has rebuilt an archive, and got the same bytes.

use std::path::{Path, PathBuf};

use super::BUNDLE_ENDING;
use super::envelope::Envelope;
use super::keys::SigningKey;
use crate::base::error::{Error, Result};
use crate::base::files;
use crate::release::provenance::Provenance;
use crate::sys::files::may_write;

/// How much of the key's fingerprint is in the file's name, as in-toto suggests.
const KEY_LETTERS: usize = 8;

pub struct Rebuilder<'a> {
    key: &'a SigningKey,
    pub file: PathBuf,
}

impl<'a> Rebuilder<'a> {
    /// Fails now, and not after the rebuild, if the signature could not be written.
    pub fn new(key: &'a SigningKey, archive: &Path, output: Option<&Path>) -> Result<Self> {
        let file = output.map_or_else(|| beside(archive, key), Path::to_owned);
        let rebuilder = Rebuilder { key, file };
        rebuilder.check_place().map(|()| rebuilder)
    }

    pub(in crate::release) fn sign(&self, provenance: Provenance) -> Result<()> {
        let line = Envelope::seal(&provenance.into_rebuild().to_json(), self.key)?;
        self.check_place()?;
        files::replace(&self.file, line.as_bytes())
    }

    fn check_place(&self) -> Result<()> {
        let (file, shown) = (&self.file, self.file.display());
        let is_earlier_rebuild = |envelope: Envelope| {
            let provenance = envelope.statement().map(|bytes| Provenance::parse(&bytes));
            envelope.names(self.key) && matches!(provenance, Some(Ok(found)) if found.is_rebuild())
        };
        let is_free = match file.symlink_metadata() {
            Ok(found) if !found.is_file() => false,
            Ok(found) => {
                found.len() == 0 || Envelope::alone_in(file).is_some_and(is_earlier_rebuild)
            }
            Err(_) => true,
        };
        let problem = if !is_free {
            format!("{shown} exists, and is not this key's signature of a rebuild")
        } else if !may_write(folder_of(file)) {
            format!("{shown} cannot be written")
        } else {
            return Ok(());
        };
        Err(Error::usage(problem).help("name another file with --output"))
    }
}

fn beside(archive: &Path, key: &SigningKey) -> PathBuf {
    let fingerprint = key.fingerprint();
    let letters = fingerprint.rsplit(':').next().unwrap_or_default();
    let mut name = archive.as_os_str().to_owned();
    name.push(format!(
        ".{}{BUNDLE_ENDING}",
        files::plain_name(&letters[..KEY_LETTERS])
    ));
    name.into()
}

pub(super) fn folder_of(file: &Path) -> &Path {
    let parent = file.parent().filter(|parent| *parent != Path::new(""));
    parent.unwrap_or(Path::new("."))
}
