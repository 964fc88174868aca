//! Gathers a stage's inputs and makers into so few groups that a picture of them can be read.

use std::cmp::Reverse;
use std::collections::{BTreeMap, BTreeSet, HashMap};

use super::graph::{File, Graph, Place};
use super::makers::{Makers, Origin, Part};
use super::names;
use super::roles::Role;
use crate::base::derivation::{Group, GroupKind};
use crate::exec::action::Area;

/// Past these, the least important groups of a kind become one.
const MOST_OF_SOURCES: usize = 4;
const MOST_OF_PROGRAMS: usize = 16;
const FILES_NAMED: usize = 1000;

/// What the members of a group have in common.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
struct Key<'a> {
    kind: GroupKind,
    role: Option<&'static str>,
    makes_compiler: bool,
    program: &'a str,
    extension: &'a str,
}

type Members<'a> = BTreeMap<Key<'a>, Vec<Origin>>;

/// The stage's compiler is the last. `action_of` gives the action of each process.
pub fn of(graph: &Graph, roles: &[Role], makers: &Makers, action_of: &[usize]) -> Vec<Group> {
    let members = gather(graph, roles, makers);
    let mut positions = BTreeMap::new();
    for (position, origins) in members.values().enumerate() {
        positions.extend(origins.iter().map(|origin| (*origin, position)));
    }
    let from = |part: &Part| -> BTreeSet<usize> {
        let known = part
            .origins
            .iter()
            .filter_map(|origin| positions.get(origin));
        known.copied().collect()
    };
    let mut groups = Vec::new();
    for (key, origins) in &members {
        let files = origins.iter().flat_map(|origin| match origin {
            Origin::Input(file) => vec![*file],
            Origin::Maker(maker) => Vec::from_iter(makers.all[maker].files.iter().copied()),
        });
        let mut group = of_files(graph, key.kind, files);
        group.role = key.role;
        for origin in origins {
            if let Origin::Maker(maker) = origin {
                group.runs += 1;
                group.programs.insert(graph.processes[*maker].name.clone());
                group.actions.insert(action_of[*maker]);
                group.from.extend(from(&makers.all[maker]));
            }
        }
        group.from.remove(&groups.len());
        groups.push(group);
    }
    for (process, leader) in graph.processes.iter().zip(&makers.leader_of) {
        if let Some(group) = positions
            .get(&Origin::Maker(*leader))
            .map(|at| &mut groups[*at])
            && !group.programs.contains(&process.name)
        {
            group.started.insert(process.name.clone());
        }
    }
    let ends = [
        (GroupKind::Products, &makers.products),
        (GroupKind::Compiler, &makers.compiler),
    ];
    let ends = ends.into_iter().filter(|(_, part)| !part.files.is_empty());
    groups.extend(ends.map(|(kind, part)| Group {
        from: from(part),
        ..of_files(graph, kind, part.files.iter().copied())
    }));
    groups
}

fn gather<'a>(graph: &'a Graph, roles: &[Role], makers: &Makers) -> Members<'a> {
    let parts = makers
        .all
        .values()
        .chain([&makers.compiler, &makers.products]);
    let origins: BTreeSet<&Origin> = parts.flat_map(|part| &part.origins).collect();
    let behind_compiler = makers.behind_compiler();
    let mut members = Members::new();
    for origin in origins {
        let key = match *origin {
            Origin::Input(file) => key_of_input(&graph.files[file]),
            Origin::Maker(maker) => Some(key_of_maker(graph, roles[maker], makers, maker)),
        };
        if let Some(mut key) = key {
            // The way to the compiler gets the detail.
            if !behind_compiler.contains(origin) {
                key.extension = "";
            }
            members.entry(key).or_default().push(*origin);
        }
    }
    thin_out(&mut members, GroupKind::Sources, MOST_OF_SOURCES);
    thin_out(&mut members, GroupKind::Program, MOST_OF_PROGRAMS);
    members
}

impl Key<'_> {
    fn of(kind: GroupKind) -> Self {
        Key {
            kind,
            role: None,
            makes_compiler: false,
            program: "",
            extension: "",
        }
    }
}

fn key_of_input(file: &File) -> Option<Key<'_>> {
    Some(match file.place {
        Place::In(Area::Sources) => Key {
            extension: file.extension(),
            ..Key::of(GroupKind::Sources)
        },
        Place::In(Area::Prev) => Key::of(GroupKind::Previous),
        Place::In(Area::Setup) => Key::of(GroupKind::Setup),
        Place::Outside => Key::of(GroupKind::Outside),
        Place::In(Area::Out) | Place::Scratch | Place::Pipe => return None,
    })
}

/// A program that both compiles and links is in two groups, by what it writes.
fn key_of_maker<'a>(graph: &'a Graph, role: Role, makers: &Makers, maker: usize) -> Key<'a> {
    let process = &graph.processes[maker];
    let mut counts: HashMap<&str, usize> = HashMap::new();
    for file in &makers.all[&maker].files {
        *counts.entry(graph.files[*file].extension()).or_default() += 1;
    }
    let commonest = counts
        .into_iter()
        .max_by_key(|(name, count)| (*count, *name));
    Key {
        kind: GroupKind::Program,
        role: match role {
            Role::Compiler => Some("compiler"),
            Role::Helper => Some("helper"),
            Role::Seed => Some("seed"),
            Role::Script | Role::Other => None,
        },
        makes_compiler: makers.compiler.origins.contains(&Origin::Maker(maker)),
        program: &process.name,
        extension: commonest.map_or("", |(name, _)| name),
    }
}

/// Programs of different roles are never merged: the picture must not hide the seed at work.
fn thin_out(members: &mut Members, kind: GroupKind, most: usize) {
    let mut keys: Vec<Key> = members
        .keys()
        .filter(|key| key.kind == kind)
        .copied()
        .collect();
    if keys.len() <= most {
        return;
    }
    keys.sort_by_key(|key| Reverse((key.makes_compiler, members[key].len())));
    for key in &keys[most - 1..] {
        let origins = members.remove(key).unwrap_or_default();
        let rest = Key {
            role: key.role,
            // No file has this one.
            extension: "/",
            ..Key::of(kind)
        };
        members.entry(rest).or_default().extend(origins);
    }
}

fn of_files(graph: &Graph, kind: GroupKind, files: impl Iterator<Item = usize>) -> Group {
    let files = files.map(|file| &graph.files[file]);
    let files = files.filter(|file| file.place != Place::Pipe);
    let paths: BTreeSet<String> = files.map(File::label).collect();
    let extensions: BTreeSet<&str> = paths.iter().map(|path| names::extension(path)).collect();
    let shared = extensions
        .first()
        .filter(|only| extensions.len() == 1 && !only.is_empty());
    Group {
        kind,
        role: None,
        programs: BTreeSet::new(),
        started: BTreeSet::new(),
        runs: 0,
        extension: shared.map(|only| (*only).to_owned()),
        file_count: paths.len(),
        files: paths.into_iter().take(FILES_NAMED).collect(),
        from: BTreeSet::new(),
        actions: BTreeSet::new(),
    }
}
