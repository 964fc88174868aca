//! Finds out whether an action runs `$compiler`. Reading or copying it does not count.
//!
//! Linux reports each execution of a file through fanotify, which the action cannot notice. Where
//! that is not to be had (before Linux 5.13, in most containers, on other systems), a script stands
//! in for the compiler until its first run, which puts the real one back.

use std::fs::{self, File, Permissions};
use std::io::{self, Read};
use std::os::unix::fs::PermissionsExt;
use std::path::{Path, PathBuf};
use std::sync::Mutex;

use super::hold_spawns;
use super::shell::quote;
use crate::error::{IoContext, Result};

/// Keeps listeners between actions, because closing one takes the kernel milliseconds.
#[derive(Default)]
pub(super) struct Watcher {
    idle: Mutex<Vec<File>>,
}

pub(super) enum Watch<'a> {
    Kernel {
        listener: File,
        watcher: &'a Watcher,
    },
    StandIn {
        hidden: PathBuf,
    },
}

impl Watcher {
    /// Watches `program`. `folder` is a place for files of the watch's own.
    pub fn watch(&self, program: &Path, folder: &Path) -> Result<Watch<'_>> {
        let idle = self.idle.lock().unwrap().pop();
        match fanotify::listen(idle, program) {
            Some(listener) => Ok(Watch::Kernel {
                listener,
                watcher: self,
            }),
            None => stand_in(program, folder).cannot("write", program),
        }
    }
}

impl Watch<'_> {
    pub fn has_run(self) -> bool {
        match self {
            Watch::Kernel {
                mut listener,
                watcher,
            } => {
                let mut has_run = false;
                while listener.read(&mut [0; 4096]).is_ok_and(|count| count > 0) {
                    has_run = true;
                }
                if fanotify::forget(&listener) {
                    watcher.idle.lock().unwrap().push(listener);
                }
                has_run
            }
            Watch::StandIn { hidden } => !hidden.exists(),
        }
    }
}

/// The logic is in a second file, which the stand-in names as its interpreter's script: with `make -j`,
/// a shell that opened the stand-in by name might find the real compiler there already.
fn stand_in(program: &Path, folder: &Path) -> io::Result<Watch<'static>> {
    let hidden = folder.join("compiler");
    let launcher = folder.join("launch");
    let [real, path] = [&hidden, program].map(|path| quote(&path.to_string_lossy()));
    fs::write(
        &launcher,
        format!("command -p mv -f {real} {path} 2>/dev/null\nshift\nexec {path} \"$@\"\n"),
    )?;
    fs::rename(program, &hidden)?;
    let _no_spawns = hold_spawns();
    let by_hand = format!(
        "exec /bin/sh {} \"$0\" \"$@\"",
        quote(&launcher.to_string_lossy())
    );
    fs::write(
        program,
        format!("#!/bin/sh {}\n{by_hand}\n", launcher.display()),
    )?;
    fs::set_permissions(program, Permissions::from_mode(0o755))?;
    Ok(Watch::StandIn { hidden })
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

#[cfg(test)]
mod tests {
    use std::process::Command;

    use super::*;
    use crate::run::process::spawn;

    /// Gives what `script` prints, and whether the stand-in saw it run the compiler.
    fn with_stand_in(script: &str) -> (String, bool) {
        let folder = tempfile::Builder::new()
            .prefix("with space")
            .tempdir()
            .unwrap();
        let program = folder.path().join("cc");
        let no_spawns = hold_spawns();
        fs::write(&program, "#!/bin/sh\necho \"${0##*/} $# $1\"\n").unwrap();
        fs::set_permissions(&program, Permissions::from_mode(0o755)).unwrap();
        drop(no_spawns);
        let watch = stand_in(&program, folder.path()).unwrap();
        let mut shell = Command::new("sh");
        shell.args(["-ec", script]).env("compiler", &program);
        let output = spawn(shell.stdout(std::process::Stdio::piped()))
            .unwrap()
            .wait_with_output()
            .unwrap();
        (String::from_utf8(output.stdout).unwrap(), watch.has_run())
    }

    #[test]
    fn the_stand_in_hands_over_to_the_compiler() {
        assert_eq!(
            with_stand_in(r#""$compiler" "a b""#),
            ("cc 1 a b\n".to_owned(), true)
        );
    }

    #[test]
    fn the_stand_in_serves_many_callers_at_once() {
        let script = r#"for _ in $(seq 30); do "$compiler" x & done; wait"#;
        assert_eq!(with_stand_in(script), ("cc 1 x\n".repeat(30), true));
    }

    #[test]
    fn copying_the_stand_in_is_not_running_it() {
        assert!(!with_stand_in(r#"cp "$compiler" "$compiler.copy""#).1);
    }
}
