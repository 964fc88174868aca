//! Finds the sources that the build has a rule or a command to make, and took as they were.

mod commands;
mod makefile;
mod namesakes;
mod rules;
mod script;
mod work;

use std::collections::{BTreeMap, BTreeSet, HashMap, HashSet};

use super::flows::{Node, Nodes, files_among};
use super::graph::Process;
use super::names::{Program, file_name};
use super::prerequisites::Prerequisites;
use super::roles::Role;
use super::survey::{READS, Survey};
use crate::exec::trace::Use;
use namesakes::Namesakes;

#[derive(Default)]
pub struct Skipped<'a> {
    /// Each with the source that it is made from, if the rule or command names one.
    pub targets: BTreeMap<&'a str, Option<&'a str>>,
    /// The sources that nothing read, since an old stamp said that the work on them was done.
    pub behind_stamps: BTreeSet<&'a str>,
    /// The names of unread sources that `make` asked about only for the sake of rules that make no source.
    pub bystanders: HashSet<&'a str>,
}

struct Search<'a, 'b> {
    survey: &'a Survey<'a>,
    prerequisites: &'b Prerequisites<'a>,
    ingredients: &'b Nodes,
    /// The sources among the ingredients, each with the processes that read it to no effect.
    ingredient_readers: HashMap<&'a str, Vec<usize>>,
    /// The names of the new files. A command that ran has left one, in whichever folder.
    made: HashSet<&'a str>,
    sources: Namesakes<'a, &'a str>,
    found: Skipped<'a>,
}

pub fn find<'a>(
    survey: &'a Survey<'a>,
    prerequisites: &Prerequisites<'a>,
    ingredients: &Nodes,
) -> Skipped<'a> {
    let source_of = |file| prerequisites.source_of(file);
    let kept = files_among(ingredients).filter_map(source_of);
    let mut kept: HashMap<&str, Vec<usize>> = kept.map(|path| (path, Vec::new())).collect();
    let readers = survey.with_role(|role| matches!(role, Role::Other | Role::Helper));
    for reader in readers.filter(|reader| !ingredients.contains(&Node::Process(*reader))) {
        for source in survey.graph.processes[reader]
            .files(READS)
            .filter_map(source_of)
        {
            kept.entry(source)
                .and_modify(|readers| readers.push(reader));
        }
    }
    let files = survey.graph.files.iter().enumerate();
    let made = files.filter(|(id, _)| prerequisites.is_new(*id));
    let sources = survey.subject.sources.iter();
    let mut search = Search {
        survey,
        prerequisites,
        ingredients,
        ingredient_readers: kept,
        made: made.map(|(_, file)| file.name()).collect(),
        sources: Namesakes::of(sources.map(|(path, _)| (&**path, &**path))),
        found: Skipped::default(),
    };
    search.in_makefiles();
    search.in_scripts();
    search.in_failed_generators();
    search.found
}

impl<'a> Search<'a, '_> {
    fn processes(&self, program: Program) -> impl Iterator<Item = (usize, &'a Process)> + use<'a> {
        let processes = self.survey.graph.processes.iter().enumerate();
        processes.filter(move |(_, process)| process.program == program)
    }

    /// Whether `source` went into the stage, and was not found equal to a new version first.
    /// That is done by a program such as `cmp`, or else by the generator itself.
    fn is_stale(&self, source: &str, is_generator: impl Fn(&str) -> bool) -> bool {
        let (graph, roles) = (self.survey.graph, &self.survey.roles);
        let compares = |reader: &usize| {
            let process = &graph.processes[*reader];
            let given: Vec<usize> = process.files(&[Use::Given]).collect();
            let mut arguments = process.arguments.iter().skip(1);
            let script = arguments.find(|word| !word.starts_with('-'));
            match (roles[*reader], process.program) {
                _ if process.has_failed => false,
                (_, Program::Interpreter | Program::Shell) => {
                    script.is_some_and(|word| is_generator(file_name(word)))
                }
                (Role::Helper, _) => is_generator(&process.name),
                _ => given.len() == 2 && given.iter().any(|file| self.prerequisites.is_new(*file)),
            }
        };
        let readers = self.ingredient_readers.get(source);
        readers.is_some_and(|readers| !readers.iter().any(compares))
    }

    /// `words` are those of what would have made `target`.
    fn note<'w>(&mut self, target: &'a str, words: impl Iterator<Item = &'w str>) {
        let origins = words.flat_map(|word| self.sources.named(word));
        let origins = origins.filter(|origin| *origin != target);
        let unread_first = origins.min_by_key(|path| self.prerequisites.used.contains(path));
        self.found.targets.entry(target).or_insert(unread_first);
    }
}
