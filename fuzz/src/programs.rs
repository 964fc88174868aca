//! Builds random programs, and holds what they do against what the generator worked out.
//!
//! A batch becomes one executable, so that the library goes through LLVM once for all of it. Each
//! program is a module, and runs in a process of its own because it may trap.

use std::fs;
use std::ops::Range;
use std::path::{Path, PathBuf};
use std::process::Command;

use anyhow::{Result, ensure};
use xtask::suite::process::{self, Finished};

use crate::campaign::Findings;
use crate::generator::{self, Program};
use crate::tools::{Compiler, Tools};

pub const BATCH: u64 = 50;
const TRAP_STATUS: i32 = 70;

/// Both compilers, at both levels.
pub fn trial(tools: &Tools, seeds: Range<u64>, folder: &Path) -> Result<Findings> {
    let batch = Batch::write(seeds, folder)?;
    let mut findings = Findings::default();
    for (_, program) in &batch.programs {
        findings.count(if program.trap.is_some() {
            "trap"
        } else {
            "finish"
        });
    }
    for compiler in [&tools.lace0, &tools.lacec] {
        for level in ["-O0", "-O2"] {
            match batch.build(tools, compiler, level) {
                Ok(executable) => batch.judge(&executable, &mut findings),
                Err(error) => findings.fault(&batch.main, error),
            }
        }
    }
    Ok(findings)
}

pub struct Batch {
    main: PathBuf,
    programs: Vec<(PathBuf, Program)>,
}

impl Batch {
    pub fn write(seeds: Range<u64>, folder: &Path) -> Result<Self> {
        let mut programs = Vec::new();
        let (mut imports, mut table) = (String::new(), String::new());
        for seed in seeds {
            let (path, program) = (
                folder.join(format!("seed_{seed}.lace")),
                generator::generate(seed),
            );
            fs::write(&path, &program.source)?;
            programs.push((path, program));
            imports += &format!("import seed_{seed}\n");
            table += &format!("    seed_{seed}.run,\n");
        }
        fs::write(folder.join("common.lace"), generator::COMMON)?;
        let main = folder.join("main.lace");
        let run = "fn main() { PROGRAMS[numbers.parse_int[int](process.args()[1])!]() }";
        fs::write(
            &main,
            format!(
                "import std.numbers\nimport std.process\n{imports}\nconst PROGRAMS = \
                    [\n{table}]\n\n{run}\n"
            ),
        )?;
        Ok(Self { main, programs })
    }

    pub fn build(&self, tools: &Tools, compiler: &Compiler, level: &str) -> Result<PathBuf> {
        let ir = self.main.with_file_name(format!("{}.ll", compiler.name));
        if !ir.exists() {
            process::succeed(
                compiler
                    .emit(&self.main, &tools.workspace.root)
                    .arg("-o")
                    .arg(&ir),
            )?;
        }
        let executable = self
            .main
            .with_file_name(format!("{}{level}", compiler.name));
        // Not under `process`'s time limit, which a large batch on a busy machine could pass.
        let built = tools.linker(&executable).arg(level).arg(ir).output()?;
        ensure!(
            built.status.success(),
            "{}",
            String::from_utf8_lossy(&built.stderr)
        );
        Ok(executable)
    }

    pub fn judge(&self, executable: &Path, findings: &mut Findings) {
        let name = executable.file_name().unwrap_or_default().display();
        for (index, (path, program)) in self.programs.iter().enumerate() {
            let finished = process::run(Command::new(executable).arg(index.to_string()), "");
            if let Err(difference) = finished.and_then(|finished| compare(program, &finished)) {
                findings.fault(path, format!("`{name} {index}`: {difference}"));
            }
        }
    }
}

fn compare(program: &Program, finished: &Finished) -> Result<()> {
    let Finished {
        status,
        stdout,
        stderr,
    } = finished;
    let ends_well = match program.trap {
        Some(reason) => {
            status.code() == Some(TRAP_STATUS) && stderr.ends_with(&format!(": trap: {reason}\n"))
        }
        None => status.success() && stderr.is_empty(),
    };
    ensure!(
        ends_well,
        "expected {}, found {status} and {stderr:?}",
        program.trap.unwrap_or("no trap")
    );
    let same = program
        .output
        .lines()
        .zip(stdout.lines())
        .take_while(|(a, b)| a == b)
        .count();
    let line = |text: &str| text.lines().nth(same).unwrap_or("nothing").to_owned();
    ensure!(
        program.output == *stdout,
        "on line {} of the output, expected {}, found {}",
        same + 1,
        line(&program.output),
        line(stdout)
    );
    Ok(())
}
