//! Starts a command under the filter, and answers its calls.

use std::io::{self, PipeReader, PipeWriter, Write};
use std::mem;
use std::os::fd::{AsRawFd, OwnedFd, RawFd};
use std::process::{Child, Command};
use std::sync::mpsc;
use std::thread::{self, JoinHandle};

use rustix::event::{PollFd, PollFlags, Timespec, poll};

use super::calls::Request;
use super::{Observer, Task, filter};
use crate::sys::process::spawn_after;

/// Has the kernel run us and the waiting task on one processor, which saves most of a call's cost.
const SYNC_WAKE_UP: libc::c_ulong = 1;
/// How long processes that were just killed get to go.
const GRACE: Timespec = Timespec {
    tv_sec: 0,
    tv_nsec: 20_000_000,
};

pub struct Watch<O> {
    stop: PipeWriter,
    server: JoinHandle<O>,
}

impl<O: Observer> Watch<O> {
    /// The command must not use `Stdio::piped`, whose pipes would stay with the thread that starts it.
    pub fn spawn(command: &mut Command, mut observer: O) -> io::Result<(Child, Watch<O>)> {
        let (stopped, stop) = io::pipe()?;
        let (sender, receiver) = mpsc::channel();
        let server = thread::Builder::new().spawn(move || {
            if let Ok(listener) = receiver.recv() {
                serve(&listener, &stopped, &mut observer);
            }
            observer
        })?;
        // A filter holds for one thread and what it starts. So a thread is spent on it, which costs
        // less than the copy of our address space that a `pre_exec` hook would need.
        let start = move || {
            spawn_after(command, || {
                let listener = filter::install().map_err(explain)?;
                withhold(&listener);
                _ = sender.send(listener);
                Ok(())
            })
        };
        let child =
            thread::scope(|scope| scope.spawn(start).join()).expect("spawning does not panic")?;
        Ok((child, Watch { stop, server }))
    }

    /// For when the command has ended.
    pub fn finish(mut self) -> O {
        // Closing the pipe would not do: a process that is being started elsewhere may hold it too.
        _ = self.stop.write_all(b".");
        self.server.join().expect("an observer does not panic")
    }
}

/// Gives this thread a table of descriptors without `listener`. A child that inherited its own listener
/// would wait in `exec` for ever if we were killed just then, and would keep our locks.
fn withhold(listener: &OwnedFd) {
    let number = listener.as_raw_fd();
    // SAFETY: it stays open for all other threads, and this one only hands it to one of them.
    unsafe {
        libc::syscall(
            libc::SYS_close_range,
            number,
            number,
            libc::CLOSE_RANGE_UNSHARE,
        )
    };
}

fn explain(error: io::Error) -> io::Error {
    io::Error::other(match error.raw_os_error() {
        Some(libc::EBUSY) => "something else watches this process already".to_owned(),
        _ => format!("seccomp is not allowed or too old: {error}"),
    })
}

fn serve(listener: &OwnedFd, stopped: &PipeReader, observer: &mut impl Observer) {
    // SAFETY: this request takes a number. Before Linux 6.6 it fails, which costs only time.
    unsafe {
        libc::ioctl(
            listener.as_raw_fd(),
            libc::SECCOMP_IOCTL_NOTIF_SET_FLAGS as _,
            SYNC_WAKE_UP,
        )
    };
    loop {
        let mut sources = [
            PollFd::new(listener, PollFlags::IN),
            PollFd::new(stopped, PollFlags::IN),
        ];
        _ = poll(&mut sources, None);
        let [calls, stop] = sources.map(|source| source.revents());
        if calls.contains(PollFlags::HUP) {
            return;
        } else if !stop.is_empty() {
            break;
        } else if calls.contains(PollFlags::IN) {
            answer(listener.as_raw_fd(), |notice| {
                let task = Task(notice.pid);
                if let Some(call) = Request::new(task, &notice.data).decode() {
                    observer.observe(task, call);
                }
            });
        }
    }
    let mut source = [PollFd::new(listener, PollFlags::empty())];
    _ = poll(&mut source, Some(&GRACE));
    if !source[0].revents().contains(PollFlags::HUP) {
        serve_daemons(listener.as_raw_fd());
    }
}

/// Lets one waiting call go ahead. It allocates nothing, so that it may run after a `fork`.
fn answer(listener: RawFd, look: impl FnOnce(&libc::seccomp_notif)) {
    // SAFETY: the struct is all integers, and the kernel wants it zeroed.
    let mut notice: libc::seccomp_notif = unsafe { mem::zeroed() };
    // SAFETY: this request fills such a struct. It fails if the task was interrupted meanwhile.
    if unsafe { libc::ioctl(listener, libc::SECCOMP_IOCTL_NOTIF_RECV as _, &mut notice) } != 0 {
        return;
    }
    look(&notice);
    let flags = libc::SECCOMP_USER_NOTIF_FLAG_CONTINUE as u32;
    let response = libc::seccomp_notif_resp {
        id: notice.id,
        val: 0,
        error: 0,
        flags,
    };
    // SAFETY: this request reads such a struct. It fails if the task was killed meanwhile.
    unsafe { libc::ioctl(listener, libc::SECCOMP_IOCTL_NOTIF_SEND as _, &response) };
}

/// A filter cannot be taken off, and without a listener its calls fail. So a daemon that the command
/// left gets a process of ours, which lets its calls through until it ends.
fn serve_daemons(listener: RawFd) {
    // SAFETY: the children make only system calls and never return, so they touch nothing that
    // another thread may have held at the `fork`. The second `fork` leaves no child to be reaped.
    unsafe {
        let child = libc::fork();
        if child > 0 {
            libc::waitpid(child, std::ptr::null_mut(), 0);
        }
        if child != 0 {
            return;
        }
        libc::setsid();
        libc::chdir(c"/".as_ptr());
        libc::dup2(listener, 0);
        // Our locks and pipes must not be kept open. `close_range` came with Linux 5.9.
        if libc::syscall(libc::SYS_close_range, 1, u32::MAX, 0) == 0 && libc::fork() == 0 {
            let mut source = libc::pollfd {
                fd: 0,
                events: libc::POLLIN,
                revents: 0,
            };
            while source.revents & !libc::POLLIN == 0 {
                if libc::poll(&mut source, 1, -1) == 1 && source.revents == libc::POLLIN {
                    answer(0, |_| {});
                }
            }
        }
        libc::_exit(0);
    }
}
