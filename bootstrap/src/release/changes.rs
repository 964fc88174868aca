//! Holds a checkout against its commit: in content, mode and link text.
//!
//! Git's own "clean" is not enough. It allows for converted line ends, filters, missing submodules,
//! sparse checkouts and marked files, and it does not follow links.

use std::collections::{BTreeMap, BTreeSet};
use std::fs;
use std::path::{Path, PathBuf};

use super::commit::Commit;
use crate::base::error::Result;
use crate::base::scan;
use crate::base::tree::{Entry, Tree, parents};
use crate::build::Builder;
use crate::config::own_files::{DIST_FOLDER, OwnFiles};
use crate::config::project::{RECORD_FILE, STATE_FOLDER};
use crate::config::settings::SETTINGS_FILE;

const ADDED: &str = "not in the commit";
const CONVERTED: &str =
    "converted by git on checkout: see core.autocrlf and .gitattributes, and check it out again";

/// How each path differs. The paths start at the project's folder.
pub(super) type Changes = BTreeMap<String, &'static str>;

pub(super) struct Comparison<'a> {
    builder: &'a Builder,
    commit: Commit,
    top: PathBuf,
    /// Empty, or the path of the project's folder in the repository with a slash.
    start: String,
}

/// What a comparison finds.
#[derive(Default)]
pub(super) struct Outcome {
    /// The commit's files in the project's folder, with the changes.
    pub files: Tree,
    /// The committed bytes of the files that git has converted, and that no step reads.
    pub originals: BTreeMap<String, Vec<u8>>,
    pub changes: Changes,
}

