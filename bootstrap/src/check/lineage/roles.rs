//! Tells the compiler's processes from the others.

use super::Subject;
use super::flows::{Edge, Flows, Link, Node, Nodes};
use super::graph::{Graph, Place, Process};
use super::names::{self, Program};
use crate::exec::action::Area;
use crate::exec::trace::Use;

#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum Role {
    /// `$compiler`, or a process that it started.
    Compiler,
    /// Another program of `$prev`, or one that the compiler built.
    Helper,
    /// The seed, or a process that it started.
    Seed,
    /// A script that may be another compiler, or a process that it started.
    Script,
    Other,
}

impl Role {
    pub fn is_own(self) -> bool {
        matches!(self, Role::Compiler | Role::Helper)
    }
}

/// The role of each process.
pub fn assign(graph: &Graph, flows: &Flows, subject: &Subject) -> Vec<Role> {
    let copies = |files: &mut dyn Iterator<Item = usize>| {
        flows.after(files.map(Node::File), |edge| is_carried(graph, edge))
    };
    let compiler = copies(&mut graph.input(Area::Prev, subject.program).into_iter());
    let is_seed = |file: &usize| {
        let file = &graph.files[*file];
        file.is_input && subject.seed.as_ref().is_some_and(|seed| seed.is(file))
    };
    let seed = copies(&mut (0..graph.files.len()).filter(is_seed));
    let of_prev = copies(&mut graph.inputs(Place::In(Area::Prev)));

    let mut roles: Vec<Role> = Vec::with_capacity(graph.processes.len());
    for (id, process) in graph.processes.iter().enumerate() {
        let inherited = process.parent.map_or(Role::Other, |parent| roles[parent]);
        let runs = |files: &Nodes| runs(process, files);
        let loads = |files: &Nodes| loads(graph, process, files, subject);
        roles.push(match inherited {
            Role::Compiler => Role::Compiler,
            _ if runs(&compiler) || loads(&compiler) => Role::Compiler,
            _ if runs(&of_prev) || (process.program == Program::Interpreter && loads(&of_prev)) => {
                Role::Helper
            }
            // A shell or an interpreter that is also the seed runs much else.
            _ if runs(&seed) && process.program == Program::Other => Role::Seed,
            _ if runs(&seed) && is_script(graph, process) => Role::Seed,
            _ if process.program != Program::Other && loads(&seed) => Role::Seed,
            Role::Script if is_behind_shim(graph, id) => Role::Other,
            Role::Seed | Role::Script => inherited,
            _ if is_foreign_script(graph, process, subject) => Role::Script,
            _ => Role::Other,
        });
    }
    add_built_helpers(graph, flows, subject, &mut roles);
    roles
}

/// Whether `edge` passes data on untranslated.
pub fn is_carried(graph: &Graph, edge: &Edge) -> bool {
    let is_carrier = |node: Node| match node {
        Node::Process(process) => graph.processes[process].program.is_carrier(),
        Node::File(_) => true,
    };
    let is_data = matches!(
        edge.link,
        Link::Copy | Link::Used(Use::Given | Use::Read | Use::Write)
    );
    is_data && is_carrier(edge.from) && is_carrier(edge.to)
}

fn runs(process: &Process, files: &Nodes) -> bool {
    let mut run = process.files(&[Use::Run]);
    run.any(|file| files.contains(&Node::File(file)))
}

fn is_script(graph: &Graph, process: &Process) -> bool {
    let mut interpreters = process.files(&[Use::Run]).skip(1);
    interpreters.any(|file| !names::is_loader(graph.files[file].name()))
}

/// Whether `process` interprets one of `files`. One that only copies or checks it does not.
fn loads(graph: &Graph, process: &Process, files: &Nodes, subject: &Subject) -> bool {
    let is_wanted = |file: usize| files.contains(&Node::File(file));
    let is_declared = subject.interpreter.contains(&process.name);
    let is_first_given = || {
        let mut given = process.files(&[Use::Given]);
        let first = given.find(|file| is_wanted(*file) || graph.files[*file].is_source());
        first.is_some_and(is_wanted)
    };
    match process.program {
        // The step's own shell would make every process the compiler's.
        _ if process.parent.is_none() => false,
        Program::Copier | Program::Packer | Program::Printer => false,
        Program::Filter | Program::Make => process.has_argument(&["-f"]) && is_first_given(),
        Program::Shell => is_first_given(),
        Program::Other if !is_declared => !subject.is_native && is_first_given(),
        Program::Other | Program::Interpreter => {
            process.files(&[Use::Given, Use::Read]).any(is_wanted)
        }
    }
}

/// A shell script from outside, or one among the sources that is named like the compiler.
fn is_foreign_script(graph: &Graph, process: &Process, subject: &Subject) -> bool {
    let script = match is_script(graph, process) {
        true => process.files(&[Use::Run]).next(),
        false => process.files(&[Use::Given]).next(),
    };
    let is_foreign = |script: usize| {
        let script = &graph.files[script];
        script.is_input_in(Place::Outside) || (script.is_source() && subject.is_named(script))
    };
    process.program == Program::Shell && process.parent.is_some() && script.is_some_and(is_foreign)
}

/// Version managers such as pyenv put a script of the interpreter's name in its place.
fn is_behind_shim(graph: &Graph, id: usize) -> bool {
    let process = &graph.processes[id];
    let mut above = graph.ancestry(id).skip(1).map(|id| &graph.processes[id]);
    process.program == Program::Interpreter
        && above.any(|shim| shim.name == process.name && is_script(graph, shim))
}

/// A build may run what the compiler has just built: a generator, or the new compiler itself.
fn add_built_helpers(graph: &Graph, flows: &Flows, subject: &Subject, roles: &mut [Role]) {
    let own = (0..roles.len()).filter(|process| roles[*process].is_own());
    let is_open = |edge: &Edge| match (edge.link, edge.from) {
        (Link::Family | Link::Used(Use::RedirectFrom | Use::RedirectTo), _) => false,
        (_, Node::Process(process)) => {
            let program = graph.processes[process].program;
            roles[process].is_own() || !matches!(program, Program::Shell | Program::Make)
        }
        _ => true,
    };
    let built = flows.after(own.map(Node::Process), is_open);
    let mut is_new_compiler = vec![false; roles.len()];
    for (id, process) in graph.processes.iter().enumerate() {
        let program = match process.program {
            Program::Interpreter | Program::Shell if !is_script(graph, process) => Use::Given,
            _ => Use::Run,
        };
        let program = process.files(&[program]).next().filter(|file| {
            built.contains(&Node::File(*file)) && graph.files[*file].place != Place::Pipe
        });
        is_new_compiler[id] = process.parent.is_some_and(|parent| is_new_compiler[parent])
            || program.is_some_and(|file| subject.is_named(&graph.files[file]));
        if roles[id] != Role::Compiler && (program.is_some() || is_new_compiler[id]) {
            roles[id] = Role::Helper;
        }
    }
}
