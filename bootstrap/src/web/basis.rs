//! What a run was made from, so that the page can state it and tell when the run is out of date.

use std::collections::BTreeMap;
use std::path::Path;

use serde_json::{Value, json};

#[cfg(feature = "web")]
use super::trusted::Trusted;
use crate::config::manifest::Scope;
use crate::{Project, Result, Session, Settings, StageId, Tree};

#[derive(Clone)]
pub(super) struct Basis {
    project: Project,
    settings: Settings,
    pub variables: BTreeMap<String, String>,
    /// These two are known once the run has its session.
    #[cfg_attr(not(feature = "web"), expect(dead_code))]
    sources: Option<Tree>,
    commit: Value,
    #[cfg(feature = "web")]
    trusted: Trusted,
}

impl Basis {
    pub fn new(project: &Project, settings: &Settings) -> Basis {
        Basis {
            project: project.clone(),
            settings: settings.clone(),
            variables: variables(project, settings).unwrap_or_else(|_| settings.variables.clone()),
            sources: None,
            commit: Value::Null,
            #[cfg(feature = "web")]
            trusted: Trusted::default(),
        }
    }

    pub fn of(session: &Session) -> Basis {
        let commit = session.revision().map(|revision| json!(revision));
        Basis {
            commit: commit.unwrap_or_else(|error| json!({ "error": error.message })),
            sources: Some(session.sources().clone()),
            ..Basis::new(session.project(), &session.options().settings)
        }
    }

    pub fn describe(&self) -> Value {
        json!({
            "name": self.project.manifest.name.get_ref(),
            "root": self.project.root.to_string_lossy(),
            "commit": self.commit,
            "profile": self.settings.profile,
            "variables": self.variables,
            "chosen": Vec::from_iter(self.settings.variables.keys()),
        })
    }

    /// Whether `path` belongs to the build of a seed revision, whose events come among the run's own.
    pub fn is_of_seed(&self, path: &Path) -> bool {
        path.starts_with(self.project.state_folder().join("seeds"))
    }

    /// The script of each step of `stage`.
    pub fn scripts(&self, stage: &StageId) -> Value {
        let steps = self.project.manifest.steps_of(stage).iter();
        steps
            .map(|step| step.get_ref().run.get_ref().as_str())
            .collect()
    }

    /// Notes how the files stand that the run's `document` names.
    #[cfg(feature = "web")]
    pub fn end(&mut self, document: &Value) {
        self.trusted = Trusted::of(document, &self.project.root);
    }

    /// What has changed since: names of files, or a few words. What cannot be read has changed.
    #[cfg(feature = "web")]
    pub fn changes(&self, present: Result<(Project, Settings)>) -> Vec<String> {
        let Ok((project, settings)) = present else {
            return vec!["the manifest or the settings".to_owned()];
        };
        let (then, now) = (&self.settings, &settings);
        let is_other_manifest = project.manifest.digest() != self.project.manifest.digest();
        let named = [
            ("the manifest", is_other_manifest),
            ("the profile", then.profile != now.profile),
            ("the variables", then.variables != now.variables),
        ];
        let changed = named.iter().filter(|(_, has_changed)| *has_changed);
        let mut changes: Vec<String> = changed.map(|(name, _)| (*name).to_owned()).collect();
        match (&self.sources, project.read_sources(&settings).ok()) {
            (Some(then), Some(now)) => {
                let files = then.differences(&now).into_iter();
                changes.extend(files.map(|file| format!("`{}`", file.path)));
            }
            (None, None) => {}
            _ => changes.push("the sources".to_owned()),
        }
        changes.extend(self.trusted.changes());
        changes
    }
}

/// The manifest's variables in stage 2. No command is run: it stands for what it would print.
pub(super) fn variables(
    project: &Project,
    settings: &Settings,
) -> Result<BTreeMap<String, String>> {
    let declared = &project.manifest.variables;
    let commands = declared.iter().filter_map(|(name, variable)| {
        let command = variable.command.as_ref()?;
        Some((name.get_ref().clone(), format!("$({command})")))
    });
    let stage = &StageId::Number(2);
    let mut values =
        (project.manifest).variables_in(Scope { stage, settings }, &commands.collect())?;
    // What is only passed through may hold secrets.
    values.retain(|name, _| declared.contains_key(name.as_str()));
    Ok(values)
}
