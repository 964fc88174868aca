//! The flags of `cargo xtask suite`.

use std::num::NonZero;

use anyhow::{Result, ensure};
use lace_llvm::Target;
use lexopt::Arg::{Long, Short, Value};
use lexopt::ValueExt;

pub const USAGE: &str = "\
Usage: cargo xtask suite [FILTER]... [FLAGS]

Runs the Lace programs whose path contains a filter, or those in a given file or folder.

  --compiler PROGRAM   lace0, stage1, stage2 or a path; may be repeated [lace0 and stage2]
  -O LEVEL             may be repeated [0 and 2]
  --target TRIPLE      build for that target, and run under qemu-user or wine
  --bless              rewrite the expectations of failing tests
  -j N                 run N tests at once [one a core]

The directives are described in docs/testing.md.
";

/// An empty or absent field stands for its default.
#[derive(Default)]
pub struct Request {
    pub filters: Vec<String>,
    pub compilers: Vec<String>,
    pub levels: Vec<u8>,
    pub target: Option<Target>,
    pub bless: bool,
    pub jobs: Option<NonZero<usize>>,
}

impl Request {
    /// `None` when help is asked for.
    pub fn parse(mut flags: lexopt::Parser) -> Result<Option<Self>> {
        let mut request = Self::default();
        while let Some(flag) = flags.next()? {
            match flag {
                Value(filter) => request.filters.push(filter.string()?),
                Long("compiler") => request.compilers.push(flags.value()?.string()?),
                Short('O') => request.levels.push(flags.value()?.parse()?),
                Long("target") => request.target = Some(flags.value()?.string()?.parse()?),
                Long("bless") => request.bless = true,
                Short('j') => request.jobs = Some(flags.value()?.parse()?),
                Long("help") | Short('h') => return Ok(None),
                _ => return Err(flag.unexpected().into()),
            }
        }
        ensure!(
            request.levels.iter().all(|&level| level <= 3),
            "-O takes 0, 1, 2 or 3"
        );
        Ok(Some(request))
    }
}
