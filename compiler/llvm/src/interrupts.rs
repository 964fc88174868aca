//! Puts off a request to stop while the linker runs, so that the temporary folder is removed.

use std::ffi::c_int;
use std::sync::atomic::{AtomicI32, Ordering};

static RECEIVED: AtomicI32 = AtomicI32::new(0);

/// Runs `work` to its end, then dies of any signal that came meanwhile.
pub fn held<T>(work: impl FnOnce() -> T) -> T {
    let signals = [libc::SIGHUP, libc::SIGINT, libc::SIGTERM];
    let handler = note as extern "C" fn(c_int) as libc::sighandler_t;
    // SAFETY: the handler only stores to an atomic.
    let set = |signal, handler| unsafe { libc::signal(signal, handler) };
    let earlier = signals.map(|signal| {
        // One that is ignored, as under `nohup`, stays so for the linker.
        let earlier = set(signal, handler);
        if earlier == libc::SIG_IGN {
            set(signal, earlier);
        }
        (signal, earlier)
    });
    let outcome = work();
    for (signal, handler) in earlier {
        set(signal, handler);
        if RECEIVED.load(Ordering::Relaxed) == signal {
            // SAFETY: `raise` has no preconditions.
            unsafe { libc::raise(signal) };
        }
    }
    outcome
}

extern "C" fn note(signal: c_int) {
    RECEIVED.store(signal, Ordering::Relaxed);
}
