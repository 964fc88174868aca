//! `bootlace verify FILE`

use std::path::{Path, PathBuf};

use super::context::{Context, Outcome, Start};
use super::findings::Findings;
use super::{render, signing_key};
use crate::base::text::{one_line, some_of};
use crate::config::home;
use crate::{
    ArchiveOutcome, Error, RebuiltArchive, Result, Signature, SignerRole, Verification,
    VerifyRequest,
};

#[derive(clap::Args)]
pub(super) struct Arguments {
    /// A compiler, the folder of a whole stage, or a release archive. It is never run
    file: PathBuf,
    /// Require that the archive's release is signed by a key in this file
    #[arg(long, value_name = "KEY.pub")]
    signer: Option<PathBuf>,
    /// Require that a key in this file has signed a rebuild of the archive; may be repeated
    #[arg(long, value_name = "KEY.pub")]
    rebuilder: Vec<PathBuf>,
    /// If the archive matches, sign that as a rebuilder, with this OpenSSH Ed25519 private key
    #[arg(long, value_name = "KEY")]
    sign: Option<PathBuf>,
    /// Write that signature here [default: beside the archive]
    #[arg(long, value_name = "FILE", requires = "sign")]
    output: Option<PathBuf>,
    /// Has no effect: an archive is rebuilt with whatever tools are here
    #[arg(long)]
    any_tools: bool,
    #[command(flatten)]
    start: Start,
}

pub(super) fn run(context: &Context, arguments: Arguments) -> Result<Outcome> {
    let file = &arguments.file;
    let involves_keys =
        arguments.signer.is_some() || arguments.sign.is_some() || !arguments.rebuilder.is_empty();
    if involves_keys && file.is_dir() {
        let message = format!(
            "{} is a folder, and only the archives of a release are signed",
            file.display()
        );
        return Err(Error::usage(message));
    }
    let request = request(context, &arguments)?;
    let holds = |verification: &Verification| verification.passes(context.flags.strict);
    let session = context.session_from(&arguments.start, true)?;
    if !involves_keys && !session.is_release_archive(file) {
        let verification = session.verify(file)?;
        return Ok(findings(&verification).into_outcome(holds(&verification), verification));
    }
    Ok(match session.verify_archive_with(&request)? {
        ArchiveOutcome::Rebuilt(rebuilt) => {
            archive_findings(&rebuilt).into_outcome(holds(&rebuilt.verification), rebuilt)
        }
        ArchiveOutcome::BadSignature(bad) => {
            let mut findings = Findings::new(&bad.verdict, &bad.summary);
            findings.table = format!("nothing was built\n  {}  given\n", bad.given);
            findings.next_steps.push(bad.next_step.clone());
            findings.into_outcome(false, bad)
        }
    })
}

fn request(context: &Context, arguments: &Arguments) -> Result<VerifyRequest> {
    let expanded = |path: &PathBuf| home::expand(path);
    Ok(VerifyRequest {
        archive: arguments.file.clone(),
        signer: arguments.signer.as_ref().map(expanded).transpose()?,
        rebuilders: arguments
            .rebuilder
            .iter()
            .map(expanded)
            .collect::<Result<_>>()?,
        output: arguments.output.as_ref().map(expanded).transpose()?,
        signing_key: signing_key::read(context, arguments.sign.as_deref())?,
    })
}

fn archive_findings(rebuilt: &RebuiltArchive) -> Findings {
    let mut findings = findings(&rebuilt.verification);
    let unchecked = rebuilt
        .unchecked_signatures
        .iter()
        .map(|file| render::shorten(file) + "\n");
    if unchecked.len() > 0 {
        findings.add_detail(
            "signatures that were not checked, since no --signer or --rebuilder gave their key",
            unchecked.collect(),
        );
    }
    let written = (rebuilt.new_signature.iter())
        .map(|file| format!("your signature is in {}", render::shorten(file)));
    let lines = rebuilt.signatures.iter().map(describe).chain(written);
    findings.remarks.splice(..0, lines);
    findings
}

fn describe(signature: &Signature) -> String {
    let deed = match signature.role {
        SignerRole::Signer => "signed",
        SignerRole::Rebuilder => "rebuilt",
    };
    let owner = one_line(format!("{} {}", signature.key, signature.comment).trim_end());
    let tree = if signature.dirty {
        ", from a dirty tree"
    } else {
        ""
    };
    format!("{deed} by {owner}{tree}")
}

fn findings(verification: &Verification) -> Findings {
    let mut findings = Findings::new(&verification.verdict, &verification.summary);
    findings.table = format!(
        "{}\n{}",
        render::stage_table(&verification.stages),
        digests(verification)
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
    findings.add_caveats(&verification.caveats, &verification.accepted);
    findings.next_steps.extend(verification.next_step.clone());
    findings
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
    for used in &materials.outside {
        let (digest, name) = match Vec::from_iter(&used.files)[..] {
            [(name, digest)] => (
                digest,
                Path::new(&used.folder).join(name).display().to_string(),
            ),
            _ => (
                &used.digest,
                format!("{}: {}", used.folder, some_of(used.files.keys())),
            ),
        };
        text += &format!("  {digest}  {}\n", one_line(&name));
    }
    text + &format!("compared:\n  {given}  given\n  {built}  built\n")
}
