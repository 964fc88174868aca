//! Decides what one archive holds.

use std::collections::BTreeMap;
use std::path::{Path, PathBuf};

use super::checkout::Checkout;
use super::dist_table;
use super::host_triple;
use super::release_name;
use super::runnable::runnable;
use crate::base::digest::Digest;
use crate::base::error::{Error, Result};
use crate::base::ids::StageId;
use crate::base::pattern::{Pattern, split_exclusion};
use crate::base::tree::{Entry, Tree};
use crate::build::Builder;
use crate::build::stage::Stage;
use crate::config::manifest::{Text, expand};
use crate::config::project::Project;
use crate::config::project::RECORD_FILE;
use crate::config::sources;

/// What stands for the target in the name of the source archive.
pub(super) const SOURCE: &str = "source";

pub(super) struct Package {
    pub file_name: String,
    pub target: Option<String>,
    /// The one folder that it unpacks to.
    pub top: String,
    pub members: BTreeMap<String, Member>,
}

pub(super) enum Member {
    /// An entry of a tree, and where it lies on disk.
    Stored(Entry, PathBuf),
    InMemory {
        bytes: Vec<u8>,
        executable: bool,
    },
}

impl Package {
    pub fn for_target(builder: &Builder, stage: &Stage, target: &str) -> Result<Package> {
        let Stage {
            files: built,
            folder,
            ..
        } = runnable(builder, stage)?;
        let copied = source_files(builder, target)?;
        let clashes = |(path, entry): &(&String, &Entry)| {
            built.get(path) != Some(entry) && built.obstacle(path, entry).is_some()
        };
        if let Some((path, _)) = copied.iter().find(clashes) {
            return Err(Error::usage(format!(
                "`{path}` would come from both `files` and `sources` under [dist]"
            ))
            .help("leave it out of one of them"));
        }
        let top = format!("{}-{target}", release_name(builder)?);
        let is_windows = target
            .split('-')
            .any(|part| part == "windows" || part.starts_with("mingw"));
        Ok(Package {
            file_name: format!("{top}.{}", if is_windows { "zip" } else { "tar.gz" }),
            target: Some(target.to_owned()),
            top,
            members: members(&copied, &builder.project.root)
                .chain(members(&built, &folder))
                .collect(),
        })
    }

    /// Where it holds a file with this content.
    pub fn path_of(&self, digest: Digest) -> Option<&String> {
        let has_it = |member: &Member| match member {
            Member::Stored(entry, _) => entry.digest() == Some(digest),
            Member::InMemory { bytes, .. } => Digest::of(bytes) == digest,
        };
        let mut members = self.members.iter();
        members.find_map(|(path, member)| has_it(member).then_some(path))
    }

    pub fn of_source(builder: &Builder, checkout: &Checkout) -> Result<Package> {
        let top = release_name(builder)?;
        let in_memory = |path: &str, bytes| {
            let executable = checkout.files.get(path).is_some_and(Entry::is_executable);
            (path.to_owned(), Member::InMemory { bytes, executable })
        };
        let record = checkout.record(builder.tools.commanded_variables()?);
        let originals = checkout.originals.iter();
        Ok(Package {
            file_name: format!("{top}-{SOURCE}.tar.gz"),
            target: None,
            top,
            members: members(&checkout.files, &builder.project.root)
                .chain(originals.map(|(path, bytes)| in_memory(path, bytes.clone())))
                .chain([in_memory(RECORD_FILE, record)])
                .collect(),
        })
    }
}

fn members<'a>(tree: &'a Tree, folder: &'a Path) -> impl Iterator<Item = (String, Member)> + 'a {
    tree.iter().map(|(path, entry)| {
        (
            path.clone(),
            Member::Stored(entry.clone(), folder.join(path)),
        )
    })
}

