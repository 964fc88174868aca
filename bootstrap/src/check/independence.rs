//! A rebuild that owes nothing to the programs that it is meant to check.

use std::path::Path;

use super::audit::audit;
use super::chain::{rebuild, rebuild_after};
use super::guards::is_built_program;
use crate::base::digest::Digest;
use crate::base::error::{Error, ErrorKind, Result};
use crate::base::ids::StageId;
use crate::base::tree::{Entry, Tree};
use crate::build::Builder;
use crate::build::stage::Stage;
use crate::check::evidence;
use crate::check::proof::Proof;
use crate::check::proof::byte_differences_of;
use crate::check::verify::COMMAND;

const MISSING_SEED: &str = "/nonexistent/seed";

/// Builds stages 0 to 3 from nothing, in `.bootlace/verify/`. It refuses a seed, a tool or a
/// stage 0 that is one of `suspects`, the programs in `file`.
pub fn rebuild_independently(builder: &Builder, file: &Path, suspects: &[Digest]) -> Result<Proof> {
    if !builder.options.no_cache {
        return Err(Error::usage(
            "verifying needs a session that was opened with `no_cache`",
        ));
    }
    builder.options.refuse_remote("verifying")?;
    refuse_evidence(builder, file)?;
    evidence::discard(&builder.project, COMMAND)?;
    let refuse = |what: String| {
        let message = format!("{} cannot vouch for itself: {what}", file.display());
        let mut help = "start from an independent compiler, with `--stage0`".to_owned();
        if builder.checked_in_seed()?.is_some() {
            help +=
                "; `bootlace promote --check` says whether a checked-in seed rebuilds to itself";
        }
        Err(Error::usage(message).help(help))
    };
    if let Some(what) = suspect_input(builder, suspects)? {
        return refuse(what);
    }
    let stages = rebuild(builder, COMMAND, 0, &builder.environment)?;
    if let Some(path) = suspect_in_stage0(builder, &stages[0], suspects) {
        return refuse(format!("stage 0 has the same `{path}`"));
    }
    check_seed_matters(builder, &stages[0])?;

    let stages = rebuild_after(builder, stages, COMMAND, 3, &builder.environment)?;
    // A makefile can name the suspect by its path, or find it on `PATH`.
    let used = builder.outside_files(&Vec::from_iter(&stages));
    let built = stages[2].compiler_entry().and_then(Entry::digest);
    let is_suspect = |digest: &Digest| Some(*digest) == built && suspects.contains(digest);
    if let Some((path, _)) = used.iter().find(|(_, digest)| is_suspect(digest)) {
        return refuse(format!("the build used {path}, which is the same"));
    }
    let (left, differences) = byte_differences_of(builder, &stages)?;
    Ok(Proof {
        audit: audit(builder, &stages)?,
        left,
        stages,
        differences,
        equivalent: Vec::new(),
    })
}

/// Says which seed, tool or source is a suspect, before any of them has run.
fn suspect_input(builder: &Builder, suspects: &[Digest]) -> Result<Option<String>> {
    let options = &builder.options;
    // The seed is looked at on its own first, since finding the tools may run some of them.
    let seed = &builder.tools.variables(&StageId::Number(0))?["seed"];
    if !seed.is_empty() && suspects.contains(&builder.tools.find_named_tool(seed)?.digest) {
        return Ok(Some(format!("it is the same as the seed, {seed}")));
    }
    if let Some(seed) = builder.seed_taken_on_trust()?
        && let Some((path, _)) = among(&seed.files, suspects).next()
    {
        return Ok(Some(format!("{} has the same `{path}`", seed.chain[0])));
    }
    if !options.replaces_seed()
        && let Some((path, _)) = checked_in(builder, suspects).next()
    {
        return Ok(Some(format!("it is the same as the source file `{path}`")));
    }
    for number in u32::from(options.stage0.is_some())..=3 {
        let tools = builder.tools.of_steps(&StageId::Number(number))?.concat();
        if let Some(tool) = tools.iter().find(|tool| suspects.contains(&tool.digest)) {
            return Ok(Some(format!("it is the same as the tool `{}`", tool.name)));
        }
    }
    Ok(None)
}

/// The suspects that lie among the sources, as a checked-in seed does.
fn checked_in<'a>(
    builder: &'a Builder,
    suspects: &'a [Digest],
) -> impl Iterator<Item = (&'a str, Digest)> {
    let compiler = builder.project.manifest.compiler.get_ref();
    among(&builder.sources, suspects)
        .filter(|(path, _)| is_built_program(&builder.project, path, compiler))
}

/// An honest seed may build the very same program, so only a copied one counts.
fn suspect_in_stage0<'a>(
    builder: &Builder,
    stage0: &'a Stage,
    suspects: &[Digest],
) -> Option<&'a str> {
    let copied: Vec<Digest> = match builder.options.stage0 {
        Some(_) => suspects.to_vec(),
        None => checked_in(builder, suspects)
            .map(|(_, digest)| digest)
            .collect(),
    };
    among(&stage0.files, &copied).map(|(path, _)| path).next()
}

/// A `configure` that ignores the given seed would leave the work to the usual compiler, and the
/// result would look independent of it. So stage 0 must fail or change when the seed is missing.
fn check_seed_matters(builder: &Builder, stage0: &Stage) -> Result<()> {
    // Without steps, stage 0 is the seed.
    let Some(seed) = builder
        .options
        .seed
        .as_ref()
        .filter(|_| !stage0.actions.is_empty())
    else {
        return Ok(());
    };
    builder
        .reporter
        .note("checking that stage 0 needs the seed: without it, a step should fail");
    let mut environment = builder.environment.clone();
    let missing = ("seed".to_owned(), MISSING_SEED.to_owned());
    environment.overrides.extend([missing]);
    for finished in &stage0.actions {
        match builder.rerun(finished, &environment) {
            Ok(again) if again.written.digest() == finished.result.written.digest() => {}
            Err(error) if error.kind != ErrorKind::Step => return Err(error),
            _ => return Ok(()),
        }
    }
    let message = format!("stage 0 is the same without the seed {}", seed.display());
    Err(Error::usage(message).help(
        r#"make [[stage0]] build with "$seed"; a `configure` that ignores CC may take --cc="$seed""#,
    ))
}

fn among<'a>(files: &'a Tree, digests: &[Digest]) -> impl Iterator<Item = (&'a str, Digest)> {
    let files = files.iter();
    let files = files.filter_map(|(path, entry)| Some((path.as_str(), entry.digest()?)));
    files.filter(|(_, digest)| digests.contains(digest))
}

/// The files that the last `verify` kept make way for this one's, and `file` may be the only copy.
pub fn refuse_evidence(builder: &Builder, file: &Path) -> Result<()> {
    let kept = evidence::folder(&builder.project, COMMAND).canonicalize();
    let (Ok(kept), Ok(place)) = (kept, file.canonicalize()) else {
        return Ok(());
    };
    if !place.starts_with(kept) {
        return Ok(());
    }
    let message = format!(
        "{} lies in the folder that `verify` empties",
        file.display()
    );
    Err(Error::usage(message).help("copy it elsewhere, and verify the copy"))
}
