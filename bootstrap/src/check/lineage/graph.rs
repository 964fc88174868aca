//! The traces of a stage's actions, joined into one list of files and one of processes.

use std::collections::{BTreeMap, HashMap};

use super::names::{self, Program};
use crate::exec::action::Area;
use crate::exec::trace::{Trace, Use, Version};

#[derive(Default)]
pub struct Graph {
    pub files: Vec<File>,
    pub processes: Vec<Process>,
    /// The last version of each path in `$out`.
    pub outputs: BTreeMap<String, usize>,
    /// What several actions can see, by the path that traces have for it.
    shared: HashMap<String, usize>,
}

#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum Place {
    In(Area),
    /// Elsewhere in the action's folder.
    Scratch,
    Outside,
    Pipe,
}

pub struct File {
    pub place: Place,
    /// Below its area, if it lies in one.
    pub path: String,
    /// Whether it was there before the stage.
    pub is_input: bool,
    pub is_binary: bool,
    pub earlier: Option<usize>,
}

pub struct Process {
    pub parent: Option<usize>,
    pub arguments: Vec<String>,
    /// Where it started, spelt as in traces.
    pub folder: String,
    pub uses: Vec<(Use, usize)>,
    /// What it was started as, without the folder.
    pub name: String,
    pub program: Program,
    pub has_failed: bool,
}

impl Graph {
    /// Actions must come in the order of their steps.
    pub fn add(&mut self, trace: Trace) {
        let mut ids = Vec::with_capacity(trace.files.len());
        for version in &trace.files {
            let id = self.file_for(version, &ids);
            ids.push(id);
        }
        let first = self.processes.len();
        for process in trace.processes {
            let uses = process.uses.iter().map(|(how, file)| (*how, ids[*file]));
            let started_as = process.arguments.first().map_or("", String::as_str);
            let mut process = Process {
                parent: process.parent.map(|parent| first + parent),
                name: names::file_name(started_as).to_owned(),
                uses: uses.collect(),
                arguments: process.arguments,
                folder: process.folder,
                has_failed: process.has_failed,
                program: Program::Other,
            };
            process.program = self.program_of(&process);
            self.processes.push(process);
        }
        for (path, version) in trace.outputs {
            self.shared.insert(format!("out/{path}"), ids[version]);
            self.outputs.insert(path, ids[version]);
        }
    }

    fn file_for(&mut self, version: &Version, ids: &[usize]) -> usize {
        if version.is_input
            && let Some(known) = self.shared.get(&version.path)
        {
            self.files[*known].is_binary |= version.is_binary;
            return *known;
        }
        let id = self.files.len();
        if version.is_input || version.is_outside() {
            self.shared.insert(version.path.clone(), id);
        }
        let (place, path) = locate(version);
        self.files.push(File {
            place,
            path: path.to_owned(),
            is_input: version.is_input,
            is_binary: version.is_binary,
            earlier: version.earlier.map(|earlier| ids[earlier]),
        });
        id
    }

    /// Only the system's programs are known by name: a project's own `cat` could do anything.
    fn program_of(&self, process: &Process) -> Program {
        if let Some(packer) = Program::packing(&process.arguments) {
            return packer;
        }
        let mut run = process.files(&[Use::Run]).map(|file| &self.files[file]);
        let named = run
            .next()
            .filter(|program| program.place == Place::Outside)
            .into_iter()
            .flat_map(|program| [process.name.as_str(), program.name()]);
        let interpreters = run.map(File::name).filter(|name| !names::is_loader(name));
        let mut known = named.chain(interpreters).map(Program::named);
        known
            .find(|program| *program != Program::Other)
            .unwrap_or(Program::Other)
    }

    /// The file that stood at `path` in `area` before the stage, if a process used it.
    pub fn input(&self, area: Area, path: &str) -> Option<usize> {
        let spelt = [area.folder(), "/", path].concat();
        self.shared.get(&spelt).copied()
    }

    pub fn inputs(&self, place: Place) -> impl Iterator<Item = usize> {
        (0..self.files.len()).filter(move |file| self.files[*file].is_input_in(place))
    }

    /// `process`, its parent, and so on.
    pub fn ancestry(&self, process: usize) -> impl Iterator<Item = usize> {
        std::iter::successors(Some(process), |child| self.processes[*child].parent)
    }
}

fn locate(version: &Version) -> (Place, &str) {
    let in_area = |area: Area| {
        let below = version.path.strip_prefix(area.folder())?;
        Some((Place::In(area), below.strip_prefix('/')?))
    };
    let elsewhere = match version {
        _ if version.is_pipe() => Place::Pipe,
        _ if version.is_outside() => Place::Outside,
        _ => Place::Scratch,
    };
    let found = Area::ALL.into_iter().find_map(in_area);
    found.unwrap_or((elsewhere, &version.path))
}

impl File {
    pub fn name(&self) -> &str {
        names::file_name(&self.path)
    }

    pub fn extension(&self) -> &str {
        names::extension(&self.path)
    }

    /// As traces name it.
    pub fn spelt(&self) -> String {
        match self.place {
            Place::In(area) => [area.folder(), "/", &self.path].concat(),
            _ => self.path.clone(),
        }
    }

    /// As a message names it.
    pub fn label(&self) -> String {
        match self.place {
            Place::In(area) => area.label(&self.path),
            _ => self.path.clone(),
        }
    }

    pub fn is_input_in(&self, place: Place) -> bool {
        self.is_input && self.place == place
    }

    pub fn is_source(&self) -> bool {
        self.is_input_in(Place::In(Area::Sources))
    }
}

impl Process {
    pub fn files(&self, ways: &[Use]) -> impl Iterator<Item = usize> {
        let wanted = self.uses.iter().filter(|(how, _)| ways.contains(how));
        wanted.map(|(_, file)| *file)
    }

    pub fn has_argument(&self, wanted: &[&str]) -> bool {
        let mut arguments = self.arguments.iter().skip(1);
        arguments.any(|argument| wanted.contains(&argument.as_str()))
    }
}
