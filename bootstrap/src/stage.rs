//! A stage: the steps by which one compiler builds the next, and the files that they leave.

use std::fmt;
use std::path::{Path, PathBuf};

use serde::{Serialize, Serializer};
use toml::Spanned;

use crate::action::{Action, ActionResult};
use crate::digest::Digest;
use crate::error::{ErrorKind, Result};
use crate::event::Event;
use crate::manifest::{Manifest, Scope, Step, Tool, Variables};
use crate::plan::Planner;
use crate::scan::scan;
use crate::session::Session;
use crate::step::{StepRunner, Trust};
use crate::surroundings::Surroundings;
use crate::tools::FoundTool;
use crate::tree::{Entry, Tree};

/// Which stage. It serialises as the name of its folder: `stage2`, `cross-TRIPLE` or `test`.
#[derive(Debug, Clone, PartialEq, Eq, Hash)]
#[non_exhaustive]
pub enum StageId {
    /// A link of the chain.
    Number(u32),
    /// A build for this target.
    Cross(String),
    /// The manifest's `[[test]]` steps.
    Test,
}

impl StageId {
    /// The name of its folder in `.bootlace/`.
    pub fn folder_name(&self) -> String {
        match self {
            StageId::Number(number) => format!("stage{number}"),
            StageId::Cross(target) => format!("cross-{target}"),
            StageId::Test => "test".to_owned(),
        }
    }

    /// The target of a cross build.
    pub fn target(&self) -> Option<&str> {
        match self {
            StageId::Cross(target) => Some(target),
            _ => None,
        }
    }

    pub(crate) fn steps<'a>(&self, manifest: &'a Manifest) -> &'a [Spanned<Step>] {
        match self {
            StageId::Number(0) => &manifest.stage0,
            StageId::Number(_) | StageId::Cross(_) => &manifest.stage,
            StageId::Test => &manifest.test,
        }
    }
}

impl fmt::Display for StageId {
    fn fmt(&self, formatter: &mut fmt::Formatter) -> fmt::Result {
        match self {
            StageId::Number(number) => write!(formatter, "stage {number}"),
            StageId::Cross(target) => write!(formatter, "cross {target}"),
            StageId::Test => write!(formatter, "test"),
        }
    }
}

impl Serialize for StageId {
    fn serialize<S: Serializer>(&self, serializer: S) -> Result<S::Ok, S::Error> {
        serializer.serialize_str(&self.folder_name())
    }
}

/// How a build uses the results in the store.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum Cache {
    /// Reads them, and records new ones.
    Use,
    /// Runs everything, and records what it gives: the cache must not outlive a contrary result.
    Refresh,
    /// Runs everything, and records nothing.
    Off,
}

/// A request to build one stage. [`Session::plan`] gives the usual one, to be changed at will.
#[derive(Clone)]
#[non_exhaustive]
pub struct StagePlan<'a> {
    /// Which stage: this picks the steps and the variables.
    pub id: StageId,
    /// The stage whose compiler builds it.
    pub prev: Option<&'a Stage>,
    /// The conditions that its actions run under.
    pub surroundings: Surroundings,
    /// How it uses the cache.
    pub cache: Cache,
    /// Where its files end up. Whatever else is in there is removed.
    pub folder: PathBuf,
}

/// A finished stage.
#[derive(Debug, Clone)]
#[non_exhaustive]
pub struct Stage {
    /// Which stage it is.
    pub id: StageId,
    /// The folder that holds exactly `files`.
    pub folder: PathBuf,
    /// What its steps left in `$out`.
    pub files: Tree,
    /// The digest of `files`.
    pub digest: Digest,
    /// The compiler's path in `files`.
    pub compiler: String,
    /// Its actions, by step and then by input.
    pub(crate) actions: Vec<Finished>,
    /// The tools that its steps were keyed on.
    pub tools: Vec<FoundTool>,
    /// How long it took.
    pub seconds: f64,
}

/// An action with its result.
#[derive(Debug, Clone)]
#[non_exhaustive]
pub struct Finished {
    /// The action.
    pub action: Action,
    /// What it did.
    pub result: ActionResult,
    /// Whether the result came from the cache.
    pub cached: bool,
}

impl Stage {
    /// The compiler's file, with links followed.
    pub fn compiler_entry(&self) -> Option<&Entry> {
        self.files.get(&self.files.resolve(&self.compiler)?.1)
    }
}

