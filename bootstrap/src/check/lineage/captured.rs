//! Could a shell that captured the compiler's output have written old code in its place?

use super::flows::{Edge, Link, Node, Nodes, files_among};
use super::graph::Place;
use super::names::Program;
use super::survey::{READS, Strength, Survey};
use crate::base::caveat::{CaveatKind, Concern};
use crate::base::tree::Entry;
use crate::exec::action::Area;
use crate::exec::trace::Use;

/// For `files` that come from the compiler only through a shell. `reached` is all that its output can have got to.
pub fn doubts(survey: &Survey, files: &[usize], reached: &Nodes) -> Vec<Concern> {
    let graph = survey.graph;
    let is_shell = |node: Node| match node {
        Node::Process(id) => matches!(graph.processes[id].program, Program::Shell | Program::Make),
        Node::File(_) => false,
    };
    let bears_output = |edge: &Edge| {
        reached.contains(&edge.from)
            && !survey.is_own(edge.from)
            && survey.strength(edge) != Strength::None
    };
    let is_taken_in = |edge: &Edge| match (edge.from, edge.link) {
        (Node::File(file), Link::Used(how)) if is_shell(edge.to) => {
            // What a shell is given is its script, or the output of a command.
            let is_script = how == Use::Given && graph.files[file].place != Place::Pipe;
            READS.contains(&how) && !is_script
        }
        _ => survey.is_carried(edge) && !survey.is_own(edge.from),
    };
    let mut concerns = Vec::new();
    for &file in files {
        let way = survey.flows.before([Node::File(file)], bears_output);
        let shells = way.into_iter().filter(|node| is_shell(*node));
        let held = survey.flows.before(shells, is_taken_in);
        // An old compiler can have any name, but it is not as short as a version or a heading.
        let is_long =
            |held: usize| graph.files[held].is_input && 2 * size(survey, held) > size(survey, file);
        for old in files_among(&held).filter(|held| survey.is_old_code(*held) || is_long(*held)) {
            let [file, old] = [file, old].map(|id| graph.files[id].label());
            concerns.push(Concern::new(CaveatKind::Untraced, &file, &old));
        }
    }
    concerns
}

/// Of a source, or of a file in this stage or the one before. For any other, 0.
fn size(survey: &Survey, file: usize) -> u64 {
    let (file, subject) = (&survey.graph.files[file], survey.subject);
    let entry = match file.place {
        Place::In(Area::Sources) => subject.sources.get(&file.path),
        Place::In(Area::Prev) => subject.prev.files.get(&file.path),
        Place::In(Area::Out) => subject.stage.files.get(&file.path),
        _ => None,
    };
    match entry {
        Some(Entry::File { size, .. }) => *size,
        _ => 0,
    }
}
