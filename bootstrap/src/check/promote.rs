//! A seed that is checked in: is it what the sources give, and if not, make it so.

use std::fs;
use std::path::{Path, PathBuf};

use serde::Serialize;

use super::equivalence::set_aside;
use crate::base::error::{Error, IoContext, Result};
use crate::base::files;
use crate::base::tree::{Difference, Entry, Tree};
use crate::build::Builder;
use crate::build::stage::Stage;
use crate::config::compare::Comparison;
use crate::config::manifest::Seed;

const BACKUP_FOLDER: &str = "replaced-seed";

/// How the checked-in seed stands to the proven compiler.
#[derive(Debug, Clone, Serialize)]
#[non_exhaustive]
pub struct Promotion {
    /// The seed's file or folder.
    pub seed: PathBuf,
    /// The files that differed between the seed (left) and the proven stage (right).
    pub differences: Vec<Difference>,
    /// Those that differ only in what a normaliser leaves out. They are not replaced.
    pub equivalent: Vec<String>,
    /// The files that were written.
    pub written: Vec<String>,
    /// The folder that holds what they replaced.
    pub backup: Option<PathBuf>,
}

impl Promotion {
    /// Whether the seed is now what the sources give.
    pub fn is_current(&self) -> bool {
        self.differences.len() == self.written.len()
    }
}

/// The seed's place in the project, which need not exist yet.
pub fn place(builder: &Builder) -> Result<(&Seed, PathBuf)> {
    let seed = builder.project.manifest.seed_origin();
    seed.zip(builder.checked_in_seed()?).ok_or_else(|| {
        Error::usage("the manifest's seed is not a file or a folder of the project")
            .help("name the checked-in seed by its path, as in seed = \"./boot\"")
    })
}

/// Compares the seed with `proven`, and writes nothing.
pub fn check(builder: &Builder, proven: &Stage) -> Result<Promotion> {
    let manifest = &builder.project.manifest;
    let (seed, path) = place(builder)?;
    if seed
        .compiler
        .as_ref()
        .is_some_and(|own| *own != proven.compiler)
    {
        return Err(
            Error::usage("the seed has its compiler at another path than a stage has")
                .help("lay the seed out like $out, and remove `compiler` from its table"),
        );
    }
    let is_file = is_one_file(seed, &path, proven);
    let (comparison, selection) = (Comparison::new(manifest)?, seed.selection(manifest)?);
    let is_promoted = |file: &str| comparison.covers(file) && selection.covers(file);
    let present = match path.exists() {
        true => builder.read_seed(seed, &path)?,
        false => Tree::default(),
    };
    builder.store_seed(&present, &path)?;
    let wanted = match proven.compiler_entry().filter(|_| is_file) {
        Some(program) => Tree::from_iter([(proven.compiler.clone(), program.clone())]),
        None => proven.files.clone(),
    };
    if !is_promoted(&proven.compiler) {
        return Err(Error::usage(format!(
            "the seed's `files` leave out the compiler, `{}`",
            proven.compiler
        )));
    }
    let mut differences = present.differences(&wanted);
    // Git holds no empty folder.
    let is_file_there =
        |side: &Option<Entry>| side.as_ref().is_some_and(|entry| *entry != Entry::Folder);
    differences.retain(|file| {
        is_promoted(&file.path) && (is_file_there(&file.left) || is_file_there(&file.right))
    });
    Ok(Promotion {
        seed: path,
        equivalent: set_aside(builder, &mut differences)?,
        differences,
        written: Vec::new(),
        backup: None,
    })
}

/// Writes the files of `proven` that the seed lacks or has otherwise. It removes none.
pub fn promote(builder: &Builder, proven: &Stage) -> Result<Promotion> {
    let mut promotion = check(builder, proven)?;
    let (mut old, mut new) = (Tree::default(), Tree::default());
    for Difference { path, left, right } in &promotion.differences {
        new.extend(right.as_ref().map(|entry| (path, entry)));
        old.extend(
            left.as_ref()
                .filter(|_| right.is_some())
                .map(|entry| (path, entry)),
        );
    }
    if !old.is_empty() {
        let backup = builder.project.state_folder().join(BACKUP_FOLDER);
        builder.write_tree(&old, &backup)?;
        promotion.backup = Some(backup);
    }
    if new.is_empty() {
        return Ok(promotion);
    }
    let (seed, path) = place(builder)?;
    let is_file = is_one_file(seed, &path, proven);
    let folder = path.parent().filter(|_| is_file).unwrap_or(&path);
    files::create_folder(folder)?;
    // Every file is whole before the first is moved in.
    let draft = tempfile::Builder::new()
        .prefix(".bootlace-")
        .tempdir_in(folder)
        .cannot("write to", folder)?;
    builder.write_tree(&new, draft.path())?;
    for (file, _) in new.iter() {
        let destination = if is_file {
            path.clone()
        } else {
            path.join(file)
        };
        files::create_parent(&destination)?;
        fs::rename(draft.path().join(file), &destination).cannot("write", &destination)?;
        promotion.written.push(file.clone());
    }
    Ok(promotion)
}

/// A seed that is yet to be made is one file if it is named like the compiler.
fn is_one_file(seed: &Seed, path: &Path, proven: &Stage) -> bool {
    let is_named_alike = path.file_name() == Path::new(&proven.compiler).file_name();
    path.is_file() || (!path.exists() && seed.files.is_none() && is_named_alike)
}
