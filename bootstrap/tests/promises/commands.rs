//! Flags and environment variables do what they did. `keys` holds the exit codes of the verdicts.

use rustix::process::{Pid, Signal, kill_process};

use crate::project::{Gate, Run};
use crate::{WINDOWS, counting, toy, toy_with};

const SHARED_FLAGS: &str = "--manifest=bootstrap.toml -j1 --json --explain --no-cache --set=a=b \
    --profile=p --store=s --build-root=b --trace=t";

const OWN_FLAGS: [&str; 10] = [
    "bootstrap --target=a --target=b --test --last-stage=7 --stage0=s --report=r.html",
    "repro --skip=path,time,timezone,locale,umask,cpus,aslr,file-order,environment,home \
        --require=hostname,user --stage0=s --report=r.html",
    "verify file --any-tools --stage0=s --report=r.html",
    "diff a b --full",
    "dist --target=a --target=b --allow-dirty",
    "install --prefix=p",
    "doctor",
    "gui --port=0 --no-open",
    "init --schema",
    "clean",
];

/// Arguments are read from the left, so `--help` is reached only if all before it are known.
#[test]
fn every_command_takes_its_flags() {
    let project = toy();
    let run = |line: String| project.run(&line.split_whitespace().collect::<Vec<_>>());
    for command in OWN_FLAGS {
        run(format!("{command} {SHARED_FLAGS} --help")).exits(0);
        run(format!("{SHARED_FLAGS} {command} -h")).exits(0);
        run(format!("{command} --unheard-of --help")).exits(2);
    }
    for flag in ["--version", "-V"] {
        project.run(&[flag]).exits(0).says("bootlace ");
    }
}

#[test]
fn flags_choose_values_and_places() {
    let project = toy();
    let flavour = || project.read(".bootlace/stage2/flavour");
    project
        .run(&["bootstrap", "--profile", "dessert", "--jobs", "1"])
        .exits(0);
    assert_eq!(flavour(), "sweet\n");
    project
        .run(&["bootstrap", "--set", "flavour=sour"])
        .exits(0);
    assert_eq!(flavour(), "sour\n");
    project
        .run(&["bootstrap", "--test", "--target", WINDOWS])
        .exits(0);
    assert!(
        project
            .path(format!(".bootlace/cross-{WINDOWS}/toy.exe"))
            .is_file()
    );
    project.bootstrap().does_nothing();
    let afresh = project.run(&["bootstrap", "--no-cache", "--json", "--explain"]);
    assert_eq!(afresh.ran().len(), 7);

    let mut outside = project.command(&["bootstrap", "--manifest", "my project/bootstrap.toml"]);
    outside.args(["--store", "store", "--build-root", "builds"]);
    outside.args(["--trace", "trace.json", "--report", "report.html"]);
    Run::of(outside.current_dir(project.outside(""))).exits(0);
    for made in ["store", "builds", "trace.json", "report.html"] {
        assert!(project.outside(made).exists(), "{made}");
    }
}

#[test]
fn the_environment_chooses_values_and_places() {
    let project = toy();
    let mut command = project.command(&["bootstrap"]);
    command
        .env("BOOTLACE_STORE", project.outside("store"))
        .env("BOOTLACE_BUILD_ROOT", project.outside("builds"))
        .envs([("TOY_FLAVOUR", "sour"), ("TOY_PASSED", "passed")]);
    Run::of(&mut command).exits(0);
    assert!(project.outside("store").is_dir() && project.outside("builds").is_dir());
    assert_eq!(project.read(".bootlace/stage2/flavour"), "sour\n");
    assert_eq!(project.read(".bootlace/stage2/note"), "none passed\n");
}

#[test]
fn a_late_compiler_is_followed_and_restarted() {
    let project = counting("n < 7 ? n + 1 : n");
    let followed = project.run(&["bootstrap", "--json", "--last-stage", "8"]);
    assert_eq!(followed.exits(1).json()["settles_at"], 7);
    project
        .run(&["bootstrap", "--stage0", ".bootlace/stage7"])
        .exits(0);
}

#[test]
fn ctrl_c_exits_with_130() {
    let project = toy_with("GATE");
    let gate = Gate::new(&project);
    project.replace("bootstrap.toml", "GATE", &gate.script());
    let run = project.start();
    gate.wait();
    kill_process(Pid::from_child(&run), Signal::INT).unwrap();
    assert_eq!(
        Run::end_of(run).exits(130).json()["error"]["kind"],
        "interrupted"
    );
}
