//! How fast the programs that `lacec` builds are.

use std::fs;
use std::path::{Path, PathBuf};

use anyhow::{Context, Result, ensure};
use xshell::cmd;

use super::harness::{Bench, Contender, Measurement, report_time};
use crate::platform::available;

const PROGRAMS: [&str; 6] = [
    "hash_map",
    "sorting",
    "parsing",
    "n_body",
    "trees",
    "interpreter",
];

/// What skully's programs do most.
const PHY_PROGRAMS: [&str; 4] = ["copies", "blit", "checked_calls", "heap"];

/// The same LLVM as the embedded one, so that only the languages differ.
const CLANG: &str = "clang-22";

pub fn against_c(bench: &Bench) -> Result<()> {
    if !available(CLANG)? {
        return Ok(());
    }
    let mut results = Vec::new();
    for name in PROGRAMS {
        let source = benchmark(bench, &format!("programs/{name}.lace"));
        let [lace, c] = measure_twins(bench, &source, &source.with_extension("c"), &[])?;
        report_time(&format!("`{name}` in Lace, against C"), lace, c, Some(1.5));
        results.push([lace, c]);
    }
    let [lace, c] = [0, 1].map(|side| geometric_mean(results.iter().map(|pair| pair[side])));
    report_time("the geometric mean of the six", lace, c, Some(1.15));
    Ok(())
}

pub fn phy_against_c(bench: &Bench) -> Result<()> {
    if !available(CLANG)? {
        return Ok(());
    }
    for name in PHY_PROGRAMS {
        let source = benchmark(bench, &format!("phy/{name}.l25"));
        let (twin, cut) = (source.with_extension("c"), bench.folder.join("cut.l25"));
        fs::write(&cut, cut_before_entry(&fs::read_to_string(&source)?)?)?;
        for (file, form) in [(&source, "L25"), (&cut, "a large L25 module")] {
            let [phy, c] = measure_twins(bench, file, &twin, &["--source=L25", "--runner"])?;
            let what = format!("`{name}` in {form}, against C");
            report_time(&what, phy, c, Some(1.15));
        }
    }
    Ok(())
}

/// Adds so long a procedure that the entry goes through LLVM apart from what it calls.
fn cut_before_entry(module: &str) -> Result<String> {
    let body = module.trim_end().strip_suffix(')').context("no module")?;
    let (before, entry) = body.split_at(body.rfind("(ProcDef ").context("no entry")?);
    let index = before.matches("(ProcDef ").count();
    let stores = "(Store (Int 8) (IntVal 8) (IntVal 1))".repeat(20_000);
    let long = format!("(ProcDef (Type 0) (Params) (Locals) (Stmts {stores} (Return (Nil))))");
    let export = format!("(List (Export \"long\" (Proc {index})))");
    Ok(format!("{before}{long}{entry}{export})"))
}

fn benchmark(bench: &Bench, file: &str) -> PathBuf {
    bench.workspace.root.join("xtask/benchmarks").join(file)
}

fn measure_twins(
    bench: &Bench,
    source: &Path,
    twin: &Path,
    flags: &[&str],
) -> Result<[Measurement; 2]> {
    let lacec = bench.workspace.bootstrap()?;
    let shell = bench.workspace.shell()?;
    let [ours, in_c] = ["ours", "in-c"].map(|name| bench.folder.join(name));
    cmd!(shell, "{lacec} build -O2 {flags...} {source} -o {ours}").read()?;
    // As in Lace, `sqrt` sets no `errno`, and no multiplication is fused with an addition.
    let c_flags = ["-O2", "-fno-math-errno", "-ffp-contract=off"];
    cmd!(shell, "{CLANG} {c_flags...} {twin} -o {in_c}").read()?;
    let commands = [cmd!(shell, "{ours}"), cmd!(shell, "{in_c}")];
    ensure!(
        commands[0].read()? == commands[1].read()?,
        "{} and its twin in C give different results",
        source.display()
    );
    bench.measure(7, commands.map(Contender::new))
}

pub fn raising_calls(bench: &Bench) -> Result<()> {
    let lacec = bench.workspace.bootstrap()?;
    let shell = bench.workspace.shell()?;
    let program = bench.folder.join("calls");
    cmd!(
        shell,
        "{lacec} build -O2 xtask/benchmarks/raising.lace -o {program}"
    )
    .read()?;
    for how in ["called", "inlined"] {
        let commands = ["raising", "plain"].map(|kind| cmd!(shell, "{program} {kind} {how}"));
        ensure!(
            commands[0].read()? == commands[1].read()?,
            "the two loops give different results"
        );
        let [raising, plain] = bench.measure(9, commands.map(Contender::new))?;
        let what = format!("a procedure that could raise, against one that cannot, {how}");
        report_time(&what, raising, plain, Some(1.1));
    }
    Ok(())
}

fn geometric_mean(runs: impl ExactSizeIterator<Item = Measurement> + Clone) -> Measurement {
    let root = 1.0 / runs.len() as f64;
    Measurement {
        seconds: runs.clone().map(|run| run.seconds.powf(root)).product(),
        megabytes: runs.map(|run| run.megabytes.powf(root)).product(),
    }
}
