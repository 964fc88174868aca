//! Puts the proven compiler under a prefix, laid out as in its release archive.

use std::fs;
use std::path::{Path, PathBuf};

use serde::{Deserialize, Serialize};

use super::stage_for;
use super::{Delivery, host_triple, move_file, package};
use crate::base::error::{Error, ErrorKind, IoContext, Result};
use crate::base::files;
use crate::base::pattern::relative_path;
use crate::base::scan;
use crate::base::tree::{Entry, Tree};
use crate::build::Builder;
use crate::build::stage::Stage;
use crate::check::proof::bootstrap;

const RECEIPT_VERSION: u32 = 1;

/// What [`crate::Session::install`] did.
#[derive(Debug, Clone, Serialize)]
#[non_exhaustive]
pub struct Installation {
    /// The folder that it installed into.
    pub prefix: PathBuf,
    /// The installed compiler.
    pub compiler: PathBuf,
    /// The installed files, below the prefix.
    pub files: Vec<String>,
}

/// The files of the last installation, so that the next can remove those that it no longer has.
#[derive(Serialize, Deserialize)]
struct Receipt {
    version: u32,
    files: Tree,
}

/// Proves the fixpoint, and installs `files` of `[dist]`, or else the compiler alone.
pub fn install(builder: &Builder, prefix: &Path) -> Result<Delivery<Installation>> {
    let proof = bootstrap(builder)?;
    if proof.proven().is_none() {
        return Ok(Delivery::Unproven(proof));
    }
    let stage = stage_for(builder, &proof, &host_triple())?;
    let installed = package::stage_files(builder, &stage)?;

    // Files are renamed into place, so that a compiler that is running can be replaced.
    files::create_folder(prefix)?;
    let draft = tempfile::Builder::new()
        .prefix(".bootlace-")
        .tempdir_in(prefix)
        .cannot("write to", prefix)?;
    builder.write_tree(&installed, draft.path())?;
    for (path, entry) in installed.iter() {
        match entry {
            Entry::Folder => files::create_folder(&prefix.join(path))?,
            _ => move_file(draft.path(), prefix, path)?,
        }
    }
    replace_receipt(builder, prefix, &installed)?;
    after_install(builder, prefix, &stage)?;
    Ok(Delivery::Done(Installation {
        prefix: prefix.to_owned(),
        compiler: prefix.join(&stage.compiler),
        files: installed.iter().map(|(path, _)| path.clone()).collect(),
    }))
}

fn after_install(builder: &Builder, prefix: &Path, stage: &Stage) -> Result<()> {
    let manifest = &builder.project.manifest;
    let Some(script) = manifest
        .dist
        .as_ref()
        .and_then(|dist| dist.after_install.as_ref())
    else {
        return Ok(());
    };
    let mut variables = builder.tools.variables(&stage.id)?;
    variables.insert("prefix".to_owned(), prefix.to_string_lossy().into_owned());
    let as_step = |error: Error| match error.kind {
        ErrorKind::Usage => manifest.blame(script)(Error::new(ErrorKind::Step, error.message)),
        _ => error,
    };
    builder
        .tools
        .shell
        .run(script.get_ref(), &variables)
        .map(drop)
        .map_err(as_step)
}

fn replace_receipt(builder: &Builder, prefix: &Path, installed: &Tree) -> Result<()> {
    let name = files::plain_name(builder.project.manifest.name.get_ref());
    let path = prefix.join(format!("share/bootlace/{name}.json"));
    let earlier = fs::read(&path)
        .ok()
        .and_then(|text| serde_json::from_slice::<Receipt>(&text).ok());
    let earlier = earlier
        .filter(|receipt| receipt.version == RECEIPT_VERSION)
        .map(|receipt| receipt.files);
    for (stale, entry) in earlier
        .iter()
        .flat_map(Tree::iter)
        .filter(|(path, _)| installed.get(path).is_none())
    {
        let file = prefix.join(relative_path(stale)?);
        let present = fs::symlink_metadata(&file)
            .ok()
            .and_then(|metadata| scan::entry(&file, &metadata, &*builder.hashes).ok());
        // A file that the user has changed since is the user's.
        if *entry != Entry::Folder && present.as_ref() == Some(entry) {
            fs::remove_file(&file).cannot("remove", &file)?;
        }
    }
    let receipt = Receipt {
        version: RECEIPT_VERSION,
        files: installed.clone(),
    };
    files::replace(
        &path,
        format!("{:#}\n", serde_json::json!(receipt)).as_bytes(),
    )
}
