//! Did the seed, or another compiler, translate some of the sources in the compiler's place?

use super::flows::{Edge, Node, Nodes};
use super::graph::Place;
use super::names::{self, Program};
use super::roles::Role;
use super::survey::Survey;
use crate::exec::action::Area;
use crate::exec::trace::Use;

pub struct Translation<'a> {
    pub source: &'a str,
    pub process: usize,
    /// The program as a message names it.
    pub by: String,
    pub is_own_language: bool,
}

pub fn find<'a>(survey: &Survey<'a>) -> Vec<Translation<'a>> {
    let graph = survey.graph;
    let ingredients = survey.ingredients(survey.products());
    let translators = code_makers(survey, &ingredients);
    let own = survey.with_role(Role::is_own).map(Node::Process);
    let feeds_own = survey.flows.before(own, |edge| survey.is_firm(edge));
    let own = survey.with_role(Role::is_own);
    let drivers: Nodes = own
        .filter(|own| {
            graph.processes[*own]
                .parent
                .is_some_and(|parent| !survey.roles[parent].is_own())
        })
        .flat_map(|own| graph.ancestry(own).map(Node::Process))
        .collect();

    let mut found = Vec::new();
    for (id, process) in graph.processes.iter().enumerate() {
        if !translators.contains(&Node::Process(id)) || !may_translate(survey, id) {
            continue;
        }
        let script = match process.program {
            Program::Interpreter | Program::Shell => script_of(survey, id),
            _ => None,
        };
        for &(how, file) in &process.uses {
            let node = Node::File(file);
            let is_text = survey.sources.contains(&node) && !graph.files[file].is_binary;
            // A build tool reads the sources too, to find out what the compiler must do.
            let is_given = how == Use::Given && !drivers.contains(&Node::Process(id));
            let is_instead = matches!(how, Use::Given | Use::Read) && !feeds_own.contains(&node);
            if !is_text || Some(file) == script || !(is_given || is_instead) {
                continue;
            }
            for source in survey.origins([file], Place::In(Area::Sources)) {
                let extension = names::extension(source);
                let is_own_language = survey.is_own_language(extension);
                if is_own_language || (is_given && names::is_language(extension)) {
                    found.push(Translation {
                        source,
                        process: id,
                        by: name_of(survey, id),
                        is_own_language,
                    });
                }
            }
        }
    }
    found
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
        Role::Compiler | Role::Helper => false,
        Role::Seed | Role::Script => program != Program::Make,
        Role::Other => matches!(program, Program::Interpreter | Program::Other),
    }
}

/// The file that an interpreter runs, and so does not translate.
fn script_of(survey: &Survey, process: usize) -> Option<usize> {
    let process = &survey.graph.processes[process];
    let files = &survey.graph.files;
    let program = process.files(&[Use::Run]).next()?;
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
