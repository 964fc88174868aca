//! Does the compiler need a library or a folder of the seed's?

use std::collections::BTreeSet;

use super::Subject;
use super::flows::{Node, Nodes, files_among};
use super::graph::Place;
use super::names::{self, extension, file_name, is_shared_library};
use super::roles::Role;
use super::survey::{READS, Survey};
use crate::base::caveat::{CaveatKind, Concern};
use crate::base::tree::parents;
use crate::exec::trace::{Use, is_of_kernel};

const SYSTEM_FOLDERS: [&str; 9] = [
    "/usr",
    "/lib",
    "/lib32",
    "/lib64",
    "/bin",
    "/sbin",
    "/etc",
    "/nix/store",
    "/gnu/store",
];
/// Names that a compiler may share with files that have nothing to do with it.
const COMMON_NAMES: [&str; 14] = [
    "asm", "bin", "bits", "cc", "gnu", "include", "lib", "linux", "local", "locale", "net",
    "share", "sys", "usr",
];

pub fn find(survey: &Survey) -> Vec<Concern> {
    let (graph, subject) = (survey.graph, survey.subject);
    let marks = Marks::of(subject);
    let ingredients = survey.ingredients(survey.core());
    let mut needed = BTreeSet::new();
    for (id, process) in graph.processes.iter().enumerate() {
        let is_compiler = survey.roles[id] == Role::Compiler;
        if !is_compiler && !ingredients.contains(&Node::Process(id)) {
            continue;
        }
        let run: Vec<usize> = process.files(&[Use::Run]).collect();
        // The libraries that another program loads are that program's affair.
        let is_tool = run
            .first()
            .is_some_and(|program| graph.files[*program].place == Place::Outside);
        let is_native = is_compiler && !is_tool && subject.is_native;
        for id_of_file in run.iter().copied().chain(process.files(READS)) {
            let file = &graph.files[id_of_file];
            if !file.is_input_in(Place::Outside) || is_of_kernel(file.path.as_bytes()) {
                continue;
            }
            let is_linked = is_object(&file.path);
            let is_library = is_linked || (is_native && is_shared_library(&file.path));
            let is_seeds = match run.contains(&id_of_file) {
                true => is_compiler && marks.seed == Some(&file.path),
                false => (is_compiler || is_linked) && marks.are_on(&file.path),
            };
            if is_seeds || (is_library && is_stray(survey, id, &file.path)) {
                needed.insert(file.path.as_str());
            }
        }
    }
    needed.extend(survey.origins(survey.core(), Place::Outside));
    needed.extend(copied_objects(survey, &ingredients));
    needed.extend(installed_copies(survey));
    needed.retain(|path| !is_of_kernel(path.as_bytes()));
    let concern = |path| Concern::new(CaveatKind::NeedsOutside, path, "");
    needed.into_iter().map(concern).collect()
}

/// The object code that was fetched from outside before it was linked.
fn copied_objects<'a>(survey: &Survey<'a>, ingredients: &Nodes) -> impl Iterator<Item = &'a str> {
    let files = &survey.graph.files;
    let objects = files_among(ingredients)
        .filter(|file| !files[*file].is_input && is_object(&files[*file].path));
    let origins = survey.origins(objects, Place::Outside).into_iter();
    origins.filter(|path| is_object(path) && !is_of_system(path))
}

/// What the compiler ran from outside, though its stage holds a file of that name. A driver with a
/// fixed path finds the installed back end, and the stage's own is then built but never used.
fn installed_copies<'a>(survey: &Survey<'a>) -> impl Iterator<Item = &'a str> {
    let held = survey.subject.prev.files.iter();
    let held: BTreeSet<&str> = held.map(|(path, _)| file_name(path)).collect();
    let used = survey.used_by(|role| role == Role::Compiler, &[Use::Run, Use::Given]);
    let files = used.into_iter().map(|file| &survey.graph.files[file]);
    let copies = files.filter(move |file| {
        file.is_input_in(Place::Outside)
            && held.contains(file.name())
            && !names::is_linked(file.extension())
    });
    copies.map(|file| file.path.as_str())
}

fn is_object(path: &str) -> bool {
    ["a", "o"].contains(&extension(path))
}

/// Whether `library` belongs neither to the system nor to a tool that `process` is part of.
fn is_stray(survey: &Survey, process: usize, library: &str) -> bool {
    let graph = survey.graph;
    let family = graph.ancestry(process).map(|id| &graph.processes[id]);
    let run = family.flat_map(|process| process.files(&[Use::Run]));
    let tools = run.map(|file| &graph.files[file]);
    let mut homes = tools
        .filter(|tool| tool.place == Place::Outside)
        .filter_map(|tool| home_of(&tool.path));
    !is_of_system(library) && !homes.any(|home| lies_in(library, home))
}

/// What shows that an outside file came with the seed, or with another copy of this compiler.
struct Marks<'a> {
    names: Vec<String>,
    seed: Option<&'a String>,
    home: Option<&'a str>,
}

impl<'a> Marks<'a> {
    fn of(subject: &'a Subject) -> Marks<'a> {
        let is_interpreter = |name: &str| {
            let mut declared = subject.interpreter.iter();
            declared.any(|declared| word_of(declared) == word_of(name))
                || names::Program::named(name) != names::Program::Other
        };
        // A C compiler is also the assembler and the linker of many others.
        let seed = subject
            .seed
            .as_ref()
            .filter(|seed| seed.place == Place::Outside);
        let seed = seed.map(|seed| &seed.path).filter(|path| {
            !names::is_c_compiler(file_name(path)) && !is_interpreter(file_name(path))
        });
        let names = [subject.name, file_name(&subject.stage.compiler)].into_iter();
        let names = names.chain(seed.map(|path| file_name(path)));
        let names = names.filter(|name| !is_interpreter(name)).map(word_of);
        let names = names.filter(|word| !is_interpreter(word));
        Marks {
            names: names
                .filter(|name| name.len() > 1 && !COMMON_NAMES.contains(&name.as_str()))
                .collect(),
            seed,
            home: seed
                .filter(|path| !is_of_system(path))
                .and_then(|path| home_of(path).or(parents(path).last())),
        }
    }

    fn are_on(&self, path: &str) -> bool {
        let is_marked = |name: &str| self.names.contains(&word_of(name));
        let is_library = is_shared_library(path) || extension(path) == "a";
        let library = file_name(path).strip_prefix("lib").filter(|_| is_library);
        // As in `/usr/lib/x86_64-linux-gnu/NAME/`.
        let mut folders = parents(path).take(5).map(file_name);
        library.is_some_and(is_marked)
            || (is_of_system(path) && folders.any(is_marked))
            || self
                .home
                .is_some_and(|home| lies_in(path, home) && !is_of_system(path))
    }
}

/// `vala` for `Vala-0.56`.
fn word_of(name: &str) -> String {
    let letters = name.chars().take_while(char::is_ascii_alphabetic);
    letters.collect::<String>().to_lowercase()
}

/// The folder that `program` was installed into.
fn home_of(program: &str) -> Option<&str> {
    let is_for_programs = |folder: &&str| ["bin", "libexec"].contains(&file_name(folder));
    let folder = parents(program).find(is_for_programs)?;
    parents(folder).last().filter(|home| !home.is_empty())
}

fn is_of_system(path: &str) -> bool {
    SYSTEM_FOLDERS.iter().any(|folder| lies_in(path, folder))
}

fn lies_in(path: &str, folder: &str) -> bool {
    let rest = path.strip_prefix(folder);
    rest.is_some_and(|rest| rest.starts_with('/'))
}
