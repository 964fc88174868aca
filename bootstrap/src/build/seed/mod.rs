//! Finds the files of a seed that is more than a program on this machine.

mod archive;
mod revision;
mod version;

use std::fmt;
use std::fs;
use std::path::{Path, PathBuf};

use serde::Serialize;

use super::Builder;
use super::tools::FoundTool;
use crate::base::digest::Digest;
use crate::base::error::{Error, IoContext, Result, changed_during_run};
use crate::base::files;
use crate::base::ids::StageId;
use crate::base::pattern::relative_path;
use crate::base::scan::{self, Visit};
use crate::base::tree::{Entry, Tree};
use crate::config::manifest::{Seed, expand};
use crate::config::project::STATE_FOLDER;
use crate::config::search_path::find_program;
pub use revision::{Proven, Prover};

const STAGE_0: StageId = StageId::Number(0);
/// Holds the seed's files, where `$seed` points.
const FOLDER: &str = "seed";
/// Holds the archives and the older checkouts that seeds come from.
const ORIGINS_FOLDER: &str = "seeds";

/// A seed's files, which are in the store.
#[derive(Debug, Clone, Default)]
pub struct SeedFiles {
    pub files: Tree,
    /// The compiler's path in `files`.
    pub compiler: String,
    /// Where it came from, then where that came from.
    pub chain: Vec<SeedLink>,
    /// The tools that built it, if it was built.
    pub tools: Vec<FoundTool>,
}

/// One of the compilers that stage 0 descends from.
#[derive(Debug, Clone, Serialize)]
#[non_exhaustive]
pub struct SeedLink {
    /// What kind of seed it is.
    pub kind: SeedKind,
    /// The revision, the archive or the path, as its manifest names it.
    pub name: String,
    /// A revision's commit.
    pub commit: Option<String>,
    /// An archive's SHA-256; otherwise one digest for the compiler's files.
    pub digest: Digest,
    /// What a revision's proof does not show.
    pub caveats: Vec<String>,
}

/// Where a [`SeedLink`] comes from.
#[derive(Debug, Clone, Copy, PartialEq, Eq, Serialize)]
#[serde(rename_all = "kebab-case")]
#[non_exhaustive]
pub enum SeedKind {
    /// It was built from an older commit, and rebuilt itself.
    Revision,
    /// It was unpacked, and is taken on trust.
    Archive,
    /// It lies in a folder, and is taken on trust.
    Files,
}

impl SeedLink {
    fn new(kind: SeedKind, name: &str, digest: Digest) -> SeedLink {
        SeedLink {
            kind,
            name: name.to_owned(),
            commit: None,
            digest,
            caveats: Vec::new(),
        }
    }
}

impl fmt::Display for SeedLink {
    fn fmt(&self, formatter: &mut fmt::Formatter) -> fmt::Result {
        let (name, commit) = (&self.name, self.commit.as_deref().unwrap_or_default());
        match self.kind {
            SeedKind::Revision => write!(formatter, "the seed proven from {name}, commit {commit}"),
            SeedKind::Archive => write!(formatter, "the seed archive {name}"),
            SeedKind::Files => write!(formatter, "the seed {name}"),
        }
    }
}

impl Builder {
    /// The files of the manifest's seed, unless that is a program to run where it lies.
    pub fn seed_files(&self) -> Result<Option<&SeedFiles>> {
        let manifest = &self.project.manifest;
        let Some(seed) = manifest
            .origin
            .as_ref()
            .filter(|_| !self.options.replaces_seed())
        else {
            return Ok(None);
        };
        let find = || self.find_seed(seed.get_ref()).map_err(manifest.blame(seed));
        let found = self.seed.get_or_init(find).as_ref().map_err(Error::clone)?;
        Ok(found.as_ref())
    }

    /// The same, unless they are built from an older revision. Nothing is run to get them.
    pub fn seed_taken_on_trust(&self) -> Result<Option<&SeedFiles>> {
        match self.project.manifest.seed_origin() {
            Some(seed) if seed.revision.is_some() => Ok(None),
            _ => self.seed_files(),
        }
    }

