//! What `lacec run` saves by keeping its last build.

use anyhow::{Context, Result};
use xshell::cmd;

use super::harness::{Bench, Contender, remove, report_time};
use crate::source_copy::SourceCopy;

pub fn again(bench: &Bench) -> Result<()> {
    let lacec = bench.workspace.bootstrap()?;
    let copy = SourceCopy::new(bench.workspace, bench.folder)?;
    let cache = bench.folder.join("cache");
    let shell = bench.workspace.shell()?;
    shell.change_dir(&copy.root);
    shell.set_var("XDG_CACHE_HOME", &cache);
    let programs = [
        ("`lacec` itself", "compiler/src/main.lace"),
        ("the smoke test", "compiler/smoke/main.lace"),
    ];
    for (what, file) in programs {
        let run = || Contender::new(cmd!(shell, "{lacec} run {file} -- --version"));
        let text = shell.read_file(file)?;
        let heading = text.lines().find(|line| line.starts_with("fn main("));
        let heading = heading.with_context(|| format!("{file} has no `main`"))?;
        let edit = || copy.replace(file, heading, &format!("{heading} assert(hash(1) != 0);"));
        let contenders = [run().after(|| remove(&cache)), run(), run().after(edit)];
        let [first, same, edited] = bench.measure(5, contenders)?;
        let what = format!("`lacec run` of {what}");
        report_time(&format!("{what}, unchanged"), same, first, Some(0.1));
        report_time(&format!("{what}, after an edit"), edited, first, Some(0.25));
    }
    Ok(())
}
