//! What an action's result is stored under.

use std::collections::BTreeMap;

use serde::{Deserialize, Serialize};

use super::tools::FoundTool;
use crate::base::digest::{Digest, Fields};
use crate::exec::action::{Action, Command, Match};
use crate::exec::environment::Environment;

/// What the actions of one step are keyed on besides their inputs. The key and the explanation of why
/// an action ran are both made from this, so that neither can leave out what the other knows.
#[derive(Serialize, Deserialize)]
pub struct Fingerprint {
    pub script: String,
    /// Digests, since these are saved and a passed variable may be a secret.
    pub variables: BTreeMap<String, Digest>,
    pub tools: BTreeMap<String, Digest>,
    pub environment: Digest,
}

impl Fingerprint {
    pub fn of(command: &Command, tools: &[FoundTool], environment: &Environment) -> Fingerprint {
        let compiler = command
            .compiler
            .iter()
            .map(|compiler| ("compiler", &compiler.path));
        let variables = command
            .variables
            .iter()
            .map(|(name, value)| (name.as_str(), value))
            .chain(compiler);
        Fingerprint {
            script: command.script.clone(),
            variables: variables
                .map(|(name, value)| (name.to_owned(), Digest::of(value)))
                .collect(),
            tools: tools
                .iter()
                .map(|tool| (tool.name.clone(), tool.key))
                .collect(),
            environment: environment.digest(),
        }
    }

    /// The stage is part of the key: a result of one stage must never stand in for another's.
    pub fn step_key(&self, project: &str, command: &Command) -> Digest {
        let Fingerprint {
            script,
            variables,
            tools,
            environment,
        } = self;
        let mut fields = Fields::new("step");
        fields
            .text(project)
            .text(&command.stage.to_string())
            .text(&command.step)
            .text(script)
            .digest(environment);
        for named in [variables, tools] {
            fields.text(&named.len().to_string());
            for (name, digest) in named {
                fields.text(name).digest(digest);
            }
        }
        command.inputs.describe(&mut fields);
        fields.finish()
    }
}

pub fn action_key(step_key: &Digest, action: &Action) -> Digest {
    let mut fields = Fields::new("action");
    fields.digest(step_key);
    action.own_inputs.describe(&mut fields);
    if let Some(Match { area, path, stem }) = &action.matched {
        fields.text(area.folder()).text(path).text(stem);
    }
    fields.finish()
}
