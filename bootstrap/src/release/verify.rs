//! Makes one archive of a release again, and compares the two.

use std::collections::BTreeSet;
use std::fs::{self, File};
use std::io;
use std::path::Path;

use super::archive;
use super::checkout::Checkout;
use super::other_tools::other_tools;
use super::package::{Package, SOURCE};
use super::provenance::Provenance;
use super::release_name;
use super::signing::rebuilder::Rebuilder;
use super::stage_for;
use crate::base::digest::Digest;
use crate::base::error::{Error, ErrorKind, IoContext, Result};
use crate::base::files;
use crate::base::scan::scan;
use crate::base::text::one_line;
use crate::base::tree::Tree;
use crate::build::Builder;
use crate::build::stage::Stage;
use crate::check::audit::audit;
use crate::check::evidence;
use crate::check::evidence::Evidence;
use crate::check::independence::{rebuild_independently, refuse_evidence};
use crate::check::verify::verified;
use crate::check::verify::without_fixpoint;
use crate::check::verify::{
    COMMAND, MISMATCH_ADVICE, Verification, VerifyVerdict, programs, seed_caveat,
};
use crate::diff;

const EXTENSIONS: [&str; 2] = [".tar.gz", ".zip"];

/// The archive under test, and what its provenance says.
struct Given<'a> {
    path: &'a Path,
    digest: Digest,
    /// Empty if it cannot be unpacked.
    files: Tree,
    /// `None` for the source archive.
    target: Option<String>,
    provenance: Option<Provenance>,
}

/// Whether `file` is for [`crate::Session::verify_archive`] rather than [`crate::Session::verify`].
pub fn is_release_archive(builder: &Builder, file: &Path) -> bool {
    let name = file.to_string_lossy();
    // A compiler can be an archive itself, as a jar is.
    let is_packed_release =
        || diff::is_archive(file).unwrap_or(false) && Given::read(builder, file).is_ok();
    file.is_file()
        && (EXTENSIONS.iter().any(|extension| name.ends_with(extension)) || is_packed_release())
}

