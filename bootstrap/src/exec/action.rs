//! An action: a command, an environment and input files, which give output files.
//!
//! It says nothing of the machine that will run it: folders, `PATH` and `HOME` are the executor's.

use std::collections::BTreeMap;
use std::path::PathBuf;
use std::sync::Arc;
use std::time::Duration;

use serde::{Deserialize, Serialize};

use crate::base::digest::Fields;
use crate::base::ids::{ActionId, StageId};
use crate::base::tree::{Entry, Tree};

/// The folders that an action's inputs lie in.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
#[cfg_attr(feature = "remote", derive(Serialize, Deserialize))]
pub enum Area {
    Sources,
    Out,
    Prev,
    /// What the `[[setup]]` steps built. The folder exists only if that is something.
    Setup,
}

impl Area {
    pub const ALL: [Area; 4] = [Area::Sources, Area::Out, Area::Prev, Area::Setup];

    /// Its name in an action's folder.
    pub fn folder(self) -> &'static str {
        ["src", "out", "prev", "setup"][self as usize]
    }

    /// `path` in this area, as a manifest writes it.
    pub fn label(self, path: &str) -> String {
        [["", "$out/", "$prev/", "$setup/"][self as usize], path].concat()
    }
}

/// `text` with the folders of the action in `root` as a manifest writes them.
pub fn with_variables(text: &str, root: &str) -> String {
    let names = [
        ("src/", ""),
        ("src", "$PWD"),
        ("out", "$out"),
        ("prev", "$prev"),
        ("setup", "$setup"),
        ("tmp", "$TMPDIR"),
    ];
    names.iter().fold(text.to_owned(), |text, (folder, name)| {
        text.replace(&format!("{root}/{folder}"), name)
    })
}

/// Input files, by area.
#[derive(Debug, Clone, Default, Serialize, Deserialize)]
pub struct Inputs([Tree; 4]);

impl Inputs {
    pub fn of(&self, area: Area) -> &Tree {
        &self.0[area as usize]
    }

    pub fn of_mut(&mut self, area: Area) -> &mut Tree {
        &mut self.0[area as usize]
    }

    pub fn describe(&self, fields: &mut Fields) {
        let exists = |area: &Area| *area != Area::Setup || !self.of(*area).is_empty();
        for area in Area::ALL.into_iter().filter(exists) {
            self.of(area).describe(fields);
        }
    }
}

/// What the actions of one step share.
#[derive(Debug, Clone)]
#[cfg_attr(feature = "remote", derive(Serialize, Deserialize))]
pub struct Command {
    pub stage: StageId,
    pub step: String,
    pub script: String,
    pub variables: BTreeMap<String, String>,
    pub inputs: Inputs,
    pub timeout: Duration,
    /// Stage 0 has none.
    pub compiler: Option<Compiler>,
    /// Whether the manifest keeps it from workers.
    #[cfg_attr(not(feature = "remote"), expect(dead_code))]
    pub is_local: bool,
    /// The files and folders that a worker must have as they are here.
    #[cfg_attr(not(feature = "remote"), expect(dead_code))]
    pub tools: Vec<PathBuf>,
}

/// Where `$compiler` lies in `$prev`.
#[derive(Debug, Clone)]
#[cfg_attr(feature = "remote", derive(Serialize, Deserialize))]
pub struct Compiler {
    pub path: String,
    /// The same with links followed.
    pub program: String,
    /// The file names of the program that loads it, as written and with links followed; or none.
    pub interpreter: Vec<String>,
}

/// The file that `each` gave to an action.
#[derive(Debug, Clone)]
#[cfg_attr(feature = "remote", derive(Serialize, Deserialize))]
pub struct Match {
    pub area: Area,
    pub path: String,
    pub stem: String,
}

/// One run of a step's command.
#[derive(Debug, Clone)]
pub struct Action {
    pub command: Arc<Command>,
    pub matched: Option<Match>,
    /// The inputs that it has besides those of its command.
    pub own_inputs: Inputs,
}

impl Action {
    pub fn id(&self) -> ActionId {
        ActionId {
            stage: self.command.stage.clone(),
            step: self.command.step.clone(),
            input: self.input(),
        }
    }

    pub fn input(&self) -> Option<String> {
        self.matched
            .as_ref()
            .map(|matched| matched.area.label(&matched.path))
    }

    pub fn inputs(&self, area: Area) -> impl Iterator<Item = (&String, &Entry)> {
        self.command
            .inputs
            .of(area)
            .iter()
            .chain(self.own_inputs.of(area).iter())
    }

    pub fn input_at(&self, area: Area, path: &str) -> Option<&Entry> {
        self.command
            .inputs
            .of(area)
            .get(path)
            .or_else(|| self.own_inputs.of(area).get(path))
    }
}
