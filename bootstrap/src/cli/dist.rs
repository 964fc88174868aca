//! `bootlace dist`

use std::path::PathBuf;

use indicatif::HumanBytes;
use serde_json::json;

use super::context::{Context, Outcome};
use super::{render, signing_key};
use crate::{Delivery, Proof, Release, ReleaseRequest, RemoteUse, Result};

#[derive(clap::Args)]
pub(super) struct Arguments {
    /// Release for this target [default: those of the settings, of [dist], or this machine]
    #[arg(long, value_name = "TRIPLE")]
    target: Vec<String>,
    /// Release a tree that differs from its commit, and say so in the provenance
    #[arg(long)]
    allow_dirty: bool,
    /// Sign the checksums and the provenance with this OpenSSH Ed25519 private key
    #[arg(long, value_name = "KEY")]
    sign: Option<PathBuf>,
    /// Take results from the remote servers, and say how many in the provenance
    #[arg(long)]
    trust_remote: bool,
}

pub(super) fn run(context: &Context, arguments: Arguments) -> Result<Outcome> {
    let request = ReleaseRequest {
        targets: arguments.target,
        allow_dirty: arguments.allow_dirty,
        signing_key: signing_key::read(context, arguments.sign.as_deref())?,
    };
    let project = context.project()?;
    let mut options = context.options(&project)?;
    if options.uses_remote()? {
        options.remote = RemoteUse::Releases;
        if !arguments.trust_remote {
            options.remote = RemoteUse::Off;
            let note = "a release takes nothing from a remote server without `--trust-remote`";
            options.reporter().note(note);
        }
    }
    Ok(match context.open(project, options)?.dist(&request)? {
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
    for file in [&release.checksums, &release.provenance]
        .into_iter()
        .chain(&release.signatures)
    {
        text += &format!("{}\n", render::shorten(file));
    }
    text.extend(
        release
            .signer
            .iter()
            .map(|key| format!("signed by {key}\n")),
    );
    text += &render::audit(&release.audit);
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
    let details = match proof.differences.is_empty() {
        true => render::audit(&proof.audit),
        false => list + "`bootlace bootstrap` finds out why\n",
    };
    let mut document = json!(proof.audit);
    document["differences"] = json!(proof.differences);
    Outcome::new(
        false,
        format!("nothing was {participle}: {complaint}\n{details}"),
        document,
    )
}
