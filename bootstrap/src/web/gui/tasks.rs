//! The commands that have a button, and the command line that a press of one stands for.

use std::path::{Path, PathBuf};

use serde::Deserialize;

use super::choices::{Choices, typed_path};
use crate::{Error, Project, Result};

#[derive(Clone, Copy, PartialEq, Deserialize)]
#[serde(rename_all = "kebab-case")]
pub(super) enum Task {
    Bootstrap,
    Bisect,
    Repro,
    Verify,
    Dist,
    Install,
    Clean,
}

impl Task {
    /// Those that need no [`Answers`].
    pub const PLAIN: [Task; 6] = [
        Task::Bootstrap,
        Task::Bisect,
        Task::Repro,
        Task::Dist,
        Task::Install,
        Task::Clean,
    ];

    pub fn name(self) -> &'static str {
        match self {
            Task::Bootstrap => "bootstrap",
            Task::Bisect => "bisect",
            Task::Repro => "repro",
            Task::Verify => "verify",
            Task::Dist => "dist",
            Task::Install => "install",
            Task::Clean => "clean",
        }
    }
}

/// What the page sends to start a run.
#[derive(Deserialize)]
#[serde(untagged)]
pub(super) enum Order {
    Plain(Task),
    Answered { task: Task, answers: Answers },
}

/// What the page asks before it starts some commands.
#[derive(Default, Deserialize)]
#[serde(default)]
pub(super) struct Answers {
    file: Option<PathBuf>,
    seed: Option<PathBuf>,
    signer: Option<PathBuf>,
    good: Option<PathBuf>,
    command: Option<String>,
    test: bool,
}

impl Order {
    pub fn task(&self) -> Task {
        let (Order::Plain(task) | Order::Answered { task, .. }) = self;
        *task
    }

    /// The arguments that carry it out with these choices.
    pub fn arguments(&self, project: &Project, choices: &Choices) -> Result<Vec<String>> {
        let mut words = vec![self.task().name().to_owned()];
        if let Order::Answered { answers, .. } = self {
            words.extend(answers.arguments(project)?);
        }
        words.extend(flags(self.task(), project, choices));
        Ok(words)
    }
}

impl Answers {
    fn arguments(&self, project: &Project) -> Result<Vec<String>> {
        let mut words = Vec::new();
        for (flag, path) in [("", &self.file), ("--signer=", &self.signer)] {
            if let Some(path) = path {
                words.push(format!("{flag}{}", existing(project, path)?.display()));
            }
        }
        for (flag, path) in [("--stage0=", &self.seed), ("--good=", &self.good)] {
            if let Some(path) = path {
                words.push(format!("{flag}{}", program(project, path)?.display()));
            }
        }
        if self.test && self.command.is_some() {
            return Err(Error::usage(
                "the fault is either a script or a test, not both",
            ));
        }
        words.extend(
            self.command
                .iter()
                .map(|script| format!("--command={script}")),
        );
        words.extend(self.test.then(|| "--test".to_owned()));
        Ok(words)
    }
}

/// A slip of the hand is refused while its field is still on the screen.
fn existing(project: &Project, path: &Path) -> Result<PathBuf> {
    let path = typed_path(project, path)?;
    match path.exists() {
        true => Ok(path),
        false => Err(Error::usage(format!("there is no `{}`", path.display()))),
    }
}

/// A path, or else a name on `PATH`.
fn program(project: &Project, path: &Path) -> Result<PathBuf> {
    let name = path.to_str().filter(|name| !name.contains('/'));
    existing(project, path).or_else(|error| name.and_then(crate::find_program).ok_or(error))
}

fn flags(task: Task, project: &Project, choices: &Choices) -> Vec<String> {
    use Task::{Bootstrap, Clean, Dist, Install, Repro, Verify};

    let mut words = Vec::new();
    if task == Clean {
        return words;
    }
    let Choices {
        targets,
        profile,
        jobs,
        prefix,
        variables,
        switches,
    } = choices;
    words.extend(profile.iter().map(|name| format!("--profile={name}")));
    words.extend(jobs.iter().map(|jobs| format!("--jobs={jobs}")));
    for (name, value) in variables {
        words.extend(["--set".to_owned(), format!("{name}={value}")]);
    }
    if matches!(task, Bootstrap | Dist) {
        words.extend(targets.iter().map(|target| format!("--target={target}")));
    }
    if let (Install, Some(prefix)) = (task, prefix) {
        words.push(format!("--prefix={}", project.locate(prefix).display()));
    }
    let uses_cache = !matches!(task, Repro | Verify);
    let switches = [
        ("--no-cache", switches.no_cache && uses_cache),
        ("--test", switches.test && task == Bootstrap),
        ("--allow-dirty", switches.allow_dirty && task == Dist),
    ];
    let given = switches.iter().filter(|(_, is_given)| *is_given);
    words.extend(given.map(|(flag, _)| (*flag).to_owned()));
    words
}
