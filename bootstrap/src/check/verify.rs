//! Diverse double-compiling: is a given compiler exactly what the sources and a trusted seed give?
//!
//! The given file is only ever read. A compiler that carries something its source does not, and
//! passes it on to every compiler that it builds, reaches a fixpoint; it fails here.

use std::fs;
use std::path::{Path, PathBuf};

use serde::Serialize;

use crate::base::digest::Digest;
use crate::base::error::changed_during_run;
use crate::base::error::{Error, IoContext, Result};
use crate::base::event::StageReport;
use crate::base::pattern::relative_path;
use crate::base::scan::FileDigests;
use crate::base::scan::scan;
use crate::base::tree::{Difference, Entry, Tree};
use crate::build::Builder;
use crate::build::materials::Materials;
use crate::build::stage::Stage;
use crate::check::audit::{Accepted, Caveat, audit};
use crate::check::evidence;
use crate::check::evidence::Evidence;
use crate::check::independence::rebuild_independently;
use crate::check::proof::Proof;
use crate::config::compare::Comparison;

pub(crate) const COMMAND: &str = "verify";

/// The verdict of `verify`.
#[derive(Debug, Clone, Copy, PartialEq, Eq, Serialize)]
#[serde(rename_all = "kebab-case")]
#[non_exhaustive]
pub enum VerifyVerdict {
    /// It is exactly what the sources produce.
    Verified,
    /// It is not.
    Mismatch,
    /// The sources reach no fixpoint, so there is no one compiler to hold it against.
    NoFixpoint,
    /// A signature that was asked for does not hold.
    BadSignature,
}

/// Whether a given compiler is what the sources produce, and what was trusted to say so.
#[derive(Debug, Clone, Serialize)]
#[non_exhaustive]
pub struct Verification {
    /// The verdict.
    pub verdict: VerifyVerdict,
    /// The same in plain words.
    pub summary: String,
    /// What to do about a failure.
    pub next_step: Option<String>,
    /// What a success does not show, or what may explain a mismatch.
    pub caveats: Vec<String>,
    /// Those of the caveats that are about the stages' lineage, with their files.
    pub caveat_details: Vec<Caveat>,
    /// What the manifest accepts, and so is trusted too.
    pub accepted: Vec<Accepted>,
    /// For an archive: how the tools here differ from those in its provenance.
    pub other_tools: Vec<String>,
    /// What was checked.
    pub file: PathBuf,
    /// Its SHA-256; for a folder, one digest of the files that were checked.
    pub given: Digest,
    /// The same for what was built.
    pub built: Digest,
    /// The sources, the seed and the tools.
    #[serde(flatten)]
    pub materials: Materials,
    /// The stages. Stage 0 is trusted too.
    pub stages: Vec<StageReport>,
    /// How the given and the built compiler differ; without a fixpoint, how stages 2 and 3 do.
    pub evidence: Option<Evidence>,
}

impl Verification {
    /// Whether it is verified and, if `strict`, has no caveat.
    pub fn passes(&self, strict: bool) -> bool {
        self.verdict == VerifyVerdict::Verified && (!strict || self.caveats.is_empty())
    }
}

/// What is being checked, as it was before anything ran.
enum Given {
    Compiler(Digest, u64),
    Folder(Tree),
}

/// Rebuilds from stage 0, and compares stage 2 with a compiler or with a folder of a whole stage.
///
/// The session must have been opened with `no_cache`, so that it has read every source itself.
pub fn verify(builder: &Builder, file: &Path) -> Result<Verification> {
    let given = read_given(builder, file)?;
    let suspects = given.programs(builder);
    let proof = rebuild_independently(builder, file, &suspects)?;
    let stage = &proof.stages[2];
    let (given_digest, built, differences) = match &given {
        Given::Compiler(digest, size) => compare_compiler(stage, *digest, *size),
        Given::Folder(files) => {
            let [given, built] = checkable(builder, files, &proof)?;
            (given.digest(), built.digest(), given.differences(&built))
        }
    };
    let mut verification = verified(builder, file, given_digest, built, &proof.stages)?;
    if proof.proven().is_none() {
        return without_fixpoint(builder, verification, &proof);
    } else if !differences.is_empty() {
        verification.verdict = VerifyVerdict::Mismatch;
        verification.summary = format!("{} is not what the sources produce", file.display());
        verification.next_step = Some(MISMATCH_ADVICE.to_owned());
        verification.evidence = Some(evidence::keep(
            builder,
            COMMAND,
            ["given", "built"],
            &differences,
        )?);
    } else {
        verification
            .caveats
            .extend(caveats(builder, &given, &proof)?);
    }
    Ok(verification)
}

/// The report of a success, which a failure then amends.
pub fn verified(
    builder: &Builder,
    file: &Path,
    given: Digest,
    built: Digest,
    stages: &[Stage],
) -> Result<Verification> {
    let audit = audit(builder, stages)?;
    Ok(Verification {
        verdict: VerifyVerdict::Verified,
        summary: format!("{} is exactly what the sources produce", file.display()),
        next_step: None,
        caveats: audit.messages(),
        caveat_details: audit.caveats,
        accepted: audit.accepted,
        other_tools: Vec::new(),
        file: file.to_owned(),
        given,
        built,
        materials: builder.materials(stages),
        stages: stages.iter().map(Stage::report).collect(),
        evidence: None,
    })
}

