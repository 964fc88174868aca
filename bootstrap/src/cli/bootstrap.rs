//! `bootlace bootstrap`

use serde::Serialize;

use super::bisect::{self, Budget};
use super::context::{Context, Outcome, Start};
use super::findings::Findings;
use super::{origin, render};
use crate::{
    Audit, Bisection, DEFAULT_LAST_STAGE, Difference, Judgement, Materials, Result, Session, Stage,
    StageReport, Verdict,
};

#[derive(clap::Args)]
pub(super) struct Arguments {
    /// Also cross-build the proven compiler for this target
    #[arg(long, value_name = "TRIPLE")]
    target: Vec<String>,
    /// Also run the manifest's [[test]] steps on the proven compiler
    #[arg(long)]
    test: bool,
    /// If stages 2 and 3 differ, follow the chain up to this stage
    #[arg(long, value_name = "N", default_value_t = DEFAULT_LAST_STAGE, value_parser = clap::value_parser!(u32).range(3..))]
    last_stage: u32,
    /// Build stage 3 this many more times, to catch output that varies only now and then
    #[arg(long, value_name = "N", default_value_t = 0)]
    repeat: u16,
    #[command(flatten)]
    budget: Budget,
    #[command(flatten)]
    start: Start,
}

#[derive(Serialize)]
struct Report<'a> {
    #[serde(flatten)]
    judgement: &'a Judgement,
    #[serde(flatten)]
    materials: Materials,
    #[serde(flatten)]
    audit: Audit,
    stages: Vec<StageReport>,
    differences: &'a [Difference],
    bisect: Option<Bisection>,
    equivalent: &'a [String],
}

pub(super) fn run(context: &Context, mut arguments: Arguments) -> Result<Outcome> {
    arguments.start.repeat = arguments.repeat.into();
    let session = context.session_from(&arguments.start, false)?;
    let proof = match session.bootstrap() {
        Ok(proof) => proof,
        Err(error) => return arguments.budget.after_failure(&session, error),
    };
    let judgement = session.judge(&proof, arguments.last_stage)?;
    let proven = proof
        .proven()
        .filter(|_| judgement.verdict != Verdict::Nondeterministic);
    let (summary, further) = match proven {
        Some(proven) => (
            format!(
                "{} ({})",
                judgement.summary,
                render::shorten(&proven.folder)
            ),
            further_stages(&session, proven, &arguments)?,
        ),
        None => (judgement.summary.clone(), Vec::new()),
    };
    let stages = proof.stages.iter().chain(&further);
    let is_unsettled = matches!(judgement.verdict, Verdict::Late | Verdict::Diverged);
    let report = Report {
        judgement: &judgement,
        materials: session.materials(stages.clone()),
        audit: session.audit(stages.clone())?,
        stages: stages.map(Stage::report).collect(),
        differences: &proof.differences,
        bisect: match is_unsettled {
            true => arguments.budget.diagnose(&session, None)?,
            false => None,
        },
        equivalent: &proof.equivalent,
    };

    let mut findings = Findings::new(&judgement.verdict, &summary);
    findings.table = render::stage_table(
        &[
            report.materials.setup.as_slice(),
            &report.stages,
            &judgement.later_stages,
        ]
        .concat(),
    );
    findings.add_evidence("what differs", judgement.evidence.as_ref());
    origin::add_to(&mut findings, judgement.origin.as_ref());
    findings.next_steps.extend(judgement.next_step.clone());
    if is_unsettled {
        bisect::add_to(&mut findings, report.bisect.as_ref());
    }
    findings.remarks.extend(further.iter().filter_map(|stage| {
        let folder = render::shorten(&stage.folder);
        Some(format!("cross-built for {} ({folder})", stage.id.target()?))
    }));
    findings.add_caveats(&report.audit.messages(), &report.audit.accepted);
    let holds = proven.is_some() && report.audit.passes(context.flags.strict);
    Ok(findings.into_outcome(holds, report))
}

/// The test stage and the cross builds that were asked for.
fn further_stages(session: &Session, proven: &Stage, arguments: &Arguments) -> Result<Vec<Stage>> {
    let mut stages = Vec::new();
    if arguments.test {
        stages.extend(session.test(proven).map_err(bisect::suggest_for_test)?);
    }
    let targets = match arguments.target.as_slice() {
        [] => &session.options().settings.targets,
        given => given,
    };
    for target in targets {
        stages.push(session.cross_build(proven, target)?);
    }
    Ok(stages)
}
