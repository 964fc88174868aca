//! Tells the files that Bootlace writes from the user's, in the folders that the two may share.

use std::fs;
use std::path::{Path, PathBuf};

use crate::base::digest::Digest;
use crate::base::files;
use crate::base::ids::ActionId;
use crate::config::project::Project;
use crate::config::settings::Settings;

pub(crate) const DIST_FOLDER: &str = "dist";
pub(crate) const DIST_DRAFT: &str = ".bootlace-draft";
pub(crate) const SUMS_FILE: &str = "SHA256SUMS";
pub(crate) const SUMS_SIGNATURE: &str = "SHA256SUMS.sig";
pub(crate) const LOCK_FILE: &str = "lock";
pub(crate) const IGNORE_FILE: &str = ".gitignore";
pub(crate) const IGNORE_ALL: &[u8] = b"*\n";

/// What runs leave in the state folder, besides the stages and the store. `clean` removes no others.
const STATE_NAMES: &[&str] = &[
    "again",
    "bisect",
    "delivered",
    "differences",
    "failed",
    "history",
    "launchers",
    "logs",
    "normalised",
    "proven",
    "rebuilt",
    "replaced-seed",
    "repro",
    "seed",
    "seeds",
    "setup",
    "stamps",
    "test",
    "tool.log",
    "tool.out",
    "unpacked",
    "verify",
];

pub(crate) fn is_in_state(name: &str) -> bool {
    let name = files::drafted_name(name).unwrap_or(name);
    let is_stage = name
        .strip_prefix("stage")
        .is_some_and(|number| number.parse::<u32>().is_ok());
    is_stage || name.starts_with("cross-") || STATE_NAMES.contains(&name)
}

/// Whether `folder` can be the state folder without any name in it being taken.
pub(crate) fn is_free_for_state(folder: &Path) -> bool {
    let was_state = folder.join(LOCK_FILE).is_file()
        && fs::read(folder.join(IGNORE_FILE)).is_ok_and(|content| content == IGNORE_ALL);
    let is_harmless = |name: &String| ["lost+found", "store"].contains(&name.as_str());
    was_state || files::names_in(folder).iter().all(is_harmless)
}

pub(crate) fn is_in_store(name: &str) -> bool {
    let version = name.trim_end_matches(".lock").strip_prefix("bootlace-v");
    version.is_some_and(|version| version.parse::<u32>().is_ok())
}

fn is_in_build_root(name: &str) -> bool {
    let is_scratch = name.split_once('-').is_some_and(|(kind, digest)| {
        ["repro", "state"].contains(&kind) && digest.len() == 12 && hex::decode(digest).is_ok()
    });
    is_scratch || ActionId::is_slug(name.trim_end_matches(".lock"))
}

/// Whether `name` in `dist/` is part of a release of `project`, of whatever version.
pub(crate) fn is_in_dist(project: &Project, name: &str) -> bool {
    let start = format!("{}-", project.manifest.name.get_ref());
    let is_release_file = |name: &str| {
        name.strip_prefix(&start).is_some_and(|rest| {
            let ends = |endings: [&str; 2]| endings.iter().any(|ending| rest.ends_with(ending));
            ends([".intoto.json", ".intoto.jsonl"])
                || (rest.contains('-') && ends([".tar.gz", ".zip"]))
        })
    };
    let lists_archive = |line: &str| {
        line.split_once("  ")
            .is_some_and(|(digest, name)| digest.parse::<Digest>().is_ok() && is_release_file(name))
    };
    match name {
        SUMS_FILE | SUMS_SIGNATURE => {
            fs::read_to_string(project.root.join(DIST_FOLDER).join(SUMS_FILE))
                .is_ok_and(|sums| sums.lines().all(lists_archive))
        }
        _ => name == DIST_DRAFT || is_release_file(name),
    }
}

/// The store, the build root and `dist/`, as far as they lie in the project's folder.
pub(crate) struct OwnFiles<'a> {
    project: &'a Project,
    store: Option<PathBuf>,
    build_root: Option<PathBuf>,
    dist: Option<PathBuf>,
}

impl<'a> OwnFiles<'a> {
    pub fn of(project: &'a Project, settings: &Settings) -> OwnFiles<'a> {
        let inside = |folder: PathBuf| {
            let real = fs::canonicalize(&folder).unwrap_or(folder);
            Some(real.strip_prefix(&project.root).ok()?.to_owned())
        };
        OwnFiles {
            project,
            store: inside(project.store_folder(settings)),
            build_root: inside(project.build_root(settings)),
            dist: project.manifest.dist.is_some().then(|| DIST_FOLDER.into()),
        }
    }

    /// Whether Bootlace wrote `path`, which starts at the project's folder.
    pub fn covers(&self, path: &str) -> bool {
        let name_in = |folder: &Option<PathBuf>| {
            let below = Path::new(path).strip_prefix(folder.as_ref()?).ok()?;
            below.iter().next()?.to_str()
        };
        name_in(&self.store).is_some_and(is_in_store)
            || name_in(&self.build_root).is_some_and(is_in_build_root)
            || name_in(&self.dist).is_some_and(|name| is_in_dist(self.project, name))
    }

    /// Whether Bootlace makes the folder `path` when it is missing.
    pub fn makes_folder(&self, path: &str) -> bool {
        let mut folders = [&self.store, &self.build_root, &self.dist]
            .into_iter()
            .flatten();
        folders.any(|folder| folder.starts_with(path))
    }
}
