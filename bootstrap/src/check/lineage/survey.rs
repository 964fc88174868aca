//! A stage's files and processes, with what all the questions need to know of them.

use std::collections::{BTreeSet, HashMap};

use super::Subject;
use super::flows::{Edge, Flows, Link, Node, Nodes, files_among};
use super::graph::{Graph, Place};
use super::names::{self, Program};
use super::roles::{self, Role, is_carried};
use crate::exec::action::Area;
use crate::exec::trace::Use;

pub const READS: &[Use] = &[Use::Given, Use::Read];

pub struct Survey<'a> {
    pub subject: &'a Subject<'a>,
    pub graph: &'a Graph,
    pub flows: Flows,
    pub roles: Vec<Role>,
    /// The sources, and what was copied or filtered from them.
    pub sources: Nodes,
    /// The paths in `$prev` that the compiler and its helpers ran or read.
    pub loaded: BTreeSet<String>,
    /// The extensions of the compiler's own language.
    language: BTreeSet<&'a str>,
}

/// How surely data passed along an edge.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum Strength {
    Direct,
    /// Another program read text that it was not given, as it would a header.
    Included,
    /// A shell or `make` had the file open, as it had many others.
    Loose,
    None,
}

impl<'a> Survey<'a> {
    pub fn new(graph: &'a Graph, subject: &'a Subject) -> Survey<'a> {
        let flows = Flows::of(graph);
        let sources = graph.inputs(Place::In(Area::Sources)).map(Node::File);
        let mut survey = Survey {
            subject,
            graph,
            roles: roles::assign(graph, &flows, subject),
            sources: flows.after(sources, |edge| is_carried(graph, edge)),
            flows,
            loaded: BTreeSet::new(),
            language: BTreeSet::new(),
        };
        let used = survey.used_by(Role::is_own, &[Use::Run, Use::Given, Use::Read]);
        let loaded = survey.origins(used, Place::In(Area::Prev));
        survey.loaded = loaded.into_iter().map(str::to_owned).collect();
        survey.language = survey.find_language();
        survey
    }

    /// What the compiler was given, and what it read most of by itself.
    fn find_language(&self) -> BTreeSet<&'a str> {
        let extensions = |how: Use| {
            let files: BTreeSet<usize> = self.used_by(|role| role == Role::Compiler, &[how]);
            let files = files.into_iter();
            let files = files.filter(|file| self.sources.contains(&Node::File(*file)));
            let files = files.map(|file| &self.graph.files[file]);
            let text = files.filter(|file| !file.is_binary && file.place != Place::Pipe);
            text.map(|file| file.extension())
                .filter(|extension| !names::is_header(extension))
        };
        let mut counts: HashMap<&str, usize> = HashMap::new();
        for extension in extensions(Use::Read).chain(extensions(Use::Given)) {
            *counts.entry(extension).or_default() += 1;
        }
        let commonest = counts
            .into_iter()
            .max_by_key(|(name, count)| (*count, *name));
        let commonest = commonest.map(|(extension, _)| extension);
        // What comes through a pipe has the extension of the file that went into it.
        let piped = self.used_by(|role| role == Role::Compiler, &[Use::Given]);
        let piped = piped.into_iter();
        let piped = piped.filter(|file| self.graph.files[*file].place == Place::Pipe);
        let piped = self.origins(piped, Place::In(Area::Sources));
        let piped = piped.into_iter().map(names::extension);
        extensions(Use::Given)
            .chain(commonest)
            .chain(piped)
            .collect()
    }

    pub fn is_own_language(&self, extension: &str) -> bool {
        self.language.contains(extension)
    }

    /// Whether `file` was there before the stage, and could pass for the compiler or a part of it.
    pub fn is_old_code(&self, file: usize) -> bool {
        let file = &self.graph.files[file];
        let is_code = self.is_own_language(file.extension()) || self.subject.is_named(file);
        file.is_input && (file.is_binary || is_code)
    }

    pub fn with_role(&self, wanted: impl Fn(Role) -> bool) -> impl Iterator<Item = usize> {
        (0..self.roles.len()).filter(move |process| wanted(self.roles[*process]))
    }

    pub fn used_by(&self, wanted: impl Fn(Role) -> bool, ways: &[Use]) -> BTreeSet<usize> {
        self.with_role(wanted)
            .flat_map(|process| self.graph.processes[process].files(ways))
            .collect()
    }

    pub fn is_own(&self, node: Node) -> bool {
        matches!(node, Node::Process(process) if self.roles[process].is_own())
    }

    /// The inputs in `place` that `files` are, or were copied or filtered from.
    pub fn origins(
        &self,
        files: impl IntoIterator<Item = usize>,
        place: Place,
    ) -> BTreeSet<&'a str> {
        let files = files.into_iter().map(Node::File);
        let carried = self.flows.before(files, |edge| self.is_carried(edge));
        let files = files_among(&carried).map(|file| &self.graph.files[file]);
        let inputs = files.filter(|file| file.is_input_in(place));
        inputs.map(|file| file.path.as_str()).collect()
    }

    pub fn is_carried(&self, edge: &Edge) -> bool {
        is_carried(self.graph, edge)
    }

    pub fn is_firm(&self, edge: &Edge) -> bool {
        matches!(self.strength(edge), Strength::Direct | Strength::Included)
    }

    pub fn strength(&self, edge: &Edge) -> Strength {
        let program = |process: usize| self.graph.processes[process].program;
        match (edge.from, edge.link, edge.to) {
            (Node::Process(from), Link::Family, Node::Process(to)) => {
                let (role, is_child) = (self.roles[from], to > from);
                match program(to) {
                    _ if role == self.roles[to] && role != Role::Other => Strength::Direct,
                    Program::Printer if is_child => Strength::Loose,
                    _ => Strength::None,
                }
            }
            (Node::Process(process), _, _) | (_, _, Node::Process(process))
                if self.roles[process] != Role::Other && program(process) != Program::Other =>
            {
                Strength::Direct
            }
            _ if self.is_own(edge.from) || self.is_own(edge.to) => Strength::Direct,
            (_, Link::Used(Use::RedirectFrom | Use::RedirectTo), _) => Strength::Loose,
            (Node::Process(writer), _, _) => match program(writer) {
                Program::Shell | Program::Make => Strength::Loose,
                _ => Strength::Direct,
            },
            (Node::File(file), Link::Used(Use::Read), Node::Process(reader)) => {
                let file = &self.graph.files[file];
                match file.is_binary || file.place == Place::Pipe || program(reader).is_carrier() {
                    true => Strength::Direct,
                    false => Strength::Included,
                }
            }
            _ => Strength::Direct,
        }
    }

    /// The stage's files that were written, by path.
    pub fn outputs(&self) -> impl Iterator<Item = (&'a str, usize)> {
        let files = &self.subject.stage.files;
        let outputs = self.graph.outputs.iter();
        let outputs = outputs.filter(|(path, _)| files.get(path).is_some());
        outputs.map(|(path, file)| (path.as_str(), *file))
    }

    /// The new compiler's program.
    pub fn program(&self) -> Option<usize> {
        let stage = self.subject.stage;
        let (_, path) = stage.files.resolve(&stage.compiler)?;
        self.graph.outputs.get(&path).copied()
    }

    /// The new compiler: its program, and what it will load as the old one did.
    pub fn core(&self) -> Vec<usize> {
        let is_loaded = |(path, _): &(&str, usize)| {
            self.loaded.contains(*path) && !names::is_linked(names::extension(path))
        };
        let loaded = self.outputs().filter(is_loaded).map(|(_, file)| file);
        loaded.chain(self.program()).collect()
    }

    /// The new compiler, and the stage's other files that are more than copies or prose.
    pub fn products(&self) -> Vec<usize> {
        let is_maker = |process: &usize| {
            let program = self.graph.processes[*process].program;
            self.roles[*process] != Role::Other || !program.is_carrier()
        };
        let makers = (0..self.roles.len()).filter(is_maker).map(Node::Process);
        let made = self.flows.after(makers, |edge| self.is_firm(edge));
        let is_prose = |file: usize| {
            let file = &self.graph.files[file];
            !file.is_binary && names::is_prose(file.extension())
        };
        let outputs = self.outputs().map(|(_, file)| file);
        let outputs = outputs.filter(|file| !is_prose(*file));
        let made = outputs.filter(|file| made.contains(&Node::File(*file)));
        made.chain(self.core()).collect()
    }

    /// All that surely went into `files`.
    pub fn ingredients(&self, files: Vec<usize>) -> Nodes {
        let files = files.into_iter().map(Node::File);
        self.flows.before(files, |edge| self.is_firm(edge))
    }
}
