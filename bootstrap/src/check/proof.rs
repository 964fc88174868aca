//! The chain of stages, and the comparison that ends it.
//!
//! ```text
//! stage 0 = the [[stage0]] steps, or else the seed
//! stage 1 = stage 0 (sources)
//! stage 2 = stage 1 (sources)
//! stage 3 = stage 2 (sources)      must equal stage 2
//! ```

use crate::base::error::{Error, Result};
use crate::base::ids::StageId;
use crate::base::tree::Difference;
use crate::build::Builder;
use crate::build::seed::Proven;
use crate::build::stage::Stage;
use crate::check::audit::{Audit, audit};
use crate::check::chain::{build_first, build_stage};
use crate::check::equivalence::set_aside;
use crate::config::compare::Comparison;
use crate::config::manifest::Manifest;

/// The first stage that the compiler's own code built, and so the one that is proven and released.
const PROVEN_STAGE: usize = 2;
pub const LAST_STAGE: u32 = 3;

/// Stages 0 to 3, and how the last two differ.
#[derive(Debug, Clone)]
#[non_exhaustive]
pub struct Proof {
    /// The stages, by number.
    pub stages: Vec<Stage>,
    /// The compared files that differ between stage `left` and the next one.
    pub differences: Vec<Difference>,
    /// 2; or 1, if only `settles-at = 1` does not hold.
    pub left: usize,
    /// What the proof leaves open, even if it holds.
    pub audit: Audit,
    /// The files that differ too, but only in what a normaliser leaves out.
    pub equivalent: Vec<String>,
}

impl Proof {
    /// As in "stages 2 and 3 differ".
    pub(crate) fn complaint(&self) -> String {
        match self.differences.is_empty() {
            true => "the proof has a caveat, and --strict allows none".to_owned(),
            false => format!("stages {} and {} differ", self.left, self.left + 1),
        }
    }

    /// The names of the two sides of `differences`.
    pub(crate) fn sides(&self) -> [&'static str; 2] {
        match self.left {
            1 => ["stage 1", "stage 2"],
            _ => ["stage 2", "stage 3"],
        }
    }

    /// Stage 2, if it rebuilt itself: bit for bit, but for the `equivalent` files.
    pub fn proven(&self) -> Option<&Stage> {
        self.differences
            .is_empty()
            .then(|| &self.stages[PROVEN_STAGE])
    }
}

/// Builds stages 0 to 3, and compares the last two.
pub fn bootstrap(builder: &Builder) -> Result<Proof> {
    let stages = build_up_to(builder, LAST_STAGE)?;
    let (left, differences) = differences_of(builder, &stages)?;
    if !differences.is_empty() {
        builder.check_one_system()?;
    }
    let unequal = compare(&builder.project.manifest, &stages[left], &stages[left + 1])?;
    let is_set_aside = |path: &String| {
        differences
            .binary_search_by(|file| file.path.cmp(path))
            .is_err()
    };
    let equivalent = unequal
        .into_iter()
        .map(|file| file.path)
        .filter(is_set_aside)
        .collect();
    Ok(Proof {
        audit: audit(builder, &stages)?,
        stages,
        equivalent,
        differences,
        left,
    })
}

/// A stage 0 that `--stage0` replaces need not be this same source.
pub fn must_settle_at_1(builder: &Builder) -> bool {
    let settles_at = builder.project.manifest.settles_at.as_ref();
    builder.options.stage0.is_none() && settles_at.is_some_and(|stage| *stage.get_ref() == 1)
}

/// A stage that should equal the next one, and the files in which it does not.
pub fn differences_of(builder: &Builder, stages: &[Stage]) -> Result<(usize, Vec<Difference>)> {
    first_unsettled(builder, |left| {
        compare_normalised(builder, &stages[left], &stages[left + 1])
    })
}

