//! The TinyCC example, from Debian's source package.

use std::fs;
use std::path::Path;
use std::process::Command;
use std::sync::OnceLock;

use serde_json::json;

use crate::machine::has_tools;
use crate::project::{Project, Run};

const EXAMPLES: &str = concat!(env!("CARGO_MANIFEST_DIR"), "/../examples");

/// The example with its sources, or nothing if a tool is missing.
pub fn tcc_example() -> Option<Project> {
    static FETCHED: OnceLock<()> = OnceLock::new();
    if !has_tools(&["apt-get", "dpkg-source", "gcc", "make", "tcc"]) {
        return None;
    }
    let source = Path::new(env!("CARGO_TARGET_TMPDIR")).join("tcc-source");
    FETCHED.get_or_init(|| {
        if !source.exists() {
            Run::of(
                Command::new(format!("{EXAMPLES}/debian-source"))
                    .arg("tcc")
                    .arg(&source),
            )
            .exits(0);
        }
    });
    let project = Project::new();
    fs::copy(
        format!("{EXAMPLES}/tcc/bootstrap.toml"),
        project.path("bootstrap.toml"),
    )
    .unwrap();
    Run::of(
        Command::new("cp")
            .arg("-R")
            .arg(&source)
            .arg(project.path("source")),
    )
    .exits(0);
    Some(project)
}

/// The files of an installed tcc or gcc that the later stages open. Their `make` runs under strace.
fn seed_files_opened(project: &Project) -> Vec<String> {
    let trace = project.outside("opened");
    project.write(&trace, "");
    project.bootstrap().exits(0).says("fixpoint");
    let trace = project.read(trace);
    assert!(
        trace.contains("libtcc1.a") && trace.contains("stddef.h"),
        "the trace is blind"
    );
    let paths = trace.lines().filter_map(|line| line.split('"').nth(1));
    let is_seeds = |path: &&str| {
        path.starts_with("/usr") && (path.contains("/tcc/") || path.contains("/gcc/"))
    };
    paths.filter(is_seeds).map(str::to_owned).collect()
}

#[test]
#[ignore = "downloads Debian's source of tcc"]
fn a_unit_of_tcc_that_gcc_compiles_is_the_only_caveat() {
    let Some(project) = tcc_example() else {
        return;
    };
    project.replace(
        "bootstrap.toml",
        "-ar\"\nmake",
        "-ar\"\nmake tccelf.o CC=gcc; make",
    );
    let document = project.bootstrap().exits(0).json();
    let caveats = document["caveat_details"].as_array().unwrap().iter();
    let files = Vec::from_iter(caveats.map(|caveat| &caveat["files"]));
    assert_eq!(files, [&json!(["source/tccelf.c"])]);
}

#[test]
#[ignore = "downloads Debian's source of tcc"]
fn tcc_reaches_a_fixpoint_and_no_later_stage_reads_the_seeds_files() {
    let Some(project) = has_tools(&["strace"]).then(tcc_example).flatten() else {
        return;
    };
    // Configured for the folder of the installed tcc, a stage would find that one's files by default.
    let folders = Run::of(Command::new("tcc").arg("-print-search-dirs")).stdout;
    let installed = folders
        .lines()
        .find_map(|line| line.strip_prefix("install: "))
        .unwrap();
    project.replace(
        "bootstrap.toml",
        "--prefix=/usr",
        &format!("--tccdir={installed}"),
    );
    let traced = format!(
        "-ar\"\nstrace -f -z -e trace=open,openat -A -o {} make",
        project.outside("opened").display()
    );
    project.replace("bootstrap.toml", "-ar\"\nmake", &traced);
    assert_eq!(seed_files_opened(&project), [""; 0]);

    project.write(
        "hello.c",
        "#include <stdio.h>\nint main(void) { return puts(\"hello\") < 0; }",
    );
    let mut tcc = Command::new(project.path(".bootlace/stage2/tcc"));
    Run::of(
        tcc.args(["-B.bootlace/stage2", "-run", "hello.c"])
            .current_dir(project.root()),
    )
    .exits(0)
    .says("hello");

    project.replace("bootstrap.toml", " -B$prev", "");
    assert!(
        seed_files_opened(&project)
            .iter()
            .any(|path| path.ends_with("/tcc/libtcc1.a"))
    );

    project.replace(
        "bootstrap.toml",
        r#"--cc="$compiler" --ar="$compiler -ar""#,
        "--extra-cflags=-O0",
    );
    project.replace(
        "bootstrap.toml",
        "name = \"make\"\nrun = '''",
        "run = '''export CC=$compiler",
    );
    project
        .bootstrap()
        .exits(2)
        .says("stage 1 succeeded without running $compiler");
}

#[test]
#[ignore = "downloads Debian's source of tcc"]
fn bisect_names_the_one_function_that_a_wrong_multiplication_breaks() {
    let Some(project) = tcc_example() else {
        return;
    };
    project.bootstrap().exits(0);
    let (file, place) = (
        "source/tccgen.c",
        "/* try to use shifts instead of muls or divs */",
    );
    let sound = project.read(file);
    // Six functions in four units multiply by 16, and three in three by 1000 or 1024.
    for (bug, function, fault) in [
        (
            "l2 == 16) vtop->c.i = l2 = 4096",
            "tcc_debug_start",
            "stage 1 fails to build",
        ),
        (
            "l2 / 100 == 10) vtop->c.i = l2 = 0",
            "vstore",
            "stage 1 writes another stage 2",
        ),
    ] {
        project.write(file, &sound);
        project.replace(file, place, &format!("if (op == '*' && {bug};"));
        let report = project.run(&["bisect", "--json"]).exits(1).json();
        let [culprit] = &report["culprits"].as_array().unwrap()[..] else {
            panic!("{report:#}");
        };
        assert_eq!(
            (&culprit["unit"], &culprit["functions"]),
            (&json!(file), &json!([function]))
        );
        assert_eq!(
            (&report["fault"], &report["others"]),
            (&json!(fault), &json!([]))
        );
    }
}
