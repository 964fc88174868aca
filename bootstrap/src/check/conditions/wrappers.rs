//! Arguments for the util-linux programs that an action's shell is started through.

use crate::sys::host::{group_id, user_id};

pub const OTHER_HOSTNAME: &str = "another-host";
/// As a word of the shell.
pub const OWN_HOSTNAME: &str = "\"$(uname -n)\"";
pub const OTHER_USER: (&str, u32) = ("another-user", 61234);

/// Only root may set a host name, so that is done in one user namespace and left in a second.
pub fn namespaces(hostname: Option<&str>, ids: Option<[u32; 2]>) -> Vec<String> {
    let mut words = Vec::new();
    if let Some(hostname) = hostname {
        let script = format!("hostname {hostname} && exec \"$@\"");
        let unshare = ["unshare", "--map-root-user", "--uts"];
        words.extend(unshare.map(String::from));
        words.extend(["sh", "-c", &script, "sh"].map(String::from));
    }
    if let Some([user, group]) = ids.or(hostname.map(|_| own_ids())) {
        words.extend([
            "unshare".to_owned(),
            format!("--map-user={user}"),
            format!("--map-group={group}"),
        ]);
    }
    words
}

pub fn own_ids() -> [u32; 2] {
    [user_id(), group_id()]
}
