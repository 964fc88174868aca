//! Did the compiler fail on a source, while the build went on without it?

use std::collections::BTreeSet;

use super::flows::{Node, Nodes};
use super::graph::Place;
use super::names::{self, extension};
use super::roles::Role;
use super::survey::{READS, Survey};
use crate::base::caveat::{CaveatKind, Concern};
use crate::exec::action::Area;
use crate::exec::trace::Use;

pub fn find(survey: &Survey, ingredients: &Nodes) -> Vec<Concern> {
    let (graph, roles) = (survey.graph, &survey.roles);
    let (mut rejected, mut compiled) = (BTreeSet::new(), BTreeSet::new());
    for id in survey.with_role(Role::is_own) {
        // What a driver starts may fail, or succeed, and the driver have the last word.
        let family = graph
            .ancestry(id)
            .take_while(|other| roles[*other] == roles[id]);
        let process = &graph.processes[id];
        if graph.processes[family.last().unwrap_or(id)].has_failed {
            rejected.extend(process.files(&[Use::Given]));
        } else if ingredients.contains(&Node::Process(id)) {
            compiled.extend(process.files(READS));
        }
    }
    let [rejected, compiled] =
        [rejected, compiled].map(|files| survey.origins(files, Place::In(Area::Sources)));
    let is_meant_to_compile = |path: &&&str| {
        survey.is_own_language(extension(path))
            && !names::lies_aside(path)
            && !names::is_probe(path)
    };
    let lost = rejected.difference(&compiled).filter(is_meant_to_compile);
    lost.map(|path| Concern::new(CaveatKind::Failed, path, ""))
        .collect()
}
