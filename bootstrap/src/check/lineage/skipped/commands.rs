//! The shell commands that would have replaced a source.

use std::collections::{BTreeMap, BTreeSet, HashSet};

use super::Search;
use super::namesakes::join;
use super::script::{self, Command};
use crate::check::lineage::names::{Program, file_name};
use crate::exec::action::Area;
use crate::exec::trace::Use;

#[derive(PartialEq, Eq, PartialOrd, Ord)]
enum Script<'a> {
    /// It was given with `-c`, in this folder.
    Text(&'a str, &'a str),
    Source(&'a str),
}

impl<'a> Search<'a, '_> {
    pub(super) fn in_scripts(&mut self) {
        let mut scripts: BTreeMap<Script, BTreeSet<&str>> = BTreeMap::new();
        // A trace has only the start of a long script.
        let actions = self.survey.subject.stage.actions.iter();
        for script in actions.map(|finished| &finished.action.command.script) {
            scripts.insert(
                Script::Text(script, Area::Sources.folder()),
                BTreeSet::new(),
            );
        }
        for (_, shell) in self.processes(Program::Shell) {
            let sources = |ways| shell.files(ways).filter_map(|file| self.source_of(file));
            let text = shell
                .arguments
                .iter()
                .skip_while(|word| *word != "-c")
                .nth(1);
            let text = text.map(|text| Script::Text(text, &shell.folder));
            for script in text
                .into_iter()
                .chain(sources(&[Use::Run, Use::Given]).map(Script::Source))
            {
                scripts
                    .entry(script)
                    .or_default()
                    .extend(sources(&[Use::Probe]));
            }
        }
        // A command that ran has left a file of that name, in whichever folder.
        let files = &self.survey.graph.files;
        let made = (0..files.len()).filter(|file| self.is_new(*file));
        let made: HashSet<&str> = made.map(|file| files[file].name()).collect();

        for (script, asked) in scripts {
            let (text, folder) = match script {
                Script::Text(text, folder) => (text.to_owned(), Some(folder)),
                // It may hold commands for other occasions, so it must have asked about the file.
                Script::Source(path) => (self.survey.subject.text_of(path), None),
            };
            let is_meant = |word: &str, source: &str| {
                let is_at = |folder| join(folder, word) == join(Area::Sources.folder(), source);
                !made.contains(file_name(source))
                    && (asked.contains(source) || folder.is_some_and(is_at))
            };
            text.lines().for_each(|line| self.in_line(line, is_meant));
        }
    }

    fn in_line(&mut self, line: &str, is_meant: impl Fn(&str, &str) -> bool) {
        let mut inputs: Vec<String> = Vec::new();
        for command in script::commands(line).into_iter().filter(Command::is_work) {
            inputs.extend(command.words);
            for output in &command.outputs {
                let is_target =
                    |source: &&str| is_meant(output, source) && self.is_stale(source, |_| false);
                let target = self.sources.named(output).find(is_target);
                // To rewrite a file in place is not to generate it.
                let is_input = |target: &&str| {
                    inputs
                        .iter()
                        .any(|word| file_name(word) == file_name(target))
                };
                if let Some(target) = target.filter(|target| !is_input(target)) {
                    self.note(target, inputs.iter().map(String::as_str));
                }
            }
        }
    }
}
