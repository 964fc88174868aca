//! A seed that is the proven compiler of an older commit, whose own seed may be older still.
//!
//! Each commit is checked out in `.bootlace/seeds/`, and bootstrapped by its own manifest, oldest first.
//! They share the project's store, so a link that was proven once is only looked up.

use std::path::Path;

use super::{SeedFiles, SeedKind, SeedLink};
use crate::base::error::{Error, ErrorKind, Result};
use crate::build::Builder;
use crate::build::stage::Stage;
use crate::config::options::Options;
use crate::config::project::Project;

const RESOLVE: &str = r#"git rev-parse --verify --quiet --end-of-options "$revision^{commit}""#;

/// A clone, not an export: an older manifest's commands may ask git too. The user's settings and
/// hooks are kept out, so that the files are the commit's.
const CHECK_OUT: &str = r#"
repository=$(git rev-parse --path-format=absolute --git-common-dir)
unset $(git rev-parse --local-env-vars)
git clone --quiet --shared --no-checkout --template= --config core.autocrlf=false \
    --config core.eol=lf --config core.hooksPath=/dev/null -- "$repository" "$folder"
git -C "$folder" checkout --quiet --detach "$commit"
git -C "$folder" submodule --quiet update --init --recursive
"#;

/// A compiler that rebuilt itself.
pub struct Proven {
    pub stage: Stage,
    /// The stages that led to it.
    pub stages: Vec<Stage>,
    /// What its proof does not show.
    pub caveats: Vec<String>,
}

/// Bootstraps a project. What makes a proof is not this layer's to know.
pub type Prover = fn(&Builder) -> Result<Proven>;

struct Link {
    /// What it is wanted as, such as "seed".
    role: &'static str,
    name: String,
    commit: String,
    project: Project,
}

impl Link {
    fn label(&self) -> String {
        label(self.role, &self.name, &self.commit)
    }
}

fn label(role: &str, name: &str, commit: &str) -> String {
    format!("the {role} revision `{name}` ({commit:.12})")
}

pub fn prove(builder: &Builder, name: &str) -> Result<SeedFiles> {
    let seed = builder.prove_revision("seed", name)?;
    let share = match builder.remote_results() {
        0 => String::new(),
        count => format!(", with {count} results from a remote server so far"),
    };
    let note = format!("the seed is proven{share}; on to this revision");
    builder.reporter.note(note);
    Ok(seed)
}

impl Builder {
    /// The proven compiler of a revision, which messages call "the `role` revision".
    pub fn prove_revision(&self, role: &'static str, name: &str) -> Result<SeedFiles> {
        let mut seed = None;
        for link in walk(self, role, name)?.iter().rev() {
            self.reporter.note(format!("proving {}", link.label()));
            seed = Some(prove_link(self, link, seed).map_err(within(link.label()))?);
        }
        Ok(seed.expect("a chain has its first link"))
    }

    pub fn has_revision(&self, name: &str) -> bool {
        resolve(self, name).is_ok()
    }
}

pub fn resolve(builder: &Builder, name: &str) -> Result<String> {
    builder.tools.find_named_tool("git")?;
    let shell = &builder.tools.shell;
    if let Err(problem) = shell.ask("git rev-parse --git-dir", &[])? {
        return Err(Error::usage(format!(
            "the seed is the revision `{name}`, but git {problem}"
        ))
        .help("use a clone of the repository, or name another seed with --stage0"));
    }
    shell.ask(RESOLVE, &[("revision", name)])?.map_err(|_| {
        Error::usage(format!("this repository has no revision `{name}`")).help(
            "check its spelling; a shallow clone, as in CI, needs `git fetch --unshallow --tags`",
        )
    })
}

/// The links, newest first.
fn walk(builder: &Builder, mut role: &'static str, name: &str) -> Result<Vec<Link>> {
    let mut links: Vec<Link> = Vec::new();
    let mut next = Some(name.to_owned());
    while let Some(name) = next {
        // In an older manifest, `HEAD~1` counts from that manifest's own commit.
        let revision = match (links.last(), name.strip_prefix("HEAD")) {
            (Some(newer), Some(rest)) if rest.is_empty() || rest.starts_with(['~', '^']) => {
                newer.commit.clone() + rest
            }
            _ => name.clone(),
        };
        let commit = resolve(builder, &revision).map_err(|error| match links.last() {
            Some(newer) => within(newer.label())(error),
            None => error,
        })?;
        if links.iter().any(|link| link.commit == commit) {
            let message = format!("{} is its own seed", label(role, &name, &commit));
            return Err(Error::usage(message)
                .help("name a commit whose manifest starts from an older one, or from a program"));
        }
        let project = check_out(builder, &commit).map_err(within(label(role, &name, &commit)))?;
        let seed = project.manifest.seed_origin();
        next = seed.and_then(|seed| seed.revision.clone());
        links.push(Link {
            role,
            name,
            commit,
            project,
        });
        role = "seed";
    }
    Ok(links)
}

fn check_out(builder: &Builder, commit: &str) -> Result<Project> {
    let git = |script: &str, variables: &[(&str, &str)]| {
        let answer = builder.tools.shell.ask(script, variables)?;
        answer.map_err(|problem| Error::usage(format!("git {problem}")))
    };
    let folder = builder.origin_folder(commit, |folder| {
        git(
            CHECK_OUT,
            &[("folder", &folder.to_string_lossy()), ("commit", commit)],
        )
        .map(drop)
    })?;
    let name = builder
        .project
        .manifest_path
        .file_name()
        .unwrap_or_default();
    let manifest = Path::new(&git("git rev-parse --show-prefix", &[])?).join(name);
    if !folder.join(&manifest).is_file() {
        return Err(Error::usage(format!("it has no {}", manifest.display()))
            .help("commit a manifest on top of that revision, and name that commit"));
    }
    Project::load(folder.join(manifest))
}

fn prove_link(builder: &Builder, link: &Link, older: Option<SeedFiles>) -> Result<SeedFiles> {
    let mut session = Builder::open(
        link.project.clone(),
        options_for_link(builder),
        builder.prover,
    )?;
    session.reporter = builder.reporter.clone();
    session.outside = builder.outside.as_strict();
    session.remote_keys = builder.remote_keys.clone();
    if older.is_some() {
        _ = session.seed.set(Ok(older));
    }
    let Proven {
        stage,
        stages,
        caveats,
    } = (builder.prover)(&session)?;
    builder.store_files(&stage.files, &stage.folder)?;
    let newest = SeedLink {
        commit: Some(link.commit.clone()),
        caveats,
        ..SeedLink::new(SeedKind::Revision, &link.name, stage.digest)
    };
    Ok(SeedFiles {
        chain: [&[newest], session.seed_chain()].concat(),
        tools: session.materials(&stages).tools,
        files: stage.files,
        compiler: stage.compiler,
    })
}

/// The user's variables and profile are for this manifest, and an older one may not have them.
fn options_for_link(builder: &Builder) -> Options {
    let settings = &builder.options.settings;
    let mut options = builder.options.clone();
    options.settings.store = Some(builder.project.store_folder(settings));
    options.settings.build_root = Some(builder.environment.build_root.clone());
    options.settings.profile = None;
    options.settings.variables.clear();
    options
}

fn within(label: String) -> impl Fn(Error) -> Error {
    move |error| match error.kind {
        ErrorKind::Interrupted => error,
        _ => Error {
            message: format!("{label}: {}", error.message),
            ..error
        },
    }
}