/// What `files` under `[dist]` takes from `stage`. Without that table it is the compiler alone, or for
/// one that is interpreted, and so may be many files, all that is compared.
pub(super) fn stage_files(builder: &Builder, stage: &Stage) -> Result<Tree> {
    let manifest = &builder.project.manifest;
    let only = |glob: &str| vec![Text::new(0..0, glob.to_owned())];
    let mut texts = match (&manifest.dist, &manifest.interpreter, &manifest.compare) {
        (Some(dist), ..) => dist.files.clone(),
        (None, None, _) => only("$compiler"),
        (None, Some(_), Some(compared)) => compared.get_ref().clone(),
        (None, Some(_), None) => only("."),
    };
    texts.retain(|text| below_setup(builder, text).is_none());
    let mut taken = Tree::default();
    let mut excluded = Vec::new();
    for text in expanded(builder, &texts, &stage.id, &stage.compiler)? {
        let (is_exclusion, glob) = split_exclusion(text.get_ref());
        let pattern = Pattern::new(glob).map_err(manifest.blame(&text))?;
        if is_exclusion {
            excluded.push(pattern);
        } else if pattern.select(&stage.files).next().is_some() {
            taken.extend(pattern.select(&stage.files));
        } else {
            let error = Error::usage(format!(
                "`{glob}` in `files` matches nothing in {}",
                stage.id
            ))
            .help(format!(
                "check it against the files in {}",
                stage.folder.display()
            ));
            return Err(manifest.blame(&text)(error));
        }
    }
    let is_kept =
        |(path, _): &(&String, &Entry)| !excluded.iter().any(|pattern| pattern.covers(path));
    let mut kept = Tree::default();
    kept.extend(taken.iter().filter(is_kept));
    kept.add_link_targets(&stage.files);
    check_complete(&kept, stage)?;
    Ok(kept)
}

/// The entries of `files` under `[dist]` that start with `$setup`, without that.
pub(super) fn setup_globs(builder: &Builder, stage: &Stage) -> Result<Vec<Text>> {
    let texts = builder
        .project
        .manifest
        .dist
        .iter()
        .flat_map(|dist| &dist.files);
    let below: Vec<Text> = texts
        .filter_map(|text| below_setup(builder, text))
        .collect();
    expanded(builder, &below, &stage.id, &stage.compiler)
}

fn below_setup(builder: &Builder, text: &Text) -> Option<Text> {
    let manifest = &builder.project.manifest;
    let (is_exclusion, glob) = split_exclusion(text.get_ref());
    let (head, rest) = glob.split_once('/').unwrap_or((glob, "."));
    let is_setup = matches!(head, "$setup" | "${setup}")
        && !manifest.setup.is_empty()
        && !manifest.declares("setup");
    let sign = if is_exclusion { "!" } else { "" };
    is_setup.then(|| Text::new(text.span(), format!("{sign}{rest}")))
}

fn check_complete(files: &Tree, stage: &Stage) -> Result<()> {
    let leads_out = |(path, entry): &(&String, &Entry)| {
        matches!(entry, Entry::Link(_)) && files.resolve(path).is_none()
    };
    if let Some((link, _)) = files.iter().find(leads_out) {
        return Err(Error::usage(format!(
            "the link `{link}` leaves $out, so it cannot be released"
        ))
        .help("copy the file instead, or leave it out of `files` under [dist]"));
    }
    if files
        .resolve(&stage.compiler)
        .and_then(|(_, program)| files.get(&program))
        .is_none()
    {
        return Err(Error::usage(format!(
            "`files` under [dist] leaves out the compiler, `{}`",
            stage.compiler
        ))
        .help("add \"$compiler\" to it"));
    }
    Ok(())
}

/// What `sources` under `[dist]` takes from the project's folder for `target`.
pub(super) fn source_files(builder: &Builder, target: &str) -> Result<Tree> {
    let mut project = Project::clone(&builder.project);
    project.manifest.sources = expanded(
        builder,
        &dist_table(builder)?.sources,
        &stage_id(target),
        "",
    )?;
    sources::find(&project, &builder.options.settings, &*builder.hashes)
}

/// The stage that is released for `target`.
pub(super) fn stage_id(target: &str) -> StageId {
    if target == host_triple() {
        StageId::Number(2)
    } else {
        StageId::Cross(target.to_owned())
    }
}

/// The globs with the stage's variables filled in. One that comes out empty is dropped.
fn expanded(
    builder: &Builder,
    texts: &[Text],
    stage: &StageId,
    compiler: &str,
) -> Result<Vec<Text>> {
    let mut variables = builder.tools.variables(stage)?;
    variables.extend([
        ("compiler".to_owned(), globset::escape(compiler)),
        ("out".to_owned(), ".".to_owned()),
    ]);
    let mut globs = Vec::new();
    for text in texts {
        let glob = expand(text.get_ref(), |name| variables.get(name).cloned());
        let glob = glob.map_err(builder.project.manifest.blame(text))?;
        globs.extend((!split_exclusion(&glob).1.is_empty()).then(|| Text::new(text.span(), glob)));
    }
    Ok(globs)
}
