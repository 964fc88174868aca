//! The crate's front: one run of the engine on one project.

use std::collections::BTreeMap;
use std::ffi::OsString;
use std::path::Path;
use std::time::Duration;

use crate::base::error::{Error, Result};
use crate::base::tree::{Difference, Tree};
use crate::build::Builder;
use crate::build::materials::Materials;
use crate::build::stage::Stage;
use crate::check::audit::{Audit, audit};
use crate::check::bisect::{self, BisectOptions, Bisection};
use crate::check::doctor::{Diagnosis, examine};
use crate::check::promote::{self, Promotion};
use crate::check::proof::{self, Proof};
use crate::check::repro::{self, Repro, ReproOptions};
use crate::check::verdict::{self, Judgement};
use crate::check::verify::{self, Verification};
use crate::config::options::Options;
use crate::config::project::Project;
use crate::config::settings::Settings;
use crate::exec::environment::Environment;
use crate::release::install::{self, InstallRequest, Installation};
use crate::release::verify_signed::{ArchiveOutcome, VerifyRequest, verify_signed};
use crate::release::{self, Delivery, Release, ReleaseRequest};

/// A project's sources as they were at one moment, and the questions that can be asked of them.
///
/// While it lives, other sessions of the same checkout wait.
pub struct Session {
    builder: Builder,
}

impl Session {
    /// Takes the project's lock, and reads its sources.
    pub fn open(project: Project, options: Options) -> Result<Session> {
        Builder::open(project, options, proof::prove).map(|builder| Session { builder })
    }

    /// Its project.
    pub fn project(&self) -> &Project {
        &self.builder.project
    }

    /// The options that it was opened with.
    pub fn options(&self) -> &Options {
        &self.builder.options
    }

    /// How many of the results that it has used so far came from a remote cache or executor.
    pub fn remote_results(&self) -> usize {
        self.builder.remote_results()
    }

    /// The sources, as they were when it was opened.
    pub fn sources(&self) -> &Tree {
        &self.builder.sources
    }

    /// The commit of the sources, and how they differ from it.
    pub fn revision(&self) -> Result<release::Revision> {
        release::revision(&self.builder)
    }

