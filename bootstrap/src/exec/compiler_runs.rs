//! Which processes of a trace are `$compiler`.

use super::action::Compiler;
use super::trace::{Process, Trace, Use};

impl Compiler {
    /// Whether `process` is this compiler: it ran the file, or it is the interpreter and loaded it.
    pub fn is_run_by(&self, trace: &Trace, process: &Process) -> bool {
        let uses = |wanted: &dyn Fn(Use) -> bool| {
            let mut paths = process.files(wanted).map(|file| &trace.files[file].path);
            paths.any(|path| path.strip_prefix("prev/") == Some(&self.program))
        };
        uses(&|how| how == Use::Run)
            || (uses(&|how| matches!(how, Use::Given | Use::Read))
                && self.is_interpreting(trace, process))
    }

    /// An interpreter may be a script that starts the real one, and hands its arguments on.
    fn is_interpreting(&self, trace: &Trace, process: &Process) -> bool {
        let is_given_compiler = |process: &Process| {
            let mut names = process.arguments.iter().map(|word| file_name(word));
            names.any(|name| name == file_name(&self.path))
        };
        let parent = |process: &Process| process.parent.map(|parent| &trace.processes[parent]);
        self.is_interpreter(trace, process)
            || std::iter::successors(parent(process), |process| parent(process))
                .take_while(|starter| starter.parent.is_some() && is_given_compiler(starter))
                .any(|starter| self.is_interpreter(trace, starter))
    }

    /// It is known by its name, since builds copy it to where their makefiles expect it.
    fn is_interpreter(&self, trace: &Trace, process: &Process) -> bool {
        let program = process.files(|how| how == Use::Run).next();
        let path = program.map(|file| &trace.files[file].path);
        path.into_iter()
            .chain(process.arguments.first())
            .any(|path| self.interpreter.iter().any(|name| name == file_name(path)))
    }
}

fn file_name(path: &str) -> &str {
    path.rsplit('/').next().unwrap_or(path)
}
