//! What `make` asked about, and what that shows of its rules.
//!
//! All sources have one time, so `make` takes a generated file among them for up to date. It then asks
//! about that file, asks about its prerequisites, and reads none of them.

use std::collections::{BTreeMap, BTreeSet, HashMap, HashSet};

use super::flows::{Link, Node, Nodes, files_among};
use super::graph::{Place, Process};
use super::marks;
use super::names::{self, Program, extension};
use super::survey::{READS, Survey};
use crate::base::tree::parents;
use crate::exec::action::Area;
use crate::exec::trace::Use;

pub struct Prerequisites<'a> {
    survey: &'a Survey<'a>,
    /// The source behind each file that is one, or a plain copy of one.
    copies: HashMap<usize, &'a str>,
    /// The sources that were read, run, replaced or put into the stage.
    pub used: BTreeSet<&'a str>,
    /// The sources that `make` or a shell asked about, and that nothing read or replaced.
    pub passed_over: BTreeSet<&'a str>,
}

impl<'a> Prerequisites<'a> {
    pub fn of(survey: &'a Survey<'a>) -> Prerequisites<'a> {
        let graph = survey.graph;
        let mut copies = HashMap::new();
        for source in graph.inputs(Place::In(Area::Sources)) {
            let same = survey
                .flows
                .after([Node::File(source)], |edge| edge.link == Link::Copy);
            let path = graph.files[source].path.as_str();
            copies.extend(files_among(&same).map(|file| (file, path)));
        }
        let ways = [READS, &[Use::Run, Use::RedirectFrom]].concat();
        let (mut asked, mut used) = (BTreeSet::new(), BTreeSet::new());
        for process in &graph.processes {
            let sources = |ways| {
                process
                    .files(ways)
                    .filter_map(|file| copies.get(&file).copied())
            };
            if matches!(process.program, Program::Make | Program::Shell) {
                asked.extend(sources(&[Use::Probe]));
            }
            if !matches!(process.program, Program::Copier | Program::Packer) {
                used.extend(sources(&ways));
            }
        }
        // A copy that is part of the stage is in use too.
        used.extend(survey.outputs().filter_map(|(_, file)| copies.get(&file)));
        let replaced = graph
            .files
            .iter()
            .filter(|file| !file.is_input && file.place == Place::In(Area::Sources));
        used.extend(replaced.map(|file| file.path.as_str()));
        Prerequisites {
            survey,
            passed_over: &asked - &used,
            copies,
            used,
        }
    }

    pub fn source_of(&self, file: usize) -> Option<&'a str> {
        self.copies.get(&file).copied()
    }

    /// Whether the stage made `file`, other than by copying a source.
    pub fn is_new(&self, file: usize) -> bool {
        !self.survey.graph.files[file].is_input && self.source_of(file).is_none()
    }

    /// The sources among `ingredients` that seem to be the target of a rule, each with a prerequisite.
    pub fn stale_targets(&self, ingredients: &Nodes) -> BTreeMap<&'a str, &'a str> {
        let used = files_among(ingredients).filter_map(|file| self.source_of(file));
        let used: HashSet<&str> = used.collect();
        let makes = self.survey.graph.processes.iter();
        let mut found = BTreeMap::new();
        for make in makes.filter(|process| process.program == Program::Make) {
            let asked = self.asked_by(make);
            for run in asked.chunk_by(|_, next| self.passed_over.contains(next)) {
                if let [target, unread @ ..] = run
                    && !unread.is_empty()
                    && used.contains(target)
                {
                    found.extend(
                        self.origin_of(target, unread, &asked)
                            .map(|origin| (*target, origin)),
                    );
                }
            }
        }
        found
    }

    /// In order, and with an empty path for a file that is no source.
    fn asked_by(&self, make: &Process) -> Vec<&'a str> {
        let asked = make.files(&[Use::Probe]);
        asked
            .map(|file| self.source_of(file).unwrap_or_default())
            .collect()
    }

    /// `unread` may just as well be further prerequisites of another target, so it takes a second sign.
    fn origin_of(&self, target: &str, unread: &[&'a str], asked: &[&str]) -> Option<&'a str> {
        let text_of = |path| self.survey.subject.text_of(path);
        let text = text_of(target);
        let is_marked = marks::is_generated(&text);
        let lines: HashSet<&str> = text.lines().collect();
        let is_contained = |path| {
            let text = text_of(path);
            let theirs = text
                .lines()
                .filter(|line| line.contains(char::is_alphabetic));
            let (shared, own): (Vec<_>, Vec<_>) = theirs.partition(|line| lines.contains(line));
            !shared.is_empty() && own.len() <= 1 + shared.len() / 10
        };
        let is_input_of_generator = |path| {
            let kind = extension(path);
            !self.survey.is_own_language(kind)
                && names::may_generate(kind)
                && !is_from_wildcard(path, asked)
        };
        let candidates = unread.iter().copied();
        let mut candidates = candidates.filter(|path| !names::is_build_file(extension(path)));
        candidates.find(|path| is_marked || is_input_of_generator(path) || is_contained(path))
    }
}

/// Whether the files of its folder were asked about in the order of their names.
fn is_from_wildcard(path: &str, asked: &[&str]) -> bool {
    let folder = parents(path).last();
    let neighbours = asked
        .iter()
        .filter(|other| !other.is_empty() && parents(other).last() == folder);
    neighbours.clone().count() > 2 && neighbours.is_sorted()
}
