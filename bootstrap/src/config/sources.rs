//! Finds the files that a manifest's `sources` name.
//!
//! A link stays a link while it leads to another source, or nowhere. Any other link is replaced by
//! what it points to: through it, an action could read what is not keyed and write what is not its own.

use std::fs;
use std::path::Path;

use crate::base::error::{Error, IoContext, Result};
use crate::base::pattern::{Pattern, split_exclusion};
use crate::base::scan::{self, FileDigests, Visit};
use crate::base::tree::{Entry, Tree, parents};
use crate::config::own_files::OwnFiles;
use crate::config::project::{Project, RECORD_FILE, STATE_FOLDER};
use crate::config::settings::{SETTINGS_FILE, Settings};

/// Never sources, at any depth: they change when the sources do not.
const IGNORED_NAMES: [&str; 4] = [".git", STATE_FOLDER, SETTINGS_FILE, RECORD_FILE];

pub(crate) fn find(
    project: &Project,
    settings: &Settings,
    hashes: &impl FileDigests,
) -> Result<Tree> {
    let Project { root, manifest, .. } = project;
    let mut finder = Finder {
        root,
        hashes,
        own: OwnFiles::of(project, settings),
        excluded: Vec::new(),
    };
    let mut included = Vec::new();
    for text in &manifest.sources {
        let (is_exclusion, glob) = split_exclusion(text.get_ref());
        let pattern = Pattern::new(glob).map_err(manifest.blame(text))?;
        match is_exclusion {
            true => finder.excluded.push(pattern),
            false => included.push((text, pattern)),
        }
    }
    let mut sources = Tree::default();
    for (text, pattern) in included {
        let matches = finder.matches(&pattern).map_err(manifest.blame(text))?;
        if matches.is_empty() {
            let error =
                Error::usage(format!("the source `{}` matches nothing", text.get_ref())).help(
                    format!("check its spelling; it is looked for in {}", root.display()),
                );
            return Err(manifest.blame(text)(error));
        }
        add(&mut sources, matches);
    }
    loop {
        let links = finder.foreign_links(&sources);
        if links.is_empty() {
            return Ok(sources);
        }
        for link in links {
            finder
                .follow(link, &mut sources)
                .map_err(manifest.blame(&manifest.sources[0]))?;
        }
    }
}

fn add(sources: &mut Tree, entries: Vec<(String, Entry)>) {
    if sources.is_empty() {
        *sources = entries.into_iter().collect();
        return;
    }
    for (path, entry) in entries {
        sources.insert(path, entry);
    }
}

struct Finder<'a, D> {
    root: &'a Path,
    hashes: &'a D,
    own: OwnFiles<'a>,
    excluded: Vec<Pattern>,
}

impl<D: FileDigests> Finder<'_, D> {
    fn matches(&self, pattern: &Pattern) -> Result<Vec<(String, Entry)>> {
        let base = &pattern.base;
        let path = self.root.join(base);
        let Ok(metadata) = fs::symlink_metadata(&path) else {
            return Ok(Vec::new());
        };
        let mut entries = Vec::new();
        if metadata.is_dir() || (path.is_dir() && !pattern.names(base)) {
            entries = self.search(pattern, base)?;
            entries.retain(|(path, entry)| *entry != Entry::Folder || !self.own.makes_folder(path));
        }
        if entries.is_empty() && !base.is_empty() && pattern.names(base) {
            entries.push((base.clone(), scan::entry(&path, &metadata, self.hashes)?));
        }
        Ok(entries)
    }

    /// The matches in the folder `path`, and behind the links in it that lead to folders elsewhere.
    fn search(&self, pattern: &Pattern, path: &str) -> Result<Vec<(String, Entry)>> {
        let mut entries = scan::walk(self.root, path, self.hashes, |path| {
            self.visit(pattern, path)
        })?;
        let is_passed = |(path, entry): &mut (String, Entry)| {
            matches!(entry, Entry::Link(_)) && !pattern.covers(path)
        };
        for (link, _) in entries.extract_if(.., is_passed).collect::<Vec<_>>() {
            let Ok(target) = fs::canonicalize(self.root.join(&link)) else {
                continue;
            };
            let is_searched_anyway = fs::canonicalize(self.root.join(&pattern.base))
                .is_ok_and(|base| target.starts_with(base));
            if target.is_dir() && !is_searched_anyway && !self.lies_in(&link, &target) {
                entries.extend(self.search(pattern, &link)?);
            }
        }
        Ok(entries)
    }

    /// Whether `folder` holds `link`, so that following a link to it would never end.
    fn lies_in(&self, link: &str, folder: &Path) -> bool {
        let mut above = parents(link)
            .chain([""])
            .filter_map(|parent| fs::canonicalize(self.root.join(parent)).ok());
        above.any(|parent| parent.starts_with(folder))
    }

    fn visit(&self, pattern: &Pattern, path: &str) -> Visit {
        if self.is_left_out(path) {
            Visit::Skip
        } else if pattern.covers(path) {
            Visit::Take
        } else if pattern.may_match_below(path) {
            Visit::Search
        } else {
            Visit::Skip
        }
    }

    fn is_left_out(&self, path: &str) -> bool {
        path.rsplit('/')
            .next()
            .is_some_and(|name| IGNORED_NAMES.contains(&name))
            || self.own.covers(path)
            || self.excluded.iter().any(|pattern| pattern.covers(path))
    }

    /// The links that cannot stay links: they lead to what is no source, or sources lie below them.
    fn foreign_links(&self, sources: &Tree) -> Vec<String> {
        let links = sources
            .iter()
            .filter(|(_, entry)| matches!(entry, Entry::Link(_)));
        let found = links.filter(|(link, _)| {
            let leads_to_source = sources
                .resolve(link)
                .is_some_and(|(_, end)| sources.under(&end).next().is_some());
            sources.under(link).count() > 1 || (!leads_to_source && self.root.join(link).exists())
        });
        found.map(|(link, _)| link.clone()).collect()
    }

    fn follow(&self, link: String, sources: &mut Tree) -> Result<()> {
        let path = self.root.join(&link);
        let target = fs::canonicalize(&path).cannot("read", &path)?;
        if self.lies_in(&link, &target) {
            return Err(
                Error::usage(format!("the link `{link}` leads to a folder that holds it"))
                    .help(format!("leave it out with \"!{link}\" in `sources`")),
            );
        }
        let metadata = fs::metadata(&target).cannot("read", &path)?;
        sources.remove(&link);
        sources.insert(link.clone(), scan::entry(&target, &metadata, self.hashes)?);
        if metadata.is_dir() {
            let visit = |path: &str| {
                if self.is_left_out(path) {
                    Visit::Skip
                } else {
                    Visit::Take
                }
            };
            add(sources, scan::walk(self.root, &link, self.hashes, visit)?);
        }
        Ok(())
    }
}
