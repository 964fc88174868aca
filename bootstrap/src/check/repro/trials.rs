//! Builds stages 0 to 2 under one setting, and says how the result departs from a reference.

use std::cell::Cell;

use super::COMMAND;
use crate::base::error::{Error, ErrorKind, Result};
use crate::base::tree::Difference;
use crate::build::Builder;
use crate::build::stage::Stage;
use crate::check::chain::rebuild;
use crate::check::conditions::{self, Setting, Variations};
use crate::check::proof::compare;

#[derive(Clone)]
pub enum Change {
    Files(Vec<Difference>),
    /// The build that gave the reference no longer works.
    Failure(Error),
}

pub struct Trials<'a> {
    builder: &'a Builder,
    variations: &'a Variations,
    count: Cell<usize>,
}

impl<'a> Trials<'a> {
    pub fn new(builder: &'a Builder, variations: &'a Variations) -> Self {
        Trials {
            builder,
            variations,
            count: Cell::new(0),
        }
    }

    pub fn count(&self) -> usize {
        self.count.get()
    }

    /// Every build has the same folders, so only the last one's files are there. The store has all.
    pub fn build(&self, setting: Setting) -> Result<Vec<Stage>> {
        self.count.set(self.count() + 1);
        self.builder
            .reporter
            .note(format!("build {}: {}", self.count(), describe(setting)));
        rebuild(
            self.builder,
            COMMAND,
            2,
            &self.variations.environment(setting),
        )
    }

    pub fn change(&self, reference: &Stage, setting: Setting) -> Result<Option<Change>> {
        match self.build(setting) {
            Ok(stages) => {
                let differences = compare(&self.builder.project.manifest, reference, &stages[2])?;
                Ok((!differences.is_empty()).then_some(Change::Files(differences)))
            }
            Err(error) if error.kind == ErrorKind::Step => Ok(Some(Change::Failure(error))),
            Err(error) => Err(error),
        }
    }
}

fn describe(setting: Setting) -> String {
    let varied = match setting.varied {
        [] if setting.placebo => "with one more variable".to_owned(),
        [] => "unchanged".to_owned(),
        varied => format!("varying {}", conditions::list(varied)),
    };
    match setting.pinned {
        [] => varied,
        pinned => format!("{varied}, with {} pinned", conditions::list(pinned)),
    }
}
