//! All that an action can observe besides its command, its variables and its input files.

use std::collections::BTreeMap;
use std::fs::{self, DirBuilder};
use std::io;
use std::os::unix::fs::{DirBuilderExt, MetadataExt};
use std::path::{Path, PathBuf};
use std::time::Duration;

use crate::base::digest::{Digest, Fields};
use crate::base::error::{Error, IoContext, Result};
use crate::store::materialize::Attributes;
use crate::sys::host::user_id;

/// 2000-01-01: late enough for zip and FAT, and for tools that read 0 as "missing".
const EPOCH: u64 = 946_684_800;

/// The conditions that actions run under. They are fixed for a bootstrap, and varied by `repro`.
#[derive(Clone)]
#[non_exhaustive]
pub struct Environment {
    /// The folder that holds the actions' folders.
    pub build_root: PathBuf,
    /// Environment variables. The manifest's own take precedence.
    pub environment: BTreeMap<String, String>,
    /// Variables that also replace `$seed` and those that the manifest passes through from the caller.
    pub overrides: BTreeMap<String, String>,
    /// A folder to hold each action's empty `HOME`, which is otherwise in the action's own.
    pub home_root: Option<PathBuf>,
    /// The umask of the command, and of its input files.
    pub umask: u32,
    /// The modification time of the input files, in seconds since 1970.
    pub mtime: u64,
    /// Whether input files are created in descending order of their names.
    pub reverse_order: bool,
    /// A command that runs the shell, such as `["setarch", "-R"]`.
    pub wrapper: Vec<String>,
    /// The modification time of the files that an action writes, if it is watched.
    pub(crate) written_time: Time,
    /// Whether those files are listed as if they had been created in the order of the inputs.
    pub(crate) sorts_written: bool,
    /// Whether every file that an action writes along the way is stored, and named in its trace.
    pub(crate) keeps_intermediates: bool,
    /// Ends an action sooner than its own time-out would.
    pub(crate) time_limit: Option<Duration>,
    /// A trial of `bisect` leaves alone the logs, reruns and history of the real stages.
    pub(crate) is_trial: bool,
}

/// What a clock says, in seconds.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub(crate) enum Time {
    Real,
    StoppedAt(u64),
    MovedBy(u64),
}

impl Environment {
    /// The fixed environment, under `build_root`.
    pub fn fixed(build_root: PathBuf) -> Environment {
        let environment = [
            ("SOURCE_DATE_EPOCH", EPOCH.to_string()),
            ("TZ", "UTC0".into()),
            ("LC_ALL", "C".into()),
        ];
        Environment {
            build_root,
            environment: environment
                .map(|(name, value)| (name.to_owned(), value))
                .into(),
            overrides: BTreeMap::new(),
            home_root: None,
            umask: 0o022,
            mtime: EPOCH,
            reverse_order: false,
            wrapper: Vec::new(),
            written_time: Time::Real,
            sorts_written: false,
            keeps_intermediates: false,
            time_limit: None,
            is_trial: false,
        }
    }

    pub(super) fn attributes(&self) -> Attributes {
        Attributes {
            umask: self.umask,
            mtime: self.mtime,
            reverse_order: self.reverse_order,
        }
    }

    pub(crate) fn digest(&self) -> Digest {
        let Environment {
            build_root,
            environment,
            overrides,
            home_root,
            umask,
            mtime,
            reverse_order,
            wrapper,
            written_time,
            sorts_written,
            keeps_intermediates: _,
            time_limit: _,
            is_trial: _,
        } = self;
        let mut fields = Fields::new("surroundings");
        fields
            .text(&build_root.to_string_lossy())
            .text(&home_root.clone().unwrap_or_default().to_string_lossy())
            .text(&format!("{umask} {mtime} {reverse_order}"));
        for (name, value) in environment {
            fields.text(name).text(value);
        }
        for (name, value) in overrides {
            fields.text("=").text(name).text(value);
        }
        for word in wrapper {
            fields.text("").text(word);
        }
        if *written_time != Time::Real || *sorts_written {
            fields.text(&format!("{written_time:?} {sorts_written}"));
        }
        fields.finish()
    }

    /// Creates the build root, and makes sure that no other user can change what is in it.
    pub(crate) fn prepare_build_root(&self) -> Result<()> {
        let root = &self.build_root;
        DirBuilder::new()
            .recursive(true)
            .mode(0o700)
            .create(root)
            .cannot("create", root)?;
        match foreign_folder(root).cannot("read", root)? {
            None => Ok(()),
            Some(folder) => Err(Error::usage(format!(
                "the build root {} is not safe: another user can change {}",
                root.display(),
                folder.display()
            ))
            .help("choose a folder of your own with `--build-root DIR`")),
        }
    }
}

/// A folder or link on the way to `root` that a user other than this one and root controls.
fn foreign_folder(root: &Path) -> io::Result<Option<PathBuf>> {
    // In a user namespace, root's files belong to someone else.
    let trusted = [0, fs::metadata("/")?.uid(), user_id()];
    let real = fs::canonicalize(root)?;
    for folder in root.ancestors().chain(real.ancestors()) {
        let metadata = fs::symlink_metadata(folder)?;
        // Others cannot rename what is ours in a sticky folder, but in the root they could take our names.
        let is_sticky = metadata.mode() & 0o1000 != 0 && folder != real;
        let is_open = metadata.is_dir() && metadata.mode() & 0o002 != 0 && !is_sticky;
        if is_open || !trusted.contains(&metadata.uid()) {
            return Ok(Some(folder.to_owned()));
        }
    }
    Ok(None)
}
