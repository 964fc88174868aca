//! `bootlace repro`

use super::context::{Context, Outcome, Start};
use super::findings::{Findings, name_of};
use super::origin;
use crate::check::conditions;
use crate::{Condition, ReproOptions, Result};

#[derive(clap::Args)]
pub(super) struct Arguments {
    /// Leave these conditions alone, and report them as not tried
    #[arg(long, value_name = "CONDITION,...", value_delimiter = ',')]
    skip: Vec<Condition>,
    /// Exit 2 if one of these conditions cannot be tried
    #[arg(
        long,
        value_name = "CONDITION,...",
        value_delimiter = ',',
        hide_possible_values = true
    )]
    require: Vec<Condition>,
    /// Rebuild unchanged this many more times, to catch output that varies only now and then
    #[arg(long, value_name = "N", default_value_t = 0)]
    repeat: u16,
    #[command(flatten)]
    start: Start,
}

pub(super) fn run(context: &Context, arguments: Arguments) -> Result<Outcome> {
    let Arguments {
        skip,
        require,
        repeat,
        mut start,
    } = arguments;
    start.repeat = repeat.into();
    let repro = context
        .session_from(&start, true)?
        .repro(&ReproOptions { skip, require })?;
    let mut findings = Findings::new(&repro.verdict, &repro.summary);
    for trial in &repro.conditions {
        let status = name_of(&trial.status).replace('-', " ");
        findings.table += &format!("{:12} {status:12} {}\n", trial.condition, trial.detail);
    }
    for finding in &repro.findings {
        let title = format!("what {} changes", conditions::list(&finding.conditions));
        findings.add_evidence(&title, finding.evidence.as_ref());
        origin::add_to(&mut findings, finding.origin.as_ref());
        if let Some(error) = &finding.error {
            let tail = error.failure.as_ref().map_or("", |failure| &failure.tail);
            findings.add_detail(
                &title,
                format!("the build fails: {}\n{}\n", error.message, tail.trim_end()),
            );
        }
        findings.next_steps.push(finding.next_step.clone());
    }
    let warnings = repro.warnings.iter();
    findings
        .remarks
        .extend(warnings.map(|warning| format!("warning: {warning}")));
    Ok(findings.into_outcome(repro.causes.is_empty(), repro))
}