    /// The seeds behind stage 0, newest first, once that has been built.
    pub fn seed_chain(&self) -> &[SeedLink] {
        match self.seed.get() {
            Some(Ok(Some(seed))) => &seed.chain,
            _ => &[],
        }
    }

    /// Puts the seed's files where `$seed` points.
    pub(super) fn place_seed(&self, seed: &SeedFiles) -> Result<()> {
        let folder = self.project.state_folder().join(FOLDER);
        self.write_tree(&seed.files, &folder)?;
        self.tools.set_seed(&folder, &seed.compiler)
    }

    /// Looks for the seed without building or fetching it, and says what it found.
    pub fn examine_seed(&self) -> Result<Option<String>> {
        let Some(seed) = self.project.manifest.seed_origin() else {
            return Ok(None);
        };
        if let Some(name) = &seed.revision {
            return Ok(Some(format!(
                "{name}, the commit {}",
                revision::resolve(self, name)?
            )));
        } else if let Some(source) = &seed.archive {
            return archive::examine(self, seed, source).map(Some);
        }
        let place = match self.seed_files()? {
            Some(files) => self
                .place_seed(files)
                .map(|()| files.chain[0].name.clone())?,
            None => self.tools.variables(&STAGE_0)?["seed"].clone(),
        };
        let needs_setup = self
            .tools
            .interpreter(&STAGE_0)?
            .is_some_and(|found| found.is_set_up());
        let version = if needs_setup {
            None
        } else {
            self.check_seed_version()?
        };
        Ok(Some(version.map_or(place.clone(), |version| {
            format!("{place}, version {version}")
        })))
    }

    /// The file or folder of the project that is the seed, if the seed is checked in.
    pub fn checked_in_seed(&self) -> Result<Option<PathBuf>> {
        let Some(text) = &self.project.manifest.seed else {
            return Ok(None);
        };
        let path = self.expand_seed_path(text.get_ref())?;
        let is_named_by_path = path.contains('/') || self.tools.seed_is_selection();
        let inside = relative_path(&path).ok().filter(|_| is_named_by_path);
        Ok(inside.map(|path| self.project.root.join(path).components().collect()))
    }

    /// Where the seed's compiler lies on this machine, if it does. With `--stage0` it need not.
    pub fn seed_program(&self) -> Option<PathBuf> {
        let manifest = &self.project.manifest;
        let named = || {
            self.expand_seed_path(manifest.seed.as_ref()?.get_ref())
                .ok()
        };
        let path = match &self.options.seed {
            Some(given) => given.clone(),
            None => match named()? {
                name if name.contains('/') => self.project.root.join(name),
                name => find_program(&name)?,
            },
        };
        let compiler = path
            .is_dir()
            .then(|| path.join(manifest.compiler.get_ref()));
        fs::canonicalize(compiler.unwrap_or(path)).ok()
    }

    /// The checked-in seed's files, by their paths in the project.
    pub fn checked_in_seed_files(&self) -> Result<Tree> {
        let seed = self.project.manifest.seed_origin();
        let Some((seed, path)) = seed.zip(self.checked_in_seed()?) else {
            return Ok(Tree::default());
        };
        if self.path_of_seed_files(seed)?.is_none() {
            return Ok(Tree::default());
        }
        let in_project = |(name, entry): (&String, &Entry)| {
            let file = if path.is_file() {
                path.clone()
            } else {
                path.join(name)
            };
            let file = file.strip_prefix(&self.project.root).unwrap_or(&file);
            (file.to_string_lossy().into_owned(), entry.clone())
        };
        Ok(self
            .read_seed(seed, &path)?
            .iter()
            .map(in_project)
            .collect())
    }

    /// The files that `seed` has at `path`, by their paths in a stage.
    pub fn read_seed(&self, seed: &Seed, path: &Path) -> Result<Tree> {
        if path.is_file() {
            let metadata = fs::metadata(path).cannot("read", path)?;
            let entry = scan::entry(path, &metadata, &*self.hashes)?;
            return Ok(Tree::from_iter([(self.seed_compiler(seed)?, entry)]));
        }
        let selection = seed.selection(&self.project.manifest)?;
        let visit = |path: &str| match path {
            ".git" | STATE_FOLDER => Visit::Skip,
            _ if selection.covers(path) => Visit::Take,
            _ if selection.may_match_below(path) => Visit::Search,
            _ => Visit::Skip,
        };
        let found = scan::walk(path, "", &*self.hashes, visit)?.into_iter();
        Ok(found.filter(|(path, _)| selection.covers(path)).collect())
    }

