//! Did the seed, or another compiler, translate some of the sources in the compiler's place?

use std::collections::HashSet;

use super::flows::{Edge, Node, Nodes};
use super::graph::{Graph, Place};
use super::names::{self, Program};
use super::roles::Role;
use super::survey::{READS, Strength, Survey};
use crate::base::tree::{Entry, Tree};
use crate::exec::action::Area;
use crate::exec::trace::Use;

pub struct Translation<'a> {
    pub source: &'a str,
    pub process: usize,
    /// The program as a message names it.
    pub by: String,
    /// Whether it is one of the sources, and in the compiler's language.
    pub is_own_language: bool,
}

struct Search<'a, 'b> {
    survey: &'b Survey<'a>,
    /// The processes that may have translated something for the stage.
    suspects: Vec<usize>,
    /// All that the compiler and its helpers were fed.
    feeds_own: Nodes,
    /// The processes that started them.
    drivers: Nodes,
    /// What holds another file's bytes as numbers.
    dumps: Nodes,
}

pub fn find<'a>(survey: &Survey<'a>, ingredients: &Nodes) -> Vec<Translation<'a>> {
    let search = Search::new(survey, ingredients);
    let mut found = search.of_sources();
    found.extend(search.of_other_code(&found));
    found
}

impl<'a, 'b> Search<'a, 'b> {
    fn new(survey: &'b Survey<'a>, ingredients: &Nodes) -> Search<'a, 'b> {
        let graph = survey.graph;
        let processes = || 0..graph.processes.len();
        let makers = code_makers(survey, ingredients);
        let is_suspect =
            |id: &usize| makers.contains(&Node::Process(*id)) && may_translate(survey, *id);
        let own = || survey.with_role(Role::is_own);
        let is_first = |own: &usize| {
            let parent = graph.processes[*own].parent;
            parent.is_some_and(|parent| !survey.roles[parent].is_own())
        };
        let drivers = own().filter(is_first).flat_map(|own| graph.ancestry(own));
        let dumpers = processes().filter(|id| names::is_dumper(&graph.processes[*id].name));
        let flows = &survey.flows;
        Search {
            survey,
            suspects: processes().filter(is_suspect).collect(),
            feeds_own: flows.before(own().map(Node::Process), |edge| survey.is_firm(edge)),
            drivers: drivers.map(Node::Process).collect(),
            dumps: flows.after(dumpers.map(Node::Process), |edge| survey.is_carried(edge)),
        }
    }

    /// Each suspect with each text that it may have translated, and whether it was given that.
    fn readings(&self) -> impl Iterator<Item = (usize, usize, bool)> {
        let (survey, graph) = (self.survey, self.survey.graph);
        self.suspects.iter().flat_map(move |&id| {
            let script = script_of(survey, id);
            graph.processes[id]
                .uses
                .iter()
                .filter_map(move |&(how, file)| {
                    let node = Node::File(file);
                    // A build tool reads the sources too, to find out what the compiler must do.
                    let is_given = how == Use::Given && !self.drivers.contains(&Node::Process(id));
                    let is_instead = READS.contains(&how) && !self.feeds_own.contains(&node);
                    let is_program = script.is_some_and(|script| {
                        script == file || (how == Use::Read && is_module_of(graph, script, file))
                    });
                    let is_text = !graph.files[file].is_binary && !self.dumps.contains(&node);
                    (is_text && !is_program && (is_given || is_instead))
                        .then_some((id, file, is_given))
                })
        })
    }

    /// Of sources, as they are, copied or filtered.
    fn of_sources(&self) -> Vec<Translation<'a>> {
        let survey = self.survey;
        let mut found = Vec::new();
        for (process, file, is_given) in self.readings() {
            if !survey.sources.contains(&Node::File(file)) {
                continue;
            }
            for source in survey.origins([file], Place::In(Area::Sources)) {
                let extension = names::extension(source);
                let is_own_language = survey.is_own_language(extension);
                let is_code = is_own_language || (is_given && names::is_language(extension));
                if is_code && !only_copied(survey, process, source) {
                    found.push(Translation {
                        source,
                        process,
                        by: name_of(survey, process),
                        is_own_language,
                    });
                }
            }
        }
        found
    }

    /// Of files in the compiler's language that were generated or unpacked, or lie outside.
    fn of_other_code(&self, found: &[Translation]) -> Vec<Translation<'a>> {
        let survey = self.survey;
        let known = found.iter().map(|found| found.process);
        let known = known.chain(survey.with_role(Role::is_own));
        let explained = survey.flows.after(known.map(Node::Process), |edge| {
            survey.strength(edge) != Strength::None
        });
        let is_named: HashSet<&str> = found.iter().map(|found| found.source).collect();
        let is_unexplained = |&(_, id, is_given): &(usize, usize, bool)| {
            let file = &survey.graph.files[id];
            let origins = || survey.origins([id], Place::In(Area::Sources));
            is_given
                && !file.is_source()
                && names::is_language(file.extension())
                && survey.is_own_language(file.extension())
                && !explained.contains(&Node::File(id))
                && !origins().iter().any(|source| is_named.contains(source))
        };
        let translation = |(process, file, _): (usize, usize, bool)| Translation {
            source: &survey.graph.files[file].path,
            process,
            by: name_of(survey, process),
            is_own_language: false,
        };
        let unexplained = self.readings().filter(is_unexplained);
        unexplained.map(translation).collect()
    }
}

