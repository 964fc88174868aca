//! The programs, libraries and headers that steps were seen to use, whatever `tools` says.
//!
//! A provenance is public, so it gets no path, and no digest of a setting or of a user's own data.

use std::collections::{BTreeMap, BTreeSet};
use std::os::unix::fs::MetadataExt;
use std::path::Path;

use crate::base::digest::Digest;
use crate::build::Builder;
use crate::build::stage::Stage;

/// Where packages put their files. Elsewhere, only a program counts.
const PACKAGE_FOLDERS: [&str; 6] = ["/usr", "/lib", "/lib64", "/opt", "/nix", "/gnu"];

/// The name and the digest of each file, with the stages that used it.
pub(super) fn system_files(
    builder: &Builder,
    stages: &[&Stage],
) -> BTreeMap<(String, Digest), BTreeSet<String>> {
    let mut found = BTreeMap::<_, BTreeSet<String>>::new();
    for stage in stages {
        for (path, digest) in builder.outside_files(&[stage]) {
            let path = builder.project.root.join(path);
            if is_program(&path) || is_packaged(&path) && !path.starts_with(&builder.project.root) {
                let name = path.file_name().unwrap_or_default().to_string_lossy();
                let users = found.entry((name.into_owned(), digest)).or_default();
                users.insert(stage.id.folder_name());
            }
        }
    }
    found
}

fn is_program(path: &Path) -> bool {
    path.metadata().is_ok_and(|file| file.mode() & 0o111 != 0)
}

fn is_packaged(path: &Path) -> bool {
    PACKAGE_FOLDERS.iter().any(|top| path.starts_with(top))
}
