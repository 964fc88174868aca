//! Feeds the compilers damaged programs. Each must be refused with an error at a place, or become
//! IR that LLVM accepts; and `lace0` and `lacec` must make the same choice.

mod damage;
mod originals;

use std::fs;
use std::ops::Range;
use std::path::{Path, PathBuf};
use std::process::Command;

use anyhow::{Result, bail, ensure};
use fastrand::Rng;
use xtask::suite::process;

use crate::campaign::Findings;
use crate::generator;
use crate::tools::Tools;

pub const BATCH: u64 = 250;

pub fn lace_trial(tools: &Tools, seeds: Range<u64>, folder: &Path) -> Result<Findings> {
    let originals = originals::Lace::read(&tools.workspace.root)?;
    let library = tools.workspace.root.join("fuzz/library");
    fs::write(folder.join("common.lace"), generator::COMMON)?;
    try_each(tools, seeds, |seed| {
        let mut random = Rng::with_seed(seed);
        let (original, donor) = (originals.pick(&mut random), originals.small(&mut random));
        let path = folder.join(format!("seed_{seed}.lace"));
        fs::write(
            &path,
            damage::mutant(&original, donor, &damage::LACE, &mut random),
        )?;
        Ok((
            vec![
                tools.lace0.emit(&path, &library),
                tools.lacec.emit(&path, &library),
            ],
            path,
        ))
    })
}

pub fn phy_trial(tools: &Tools, seeds: Range<u64>, folder: &Path) -> Result<Findings> {
    let originals = originals::phy(&tools.workspace.root)?;
    try_each(tools, seeds, |seed| {
        let mut random = Rng::with_seed(seed);
        let [original, donor] = [(); 2].map(|()| &originals[random.usize(..originals.len())]);
        let level = if random.u8(..20) == 0 {
            &donor.level
        } else {
            &original.level
        };
        let path = folder.join(format!("seed_{seed}.{level}"));
        fs::write(
            &path,
            damage::mutant(&original.text, &donor.text, &damage::PHY, &mut random),
        )?;
        let mut command = tools.lacec.emit(&path, &tools.workspace.root);
        command.args(["--runner", "--source", level]);
        Ok((vec![command], path))
    })
}

/// `prepare` writes a seed's mutant, and gives the commands that compile it, and its path.
fn try_each(
    tools: &Tools,
    seeds: Range<u64>,
    prepare: impl Fn(u64) -> Result<(Vec<Command>, PathBuf)>,
) -> Result<Findings> {
    let mut findings = Findings::default();
    let mut emitted = Vec::new();
    for seed in seeds {
        let (commands, path) = prepare(seed)?;
        match compile_with_all(commands, &path) {
            Ok(files) => {
                findings.count(if files.is_empty() {
                    "refused"
                } else {
                    "accepted"
                });
                emitted.extend(files);
            }
            Err(fault) => {
                findings.count("faulty");
                findings.fault(&path, fault);
            }
        }
    }
    // Starting LLVM costs more than reading a file, so it is given all of them first.
    let verify =
        |files: &[PathBuf]| process::succeed(tools.llvm().arg("-fsyntax-only").args(files));
    if !emitted.is_empty() && verify(&emitted).is_err() {
        let count = findings.faults.len();
        for file in emitted.chunks(1) {
            verify(file).unwrap_or_else(|fault| findings.fault(&file[0], fault));
        }
        ensure!(
            findings.faults.len() > count,
            "LLVM failed on a batch of files, but on none alone"
        );
    }
    Ok(findings)
}

/// Gives the files of IR, or none if every compiler refuses.
fn compile_with_all(commands: Vec<Command>, source: &Path) -> Result<Vec<PathBuf>> {
    let (mut files, mut refusal) = (Vec::new(), None);
    for (index, mut command) in commands.into_iter().enumerate() {
        let ir = source.with_extension(format!("{index}.ll"));
        let finished = process::run(command.arg("-o").arg(&ir), "")?;
        let name = Path::new(command.get_program())
            .file_name()
            .unwrap_or_default()
            .display();
        // Excerpts are indented.
        let mut reports = finished
            .stderr
            .lines()
            .filter(|line| !line.starts_with(' '));
        let first_line = reports
            .find(|line| !is_placed(line, ": warning: "))
            .unwrap_or_default();
        match finished.status.code() {
            Some(0) if first_line.is_empty() => files.push(ir),
            Some(1) if is_placed(first_line, ": error: ") && !ir.exists() => {
                refusal = Some(format!("{name}: {first_line}"))
            }
            _ => bail!("{name} ended with {}: {}", finished.status, finished.stderr),
        }
    }
    match refusal {
        Some(refusal) if !files.is_empty() => bail!("only one compiler refuses it; {refusal}"),
        _ => Ok(files),
    }
}

fn is_placed(line: &str, severity: &str) -> bool {
    line.split_once(severity).is_some_and(|(place, _)| {
        place
            .rsplitn(3, ':')
            .take(2)
            .all(|number| number.parse::<u32>().is_ok())
    })
}
