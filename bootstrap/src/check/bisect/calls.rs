//! The calls of `$compiler` in one build, from the dispatcher's notes.

use std::fs;
use std::path::{Component, Path, PathBuf};

use super::dispatcher::{FOLDER, notes_folder};
use crate::base::error::{IoContext, Result};
use crate::base::ids::ActionId;
use crate::base::quote::quote;
use crate::base::tree::Tree;
use crate::build::stage::Stage;
use crate::exec::action::{Area, with_variables};

pub struct Call {
    pub action: ActionId,
    /// What the dispatcher knows it by, within its action.
    pub key: String,
    /// The action's folder.
    root: PathBuf,
    folder: PathBuf,
    /// The files behind its standard input and output; empty for anything else.
    stdin: String,
    stdout: String,
    arguments: Vec<String>,
}

/// Reads the notes that the actions of `stage` left.
pub fn of(stage: &Stage) -> Result<Vec<Call>> {
    let mut calls = Vec::new();
    for action in stage.actions.iter().map(|finished| finished.action.id()) {
        let folder = format!("{FOLDER}/{}", notes_folder(&action));
        for (path, _) in stage.files.under(&folder) {
            let file = stage.folder.join(path);
            let note = fs::read(&file).cannot("read", &file)?;
            let note = String::from_utf8_lossy(&note);
            let mut words = note.split_terminator('\0').map(str::to_owned);
            let mut word = || words.next().unwrap_or_default();
            calls.push(Call {
                action: action.clone(),
                key: path.rsplit('/').next().unwrap_or_default().to_owned(),
                root: word().into(),
                folder: word().into(),
                stdin: word(),
                stdout: word(),
                arguments: words.collect(),
            });
        }
    }
    Ok(calls)
}

impl Call {
    /// The call as a manifest would write it.
    pub fn command(&self) -> String {
        let mut line = "$compiler".to_owned();
        for argument in &self.arguments {
            line += &format!(" {}", self.shorten(&quote(argument)));
        }
        for (sign, file) in [('<', &self.stdin), ('>', &self.stdout)] {
            if !file.is_empty() {
                line += &format!(" {sign} {}", self.shorten(&quote(file)));
            }
        }
        line
    }

    fn shorten(&self, text: &str) -> String {
        with_variables(text, &self.root.to_string_lossy())
    }

    /// The source file that it compiles, if there is just one; otherwise its action's input.
    pub fn source(&self, sources: &Tree) -> Option<String> {
        let named = self.arguments.iter().chain([&self.stdin]);
        let in_sources = |path: PathBuf| {
            let path = path.strip_prefix(Area::Sources.folder()).ok()?.to_str()?;
            sources.get(path)?.digest().map(|_| path.to_owned())
        };
        let found: Vec<String> = named
            .filter_map(|word| in_sources(self.place(word)?))
            .collect();
        match &found[..] {
            [only] => Some(only.clone()),
            _ => self.action.input.clone(),
        }
    }

    /// Whether an argument names this path of the action's folder, or a folder that holds it.
    pub fn names(&self, path: &str) -> bool {
        let values = self.arguments.iter().flat_map(|argument| {
            let value = argument.split_once(['=', ':']).map(|(_, value)| value);
            [Some(argument.as_str()), value, argument.strip_prefix("-o")]
        });
        let mut places = values.flatten().filter_map(|word| self.place(word));
        places.any(|place| Path::new(path).starts_with(place))
    }

    /// What to call an output of its record.
    pub fn name_of(&self, output: &str) -> String {
        let argument = |place: &str| self.arguments.get(place.parse::<usize>().ok()? - 1);
        let path = match output.split_once('/') {
            Some(("files", path)) => Some(path.into()),
            Some((_, place)) => {
                argument(place).and_then(|word| Some(Path::new(word).file_name()?.into()))
            }
            None => self.place(&self.stdout),
        };
        let path = path.unwrap_or_else(|| output.into());
        let below = path.strip_prefix("src").or(path.strip_prefix("out"));
        below.unwrap_or(&path).to_string_lossy().into_owned()
    }

    /// `word` as a path in the action's folder.
    fn place(&self, word: &str) -> Option<PathBuf> {
        let mut path = PathBuf::new();
        for component in self.folder.join(word).components() {
            match component {
                Component::ParentDir => _ = path.pop(),
                other => path.push(other),
            }
        }
        let below = path.strip_prefix(&self.root).ok()?;
        (!word.is_empty()).then(|| below.to_owned())
    }
}
