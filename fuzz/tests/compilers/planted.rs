//! Plants one miscompilation at a time in `lacec`'s source. Random programs must show each.

use std::fs;
use std::path::{Path, PathBuf};

use lace_fuzz::campaign::Findings;
use lace_fuzz::programs::Batch;
use lace_fuzz::tools::Compiler;
use walkdir::WalkDir;
use xtask::source_copy::SourceCopy;
use xtask::suite::process::succeed;

use crate::TOOLS;

const BATCH: u64 = 25;
const BATCHES: u64 = 20;

const PLANTS: &str = include_str!("plants.lace");

#[test]
#[ignore = "builds lacec ten times"]
fn random_programs_catch_ten_planted_miscompilations() {
    let folder = TOOLS.scratch().unwrap();
    let source = SourceCopy::new(&TOOLS.workspace, folder.path()).unwrap();
    let plants: Vec<&str> = PLANTS.split("\n\n/// ").skip(1).collect();
    assert_eq!(plants.len(), 10);
    let mut missed = Vec::new();
    for plant in plants {
        let (effect, procedure) = plant.split_once('\n').unwrap();
        let (file, original) = replace_procedure(&source.root.join("compiler/src"), procedure);
        let compiler = Compiler {
            name: "planted",
            program: build(&source.root),
        };
        fs::write(file, original).unwrap();
        match (0..BATCHES).find_map(|batch| first_fault(&compiler, batch * BATCH)) {
            Some(fault) => println!("{effect}: {fault}"),
            None => missed.push(effect),
        }
    }
    assert!(missed.is_empty(), "no program shows that {missed:?}");
}

/// Puts the method `wrong` beside the one of its name, which becomes `right_NAME`. Only that name is
/// looked for, so the method can be rewritten or moved. Gives its file, and what the file held.
fn replace_procedure(folder: &Path, wrong: &str) -> (PathBuf, String) {
    let heading = &wrong[wrong.find("fn ").unwrap()..=wrong.find('(').unwrap()];
    // The front end for phy has procedures of the same names.
    let walk = WalkDir::new(folder).into_iter();
    let files = walk
        .filter_entry(|entry| entry.file_name() != "phy")
        .map(Result::unwrap);
    let mut declaring: Vec<(PathBuf, String)> = files
        .filter(|entry| entry.file_type().is_file())
        .map(|entry| {
            (
                entry.path().to_owned(),
                fs::read_to_string(entry.path()).unwrap(),
            )
        })
        .filter(|(_, text)| text.contains(heading))
        .collect();
    assert_eq!(declaring.len(), 1, "one file must declare `{heading}`");
    let (file, original) = declaring.remove(0);
    let renamed = original.replace(heading, &heading.replace('.', ".right_"));
    fs::write(&file, format!("{renamed}\n{wrong}\n")).unwrap();
    (file, original)
}

/// Sends only the units that have changed through LLVM.
fn build(root: &Path) -> PathBuf {
    let (units, program) = (root.join("units"), root.join("lacec"));
    succeed(
        TOOLS
            .lacec
            .emit(&root.join("compiler/src/main.lace"), root)
            .arg("--units")
            .arg(&units),
    )
    .unwrap();
    let mut linker = TOOLS.linker(&program);
    for entry in fs::read_dir(units).unwrap() {
        let unit = entry.unwrap().path();
        let compiled = root.join(unit.file_name().unwrap());
        let object = compiled.with_extension("o");
        let is_stale = fs::read(&compiled).ok() != fs::read(&unit).ok();
        fs::rename(unit, &compiled).unwrap();
        if is_stale {
            succeed(TOOLS.llvm().arg("-c").arg(compiled).arg("-o").arg(&object)).unwrap();
        }
        linker.arg(object);
    }
    succeed(&mut linker).unwrap();
    program
}

/// Only a wrong run counts: the programs must build.
fn first_fault(compiler: &Compiler, first_seed: u64) -> Option<String> {
    let folder = TOOLS.scratch().unwrap();
    let batch = Batch::write(first_seed..first_seed + BATCH, folder.path()).unwrap();
    let mut findings = Findings::default();
    batch.judge(
        &batch.build(&TOOLS, compiler, "-O0").unwrap(),
        &mut findings,
    );
    findings.faults.into_iter().next()
}
