//! How fast `lacec` translates and builds a large program in phy's L25.

use std::path::Path;

use anyhow::{Result, ensure};
use xshell::cmd;

use super::harness::{Bench, Contender, report_growth, report_time};
use crate::platform::available;

const MOST_MEGABYTES: f64 = 80.0;

pub fn emit(bench: &Bench) -> Result<()> {
    let Some(input) = given(bench.input, "--input") else {
        return Ok(());
    };
    let lacec = bench.workspace.bootstrap()?;
    let shell = bench.workspace.shell()?;
    shell.change_dir(bench.folder);
    let emit = |file| Contender::new(cmd!(shell, "{lacec} emit --source L25 {file} -o out.ll"));

    let gzip = Contender::new(cmd!(shell, "gzip -1 -c {input}"));
    let [single, gzip] = bench.measure(11, [emit(input), gzip])?;
    let what = "`lacec emit` of the L25 program";
    let against_gzip = format!("{what}, against `gzip -1`");
    report_time(&against_gzip, single, gzip, Some(1.25));
    let megabytes = single.megabytes;
    let verdict = if megabytes <= MOST_MEGABYTES {
        "met"
    } else {
        "MISSED"
    };
    println!("| {what}: memory | {megabytes:.0} MB | | | at most {MOST_MEGABYTES} MB: {verdict} |");

    let Some(tenfold) = given(bench.tenfold, "--tenfold") else {
        return Ok(());
    };
    let [single, tenfold] = bench.measure(5, [emit(input), emit(tenfold)])?;
    report_growth("10 times the L25", tenfold, single, 11.0);
    Ok(())
}

pub fn build(bench: &Bench) -> Result<()> {
    let Some(input) = given(bench.input, "--input") else {
        return Ok(());
    };
    if !available("clang-22")? {
        return Ok(());
    }
    let lacec = bench.workspace.bootstrap()?;
    let shell = bench.workspace.shell()?;
    shell.change_dir(bench.folder);
    let source = ["--source", "L25", "--runner"];
    cmd!(shell, "{lacec} emit {source...} {input} -o whole.ll")
        .quiet()
        .run()?;
    let contenders = [
        cmd!(shell, "{lacec} build {source...} -O2 {input} -o split"),
        cmd!(shell, "clang-22 -O2 -Wno-override-module whole.ll -o whole"),
    ];
    let [split, whole] = bench.measure(3, contenders.map(Contender::new))?;

    let outcome = |name| shell.cmd(bench.folder.join(name)).read();
    ensure!(outcome("split")? == outcome("whole")?, "the builds differ");
    let what = "`lacec build -O2` of the L25 program, against `clang -O2` on it as one file";
    report_time(what, split, whole, Some(1.0 / 1.7));
    Ok(())
}

pub fn given<'a>(file: Option<&'a Path>, flag: &str) -> Option<&'a Path> {
    if file.is_none() {
        eprintln!("skipped: no L25 program was given with `{flag}`");
    }
    file
}
