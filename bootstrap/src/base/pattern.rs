//! The paths and globs of a manifest. A pattern that matches a folder matches all that it holds.

use globset::{GlobBuilder, GlobMatcher};

use crate::base::error::{Error, Result};
use crate::base::tree::{Entry, Tree, parents};

const WILDCARDS: [char; 4] = ['*', '?', '[', '{'];

#[derive(Debug, Clone)]
pub(crate) struct Pattern {
    /// The leading folders that hold no wildcard; the whole path if there is none.
    pub base: String,
    glob: Option<GlobMatcher>,
}

impl Pattern {
    pub fn new(text: &str) -> Result<Pattern> {
        let path = relative_path(text)?;
        let Some(wildcard) = path.find(WILDCARDS) else {
            return Ok(Pattern {
                base: path,
                glob: None,
            });
        };
        let glob = GlobBuilder::new(&path)
            .literal_separator(true)
            .backslash_escape(false)
            .build()
            .map_err(|error| {
                Error::usage(format!("`{text}` is not a valid glob: {}", error.kind()))
                    .help("to match one of `*?[{` itself, put it in brackets: `[[]`")
            })?;
        let base = path[..path[..wildcard].rfind('/').unwrap_or(0)].to_owned();
        Ok(Pattern {
            base,
            glob: Some(glob.compile_matcher()),
        })
    }

    /// Whether it matches `path` itself.
    pub fn names(&self, path: &str) -> bool {
        self.glob
            .as_ref()
            .map_or(self.base == path, |glob| glob.is_match(path))
    }

    /// Whether it matches `path` or a folder above it.
    pub fn covers(&self, path: &str) -> bool {
        match &self.glob {
            Some(_) => self.names(path) || parents(path).any(|parent| self.names(parent)),
            None => self.below_base(path).is_some(),
        }
    }

    /// Whether anything in the folder `path` could match, so that a walk must enter it.
    pub fn may_match_below(&self, path: &str) -> bool {
        let Some(glob) = &self.glob else { return false };
        let text = glob.glob().glob();
        text.contains("**") || parents(path).count() < parents(text).count()
    }

    pub fn select<'a>(&'a self, tree: &'a Tree) -> impl Iterator<Item = (&'a String, &'a Entry)> {
        tree.under(&self.base)
            .filter(|(path, _)| self.glob.is_none() || self.covers(path))
    }

    /// `path` below the fixed part of the pattern, less its extension.
    pub fn stem<'a>(&self, path: &'a str) -> &'a str {
        let name_start = |path: &str| path.rfind('/').map_or(0, |slash| slash + 1);
        let rest = match self.below_base(path) {
            Some("") | None => &path[name_start(path)..],
            Some(rest) => rest,
        };
        match rest.rfind('.') {
            Some(dot) if dot > name_start(rest) => &rest[..dot],
            _ => rest,
        }
    }

    fn below_base<'a>(&self, path: &'a str) -> Option<&'a str> {
        match path.strip_prefix(&self.base)? {
            rest if rest.is_empty() || self.base.is_empty() => Some(rest),
            rest => rest.strip_prefix('/'),
        }
    }
}

/// A list of patterns, of which those with a `!` take away from the others.
#[derive(Debug, Clone, Default)]
pub(crate) struct PatternSet {
    included: Vec<Pattern>,
    excluded: Vec<Pattern>,
}

impl PatternSet {
    pub fn everything() -> PatternSet {
        let all = Pattern {
            base: String::new(),
            glob: None,
        };
        PatternSet {
            included: vec![all],
            excluded: Vec::new(),
        }
    }

    /// Adds a pattern over a stage's files, which may start with `$out/`.
    pub fn add(&mut self, text: &str) -> Result<()> {
        let (is_exclusion, glob) = split_exclusion(text);
        let pattern = Pattern::new(glob.strip_prefix("$out/").unwrap_or(glob))?;
        match is_exclusion {
            true => self.excluded.push(pattern),
            false => self.included.push(pattern),
        }
        Ok(())
    }

    pub fn covers(&self, path: &str) -> bool {
        let any = |patterns: &[Pattern]| patterns.iter().any(|pattern| pattern.covers(path));
        any(&self.included) && !any(&self.excluded)
    }

    /// Whether anything in the folder `path` could match.
    pub fn may_match_below(&self, path: &str) -> bool {
        self.included.iter().any(|pattern| {
            pattern.may_match_below(path) || parents(&pattern.base).any(|parent| parent == path)
        })
    }
}

/// A pattern that matches `path` alone.
pub(crate) fn escape(path: &str) -> String {
    // Without a wildcard it is no glob, and is taken as it stands.
    if path.contains(WILDCARDS) {
        globset::escape(path)
    } else {
        path.to_owned()
    }
}

/// Splits off the `!` that makes a pattern take away from what the others of its list match.
pub(crate) fn split_exclusion(text: &str) -> (bool, &str) {
    text.strip_prefix('!')
        .map_or((false, text), |rest| (true, rest))
}

/// `text` without `.` and doubled slashes. It must stay below the folder that it starts in.
pub(crate) fn relative_path(text: &str) -> Result<String> {
    if text.starts_with('/') || text.split('/').any(|name| name == "..") {
        return Err(Error::usage(format!("`{text}` leaves the project")).help(
            "write a relative path without `..`: move the manifest up, link the file in, or list it in `tools`",
        ));
    }
    let names: Vec<&str> = text
        .split('/')
        .filter(|name| !matches!(*name, "" | "."))
        .collect();
    Ok(names.join("/"))
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn stem_is_the_path_below_the_fixed_part() {
        let stem = |pattern, path| Pattern::new(pattern).unwrap().stem(path);
        assert_eq!(stem("src/*.c", "src/a.b.c"), "a.b");
        assert_eq!(stem("./src/**/*.c", "src/x.y/z.c"), "x.y/z");
        assert_eq!(stem("src/main.c", "src/main.c"), "main");
        assert_eq!(stem("**", "x.y/.hidden"), "x.y/.hidden");
    }

    #[test]
    fn a_folder_covers_its_files_and_no_neighbour() {
        let covers = |pattern, path| Pattern::new(pattern).unwrap().covers(path);
        assert!(covers("src", "src/a/b.c") && covers("s*", "src/a/b.c") && covers(".", "a"));
        assert!(!covers("src", "src2/a.c") && !covers("*.c", "src/a.c"));
    }
}
