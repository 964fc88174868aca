//! Records where the building toolchain is: inside an action, rustup has no `HOME` to ask.

use std::env;
use std::process::Command;

fn main() {
    let rustc = env::var_os("RUSTC").expect("cargo sets RUSTC");
    let host = env::var("TARGET").expect("cargo sets TARGET");
    let output = Command::new(rustc).args(["--print", "sysroot"]).output();
    let sysroot = output.expect("rustc runs").stdout;
    let sysroot = String::from_utf8_lossy(&sysroot);
    println!("cargo::rustc-env=BUILD_SYSROOT={}", sysroot.trim_end());
    println!("cargo::rustc-env=BUILD_HOST={host}");
    println!("cargo::rerun-if-changed=build.rs");
}
