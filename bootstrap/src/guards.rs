//! Refuses stages that would be equal for the wrong reason.

use std::fs::File;
use std::io::Read;
use std::path::Path;

use crate::action::Area;
use crate::error::{Error, Result};
use crate::run::{self, Job};
use crate::session::Session;
use crate::stage::{Cache, Finished, Stage, StagePlan};
use crate::tree::Entry;

impl Session {
    /// A `configure` that ignores the compiler lets the seed build two identical stages.
    pub(crate) fn check_compiler_ran(&self, stage: &Stage, plan: &StagePlan) -> Result<()> {
        let having = |ran: Option<bool>| {
            stage
                .actions
                .iter()
                .filter(move |finished| finished.result.ran_compiler == ran)
        };
        if having(Some(true)).next().is_some() {
            return Ok(());
        }
        for unwatched in having(None) {
            if self.trips_probe(unwatched, plan)? {
                return Ok(());
            }
        }
        Err(Error::usage(format!("{} succeeded without running $compiler, so it proves nothing", stage.id))
            .help(r#"make the build run "$compiler" itself; a `configure` that ignores CC may take --cc="$compiler""#))
    }

    fn trips_probe(
        &self,
        Finished { action, result, .. }: &Finished,
        plan: &StagePlan,
    ) -> Result<bool> {
        let surroundings = &plan.surroundings;
        run::prepare(self, surroundings)?;
        let has_run = Job {
            session: self,
            action,
            surroundings,
            worker: 0,
            is_abandoned: &|| false,
        }
        .probe()?;
        // A result that was kept out of the store stays out.
        if has_run && plan.cache != Cache::Off && self.store.result(&action.key()).is_some() {
            let mut result = result.clone();
            result.ran_compiler = Some(true);
            self.store.record(action.key(), &result)?;
        }
        Ok(has_run)
    }

    /// `make` takes a compiler left in the source tree for finished work, and every stage is that file.
    pub(crate) fn check_compiler_is_new(&self, stage: &Stage) -> Result<()> {
        let Some(compiler) = stage.compiler_entry() else {
            return Ok(());
        };
        let was_seen = |path: &str| {
            stage
                .actions
                .iter()
                .any(|finished| finished.action.input_at(Area::Sources, path).is_some())
        };
        let is_product = |path: &str| self.is_built_program(path, &stage.compiler);
        let mut copies = self
            .sources()
            .iter()
            .filter(|(_, entry)| *entry == compiler);
        let Some((path, _)) = copies.find(|(path, _)| was_seen(path) && is_product(path)) else {
            return Ok(());
        };
        let manifest = &self.project().manifest;
        let error = Error::usage(format!("the compiler that {} left is the source file `{path}`, so it proves nothing", stage.id))
            .help(format!(
                "if that is an old build or the seed, leave it out with \"!{path}\" in `sources` or `inputs`; \
                 if it is a launcher script, take away its executable bit and `install` it"
            ));
        Err(manifest.blame(&manifest.compiler)(error))
    }

    /// Whether the source file `path`, which has a program's bytes, was built rather than written.
    /// A script not named like `compiler` may well be the compiler's source, and compile to itself.
    pub(crate) fn is_built_program(&self, path: &str, compiler: &str) -> bool {
        Path::new(path).file_name() == Path::new(compiler).file_name()
            || !is_script(&self.project().root.join(path))
    }

    pub(crate) fn check_compiler(&self, stage: &Stage) -> Result<()> {
        let Stage {
            id,
            compiler,
            files,
            ..
        } = stage;
        let error = match stage.compiler_entry() {
            Some(Entry::File { executable, .. }) if *executable || id.target().is_some() => {
                return Ok(());
            }
            Some(Entry::File { .. }) => Error::usage(format!(
                "the compiler that {id} left, $out/{compiler}, is not executable"
            ))
            .help("end the step that writes it with `chmod +x`"),
            _ if files.resolve(compiler).is_none() => Error::usage(format!(
                "the compiler that {id} left, $out/{compiler}, is a link that leaves $out"
            ))
            .help("copy the program, or write a script that runs it"),
            _ => {
                let left: Vec<&str> = files
                    .iter()
                    .take(8)
                    .map(|(path, _)| path.as_str())
                    .collect();
                let left = if left.is_empty() {
                    "nothing".to_owned()
                } else {
                    left.join(", ")
                };
                Error::usage(format!("{id} left no compiler at $out/{compiler}")).help(format!(
                    "write it there, or correct `compiler`; in $out it left {left}"
                ))
            }
        };
        let manifest = &self.project().manifest;
        Err(manifest.blame(&manifest.compiler)(error))
    }
}

fn is_script(path: &Path) -> bool {
    let mut start = [0; 2];
    File::open(path)
        .and_then(|mut file| file.read_exact(&mut start))
        .is_ok()
        && start == *b"#!"
}
