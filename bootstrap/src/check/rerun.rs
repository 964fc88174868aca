//! One action, run again and again to see what becomes of some of its files.

use crate::base::error::{ErrorKind, Result};
use crate::base::tree::{Entry, Tree};
use crate::build::Builder;
use crate::build::stage::Finished;
use crate::exec::action::{Action, Area};
use crate::exec::environment::Environment;
use crate::store::ActionResult;

/// The files as one run left them; nothing if it failed.
pub type Sample = Option<Vec<Option<Entry>>>;

pub struct Rerun<'a> {
    pub builder: &'a Builder,
    pub finished: &'a Finished,
    /// Paths in `$out`. With none, a sample says only whether the action succeeds.
    pub files: Vec<String>,
}

impl Rerun<'_> {
    /// Nothing if it fails.
    pub fn run(&self, environment: &Environment) -> Result<Option<ActionResult>> {
        match self.builder.rerun(self.finished, environment) {
            Err(error) if error.kind == ErrorKind::Step => Ok(None),
            other => other.map(Some),
        }
    }

    pub fn sample(&self, environment: &Environment) -> Result<Sample> {
        let result = self.run(environment)?;
        Ok(result.and_then(|result| self.sample_of(&result)))
    }

    pub fn sample_of(&self, result: &ActionResult) -> Sample {
        let left = outputs(&self.finished.action, result);
        let files = self.files.iter().map(|path| left.get(path).cloned());
        Some(files.collect())
    }

    /// That of the run which is known already.
    pub fn known(&self) -> Sample {
        self.sample_of(&self.finished.result)
    }
}

/// What the action's `$out` held when it ended.
pub fn outputs(action: &Action, result: &ActionResult) -> Tree {
    let mut tree = Tree::default();
    tree.extend(action.inputs(Area::Out));
    for path in &result.removed {
        tree.remove(path);
    }
    tree.extend(result.written.iter());
    tree
}