/// The same, whatever the normalisers say.
pub fn byte_differences_of(
    builder: &Builder,
    stages: &[Stage],
) -> Result<(usize, Vec<Difference>)> {
    let manifest = &builder.project.manifest;
    first_unsettled(builder, |left| {
        compare(manifest, &stages[left], &stages[left + 1])
    })
}

fn first_unsettled(
    builder: &Builder,
    after: impl Fn(usize) -> Result<Vec<Difference>>,
) -> Result<(usize, Vec<Difference>)> {
    let last = after(PROVEN_STAGE)?;
    if last.is_empty() && must_settle_at_1(builder) {
        let first = after(1)?;
        if !first.is_empty() {
            return Ok((1, first));
        }
    }
    Ok((PROVEN_STAGE, last))
}

/// Builds stages 0 to `last`, and proves nothing.
pub fn build_up_to(builder: &Builder, last: u32) -> Result<Vec<Stage>> {
    // A tool that only the later stages use should not take a stage 0 to be missed.
    builder.tools.of_steps(&StageId::Number(last))?;
    let mut stages = vec![build_first(
        builder,
        &builder.plan(StageId::Number(0), None),
    )?];
    for number in 1..=last {
        let plan = builder.plan(StageId::Number(number), stages.last());
        stages.push(build_stage(builder, &plan)?);
    }
    Ok(stages)
}

/// Bootstraps an older revision, which is a seed only if it rebuilds itself.
pub fn prove(builder: &Builder) -> Result<Proven> {
    let proof = bootstrap(builder)?;
    let Some(stage) = proof.proven().cloned() else {
        return Err(Error::usage("it does not rebuild itself")
            .help("run `bootlace bootstrap` in a checkout of it to see why, or name another"));
    };
    let mut caveats = proof.audit.messages();
    caveats.extend(
        (!proof.equivalent.is_empty()).then(|| "its stages are equivalent, not equal".to_owned()),
    );
    Ok(Proven {
        stage,
        stages: proof.stages,
        caveats,
    })
}

/// Builds the compiler for `target` with `proven`.
pub fn cross_build(builder: &Builder, proven: &Stage, target: &str) -> Result<Stage> {
    let is_plain = |letter: char| letter.is_ascii_alphanumeric() || "-_.".contains(letter);
    if target.is_empty() || !target.chars().all(is_plain) {
        return Err(Error::usage(format!("`{target}` cannot be a target"))
            .help("use letters, digits, `-`, `_` and `.`, as in aarch64-unknown-linux-gnu"));
    }
    build_stage(
        builder,
        &builder.plan(StageId::Cross(target.to_owned()), Some(proven)),
    )
}

/// Runs the manifest's `[[test]]` steps, if it has any, with `proven` as `$prev`.
pub fn test(builder: &Builder, proven: &Stage) -> Result<Option<Stage>> {
    let has_tests = !builder.project.manifest.test.is_empty();
    has_tests
        .then(|| build_stage(builder, &builder.plan(StageId::Test, Some(proven))))
        .transpose()
}

/// As [`compare`], without the files that a normaliser finds equivalent.
pub fn compare_normalised(
    builder: &Builder,
    left: &Stage,
    right: &Stage,
) -> Result<Vec<Difference>> {
    let mut differences = compare(&builder.project.manifest, left, right)?;
    set_aside(builder, &mut differences).map(|_| differences)
}

/// The files that the manifest's `compare` covers and that differ between two stages.
pub fn compare(manifest: &Manifest, left: &Stage, right: &Stage) -> Result<Vec<Difference>> {
    let comparison = Comparison::new(manifest)?;
    for stage in [left, right] {
        let Some((links, program)) = stage.files.resolve(&stage.compiler) else {
            continue;
        };
        links
            .iter()
            .chain([&program])
            .try_for_each(|path| comparison.check_covers(path))?;
    }
    comparison.check_matches([&left.files, &right.files], &right.folder)?;
    let mut differences = left.files.differences(&right.files);
    differences.retain(|difference| comparison.covers(&difference.path));
    Ok(differences)
}