/// Rebuilds an archive of a release from stage 0, and compares the bytes. `rebuilder` signs a match.
///
/// A difference with other tools than the provenance's is an error, since it proves nothing.
pub fn rebuild_and_compare(
    builder: &Builder,
    file: &Path,
    rebuilder: Option<&Rebuilder>,
) -> Result<Verification> {
    let given = Given::read(builder, file)?;
    let borrowed = given.lend_variables(builder)?;
    let mut checkout = Checkout::read(builder, &BTreeSet::from_iter(given.target.clone()))?;
    if let Some(provenance) = &given.provenance {
        checkout.time = provenance.parameters().archive_time;
    }
    let (package, stages) = match &given.target {
        None => {
            refuse_evidence(builder, file)?;
            (Package::of_source(builder, &checkout)?, Vec::new())
        }
        Some(target) => {
            let proof = rebuild_independently(builder, file, &programs(builder, &given.files))?;
            if proof.proven().is_none() {
                let unchecked = verified(
                    builder,
                    file,
                    given.digest,
                    proof.stages[2].digest,
                    &proof.stages,
                )?;
                return without_fixpoint(builder, unchecked, &proof);
            }
            let stage = stage_for(builder, &proof, target)?;
            let package = Package::for_target(builder, &stage, target)?;
            let cross = stage.id.target().is_some().then_some(stage);
            (
                package,
                proof
                    .stages
                    .into_iter()
                    .chain(cross)
                    .collect::<Vec<Stage>>(),
            )
        }
    };
    let folder = builder.project.state_folder().join("rebuilt");
    files::remove(&folder)?;
    files::create_folder(&folder)?;
    let built = archive::write(&package, checkout.time, &folder)?;
    let mut verification = Verification {
        other_tools: match (&given.provenance, &given.target) {
            (Some(provenance), Some(target)) => other_tools(builder, provenance, target, &stages)?,
            _ => Vec::new(),
        },
        ..verified(builder, file, given.digest, built.digest, &stages)?
    };
    if given.digest == built.digest {
        if given.files.is_empty() {
            let message = format!(
                "{} could not be unpacked, so it may have vouched for itself",
                file.display()
            );
            return Err(
                Error::new(ErrorKind::Io, message).help("make room in $TMPDIR, and run again")
            );
        }
        // A name can promise a compiler, or another target's, that the archive does not hold.
        if file.file_name() != Some(built.name.as_ref()) {
            verification.summary += &format!(" as {}", built.name);
        }
        let dirty = checkout.is_dirty().then(|| {
            format!(
                "it matches this tree, which differs from its commit: {}",
                checkout.changes()
            )
        });
        let caveats = seed_caveat(&stages)
            .into_iter()
            .chain(dirty)
            .chain(borrowed);
        verification.caveats.extend(caveats);
        if let Some(rebuilder) = rebuilder.filter(|_| verification.passes(builder.options.strict)) {
            let audit = audit(builder, &stages)?;
            rebuilder.sign(Provenance::new(
                builder,
                &checkout,
                &stages,
                &audit,
                &[built],
            )?)?;
        }
        return Ok(verification);
    }
    let evidence = archive_evidence(builder, file, &folder.join(&built.name))?;
    if !verification.other_tools.is_empty() {
        return Err(inconclusive(&verification, &evidence));
    }
    verification
        .caveats
        .extend(given.excuses(builder, &checkout));
    Ok(Verification {
        verdict: VerifyVerdict::Mismatch,
        summary: format!("{} is not what the sources produce", file.display()),
        next_step: Some(MISMATCH_ADVICE.to_owned()),
        evidence: Some(evidence),
        ..verification
    })
}

pub(super) fn digest_of(builder: &Builder, archive: &Path) -> Result<Digest> {
    File::open(archive)
        .and_then(|file| Digest::of_copy(builder.options.cancel.reader(file), io::sink()))
        .cannot("read", archive)
}

fn archive_evidence(builder: &Builder, given: &Path, built: &Path) -> Result<Evidence> {
    evidence::discard(&builder.project, COMMAND)?;
    let folder = evidence::folder(&builder.project, COMMAND);
    for (side, archive) in [("given", given), ("built", built)] {
        let copy = folder
            .join(side)
            .join(archive.file_name().unwrap_or_default());
        files::create_parent(&copy)?;
        fs::copy(archive, &copy).cannot("write", &copy)?;
    }
    Evidence::explain(&builder.project, folder, [given, built], ["given", "built"])
}

fn inconclusive(verification: &Verification, evidence: &Evidence) -> Error {
    let tools = verification.other_tools.iter().map(|tool| one_line(tool));
    Error::usage(format!(
        "{} differs from the rebuilt archive, but that proves nothing, \
         since the tools here are not the ones in its provenance:\n{}",
        verification.file.display(),
        tools.collect::<Vec<_>>().join("\n")
    ))
    .help(format!(
        "verify it with the same tools; both archives, and how they differ, are in {}",
        evidence.folder.display()
    ))
}

