//! An installed clang can stand in for `lace-llvm`.

use std::fs;
use std::os::unix::fs::PermissionsExt;
use std::process::Command;

use xtask::platform::available;

use crate::support::{Sandbox, run};

#[test]
#[ignore = "bootstraps again, and needs clang 19"]
fn the_oldest_supported_clang_reaches_a_fixpoint() {
    if !available("clang-19").unwrap() {
        return;
    }
    let sandbox = Sandbox::new();
    let report = sandbox.report(&["bootstrap", "--test", "--set", "llvm=clang-19"], 0);
    assert_eq!(report["verdict"], "fixpoint");
    let program = fs::read(sandbox.path(".bootlace/stage2/bin/lacec")).unwrap();
    assert!(String::from_utf8_lossy(&program).contains("LLD 19."));
}

#[test]
fn an_old_clang_is_refused_by_name_and_version_before_anything_is_built() {
    let sandbox = Sandbox::new();
    let clang = sandbox.folder.path().join("clang-14");
    // Another process writes it, so that no thread of this one can keep it open, and "busy".
    let script = "#!/bin/sh\necho Debian clang version 14.0.6";
    run(
        Command::new("sh")
            .args(["-c", r#"echo "$1" > "$2""#, "sh", script])
            .arg(&clang),
        0,
    );
    fs::set_permissions(&clang, fs::Permissions::from_mode(0o755)).unwrap();
    for command in ["bootstrap", "doctor"] {
        let (stdout, stderr) = run(sandbox.bootlace(&[command]).env("LACE_LLVM", &clang), 2);
        assert!(
            (stdout + &stderr).contains("clang-14` is clang 14.0.6, which is too old"),
            "{command}: {stderr}"
        );
    }
    assert!(!sandbox.path(".bootlace/stage0").exists());
}
