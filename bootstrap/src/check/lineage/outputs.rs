//! Finds old output of the compiler's among the sources, by what the compiler writes and loads now.

use std::collections::{BTreeMap, BTreeSet, HashMap, HashSet};

use super::flows::{Link, Node, Nodes, files_among};
use super::graph::{File, Place};
use super::names::{self, extension, file_name, stem};
use super::roles::Role;
use super::survey::{READS, Survey};
use crate::exec::action::Area;
use crate::exec::trace::Use;

pub struct Outputs<'a> {
    survey: &'a Survey<'a>,
    /// What the compiler wrote, under all its names.
    written: Vec<&'a File>,
    /// The extensions of the code among that.
    pub kinds: BTreeSet<&'a str>,
}

impl<'a> Outputs<'a> {
    pub fn of(survey: &'a Survey<'a>) -> Outputs<'a> {
        let written = survey.used_by(|role| role == Role::Compiler, &[Use::Write]);
        let written = written.into_iter().map(Node::File);
        let renamed = survey.flows.after(written, |edge| edge.link == Link::Copy);
        let written = files_among(&renamed).map(|file| &survey.graph.files[file]);
        let written: Vec<&File> = written.collect();
        let is_code = |kind: &&str| !names::is_header(kind) && !names::is_document(kind);
        let kinds = written.iter().map(|file| file.extension());
        let kinds = kinds.filter(|kind| !kind.is_empty() && !survey.is_own_language(kind));
        Outputs {
            survey,
            kinds: kinds.filter(is_code).collect(),
            written,
        }
    }

    /// The sources that stand where the compiler would write a unit, each with that unit.
    /// The unit may well have been read, for what others import from it.
    pub fn not_rebuilt(&self, ingredients: &Nodes) -> BTreeMap<&'a str, &'a str> {
        let survey = self.survey;
        let units = self.sources_read().into_iter();
        let units = units.filter(|path| survey.is_own_language(extension(path)));
        let units: HashMap<&str, &str> = units.map(|path| (stem(path), path)).collect();
        let used = files_among(ingredients).map(|file| &survey.graph.files[file]);
        let used: Vec<&File> = used.filter(|file| file.is_source()).collect();
        let mut found = BTreeMap::new();
        for kind in &self.kinds {
            let is_of_unit =
                |file: &&&File| file.extension() == *kind && units.contains_key(stem(&file.path));
            let new = self.written.iter().filter(is_of_unit);
            let new: HashSet<&str> = new.map(|file| stem(&file.path)).collect();
            let old = used.iter().filter(is_of_unit).map(|file| &*file.path);
            let old: Vec<&str> = old.filter(|path| !new.contains(stem(path))).collect();
            // Unless nearly each unit has such a file, it may be a unit's other half, written by hand.
            if 4 * (new.len() + old.len()) >= 3 * units.len() {
                found.extend(old.into_iter().map(|path| (path, units[stem(path)])));
            }
        }
        found
    }

    /// The sources that the compiler loaded in place of its stage's files, each with that file.
    /// Many interpreters look in the working folder first.
    pub fn shadowing(&self) -> BTreeMap<&'a str, &'a str> {
        let survey = self.survey;
        let written = self.written.iter();
        let built = written.filter(|file| file.place == Place::In(Area::Out));
        let built = built.map(|file| file.path.as_str());
        let unloaded = built.filter(|path| {
            self.kinds.contains(extension(path))
                && survey.subject.prev.files.get(path).is_some()
                && !survey.loaded.contains(*path)
        });
        let unloaded: HashMap<&str, &str> = unloaded.map(|path| (file_name(path), path)).collect();
        let read = self.sources_read().into_iter();
        read.filter_map(|source| Some((source, *unloaded.get(file_name(source))?)))
            .collect()
    }

    fn sources_read(&self) -> BTreeSet<&'a str> {
        let read = self.survey.used_by(|role| role == Role::Compiler, READS);
        self.survey.origins(read, Place::In(Area::Sources))
    }
}
