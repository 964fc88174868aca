//! A set of files by content: the sources, an action's inputs, a stage.

use std::collections::{BTreeMap, BTreeSet};
use std::ops::Bound;

use serde::{Deserialize, Serialize};

use crate::base::digest::{Digest, Fields};

/// As many links as Linux follows in one path.
const LINK_LIMIT: usize = 40;

/// What stands at one path of a [`Tree`].
#[derive(Debug, Clone, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "kebab-case")]
pub enum Entry {
    /// A regular file.
    File {
        /// The SHA-256 of its content.
        digest: Digest,
        /// Its length in bytes.
        size: u64,
        /// Whether its owner may run it.
        executable: bool,
    },
    /// A symbolic link, with its target.
    Link(String),
    /// An empty folder. Other folders are implied by what they hold.
    Folder,
}

impl Entry {
    /// Whether it is a regular file that its owner may run.
    pub fn is_executable(&self) -> bool {
        matches!(self, Entry::File { executable, .. } if *executable)
    }

    /// The digest of a regular file.
    pub fn digest(&self) -> Option<Digest> {
        match self {
            Entry::File { digest, .. } => Some(*digest),
            _ => None,
        }
    }
}

/// Entries by their relative, `/`-separated path.
#[derive(Debug, Clone, Default, PartialEq, Eq, Serialize, Deserialize)]
#[serde(transparent)]
pub struct Tree(BTreeMap<String, Entry>);

/// One path at which two trees differ.
#[derive(Debug, Clone, PartialEq, Eq, Serialize)]
pub struct Difference {
    /// The path in both trees.
    pub path: String,
    /// What the first tree has there.
    pub left: Option<Entry>,
    /// What the second tree has there.
    pub right: Option<Entry>,
}

impl Tree {
    /// The entry at `path`.
    pub fn get(&self, path: &str) -> Option<&Entry> {
        self.0.get(path)
    }

    /// Every entry, sorted by path.
    pub fn iter(&self) -> impl DoubleEndedIterator<Item = (&String, &Entry)> {
        self.0.iter()
    }

    /// The number of entries.
    pub fn len(&self) -> usize {
        self.0.len()
    }

    /// Whether there are no entries.
    pub fn is_empty(&self) -> bool {
        self.0.is_empty()
    }

