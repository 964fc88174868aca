//! An action: a command, an environment and input files, which give output files.

use std::collections::BTreeMap;
use std::fmt;
use std::path::PathBuf;
use std::sync::Arc;
use std::time::Duration;

use serde::{Deserialize, Serialize};

use crate::digest::{Digest, Fields};
use crate::files::plain_name;
use crate::stage::StageId;
use crate::tools::FoundTool;
use crate::tree::{Entry, Tree};

/// Names an action within a run.
#[derive(Debug, Clone, PartialEq, Eq, Hash, Serialize)]
pub struct ActionId {
    /// Its stage.
    pub stage: StageId,
    /// The name of its step.
    pub step: String,
    /// The file that `each` matched, such as `src/a.c` or `$out/a.ll`.
    pub input: Option<String>,
}

impl ActionId {
    /// A file name for it that is the same in every stage and every checkout of `project`.
    pub(crate) fn slug(&self, project: &str) -> String {
        let input = self.input.as_deref().unwrap_or_default();
        let digest = Fields::new(project).text(&self.step).text(input).finish();
        format!(
            "{}-{}-{}",
            plain_name(project),
            plain_name(&self.step),
            digest.short()
        )
    }

    pub(crate) fn is_slug(name: &str) -> bool {
        let parts: Vec<&str> = name.split('-').collect();
        matches!(parts[..], [_, _, digest] if digest.len() == 12 && hex::decode(digest).is_ok())
    }
}

impl fmt::Display for ActionId {
    fn fmt(&self, formatter: &mut fmt::Formatter) -> fmt::Result {
        write!(formatter, "{}: {}", self.stage, self.step)?;
        self.input
            .iter()
            .try_for_each(|input| write!(formatter, " {input}"))
    }
}

/// The three folders that an action's inputs lie in.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub(crate) enum Area {
    Sources,
    Out,
    Prev,
}

impl Area {
    pub const ALL: [Area; 3] = [Area::Sources, Area::Out, Area::Prev];

    /// Its name in an action's folder.
    pub fn folder(self) -> &'static str {
        ["src", "out", "prev"][self as usize]
    }

    /// `path` in this area, as a manifest writes it.
    pub fn label(self, path: &str) -> String {
        [["", "$out/", "$prev/"][self as usize], path].concat()
    }
}

/// Input files, by area.
#[derive(Debug, Clone, Default, Serialize, Deserialize)]
pub(crate) struct Inputs([Tree; 3]);

impl Inputs {
    pub fn of(&self, area: Area) -> &Tree {
        &self.0[area as usize]
    }

    pub fn of_mut(&mut self, area: Area) -> &mut Tree {
        &mut self.0[area as usize]
    }

    fn describe(&self, fields: &mut Fields) {
        self.0.iter().for_each(|tree| tree.describe(fields));
    }
}

/// All that the actions of one step share and are keyed on. The key and the explanation of why an
/// action ran are both made from this, so that neither can leave out what the other knows.
#[derive(Debug, Serialize, Deserialize)]
pub(crate) struct Ingredients {
    pub command: String,
    /// Digests, since these are saved and a passed variable may be a secret.
    pub variables: BTreeMap<String, Digest>,
    pub tools: BTreeMap<String, Digest>,
    pub surroundings: Digest,
    pub inputs: Inputs,
}

impl Ingredients {
    /// The stage is part of the key: a result of one stage must never stand in for another's.
    pub fn key(&self, project: &str, stage: &StageId, step: &str) -> Digest {
        let Ingredients {
            command,
            variables,
            tools,
            surroundings,
            inputs,
        } = self;
        let mut fields = Fields::new("step");
        fields
            .text(project)
            .text(&stage.to_string())
            .text(step)
            .text(command)
            .digest(surroundings);
        for named in [variables, tools] {
            fields.text(&named.len().to_string());
            for (name, digest) in named {
                fields.text(name).digest(digest);
            }
        }
        inputs.describe(&mut fields);
        fields.finish()
    }
}

/// One step of one stage, with everything looked up.
#[derive(Debug)]
pub(crate) struct Recipe {
    pub stage: StageId,
    pub step: String,
    pub key: Digest,
    pub ingredients: Ingredients,
    pub variables: BTreeMap<String, String>,
    pub tools: Vec<FoundTool>,
    pub timeout: Duration,
    pub prev: Option<Previous>,
}

/// The stage that builds this one.
#[derive(Debug, Clone)]
pub(crate) struct Previous {
    pub folder: PathBuf,
    /// The path of `$compiler` in it.
    pub compiler: String,
    /// The same with links followed.
    pub program: String,
}

/// The file that `each` gave to an action.
#[derive(Debug, Clone)]
pub(crate) struct Match {
    pub area: Area,
    pub path: String,
    pub stem: String,
}

/// One run of a step's command. [`Session::rerun`](crate::Session::rerun) runs it again.
#[derive(Debug, Clone)]
pub struct Action {
    pub(crate) recipe: Arc<Recipe>,
    pub(crate) matched: Option<Match>,
    /// The inputs that it has besides those of its recipe.
    pub(crate) own_inputs: Inputs,
}

impl Action {
    /// Its name.
    pub fn id(&self) -> ActionId {
        ActionId {
            stage: self.recipe.stage.clone(),
            step: self.recipe.step.clone(),
            input: self.input(),
        }
    }

    /// Its `run` script.
    pub fn command(&self) -> &str {
        &self.recipe.ingredients.command
    }

    pub(crate) fn input(&self) -> Option<String> {
        self.matched
            .as_ref()
            .map(|matched| matched.area.label(&matched.path))
    }

    pub(crate) fn key(&self) -> Digest {
        let mut fields = Fields::new("action");
        fields.digest(&self.recipe.key);
        self.own_inputs.describe(&mut fields);
        if let Some(Match { area, path, stem }) = &self.matched {
            fields.text(area.folder()).text(path).text(stem);
        }
        fields.finish()
    }

    pub(crate) fn inputs(&self, area: Area) -> impl Iterator<Item = (&String, &Entry)> {
        self.recipe
            .ingredients
            .inputs
            .of(area)
            .iter()
            .chain(self.own_inputs.of(area).iter())
    }

    pub(crate) fn input_at(&self, area: Area, path: &str) -> Option<&Entry> {
        self.recipe
            .ingredients
            .inputs
            .of(area)
            .get(path)
            .or_else(|| self.own_inputs.of(area).get(path))
    }
}

/// What an action did.
#[derive(Debug, Clone, Default, Serialize, Deserialize)]
#[non_exhaustive]
pub struct ActionResult {
    /// What it added to `$out` or changed there.
    pub written: Tree,
    /// What it removed from `$out`.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub removed: Vec<String>,
    /// Whether it executed `$compiler`, if the kernel could tell.
    pub ran_compiler: Option<bool>,
    /// How long its command took.
    pub milliseconds: u64,
}
