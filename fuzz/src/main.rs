use std::num::NonZero;
use std::process::ExitCode;

use anyhow::{Context, Result, bail};
use lace_fuzz::campaign::{Campaign, Trial};
use lace_fuzz::tools::Tools;
use lace_fuzz::{mutants, programs};
use lexopt::Arg::{Long, Short, Value};
use lexopt::ValueExt;

const USAGE: &str = "\
Usage: cargo xtask fuzz programs|lace|phy [FLAGS]

  programs    random programs must print what they should, with both compilers at -O0 and -O2
  lace        both compilers must treat damaged Lace programs soundly, and alike
  phy         lacec must treat damaged phy programs soundly

  --count N   how many inputs to try; 1000 by default
  --seed N    the first input's seed, from which the others count up; 0 by default
  -j N        how many batches run at once; one a core by default

The inputs that show a fault stay in target/fuzz/.
";

fn main() -> ExitCode {
    run().unwrap_or_else(|error| {
        eprintln!("error: {error:#}");
        ExitCode::from(2)
    })
}

fn run() -> Result<ExitCode> {
    let mut flags = lexopt::Parser::from_env();
    let (mut kind, mut first, mut count, mut jobs) = (None, 0u64, 1000, None);
    while let Some(flag) = flags.next()? {
        match flag {
            Value(name) if kind.is_none() => kind = Some(name.string()?),
            Long("seed") => first = flags.value()?.parse()?,
            Long("count") => count = flags.value()?.parse::<NonZero<u64>>()?.get(),
            Short('j') => jobs = Some(flags.value()?.parse::<NonZero<usize>>()?.get()),
            Long("help") | Short('h') => return Ok(xtask::show_help(USAGE)),
            _ => return Err(flag.unexpected().into()),
        }
    }
    let (trial, batch): (Trial, _) = match kind.as_deref() {
        Some("programs") => (&programs::trial, programs::BATCH),
        Some("lace") => (&mutants::lace_trial, mutants::BATCH),
        Some("phy") => (&mutants::phy_trial, mutants::BATCH),
        _ => bail!("say what to try: `programs`, `lace` or `phy`"),
    };
    let mut campaign = Campaign::of(
        first
            ..first
                .checked_add(count)
                .context("the last seed is too large")?,
        batch,
    );
    campaign.jobs = jobs.unwrap_or(campaign.jobs);
    let findings = campaign.run(&Tools::prepare()?, trial, |batch, total| {
        batch
            .faults
            .iter()
            .for_each(|fault| println!("FAULT {fault}"));
        println!("{total}");
    })?;
    Ok(ExitCode::from(u8::from(!findings.faults.is_empty())))
}
