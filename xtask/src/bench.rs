//! `cargo xtask bench`: each row is measured beside its baseline, and reported as a ratio.

mod bootstrap;
mod diff;
mod engine;
pub mod harness;
mod llvm;
mod phy;
mod programs;
mod release;
mod remote;
mod run;
mod sizes;
mod translate;

use std::path::PathBuf;
use std::process::ExitCode;

use anyhow::{Result, ensure};
use lexopt::Arg::{Long, Short, Value};
use lexopt::ValueExt;

use self::harness::Bench;
use crate::workspace::Workspace;

struct Benchmark {
    name: &'static str,
    about: &'static str,
    run: fn(&Bench) -> Result<()>,
}

const BENCHMARKS: &[Benchmark] = &[
    Benchmark {
        name: "bootstrap-idle",
        about: "a bootstrap with nothing to do, against cargo's own check",
        run: bootstrap::idle,
    },
    Benchmark {
        name: "bootstrap-release",
        about: "a cold bootstrap against the release's",
        run: bootstrap::against_release,
    },
    Benchmark {
        name: "bootstrap-work",
        about: "a cold bootstrap against a plain script, and one after an edit",
        run: bootstrap::cold_and_edited,
    },
    Benchmark {
        name: "diff",
        about: "diff on compilers, archives and a jar, against diffoscope",
        run: diff::against_diffoscope,
    },
    Benchmark {
        name: "engine-inputs",
        about: "a step whose `inputs` name 1,000 headers, against one without `inputs`",
        run: engine::narrowing,
    },
    Benchmark {
        name: "engine-ninja",
        about: "3,000 small actions a stage, against ninja",
        run: engine::against_ninja,
    },
    Benchmark {
        name: "engine-release",
        about: "TinyCC and lacec, cold and with nothing to do, against the release's engine",
        run: engine::against_release,
    },
    Benchmark {
        name: "engine-scale",
        about: "30,000 small actions a stage, against 3,000",
        run: engine::scaling,
    },
    Benchmark {
        name: "engine-tcc",
        about: "the TinyCC example, against a plain script",
        run: engine::tcc,
    },
    Benchmark {
        name: "first-run",
        about: "a fresh clone's first `cargo xtask bootstrap`, against the release's",
        run: bootstrap::first_run,
    },
    Benchmark {
        name: "llvm-start",
        about: "lace-llvm's start-up, against clang's",
        run: llvm::start_up,
    },
    Benchmark {
        name: "emit-lace",
        about: "lacec on 100,000 lines of Lace, against clang and tcc on its twin in C",
        run: translate::lace_program,
    },
    Benchmark {
        name: "emit-release",
        about: "lacec on those lines, on a compiler and on the L25 program, against the release",
        run: translate::against_release,
    },
    Benchmark {
        name: "emit-sizes",
        about: "lacec on machine-written extremes, against a tenth of each",
        run: sizes::growth,
    },
    Benchmark {
        name: "emit-phy",
        about: "lacec on the L25 program, against gzip, and on ten times as much",
        run: phy::emit,
    },
    Benchmark {
        name: "build-phy",
        about: "lacec build -O2 of the L25 program, against clang on one file",
        run: phy::build,
    },
    Benchmark {
        name: "programs",
        about: "six programs in Lace, against the same in C",
        run: programs::against_c,
    },
    Benchmark {
        name: "programs-phy",
        about: "four programs in L25, against the same in C",
        run: programs::phy_against_c,
    },
    Benchmark {
        name: "run-again",
        about: "lacec run with nothing changed and after an edit, against its first time",
        run: run::again,
    },
    Benchmark {
        name: "raising",
        about: "calls that could raise, against calls that cannot",
        run: programs::raising_calls,
    },
    Benchmark {
        name: "remote-cache",
        about: "a fresh checkout of lacec with a warm remote cache, against a cold bootstrap",
        run: remote::cache,
    },
    Benchmark {
        name: "remote-lacec",
        about: "lacec through a remote executor, against a local bootstrap",
        run: remote::lacec_on_workers,
    },
    Benchmark {
        name: "remote-tcc",
        about: "the same for the TinyCC example",
        run: remote::tcc_on_workers,
    },
];

const USAGE: &str = "\
Usage: cargo xtask bench [NAME]... [FLAGS]

Runs the benchmarks whose name starts with a NAME, or all of them. Use an idle machine.

  --rounds N       run each contender N times, instead of the benchmark's own count
  --cpu            count processor time, which other work disturbs less than the wall clock
  --input FILE     the program in phy's L25 that some benchmarks translate
  --tenfold FILE   one like it, ten times as large

Benchmarks:
";

pub fn run(mut flags: lexopt::Parser) -> Result<ExitCode> {
    let (mut names, mut rounds, mut input) = (Vec::new(), None, None::<PathBuf>);
    let (mut tenfold, mut counts_cpu) = (None::<PathBuf>, false);
    while let Some(flag) = flags.next()? {
        match flag {
            Value(name) => names.push(name.string()?),
            Long("rounds") => rounds = Some(flags.value()?.parse()?),
            Long("cpu") => counts_cpu = true,
            Long("input") => input = Some(std::path::absolute(flags.value()?)?),
            Long("tenfold") => tenfold = Some(std::path::absolute(flags.value()?)?),
            Long("help") | Short('h') => return Ok(crate::show_help(&usage())),
            _ => return Err(flag.unexpected().into()),
        }
    }
    for name in &names {
        let known = BENCHMARKS
            .iter()
            .any(|benchmark| benchmark.name.starts_with(name));
        ensure!(
            known,
            "there is no benchmark `{name}`; see `cargo xtask bench --help`"
        );
    }
    let workspace = &Workspace::prepare()?;
    harness::print_heading();
    for benchmark in BENCHMARKS {
        if names.is_empty() || names.iter().any(|name| benchmark.name.starts_with(name)) {
            let folder = tempfile::tempdir()?;
            let input = input.as_deref();
            (benchmark.run)(&Bench {
                workspace,
                folder: folder.path(),
                input,
                tenfold: tenfold.as_deref(),
                rounds,
                counts_cpu,
            })?;
        }
    }
    Ok(ExitCode::SUCCESS)
}

fn usage() -> String {
    let line = |benchmark: &Benchmark| format!("  {:<17} {}\n", benchmark.name, benchmark.about);
    USAGE.to_owned() + &BENCHMARKS.iter().map(line).collect::<String>()
}
