//! Locks between runs. The kernel releases them when their holders die, so none is ever stale.

use std::fs::{self, File, TryLockError};
use std::os::unix::fs::MetadataExt;
use std::path::Path;
use std::thread;
use std::time::Duration;

use crate::base::cancel::Cancel;
use crate::base::error::{IoContext, Result};

/// Waiting is done by polling, so that it can be cancelled.
const POLL: Duration = Duration::from_millis(10);

#[derive(Clone, Copy)]
pub(crate) enum Access {
    Shared,
    Exclusive,
}

/// Locks the file at `path` until the result is closed. `on_wait` is called before the first wait.
pub(crate) fn lock(
    path: &Path,
    access: Access,
    cancel: &Cancel,
    on_wait: impl FnOnce(),
) -> Result<File> {
    wait_for(|| try_lock(path, access), cancel, on_wait)
}

/// Repeats `attempt` until it gives something.
pub(crate) fn wait_for<T>(
    attempt: impl Fn() -> Result<Option<T>>,
    cancel: &Cancel,
    on_wait: impl FnOnce(),
) -> Result<T> {
    let mut on_wait = Some(on_wait);
    loop {
        if let Some(found) = attempt()? {
            return Ok(found);
        }
        if let Some(on_wait) = on_wait.take() {
            on_wait();
        }
        cancel.check()?;
        thread::sleep(POLL);
    }
}

pub(crate) fn try_lock(path: &Path, access: Access) -> Result<Option<File>> {
    let file = File::options()
        .read(true)
        .append(true)
        .create(true)
        .open(path)
        .cannot("create", path)?;
    let attempt = match access {
        Access::Shared => file.try_lock_shared(),
        Access::Exclusive => file.try_lock(),
    };
    if let Err(TryLockError::WouldBlock) = attempt {
        return Ok(None);
    }
    attempt.cannot("lock", path)?;
    // The last holder may have removed the file between our opening and our locking it.
    let inode = file.metadata().cannot("lock", path)?.ino();
    Ok(fs::metadata(path)
        .is_ok_and(|current| current.ino() == inode)
        .then_some(file))
}
