//! Arguments for the util-linux programs that an action's shell is started through.

use crate::sys::host::{group_id, user_id};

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
        (true, false) => (user_id(), group_id()),
        (false, false) => return words,
    };
    words.extend([
        "unshare".to_owned(),
        format!("--map-user={user}"),
        format!("--map-group={group}"),
    ]);
    words
}
