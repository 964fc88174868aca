//! The targets that Lace programs are built for.

use std::fmt;
use std::str::FromStr;

use anyhow::{Error, Result, bail};

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Target {
    X86Linux,
    ArmLinux,
    X86Windows,
}

impl Target {
    pub const ALL: [Self; 3] = [Self::X86Linux, Self::ArmLinux, Self::X86Windows];

    pub fn host() -> Result<Self> {
        crate::HOST.parse()
    }

    pub fn triple(self) -> &'static str {
        match self {
            Self::X86Linux => "x86_64-unknown-linux-gnu",
            Self::ArmLinux => "aarch64-unknown-linux-gnu",
            Self::X86Windows => "x86_64-pc-windows-gnu",
        }
    }
}

impl FromStr for Target {
    type Err = Error;

    /// Takes the vendor-less and Debian spellings too, as clang does.
    fn from_str(triple: &str) -> Result<Self> {
        let parts: Vec<&str> = triple.split('-').collect();
        Ok(match parts[..] {
            ["x86_64", .., "linux", "gnu"] => Self::X86Linux,
            ["aarch64", .., "linux", "gnu"] => Self::ArmLinux,
            ["x86_64", .., "windows", "gnu"] | ["x86_64", "w64", "mingw32"] => Self::X86Windows,
            _ => {
                let known = Self::ALL.map(Self::triple).join(", ");
                bail!("unknown target `{triple}`; the targets are {known}")
            }
        })
    }
}

impl fmt::Display for Target {
    fn fmt(&self, formatter: &mut fmt::Formatter) -> fmt::Result {
        formatter.write_str(self.triple())
    }
}
