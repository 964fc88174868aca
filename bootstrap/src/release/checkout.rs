//! The whole source of a release: its files, its time, and how it differs from what was committed.
//!
//! Git answers these questions. A source archive has no git, so it carries a record of the answers.

use std::collections::{BTreeMap, BTreeSet};
use std::env;
use std::fs;

use serde::Serialize;

use super::changes::{Changes, Comparison, Outcome, difference};
use super::commit::Commit;
use super::git::Git;
use super::origin::commit_uri;
use super::record::{self, Record};
use super::{dist_table, host_triple, listed, package};
use crate::base::error::{Error, IoContext, Result};
use crate::base::scan;
use crate::base::text::one_line;
use crate::base::tree::Tree;
use crate::build::Builder;
use crate::config::manifest::Variables;
use crate::config::project::RECORD_FILE;

#[derive(Default)]
pub(super) struct Checkout<'a> {
    pub files: Tree,
    /// The bytes of those of `files` that are taken from the commit, and not from the disk.
    pub originals: BTreeMap<String, Vec<u8>>,
    pub commit: Option<String>,
    /// The commit's. A source archive has none, since its bytes must not depend on the clone.
    pub uri: Option<String>,
    /// In seconds since 1970.
    pub time: u64,
    /// The paths that differ from the commit, or from the source archive.
    changes: Changes,
    comparison: Option<Comparison<'a>>,
}

/// The commit that a run's sources come from.
#[derive(Debug, Clone, Serialize)]
#[non_exhaustive]
pub struct Revision {
    /// Nothing outside a repository, and before its first commit.
    pub id: Option<String>,
    /// The first few ways in which the tree differs from it, in words.
    pub changes: Option<String>,
}

pub fn revision(builder: &Builder) -> Result<Revision> {
    let checkout = Checkout::with(builder, built_from(builder)?)?;
    Ok(Revision {
        changes: checkout.is_dirty().then(|| checkout.changes()),
        id: checkout.commit,
    })
}

