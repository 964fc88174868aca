//! Says at once, before anything is built, when this machine cannot bootstrap.

use std::env;

use anyhow::{Result, bail};
use lace_llvm::{HOST, Sysroot, Target};

pub fn check() -> Result<()> {
    check_triple(HOST)?;
    if installed_llvm().is_none() {
        Sysroot::find()?;
    }
    Ok(())
}

/// The clang that the user chose in place of `lace-llvm`.
pub fn installed_llvm() -> Option<String> {
    env::var("LACE_LLVM")
        .ok()
        .filter(|program| !program.is_empty())
}

fn check_triple(triple: &str) -> Result<()> {
    if !matches!(triple.parse(), Ok(Target::X86Linux | Target::ArmLinux)) {
        bail!(
            "lacec cannot be bootstrapped on {triple}: it needs x86-64 or AArch64 Linux with \
             glibc. Install Rust with rustup in such a container or virtual machine, and run this \
             command there"
        );
    }
    Ok(())
}

#[cfg(test)]
mod tests {
    use super::check_triple;

    #[test]
    fn only_linux_with_glibc_is_served() {
        assert!(check_triple("aarch64-unknown-linux-gnu").is_ok());
        for triple in [
            "aarch64-apple-darwin",
            "x86_64-unknown-linux-musl",
            "x86_64-pc-windows-gnu",
        ] {
            assert!(
                check_triple(triple)
                    .unwrap_err()
                    .to_string()
                    .contains(triple)
            );
        }
    }
}
