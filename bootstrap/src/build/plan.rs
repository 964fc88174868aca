//! Turns one step of a manifest into actions.

use std::path::PathBuf;
use std::sync::Arc;

use crate::base::error::{Error, Result};
use crate::base::pattern::{Pattern, escape, split_exclusion};
use crate::base::tree::{Entry, Tree};
use crate::build::stage::{Stage, StagePlan};
use crate::build::tools::FoundTool;
use crate::config::manifest::{Manifest, Step, Text, Variables, expand, mentions};
use crate::exec::action::{Action, Area, Command, Compiler, Inputs, Match};

/// What a step is planned against.
pub(crate) struct Planner<'a> {
    pub manifest: &'a Manifest,
    pub plan: &'a StagePlan<'a>,
    pub variables: &'a Variables,
    pub sources: &'a Tree,
    pub setup: Option<&'a Tree>,
    /// The file names of the interpreter.
    pub interpreter: &'a [String],
    pub tools: &'a [FoundTool],
    /// In stage 1, the one of them that is the seed.
    pub seed: Option<&'a FoundTool>,
    /// The files of the stage's earlier steps.
    pub out: &'a Tree,
}

/// An entry of `each` or `inputs`.
struct Selector<'a> {
    text: &'a Text,
    is_exclusion: bool,
    area: Area,
    pattern: Pattern,
}

/// A step's `inputs`, split by whether they differ from one action to the next.
#[derive(Default)]
struct Narrowing<'a> {
    shared: Vec<Selector<'a>>,
    exclusions: Vec<Selector<'a>>,
    has_input: bool,
    with_stem: Vec<&'a Text>,
}

impl<'a> Planner<'a> {
    pub fn actions(&self, step: &'a Step, name: String) -> Result<Vec<Action>> {
        let narrowing = step
            .inputs
            .as_ref()
            .map(|inputs| self.narrowing(inputs, step))
            .transpose()?;
        let inputs = match &narrowing {
            Some(narrowing) => self.shared_inputs(narrowing)?,
            None => self.all_inputs(),
        };
        let command = Arc::new(self.command(step, name, inputs));
        let Some(each) = &step.each else {
            return Ok(vec![Action {
                command,
                matched: None,
                own_inputs: Inputs::default(),
            }]);
        };
        let action = |matched: Match| {
            let own_inputs = narrowing
                .as_ref()
                .map(|narrowing| self.own_inputs(narrowing, &matched))
                .transpose()?;
            Ok(Action {
                command: command.clone(),
                matched: Some(matched),
                own_inputs: own_inputs.unwrap_or_default(),
            })
        };
        self.matches(each)?.into_iter().map(action).collect()
    }

    fn command(&self, step: &Step, name: String, inputs: Inputs) -> Command {
        let compiler = self.plan.prev.map(|stage: &Stage| Compiler {
            interpreter: self.interpreter.to_vec(),
            path: stage.compiler.clone(),
            program: stage.files.resolve(&stage.compiler).unwrap_or_default().1,
        });
        Command {
            stage: self.plan.id.clone(),
            step: name,
            script: step.run.get_ref().clone(),
            variables: self.variables.clone(),
            tools: self.tools_for_workers(&inputs),
            inputs,
            timeout: self.manifest.timeout_of(Some(step)),
            compiler,
            is_local: step.local,
        }
    }

    /// Any bash will do. After stage 0, only what is in `$prev` can lead to the seed.
    fn tools_for_workers(&self, inputs: &Inputs) -> Vec<PathBuf> {
        let reaches_seed = !inputs.of(Area::Prev).is_empty();
        let tools = self.tools.iter();
        let tools =
            tools.filter(|tool| tool.name != "bash" && (reaches_seed || Some(*tool) != self.seed));
        tools.flat_map(|tool| tool.paths.clone()).collect()
    }

    fn matches(&self, each: &'a Text) -> Result<Vec<Match>> {
        let selector = self.selector(each, None)?;
        let Selector { area, pattern, .. } = &selector;
        let matches: Vec<Match> = self
            .select(&selector)
            .filter(|(path, entry)| **entry != Entry::Folder && pattern.names(path))
            .map(|(path, _)| Match {
                area: *area,
                path: path.clone(),
                stem: pattern.stem(path).to_owned(),
            })
            .collect();
        if matches.is_empty() || selector.is_exclusion {
            return Err(self.matches_nothing(&selector));
        }
        Ok(matches)
    }

