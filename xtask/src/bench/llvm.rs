//! What each unit pays before LLVM does any work.

use anyhow::Result;
use xshell::cmd;

use super::harness::{Bench, Contender, report_time};
use crate::platform::available;

pub fn start_up(bench: &Bench) -> Result<()> {
    if !available("clang-22")? {
        return Ok(());
    }
    let shell = bench.workspace.shell()?;
    shell.change_dir(bench.folder);
    shell.write_file("empty.ll", "")?;
    let compile = |llvm| Contender::new(cmd!(shell, "{llvm} -c -O2 empty.ll -o empty.o"));
    let [embedded, clang] = bench.measure(21, [compile("lace-llvm"), compile("clang-22")])?;
    report_time(
        "`lace-llvm` on an empty unit, against clang 22",
        embedded,
        clang,
        None,
    );
    Ok(())
}
