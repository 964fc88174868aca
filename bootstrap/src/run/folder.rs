//! The private folder that an action runs in.
//!
//! ```text
//! ROOT/NAME.lock
//! ROOT/NAME/src     the working folder: the sources that it may see
//!           out     $out
//!           prev    $prev
//!           home    $HOME
//!           tmp     $TMPDIR
//! ```

use std::fs::{self, File, TryLockError};
use std::io::{self, ErrorKind};
use std::iter;
use std::path::{Path, PathBuf};

use super::shell::mark;
use super::{Job, Spares, process};
use crate::action::{ActionId, Area, Inputs};
use crate::error::{IoContext, Result};
use crate::files;
use crate::layout::Layout;
use crate::lock::{Access, lock, try_lock, wait_for};
use crate::tree::Entry;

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
    pub fn claim(job: &Job) -> Result<ActionFolder> {
        let path = job.folder_for(&job.action.id());
        let cancel = &job.session.options().cancel;
        let note = || {
            job.session.note(format!(
                "waiting for another run that is using {}",
                path.display()
            ))
        };
        let lock = lock(
            &path.with_added_extension("lock"),
            Access::Exclusive,
            cancel,
            note,
        )?;
        if let Ok(abandoned) = File::open(&path) {
            let is_empty = || {
                process::kill_marked(&mark(&path));
                Ok((!matches!(abandoned.try_lock(), Err(TryLockError::WouldBlock))).then_some(()))
            };
            wait_for(is_empty, cancel, || {})?;
        }
        ActionFolder::create(path, lock)
    }

    /// A folder for the worker's [`Spares`], unless another run has it.
    pub fn claim_shelf(job: &Job) -> Option<ActionFolder> {
        let id = ActionId {
            input: Some(format!("/spares of worker {}", job.worker)),
            ..job.action.id()
        };
        let path = job.folder_for(&id);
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
        let disk = rustix::fs::statvfs(&self.path).cannot("read", &self.path)?;
        let blocks = if rustix::process::geteuid().is_root() {
            disk.f_bfree
        } else {
            disk.f_bavail
        };
        // A file system without a fixed size reports no blocks at all.
        if disk.f_blocks > 0 && blocks.saturating_mul(disk.f_frsize) < MINIMUM_ROOM {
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

impl Job<'_> {
    fn folder_for(&self, action: &ActionId) -> PathBuf {
        let slug = action.slug(self.session.project().manifest.name.get_ref());
        self.surroundings.build_root.join(slug)
    }

    /// Fills the empty `folder` with the action's inputs.
    pub(super) fn lay_out(&self, folder: &Path, spares: &Spares) -> Result<()> {
        let Job {
            session,
            action,
            surroundings,
            ..
        } = *self;
        let layout = |origin| Layout {
            store: &session.store,
            origin,
            surroundings: Some(surroundings),
        };
        let area = |area: Area| folder.join(area.folder());
        let prev = action
            .recipe
            .prev
            .as_ref()
            .map(|prev| (Area::Prev, &prev.folder));
        for (place, origin) in iter::once((Area::Sources, &session.project().root)).chain(prev) {
            if !self.take_spare(spares, place, folder) {
                layout(Some(origin)).create(&area(place), action.inputs(place))?;
            }
        }
        let stem_folder = self.stem_folder();
        let stem_folder = stem_folder.iter().map(|path| (path, &Entry::Folder));
        layout(None).create(
            &area(Area::Out),
            action.inputs(Area::Out).chain(stem_folder),
        )?;
        let home = self.home(folder);
        if surroundings.home_root.is_some() {
            files::remove(&home)?;
            files::create_parent(&home)?;
        }
        layout(None).create(&home, iter::empty())?;

        layout(None).create(&folder.join(TEMPORARY_FOLDER), iter::empty())
    }

    pub(super) fn home(&self, folder: &Path) -> PathBuf {
        match (&self.surroundings.home_root, folder.file_name()) {
            (Some(root), Some(name)) => root.join(name),
            _ => folder.join("home"),
        }
    }

    /// The folder in `$out` that is made for the action so that it can write `$out/$stem.o`.
    pub(super) fn stem_folder(&self) -> Option<String> {
        let (folder, _) = self.action.matched.as_ref()?.stem.rsplit_once('/')?;
        let is_free = |inputs: &Inputs| {
            inputs
                .of(Area::Out)
                .obstacle(folder, &Entry::Folder)
                .is_none()
        };
        (is_free(&self.action.recipe.ingredients.inputs) && is_free(&self.action.own_inputs))
            .then(|| folder.to_owned())
    }
}
