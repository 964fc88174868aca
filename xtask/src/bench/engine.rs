//! The engine's own cost: on a graph of many small actions, and around a real `make`.

use std::io::{self, Write};
use std::path::{Path, PathBuf};
use std::{env, fs, iter};

use anyhow::{Result, ensure};
use xshell::{Shell, cmd};

use super::harness::{Bench, Contender, Measurement, remove, report_growth, report_time};
use super::release::Release;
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
inputs = ["$out", "$compiler", "src/empty"]
run = '"$compiler" "$compiler" src/empty > "$out/cc"; chmod +x "$out/cc"'
"#;

/// The release does not know this key, and has to be told of the files that this engine sees.
const SETTLES_AT: &str = "settles-at = 1";
const TCC_TOOLS: &str = r#"tools = ["make", { located-by = "ls -d /usr/include/*.h /usr/include/*-gnu/{bits,gnu,sys} /usr/lib/*-gnu/{crt[1in].o,libc.so.6}" }]"#;

const NINJA_RULES: &str = r#"
rule seed
  command = cp "$$(command -v cat)" $out
rule compile
  command = $compiler $in > $out
rule link
  command = $compiler $compiler src/empty > $out; chmod +x $out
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
        Some(2.5),
    );
    let [ours, theirs] = bench.measure(21, [bootstrap(&shell, &graph), ninja()])?;
    report_time(
        "3,000 actions a stage, nothing to do, against ninja",
        ours,
        theirs,
        Some(1.5),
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

pub fn narrowing(bench: &Bench) -> Result<()> {
    const INPUTS: &str = r#"inputs = ["$input", "$compiler"]"#;
    let shell = bench.workspace.shell()?;
    let graph = write_graph(bench, 100)?;
    for header in 0..1000 {
        fs::write(graph.join(format!("src/{header}.h")), "")?;
    }
    let with = |inputs: &'static str| {
        let graph = &graph;
        bootstrap(&shell, graph).after(move || {
            fs::write(
                graph.join("bootstrap.toml"),
                MANIFEST.replace(INPUTS, inputs),
            )?;
            remove(&graph.join(".bootlace"))
        })
    };
    let contenders = [r#"inputs = ["$input", "$compiler", "src/*.h"]"#, ""].map(with);
    let [narrow, whole] = bench.measure(3, contenders)?;
    report_time(
        "`inputs` with 1,000 headers, cold, against no `inputs`",
        narrow,
        whole,
        Some(1.0),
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
    let (project, plain) = (write_tcc(bench, "tcc")?, bench.folder.join("plain"));
    let manifest = shell.read_file(project.join("bootstrap.toml"))?;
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

/// What watching costs. Each engine has its own copy of each project, and so its own store.
pub fn against_release(bench: &Bench) -> Result<()> {
    let (shell, release) = (bench.workspace.shell()?, Release::build(bench.workspace)?);
    let programs = [&bench.workspace.tools, &release.tools()].map(|tools| tools.join("bootlace"));
    let compare = |what: &str, projects: [PathBuf; 2], goal: Option<f64>| {
        let run = |side: usize| {
            let (program, _inside) = (&programs[side], shell.push_dir(&projects[side]));
            Contender::new(cmd!(shell, "{program} bootstrap"))
        };
        let cold = |side: usize| {
            let state = projects[side].join(".bootlace");
            run(side).after(move || remove(&state))
        };
        let [ours, theirs] = bench.measure(3, [0, 1].map(cold))?;
        report_time(
            &format!("{what}, cold, against the release"),
            ours,
            theirs,
            goal,
        );
        let [ours, theirs] = bench.measure(21, [0, 1].map(run))?;
        let what = format!("{what}, nothing to do, against the release");
        report_time(&what, ours, theirs, Some(1.0));
        anyhow::Ok(())
    };
    if available("dpkg-source")? {
        let projects = [write_tcc(bench, "ours")?, write_tcc(bench, "theirs")?];
        let manifest = shell.read_file(projects[1].join("bootstrap.toml"))?;
        shell.write_file(
            projects[1].join("bootstrap.toml"),
            manifest.replace(SETTLES_AT, TCC_TOOLS),
        )?;
        compare("tcc from gcc", projects, Some(1.3))?;
    }
    let copies = ["our-lacec", "their-lacec"].map(|name| bench.folder.join(name));
    for copy in &copies {
        let root = &release.root;
        shell.create_dir(copy)?;
        cmd!(
            shell,
            "cp -R {root}/bootstrap.toml {root}/compiler {root}/stdlib {root}/runtime {copy}"
        )
        .quiet()
        .run()?;
    }
    let path = env::join_paths(
        iter::once(release.tools()).chain(env::split_paths(&bench.workspace.path)),
    )?;
    let _their_seed = shell.push_env("PATH", path);
    compare("the release's lacec", copies, Some(1.1))
}

fn write_tcc(bench: &Bench, name: &str) -> Result<PathBuf> {
    let (shell, project) = (bench.workspace.shell()?, bench.folder.join(name));
    let manifest = shell.read_file("examples/tcc/bootstrap.toml")?;
    shell.write_file(project.join("bootstrap.toml"), manifest)?;
    cmd!(shell, "examples/debian-source tcc {project}/source")
        .quiet()
        .run()?;
    Ok(project)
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
    fs::write(folder.join("src/empty"), "")?;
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
