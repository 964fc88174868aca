//! How fast `lacec` turns a large Lace program into IR, beside C compilers on its twin in C and
//! beside the release.

use std::fs::File;
use std::io::{BufWriter, Write};
use std::path::Path;

use anyhow::{Result, ensure};
use xshell::cmd;

use super::harness::{Bench, Contender, report_growth, report_memory, report_time};
use super::phy::given;
use super::release::Release;
use crate::platform::available;

const LINES: usize = 100_000;

/// One language's spelling of the program: numbered copies of a group of declarations, and a
/// `main` that calls every one.
struct Spelling {
    prelude: &'static str,
    group: &'static str,
    main_start: &'static str,
    call: &'static str,
    main_end: &'static str,
}

const LACE: Spelling = Spelling {
    prelude: "import std.io\n",
    group: include_str!("translate/group.lace.in"),
    main_start: "fn main() {\n    var state: u64 = 1\n",
    call: "    state = run_$N(state)\n",
    main_end: "    io.println(\"{state}\")\n}\n",
};

const C: Spelling = Spelling {
    prelude: "int printf(const char *, ...);\n",
    group: include_str!("translate/group.c.in"),
    main_start: "int main(void) {\n    unsigned long state = 1;\n",
    call: "    state = run_$N(state);\n",
    main_end: "    printf(\"%lu\\n\", state);\n}\n",
};

impl Spelling {
    fn write(&self, path: &Path, lines: usize) -> Result<()> {
        let groups = lines.div_ceil(self.group.lines().count() + 1);
        let mut out = BufWriter::new(File::create(path)?);
        for (before, repeated) in [(self.prelude, self.group), (self.main_start, self.call)] {
            out.write_all(before.as_bytes())?;
            for number in 0..groups {
                out.write_all(repeated.replace("$N", &number.to_string()).as_bytes())?;
            }
        }
        out.write_all(self.main_end.as_bytes())?;
        Ok(out.flush()?)
    }
}

pub fn lace_program(bench: &Bench) -> Result<()> {
    if !available("clang-22")? || !available("tcc")? {
        return Ok(());
    }
    let lacec = bench.workspace.bootstrap()?;
    let shell = bench.workspace.shell()?;
    shell.change_dir(bench.folder);
    LACE.write(&bench.folder.join("program.lace"), LINES)?;
    LACE.write(&bench.folder.join("tenfold.lace"), 10 * LINES)?;
    C.write(&bench.folder.join("program.c"), LINES)?;

    let from_lace = cmd!(shell, "{lacec} run -O0 program.lace").read()?;
    let from_c = cmd!(shell, "tcc -run program.c").read()?;
    ensure!(
        from_lace == from_c,
        "the twins differ: Lace prints {from_lace}, C prints {from_c}"
    );

    let emit = |file| Contender::new(cmd!(shell, "{lacec} emit {file} -o {file}.ll"));
    let clang = cmd!(shell, "clang-22 -O0 -S -emit-llvm program.c -o c.ll");
    let tcc = cmd!(shell, "tcc -c program.c -o c.o");
    let contenders = [
        emit("program.lace"),
        emit("tenfold.lace"),
        Contender::new(clang),
        Contender::new(tcc),
    ];
    let [lace, tenfold, clang, tcc] = bench.measure(7, contenders)?;

    let what = "`lacec emit` of 100,000 lines of Lace";
    let against_clang = format!("{what}, against `clang -O0 -S -emit-llvm`");
    report_time(&against_clang, lace, clang, Some(1.0 / 5.0));
    report_time(&format!("{what}, against `tcc -c`"), lace, tcc, None);
    report_growth("10 times the Lace", tenfold, lace, 11.0);
    Ok(())
}

/// The release cannot read today's source, so the compiler that both translate is the release's.
pub fn against_release(bench: &Bench) -> Result<()> {
    let release = Release::build(bench.workspace)?;
    let compilers = [bench.workspace.bootstrap()?, release.lacec()];
    let shell = bench.workspace.shell()?;
    shell.change_dir(bench.folder);
    let lines = bench.folder.join("program.lace");
    LACE.write(&lines, LINES)?;
    let compiler = release.root.join("compiler/src/main.lace");
    let mut inputs = vec![
        ("100,000 lines of Lace", "lace", lines.as_path()),
        ("the release's `lacec`", "lace", &compiler),
    ];
    inputs.extend(given(bench.input, "--input").map(|file| ("the L25 program", "L25", file)));
    for (what, language, file) in inputs {
        let emit = |lacec| cmd!(shell, "{lacec} emit --source {language} {file} -o out.ll");
        let [new, old] = bench.measure(15, compilers.each_ref().map(emit).map(Contender::new))?;
        let what = format!("`lacec emit` of {what}, against the release");
        report_time(&what, new, old, Some(0.6));
        report_memory(&what, new, old, 1.0);
    }
    Ok(())
}
