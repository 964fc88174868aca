//! Builds a stage, step by step.

use std::path::Path;
use std::sync::Arc;
use std::thread;

use super::Builder;
use super::plan::Planner;
use super::schedule::{StepRunner, Trust};
use super::stage::{Cache, Stage, StagePlan};
use crate::base::error::{Error, ErrorKind, Result};
use crate::base::event::Event;
use crate::base::ids::StageId;
use crate::base::scan::scan;
use crate::base::tree::{Entry, Tree};
use crate::store::materialize::contents;

/// Looks at a stage before its files are put in place, and gives it its lineage or refuses it.
pub type Inspection<'a> = &'a dyn Fn(&mut Stage) -> Result<()>;

impl Builder {
    /// The usual plan for building stage `id` with `prev`.
    pub fn plan<'a>(&self, id: StageId, prev: Option<&'a Stage>) -> StagePlan<'a> {
        StagePlan {
            folder: self.project.state_folder().join(id.folder_name()),
            id,
            prev,
            adapt: None,
            environment: self.environment.clone(),
            cache: if self.options.no_cache {
                Cache::Refresh
            } else {
                Cache::Use
            },
        }
    }

    /// Builds one stage, and puts its files in the plan's folder.
    pub fn build(&self, plan: &StagePlan, inspect: Inspection) -> Result<Stage> {
        // Stored files are checked only as they are copied, so that a run with nothing to do reads none.
        let stage = match self.try_build(plan, Trust::Records, inspect) {
            Err(error) if error.kind == ErrorKind::Damaged => {
                self.reporter
                    .note(format!("{}; rebuilding what is missing", error.message));
                if let Some(setup) = self.finished_setup() {
                    self.store_files(&setup.files, &setup.folder)?;
                }
                self.try_build(plan, Trust::CheckedFiles, inspect)
            }
            other => other,
        }?;
        self.reporter.emit(Event::StageFinished(stage.report()));
        Ok(stage)
    }

    /// Takes the files in `folder` as stage `id`, without running anything.
    pub fn adopt(&self, id: StageId, folder: &Path) -> Result<Stage> {
        let stage = self.stage_of(id, folder, scan(folder, &*self.hashes)?)?;
        self.check_compiler(&stage)?;
        Ok(stage)
    }

    fn try_build(&self, plan: &StagePlan, trust: Trust, inspect: Inspection) -> Result<Stage> {
        let (folder, hashes) = (&plan.folder, &*self.hashes);
        // With nothing to do, reading the folder takes about as long as finding the results.
        let (stage, present) = thread::scope(|scope| {
            let present = scope.spawn(|| contents(folder, hashes));
            (self.run_steps(plan, trust, inspect), present.join())
        });
        let (stage, started) = stage?;
        let present = match stage.actions.iter().all(|finished| finished.cached) {
            true => present.expect("reading a folder does not panic"),
            false => contents(folder, hashes),
        };
        self.writer().update(folder, present, &stage.files)?;
        Ok(Stage {
            seconds: self.reporter.now() - started,
            ..stage
        })
    }

    /// Gives the stage, which is not in its folder yet, and the time at which it was started.
    fn run_steps(
        &self,
        plan: &StagePlan,
        trust: Trust,
        inspect: Inspection,
    ) -> Result<(Stage, f64)> {
        let manifest = &self.project.manifest;
        let setup = match plan.id {
            StageId::Setup => None,
            _ => self.setup()?,
        };
        let interpreter = self.tools.interpreter_names(&plan.id)?;
        let steps = manifest.steps_of(&plan.id);
        let names: Vec<String> = steps
            .iter()
            .enumerate()
            .map(|(index, step)| step.get_ref().name_at(index))
            .collect();
        let started = self.reporter.now();
        self.reporter.emit(Event::StageStarted {
            stage: plan.id.clone(),
            steps: names.clone(),
            at: started,
        });

        let variables = self.tools.variables(&plan.id)?;
        let tools = self.tools.of_steps(&plan.id)?;
        let seed = match plan.id {
            StageId::Number(1) => self.tools.seed()?.map(|(tool, _)| tool),
            _ => None,
        };
        let runner = StepRunner {
            builder: self,
            plan,
            trust,
            prev_folder: plan.prev.map(|stage| stage.folder.as_path().into()),
        };
        let mut out = Tree::default();
        let mut finished = Vec::new();
        for ((step, name), tools) in steps.iter().zip(names).zip(&tools) {
            let planner = Planner {
                manifest,
                plan,
                variables: &variables,
                sources: &self.sources,
                setup: setup.map(|setup| &setup.files),
                interpreter: &interpreter,
                tools,
                seed: seed.as_ref(),
                out: &out,
            };
            let mut actions = planner.actions(step.get_ref(), name)?;
            if let Some(adapt) = plan.adapt {
                actions.iter_mut().try_for_each(adapt)?;
            }
            let ran = runner.run(actions, &Arc::from(tools.as_slice()), &mut out, &finished);
            finished.extend(ran.map_err(|error| match error.kind {
                ErrorKind::Step | ErrorKind::Usage => manifest.blame(&step.get_ref().run)(error),
                _ => error,
            })?);
        }

        let mut stage = Stage {
            actions: finished,
            tools: tools.concat(),
            ..self.stage_of(plan.id.clone(), &plan.folder, out)?
        };
        if !matches!(plan.id, StageId::Test | StageId::Setup) {
            self.check_compiler(&stage)?;
        }
        inspect(&mut stage)?;
        Ok((stage, started))
    }

    pub(super) fn stage_of(&self, id: StageId, folder: &Path, files: Tree) -> Result<Stage> {
        Ok(Stage {
            compiler: self.project.manifest.compiler_in(self.tools.scope(&id))?,
            id,
            folder: folder.to_owned(),
            digest: files.digest(),
            files,
            actions: Vec::new(),
            lineage: Arc::default(),
            tools: Vec::new(),
            seconds: 0.0,
        })
    }

    pub(super) fn check_compiler(&self, stage: &Stage) -> Result<()> {
        let Stage {
            id,
            compiler,
            files,
            ..
        } = stage;
        let manifest = &self.project.manifest;
        let is_loaded = manifest.interpreter.is_some() || id.target().is_some();
        let error = match stage.compiler_entry() {
            Some(Entry::File { executable, .. }) if *executable || is_loaded => {
                return Ok(());
            }
            Some(Entry::File { .. }) => Error::usage(format!(
                "the compiler that {id} left, $out/{compiler}, is not executable"
            ))
            .help("end the step that writes it with `chmod +x`, or name what runs it in `interpreter`"),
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
        Err(manifest.blame(&manifest.compiler)(error))
    }
}
