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

use std::fs::{self, File};
use std::iter;
use std::path::{Path, PathBuf};

use super::{Job, process};
use crate::action::{Area, Inputs};
use crate::error::{IoContext, Result};
use crate::files;
use crate::layout::Layout;
use crate::lock::{Access, lock};
use crate::tree::Entry;

pub(super) const TEMPORARY_FOLDER: &str = "tmp";

pub(super) struct ActionFolder {
    path: PathBuf,
    lock: File,
}

impl ActionFolder {
    /// Waits until no other run uses the action's folder, and clears away what a killed one left.
    pub fn claim(job: &Job) -> Result<ActionFolder> {
        let slug = job
            .action
            .id()
            .slug(job.session.project().manifest.name.get_ref());
        let path = job.surroundings.build_root.join(slug);
        let lock = lock(
            &path.with_added_extension("lock"),
            Access::Exclusive,
            &job.session.options().cancel,
            || {
                job.session.note(format!(
                    "waiting for another run that is using {}",
                    path.display()
                ));
            },
        )?;
        if fs::symlink_metadata(&path).is_ok() {
            process::kill_marked(&job.mark(&path));
            files::remove(&path)?;
        }
        Ok(ActionFolder { path, lock })
    }

    pub fn path(&self) -> &Path {
        &self.path
    }

    /// A second hold on the lock. The action's processes inherit it, so that if this run is killed,
    /// the next cannot enter the folder while one of them might still write there.
    pub fn share_lock(&self) -> Result<File> {
        self.lock.try_clone().cannot("lock", &self.path)
    }
}

impl Drop for ActionFolder {
    fn drop(&mut self) {
        // Whatever stays is removed by the next claim, which reports a failure.
        _ = files::remove(&self.path);
        _ = fs::remove_file(self.path.with_added_extension("lock"));
    }
}

impl Job<'_> {
    /// Creates `folder` with the action's inputs in it.
    pub(super) fn lay_out(&self, folder: &Path) -> Result<()> {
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
        fs::create_dir(folder).cannot("create", folder)?;
        layout(Some(&session.project().root))
            .create(&area(Area::Sources), action.inputs(Area::Sources))?;
        let stem_folder = self.stem_folder();
        let stem_folder = stem_folder.iter().map(|path| (path, &Entry::Folder));
        layout(None).create(
            &area(Area::Out),
            action.inputs(Area::Out).chain(stem_folder),
        )?;
        if let Some(prev) = &action.recipe.prev {
            layout(Some(&prev.folder)).create(&area(Area::Prev), action.inputs(Area::Prev))?;
        }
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