    /// The sources, and the tools that `stages` used.
    pub fn materials<'a>(&self, stages: impl IntoIterator<Item = &'a Stage>) -> Materials {
        self.builder.materials(stages)
    }

    /// What `stages` leave open: those of a proof, and any that were built with it.
    pub fn audit<'a>(&self, stages: impl IntoIterator<Item = &'a Stage>) -> Result<Audit> {
        audit(&self.builder, stages)
    }

    /// Builds stages 0 to 3, and compares the last two.
    pub fn bootstrap(&self) -> Result<Proof> {
        proof::bootstrap(&self.builder)
    }

    /// Builds stages 0 to `last`, and proves nothing.
    pub fn build_up_to(&self, last: u32) -> Result<Vec<Stage>> {
        proof::build_up_to(&self.builder, last)
    }

    /// The variables that a command needs to use the compiler of `stage`: those of a step, and `PATH`.
    pub fn variables_for_using(&self, stage: &Stage) -> Result<BTreeMap<String, OsString>> {
        self.builder.variables_for_using(stage)
    }

    /// Proves the fixpoint, and compares the checked-in seed with the proven stage.
    pub fn check_seed(&self) -> Result<Delivery<Promotion>> {
        self.with_proven_seed(promote::check)
    }

    /// Proves the fixpoint, and replaces the checked-in seed with the proven stage.
    pub fn promote(&self) -> Result<Delivery<Promotion>> {
        self.with_proven_seed(promote::promote)
    }

    fn with_proven_seed(
        &self,
        work: fn(&Builder, &Stage) -> Result<Promotion>,
    ) -> Result<Delivery<Promotion>> {
        promote::place(&self.builder)?;
        let proof = self.bootstrap()?;
        match proof.proven() {
            Some(proven) => work(&self.builder, proven).map(Delivery::Done),
            None => Ok(Delivery::Unproven(proof)),
        }
    }

    /// The files that the manifest's `compare` covers and that differ between two stages.
    pub fn compare(&self, left: &Stage, right: &Stage) -> Result<Vec<Difference>> {
        proof::compare(&self.project().manifest, left, right)
    }

    /// Builds the compiler for `target` with `proven`.
    pub fn cross_build(&self, proven: &Stage, target: &str) -> Result<Stage> {
        proof::cross_build(&self.builder, proven, target)
    }

    /// Runs the manifest's `[[test]]` steps, if it has any, with `proven` as `$prev`.
    pub fn test(&self, proven: &Stage) -> Result<Option<Stage>> {
        proof::test(&self.builder, proven)
    }

    /// Gives the verdict on `proof`. For a failed one it reruns what it needs, without the cache,
    /// and builds no stage past `last_stage`.
    pub fn judge(&self, proof: &Proof, last_stage: u32) -> Result<Judgement> {
        verdict::judge(&self.builder, proof, last_stage)
    }

    /// Builds the chain as far as it goes, and names what was miscompiled in it.
    pub fn bisect(&self, options: &BisectOptions) -> Result<Bisection> {
        bisect::bisect(&self.builder, options)
    }

    /// Bisects for up to `budget`, after a bootstrap that missed its fixpoint or ended in `failure`.
    /// Gives nothing if there is no good compiler.
    pub fn diagnose(&self, failure: Option<&Error>, budget: Duration) -> Result<Option<Bisection>> {
        bisect::diagnose(&self.builder, failure, budget)
    }

    /// Rebuilds stages 0 to 2 without the cache, unchanged and under varied conditions.
    pub fn repro(&self, options: &ReproOptions) -> Result<Repro> {
        repro::repro(&self.builder, options)
    }

    /// Rebuilds from stage 0, and compares stage 2 with a compiler or with a folder of a whole stage.
    ///
    /// The session must have been opened with `no_cache`, so that it has read every source itself.
    pub fn verify(&self, file: &Path) -> Result<Verification> {
        verify::verify(&self.builder, file)
    }

    /// Whether `file` is for [`Session::verify_archive`] rather than [`Session::verify`].
    pub fn is_release_archive(&self, file: &Path) -> bool {
        release::verify::is_release_archive(&self.builder, file)
    }

    /// Rebuilds an archive of a release from stage 0, and compares the bytes. The session must have
    /// been opened with `no_cache`.
    ///
    /// A difference with other tools than the provenance's is an error, since it proves nothing.
    /// `any_tools` has no effect.
    pub fn verify_archive(&self, file: &Path, _any_tools: bool) -> Result<Verification> {
        release::verify::rebuild_and_compare(&self.builder, file, None)
    }

    /// The same, with the signatures that `bootlace verify` can check and make.
    pub fn verify_archive_with(&self, request: &VerifyRequest) -> Result<ArchiveOutcome> {
        verify_signed(&self.builder, request)
    }

    /// Proves the fixpoint, runs the tests, cross-builds, and writes the release to `dist/`.
    pub fn dist(&self, request: &ReleaseRequest) -> Result<Delivery<Release>> {
        release::dist(&self.builder, request)
    }

    /// Proves the fixpoint, and installs `files` of `[dist]`, or else the compiler alone.
    pub fn install(&self, prefix: &Path) -> Result<Delivery<Installation>> {
        self.install_with(&InstallRequest::new(prefix))
    }

    /// The same, with all the choices of `bootlace install`.
    pub fn install_with(&self, request: &InstallRequest) -> Result<Delivery<Installation>> {
        install::install(&self.builder, request)
    }
}

/// Looks for everything that the project uses, and goes on past what is missing. It builds nothing.
pub fn doctor(project: Result<(Project, Options)>) -> Diagnosis {
    examine(project.and_then(|(project, options)| Builder::open(project, options, proof::prove)))
}

impl Project {
    /// Its sources as they are now. This takes no lock, and writes nothing.
    pub fn read_sources(&self, settings: &Settings) -> Result<Tree> {
        Builder::peek_at_sources(self, settings)
    }

    /// The fixed environment of its actions under these settings.
    pub fn surroundings(&self, settings: &Settings) -> Environment {
        Environment::fixed(self.build_root(settings))
    }
}
