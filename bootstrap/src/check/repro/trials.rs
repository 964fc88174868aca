//! Builds stages 0 to 2 under one setting, and says how the result departs from a reference.

use std::cell::Cell;
use std::fs;

use super::confirm::Subject;
use super::{COMMAND, suspect};
use crate::base::error::{Error, ErrorKind, IoContext, Result};
use crate::base::files;
use crate::base::tree::Difference;
use crate::build::Builder;
use crate::build::stage::Stage;
use crate::check::chain::rebuild;
use crate::check::conditions::{self, Condition, Setting, Variations};
use crate::check::evidence;
use crate::check::proof::compare;

#[derive(Clone)]
pub enum Change {
    /// In stage 2 of this chain.
    Files(Vec<Difference>, Vec<Stage>),
    /// The build that gave the reference no longer works.
    Failure(Error),
}

pub struct Trials<'a> {
    pub builder: &'a Builder,
    pub variations: &'a Variations,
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

    /// The plain build, which the others are held against.
    pub fn reference(&self) -> Result<Vec<Stage>> {
        let plain = Setting::default();
        match self.build(plain, None) {
            Err(error) if error.kind == ErrorKind::Step && self.sorts_written() => {
                self.variations.give_up(Condition::FileOrder);
                self.build(plain, None)
            }
            other => other,
        }
    }

    fn sorts_written(&self) -> bool {
        self.variations
            .environment(Setting::default())
            .sorts_written
    }

    /// With a `known` chain, an action that takes far longer than any of that one's is stopped.
    ///
    /// Every build has the same folders, so only the last one's files are there. The store has all.
    pub fn build(&self, setting: Setting, known: Option<&[Stage]>) -> Result<Vec<Stage>> {
        self.count.set(self.count() + 1);
        self.builder
            .reporter
            .note(format!("build {}: {}", self.count(), describe(setting)));
        let environment = match known {
            Some(stages) => {
                let actions = stages.iter().flat_map(|stage| &stage.actions);
                self.variations.limited(setting, actions)
            }
            None => self.variations.environment(setting),
        };
        rebuild(self.builder, COMMAND, 2, &environment)
    }

    pub fn change(&self, reference: &[Stage], setting: Setting) -> Result<Option<Change>> {
        let known = setting.control.map(|_| reference);
        self.compare(reference, self.build(setting, known))
    }

    /// The same for the first build in which the means are used, any of which may break or hang it.
    pub fn first_change(&self, reference: &[Stage], setting: Setting) -> Result<Option<Change>> {
        loop {
            let change = self.compare(reference, self.build(setting, Some(reference)))?;
            let Some(failure @ Change::Failure(error)) = &change else {
                return Ok(change);
            };
            let environment = self.variations.environment(setting);
            let subject = Subject {
                trials: self,
                reference,
                rerun: suspect::find(self.builder, reference, failure, &environment)?,
            };
            let has_hung = error.message.contains("timed out");
            if !subject.gives_up_a_means(setting, has_hung)? {
                // A condition may well make a build slow, and only the manifest can say how slow.
                return match has_hung {
                    true => self.change(reference, setting),
                    false => Ok(change),
                };
            }
        }
    }

    fn compare(&self, reference: &[Stage], built: Result<Vec<Stage>>) -> Result<Option<Change>> {
        match built {
            Ok(stages) => {
                let differences =
                    compare(&self.builder.project.manifest, &reference[2], &stages[2])?;
                Ok((!differences.is_empty()).then_some(Change::Files(differences, stages)))
            }
            Err(error) if error.kind == ErrorKind::Step => {
                Ok(Some(Change::Failure(self.keep_log(error)?)))
            }
            Err(error) => Err(error),
        }
    }

    /// The next build would write over the log of this one's failure.
    fn keep_log(&self, mut error: Error) -> Result<Error> {
        if let Some(failure) = &mut error.failure {
            let folder = evidence::folder(&self.builder.project, COMMAND);
            let kept = folder.join(format!("build-{}.log", self.count()));
            files::create_folder(&folder)?;
            fs::copy(&failure.log, &kept).cannot("write", &kept)?;
            failure.log = kept;
        }
        Ok(error)
    }
}

fn describe(setting: Setting) -> String {
    let varied = match setting.varied {
        [] if setting.control.is_some() => "a control".to_owned(),
        [] if setting.placebo => "with one more variable".to_owned(),
        [] => "unchanged".to_owned(),
        varied => format!("varying {}", conditions::list(varied)),
    };
    match setting.pinned {
        [] => varied,
        pinned => format!("{varied}, with {} pinned", conditions::list(pinned)),
    }
}
