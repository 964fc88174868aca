//! Puts a release into `dist/`, which may hold the user's files too.
//!
//! It is written in a folder of its own first, so that a failure leaves the last release whole.

use std::collections::BTreeSet;
use std::fs;
use std::path::{Path, PathBuf};

use super::checkout::Checkout;
use super::listed;
use super::provenance::{self, Provenance};
use super::signing::bundle_name;
use super::signing::envelope::Envelope;
use crate::base::digest::Digest;
use crate::base::error::{Error, IoContext, Result};
use crate::base::files;
use crate::base::scan;
use crate::build::Builder;
use crate::build::state::hand_over;
use crate::config::own_files::{DIST_DRAFT, DIST_FOLDER, SUMS_FILE, SUMS_SIGNATURE, is_in_dist};

pub(super) struct Draft<'a> {
    builder: &'a Builder,
    folder: PathBuf,
    pub path: PathBuf,
}

impl<'a> Draft<'a> {
    pub fn new(builder: &'a Builder) -> Result<Draft<'a>> {
        let folder = builder.project.root.join(DIST_FOLDER);
        let path = folder.join(DIST_DRAFT);
        files::create_folder(&folder)?;
        files::remove(&path)?;
        files::create_folder(&path)?;
        Ok(Draft {
            builder,
            folder,
            path,
        })
    }

    pub fn write(&self, name: &str, content: &[u8]) -> Result<()> {
        let path = self.path.join(name);
        fs::write(&path, content).cannot("write", &path)
    }

    /// Moves its files into `dist/`, and gives that folder. The `signatures` that an earlier run made
    /// go in any case, since they are those of other files.
    pub fn publish(self, checkout: &Checkout, signatures: &[String]) -> Result<PathBuf> {
        let mut names = files::names_in(&self.path);
        let mut own = earlier_files(&self.folder);
        own.retain(|name| !checkout.is_committed(&in_dist(name)));
        let changed = names.iter().filter(|name| self.would_change(name));
        let changed: Vec<String> = changed.cloned().collect();
        let users = changed.iter().filter(|name| !own.contains(*name));
        let lost = listed(users.map(|name| in_dist(name)));
        if !lost.is_empty() {
            let message = format!("nothing was released, since that would replace {lost}");
            return Err(Error::usage(message).help(
                "move them away: `dist` replaces only its own files, and none that is committed",
            ));
        }
        for name in signatures.iter().filter(|name| own.contains(*name)) {
            files::remove(&self.folder.join(name))?;
            if !names.contains(name) {
                let note = format!(
                    "{} was removed, since this release is not signed",
                    in_dist(name)
                );
                self.builder.reporter.note(note);
            }
        }
        self.note_outdated(&names, &changed);
        // The provenance tells the next run which files are ours, even if this one is killed.
        names.sort_by_key(|name| !name.ends_with(provenance::ENDING));
        for name in names {
            let destination = self.folder.join(&name);
            fs::rename(self.path.join(name), &destination).cannot("write", &destination)?;
        }
        Ok(self.folder.clone())
    }

    /// Others' signatures are named after what they sign, as in `SHA256SUMS.asc`.
    fn note_outdated(&self, names: &[String], changed: &[String]) {
        for other in files::names_in(&self.folder) {
            let is_about = |name: &&String| other.starts_with(name.as_str());
            if let Some(name) = changed
                .iter()
                .find(is_about)
                .filter(|_| !names.contains(&other))
            {
                let note = format!("{} was made for an earlier {name}", in_dist(&other));
                self.builder.reporter.note(note);
            }
        }
    }

    fn would_change(&self, name: &str) -> bool {
        let entry = |folder: &Path| {
            let path = folder.join(name);
            let metadata = fs::symlink_metadata(&path).ok()?;
            Some(scan::entry(&path, &metadata, &*self.builder.hashes).ok())
        };
        entry(&self.folder).is_some_and(|old| old.is_none() || Some(old) != entry(&self.path))
    }
}

impl Drop for Draft<'_> {
    fn drop(&mut self) {
        let project = &self.builder.project;
        // The next run removes what stays.
        _ = files::remove(&self.path);
        hand_over(&self.folder, &project.root, |name| {
            is_in_dist(project, name)
        });
    }
}

fn in_dist(name: &str) -> String {
    format!("{DIST_FOLDER}/{name}")
}

/// The files of earlier releases in `folder`, as their provenances name them.
fn earlier_files(folder: &Path) -> BTreeSet<String> {
    let mut own = BTreeSet::new();
    for name in files::names_in(folder) {
        if let Some(release) = name.strip_suffix(provenance::ENDING)
            && let Ok(Some(provenance)) = Provenance::beside(folder, release)
        {
            own.extend(provenance.subjects().map(|subject| subject.name.clone()));
            let read = |name: &str| fs::read(folder.join(name)).ok();
            if provenance
                .byproduct(SUMS_SIGNATURE)
                .is_some_and(|made| read(SUMS_SIGNATURE).map(Digest::of) == Some(made))
            {
                own.insert(SUMS_SIGNATURE.to_owned());
            }
            let bundle = bundle_name(release);
            if Envelope::alone_in(&folder.join(&bundle))
                .is_some_and(|signed| signed.statement() == read(&name))
            {
                own.insert(bundle);
            }
            own.insert(name);
        }
    }
    let is_own = |line: &str| (line.split_once("  ")).is_some_and(|(_, name)| own.contains(name));
    if fs::read_to_string(folder.join(SUMS_FILE)).is_ok_and(|sums| sums.lines().all(is_own)) {
        own.insert(SUMS_FILE.to_owned());
    }
    own
}
