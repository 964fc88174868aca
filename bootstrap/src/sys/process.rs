//! Starting, waiting for and killing processes.

use std::fs;
use std::io;
use std::os::fd::AsFd;
use std::process::{Child, Command};
use std::sync::{RwLock, RwLockReadGuard};
use std::time::Duration;

use rustix::event::{PollFd, PollFlags, Timespec, poll};
use rustix::process::{
    Pid, Signal, WaitId, WaitIdOptions, kill_process, kill_process_group, waitid,
};

static SPAWNS: RwLock<()> = RwLock::new(());

/// Keeps processes from starting while a program is being written. A new process holds all our open
/// files for a moment, and a program that anyone holds open for writing fails with "text file busy".
pub fn hold_spawns() -> RwLockReadGuard<'static, ()> {
    SPAWNS.read().unwrap()
}

pub fn spawn(command: &mut Command) -> io::Result<Child> {
    spawn_after(command, || Ok(()))
}

/// No other process starts between `prepare` and this one.
pub fn spawn_after(
    command: &mut Command,
    prepare: impl FnOnce() -> io::Result<()>,
) -> io::Result<Child> {
    let _no_writers = SPAWNS.write().unwrap();
    prepare()?;
    command.spawn()
}

/// Unlike `try_wait`, this does not reap it, so its number cannot pass to another process yet.
pub fn has_exited(child: &Child) -> bool {
    let options = WaitIdOptions::EXITED | WaitIdOptions::NOHANG | WaitIdOptions::NOWAIT;
    !matches!(
        waitid(WaitId::Pid(Pid::from_child(child)), options),
        Ok(None)
    )
}

pub fn kill_group(leader: &Child) {
    _ = kill_process_group(Pid::from_child(leader), Signal::KILL);
}

/// Whether there is something to read, or the end, within `patience`, which is under a second.
pub fn is_readable(source: impl AsFd, patience: Duration) -> bool {
    let patience = Timespec {
        tv_sec: 0,
        tv_nsec: patience.subsec_nanos().into(),
    };
    poll(&mut [PollFd::new(&source, PollFlags::IN)], Some(&patience)) == Ok(1)
}

/// Kills the processes that have `mark` in their environment: those of an action that have left its
/// process group, as `timeout`, `ninja` and daemons do. Without Linux's `/proc` it finds none.
pub fn kill_marked(mark: &str) {
    let kill_if_marked = |process: fs::DirEntry| {
        let id = Pid::from_raw(process.file_name().to_str()?.parse().ok()?)?;
        let environment = fs::read(process.path().join("environ")).ok()?;
        environment
            .split(|byte| *byte == 0)
            .find(|entry| *entry == mark.as_bytes())?;
        kill_process(id, Signal::KILL).ok()
    };
    // One may start another while we look.
    for _ in 0..100 {
        if fs::read_dir("/proc")
            .into_iter()
            .flatten()
            .flatten()
            .filter_map(kill_if_marked)
            .count()
            == 0
        {
            return;
        }
    }
}