    /// The entry at `path` and all below it. The empty path is the whole tree.
    pub fn under<'a>(
        &'a self,
        path: &str,
    ) -> impl Iterator<Item = (&'a String, &'a Entry)> + use<'a> {
        self.0
            .get_key_value(path)
            .into_iter()
            .chain(self.below(path))
    }

    fn below<'a>(&'a self, path: &str) -> impl Iterator<Item = (&'a String, &'a Entry)> + use<'a> {
        let prefix = if path.is_empty() {
            String::new()
        } else {
            [path, "/"].concat()
        };
        self.0
            .range::<str, _>((Bound::Included(prefix.as_str()), Bound::Unbounded))
            .take_while(move |(path, _)| path.starts_with(&prefix))
    }

    /// Sets the entry at `path`. A folder that holds something has no entry of its own.
    pub fn insert(&mut self, path: String, entry: Entry) {
        if entry == Entry::Folder && self.below(&path).next().is_some() {
            return;
        }
        for parent in parents(&path) {
            if self.0.get(parent) == Some(&Entry::Folder) {
                self.0.remove(parent);
            }
        }
        self.0.insert(path, entry);
    }

    /// Takes away the entry at `path`.
    pub fn remove(&mut self, path: &str) -> Option<Entry> {
        self.0.remove(path)
    }

    /// The path of whatever `entry` would replace, or could not stand beside, at `path`.
    pub(crate) fn obstacle(&self, path: &str, entry: &Entry) -> Option<&String> {
        let is_file = |(_, entry): &(&String, &Entry)| **entry != Entry::Folder;
        let above = parents(path)
            .filter_map(|parent| self.0.get_key_value(parent))
            .find(is_file);
        let here = match entry {
            Entry::Folder => self.0.get_key_value(path).filter(is_file),
            _ => self.under(path).next(),
        };
        above.or(here).map(|(path, _)| path)
    }

    /// One digest for all paths, contents and executable bits.
    pub fn digest(&self) -> Digest {
        let mut fields = Fields::new("tree");
        self.describe(&mut fields);
        fields.finish()
    }

    pub(crate) fn describe(&self, fields: &mut Fields) {
        for (path, entry) in &self.0 {
            fields.text(path);
            match entry {
                Entry::File {
                    digest,
                    executable: true,
                    ..
                } => fields.text("x").digest(digest),
                Entry::File { digest, .. } => fields.text("f").digest(digest),
                Entry::Link(target) => fields.text("l").text(target),
                Entry::Folder => fields.text("d"),
            };
        }
        // No path is empty, so this ends the list.
        fields.text("");
    }

    /// Every path whose entry differs in `other`, or that only one of the two has.
    pub fn differences(&self, other: &Tree) -> Vec<Difference> {
        if self == other {
            return Vec::new();
        }
        let paths: BTreeSet<&String> = self.0.keys().chain(other.0.keys()).collect();
        paths
            .into_iter()
            .filter(|path| self.get(path) != other.get(path))
            .map(|path| Difference {
                path: path.clone(),
                left: self.get(path).cloned(),
                right: other.get(path).cloned(),
            })
            .collect()
    }

    /// Follows the links in `path`: gives the links passed, and the path at which they end.
    /// `None` means that they loop or lead out of the tree.
    pub fn resolve(&self, path: &str) -> Option<(Vec<String>, String)> {
        let mut links = Vec::new();
        let mut reached: Vec<&str> = Vec::new();
        let mut pending: Vec<&str> = path.rsplit('/').collect();
        while let Some(name) = pending.pop() {
            match name {
                "" | "." => continue,
                ".." => _ = reached.pop()?,
                _ => reached.push(name),
            }
            let here = reached.join("/");
            if let Some(Entry::Link(target)) = self.get(&here) {
                if target.starts_with('/') || links.len() == LINK_LIMIT {
                    return None;
                }
                reached.pop();
                pending.extend(target.rsplit('/'));
                links.push(here);
            }
        }
        Some((links, reached.join("/")))
    }

    /// Adds whatever in `whole` the links of this part of it lead to.
    pub(crate) fn add_link_targets(&mut self, whole: &Tree) {
        let is_link = |(_, entry): &(&String, &Entry)| matches!(entry, Entry::Link(_));
        let mut pending: Vec<String> = self
            .iter()
            .filter(is_link)
            .map(|(path, _)| path.clone())
            .collect();
        while let Some(link) = pending.pop() {
            let Some((links, end)) = whole.resolve(&link) else {
                continue;
            };
            for found in links
                .iter()
                .chain([&end])
                .flat_map(|path| whole.under(path))
            {
                let is_new = self.0.insert(found.0.clone(), found.1.clone()).is_none();
                if is_new && is_link(&found) {
                    pending.push(found.0.clone());
                }
            }
        }
    }
}

impl<'a> Extend<(&'a String, &'a Entry)> for Tree {
    fn extend<I: IntoIterator<Item = (&'a String, &'a Entry)>>(&mut self, entries: I) {
        for (path, entry) in entries {
            self.insert(path.clone(), entry.clone());
        }
    }
}

/// Collects entries that come from one tree or one folder, so that none lies below another.
impl FromIterator<(String, Entry)> for Tree {
    fn from_iter<I: IntoIterator<Item = (String, Entry)>>(entries: I) -> Tree {
        Tree(entries.into_iter().collect())
    }
}

/// The folders above `path`, outermost first.
pub(crate) fn parents(path: &str) -> impl Iterator<Item = &str> {
    path.match_indices('/').map(|(end, _)| &path[..end])
}
