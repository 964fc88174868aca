//! Has the kernel report whether a program is executed. Reading or copying it does not count,
//! and the program cannot notice the watch.
//!
//! That is fanotify, which is not to be had before Linux 5.13, in most containers, or on other systems.

use std::fs::File;
use std::io::Read;
use std::path::Path;
use std::sync::Mutex;

/// Keeps listeners between actions, because closing one takes the kernel milliseconds.
#[derive(Default)]
pub struct Watcher {
    idle: Mutex<Vec<File>>,
}

pub struct Watch<'a> {
    listener: File,
    watcher: &'a Watcher,
}

impl Watcher {
    pub fn watch(&self, program: &Path) -> Option<Watch<'_>> {
        let idle = self.idle.lock().unwrap().pop();
        Some(Watch {
            listener: fanotify::listen(idle, program)?,
            watcher: self,
        })
    }
}

impl Watch<'_> {
    pub fn has_run(mut self) -> bool {
        let mut has_run = false;
        while self
            .listener
            .read(&mut [0; 4096])
            .is_ok_and(|count| count > 0)
        {
            has_run = true;
        }
        if fanotify::forget(&self.listener) {
            self.watcher.idle.lock().unwrap().push(self.listener);
        }
        has_run
    }
}

#[cfg(target_os = "linux")]
mod fanotify {
    use std::ffi::{CStr, CString};
    use std::fs::File;
    use std::os::fd::{AsRawFd, FromRawFd};
    use std::os::unix::ffi::OsStrExt;
    use std::path::Path;

    pub fn listen(idle: Option<File>, program: &Path) -> Option<File> {
        let listener = idle.or_else(new_listener)?;
        let path = CString::new(program.as_os_str().as_bytes()).ok()?;
        mark(&listener, libc::FAN_MARK_ADD, libc::FAN_OPEN_EXEC, &path).then_some(listener)
    }

    pub fn forget(listener: &File) -> bool {
        mark(listener, libc::FAN_MARK_FLUSH, 0, c".")
    }

    fn new_listener() -> Option<File> {
        // Reporting file ids is the form that needs no privileges.
        let flags = libc::FAN_CLOEXEC | libc::FAN_NONBLOCK | libc::FAN_REPORT_FID;
        // SAFETY: the call takes no pointers.
        let descriptor = unsafe { libc::fanotify_init(flags, libc::O_RDONLY as u32) };
        // SAFETY: the descriptor is new, so nothing else owns it.
        (descriptor >= 0).then(|| unsafe { File::from_raw_fd(descriptor) })
    }

    fn mark(listener: &File, flags: u32, mask: u64, path: &CStr) -> bool {
        // SAFETY: the descriptor is open, and the path is a C string that outlives the call.
        unsafe {
            libc::fanotify_mark(
                listener.as_raw_fd(),
                flags,
                mask,
                libc::AT_FDCWD,
                path.as_ptr(),
            ) == 0
        }
    }
}

#[cfg(not(target_os = "linux"))]
mod fanotify {
    use std::fs::File;
    use std::path::Path;

    pub fn listen(_idle: Option<File>, _program: &Path) -> Option<File> {
        None
    }

    pub fn forget(_listener: &File) -> bool {
        false
    }
}
