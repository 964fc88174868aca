//! A rebuild that owes nothing to the programs that it is meant to check.

use std::path::Path;

use crate::digest::Digest;
use crate::error::{Error, ErrorKind, Result};
use crate::proof::Proof;
use crate::session::Session;
use crate::stage::{Stage, StageId};
use crate::tree::Tree;
use crate::verify::COMMAND;

const MISSING_SEED: &str = "/nonexistent/seed";

impl Session {
    /// Builds stages 0 to 3 from nothing, in `.bootlace/verify/`. It refuses a seed, a tool or a
    /// stage 0 that is one of `suspects`, the programs in `file`.
    pub(crate) fn rebuild_independently(&self, file: &Path, suspects: &[Digest]) -> Result<Proof> {
        if !self.options().no_cache {
            return Err(Error::usage(
                "verifying needs a session that was opened with `no_cache`",
            ));
        }
        self.discard_evidence(COMMAND)?;
        let refuse = |what: String| {
            let message = format!("{} cannot vouch for itself: {what}", file.display());
            Err(Error::usage(message).help("start from an independent compiler, with `--stage0`"))
        };
        if let Some(what) = self.suspect_input(suspects)? {
            return refuse(what);
        }
        let stages = self.rebuild(COMMAND, 0, self.surroundings())?;
        if let Some(path) = self.suspect_in_stage0(&stages[0], suspects) {
            return refuse(format!("stage 0 has the same `{path}`"));
        }
        self.check_seed_matters(&stages[0])?;

        let stages = self.rebuild_after(stages, COMMAND, 3, self.surroundings())?;
        let differences = self.compare(&stages[2], &stages[3])?;
        if !differences.is_empty() {
            self.forget_contradicted(&stages)?;
        }
        Ok(Proof {
            stages,
            differences,
        })
    }

    /// Says which seed, tool or source is a suspect, before any of them has run.
    fn suspect_input(&self, suspects: &[Digest]) -> Result<Option<String>> {
        let options = self.options();
        // The seed is looked at on its own first, since finding the tools may run some of them.
        let seed = &self.variables(&StageId::Number(0))?["seed"];
        if !seed.is_empty() && suspects.contains(&self.find_named_tool(seed)?.digest) {
            return Ok(Some(format!("it is the same as the seed, {seed}")));
        }
        if options.seed.is_none()
            && options.stage0.is_none()
            && let Some((path, _)) = self.checked_in(suspects).next()
        {
            return Ok(Some(format!("it is the same as the source file `{path}`")));
        }
        for number in u32::from(options.stage0.is_some())..=3 {
            let tools = self.tools(&StageId::Number(number))?.concat();
            if let Some(tool) = tools.iter().find(|tool| suspects.contains(&tool.digest)) {
                return Ok(Some(format!("it is the same as the tool `{}`", tool.name)));
            }
        }
        Ok(None)
    }

    /// The suspects that lie among the sources, as a checked-in seed does.
    fn checked_in<'a>(&'a self, suspects: &'a [Digest]) -> impl Iterator<Item = (&'a str, Digest)> {
        let compiler = self.project().manifest.compiler.get_ref();
        among(self.sources(), suspects).filter(|(path, _)| self.is_built_program(path, compiler))
    }

    /// An honest seed may build the very same program, so only a copied one counts.
    fn suspect_in_stage0<'a>(&self, stage0: &'a Stage, suspects: &[Digest]) -> Option<&'a str> {
        let copied: Vec<Digest> = match self.options().stage0 {
            Some(_) => suspects.to_vec(),
            None => self
                .checked_in(suspects)
                .map(|(_, digest)| digest)
                .collect(),
        };
        among(&stage0.files, &copied).map(|(path, _)| path).next()
    }

    /// A `configure` that ignores the given seed would leave the work to the usual compiler, and the
    /// result would look independent of it. So stage 0 must fail or change when the seed is missing.
    fn check_seed_matters(&self, stage0: &Stage) -> Result<()> {
        let Some(seed) = &self.options().seed else {
            return Ok(());
        };
        self.note("checking that stage 0 needs the seed: without it, a step should fail");
        let mut surroundings = self.surroundings().clone();
        let missing = ("seed".to_owned(), MISSING_SEED.to_owned());
        surroundings.overrides.extend([missing]);
        for finished in &stage0.actions {
            match self.rerun(&finished.action, &surroundings) {
                Ok(again) if again.written.digest() == finished.result.written.digest() => {}
                Err(error) if error.kind != ErrorKind::Step => return Err(error),
                _ => return Ok(()),
            }
        }
        let message = format!("stage 0 is the same without the seed {}", seed.display());
        Err(Error::usage(message).help(
            r#"make [[stage0]] build with "$seed"; a `configure` that ignores CC may take --cc="$seed""#,
        ))
    }

    /// A stored fixpoint must not outlive a run that shows it to have been luck.
    fn forget_contradicted(&self, stages: &[Stage]) -> Result<()> {
        for finished in stages.iter().flat_map(|stage| &stage.actions) {
            let key = finished.action.key();
            if let Some(stored) = self.store.result(&key)
                && stored.written.digest() != finished.result.written.digest()
            {
                self.store.forget(key)?;
            }
        }
        Ok(())
    }
}

fn among<'a>(files: &'a Tree, digests: &[Digest]) -> impl Iterator<Item = (&'a str, Digest)> {
    let files = files.iter();
    let files = files.filter_map(|(path, entry)| Some((path.as_str(), entry.digest()?)));
    files.filter(|(_, digest)| digests.contains(digest))
}
