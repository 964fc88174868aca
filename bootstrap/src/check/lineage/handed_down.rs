//! Is a file handed down from stage 0 by copying?

use std::collections::{BTreeSet, HashSet};

use super::flows::Node;
use super::graph::Place;
use super::roles::Role;
use super::survey::{READS, Survey};
use crate::base::digest::Digest;
use crate::base::ids::StageId;
use crate::base::tree::{Entry, Tree};
use crate::exec::action::Area;

/// The stage's files that hold what stage 0 had, through nothing but copies.
pub fn find(survey: &Survey) -> BTreeSet<String> {
    let (graph, prev) = (survey.graph, survey.subject.prev);
    let is_old = |file: &usize| {
        let path = &graph.files[*file].path;
        let is_first = prev.id == StageId::Number(0) || prev.lineage.handed_down.contains(path);
        is_first && content_at(&prev.files, path).is_some()
    };
    let old: Vec<usize> = graph.inputs(Place::In(Area::Prev)).filter(is_old).collect();
    let starts = || old.iter().copied().map(Node::File);
    let carried = survey.flows.after(starts(), |edge| survey.is_carried(edge));

    // Any program can copy, which shows in the same bytes coming out as went in.
    let others = (0..graph.processes.len()).filter(|process| !is_builder(survey, *process));
    let others: BTreeSet<usize> = others.collect();
    let touched = survey.flows.after(starts(), |edge| {
        survey.is_firm(edge) && !matches!(edge.to, Node::Process(to) if !others.contains(&to))
    });
    let read = others.iter().map(|process| &graph.processes[*process]);
    let read: HashSet<usize> = read.flat_map(|process| process.files(READS)).collect();
    let read = old.iter().filter(|file| read.contains(file));
    let contents: HashSet<_> = read
        .filter_map(|file| content_at(&prev.files, &graph.files[*file].path))
        .collect();

    let is_copy = |(path, file): &(&str, usize)| {
        let node = Node::File(*file);
        content_at(&survey.subject.stage.files, path).is_some_and(|content| {
            carried.contains(&node) || (touched.contains(&node) && contents.contains(&content))
        })
    };
    let copies = survey.outputs().filter(is_copy);
    copies.map(|(path, _)| path.to_owned()).collect()
}

/// Whether `process` may have made anew what the stage before had too.
fn is_builder(survey: &Survey, process: usize) -> bool {
    let graph = survey.graph;
    let read = graph.processes[process].files(READS);
    let mut read = read.map(|file| &graph.files[file]);
    match survey.roles[process] {
        Role::Compiler => true,
        Role::Helper => read.any(|file| file.is_source() || !file.is_input),
        _ => false,
    }
}

/// An empty file hands nothing down.
fn content_at(files: &Tree, path: &str) -> Option<Digest> {
    match files.get(path)? {
        Entry::File { digest, size, .. } if *size > 0 => Some(*digest),
        _ => None,
    }
}
