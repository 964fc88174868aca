//! The commands that would have replaced a source, had they run and succeeded.

use std::collections::{BTreeMap, BTreeSet};

use super::Search;
use super::namesakes::join;
use super::script::{self, Command};
use crate::check::lineage::names::{Program, extension, file_name};
use crate::check::lineage::survey::READS;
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
            let sources = |ways| {
                shell
                    .files(ways)
                    .filter_map(|file| self.prerequisites.source_of(file))
            };
            let is_flag = |word: &String| {
                word.starts_with('-') && !word.starts_with("--") && word.ends_with('c')
            };
            let mut arguments = shell.arguments.iter();
            let text = arguments.find(|word| is_flag(word)).and(arguments.next());
            let text = text.map(|text| Script::Text(text, &shell.folder));
            let loaded = sources(&[Use::Read]).filter(|path| extension(path) == "sh");
            let files = sources(&[Use::Run, Use::Given]).chain(loaded);
            for script in files.map(Script::Source).chain(text) {
                let asked = scripts.entry(script).or_default();
                asked.extend(sources(&[Use::Probe]));
            }
        }
        for (script, asked) in scripts {
            let (text, mut folder) = match script {
                Script::Text(text, folder) => (text.to_owned(), Some(folder)),
                // It may hold commands for other occasions, so it must have asked about the file.
                Script::Source(path) => (self.survey.subject.text_of(path), None),
            };
            for line in script::join_lines(&text).lines() {
                let commands = script::commands(line);
                folder = folder.filter(|_| !commands.iter().any(|command| command.runs("cd")));
                self.in_line(commands, |word, source| {
                    let is_at = |folder| join(folder, word) == join(Area::Sources.folder(), source);
                    asked.contains(source) || folder.is_some_and(is_at)
                });
            }
        }
    }

    /// A script that is given a source and never reads it was to write it.
    pub(super) fn in_failed_generators(&mut self) {
        for (_, script) in self
            .processes(Program::Interpreter)
            .filter(|(_, it)| it.has_failed)
        {
            let read = script
                .files(READS)
                .filter_map(|file| self.prerequisites.source_of(file));
            let read: Vec<&str> = read.collect();
            let words = || script.arguments.iter().map(String::as_str);
            // Of several such sources, the others may be inputs that it did not get to.
            let last = words().flat_map(|word| self.sources.named(word)).last();
            let is_target = |path: &&str| !read.contains(path) && self.was_not_remade(path);
            if let Some(target) = last.filter(is_target) {
                self.note(target, words());
            }
        }
    }

    fn was_not_remade(&self, source: &str) -> bool {
        !self.made.contains(file_name(source)) && self.is_stale(source, |_| false)
    }

    fn in_line(&mut self, commands: Vec<Command>, is_meant: impl Fn(&str, &str) -> bool) {
        let mut inputs: Vec<String> = Vec::new();
        for command in commands.into_iter().filter(Command::is_work) {
            inputs.extend(command.words);
            for output in &command.outputs {
                let is_target =
                    |source: &&str| is_meant(output, source) && self.was_not_remade(source);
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