pub fn without_fixpoint(
    builder: &Builder,
    verification: Verification,
    proof: &Proof,
) -> Result<Verification> {
    Ok(Verification {
        verdict: VerifyVerdict::NoFixpoint,
        summary: format!(
            "{}, so {} cannot be checked",
            proof.complaint(),
            verification.file.display()
        ),
        next_step: Some("run `bootlace bootstrap --no-cache` to find out why".to_owned()),
        evidence: Some(evidence::keep(
            builder,
            COMMAND,
            proof.sides(),
            &proof.differences,
        )?),
        ..verification
    })
}

fn read_given(builder: &Builder, file: &Path) -> Result<Given> {
    let metadata = fs::metadata(file).cannot("read", file)?;
    if metadata.is_dir() {
        let files = scan(file, &*builder.hashes)?;
        builder.store_files(&files, file)?;
        return Ok(Given::Folder(files));
    }
    if !metadata.is_file() {
        return Err(Error::usage(format!(
            "{} is neither a file nor a folder",
            file.display()
        )));
    }
    let digest = builder
        .hashes
        .digest(file, &metadata)
        .cannot("read", file)?;
    if !builder.store.copy_in(file, &digest)? {
        return Err(changed_during_run(file));
    }
    Ok(Given::Compiler(digest, metadata.len()))
}

/// A given folder's files and stage 2's, less those that `compare` leaves out and that the
/// folder lacks or that change from one build to the next.
fn checkable(builder: &Builder, given: &Tree, proof: &Proof) -> Result<[Tree; 2]> {
    let comparison = Comparison::new(&builder.project.manifest)?;
    let (built, again) = (&proof.stages[2].files, &proof.stages[3].files);
    let is_checked = |path: &str| {
        comparison.covers(path) || (given.get(path).is_some() && built.get(path) == again.get(path))
    };
    Ok([given, built].map(|files| {
        let checked = files.iter().filter(|(path, _)| is_checked(path));
        checked
            .map(|(path, entry)| (path.clone(), entry.clone()))
            .collect()
    }))
}

fn caveats(builder: &Builder, given: &Given, proof: &Proof) -> Result<Vec<String>> {
    let mut caveats = Vec::from_iter(seed_caveat(&proof.stages));
    let stage = &proof.stages[2];
    match given {
        Given::Compiler(..) if stage.files.len() > 1 => caveats.push(format!(
            "only `{}` was checked; to check the files that come with it, give their folder or archive",
            stage.compiler
        )),
        Given::Folder(files) => {
            let [checked, _] = checkable(builder, files, proof)?;
            let unchecked = files.len() - checked.len();
            caveats.extend((unchecked > 0).then(|| {
                format!("{unchecked} of its files change with every build, and were not checked")
            }));
        }
        Given::Compiler(..) => {}
    }
    Ok(caveats)
}

pub(crate) fn seed_caveat(stages: &[Stage]) -> Option<String> {
    let is_own_seed = stages.first()?.compiler_entry() == stages.get(2)?.compiler_entry();
    is_own_seed.then(|| "stage 0 is this same compiler, so the result is only as trustworthy as what made stage 0".to_owned())
}

pub(crate) const MISMATCH_ADVICE: &str = "check that it was built from these sources, with these tools and under this build root \
    (`bootlace repro` shows what else the build depends on). If it was, it holds something that its source does not";

impl Given {
    fn programs(&self, builder: &Builder) -> Vec<Digest> {
        match self {
            Given::Compiler(digest, _) => vec![*digest],
            Given::Folder(files) => programs(builder, files),
        }
    }
}

/// The files that are run or, with an interpreter, loaded as the compiler. An archive has one folder more.
pub(crate) fn programs(builder: &Builder, files: &Tree) -> Vec<Digest> {
    let compiler = relative_path(builder.project.manifest.compiler.get_ref()).unwrap_or_default();
    let programs = files
        .iter()
        .filter(|(path, entry)| entry.is_executable() || Path::new(path).ends_with(&compiler));
    programs.filter_map(|(_, entry)| entry.digest()).collect()
}

/// By content alone: a download loses its executable bit.
fn compare_compiler(stage: &Stage, digest: Digest, size: u64) -> (Digest, Digest, Vec<Difference>) {
    let built = stage.compiler_entry().cloned();
    let built_digest = built
        .as_ref()
        .and_then(Entry::digest)
        .expect("a finished stage has its compiler");
    let difference = Difference {
        path: stage.compiler.clone(),
        left: Some(Entry::File {
            digest,
            size,
            executable: true,
        }),
        right: built,
    };
    (
        digest,
        built_digest,
        Vec::from_iter((digest != built_digest).then_some(difference)),
    )
}
