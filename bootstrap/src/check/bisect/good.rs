//! The good compiler: the one that the user names, else the last proven one, else stage 0, else
//! that of the last commit.

use std::fs;
use std::path::{self, Path, PathBuf};

use super::stages::Chain;
use crate::base::digest::Digest;
use crate::base::error::{Error, ErrorKind, IoContext, Result};
use crate::base::files;
use crate::base::ids::StageId;
use crate::base::scan::FileDigests;
use crate::build::Builder;
use crate::build::stage::Stage;
use crate::check::proof::must_settle_at_1;
use crate::config::search_path::find_program;
use crate::sys;

const PROVEN_FOLDER: &str = "proven";
/// A fixpoint can hold a miscompile that only a test finds, so the one before it is kept too.
const GENERATIONS: [&str; 2] = ["last", "earlier"];
const CHANGED_FILES: &str = "git diff --name-only HEAD -- . | wc -l";

pub struct Good {
    /// As in "the last proven compiler".
    pub name: String,
    pub form: Form,
    /// The first stage that it can build in the place of the chain's own compiler.
    pub first_stage: usize,
    is_chosen: bool,
}

pub enum Form {
    /// Files that are laid out as a stage.
    Stage(Box<Stage>),
    /// A program that runs where it is installed.
    Program(PathBuf, Digest),
}

impl Good {
    pub fn is_stage0(&self) -> bool {
        self.first_stage == 2
    }
}

/// Keeps a copy of the proven stage, as the good compiler for the day when the sources break.
pub fn keep(builder: &Builder, proven: &Stage) -> Result<()> {
    let [last, earlier] = kept_folders(builder);
    let (stamp, digest) = (last.with_extension("digest"), proven.digest.to_string());
    if last.exists() && fs::read_to_string(&stamp).is_ok_and(|kept| kept == digest) {
        return Ok(());
    }
    let draft = last.with_extension("new");
    builder.write_tree(&proven.files, &draft)?;
    if last.exists() {
        files::remove(&earlier)?;
        fs::rename(&last, &earlier).cannot("write", &earlier)?;
    }
    fs::rename(&draft, &last).cannot("write", &last)?;
    files::replace(&stamp, digest.as_bytes())
}

fn kept_folders(builder: &Builder) -> [PathBuf; 2] {
    GENERATIONS.map(|name| {
        builder
            .project
            .state_folder()
            .join(PROVEN_FOLDER)
            .join(name)
    })
}

/// Read before the chain is built, which may write over the folder that `given` names.
pub fn candidates(builder: &Builder, given: Option<&Path>) -> Result<Vec<Good>> {
    let good = |name: String, form| Good {
        name,
        form,
        first_stage: 1,
        is_chosen: given.is_some(),
    };
    if let Some(given) = given {
        let (name, form) = chosen(builder, given)?;
        return Ok(vec![good(name, form)]);
    }
    // A kept stage is of no use once the manifest's `compiler` has changed.
    let kept = kept_folders(builder).map(|folder| adopt(builder, &folder).ok());
    let proven = |form| good("the last proven compiler".to_owned(), form);
    Ok(kept.into_iter().flatten().map(proven).collect())
}

/// Those to try on this chain, best first.
pub fn usable(builder: &Builder, mut candidates: Vec<Good>, chain: &Chain) -> Vec<Good> {
    if candidates.iter().any(|good| good.is_chosen) {
        return candidates;
    }
    candidates.retain(|good| !is_suspect(good, chain));
    candidates.truncate(1);
    // A stage 0 from this same source has the source's bugs.
    if let [stage0, _, ..] = chain.stages.as_slice()
        && !must_settle_at_1(builder)
    {
        candidates.push(Good {
            name: "stage 0".to_owned(),
            form: Form::Stage(Box::new(stage0.clone())),
            first_stage: 2,
            is_chosen: false,
        });
    }
    candidates
}

fn is_suspect(good: &Good, chain: &Chain) -> bool {
    let own = chain.stages.get(2).map(|stage| stage.digest);
    matches!(&good.form, Form::Stage(stage) if Some(stage.digest) == own)
}

/// The last resort, since it costs a bootstrap: the sources as they were before their edits.
pub fn last_commit(builder: &Builder, chain: &Chain) -> Result<Option<Good>> {
    let changed = builder.tools.shell.ask(CHANGED_FILES, &[])?;
    if !changed.is_ok_and(|count| count.trim() != "0") {
        return Ok(None);
    }
    let (name, form) = match of_revision(builder, "HEAD") {
        Err(error) if error.kind != ErrorKind::Interrupted => {
            builder.reporter.note(error.message);
            return Ok(None);
        }
        other => other?,
    };
    let good = Good {
        name,
        form,
        first_stage: 1,
        is_chosen: false,
    };
    Ok(Some(good).filter(|good| !is_suspect(good, chain)))
}

fn of_revision(builder: &Builder, name: &str) -> Result<(String, Form)> {
    let folder = kept_folders(builder)[0].with_file_name("revision");
    builder.write_tree(&builder.prove_revision("good", name)?.files, &folder)?;
    Ok((format!("the compiler of {name}"), adopt(builder, &folder)?))
}

pub const HOW_TO_NAME: &str =
    "name an earlier compiler or git revision that works: bootlace bisect --good PATH";

pub fn missing() -> Error {
    Error::usage("there is no good compiler to hold against stage 0: none was proven here")
        .help(HOW_TO_NAME)
}

fn chosen(builder: &Builder, given: &Path) -> Result<(String, Form)> {
    let name = given.display().to_string();
    let on_path = || {
        let name = given.to_str().filter(|name| !name.contains('/'));
        name.and_then(find_program)
    };
    let found = path::absolute(given).ok().filter(|path| path.exists());
    let refuse = |why: &str| {
        Error::usage(format!("the good compiler {name} {why}"))
            .help("give a compiler, the folder of a whole stage, or a git revision")
    };
    let path = match found.or_else(on_path) {
        Some(path) => path,
        None if builder.has_revision(&name) => return of_revision(builder, &name),
        None => return Err(refuse("does not exist")),
    };
    if let Some(folder) = stage_folder(builder, &path) {
        let compiler = builder.project.manifest.compiler.get_ref();
        return match folder.join(compiler).exists() {
            true => Ok((name, adopt(builder, folder)?)),
            false => Err(refuse(&format!("is a folder without `{compiler}`"))),
        };
    }
    if !sys::files::may_execute(&path) {
        return Err(refuse("is not executable"));
    }
    let digest = fs::metadata(&path)
        .and_then(|metadata| builder.hashes.digest(&path, &metadata))
        .cannot("read", &path)?;
    Ok((name, Form::Program(path, digest)))
}

/// A compiler in one of Bootlace's own stage folders stands for that folder.
fn stage_folder<'a>(builder: &Builder, path: &'a Path) -> Option<&'a Path> {
    if path.is_dir() {
        return Some(path);
    }
    let compiler = builder.project.manifest.compiler.get_ref();
    let state = builder.project.state_folder();
    let is_ours = |folder: &&Path| folder.iter().any(|name| Some(name) == state.file_name());
    path.ancestors()
        .find(|folder| folder.join(compiler) == path)
        .filter(is_ours)
}

fn adopt(builder: &Builder, folder: &Path) -> Result<Form> {
    let stage = builder.adopt(StageId::Number(0), folder)?;
    builder.store_files(&stage.files, folder)?;
    Ok(Form::Stage(Box::new(stage)))
}
