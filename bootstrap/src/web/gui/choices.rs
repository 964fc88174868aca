//! What the user can choose on the page, and how a choice changes the settings.

use std::collections::BTreeMap;
use std::num::NonZeroUsize;
use std::path::{Path, PathBuf};

use serde::{Deserialize, Serialize};
use serde_json::{Value, json};

use crate::config::home;
use crate::web::basis;
use crate::{Error, Project, Result, Settings};

/// The flags that the settings file does not keep, since one left on for good would mislead.
#[derive(Clone, Copy, Default, Serialize, Deserialize)]
#[serde(default)]
pub(super) struct Switches {
    pub no_cache: bool,
    pub test: bool,
    pub allow_dirty: bool,
}

#[derive(Serialize, Deserialize)]
pub(super) struct Choices {
    pub targets: Vec<String>,
    pub profile: Option<String>,
    pub jobs: Option<NonZeroUsize>,
    pub prefix: Option<PathBuf>,
    pub variables: BTreeMap<String, String>,
    pub switches: Switches,
}

/// A change to what is chosen. The page sends one field at a time, so that it never undoes an
/// edit of the file that it has not seen. No value stands for the default.
#[derive(Clone, Deserialize)]
#[serde(tag = "setting", rename_all = "snake_case")]
pub(super) enum Edit {
    Profile { value: Option<String> },
    Jobs { value: Option<String> },
    Prefix { value: Option<PathBuf> },
    Variable { name: String, value: Option<String> },
    Target { name: String, value: bool },
    NoCache { value: bool },
    Test { value: bool },
    AllowDirty { value: bool },
}

impl Choices {
    pub fn new(settings: Settings, switches: Switches) -> Choices {
        Choices {
            targets: settings.targets,
            profile: settings.profile,
            jobs: settings.jobs,
            prefix: settings.prefix,
            variables: settings.variables,
            switches,
        }
    }

    /// `settings` with these choices, and with what the page does not offer as it was.
    pub fn over(self, mut settings: Settings) -> Settings {
        settings.targets = self.targets;
        settings.profile = self.profile;
        settings.jobs = self.jobs;
        settings.prefix = self.prefix;
        settings.variables = self.variables;
        settings
    }

    pub fn check(&self, project: &Project) -> Result<()> {
        if let Some(prefix) = &self.prefix {
            typed_path(project, prefix)?;
        }
        let mut settings = Settings::default();
        settings.profile = self.profile.clone();
        settings.variables = self.variables.clone();
        project.manifest.check_settings(&settings)
    }

    /// Only the edit is checked, so that one bad setting does not stand in the way of the others.
    pub fn edited(self, project: &Project, edit: Edit) -> Result<Choices> {
        let nothing = Choices::new(Settings::default(), Switches::default());
        nothing.with(edit.clone())?.check(project)?;
        self.with(edit)
    }

    fn with(mut self, edit: Edit) -> Result<Choices> {
        match edit {
            Edit::Profile { value } => self.profile = value,
            Edit::Jobs { value } => self.jobs = value.as_deref().map(jobs).transpose()?,
            Edit::Prefix { value } => self.prefix = value,
            Edit::Variable { name, value } => match value {
                Some(value) => _ = self.variables.insert(name, value),
                None => _ = self.variables.remove(&name),
            },
            Edit::Target { name, value } => {
                self.targets.retain(|target| *target != name);
                self.targets.extend(value.then_some(name));
            }
            Edit::NoCache { value } => self.switches.no_cache = value,
            Edit::Test { value } => self.switches.test = value,
            Edit::AllowDirty { value } => self.switches.allow_dirty = value,
        }
        Ok(self)
    }
}

/// A larger number would not fit in the settings file.
fn jobs(text: &str) -> Result<NonZeroUsize> {
    let jobs = text.parse::<u32>().ok();
    jobs.and_then(|jobs| NonZeroUsize::new(jobs as usize))
        .ok_or_else(|| Error::usage(format!("`{text}` is not a number of jobs, from 1 up")))
}

/// Where a path leads that was typed into a field. People type there as they would in a shell.
pub(super) fn typed_path(project: &Project, path: &Path) -> Result<PathBuf> {
    let located = project.root.join(home::expand(path)?);
    let shown = path.to_string_lossy();
    if shown.contains('$') && !shown.starts_with("./") && !located.exists() {
        let error = Error::usage(format!("`{shown}` has a `$`, which only a shell expands"));
        return Err(error.help("write the whole path"));
    }
    Ok(located)
}

/// What there is to choose from.
pub(super) fn offers(project: &Project, choices: &Choices) -> Result<Value> {
    let manifest = &project.manifest;
    // What an empty field stands for: the profile and the environment have a say.
    let mut settings = Settings::default();
    settings.profile = choices.profile.clone();
    let defaults = basis::variables(project, &settings)?;
    let variables = manifest.variables.iter().map(|(name, variable)| {
        json!({
            "name": name.get_ref(),
            "default": defaults.get(name.get_ref()),
            "help": variable.help,
            "choices": variable.choices,
        })
    });
    Ok(json!({
        "targets": manifest.dist.as_ref().map_or(&[][..], |dist| &dist.targets),
        "profiles": manifest.profiles(),
        "variables": variables.collect::<Value>(),
        "has_tests": !manifest.test.is_empty(),
        "has_dist": manifest.dist.is_some(),
    }))
}
