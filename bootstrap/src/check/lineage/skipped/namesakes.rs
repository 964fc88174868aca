//! Finds files by the words of a script, which may hold variables, and be relative to any folder.

use std::collections::HashMap;

use crate::check::lineage::names::file_name;

pub struct Namesakes<'a, T> {
    by_name: HashMap<&'a str, Vec<(&'a str, T)>>,
}

impl<'a, T: Copy> Namesakes<'a, T> {
    /// Each path comes with what is to be found for it.
    pub fn of(files: impl Iterator<Item = (&'a str, T)>) -> Self {
        let mut by_name: HashMap<&str, Vec<_>> = HashMap::new();
        for file in files {
            by_name.entry(file_name(file.0)).or_default().push(file);
        }
        Namesakes { by_name }
    }

    /// Those whose path ends as `word` does, after its last `..` or variable.
    pub fn named(&self, word: &str) -> impl Iterator<Item = T> {
        let ends_alike = move |(path, _): &&(&str, T)| {
            let parts = word.rsplit('/').filter(|part| !["", "."].contains(part));
            let mut known = parts.take_while(|part| *part != ".." && !part.contains(['$', '@']));
            let mut theirs = path.rsplit('/');
            known.all(|part| theirs.next() == Some(part))
        };
        let namesakes = self.by_name.get(file_name(word)).into_iter().flatten();
        namesakes.filter(ends_alike).map(|(_, value)| *value)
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
