//! Short runs with fixed seeds, the proof that they can fail, and the language's limits.

mod limits;
mod planted;

use std::ops::Range;
use std::sync::LazyLock;

use lace_fuzz::campaign::{Campaign, Findings, Trial};
use lace_fuzz::tools::Tools;
use lace_fuzz::{mutants, programs};

static TOOLS: LazyLock<Tools> = LazyLock::new(|| Tools::prepare().unwrap());

fn without_faults(trial: Trial, seeds: Range<u64>, batch: u64) -> Findings {
    let findings = Campaign::of(seeds, batch)
        .run(&TOOLS, trial, |_, _| {})
        .unwrap();
    assert!(findings.faults.is_empty(), "{}", findings.faults.join("\n"));
    findings
}

#[test]
fn a_few_random_programs_run_as_they_should() {
    let findings = without_faults(&programs::trial, 0..12, 12);
    assert!(
        findings.counts["finish"] > 0 && findings.counts["trap"] > 0,
        "{findings}"
    );
}

#[test]
#[ignore = "takes 20 seconds of LLVM's time"]
fn more_random_programs_run_as_they_should() {
    without_faults(&programs::trial, 12..112, programs::BATCH);
}

#[test]
fn damaged_lace_programs_are_treated_soundly_and_alike() {
    let findings = without_faults(&mutants::lace_trial, 0..1000, mutants::BATCH);
    assert!(
        findings.counts["accepted"] > 50 && findings.counts["refused"] > 500,
        "{findings}"
    );
}

#[test]
fn damaged_phy_programs_are_treated_soundly() {
    let findings = without_faults(&mutants::phy_trial, 0..1000, mutants::BATCH);
    assert!(
        findings.counts["accepted"] > 50 && findings.counts["refused"] > 500,
        "{findings}"
    );
}