impl<'a> Given<'a> {
    fn read(builder: &Builder, path: &'a Path) -> Result<Given<'a>> {
        let release = release_name(builder)?;
        let digest = digest_of(builder, path)?;
        let files = unpacked_files(builder, path)?;
        Ok(Given {
            path,
            digest,
            target: target_of(path, &files, &release)?,
            files,
            provenance: Provenance::beside(path.parent().unwrap_or(path), &release)?,
        })
    }

    /// Lets the provenance's values stand in for the commands that fail here. Each gives a caveat, since
    /// whoever made the archive chose the value, and it goes into the build.
    fn lend_variables(&self, builder: &Builder) -> Result<Vec<String>> {
        let by_stage = self
            .provenance
            .as_ref()
            .map(|found| &found.parameters().variables);
        let Some(recorded) = by_stage.and_then(|stages| stages.get("stage2")) else {
            return Ok(Vec::new());
        };
        let caveat = |(name, value): (String, String)| {
            format!(
                "the command of the variable `{name}` fails here, so its value is the provenance's: {value:?}"
            )
        };
        Ok(builder
            .tools
            .fall_back_on(recorded)?
            .into_iter()
            .map(caveat)
            .collect())
    }

    /// What could explain a difference, short of tampering.
    fn excuses(&self, builder: &Builder, checkout: &Checkout) -> Vec<String> {
        let mut excuses = Vec::from_iter(checkout.is_dirty().then(|| {
            format!(
                "the tree here differs from its commit: {}",
                checkout.changes()
            )
        }));
        let Some(provenance) = &self.provenance else {
            excuses.push(format!(
                "no provenance lies beside {}, so its tools and its time are unknown",
                self.path.display()
            ));
            return excuses;
        };
        if provenance.sources() != Some(builder.sources.digest()) {
            excuses.push("the provenance names other sources than these".to_owned());
        }
        if provenance.parameters().dirty {
            excuses
                .push("the provenance says that the release was made from a dirty tree".to_owned());
        }
        let build_root = &provenance.circumstances().build_root;
        if *build_root != builder.environment.build_root {
            excuses.push(format!(
                "the release was built under {}; if files embed that, pass it as --build-root",
                build_root.display()
            ));
        }
        excuses
    }
}

/// A damaged archive is no error: it is one that differs, and has no files. But with a sound one
/// that cannot be unpacked here, nothing could tell whether it vouches for itself.
fn unpacked_files(builder: &Builder, archive: &Path) -> Result<Tree> {
    let folder = builder.project.state_folder().join("unpacked");
    files::remove(&folder)?;
    files::create_folder(&folder)?;
    let unpacked = diff::unpack(archive, &folder).map(|()| scan(&folder, &*builder.hashes));
    files::remove(&folder)?;
    match unpacked {
        Ok(Err(error)) if error.kind != ErrorKind::Usage => Err(error),
        Ok(files) => Ok(files.unwrap_or_default()),
        Err(cause) if is_damage(&cause) => Ok(Tree::default()),
        Err(cause) => Err(Error::new(ErrorKind::Io, format!("cannot unpack {cause}"))
            .help("make room in the project's folder and in $TMPDIR, and run again")),
    }
}

fn is_damage(cause: &io::Error) -> bool {
    use io::ErrorKind::{
        AlreadyExists, InvalidData, InvalidInput, NotADirectory, Other, UnexpectedEof,
    };
    matches!(
        cause.kind(),
        AlreadyExists | InvalidData | InvalidInput | NotADirectory | Other | UnexpectedEof
    )
}

/// The target that the archive's name claims or, if it was renamed, that of the folder in it.
fn target_of(archive: &Path, files: &Tree, release: &str) -> Result<Option<String>> {
    let name = archive.file_name().unwrap_or_default().to_string_lossy();
    let stem = EXTENSIONS
        .iter()
        .find_map(|extension| name.strip_suffix(extension));
    let top = files
        .iter()
        .next()
        .and_then(|(path, _)| path.split('/').next());
    let parse = |text: &str| match text.strip_prefix(release)? {
        "" => Some(None),
        rest => {
            let target = rest
                .strip_prefix('-')
                .filter(|target| !target.contains([' ', '(']))?;
            Some((target != SOURCE).then(|| target.to_owned()))
        }
    };
    stem.and_then(parse).or_else(|| parse(top?)).ok_or_else(|| {
        Error::usage(format!(
            "{} is not an archive of {release}",
            archive.display()
        ))
        .help("check out the source of its version; `bootlace diff` compares any two archives")
    })
}