impl<'a> Comparison<'a> {
    pub fn new(builder: &'a Builder, commit: Commit, top: PathBuf) -> Comparison<'a> {
        let below = builder.project.root.strip_prefix(&top);
        let names = below.into_iter().flatten();
        Comparison {
            start: names.map(|name| format!("{}/", name.display())).collect(),
            builder,
            commit,
            top,
        }
    }

    /// `needed` is what the release is built from, with its links followed.
    pub fn run(&self, needed: &Tree) -> Result<Outcome> {
        let committed = self
            .commit
            .filled(self.reached(), &self.builder.options.cancel)?;
        let mut outcome = Outcome::default();
        let mut edited = self.compare_committed(&committed, &mut outcome)?;
        let used = self.compare_needed(needed, &committed, &mut outcome.changes);
        edited.retain(|path| path.starts_with(&self.start) || used.contains(path));
        for (path, bytes) in self.commit.originals(&edited)? {
            let name = self.in_project(&path);
            if used.contains(&path) {
                outcome.changes.insert(name, CONVERTED);
            } else if let Some(entry) = committed.get(&path) {
                outcome.changes.remove(&name);
                outcome.files.insert(name.clone(), entry.clone());
                outcome.originals.insert(name, bytes);
            }
        }
        self.add_additions(&mut outcome)?;
        Ok(outcome)
    }

    /// The part of the commit that lies in the project's folder, or that a link in it leads to.
    fn reached(&self) -> Tree {
        let whole = &self.commit.outline;
        let mut reached = Tree::default();
        let in_project = whole.under(self.start.trim_end_matches('/'));
        reached.extend(in_project.filter(|(path, _)| !is_state(&self.in_project(path))));
        reached.add_link_targets(whole);
        // A link into a missing submodule leads to nothing that the outline has.
        let links = reached
            .iter()
            .filter(|(_, entry)| matches!(entry, Entry::Link(_)));
        let ends: Vec<_> = links.filter_map(|(link, _)| whole.resolve(link)).collect();
        for folder in ends.iter().flat_map(|(_, end)| parents(end)) {
            if whole.get(folder) == Some(&Entry::Folder) {
                reached.insert(folder.to_owned(), Entry::Folder);
            }
        }
        reached
    }

    /// Looks for each committed path in the checkout. Gives the files whose content alone differs.
    fn compare_committed(&self, committed: &Tree, out: &mut Outcome) -> Result<BTreeSet<String>> {
        let mut edited = BTreeSet::new();
        for (path, entry) in committed.iter() {
            let (name, present) = (self.in_project(path), self.entry_at(path)?);
            let is_file = |entry: &Entry| entry.digest().is_some();
            let are_files = is_file(entry) && present.as_ref().is_some_and(is_file);
            let is_inside = path.starts_with(&self.start);
            let how = match entry {
                Entry::Folder => Some(
                    "a submodule that is missing: run `git submodule update --init --recursive`",
                ),
                _ => difference(entry, present.as_ref()),
            };
            let has_mode = |present: &Entry| present.is_executable() == entry.is_executable();
            if how.is_some() && are_files && present.as_ref().is_some_and(has_mode) {
                edited.insert(path.clone());
            }
            // A file that a link leads to matters only if it is needed.
            if let Some(how) = how.filter(|_| is_inside || !are_files) {
                out.changes.insert(name.clone(), how);
            }
            if let Some(present) = present.filter(|_| is_inside) {
                out.files.insert(name, present);
            }
        }
        Ok(edited)
    }

    /// Looks for each needed path in the commit. Gives the committed paths that they lead to.
    fn compare_needed(
        &self,
        needed: &Tree,
        committed: &Tree,
        changes: &mut Changes,
    ) -> BTreeSet<String> {
        let mut used = BTreeSet::new();
        for (name, entry) in needed.iter() {
            let resolved = self
                .commit
                .outline
                .resolve(&format!("{}{name}", self.start));
            let place = match entry {
                Entry::Link(_) => self.place_of_link(name),
                _ => resolved.map(|(_, end)| end),
            };
            let Some(path) = place else {
                changes.insert(name.clone(), "behind a link that leaves the repository");
                continue;
            };
            let how = match (committed.get(&path), entry) {
                (Some(committed), _) => difference(committed, Some(entry)),
                (None, Entry::Folder) if committed.under(&path).next().is_some() => None,
                (None, Entry::Folder) => Some(
                    "an empty folder, which git cannot hold: remove it, or commit a file in it",
                ),
                (None, _) => Some(ADDED),
            };
            if let Some(how) = how {
                changes.entry(self.in_project(&path)).or_insert(how);
            }
            used.insert(path);
        }
        used
    }

    /// Where the link itself lies, once the links above it are followed.
    fn place_of_link(&self, name: &str) -> Option<String> {
        let path = format!("{}{name}", self.start);
        let (folder, link) = path.rsplit_once('/').unwrap_or(("", &path));
        let (_, folder) = self.commit.outline.resolve(folder)?;
        Some(format!("{folder}/{link}").trim_start_matches('/').into())
    }

    fn add_additions(&self, outcome: &mut Outcome) -> Result<()> {
        let own = OwnFiles::of(&self.builder.project, &self.builder.options.settings);
        for path in self.commit.additions(&self.start)? {
            let name = self.in_project(&path);
            let is_in_dist = Path::new(&name).starts_with(DIST_FOLDER);
            if is_in_dist || is_state(&name) || name == SETTINGS_FILE || own.covers(&name) {
                continue;
            }
            if let Some(entry) = self.entry_at(&path)? {
                if outcome.files.obstacle(&name, &entry).is_none() {
                    outcome.files.insert(name.clone(), entry);
                }
                outcome.changes.insert(name, ADDED);
            }
        }
        Ok(())
    }

    /// Whether the commit has `name`, which starts at the project's folder.
    pub fn is_committed(&self, name: &str) -> bool {
        (self.commit.outline.get(&format!("{}{name}", self.start))).is_some()
    }

    fn entry_at(&self, path: &str) -> Result<Option<Entry>> {
        let file = self.top.join(path);
        let metadata = fs::symlink_metadata(&file).ok();
        let entry = |metadata| scan::entry(&file, &metadata, &*self.builder.hashes);
        metadata.map(entry).transpose()
    }

    /// The way from the project's folder to a path of the repository.
    fn in_project(&self, path: &str) -> String {
        match path.strip_prefix(&self.start) {
            Some(name) => name.to_owned(),
            None => "../".repeat(parents(&self.start).count()) + path,
        }
    }
}

/// What Bootlace writes, even if someone has committed it.
fn is_state(name: &str) -> bool {
    name == RECORD_FILE || Path::new(name).starts_with(STATE_FOLDER)
}

pub(super) fn difference(expected: &Entry, present: Option<&Entry>) -> Option<&'static str> {
    Some(match (expected, present) {
        (_, None) => "missing",
        (_, Some(present)) if present == expected => return None,
        (Entry::File { digest, .. }, Some(present @ Entry::File { .. })) => {
            match present.digest() == Some(*digest) {
                true => "another mode",
                false => "other content",
            }
        }
        (Entry::Link(_), Some(Entry::Link(_))) => "a link to another place",
        (Entry::Link(_), _) => "no longer a link",
        _ => "another kind of file",
    })
}
