//! Gives each culprit its evidence, the command at which its change starts, and a next step.

use super::narrow::{Culprit, Narrowed};
use super::trials::{Change, Trials};
use super::{COMMAND, Finding, suspect};
use crate::base::error::Result;
use crate::build::stage::Stage;
use crate::check::conditions::{Condition, Setting};
use crate::check::{evidence, origin};

pub fn all(trials: &Trials, plain: &[Stage], narrowed: &Narrowed) -> Result<Vec<Finding>> {
    let (pinned, reference) = match &narrowed.pinned {
        Some((pinned, reference)) => (&pinned[..], &reference[..]),
        None => (&[][..], plain),
    };
    let finding = |culprit| one(trials, reference, pinned, culprit);
    narrowed.culprits.iter().map(finding).collect()
}

fn one(
    trials: &Trials,
    reference: &[Stage],
    pinned: &[Condition],
    Culprit { conditions, change }: &Culprit,
) -> Result<Finding> {
    let advice: Vec<&str> = conditions.iter().map(|cause| cause.advice()).collect();
    let mut finding = Finding {
        conditions: conditions.clone(),
        next_step: advice.join("; "),
        evidence: None,
        origin: None,
        error: None,
    };
    let differences = match change {
        Change::Files(differences, _) => differences,
        Change::Failure(error) => {
            finding.error = Some(error.clone());
            return Ok(finding);
        }
    };
    let is_random = conditions == &[Condition::Random];
    let sides = match is_random {
        true => ["first build", "second build"],
        false => ["first build", "varied build"],
    };
    let names: Vec<String> = conditions.iter().map(Condition::to_string).collect();
    let name = format!("{COMMAND}/{}", names.join("+"));
    finding.evidence = Some(evidence::keep(trials.builder, &name, sides, differences)?);

    let varied = Setting {
        pinned,
        varied: conditions,
        ..Setting::default()
    };
    let environments = [varied.held(), varied].map(|one| trials.variations.environment(one));
    if let Some(rerun) = suspect::find(trials.builder, reference, change, &environments[1])? {
        finding.origin = origin::find(&rerun, environments, &name, sides)?;
    }
    if is_random {
        finding.next_step = origin::advice(finding.origin.as_ref(), finding.evidence.as_ref());
    }
    Ok(finding)
}
