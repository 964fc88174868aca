//! Puts the proven compiler under a prefix, laid out as in its release archive, and takes it away.

use std::path::{self, Component, Path, PathBuf};
use std::{env, fs};

use serde::Serialize;
use tempfile::NamedTempFile;

use super::missed_git::note_missed_git;
use super::prefix::{Prefix, create_public_folder};
use super::runnable::runnable;
use super::{Delivery, check_repeats, listed};
use crate::base::error::{Error, ErrorKind, IoContext, Result};
use crate::base::pattern::relative_path;
use crate::build::Builder;
use crate::build::stage::Stage;
use crate::check::audit::Audit;
use crate::check::proof::bootstrap;
use crate::config::options::Options;
use crate::config::project::Project;

/// Where to install, and how.
#[derive(Debug, Clone, Default)]
#[non_exhaustive]
pub struct InstallRequest {
    /// The folder that the compiler will be used from.
    pub prefix: PathBuf,
    /// A folder that stands in for `/`, as `DESTDIR` does for `make install`.
    pub destdir: Option<PathBuf>,
    /// Renames files that are in the way, instead of refusing.
    pub force: bool,
}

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
    /// The new names of the files that were in the way.
    pub set_aside: Vec<PathBuf>,
    /// The steps that looked for `.git`, which no step can see.
    pub missed_git: Vec<String>,
    /// What the proof leaves open.
    #[serde(flatten)]
    pub audit: Audit,
}

/// What [`uninstall`] did.
#[derive(Debug, Clone, Serialize)]
#[non_exhaustive]
pub struct Uninstallation {
    /// The folder that it removed files from.
    pub prefix: PathBuf,
    /// The removed files, below the prefix.
    pub removed: Vec<String>,
    /// The installed files that stay, since they have been changed.
    pub kept: Vec<String>,
}

impl InstallRequest {
    /// A plain installation into `prefix`.
    pub fn new(prefix: impl Into<PathBuf>) -> InstallRequest {
        InstallRequest {
            prefix: prefix.into(),
            ..InstallRequest::default()
        }
    }

    /// The folder that takes the files.
    fn folder(&self) -> Result<PathBuf> {
        let absolute = |path: &Path| path::absolute(path).cannot("find", path);
        let prefix = absolute(&self.prefix)?;
        let Some(destdir) = &self.destdir else {
            return Ok(prefix);
        };
        let mut below = PathBuf::new();
        for part in prefix.components() {
            match part {
                Component::Normal(name) => below.push(name),
                Component::ParentDir => _ = below.pop(),
                _ => {}
            }
        }
        Ok(absolute(destdir)?.join(below))
    }
}

/// Proves the fixpoint, and installs `files` of `[dist]`, or else the compiler alone.
pub fn install(builder: &Builder, request: &InstallRequest) -> Result<Delivery<Installation>> {
    let proof = bootstrap(builder)?;
    let passes = proof.audit.passes(builder.options.strict);
    let Some(proven) = proof.proven().filter(|_| passes) else {
        return Ok(Delivery::Unproven(proof));
    };
    check_repeats(builder, &proof, proven, &proof.equivalent)?;
    let missed_git = note_missed_git(builder, [proven])?;
    let stage = runnable(builder, proven)?;
    let wanted = stage.files.clone();

    let folder = request.folder()?;
    create_public_folder(&folder)?;
    let mut prefix = Prefix::open(&folder, &builder.project.manifest, &builder.options)?;
    let obstacles = prefix.obstacles(&wanted)?;
    if !obstacles.is_empty() && !request.force {
        let described = obstacles
            .iter()
            .map(|path| format!("{path} ({})", prefix.describe(path)));
        return Err(Error::usage(format!(
            "nothing was installed, since these in {} would be lost: {}",
            folder.display(),
            listed(described)
        ))
        .help("move them away; or pass --force, which renames each to NAME.old"));
    }
    let set_aside = obstacles.iter().map(|path| prefix.set_aside(path));
    let set_aside = set_aside.collect::<Result<_>>()?;
    prefix.fill(&wanted, &stage.folder)?;
    after_install(builder, request, &stage, &mut prefix)?;
    Ok(Delivery::Done(Installation {
        compiler: folder.join(&stage.compiler),
        prefix: folder.clone(),
        files: wanted.iter().map(|(path, _)| path.clone()).collect(),
        set_aside,
        missed_git,
        audit: proof.audit,
    }))
}

fn after_install(
    builder: &Builder,
    request: &InstallRequest,
    stage: &Stage,
    prefix: &mut Prefix,
) -> Result<()> {
    let manifest = &builder.project.manifest;
    let Some(script) = manifest
        .dist
        .as_ref()
        .and_then(|dist| dist.after_install.as_ref())
    else {
        return Ok(());
    };
    let mut variables = builder.tools.variables(&stage.id)?;
    let text = |path: &Path| path.to_string_lossy().into_owned();
    variables.insert("prefix".to_owned(), text(&request.folder()?));
    let final_prefix = text(&InstallRequest::new(&request.prefix).folder()?);
    variables
        .entry("final_prefix".to_owned())
        .or_insert(final_prefix);
    let list = NamedTempFile::new().cannot("write in", &env::temp_dir())?;
    variables
        .entry("added".to_owned())
        .or_insert(text(list.path()));
    let as_step = |error: Error| match error.kind {
        ErrorKind::Usage => manifest.blame(script)(Error::new(ErrorKind::Step, error.message)),
        _ => error,
    };
    let public = format!("umask 022; {}", script.get_ref());
    let ran = builder
        .tools
        .shell
        .run(&public, &variables)
        .map_err(as_step);
    prefix.adopt_changes()?;
    let adopted = adopt_added(list.path(), &request.folder()?, prefix).map_err(as_step);
    ran.and(adopted)
}

/// `list` has a path on each line, which starts at the prefix or is absolute.
fn adopt_added(list: &Path, folder: &Path, prefix: &mut Prefix) -> Result<()> {
    let lines = fs::read_to_string(list).cannot("read", list)?;
    let below = |line: &str| {
        let path = Path::new(line);
        let below = path.strip_prefix(folder).unwrap_or(path);
        let is_file = |path: &String| {
            (folder.join(path).symlink_metadata()).is_ok_and(|found| !found.is_dir())
        };
        let found = relative_path(&below.to_string_lossy()).ok().filter(is_file);
        found.ok_or_else(|| {
            Error::usage(format!(
                "$added lists `{line}`, which is no file in {}",
                folder.display()
            ))
        })
    };
    let lines = lines.lines().filter(|line| !line.is_empty());
    prefix.adopt(&lines.map(below).collect::<Result<Vec<_>>>()?)
}

/// Removes what `install` put under a prefix, unless it has been changed. It builds nothing.
pub fn uninstall(
    project: &Project,
    options: &Options,
    request: &InstallRequest,
) -> Result<Uninstallation> {
    let folder = request.folder()?;
    let open = || Prefix::open(&folder, &project.manifest, options);
    let prefix = folder.exists().then(open).transpose()?;
    let Some(prefix) = prefix.filter(Prefix::has_receipt) else {
        return Err(Error::usage(format!(
            "{} is not installed in {}",
            project.manifest.name.get_ref(),
            folder.display()
        ))
        .help("give the `--prefix` that it was installed with"));
    };
    Ok(Uninstallation {
        kept: prefix.changed.iter().cloned().collect(),
        removed: prefix.clear()?,
        prefix: folder.clone(),
    })
}
