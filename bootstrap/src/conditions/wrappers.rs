//! Arguments for the util-linux programs that an action's shell is started through.

use std::fs;

use rustix::process::{getegid, geteuid};

pub const OTHER_HOSTNAME: &str = "another-host";
pub const OTHER_USER: (&str, u32) = ("another-user", 61234);

/// Only root may set a host name, so that is done in one user namespace and left in a second.
pub fn namespaces(other_hostname: bool, other_user: bool) -> Vec<String> {
    let mut words = Vec::new();
    if other_hostname {
        let script = format!("hostname {OTHER_HOSTNAME} && exec \"$@\"");
        words.extend(
            [
                "unshare",
                "--map-root-user",
                "--uts",
                "sh",
                "-c",
                &script,
                "sh",
            ]
            .map(String::from),
        );
    }
    let (user, group) = match (other_hostname, other_user) {
        (_, true) => (OTHER_USER.1, OTHER_USER.1),
        (true, false) => (geteuid().as_raw(), getegid().as_raw()),
        (false, false) => return words,
    };
    words.extend([
        "unshare".to_owned(),
        format!("--map-user={user}"),
        format!("--map-group={group}"),
    ]);
    words
}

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
