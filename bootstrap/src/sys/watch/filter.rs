//! The seccomp program that picks the calls to be watched, so that all others run at full speed.

use std::io;
use std::os::fd::{FromRawFd, OwnedFd};
use std::sync::LazyLock;

use libc::{BPF_ABS, BPF_JEQ, BPF_JMP, BPF_JSET, BPF_K, BPF_LD, BPF_RET, BPF_W, sock_filter};

use super::calls::{CALLS, Kind, MACHINES, NONE, X32};

/// Offsets in `seccomp_data`.
const NUMBER: u32 = 0;
const MACHINE: u32 = 4;
const ARGUMENTS: u32 = 16;

const ALLOW: sock_filter = statement(BPF_RET | BPF_K, libc::SECCOMP_RET_ALLOW);
const NOTIFY: sock_filter = statement(BPF_RET | BPF_K, libc::SECCOMP_RET_USER_NOTIF);

/// The signals that come unasked in a build, and that no program uses to break off a call.
/// With `SIGALRM` or `SIGUSR1` they do, and would wait for ever if their call were restarted.
const BACKGROUND_SIGNALS: [i32; 8] = [
    libc::SIGCHLD,
    libc::SIGCONT,
    libc::SIGPROF,
    libc::SIGPWR,
    libc::SIGURG,
    libc::SIGVTALRM,
    libc::SIGWINCH,
    libc::SIGXCPU,
];

static PROGRAM: LazyLock<Vec<sock_filter>> = LazyLock::new(program);

/// Puts the calling thread, and all processes that it starts, under watch. Gives the listener.
pub fn install() -> io::Result<OwnedFd> {
    // Without the second flag, some kernels slow a filtered process down to guard against speculation.
    let flags = libc::SECCOMP_FILTER_FLAG_NEW_LISTENER | libc::SECCOMP_FILTER_FLAG_SPEC_ALLOW;
    // SAFETY: the call takes no pointers. Without it, only root may install a filter.
    unsafe { libc::prctl(libc::PR_SET_NO_NEW_PRIVS, 1, 0, 0, 0) };
    // Linux 5.19 added the flag that keeps signals from a call once we have taken it.
    match install_with(flags | libc::SECCOMP_FILTER_FLAG_WAIT_KILLABLE_RECV) {
        Err(error) if error.raw_os_error() == Some(libc::EINVAL) => install_with(flags),
        other => other,
    }
}

fn install_with(flags: libc::c_ulong) -> io::Result<OwnedFd> {
    let program = libc::sock_fprog {
        len: PROGRAM.len() as u16,
        filter: PROGRAM.as_ptr().cast_mut(),
    };
    // SAFETY: `program` describes a static array, which the kernel only reads.
    match unsafe {
        libc::syscall(
            libc::SYS_seccomp,
            libc::SECCOMP_SET_MODE_FILTER,
            flags,
            &program,
        )
    } {
        -1 => Err(io::Error::last_os_error()),
        // SAFETY: the descriptor is new, so nothing else owns it.
        descriptor => Ok(unsafe { OwnedFd::from_raw_fd(descriptor as i32) }),
    }
}

fn program() -> Vec<sock_filter> {
    let native = if cfg!(target_arch = "aarch64") {
        2..3
    } else {
        0..2
    };
    let mut program = vec![load(MACHINE)];
    for column in native {
        let mut calls = vec![load(NUMBER)];
        calls.extend(when(BPF_JSET, X32, vec![NOTIFY]));
        for (kind, numbers) in CALLS.iter().filter(|(_, numbers)| numbers[column] != NONE) {
            calls.extend(when(BPF_JEQ, numbers[column], decision(*kind)));
        }
        calls.push(ALLOW);
        program.extend(when(BPF_JEQ, MACHINES[column], calls));
    }
    // An unknown machine's calls are reported too, so that they do not pass for there being none.
    program.push(NOTIFY);
    program
}

fn decision(kind: Kind) -> Vec<sock_filter> {
    let argument = |position: usize| load(ARGUMENTS + 8 * position as u32);
    match kind {
        // With this flag it is `fstat`, of a file whose opening was seen.
        Kind::ProbeWithFlags(position) => {
            let is_of_descriptor = when(BPF_JSET, libc::AT_EMPTY_PATH as u32, vec![ALLOW]);
            [vec![argument(position)], is_of_descriptor, vec![NOTIFY]].concat()
        }
        Kind::SetHandler => {
            let signals =
                BACKGROUND_SIGNALS.map(|signal| when(BPF_JEQ, signal as u32, vec![NOTIFY]));
            [vec![argument(0)], signals.concat(), vec![ALLOW]].concat()
        }
        // Its requests bypass the filter. Programs fall back to plain calls, as in most containers.
        Kind::Ring => vec![statement(
            BPF_RET | BPF_K,
            libc::SECCOMP_RET_ERRNO | libc::ENOSYS as u32,
        )],
        _ => vec![NOTIFY],
    }
}

/// Runs `body`, which must end by returning, if the loaded value passes `test`.
fn when(test: u32, value: u32, body: Vec<sock_filter>) -> Vec<sock_filter> {
    let skip = body
        .len()
        .try_into()
        .expect("a jump reaches over 255 instructions");
    [
        vec![sock_filter {
            jf: skip,
            ..statement(BPF_JMP | test | BPF_K, value)
        }],
        body,
    ]
    .concat()
}

fn load(offset: u32) -> sock_filter {
    statement(BPF_LD | BPF_W | BPF_ABS, offset)
}

const fn statement(code: u32, k: u32) -> sock_filter {
    sock_filter {
        code: code as u16,
        jt: 0,
        jf: 0,
        k,
    }
}
