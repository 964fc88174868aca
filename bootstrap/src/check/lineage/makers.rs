//! Follows a stage's files back to its inputs, through the programs that made them.
//!
//! A maker is a process together with those that work for it, as `cc1` and `as` do for `gcc`.

use std::collections::{BTreeMap, BTreeSet, HashMap};

use super::flows::{Flows, Link, Node};
use super::graph::Graph;
use super::names::Program;
use super::roles::Role;
use crate::build::stage::Stage;
use crate::exec::trace::Use;

/// Only what leads to a file of the stage is here.
#[derive(Default)]
pub struct Makers {
    /// For each process, the first one of its maker.
    pub leader_of: Vec<usize>,
    /// By their first processes.
    pub all: BTreeMap<usize, Part>,
    pub compiler: Part,
    /// The stage's other files.
    pub products: Part,
    /// Each maker with each file that it wrote, so that a file and its copies count once.
    credited: BTreeSet<(usize, usize)>,
}

#[derive(Default)]
pub struct Part {
    /// Of a maker's files, only those that something else needed.
    pub files: BTreeSet<usize>,
    pub origins: BTreeSet<Origin>,
}

#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
pub enum Origin {
    /// A file that was there before the stage.
    Input(usize),
    Maker(usize),
}

/// What each maker read, and how each file came to be.
#[derive(Default)]
struct Uses {
    read: HashMap<usize, BTreeSet<usize>>,
    writers: HashMap<usize, BTreeSet<usize>>,
    originals: HashMap<usize, Vec<usize>>,
}

impl Makers {
    pub fn of(graph: &Graph, flows: &Flows, roles: &[Role], stage: &Stage) -> Makers {
        let leader_of = leaders(graph, roles);
        let uses = Uses::of(graph, flows, &leader_of);
        let mut makers = Makers {
            leader_of,
            ..Makers::default()
        };
        let compiler = stage.files.resolve(&stage.compiler).map(|(_, path)| path);
        let mut pending = Vec::new();
        for (path, &file) in &graph.outputs {
            if stage.files.get(path).is_none() {
                continue;
            }
            let origins = uses.origins(graph, file);
            makers.credit(&origins, file, &mut pending);
            let part = match compiler.as_ref() == Some(path) {
                true => &mut makers.compiler,
                false => &mut makers.products,
            };
            part.files.insert(file);
            part.origins
                .extend(origins.iter().map(|(origin, _)| origin));
        }
        while let Some(maker) = pending.pop() {
            for &file in uses.read.get(&maker).into_iter().flatten() {
                let mut origins = uses.origins(graph, file);
                origins.retain(|(origin, _)| *origin != Origin::Maker(maker));
                makers.credit(&origins, file, &mut pending);
                let part = makers.all.entry(maker).or_default();
                part.origins
                    .extend(origins.iter().map(|(origin, _)| origin));
            }
        }
        makers
    }

    /// All that went into the compiler.
    pub fn behind_compiler(&self) -> BTreeSet<Origin> {
        let mut found = self.compiler.origins.clone();
        let mut pending = Vec::from_iter(found.iter().copied());
        while let Some(origin) = pending.pop() {
            if let Origin::Maker(maker) = origin {
                let origins = self.all[&maker].origins.iter().copied();
                pending.extend(origins.filter(|origin| found.insert(*origin)));
            }
        }
        found
    }

    /// Notes that `file` is needed. Makers that are new go on `pending`.
    fn credit(&mut self, origins: &[(Origin, usize)], file: usize, pending: &mut Vec<usize>) {
        for (origin, original) in origins {
            if let Origin::Maker(maker) = *origin {
                pending.extend((!self.all.contains_key(&maker)).then_some(maker));
                let files = &mut self.all.entry(maker).or_default().files;
                if self.credited.insert((maker, *original)) {
                    files.insert(file);
                }
            }
        }
    }
}

impl Uses {
    fn of(graph: &Graph, flows: &Flows, leader_of: &[usize]) -> Uses {
        let mut uses = Uses::default();
        let mut redirected = Vec::new();
        for edge in flows.edges() {
            match (edge.from, edge.link, edge.to) {
                (_, Link::Used(Use::RedirectFrom), _) => {}
                (Node::File(original), _, Node::File(copy)) => {
                    uses.originals.entry(copy).or_default().push(original);
                }
                (Node::File(file), _, Node::Process(id)) => uses.add_read(leader_of[id], file),
                (Node::Process(id), Link::Used(Use::RedirectTo), Node::File(file)) => {
                    redirected.push((leader_of[id], file));
                }
                (Node::Process(id), _, Node::File(file)) => {
                    uses.add_write(graph, leader_of[id], file)
                }
                _ => {}
            }
        }
        redirected.retain(|(_, file)| !uses.writers.contains_key(file));
        for (maker, file) in redirected {
            uses.add_write(graph, maker, file);
        }
        uses
    }

    fn add_read(&mut self, maker: usize, file: usize) {
        self.read.entry(maker).or_default().insert(file);
    }

    fn add_write(&mut self, graph: &Graph, maker: usize, file: usize) {
        self.writers.entry(file).or_default().insert(maker);
        if let Some(earlier) = graph.files[file].earlier {
            self.add_read(maker, earlier);
        }
    }

    /// A file that was only copied, renamed or linked comes from where its original did, which
    /// is given too.
    fn origins(&self, graph: &Graph, file: usize) -> Vec<(Origin, usize)> {
        let (mut origins, mut pending, mut seen) = (Vec::new(), vec![file], BTreeSet::new());
        while let Some(file) = pending.pop() {
            if let Some(makers) = self.writers.get(&file) {
                origins.extend(makers.iter().map(|maker| (Origin::Maker(*maker), file)));
            } else if graph.files[file].is_input {
                origins.push((Origin::Input(file), file));
            } else {
                let originals = self.originals.get(&file).into_iter().flatten();
                pending.extend(originals.filter(|original| seen.insert(**original)));
            }
        }
        origins
    }
}

fn leaders(graph: &Graph, roles: &[Role]) -> Vec<usize> {
    let mut leaders = Vec::with_capacity(roles.len());
    for (id, process) in graph.processes.iter().enumerate() {
        let is_working_for = |parent: &usize| {
            let above = &graph.processes[*parent];
            // `env` and `xargs` are told what to start.
            let is_named = process
                .arguments
                .first()
                .is_some_and(|name| above.has_argument(&[name]));
            let only_starts = is_named || matches!(above.program, Program::Shell | Program::Make);
            let is_one_program = matches!(roles[id], Role::Compiler | Role::Seed | Role::Script);
            roles[*parent] == roles[id] && (is_one_program || !only_starts)
        };
        let parent = process.parent.filter(is_working_for);
        leaders.push(parent.map_or(id, |parent| leaders[parent]));
    }
    leaders
}
