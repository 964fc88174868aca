//! A cross-built `lacec` runs on its target, and writes there exactly what stage 2 writes here.

use std::fs;
use std::process::Command;

use lace_llvm::{HOST, Target};
use xtask::platform::Platform;

use crate::support::{Sandbox, WORKSPACE, run, units};

const FOLDER: &str = "größe 日本";

fn translates_itself_as_stage_2_does(target: Target) {
    let Some(platform) = Platform::open(&WORKSPACE, target).unwrap() else {
        return;
    };
    let sandbox = Sandbox::new();
    sandbox.report(&["bootstrap", "--target", target.triple()], 0);
    let cross = sandbox.path(&format!(".bootlace/cross-{target}"));
    let there = || platform.command(cross.join("bin").join(platform.program_name("lacec")));
    let here = Command::new(sandbox.path(".bootlace/stage2/bin/lacec"));

    let emit = |mut lacec: Command, flags: &[&str]| {
        lacec
            .args(["emit", "compiler/src/main.lace", "--units", FOLDER])
            .args(flags);
        run(lacec.current_dir(&sandbox.copy.root), 0);
        let emitted = units(&sandbox.path(FOLDER));
        fs::remove_dir_all(sandbox.path(FOLDER)).unwrap();
        emitted
    };
    // With no flag, it must pick the runtime of the machine that it runs on.
    assert!(emit(there(), &[]) == units(&cross.join("units")));
    // Line tables hold paths, which each system spells its own way.
    assert!(emit(there(), &["-g", "--target", HOST]) == emit(here, &["-g"]));
}

#[test]
#[ignore = "cross-builds lacec, and needs qemu-user"]
fn on_the_other_linux() {
    let other = match Target::host().unwrap() {
        Target::X86Linux => Target::ArmLinux,
        _ => Target::X86Linux,
    };
    translates_itself_as_stage_2_does(other);
}

#[test]
#[ignore = "cross-builds lacec, and needs wine"]
fn on_windows() {
    translates_itself_as_stage_2_does(Target::X86Windows);
}
