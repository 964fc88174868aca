//! A cross-built `lacec` runs on its target, and writes there exactly what stage 2 writes here.

use lace_llvm::Target;
use xtask::platform::Platform;

use crate::support::{Sandbox, WORKSPACE, run, units};

fn translates_itself_as_stage_2_does(target: Target) {
    let Some(platform) = Platform::open(&WORKSPACE, target).unwrap() else {
        return;
    };
    let sandbox = Sandbox::new();
    sandbox.report(&["bootstrap", "--target", target.triple()], 0);
    let cross = sandbox.path(&format!(".bootlace/cross-{target}"));

    let emit = |flags: &[&str]| {
        let mut lacec = platform.command(cross.join("bin").join(platform.program_name("lacec")));
        lacec
            .args([
                "emit",
                "compiler/src/main.lace",
                "--units",
                "my größe units",
            ])
            .args(flags);
        run(lacec.current_dir(&sandbox.copy.root), 0);
        let emitted = units(&sandbox.path("my größe units"));
        std::fs::remove_dir_all(sandbox.path("my größe units")).unwrap();
        emitted
    };
    assert!(
        emit(&[]) == units(&cross.join("units")),
        "for its own target"
    );
    let for_host = emit(&["--target", Target::host().unwrap().triple()]);
    assert!(
        for_host == units(&sandbox.path(".bootlace/stage2/units")),
        "for this machine"
    );
}

#[test]
#[ignore = "cross-builds lacec, and needs qemu-user"]
fn on_the_other_linux() {
    let other = if Target::host().unwrap() == Target::X86Linux {
        Target::ArmLinux
    } else {
        Target::X86Linux
    };
    translates_itself_as_stage_2_does(other);
}

#[test]
#[ignore = "cross-builds lacec, and needs wine"]
fn on_windows() {
    translates_itself_as_stage_2_does(Target::X86Windows);
}
