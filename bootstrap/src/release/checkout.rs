//! The whole source of a release: its files, its time, and how it differs from what was committed.
//!
//! Git answers these questions. A source archive has no git, so it carries a record of the answers.

use std::collections::BTreeSet;
use std::env;
use std::fs;
use std::path::{Path, PathBuf};

use serde::{Deserialize, Serialize};

use super::dist_table;
use super::git::Git;
use super::{FOLDER, host_triple, package};
use crate::base::error::{Error, IoContext, Result};
use crate::base::pattern::relative_path;
use crate::base::scan;
use crate::base::tree::{Entry, Tree, parents};
use crate::build::Builder;
use crate::config::project::{RECORD_FILE, STATE_FOLDER};
use crate::config::settings::SETTINGS_FILE;

const RECORD_VERSION: u32 = 1;
const CHANGES_LISTED: usize = 10;

pub(super) struct Checkout {
    pub files: Tree,
    pub commit: Option<String>,
    /// In seconds since 1970.
    pub time: u64,
    /// The paths that differ from the commit, or from the source archive.
    changes: BTreeSet<String>,
}

#[derive(Serialize, Deserialize)]
struct Record {
    version: u32,
    commit: Option<String>,
    time: u64,
    changes: BTreeSet<String>,
    files: Tree,
}

impl Checkout {
    pub fn read(builder: &Builder, targets: &BTreeSet<String>) -> Result<Checkout> {
        let root = &builder.project.root;
        let needed = needed_files(builder, targets)?;
        // A source archive may well be unpacked inside some other repository.
        let is_unpacked = root.join(RECORD_FILE).exists() && !root.join(".git").exists();
        let mut checkout = match Git::around(root) {
            _ if is_unpacked => Checkout::of_record(builder, &needed)?,
            Some(git) => Checkout::of_git(builder, &git, &needed)?,
            None => Checkout {
                files: needed,
                commit: None,
                time: builder.environment.mtime,
                changes: BTreeSet::new(),
            },
        };
        checkout.time = source_date_epoch()?.unwrap_or(checkout.time);
        Ok(checkout)
    }

    fn of_git(builder: &Builder, git: &Git, needed: &Tree) -> Result<Checkout> {
        let head = git.head()?;
        let own = |paths: Vec<String>| {
            paths
                .into_iter()
                .filter(|path| !is_written_by_engine(builder, path))
        };
        let tracked: BTreeSet<String> = own(git.tracked()?).collect();
        let mut changes: BTreeSet<String> = own(git.untracked()?).collect();
        let files = gather(builder, tracked.iter().chain(&changes), needed)?;
        match head {
            Some(_) => changes.extend(own(git.modified()?)),
            None => changes.extend(tracked.clone()),
        }
        // A source that git ignores is in no commit either. One below a tracked link is.
        let is_tracked =
            |path: &str| tracked.contains(path) || parents(path).any(|link| tracked.contains(link));
        changes.extend(
            needed
                .iter()
                .map(|(path, _)| path)
                .filter(|path| !is_tracked(path))
                .cloned(),
        );
        let time = head
            .as_ref()
            .map_or(builder.environment.mtime, |head| head.time);
        Ok(Checkout {
            files,
            commit: head.map(|head| head.id),
            time,
            changes,
        })
    }

    fn of_record(builder: &Builder, needed: &Tree) -> Result<Checkout> {
        let Record {
            commit,
            time,
            mut changes,
            files: recorded,
            ..
        } = Record::read(&builder.project.root.join(RECORD_FILE))?;
        let files = gather(builder, recorded.iter().map(|(path, _)| path), needed)?;
        changes.extend(
            recorded
                .differences(&files)
                .into_iter()
                .map(|difference| difference.path),
        );
        Ok(Checkout {
            files,
            commit,
            time,
            changes,
        })
    }

    pub fn is_dirty(&self) -> bool {
        !self.changes.is_empty()
    }

    pub fn refuse_changes(&self) -> Result<()> {
        if !self.is_dirty() {
            return Ok(());
        }
        let describe = |path: &String| match self.files.get(path) {
            Some(Entry::Folder) => format!(
                "{path} (an empty folder, which git cannot hold: remove it, or commit a file in it)"
            ),
            _ => path.clone(),
        };
        let mut listed: Vec<String> = self
            .changes
            .iter()
            .take(CHANGES_LISTED)
            .map(describe)
            .collect();
        listed.extend((self.changes.len() > CHANGES_LISTED).then(|| "...".to_owned()));
        Err(Error::usage(format!(
            "the tree is dirty; not as committed: {}",
            listed.join(", ")
        ))
        .help(
            "commit or remove these changes; or pass --allow-dirty, and the provenance will say so",
        ))
    }

    /// The content of the record file.
    pub fn record(&self) -> Vec<u8> {
        let record = Record {
            version: RECORD_VERSION,
            commit: self.commit.clone(),
            time: self.time,
            changes: self.changes.clone(),
            files: self.files.clone(),
        };
        format!("{:#}\n", serde_json::json!(record)).into_bytes()
    }
}

impl Record {
    fn read(path: &Path) -> Result<Record> {
        let damaged = |cause: String| {
            Error::usage(format!("{} cannot be read: {cause}", path.display()))
                .help("unpack the source archive again")
        };
        let record: Record = serde_json::from_slice(&fs::read(path).cannot("read", path)?)
            .map_err(|cause| damaged(cause.to_string()))?;
        if record.version != RECORD_VERSION {
            return Err(
                damaged(format!("its version is {}", record.version)).help("use a newer bootlace")
            );
        }
        for (path, _) in record.files.iter() {
            relative_path(path).map_err(|error| damaged(error.message))?;
        }
        Ok(record)
    }
}

/// What a release cannot be made again without: the manifest, its sources, and those of `[dist]`.
fn needed_files(builder: &Builder, targets: &BTreeSet<String>) -> Result<Tree> {
    let mut needed = builder.sources.clone();
    for target in targets
        .iter()
        .chain(&dist_table(builder)?.targets)
        .chain([&host_triple()])
    {
        needed.extend(package::source_files(builder, target)?.iter());
    }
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

/// `needed`, and whatever stands at `paths` now.
fn gather<'a>(
    builder: &Builder,
    paths: impl Iterator<Item = &'a String>,
    needed: &Tree,
) -> Result<Tree> {
    let mut files = needed.clone();
    for path in paths {
        let file = builder.project.root.join(path);
        let Ok(metadata) = fs::symlink_metadata(&file) else {
            continue;
        };
        let entry = scan::entry(&file, &metadata, &*builder.hashes)?;
        if entry == Entry::Folder || files.obstacle(path, &entry).is_none() {
            files.insert(path.clone(), entry);
        }
    }
    Ok(files)
}

fn is_written_by_engine(builder: &Builder, path: &str) -> bool {
    let project = &builder.project;
    let folders = [
        project.root.join(FOLDER),
        project.root.join(STATE_FOLDER),
        project.store_folder(&builder.options.settings),
        builder.environment.build_root.clone(),
    ];
    let is_inside = |folder: &PathBuf| {
        folder.starts_with(&project.root) && project.root.join(path).starts_with(folder)
    };
    [SETTINGS_FILE, RECORD_FILE].contains(&path) || folders.iter().any(is_inside)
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