    fn narrowing(&self, inputs: &'a [Text], step: &Step) -> Result<Narrowing<'a>> {
        let mut narrowing = Narrowing::default();
        for text in inputs {
            let is_input = matches!(text.get_ref().as_str(), "$input" | "${input}");
            let has_stem = mentions(text.get_ref(), "stem");
            if (is_input || has_stem) && step.each.is_none() {
                let error = Error::usage(format!("`{}` needs a step with `each`", text.get_ref()))
                    .help("add `each`, or name the files");
                return Err(self.manifest.blame(text)(error));
            } else if is_input {
                narrowing.has_input = true;
            } else if has_stem && !text.get_ref().starts_with('!') {
                narrowing.with_stem.push(text);
            } else {
                let selector = self.selector(text, None)?;
                if selector.is_exclusion {
                    &mut narrowing.exclusions
                } else {
                    &mut narrowing.shared
                }
                .push(selector);
            }
        }
        Ok(narrowing)
    }

    fn all_inputs(&self) -> Inputs {
        let mut inputs = Inputs::default();
        for area in Area::ALL {
            *inputs.of_mut(area) = self.tree(area).cloned().unwrap_or_default();
        }
        inputs
    }

    fn shared_inputs(&self, narrowing: &Narrowing) -> Result<Inputs> {
        let mut inputs = Inputs::default();
        for selector in &narrowing.shared {
            let is_whole_area = selector.pattern.names("");
            if self.select(selector).next().is_none() && !is_whole_area {
                return Err(self.matches_nothing(selector));
            }
            self.add(&mut inputs, selector, narrowing);
        }
        if inputs.of(Area::Setup).is_empty() {
            *inputs.of_mut(Area::Setup) = self.setup.cloned().unwrap_or_default();
        }
        Ok(self.with_link_targets(inputs))
    }

    /// A pattern with `$stem` may match nothing: not every source has a header.
    fn own_inputs(&self, narrowing: &Narrowing, matched: &Match) -> Result<Inputs> {
        let mut inputs = Inputs::default();
        if narrowing.has_input
            && let Some(entry) = self
                .tree(matched.area)
                .and_then(|tree| tree.get(&matched.path))
        {
            inputs
                .of_mut(matched.area)
                .insert(matched.path.clone(), entry.clone());
        }
        for text in &narrowing.with_stem {
            self.add(
                &mut inputs,
                &self.selector(text, Some(&matched.stem))?,
                narrowing,
            );
        }
        Ok(self.with_link_targets(inputs))
    }

    fn add(&self, inputs: &mut Inputs, selector: &Selector, narrowing: &Narrowing) {
        let is_excluded = |path: &str| {
            narrowing
                .exclusions
                .iter()
                .any(|other| other.area == selector.area && other.pattern.covers(path))
        };
        inputs
            .of_mut(selector.area)
            .extend(self.select(selector).filter(|(path, _)| !is_excluded(path)));
    }

    fn with_link_targets(&self, mut inputs: Inputs) -> Inputs {
        for area in Area::ALL {
            if let Some(whole) = self.tree(area) {
                inputs.of_mut(area).add_link_targets(whole);
            }
        }
        inputs
    }

    fn selector(&self, text: &'a Text, stem: Option<&str>) -> Result<Selector<'a>> {
        let (is_exclusion, glob) = split_exclusion(text.get_ref());
        let (head, rest) = glob.split_once('/').unwrap_or((glob, ""));
        let (area, glob) = match head {
            "$out" | "${out}" => (Area::Out, rest),
            "$prev" | "${prev}" => (Area::Prev, rest),
            "$compiler" | "${compiler}" => (Area::Prev, glob),
            "$setup" | "${setup}" if !self.manifest.declares("setup") => (Area::Setup, rest),
            _ => (Area::Sources, glob),
        };
        let value_of = |name: &str| match name {
            "stem" => stem.map(escape),
            "compiler" => self.plan.prev.map(|stage| escape(&stage.compiler)),
            _ => self.variables.get(name).cloned(),
        };
        let pattern = match self.tree(area) {
            Some(_) => expand(glob, value_of).and_then(|glob| Pattern::new(&glob)),
            None => Err(
                Error::usage(format!("{} has no `{head}`", self.plan.id)).help(match area {
                    Area::Setup => "it holds what [[setup]] builds, for the steps after that",
                    _ => "it is the first stage: remove this",
                }),
            ),
        };
        Ok(Selector {
            text,
            is_exclusion,
            area,
            pattern: pattern.map_err(self.manifest.blame(text))?,
        })
    }

    fn select<'s>(
        &'s self,
        selector: &'s Selector,
    ) -> impl Iterator<Item = (&'s String, &'s Entry)> {
        self.tree(selector.area)
            .into_iter()
            .flat_map(|tree| selector.pattern.select(tree))
    }

    fn tree(&self, area: Area) -> Option<&'a Tree> {
        match area {
            Area::Sources => Some(self.sources),
            Area::Out => Some(self.out),
            Area::Prev => self.plan.prev.map(|stage| &stage.files),
            Area::Setup => self.setup,
        }
    }

    fn matches_nothing(&self, selector: &Selector) -> Error {
        let help = match selector.area {
            Area::Sources => "check its spelling, and that `sources` includes those files",
            Area::Out | Area::Setup => {
                "check its spelling, and that an earlier step writes those files"
            }
            Area::Prev => {
                "check its spelling, and that every stage, stage 0 too, leaves those files"
            }
        };
        let message = format!(
            "`{}` matches nothing in {}",
            selector.text.get_ref(),
            self.plan.id
        );
        self.manifest.blame(selector.text)(Error::usage(message).help(help))
    }
}
