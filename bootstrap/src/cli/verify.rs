//! `bootlace verify FILE`

use std::path::PathBuf;

use super::context::{Context, Outcome, Start};
use super::findings::Findings;
use super::render;
use crate::{Result, Verification, VerifyVerdict};

#[derive(clap::Args)]
pub(super) struct Arguments {
    /// A compiler, or the folder of a whole stage. It is never run
    file: PathBuf,
    #[command(flatten)]
    start: Start,
}

pub(super) fn run(context: &Context, arguments: Arguments) -> Result<Outcome> {
    let session = context.session_from(&arguments.start, true)?;
    let verification = session.verify(&arguments.file)?;
    let mut findings = Findings::new(&verification.verdict, &verification.summary);
    findings.table = format!(
        "{}\n{}",
        render::stage_table(&verification.stages),
        digests(&verification)
    );
    findings.add_evidence("what differs", verification.evidence.as_ref());
    findings.remarks.extend(
        verification
            .caveats
            .iter()
            .map(|caveat| format!("note: {caveat}")),
    );
    findings.next_steps.extend(verification.next_step.clone());
    Ok(findings.into_outcome(
        verification.verdict == VerifyVerdict::Verified,
        verification,
    ))
}

fn digests(verification: &Verification) -> String {
    let Verification {
        materials,
        stages,
        given,
        built,
        ..
    } = verification;
    let mut text = format!(
        "trusted:\n  {}  the sources\n  {}  stage 0\n",
        materials.sources, stages[0].digest
    );
    for tool in &materials.tools {
        let name = match tool.paths.as_slice() {
            [path] => path.display().to_string(),
            _ => format!("`{}`", tool.name),
        };
        text += &format!("  {}  {name}\n", tool.digest);
    }
    text + &format!("compared:\n  {given}  given\n  {built}  built\n")
}
