//! What the user can choose on the page, and the command line that says the same.

use std::collections::BTreeMap;
use std::env;
use std::num::NonZeroUsize;
use std::path::{Path, PathBuf};

use serde::{Deserialize, Serialize};
use serde_json::{Value, json};

use crate::config::manifest::Scope;
use crate::{Project, Result, Settings, StageId};

/// A command that has a button.
#[derive(Clone, Copy, PartialEq, Deserialize)]
#[serde(rename_all = "kebab-case")]
pub(super) enum Task {
    Bootstrap,
    Repro,
    Dist,
    Install,
    Clean,
}

impl Task {
    pub const ALL: [Task; 5] = [
        Task::Bootstrap,
        Task::Repro,
        Task::Dist,
        Task::Install,
        Task::Clean,
    ];

    pub fn name(self) -> &'static str {
        ["bootstrap", "repro", "dist", "install", "clean"][self as usize]
    }
}

/// The flags that the settings file does not keep, since one left on for good would mislead.
#[derive(Clone, Copy, Default, Serialize, Deserialize)]
pub(super) struct Switches {
    no_cache: bool,
    test: bool,
    allow_dirty: bool,
}

#[derive(Serialize, Deserialize)]
pub(super) struct Choices {
    targets: Vec<String>,
    profile: Option<String>,
    jobs: Option<NonZeroUsize>,
    prefix: Option<PathBuf>,
    variables: BTreeMap<String, String>,
    pub switches: Switches,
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
        settings.prefix = self.prefix.map(expand_home);
        settings.variables = self.variables;
        settings
    }

    /// The arguments that run `task` with these choices in the project at `root`.
    pub fn arguments(&self, task: Task, root: &Path) -> Vec<String> {
        use Task::{Bootstrap, Clean, Dist, Install, Repro};

        let mut words = vec![task.name().to_owned()];
        if task == Clean {
            return words;
        }
        words.extend(self.profile.iter().map(|name| format!("--profile={name}")));
        words.extend(self.jobs.iter().map(|jobs| format!("--jobs={jobs}")));
        for (name, value) in &self.variables {
            words.extend(["--set".to_owned(), format!("{name}={value}")]);
        }
        if matches!(task, Bootstrap | Dist) {
            words.extend(
                self.targets
                    .iter()
                    .map(|target| format!("--target={target}")),
            );
        }
        if let (Install, Some(prefix)) = (task, &self.prefix) {
            words.push(format!("--prefix={}", root.join(prefix).display()));
        }
        let switches = [
            ("--no-cache", self.switches.no_cache && task != Repro),
            ("--test", self.switches.test && task == Bootstrap),
            ("--allow-dirty", self.switches.allow_dirty && task == Dist),
        ];
        let given = switches.iter().filter(|(_, is_given)| *is_given);
        words.extend(given.map(|(flag, _)| (*flag).to_owned()));
        words
    }
}

/// People type `~/.local` here as they would in a shell.
fn expand_home(path: PathBuf) -> PathBuf {
    match (path.strip_prefix("~"), env::home_dir()) {
        (Ok(below), Some(home)) => home.join(below),
        _ => path,
    }
}

/// What there is to choose from.
pub(super) fn offers(project: &Project, choices: &Choices) -> Result<Value> {
    let manifest = &project.manifest;
    // What an empty field stands for: the profile and the environment have a say.
    let mut settings = Settings::default();
    settings.profile = choices.profile.clone();
    let defaults = manifest.variables_in(
        Scope {
            stage: &StageId::Number(2),
            settings: &settings,
        },
        &Default::default(),
    )?;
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
