//! Signals: their names, and catching those that ask a program to stop.

pub fn name(signal: i32) -> String {
    signal_hook::low_level::signal_name(signal)
        .map_or_else(|| format!("signal {signal}"), str::to_owned)
}

/// Has Ctrl-C and `SIGTERM` set `flag`. A second Ctrl-C ends the process.
#[cfg(feature = "cli")]
pub fn set_on_interrupt(flag: &std::sync::Arc<std::sync::atomic::AtomicBool>) {
    use signal_hook::consts::{SIGINT, SIGTERM};
    // Registering fails only for signals that cannot be caught. Catching SIGHUP would defeat `nohup`.
    _ = signal_hook::flag::register_conditional_shutdown(SIGINT, 130, flag.clone());
    for signal in [SIGINT, SIGTERM] {
        _ = signal_hook::flag::register(signal, flag.clone());
    }
}
