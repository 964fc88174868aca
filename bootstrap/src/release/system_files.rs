//! The programs, libraries and headers that steps were seen to use, whatever `tools` says.
//!
//! A provenance is public, so it gets no private path, and no digest of a setting or of a user's own data.

use std::collections::{BTreeMap, BTreeSet};
use std::os::unix::fs::MetadataExt;
use std::path::Path;

use crate::base::digest::Digest;
use crate::build::Builder;
use crate::build::stage::Stage;

/// Where packages put their files. Elsewhere, only programs, libraries and headers count.
const PACKAGE_FOLDERS: [&str; 6] = ["/usr", "/lib", "/lib64", "/opt", "/nix", "/gnu"];
const CODE_EXTENSIONS: [&str; 7] = ["a", "h", "hh", "hpp", "inc", "o", "so"];

#[derive(Default)]
pub(super) struct Usage {
    pub stages: BTreeSet<String>,
    pub folder: Option<String>,
}

/// The name and the digest of each file, with the stages that used it.
pub(super) fn system_files(
    builder: &Builder,
    stages: &[&Stage],
) -> BTreeMap<(String, Digest), Usage> {
    let mut found = BTreeMap::<_, Usage>::new();
    for stage in stages {
        for (path, digest) in builder.outside_files(&[stage]) {
            let path = builder.project.root.join(path);
            let is_public = is_packaged(&path) && !path.starts_with(&builder.project.root);
            if is_public || is_program(&path) || is_code(&path) {
                let name = path.file_name().unwrap_or_default().to_string_lossy();
                let usage = found.entry((name.into_owned(), digest)).or_default();
                usage.stages.insert(stage.id.folder_name());
                let folder = path.parent().filter(|_| is_public);
                usage.folder = folder.map(|folder| folder.display().to_string());
            }
        }
    }
    found
}

fn is_program(path: &Path) -> bool {
    path.metadata().is_ok_and(|file| file.mode() & 0o111 != 0)
}

/// `libc.so.6` is, but not `ld.so.cache`, which changes with every package that is installed.
fn is_code(path: &Path) -> bool {
    let name = path.file_name().unwrap_or_default().to_string_lossy();
    name.split('.')
        .skip(1)
        .filter(|part| !part.starts_with(|letter: char| letter.is_ascii_digit()))
        .last()
        .is_some_and(|part| CODE_EXTENSIONS.contains(&part))
}

fn is_packaged(path: &Path) -> bool {
    PACKAGE_FOLDERS.iter().any(|top| path.starts_with(top))
}
