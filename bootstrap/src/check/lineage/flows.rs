//! The ways in which data can have passed between a stage's files and processes.

use std::collections::{HashMap, HashSet};

use super::graph::{Graph, Place};
use super::names::Program;
use crate::exec::trace::Use;

#[derive(Debug, Clone, Copy, PartialEq, Eq, Hash)]
pub enum Node {
    File(usize),
    Process(usize),
}

#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum Link {
    /// From a file to its copy, its new name, or its next version.
    Copy,
    /// Between a process and a file.
    Used(Use),
    /// From a process to one that it started, or back.
    Family,
}

#[derive(Debug, Clone, Copy)]
pub struct Edge {
    pub from: Node,
    pub to: Node,
    pub link: Link,
}

#[derive(Default)]
pub struct Flows {
    leaving: HashMap<Node, Vec<Edge>>,
    entering: HashMap<Node, Vec<Edge>>,
}

pub type Nodes = HashSet<Node>;

impl Flows {
    pub fn of(graph: &Graph) -> Flows {
        let mut flows = Flows::default();
        for (file, version) in graph.files.iter().enumerate() {
            if let Some(earlier) = version.earlier {
                flows.add_copy(earlier, file);
            }
        }
        let packed = packed_files(graph);
        for (id, process) in graph.processes.iter().enumerate() {
            flows.add_uses(graph, id, &packed);
            if let Some(parent) = process.parent {
                flows.add(Node::Process(parent), Node::Process(id), Link::Family);
                flows.add(Node::Process(id), Node::Process(parent), Link::Family);
            }
        }
        flows.add_pipe_ends(graph);
        flows
    }

    pub fn edges(&self) -> impl Iterator<Item = &Edge> {
        self.leaving.values().flatten()
    }

    /// `starts`, and all that they lead to along edges that `is_open` accepts.
    pub fn after(
        &self,
        starts: impl IntoIterator<Item = Node>,
        is_open: impl Fn(&Edge) -> bool,
    ) -> Nodes {
        walk(&self.leaving, starts, |edge| {
            is_open(edge).then_some(edge.to)
        })
    }

    /// `ends`, and all that leads to them.
    pub fn before(
        &self,
        ends: impl IntoIterator<Item = Node>,
        is_open: impl Fn(&Edge) -> bool,
    ) -> Nodes {
        walk(&self.entering, ends, |edge| {
            is_open(edge).then_some(edge.from)
        })
    }

    fn add(&mut self, from: Node, to: Node, link: Link) {
        let edge = Edge { from, to, link };
        self.leaving.entry(from).or_default().push(edge);
        self.entering.entry(to).or_default().push(edge);
    }

    fn add_copy(&mut self, from: usize, to: usize) {
        self.add(Node::File(from), Node::File(to), Link::Copy);
    }

    fn add_use(&mut self, process: usize, how: Use, file: usize) {
        let (process, file) = (Node::Process(process), Node::File(file));
        match how {
            Use::Write | Use::RedirectTo => self.add(process, file, Link::Used(how)),
            _ => self.add(file, process, Link::Used(how)),
        }
    }

    /// `cp -R` and `tar` write many files, each of which comes from only one.
    fn add_uses(&mut self, graph: &Graph, id: usize, packed: &HashMap<&str, Vec<usize>>) {
        let process = &graph.processes[id];
        let mut last_read = None;
        for &(how, file) in &process.uses {
            let original = match (how, process.program) {
                (Use::Write, Program::Copier) => last_read,
                (Use::Write, Program::Packer) => namesake(graph, packed, file),
                _ => None,
            };
            let is_system = graph.files[file].is_input_in(Place::Outside) && how != Use::Given;
            match original {
                Some(original) => self.add_copy(original, file),
                None if how == Use::Probe || is_system => {}
                None => self.add_use(id, how, file),
            }
            if matches!(how, Use::Given | Use::Read) && graph.files[file].place != Place::Pipe {
                last_read = Some(file);
            }
        }
    }

    /// Whoever made a pipe for a child may hold its other end, and does if no other process did.
    fn add_pipe_ends(&mut self, graph: &Graph) {
        let mut ends = HashSet::new();
        let mut held = HashSet::new();
        for (id, process) in graph.processes.iter().enumerate() {
            for &(how, file) in &process.uses {
                if graph.files[file].place == Place::Pipe {
                    let writes = matches!(how, Use::Write | Use::RedirectTo);
                    ends.insert((id, file, writes));
                    held.insert((file, writes));
                }
            }
        }
        for &(id, pipe, writes) in &ends {
            let parent = graph.processes[id].parent;
            let Some(maker) = parent.filter(|parent| !ends.contains(&(*parent, pipe, writes)))
            else {
                continue;
            };
            let how = match (writes, held.contains(&(pipe, !writes))) {
                (true, false) => Use::Given,
                (true, true) => Use::RedirectFrom,
                (false, false) => Use::Write,
                (false, true) => Use::RedirectTo,
            };
            self.add_use(maker, how, pipe);
        }
    }
}

fn walk(
    edges: &HashMap<Node, Vec<Edge>>,
    starts: impl IntoIterator<Item = Node>,
    follow: impl Fn(&Edge) -> Option<Node>,
) -> Nodes {
    let mut reached: Nodes = starts.into_iter().collect();
    let mut pending: Vec<Node> = reached.iter().copied().collect();
    while let Some(node) = pending.pop() {
        let next = edges.get(&node).into_iter().flatten().filter_map(&follow);
        pending.extend(next.filter(|next| reached.insert(*next)));
    }
    reached
}

fn packed_files(graph: &Graph) -> HashMap<&str, Vec<usize>> {
    let mut by_name: HashMap<&str, Vec<usize>> = HashMap::new();
    let packers = graph.processes.iter();
    for packer in packers.filter(|process| process.program == Program::Packer) {
        for file in packer.files(&[Use::Given, Use::Read]) {
            let name = graph.files[file].name();
            by_name.entry(name).or_default().push(file);
        }
    }
    by_name
}

/// The packed file whose path ends most like that of `file`.
fn namesake(graph: &Graph, packed: &HashMap<&str, Vec<usize>>, file: usize) -> Option<usize> {
    let written = &graph.files[file];
    let is_elsewhere = |other: &usize| {
        let other = &graph.files[*other];
        (other.place, &other.path) != (written.place, &written.path)
    };
    let likeness = |other: &usize| {
        let theirs = graph.files[*other].path.rsplit('/');
        let pairs = written.path.rsplit('/').zip(theirs);
        pairs.take_while(|(ours, theirs)| ours == theirs).count()
    };
    let candidates = packed.get(written.name())?.iter().copied();
    candidates.filter(is_elsewhere).max_by_key(likeness)
}

pub fn files_among(nodes: &Nodes) -> impl Iterator<Item = usize> {
    nodes.iter().filter_map(|node| match node {
        Node::File(file) => Some(*file),
        Node::Process(_) => None,
    })
}
