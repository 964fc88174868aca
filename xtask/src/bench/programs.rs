//! How fast the programs that `lacec` builds are.

use anyhow::{Result, ensure};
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
        let [lace, c] = measure_twins(bench, &format!("programs/{name}.lace"), &[])?;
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
        let flags = ["--source=L25", "--runner"];
        let [phy, c] = measure_twins(bench, &format!("phy/{name}.l25"), &flags)?;
        report_time(&format!("`{name}` in L25, against C"), phy, c, Some(1.15));
    }
    Ok(())
}

/// A program of `xtask/benchmarks/`, and the one in C beside it.
fn measure_twins(bench: &Bench, file: &str, flags: &[&str]) -> Result<[Measurement; 2]> {
    let lacec = bench.workspace.bootstrap()?;
    let shell = bench.workspace.shell()?;
    let source = bench.workspace.root.join("xtask/benchmarks").join(file);
    let twin = source.with_extension("c");
    let [ours, in_c] = ["ours", "in-c"].map(|name| bench.folder.join(name));
    cmd!(shell, "{lacec} build -O2 {flags...} {source} -o {ours}").read()?;
    // As in Lace, `sqrt` sets no `errno`, and no multiplication is fused with an addition.
    let c_flags = ["-O2", "-fno-math-errno", "-ffp-contract=off"];
    cmd!(shell, "{CLANG} {c_flags...} {twin} -o {in_c}").read()?;
    let commands = [cmd!(shell, "{ours}"), cmd!(shell, "{in_c}")];
    ensure!(
        commands[0].read()? == commands[1].read()?,
        "`{file}` and its twin in C give different results"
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
