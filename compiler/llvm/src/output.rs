//! Keeps the output from replacing one of the command's inputs.

use std::os::unix::fs::MetadataExt;
use std::path::{Path, PathBuf};

use anyhow::{Result, ensure};

use crate::arguments::{Input, Options};

pub fn protect_inputs(
    inputs: &[Input],
    response_files: &[PathBuf],
    options: &Options,
) -> Result<()> {
    let Some(output) = identity(&options.output).filter(|_| options.output != Path::new("-"))
    else {
        return Ok(());
    };
    let named = inputs.iter().flat_map(|input| files_of(input, options));
    for path in named.chain(response_files.iter().cloned()) {
        ensure!(
            identity(&path) != Some(output),
            "the output would overwrite the input {}; name another with `-o`",
            path.display()
        );
    }
    Ok(())
}

/// The same for every path of one regular file.
fn identity(path: &Path) -> Option<(u64, u64)> {
    let file = path.metadata().ok().filter(|file| file.is_file())?;
    Some((file.dev(), file.ino()))
}

/// For a library, each file that its name could stand for.
fn files_of(input: &Input, options: &Options) -> Vec<PathBuf> {
    match input {
        Input::Ir(path) | Input::Object(path) => vec![path.clone()],
        // It may be a script or an object, which lld reads.
        Input::LinkerFlag(flag) => vec![flag.into()],
        Input::Library(name) => {
            let name = name.to_string_lossy();
            let names = match name.strip_prefix(':') {
                Some(exact) => vec![exact.to_owned()],
                None => vec![
                    format!("lib{name}.a"),
                    format!("lib{name}.dll.a"),
                    format!("{name}.lib"),
                    format!("{name}.def"),
                ],
            };
            let folders = options.library_folders.iter();
            folders
                .flat_map(|folder| names.iter().map(|name| folder.join(name)))
                .collect()
        }
    }
}
