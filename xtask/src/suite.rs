//! `cargo xtask suite`: runs single-file Lace programs against the expectations written in them.

mod bless;
mod build;
mod case;
mod diagnostics;
mod directive;
mod expectations;
mod pattern;
pub mod process;
mod request;

use std::collections::BTreeSet;
use std::path::{Path, PathBuf};
use std::process::ExitCode;
use std::sync::Mutex;
use std::thread;

use anyhow::{Result, ensure};
use lace_llvm::Target;
use walkdir::WalkDir;

use self::case::{Compiler, Outcome, Setup};
pub use self::request::Request;
use crate::platform::Platform;
use crate::tally::Tally;
use crate::workspace::Workspace;

const FOLDERS: &[&str] = &["compiler/tests", "stdlib/tests"];

pub fn run(flags: lexopt::Parser) -> Result<ExitCode> {
    match Request::parse(flags)? {
        Some(request) => Ok(run_with(&Workspace::prepare()?, request)?.conclude()),
        None => Ok(crate::show_help(request::USAGE)),
    }
}

pub fn run_with(workspace: &Workspace, request: Request) -> Result<Tally> {
    let files = discover(workspace, &request.filters)?;
    let target = request.target.map_or_else(Target::host, Ok)?;
    let Some(platform) = Platform::open(workspace, target)? else {
        return Ok(Tally {
            skipped: files.len(),
            ..Tally::default()
        });
    };
    let setup = Setup {
        workspace,
        platform,
        compilers: compilers(workspace, &request, target)?,
        levels: if request.levels.is_empty() {
            vec![0, 2]
        } else {
            request.levels
        },
        llvm_identity: build::llvm_identity(&workspace.llvm())?,
        bless: request.bless,
    };
    let names: Vec<&str> = setup
        .compilers
        .iter()
        .map(|compiler| &*compiler.name)
        .collect();
    println!(
        "suite: {} files, with {}, for {target}",
        files.len(),
        names.join(" and ")
    );

    let jobs = request
        .jobs
        .map_or_else(thread::available_parallelism, Ok)?;
    let (queue, tally) = (Mutex::new(files.iter()), Mutex::new(Tally::default()));
    let next = || queue.lock().unwrap().next();
    thread::scope(|scope| {
        for _ in 0..jobs.get() {
            scope.spawn(|| {
                while let Some(file) = next() {
                    let counted = report(file, case::run(&setup, file));
                    *tally.lock().unwrap() += counted;
                }
            });
        }
    });
    Ok(tally.into_inner()?)
}

fn report(file: &Path, outcome: Result<Outcome>) -> Tally {
    match outcome {
        Ok(Outcome::Passed) => Tally::of_one(true),
        Ok(Outcome::Blessed) => {
            println!("rewrote {}", file.display());
            Tally::of_one(true)
        }
        Ok(Outcome::LacksTool) => Tally {
            skipped: 1,
            ..Tally::default()
        },
        Ok(Outcome::DoesNotApply) => Tally::default(),
        Err(error) => {
            let reason = format!("{error:#}").trim_end().replace('\n', "\n    ");
            println!("FAILED {}: {reason}\n", file.display());
            Tally::of_one(false)
        }
    }
}

/// The test files, relative to the checkout where they lie in it.
fn discover(workspace: &Workspace, filters: &[String]) -> Result<BTreeSet<PathBuf>> {
    let suite = programs_in(
        workspace,
        FOLDERS.iter().map(|folder| workspace.root.join(folder)),
    )?;
    if filters.is_empty() {
        return Ok(suite);
    }
    let mut files = BTreeSet::new();
    for filter in filters {
        let is_path = filter.contains('/') || filter.ends_with(".lace");
        let found = match Path::new(filter).canonicalize() {
            Ok(path) if is_path => programs_in(workspace, [path])?,
            _ => suite
                .iter()
                .filter(|file| file.to_string_lossy().contains(filter))
                .cloned()
                .collect(),
        };
        ensure!(!found.is_empty(), "no test matches `{filter}`");
        files.extend(found);
    }
    Ok(files)
}

fn programs_in(
    workspace: &Workspace,
    roots: impl IntoIterator<Item = PathBuf>,
) -> Result<BTreeSet<PathBuf>> {
    let mut files = BTreeSet::new();
    for entry in roots
        .into_iter()
        .filter(|root| root.exists())
        .flat_map(WalkDir::new)
    {
        let path = entry?.into_path();
        if path
            .extension()
            .is_some_and(|extension| extension == "lace")
        {
            files.insert(
                path.strip_prefix(&workspace.root)
                    .unwrap_or(&path)
                    .to_owned(),
            );
        }
    }
    Ok(files)
}

fn compilers(workspace: &Workspace, request: &Request, target: Target) -> Result<Vec<Compiler>> {
    let native = target == Target::host()?;
    let defaults: &[&str] = if native {
        &["lace0", "stage2"]
    } else {
        &["stage2"]
    };
    let mut names: Vec<&str> = request.compilers.iter().map(String::as_str).collect();
    if names.is_empty() {
        names.extend(defaults);
    }
    let find = |name: &str| {
        let program = match name {
            "lace0" => workspace.tools.join(name),
            "stage2" => workspace.bootstrap()?,
            "stage1" | "stage3" => workspace.stage_compiler(name),
            _ => std::path::absolute(name)?,
        };
        ensure!(
            program.is_file(),
            "there is no compiler at {}",
            program.display()
        );
        let compiler = Compiler::new(name, program);
        ensure!(
            native || !compiler.is_lace0,
            "lace0 compiles for this machine only"
        );
        Ok(compiler)
    };
    names.into_iter().map(find).collect()
}
