//! `~` in the paths that no shell has read: those of the settings, and of `--flag=~/folder`.

use std::env;
use std::path::{Path, PathBuf};

use crate::base::error::{Error, Result};

/// Replaces a leading `~`, and refuses what else only a shell would have replaced.
pub(crate) fn expand(path: &Path) -> Result<PathBuf> {
    let shown = path.to_string_lossy();
    if let Ok(rest) = path.strip_prefix("~") {
        let home = env::var_os("HOME").map(PathBuf::from);
        return match home.filter(|home| home.is_absolute()) {
            Some(home) => Ok(home.join(rest)),
            None => Err(
                Error::usage(format!("`{shown}` needs HOME, which is not set"))
                    .help("write the whole path"),
            ),
        };
    }
    if shown.starts_with(['~', '$']) {
        return Err(Error::usage(format!(
            "`{shown}` starts with something that only a shell expands"
        ))
        .help(format!(
            "write the whole path, or start it with `~/`; for that very name, write `./{shown}`"
        )));
    }
    Ok(path.to_owned())
}