impl Session {
    /// The usual plan for building stage `id` with `prev`.
    pub(crate) fn plan<'a>(&self, id: StageId, prev: Option<&'a Stage>) -> StagePlan<'a> {
        StagePlan {
            folder: self.project().state_folder().join(id.folder_name()),
            id,
            prev,
            surroundings: self.surroundings().clone(),
            cache: if self.options().no_cache {
                Cache::Refresh
            } else {
                Cache::Use
            },
        }
    }

    /// Builds one stage, and puts its files in the plan's folder.
    pub(crate) fn build(&self, plan: &StagePlan) -> Result<Stage> {
        // Stored files are checked only as they are copied, so that a run with nothing to do reads none.
        let stage = match self.try_build(plan, Trust::Records) {
            Err(error) if error.kind == ErrorKind::Damaged => {
                self.note(format!("{}; rebuilding what is missing", error.message));
                self.try_build(plan, Trust::CheckedFiles)
            }
            other => other,
        }?;
        self.emit(Event::StageFinished(stage.report()));
        Ok(stage)
    }

    /// Takes the files in `folder` as stage `id`, without running anything.
    pub(crate) fn adopt(&self, id: StageId, folder: &Path) -> Result<Stage> {
        let stage = self.stage_of(id, folder, scan(folder, &self.hasher)?)?;
        self.check_compiler(&stage)?;
        Ok(stage)
    }

    /// The values of the manifest's variables, `$target` and `$seed` in stage `id`.
    pub(crate) fn variables(&self, id: &StageId) -> Result<Variables> {
        let mut variables = self.project().manifest.variables_in(self.scope(id))?;
        let seed = if *id == StageId::Number(0) {
            self.seed(&variables)?
        } else {
            None
        };
        let seed = seed.map(|seed| seed.paths[0].to_string_lossy().into_owned());
        variables.insert("seed".to_owned(), seed.unwrap_or_default());
        Ok(variables)
    }

    /// Those of them that the manifest declares. What is only passed through may hold secrets.
    pub(crate) fn declared_variables(&self, id: &StageId) -> Result<Variables> {
        let mut variables = self.variables(id)?;
        variables.retain(|name, _| {
            self.project()
                .manifest
                .variables
                .contains_key(name.as_str())
        });
        Ok(variables)
    }

    /// The tools of each step of stage `id`. A missing one is an error.
    pub(crate) fn tools(&self, id: &StageId) -> Result<Vec<Vec<FoundTool>>> {
        let manifest = &self.project().manifest;
        let variables = self.variables(id)?;
        let find = |mut found: Vec<FoundTool>, tools: &[Spanned<Tool>]| {
            for tool in tools {
                found.extend(
                    self.find_tool(tool.get_ref(), &variables)
                        .map_err(manifest.blame(tool))?,
                );
            }
            Ok(found)
        };
        let mut shared = find(vec![self.find_named_tool("bash")?], &manifest.tools)?;
        // Stage 0 is often a script that calls the seed, so that it is stage 1 which runs it.
        if matches!(id, StageId::Number(0 | 1)) {
            shared.extend(self.seed(&manifest.variables_in(self.scope(&StageId::Number(0)))?)?);
        }
        id.steps(manifest)
            .iter()
            .map(|step| find(shared.clone(), &step.get_ref().tools))
            .collect()
    }

    fn seed(&self, variables: &Variables) -> Result<Option<FoundTool>> {
        let manifest = &self.project().manifest;
        match (&self.options().seed, &manifest.seed) {
            _ if self.options().stage0.is_some() => Ok(None),
            (Some(program), _) => self.find_named_tool(&program.to_string_lossy()).map(Some),
            (None, Some(text)) => self
                .find_tool(&Tool::Named(text.get_ref().clone()), variables)
                .map_err(manifest.blame(text)),
            (None, None) => Ok(None),
        }
    }

    fn scope<'a>(&'a self, stage: &'a StageId) -> Scope<'a> {
        Scope {
            stage,
            settings: &self.options().settings,
        }
    }

    fn try_build(&self, plan: &StagePlan, trust: Trust) -> Result<Stage> {
        let manifest = &self.project().manifest;
        let steps = plan.id.steps(manifest);
        let names: Vec<String> = steps
            .iter()
            .enumerate()
            .map(|(index, step)| step.get_ref().name_at(index))
            .collect();
        let started = self.now();
        self.emit(Event::StageStarted {
            stage: plan.id.clone(),
            steps: names.clone(),
            at: started,
        });

        let variables = self.variables(&plan.id)?;
        let tools = self.tools(&plan.id)?;
        let runner = StepRunner {
            session: self,
            plan,
            trust,
        };
        let mut out = Tree::default();
        let mut finished = Vec::new();
        for ((step, name), tools) in steps.iter().zip(names).zip(&tools) {
            let planner = Planner {
                manifest,
                plan,
                variables: &variables,
                sources: self.sources(),
                out: &out,
            };
            let actions = planner.actions(step.get_ref(), name, tools.clone())?;
            let ran = runner.run(actions, &mut out, &finished);
            finished.extend(ran.map_err(|error| match error.kind {
                ErrorKind::Step | ErrorKind::Usage => manifest.blame(&step.get_ref().run)(error),
                _ => error,
            })?);
        }

        let stage = Stage {
            actions: finished,
            tools: tools.concat(),
            ..self.stage_of(plan.id.clone(), &plan.folder, out)?
        };
        if plan.id != StageId::Test {
            self.check_compiler(&stage)?;
        }
        if let (Some(_), Some(first_step)) = (plan.prev, steps.first()) {
            self.check_compiler_ran(&stage, plan)
                .map_err(|error| match error.kind {
                    ErrorKind::Usage => manifest.blame(first_step)(error),
                    _ => error,
                })?;
            self.check_compiler_is_new(&stage)?;
        }
        self.write_tree(&stage.files, &plan.folder)?;
        Ok(Stage {
            seconds: self.now() - started,
            ..stage
        })
    }

    fn stage_of(&self, id: StageId, folder: &Path, files: Tree) -> Result<Stage> {
        Ok(Stage {
            compiler: self.project().manifest.compiler_in(self.scope(&id))?,
            id,
            folder: folder.to_owned(),
            digest: files.digest(),
            files,
            actions: Vec::new(),
            tools: Vec::new(),
            seconds: 0.0,
        })
    }
}
