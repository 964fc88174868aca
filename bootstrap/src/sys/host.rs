//! This machine and this user.

use std::env::consts::{ARCH, OS};
use std::fs;

/// This machine's target, which stage 2 is released under.
pub fn host_triple() -> String {
    match (OS, cfg!(target_env = "musl")) {
        ("linux", false) => format!("{ARCH}-unknown-linux-gnu"),
        ("linux", true) => format!("{ARCH}-unknown-linux-musl"),
        ("macos", _) => format!("{ARCH}-apple-darwin"),
        _ => format!("{ARCH}-unknown-{OS}"),
    }
}

pub fn user_id() -> u32 {
    rustix::process::geteuid().as_raw()
}

pub fn group_id() -> u32 {
    rustix::process::getegid().as_raw()
}

/// The number of a processor that this process may run on.
pub fn first_processor() -> String {
    let status = fs::read_to_string("/proc/self/status").unwrap_or_default();
    let allowed = status
        .lines()
        .find_map(|line| line.strip_prefix("Cpus_allowed_list:"));
    allowed
        .unwrap_or("0")
        .trim()
        .chars()
        .take_while(char::is_ascii_digit)
        .collect()
}
