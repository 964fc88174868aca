//! `bootlace promote`

use serde::Serialize;

use super::context::{Context, Outcome, Start};
use super::dist::unproven;
use super::findings::Findings;
use super::render;
use crate::{Delivery, Promotion, Result};

#[derive(clap::Args)]
pub(super) struct Arguments {
    /// Write nothing, and exit with 1 if the seed is not what the sources give
    #[arg(long)]
    check: bool,
    #[command(flatten)]
    start: Start,
}

#[derive(Clone, Copy, PartialEq, Serialize)]
#[serde(rename_all = "kebab-case")]
enum State {
    Current,
    Promoted,
    Stale,
}

#[derive(Serialize)]
struct Report<'a> {
    verdict: State,
    #[serde(flatten)]
    promotion: &'a Promotion,
}

pub(super) fn run(context: &Context, Arguments { check, start }: Arguments) -> Result<Outcome> {
    let session = context.session_from(&start, false)?;
    let delivery = if check {
        session.check_seed()
    } else {
        session.promote()
    };
    let promotion = match delivery? {
        Delivery::Done(promotion) => promotion,
        Delivery::Unproven(proof) => {
            return Ok(unproven(&proof, if check { "checked" } else { "promoted" }));
        }
    };
    super::remote::note_share(&session);
    let seed = render::shorten(&promotion.seed);
    let likeness = if promotion.equivalent.is_empty() {
        ""
    } else {
        "equivalent to "
    };
    let (verdict, summary) = match (promotion.is_current(), promotion.written.is_empty()) {
        (true, true) => (
            State::Current,
            format!("{seed} is {likeness}what the sources give"),
        ),
        (true, false) => (
            State::Promoted,
            format!("{seed} is now {likeness}what the sources give"),
        ),
        (false, _) => (State::Stale, format!("{seed} is not what the sources give")),
    };
    let mut findings = Findings::new(&verdict, &summary);
    findings.table = render::difference_list(&promotion.differences, "the seed", "stage 2");
    findings
        .remarks
        .extend(promotion.backup.iter().map(|folder| {
            format!(
                "the files that were replaced are in {}",
                render::shorten(folder)
            )
        }));
    let has = |is_built: bool| {
        promotion
            .differences
            .iter()
            .any(|file| file.right.is_some() == is_built)
    };
    if has(true) {
        let step = if check {
            "run `bootlace promote`, and commit the seed"
        } else {
            "commit the seed"
        };
        findings.next_steps.push(step.to_owned());
    }
    if has(false) {
        let step = "remove the files that only the seed has, or leave them out of its `files`";
        findings.next_steps.push(step.to_owned());
    }
    Ok(findings.into_outcome(
        verdict != State::Stale,
        Report {
            verdict,
            promotion: &promotion,
        },
    ))
}
