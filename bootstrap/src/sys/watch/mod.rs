//! Reports what a tree of processes does to files, call by call, before each call is made.
//!
//! On Linux that is seccomp's user notification. It needs no privileges, sees static programs, and
//! leaves `ptrace` to debuggers. Other systems have no watch.

#![cfg_attr(not(target_os = "linux"), allow(dead_code))]

#[cfg(target_os = "linux")]
mod calls;
#[cfg(target_os = "linux")]
mod filter;
mod interpreter;
#[cfg(target_os = "linux")]
mod listener;
mod task;

use std::ffi::OsString;
use std::path::PathBuf;

pub use interpreter::interpreter_of;
#[cfg(target_os = "linux")]
pub use listener::Watch;
pub use task::{Descriptor, Task};

/// Paths are absolute, and may still hold links and `..`.
pub enum Call {
    Open {
        path: PathBuf,
        mode: OpenMode,
    },
    Run {
        path: PathBuf,
        arguments: Vec<OsString>,
    },
    /// Asks whether a path exists, or what it is.
    Probe {
        path: PathBuf,
        follows_link: bool,
    },
    List(PathBuf),
    Rename {
        from: PathBuf,
        to: PathBuf,
    },
    HardLink {
        from: PathBuf,
        to: PathBuf,
    },
    /// Makes a folder, a symbolic link or a named pipe.
    Create(PathBuf),
    Remove(PathBuf),
    Exit {
        succeeds: bool,
        ends_all_threads: bool,
    },
    /// Something after which the calls cannot be followed, in words that follow "a process".
    Obscure(&'static str),
}

#[derive(Clone, Copy)]
pub struct OpenMode {
    pub reads: bool,
    pub writes: bool,
    pub creates: bool,
    /// It fails if the file exists.
    pub is_exclusive: bool,
    pub truncates: bool,
    pub follows_link: bool,
}

/// The task waits until `observe` returns.
pub trait Observer: Send + 'static {
    fn observe(&mut self, task: Task, call: Call);
}

#[cfg(not(target_os = "linux"))]
pub struct Watch<O>(O);

#[cfg(not(target_os = "linux"))]
impl<O: Observer> Watch<O> {
    pub fn spawn(
        _: &mut std::process::Command,
        _: O,
    ) -> std::io::Result<(std::process::Child, Self)> {
        Err(std::io::Error::other("only Linux has the means"))
    }

    pub fn finish(self) -> O {
        self.0
    }
}
