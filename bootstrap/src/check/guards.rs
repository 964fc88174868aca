//! Refuses stages that would be equal for the wrong reason.

use std::fs::File;
use std::io::Read;
use std::path::Path;
use std::sync::Arc;

use super::audit::{not_compared, take_accepted};
use super::lineage;
use super::proof::{LAST_STAGE, compare_normalised};
use crate::base::caveat::Lineage;
use crate::base::error::{Error, ErrorKind, Result};
use crate::base::ids::StageId;
use crate::base::text::some_of;
use crate::build::Builder;
use crate::build::stage::{Cache, Finished, Stage, StagePlan};
use crate::config::project::Project;
use crate::exec::action::Area;

/// Gives `stage` its lineage, unless that shows that it would prove nothing.
pub fn check(builder: &Builder, plan: &StagePlan, stage: &mut Stage) -> Result<()> {
    let manifest = &builder.project.manifest;
    let (Some(first_step), Some(prev)) = (manifest.steps_of(&plan.id).first(), plan.prev) else {
        return Ok(());
    };
    let mut actions = stage.actions.iter();
    let is_watched = actions.all(|finished| finished.result.watched.is_some());
    let found = match is_watched {
        true => {
            lineage::of(builder, plan, stage, prev).and_then(|found| match found.is_only_opened {
                true => {
                    check_compiler_is_needed(builder, plan, stage.actions.iter()).map(|()| found)
                }
                false => Ok(found),
            })
        }
        false => check_compiler_ran(builder, plan, stage, prev).map(|()| Lineage::default()),
    };
    // Of two refusals, this one says more.
    check_compiler_is_new(builder, stage, is_watched && found.is_ok())?;
    stage.lineage = Arc::new(found.map_err(|error| match error.kind {
        ErrorKind::Usage => manifest.blame(first_step)(error),
        _ => error,
    })?);
    check_loaded_is_compared(builder, prev, stage)
}

/// All that can be asked of a stage that was not watched throughout.
fn check_compiler_ran(
    builder: &Builder,
    plan: &StagePlan,
    stage: &Stage,
    prev: &Stage,
) -> Result<()> {
    if lineage::has_run_compiler(builder, stage, prev)? {
        return Ok(());
    }
    let unwatched = stage
        .actions
        .iter()
        .filter(|finished| finished.result.watched.is_none());
    check_compiler_is_needed(builder, plan, unwatched)
}

/// One of `actions` must notice when `$compiler` is taken away.
fn check_compiler_is_needed<'a>(
    builder: &Builder,
    plan: &StagePlan,
    actions: impl Iterator<Item = &'a Finished>,
) -> Result<()> {
    for finished in actions {
        if finished.result.ran_compiler == Some(true) || trips_probe(builder, finished, plan)? {
            return Ok(());
        }
    }
    Err(lineage::never_ran(&plan.id))
}

/// Equal launchers say nothing of the images behind them.
fn check_loaded_is_compared(builder: &Builder, prev: &Stage, stage: &Stage) -> Result<()> {
    let manifest = &builder.project.manifest;
    let (Some(list), StageId::Number(LAST_STAGE)) = (&manifest.compare, &stage.id) else {
        return Ok(());
    };
    let mut concerns = not_compared(manifest, prev, stage)?;
    take_accepted(manifest, &mut concerns)?;
    // Stages that differ anyway get a diagnosis instead.
    if concerns.is_empty() || !compare_normalised(builder, prev, stage)?.is_empty() {
        return Ok(());
    }
    let files = some_of(concerns.iter().map(|concern| &concern.file));
    let error = Error::usage(format!(
        "`compare` leaves out {files}, which the compiler loads and which differs between stages 2 and 3"
    ));
    Err(manifest.blame(list)(error.help(
        "add it to `compare`; if it cannot change what the compiler does, list it under [[accept]]",
    )))
}

fn trips_probe(builder: &Builder, finished: &Finished, plan: &StagePlan) -> Result<bool> {
    let has_run = builder.probe(finished, &plan.environment)?;
    // A result that was kept out of the store stays out.
    if has_run
        && plan.cache != Cache::Off
        && builder
            .store
            .find(&finished.key, &mut |stored| {
                stored.written == finished.result.written
            })
            .is_some()
    {
        let mut result = finished.result.clone();
        result.ran_compiler = Some(true);
        builder.store.record(finished.key, &result)?;
    }
    Ok(has_run)
}

/// `make` takes a compiler left in the source tree for finished work, and every stage is that file.
/// If the stage `has_lineage`, a script among the sources is a launcher for what `$compiler` wrote.
fn check_compiler_is_new(builder: &Builder, stage: &Stage, has_lineage: bool) -> Result<()> {
    let Some(compiler) = stage.compiler_entry() else {
        return Ok(());
    };
    let was_seen = |path: &str| {
        stage
            .actions
            .iter()
            .any(|finished| finished.action.input_at(Area::Sources, path).is_some())
    };
    let is_product = |path: &str| match has_lineage {
        true => !is_script(&builder.project.root.join(path)),
        false => is_built_program(&builder.project, path, &stage.compiler),
    };
    let mut copies = builder
        .sources
        .iter()
        .filter(|(_, entry)| *entry == compiler);
    let Some((path, _)) = copies.find(|(path, _)| was_seen(path) && is_product(path)) else {
        return Ok(());
    };
    let manifest = &builder.project.manifest;
    let error = Error::usage(format!("the compiler that {} left is the source file `{path}`, so it proves nothing", stage.id))
        .help(format!(
            "if that is an old build or the seed, leave it out with \"!{path}\" in `sources` or `inputs`; \
             if it is a launcher script, take away its executable bit and `install` it"
        ));
    Err(manifest.blame(&manifest.compiler)(error))
}

/// Whether the source file `path`, which has a program's bytes, was built rather than written.
/// A script not named like `compiler` may well be the compiler's source, and compile to itself.
pub fn is_built_program(project: &Project, path: &str, compiler: &str) -> bool {
    Path::new(path).file_name() == Path::new(compiler).file_name()
        || !is_script(&project.root.join(path))
}

fn is_script(path: &Path) -> bool {
    let mut start = [0; 2];
    File::open(path)
        .and_then(|mut file| file.read_exact(&mut start))
        .is_ok()
        && start == *b"#!"
}