    fn find_seed(&self, seed: &Seed) -> Result<Option<SeedFiles>> {
        let found = if let Some(name) = &seed.revision {
            revision::prove(self, name)?
        } else if let Some(source) = &seed.archive {
            archive::unpack(self, seed, source)?
        } else if let Some(path) = self.path_of_seed_files(seed)? {
            let mut found = self.take_seed(seed, &path)?;
            let name = path.strip_prefix(&self.project.root).unwrap_or(&path);
            let name = Path::new(".").join(name).to_string_lossy().into_owned();
            found.chain = vec![SeedLink::new(SeedKind::Files, &name, found.files.digest())];
            found
        } else {
            return Ok(None);
        };
        Ok(Some(found))
    }

    /// An installed program finds its own files by where it lies, so it is not copied.
    fn path_of_seed_files(&self, seed: &Seed) -> Result<Option<PathBuf>> {
        let manifest = &self.project.manifest;
        if !manifest.stage0.is_empty() && !self.tools.seed_is_selection() {
            return Ok(None);
        }
        let name = self.expand_seed_path(seed.path.as_deref().unwrap_or_default())?;
        let path = self.checked_in_seed()?.unwrap_or(name.into());
        if self.tools.seed_is_selection() && !path.is_dir() {
            return Err(
                Error::usage(format!("the seed {} is not a folder", path.display())).help(
                    "`files` and `compiler` choose from a folder: correct `path`, or remove them",
                ),
            );
        }
        let is_checked_in = self.checked_in_seed()?.is_some();
        Ok(
            (path.is_absolute() && (path.is_dir() || is_checked_in && path.exists()))
                .then_some(path),
        )
    }

    fn expand_seed_path(&self, text: &str) -> Result<String> {
        let variables = self.tools.manifest_variables(&STAGE_0)?;
        expand(text, |name| variables.get(name).cloned())
    }

    /// Copies the seed at `path` into the store.
    pub(super) fn take_seed(&self, seed: &Seed, path: &Path) -> Result<SeedFiles> {
        let (files, compiler) = (self.read_seed(seed, path)?, self.seed_compiler(seed)?);
        let program = files
            .resolve(&compiler)
            .and_then(|(_, end)| files.get(&end));
        if !matches!(program, Some(Entry::File { .. })) {
            return Err(Error::usage(format!(
                "the seed has no `{compiler}` in {}",
                path.display()
            ))
            .help("say where its compiler lies, with `compiler` in the seed's table"));
        }
        self.store_seed(&files, path)?;
        Ok(SeedFiles {
            files,
            compiler,
            ..SeedFiles::default()
        })
    }

    /// Copies what [`Builder::read_seed`] found at `path` into the store.
    pub fn store_seed(&self, files: &Tree, path: &Path) -> Result<()> {
        let only = files.iter().next().and_then(|(_, entry)| entry.digest());
        match only.filter(|_| path.is_file()) {
            Some(digest) if self.store.copy_in(path, &digest)? => Ok(()),
            Some(_) => Err(changed_during_run(path)),
            None => self.store_files(files, path),
        }
    }

    fn seed_compiler(&self, seed: &Seed) -> Result<String> {
        let own = self.project.manifest.compiler.get_ref();
        relative_path(seed.compiler.as_ref().unwrap_or(own))
    }

    /// `.bootlace/seeds/NAME`, which `fill` makes unless it is there. It is whole or absent.
    fn origin_folder(&self, name: &str, fill: impl FnOnce(&Path) -> Result<()>) -> Result<PathBuf> {
        let folder = self.project.state_folder().join(ORIGINS_FOLDER).join(name);
        if self.options.no_cache || !folder.exists() {
            let draft = folder.with_added_extension("new");
            files::remove(&draft)?;
            files::create_folder(&draft)?;
            fill(&draft)?;
            files::remove(&folder)?;
            fs::rename(&draft, &folder).cannot("write", &folder)?;
        }
        Ok(folder)
    }
}