impl<'a> Checkout<'a> {
    pub fn read(builder: &'a Builder, targets: &BTreeSet<String>) -> Result<Checkout<'a>> {
        let mut checkout = Checkout::with(builder, needed_files(builder, targets)?)?;
        checkout.time = source_date_epoch()?.unwrap_or(checkout.time);
        Ok(checkout)
    }

    fn with(builder: &'a Builder, needed: Tree) -> Result<Checkout<'a>> {
        let root = &builder.project.root;
        // A source archive may well be unpacked inside some other repository.
        let is_unpacked = root.join(RECORD_FILE).exists() && !root.join(".git").exists();
        match Git::around(root) {
            _ if is_unpacked => Checkout::of_record(builder, needed),
            Some(git) => Checkout::of_git(builder, git, needed),
            None => Ok(Checkout {
                files: needed,
                time: builder.environment.mtime,
                ..Checkout::default()
            }),
        }
    }

    fn of_git(builder: &'a Builder, git: Git, needed: Tree) -> Result<Checkout<'a>> {
        let (head, top) = (git.head()?, git.top.clone());
        let uri = (head.as_ref()).map(|head| commit_uri(git.origin().as_deref(), &head.id));
        let commit = Commit::read(git, head.as_ref().map(|head| &*head.id))?;
        let comparison = Comparison::new(builder, commit, top);
        let Outcome {
            files,
            originals,
            changes,
        } = comparison.run(&needed)?;
        Ok(Checkout {
            files: merged(needed, &files),
            originals,
            time: head
                .as_ref()
                .map_or(builder.environment.mtime, |head| head.time),
            commit: head.map(|head| head.id),
            uri,
            changes,
            comparison: Some(comparison),
        })
    }

    fn of_record(builder: &Builder, needed: Tree) -> Result<Checkout<'a>> {
        let record = Record::read(&builder.project.root.join(RECORD_FILE))?;
        let mut present = Tree::default();
        for (path, _) in record.files.iter() {
            let file = builder.project.root.join(path);
            if let Ok(metadata) = fs::symlink_metadata(&file) {
                present.insert(
                    path.clone(),
                    scan::entry(&file, &metadata, &*builder.hashes)?,
                );
            }
        }
        let files = merged(needed, &present);
        let earlier = |path| (path, "changed before the archive was made");
        let mut changes: Changes = record.changes.into_iter().map(earlier).collect();
        for found in record.files.differences(&files) {
            let how = found
                .left
                .and_then(|left| difference(&left, found.right.as_ref()));
            changes.insert(found.path, how.unwrap_or("not in the source archive"));
        }
        Ok(Checkout {
            files,
            commit: record.commit,
            time: record.time,
            changes,
            ..Checkout::default()
        })
    }

    pub fn is_committed(&self, path: &str) -> bool {
        (self.comparison.as_ref()).is_some_and(|comparison| comparison.is_committed(path))
    }

    pub fn is_dirty(&self) -> bool {
        !self.changes.is_empty()
    }

    /// The first few changes, in words.
    pub fn changes(&self) -> String {
        let described = self.changes.iter();
        listed(described.map(|(path, how)| format!("{} ({how})", one_line(path))))
    }

    pub fn refuse_changes(&self) -> Result<()> {
        if !self.is_dirty() {
            return Ok(());
        }
        let message = format!("the tree is dirty; not as committed: {}", self.changes());
        Err(Error::usage(message).help(
            "commit or remove these changes; or pass --allow-dirty, and the provenance will say so",
        ))
    }

    /// The content of the record file.
    pub fn record(&self, variables: Variables) -> Vec<u8> {
        let record = Record {
            version: record::VERSION,
            commit: self.commit.clone(),
            time: self.time,
            changes: self.changes.keys().cloned().collect(),
            files: self.files.clone(),
            variables,
        };
        format!("{:#}\n", serde_json::json!(record)).into_bytes()
    }
}

/// What a release cannot be made again without: the manifest, its sources, and those of `[dist]`.
fn needed_files(builder: &Builder, targets: &BTreeSet<String>) -> Result<Tree> {
    let mut needed = built_from(builder)?;
    for target in targets
        .iter()
        .chain(&dist_table(builder)?.targets)
        .chain([&host_triple()])
    {
        needed.extend(package::source_files(builder, target)?.iter());
    }
    Ok(needed)
}

fn built_from(builder: &Builder) -> Result<Tree> {
    let mut needed = builder.sources.clone();
    needed.extend(builder.checked_in_seed_files()?.iter());
    let manifest = &builder.project.manifest_path;
    let name = manifest
        .file_name()
        .unwrap_or_default()
        .to_string_lossy()
        .into_owned();
    needed.insert(
        name,
        scan::entry(
            manifest,
            &fs::metadata(manifest).cannot("read", manifest)?,
            &*builder.hashes,
        )?,
    );
    Ok(needed)
}

/// `needed`, and as much of `others` as fits beside it: a link that was followed does not.
fn merged(mut needed: Tree, others: &Tree) -> Tree {
    for (path, entry) in others.iter() {
        if needed.obstacle(path, entry).is_none() {
            needed.insert(path.clone(), entry.clone());
        }
    }
    needed
}

fn source_date_epoch() -> Result<Option<u64>> {
    let Some(text) = env::var_os("SOURCE_DATE_EPOCH").filter(|text| !text.is_empty()) else {
        return Ok(None);
    };
    // Zip's own field for the time has 32 bits.
    let seconds = text.to_str().and_then(|text| text.parse::<u32>().ok());
    seconds.map(|seconds| Some(seconds.into())).ok_or_else(|| {
        Error::usage(format!("SOURCE_DATE_EPOCH is `{}`", text.display()))
            .help("give the seconds since 1970, or unset it")
    })
}
