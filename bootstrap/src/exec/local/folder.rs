//! The private folder that an action runs in.
//!
//! ```text
//! ROOT/NAME.lock
//! ROOT/NAME/src     the working folder: the sources that it may see
//!           out     $out
//!           prev    $prev
//!           setup   $setup
//!           home    $HOME
//!           tmp     $TMPDIR
//! ```

use std::fs::{self, File, TryLockError};
use std::io::{self, ErrorKind};
use std::iter;
use std::path::{Path, PathBuf};

use super::command::mark;
use super::{KeptInputs, Run};
use crate::base::error::{IoContext, Result};
use crate::base::files;
use crate::base::ids::ActionId;
use crate::base::lock::{Access, lock, try_lock, wait_for};
use crate::base::tree::Entry;
use crate::exec::Job;
use crate::exec::action::{Area, Inputs};
use crate::store::materialize::Materializer;
use crate::sys;

pub(super) const TEMPORARY_FOLDER: &str = "tmp";
/// A file system with less room than this may have refused a write.
const MINIMUM_ROOM: u64 = 64 * 1024;

/// Two locks guard it. The run holds `NAME.lock`. The action's processes hold the folder itself, so
/// that after a `kill -9` the next run cannot move in while one of them might still write there.
pub(super) struct ActionFolder {
    path: PathBuf,
    _lock: File,
}

impl ActionFolder {
    /// Waits until no other run uses the action's folder, and creates it empty.
    pub fn claim(run: &Run) -> Result<ActionFolder> {
        let path = run.folder_for(&run.job.action.id());
        let cancel = &run.executor.cancel;
        let note = || {
            let holder = format!("another run that is using {}", path.display());
            run.executor.reporter.waiting(&path, &holder);
        };
        let lock = lock(
            &path.with_added_extension("lock"),
            Access::Exclusive,
            cancel,
            note,
        )?;
        if let Ok(abandoned) = File::open(&path) {
            let is_empty = || {
                sys::process::kill_marked(&mark(&path));
                Ok((!matches!(abandoned.try_lock(), Err(TryLockError::WouldBlock))).then_some(()))
            };
            wait_for(is_empty, cancel, || {})?;
        }
        ActionFolder::create(path, lock)
    }

    /// A folder for the worker's [`KeptInputs`], unless another run has it.
    pub fn claim_shelf(run: &Run) -> Option<ActionFolder> {
        let id = ActionId {
            input: Some(format!("/kept of worker {}", run.job.worker)),
            ..run.job.action.id()
        };
        let path = run.folder_for(&id);
        let lock = try_lock(&path.with_added_extension("lock"), Access::Exclusive).ok()??;
        ActionFolder::create(path, lock).ok()
    }

    fn create(path: PathBuf, lock: File) -> Result<ActionFolder> {
        files::remove(&path)?;
        fs::create_dir(&path).cannot("create", &path)?;
        Ok(ActionFolder { path, _lock: lock })
    }

    pub fn path(&self) -> &Path {
        &self.path
    }

    /// The lock for the action's processes to inherit.
    pub fn hold(&self) -> Result<File> {
        let folder = File::open(&self.path).cannot("lock", &self.path)?;
        folder.try_lock().cannot("lock", &self.path)?;
        Ok(folder)
    }

    /// Many programs ignore a failed write and exit with 0, so success on a full disk is not believed.
    pub fn check_room(&self) -> Result<()> {
        let room = sys::files::free_space(&self.path).cannot("read", &self.path)?;
        if room.is_some_and(|bytes| bytes < MINIMUM_ROOM) {
            return Err(io::Error::from(ErrorKind::StorageFull)).cannot("write to", &self.path);
        }
        Ok(())
    }
}

impl Drop for ActionFolder {
    fn drop(&mut self) {
        // Whatever stays is removed by the next claim, which reports a failure.
        _ = files::remove(&self.path);
        _ = fs::remove_file(self.path.with_added_extension("lock"));
    }
}

/// Removes the folders that killed runs of `project` have left in `build_root`.
pub(crate) fn remove_abandoned(build_root: &Path, project: &str) {
    let prefix = files::plain_name(project) + "-";
    for found in fs::read_dir(build_root).into_iter().flatten().flatten() {
        let name = found.file_name().to_string_lossy().into_owned();
        let Some(slug) = name
            .strip_suffix(".lock")
            .filter(|slug| slug.starts_with(&prefix) && ActionId::is_slug(slug))
        else {
            continue;
        };
        let path = build_root.join(slug);
        if let Ok(Some(lock)) = try_lock(&found.path(), Access::Exclusive)
            && File::open(&path)
                .ok()
                .is_none_or(|folder| folder.try_lock().is_ok())
        {
            drop(ActionFolder { path, _lock: lock });
        }
    }
}

impl Run<'_> {
    fn folder_for(&self, action: &ActionId) -> PathBuf {
        let slug = action.slug(self.executor.project.manifest.name.get_ref());
        self.job.environment.build_root.join(slug)
    }

    /// Fills the empty `folder` with the action's inputs.
    pub(super) fn materialize(&self, folder: &Path, kept: &KeptInputs) -> Result<()> {
        let Job {
            action,
            environment,
            prev_folder,
            ..
        } = self.job;
        let writer = |origin| Materializer {
            store: &*self.executor.store,
            origin,
            attributes: Some(environment.attributes()),
        };
        let area = |area: Area| folder.join(area.folder());
        let setup = action.command.inputs.of(Area::Setup);
        let areas = [
            Some((Area::Sources, Some(&*self.executor.project.root))),
            prev_folder.map(|origin| (Area::Prev, Some(origin))),
            (!setup.is_empty()).then_some((Area::Setup, None)),
        ];
        for (place, origin) in areas.into_iter().flatten() {
            self.lay_out(kept, place, folder, writer(origin))?;
        }
        let stem_folder = self.stem_folder();
        let stem_folder = stem_folder.iter().map(|path| (path, &Entry::Folder));
        writer(None).create(
            &area(Area::Out),
            action.inputs(Area::Out).chain(stem_folder),
        )?;
        let home = self.home(folder);
        if environment.home_root.is_some() {
            files::remove(&home)?;
            files::create_parent(&home)?;
        }
        writer(None).create(&home, iter::empty())?;

        writer(None).create(&folder.join(TEMPORARY_FOLDER), iter::empty())
    }

    pub(super) fn home(&self, folder: &Path) -> PathBuf {
        match (&self.job.environment.home_root, folder.file_name()) {
            (Some(root), Some(name)) => root.join(name),
            _ => folder.join("home"),
        }
    }

    /// The folder in `$out` that is made for the action so that it can write `$out/$stem.o`.
    pub(super) fn stem_folder(&self) -> Option<String> {
        let (folder, _) = self.job.action.matched.as_ref()?.stem.rsplit_once('/')?;
        let is_free = |inputs: &Inputs| {
            inputs
                .of(Area::Out)
                .obstacle(folder, &Entry::Folder)
                .is_none()
        };
        (is_free(&self.job.action.command.inputs) && is_free(&self.job.action.own_inputs))
            .then(|| folder.to_owned())
    }
}
