//! Refuses stages that would be equal for the wrong reason.

use std::fs::File;
use std::io::Read;
use std::path::Path;

use crate::base::error::{Error, ErrorKind, Result};
use crate::build::Builder;
use crate::build::stage::{Cache, Finished, Stage, StagePlan};
use crate::config::project::Project;
use crate::exec::action::Area;

pub fn check(builder: &Builder, plan: &StagePlan, stage: &Stage) -> Result<()> {
    let manifest = &builder.project.manifest;
    let Some(first_step) = manifest.steps_of(&plan.id).first() else {
        return Ok(());
    };
    check_compiler_ran(builder, stage, plan).map_err(|error| match error.kind {
        ErrorKind::Usage => manifest.blame(first_step)(error),
        _ => error,
    })?;
    check_compiler_is_new(builder, stage)
}

/// A `configure` that ignores the compiler lets the seed build two identical stages.
fn check_compiler_ran(builder: &Builder, stage: &Stage, plan: &StagePlan) -> Result<()> {
    for finished in &stage.actions {
        let has_run = match (
            builder.trace_of(&finished.result)?,
            &finished.action.command.compiler,
        ) {
            (Some(trace), Some(compiler)) => {
                let mut processes = trace.processes.iter();
                processes.any(|process| compiler.is_run_by(&trace, process))
            }
            _ => {
                finished.result.ran_compiler == Some(true) || trips_probe(builder, finished, plan)?
            }
        };
        if has_run {
            return Ok(());
        }
    }
    Err(Error::usage(format!("{} succeeded without running $compiler, so it proves nothing", stage.id))
        .help(r#"make the build run "$compiler" itself; a `configure` that ignores CC may take --cc="$compiler""#))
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
fn check_compiler_is_new(builder: &Builder, stage: &Stage) -> Result<()> {
    let Some(compiler) = stage.compiler_entry() else {
        return Ok(());
    };
    let was_seen = |path: &str| {
        stage
            .actions
            .iter()
            .any(|finished| finished.action.input_at(Area::Sources, path).is_some())
    };
    let is_product = |path: &str| is_built_program(&builder.project, path, &stage.compiler);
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
