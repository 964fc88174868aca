//! Sets aside the differences that the manifest's normalisers call harmless.
//!
//! A normaliser is the user's word. It is held to one thing: it must tell a file from a damaged copy.

use std::fs;
use std::path::{Path, PathBuf};

use toml::Spanned;

use crate::base::error::{Error, IoContext, Result};
use crate::base::files;
use crate::base::ids::StageId;
use crate::base::tree::{Difference, Entry, Tree};
use crate::build::Builder;
use crate::config::manifest::{Normaliser, Variables};
use crate::exec::host_shell::Failed;

const FOLDER: &str = "normalised";

/// Takes the equivalent files out of `differences`, and gives their paths. Both sides must be in the store.
pub fn set_aside(builder: &Builder, differences: &mut Vec<Difference>) -> Result<Vec<String>> {
    let manifest = &builder.project.manifest;
    let mut equivalent = Vec::new();
    for normaliser in &manifest.normalisers {
        let patterns = manifest.patterns(&normaliser.get_ref().files)?;
        let judge = Judge::new(builder, normaliser)?;
        for difference in std::mem::take(differences) {
            let is_harmless = patterns.covers(&difference.path)
                && judge
                    .accepts(&difference)
                    .map_err(manifest.blame(normaliser))?;
            match is_harmless {
                true => equivalent.push(difference.path),
                false => differences.push(difference),
            }
        }
        files::remove(&judge.folder)?;
    }
    equivalent.sort();
    Ok(equivalent)
}

struct Judge<'a> {
    builder: &'a Builder,
    normaliser: &'a Normaliser,
    variables: Variables,
    folder: PathBuf,
}

impl<'a> Judge<'a> {
    fn new(builder: &'a Builder, normaliser: &'a Spanned<Normaliser>) -> Result<Judge<'a>> {
        Ok(Judge {
            builder,
            normaliser: normaliser.get_ref(),
            variables: builder.host_variables(&StageId::Number(2))?,
            folder: builder.project.state_folder().join(FOLDER),
        })
    }

    fn accepts(&self, Difference { path, left, right }: &Difference) -> Result<bool> {
        let (Some(left @ Entry::File { .. }), Some(right @ Entry::File { .. })) = (left, right)
        else {
            return Ok(false);
        };
        if left.is_executable() != right.is_executable() {
            return Ok(false);
        }
        let name = Path::new(path)
            .file_name()
            .unwrap_or_default()
            .to_string_lossy();
        let sides = [("left", left), ("right", right)];
        let tree =
            Tree::from_iter(sides.map(|(side, entry)| (format!("{side}/{name}"), entry.clone())));
        self.builder.write_tree(&tree, &self.folder)?;
        let [left, right] = sides.map(|(side, _)| self.folder.join(side).join(&*name));
        let failed = |failed: Failed| {
            Error::usage(format!("on `{path}`, the normaliser {}", failed.problem))
        };
        if !self.are_alike(&left, &right, true)?.map_err(failed)? {
            return Ok(false);
        }
        damage(&left, &right)?;
        if self.are_alike(&left, &right, false)?.unwrap_or(false) {
            let message = format!(
                "the normaliser cannot tell `{path}` from a damaged copy, so it proves nothing"
            );
            return Err(
                Error::usage(message).help("make it leave out only what differs between builds")
            );
        }
        Ok(true)
    }

    /// Unless `is_real`, `right` is damaged, and the normaliser may make nothing of it.
    fn are_alike(&self, left: &Path, right: &Path, is_real: bool) -> Result<Result<bool, Failed>> {
        if let Some(script) = &self.normaliser.same {
            return Ok(
                match self.run(script, &[("left", left), ("right", right)])? {
                    Err(Failed { code: Some(1), .. }) => Ok(false),
                    other => other.map(|_| true),
                },
            );
        }
        let script = self.normaliser.run.as_deref().unwrap_or_default();
        // One path for both, since dumpers print the name that they were given.
        let input = self
            .folder
            .join("input")
            .join(left.file_name().unwrap_or_default());
        files::create_parent(&input)?;
        let normal_form = |file: &Path| {
            fs::copy(file, &input).cannot("write", &input)?;
            let printed = self.run(script, &[("input", &input)])?;
            // A tool that edits in place would make any two files alike.
            if printed.as_ref().is_ok_and(Vec::is_empty) && is_real {
                return Err(Error::usage("the normaliser printed nothing, so it proves nothing")
                    .help("make it print the normal form; after a tool that edits in place, add `cat \"$input\"`"));
            }
            Ok(printed)
        };
        let (left, right) = (normal_form(left)?, normal_form(right)?);
        Ok(left.and_then(|left| Ok(left == right?)))
    }

    fn run(&self, script: &str, paths: &[(&str, &Path)]) -> Result<Result<Vec<u8>, Failed>> {
        let mut variables = self.variables.clone();
        for (name, path) in paths {
            variables.insert((*name).to_owned(), path.to_string_lossy().into_owned());
        }
        let printed = self.builder.tools.shell.attempt(script, &variables)?;
        Ok(printed.map(|[stdout, _]| stdout))
    }
}

/// Makes `copy` a file of the same length as `original`, with other bytes in all but its start.
fn damage(original: &Path, copy: &Path) -> Result<()> {
    let mut bytes = fs::read(original).cannot("read", original)?;
    let kept = (bytes.len() / 4).min(64);
    for byte in bytes[kept..]
        .iter_mut()
        .filter(|byte| !byte.is_ascii_whitespace())
    {
        *byte = if *byte == b'x' { b'y' } else { b'x' };
    }
    if bytes.is_empty() {
        bytes.push(b'x');
    }
    files::replace(copy, &bytes)
}