/// Whether `file` seems to be imported by `script`.
fn is_module_of(graph: &Graph, script: usize, file: usize) -> bool {
    let [script, file] = [script, file].map(|id| &graph.files[id]);
    (script.extension(), names::folder(&script.path))
        == (file.extension(), names::folder(&file.path))
}

/// Whether `process` put `source` into the stage as it is, as any script can.
fn only_copied(survey: &Survey, process: usize, source: &str) -> bool {
    let (graph, subject) = (survey.graph, survey.subject);
    let content = |files: &Tree, path| files.get(path).and_then(Entry::digest);
    let is_same = |path| content(&subject.stage.files, path) == content(subject.sources, source);
    let written = graph.processes[process].files(&[Use::Write]);
    let mut written = written.map(|file| &graph.files[file]);
    written.any(|file| {
        file.place == Place::In(Area::Out)
            && file.name() == names::file_name(source)
            && is_same(&file.path)
    })
}

/// What led to code in the stage's products without passing through the compiler.
/// A preprocessor or a parser generator, whose text the compiler reads, is not among it.
fn code_makers(survey: &Survey, ingredients: &Nodes) -> Nodes {
    let files = &survey.graph.files;
    let is_code = |file: &usize| {
        let version = &files[*file];
        let is_low_level = version.is_binary || ["s", "ll"].contains(&version.extension());
        is_low_level && !version.is_input && ingredients.contains(&Node::File(*file))
    };
    let code = (0..files.len()).filter(is_code).chain(survey.core());
    let is_open = |edge: &Edge| survey.is_firm(edge) && !survey.is_own(edge.from);
    let mut makers = survey.flows.before(code.map(Node::File), is_open);

    // Whatever the seed writes is code, unless it only preprocesses.
    let seeds = survey.with_role(|role| role == Role::Seed).filter(|seed| {
        let mut family = survey.graph.ancestry(*seed);
        !family.any(|process| survey.graph.processes[process].has_argument(&["-E", "-M", "-MM"]))
    });
    let seeds = seeds.map(Node::Process);
    makers.extend(seeds.filter(|seed| ingredients.contains(seed)));
    makers
}

fn may_translate(survey: &Survey, process: usize) -> bool {
    let program = survey.graph.processes[process].program;
    match survey.roles[process] {
        // Text that is linked is embedded as data.
        _ if names::is_linker(&survey.graph.processes[process].name) => false,
        Role::Compiler | Role::Helper => false,
        Role::Seed | Role::Script => program != Program::Make,
        Role::Other => matches!(program, Program::Interpreter | Program::Other),
    }
}

/// The file that an interpreter runs, and so does not translate.
fn script_of(survey: &Survey, process: usize) -> Option<usize> {
    let process = &survey.graph.processes[process];
    let files = &survey.graph.files;
    let is_interpreter = matches!(process.program, Program::Interpreter | Program::Shell);
    let program = process.files(&[Use::Run]).next();
    let program = program.filter(|_| is_interpreter)?;
    match Program::named(files[program].name()) {
        Program::Other => Some(program),
        _ => process
            .files(&[Use::Given])
            .find(|file| files[*file].place != Place::Pipe),
    }
}

/// `gcc` rather than its `cc1`: the outermost process of those that did the work together.
fn name_of(survey: &Survey, process: usize) -> String {
    let (graph, role) = (survey.graph, survey.roles[process]);
    let is_same_tool = |other: &usize| {
        survey.roles[*other] == role && (role != Role::Other || may_translate(survey, *other))
    };
    let family: Vec<usize> = graph.ancestry(process).take_while(is_same_tool).collect();
    let is_c_compiler = |other: &&usize| names::is_c_compiler(&graph.processes[**other].name);
    let named = match role {
        Role::Other => family.iter().find(is_c_compiler),
        _ => family.last(),
    };
    let name = &graph.processes[named.copied().unwrap_or(process)].name;
    match role {
        Role::Seed => format!("the seed, `{name}`,"),
        _ => format!("`{name}`"),
    }
}
