//! Lace calls C and C calls Lace, on each target, against gcc's idea of the ABI.

use std::fs::File;

use anyhow::Result;
use lace_llvm::Target;
use xshell::cmd;
use xtask::platform::{Platform, available};
use xtask::workspace::Workspace;

fn calls_go_both_ways(target: Target) -> Result<()> {
    let workspace = Workspace::prepare()?;
    let Some(platform) = Platform::open(&workspace, target)? else {
        return Ok(());
    };
    let gcc = platform.c_compiler();
    if !available(&gcc)? {
        return Ok(());
    }
    let lacec = workspace.bootstrap()?;
    let sources = workspace.root.join("xtask/tests/c_abi");
    let shell = workspace.shell()?;
    let folder = shell.create_temp_dir()?;
    shell.change_dir(folder.path());
    cmd!(shell, "{gcc} -O2 -c {sources}/peer.c -o peer.o").read()?;
    cmd!(shell, "ar rcs libpeer.a peer.o").read()?;
    shell.write_file("input", "-7 2.5 word\n")?;

    let triple = target.triple();
    let program = folder.path().join(platform.program_name("abi"));
    for flags in [&["-O0", "peer.o"][..], &["-O2", "-L", ".", "-lpeer"]] {
        cmd!(
            shell,
            "{lacec} build {sources}/main.lace --target {triple} -o {program} {flags...}"
        )
        .read()?;
        let mut run = platform.command(&program);
        let output = run
            .stdin(File::open(folder.path().join("input"))?)
            .output()?;
        assert!(output.status.success(), "{output:?}");
        assert_eq!(
            String::from_utf8(output.stdout)?,
            include_str!("c_abi/expected.txt"),
            "{flags:?}"
        );
    }
    Ok(())
}

#[test]
fn on_x86_64_linux() -> Result<()> {
    calls_go_both_ways(Target::X86Linux)
}

#[test]
#[ignore = "needs qemu-user and the AArch64 cross gcc"]
fn on_aarch64_linux() -> Result<()> {
    calls_go_both_ways(Target::ArmLinux)
}

#[test]
#[ignore = "needs wine and MinGW"]
fn on_windows() -> Result<()> {
    calls_go_both_ways(Target::X86Windows)
}
