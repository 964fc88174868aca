//! The engine's own cost: on a graph of many small actions, and around a real `make`.

use std::fs;
use std::io::{self, Write};
use std::path::{Path, PathBuf};

use anyhow::{Result, ensure};
use xshell::{Shell, cmd};

use super::harness::{Bench, Contender, Measurement, remove, report_growth, report_time};
use crate::platform::available;

const ACTIONS: usize = 3000;

/// The compiler is `cat`, so that an action costs little besides what the engine adds.
const MANIFEST: &str = r#"
version = 1
name = "graph"
sources = ["src"]
compiler = "cc"
seed = "cat"

[[stage0]]
inputs = []
run = 'cp "$seed" "$out/cc"'

[[stage]]
name = "compile"
each = "src/*.c"
inputs = ["$input", "$compiler"]
run = '"$compiler" "$input" > "$out/$stem.o"'

[[stage]]
name = "link"
inputs = ["$out", "$compiler"]
run = 'cp "$compiler" "$out/cc"'
"#;

const NINJA_RULES: &str = r#"
rule seed
  command = cp "$$(command -v cat)" $out
rule compile
  command = $compiler $in > $out
rule link
  command = cp $compiler $out
build stage0/cc: seed
"#;

pub fn against_ninja(bench: &Bench) -> Result<()> {
    if !available("ninja")? {
        return Ok(());
    }
    let graph = write_graph(bench, ACTIONS)?;
    let shell = bench.workspace.shell()?;
    let ninja = || Contender::new(cmd!(shell, "ninja -C {graph}"));
    let forget = || (0..=3).try_for_each(|stage| remove(&graph.join(format!("stage{stage}"))));
    let [ours, theirs] = bench.measure(1, [cold(&shell, &graph), ninja().after(forget)])?;
    report_time(
        "3,000 actions a stage, cold, against ninja",
        ours,
        theirs,
        None,
    );
    let [ours, theirs] = bench.measure(21, [bootstrap(&shell, &graph), ninja()])?;
    report_time(
        "3,000 actions a stage, nothing to do, against ninja",
        ours,
        theirs,
        Some(3.0),
    );
    Ok(())
}

pub fn scaling(bench: &Bench) -> Result<()> {
    let shell = bench.workspace.shell()?;
    let (large, small) = (
        write_graph(bench, 10 * ACTIONS)?,
        write_graph(bench, ACTIONS)?,
    );
    report_scaling(
        "cold",
        bench.measure(1, [cold(&shell, &large), cold(&shell, &small)])?,
    );
    report_scaling(
        "nothing to do",
        bench.measure(11, [bootstrap(&shell, &large), bootstrap(&shell, &small)])?,
    );
    Ok(())
}

fn report_scaling(work: &str, [large, small]: [Measurement; 2]) {
    let what = format!("30,000 actions a stage against 3,000, {work}");
    report_growth(&what, large, small, 12.0);
}

pub fn tcc(bench: &Bench) -> Result<()> {
    if !available("dpkg-source")? {
        return Ok(());
    }
    let shell = bench.workspace.shell()?;
    let (project, plain) = (bench.folder.join("tcc"), bench.folder.join("plain"));
    let manifest = shell.read_file("examples/tcc/bootstrap.toml")?;
    shell.write_file(project.join("bootstrap.toml"), &manifest)?;
    cmd!(shell, "examples/debian-source tcc {project}/source")
        .quiet()
        .run()?;

    let scripts: Vec<&str> = manifest.split("'''").skip(1).step_by(2).collect();
    ensure!(scripts.len() == 2, "the example no longer has two scripts");
    let script = format!(
        r#"seed=gcc
        stage() {{
            out=$0/$1; mkdir -p "$out" "$out.work/source"; cd "$out.work"
            for file in "$project"/source/*; do [[ $file == */tests || $file == */win32 ]] || echo "$file"; done |
                xargs -d '\n' cp -R -t source
        }}
        stage 0; {}
        for number in 1 2 3; do prev=$out; compiler=$prev/tcc; stage $number; {} done
        diff -r "$0/2" "$0/3""#,
        scripts[0], scripts[1]
    );
    let by_hand = cmd!(shell, "bash -euo pipefail -c {script} {plain}").env("project", &project);
    let by_hand = Contender::new(by_hand).after(|| remove(&plain));
    let [ours, by_hand] = bench.measure(5, [cold(&shell, &project), by_hand])?;
    report_time(
        "tcc from gcc, cold, against the same commands in a script",
        ours,
        by_hand,
        Some(1.25),
    );
    Ok(())
}

fn bootstrap<'a>(shell: &Shell, project: &Path) -> Contender<'a> {
    let _inside = shell.push_dir(project);
    Contender::new(cmd!(shell, "bootlace bootstrap"))
}

fn cold<'a>(shell: &Shell, project: &'a Path) -> Contender<'a> {
    bootstrap(shell, project).after(|| remove(&project.join(".bootlace")))
}

/// Writes one graph twice: as a manifest, and for ninja.
fn write_graph(bench: &Bench, units: usize) -> Result<PathBuf> {
    let folder = bench.folder.join(format!("graph-{units}"));
    fs::create_dir_all(folder.join("src"))?;
    for unit in 0..units {
        fs::write(
            folder.join(format!("src/unit{unit}.c")),
            format!("int unit{unit};\n"),
        )?;
    }
    let mut ninja = io::BufWriter::new(fs::File::create(folder.join("build.ninja"))?);
    ninja.write_all(NINJA_RULES.as_bytes())?;
    for stage in 1..=3 {
        let compiler = format!("stage{}/cc", stage - 1);
        for unit in 0..units {
            writeln!(
                ninja,
                "build stage{stage}/unit{unit}.o: compile src/unit{unit}.c | {compiler}\n  compiler = {compiler}"
            )?;
        }
        write!(ninja, "build stage{stage}/cc: link {compiler}")?;
        (0..units).try_for_each(|unit| write!(ninja, " stage{stage}/unit{unit}.o"))?;
        writeln!(ninja, "\n  compiler = {compiler}")?;
    }
    ninja.flush()?;
    fs::write(folder.join("bootstrap.toml"), MANIFEST)?;
    Ok(folder)
}
