//! `bootlace verify FILE`

use std::path::PathBuf;

use super::context::{Context, Outcome, Start};
use super::findings::Findings;
use super::render;
use crate::base::text::one_line;
use crate::{Result, Verification, VerifyVerdict};

#[derive(clap::Args)]
pub(super) struct Arguments {
    /// A compiler, the folder of a whole stage, or a release archive. It is never run
    file: PathBuf,
    /// Has no effect: an archive is rebuilt with whatever tools are here
    #[arg(long)]
    any_tools: bool,
    #[command(flatten)]
    start: Start,
}

pub(super) fn run(context: &Context, arguments: Arguments) -> Result<Outcome> {
    let session = context.session_from(&arguments.start, true)?;
    let verification = match session.is_release_archive(&arguments.file) {
        true => session.verify_archive(&arguments.file, arguments.any_tools)?,
        false => session.verify(&arguments.file)?,
    };
    let mut findings = Findings::new(&verification.verdict, &verification.summary);
    findings.table = format!(
        "{}\n{}",
        render::stage_table(&verification.stages),
        digests(&verification)
    );
    if !verification.other_tools.is_empty() {
        let lines = verification
            .other_tools
            .iter()
            .map(|tool| one_line(tool) + "\n");
        findings.add_detail(
            "rebuilt with other tools than the release was",
            lines.collect(),
        );
    }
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
        "trusted:\n  {}  the manifest\n  {}  the sources\n",
        materials.manifest, materials.sources
    );
    text.extend(
        stages
            .first()
            .map(|stage| format!("  {}  stage 0\n", stage.digest)),
    );
    if let Some(setup) = &materials.setup {
        text += &format!("  {}  what [[setup]] built\n", setup.digest);
    }
    for link in &materials.seeds {
        text += &format!("  {}  {}\n", link.digest, one_line(&link.to_string()));
    }
    for tool in &materials.tools {
        let name = match tool.paths.as_slice() {
            [path] => path.display().to_string(),
            _ => format!("`{}`", tool.name),
        };
        text += &format!("  {}  {name}\n", tool.digest);
    }
    text + &format!("compared:\n  {given}  given\n  {built}  built\n")
}
