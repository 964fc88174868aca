//! Finds files by the words of a script, which may hold variables, and be relative to any folder.

use std::collections::BTreeMap;

pub struct Namesakes<'a, T> {
    /// By the parts of each path, from the last to the first.
    by_ending: BTreeMap<Vec<&'a str>, Vec<T>>,
}

impl<'a, T: Copy> Namesakes<'a, T> {
    /// Each path comes with what is to be found for it.
    pub fn of(files: impl Iterator<Item = (&'a str, T)>) -> Self {
        let mut by_ending: BTreeMap<_, Vec<T>> = BTreeMap::new();
        for (path, value) in files {
            by_ending
                .entry(path.rsplit('/').collect())
                .or_default()
                .push(value);
        }
        Namesakes { by_ending }
    }

    /// Those whose path ends as `word` does, after its last `..` or variable.
    pub fn named<'w>(&'w self, word: &'w str) -> impl Iterator<Item = T> {
        let parts = word.rsplit('/').filter(|part| !["", "."].contains(part));
        let known = parts.take_while(|part| *part != ".." && !part.contains(['$', '@']));
        let known: Vec<&str> = known.collect();
        let by_ending: &BTreeMap<Vec<&'w str>, Vec<T>> = &self.by_ending;
        let from = by_ending.range(known.clone()..);
        let found =
            from.take_while(move |(parts, _)| !known.is_empty() && parts.starts_with(&known));
        found.flat_map(|(_, values)| values).copied()
    }
}

/// Where `word` leads from `folder`, if there are no links on the way.
pub fn join(folder: &str, word: &str) -> String {
    let mut parts: Vec<&str> = folder.split('/').collect();
    for part in word.split('/') {
        match part {
            "" | "." => {}
            ".." => _ = parts.pop(),
            _ => parts.push(part),
        }
    }
    parts.join("/")
}
