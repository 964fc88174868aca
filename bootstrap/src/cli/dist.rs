//! `bootlace dist`

use indicatif::HumanBytes;
use serde_json::json;

use super::context::{Context, Outcome};
use super::render;
use crate::{Delivery, Proof, Release, ReleaseRequest, Result};

#[derive(clap::Args)]
pub(super) struct Arguments {
    /// Release for this target [default: those of the settings, of [dist], or this machine]
    #[arg(long, value_name = "TRIPLE")]
    target: Vec<String>,
    /// Release a tree that differs from its commit, and say so in the provenance
    #[arg(long)]
    allow_dirty: bool,
}

pub(super) fn run(context: &Context, arguments: Arguments) -> Result<Outcome> {
    let request = ReleaseRequest {
        targets: arguments.target,
        allow_dirty: arguments.allow_dirty,
    };
    Ok(match context.session()?.dist(&request)? {
        Delivery::Done(release) => Outcome::new(true, describe(&release), release),
        Delivery::Unproven(proof) => unproven(&proof, "released"),
    })
}

fn describe(release: &Release) -> String {
    let mut text = render::stage_table(&release.stages) + "\n";
    for archive in &release.archives {
        let path = render::shorten(&release.folder.join(&archive.name));
        text += &format!(
            "{path}  ({}, {})\n",
            HumanBytes(archive.size),
            archive.digest.short()
        );
    }
    text += &format!(
        "{}\n{}\n",
        render::shorten(&release.checksums),
        render::shorten(&release.provenance)
    );
    text + if release.dirty {
        "released from a dirty tree, as the provenance says\n"
    } else {
        ""
    }
}

/// The outcome of a command that would not go on without a fixpoint.
pub(super) fn unproven(proof: &Proof, participle: &str) -> Outcome {
    let ([left, right], complaint) = (proof.sides(), proof.complaint());
    let list = render::difference_list(&proof.differences, left, right);
    let text = format!(
        "nothing was {participle}: {complaint}\n{list}`bootlace bootstrap` finds out why\n"
    );
    Outcome::new(false, text, json!({ "differences": proof.differences }))
}
