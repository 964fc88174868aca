//! One watched run of an action: who wrote each file, who fed whom, and what to call them.

use std::collections::{BTreeSet, HashMap, HashSet};
use std::iter;

use crate::base::error::Result;
use crate::base::quote::quote;
use crate::build::Builder;
use crate::exec::action::{Action, with_variables};
use crate::exec::environment::Environment;
use crate::exec::shell::is_step_shell;
use crate::exec::trace::{Trace, Use, Version};
use crate::store::ActionResult;

pub struct Run {
    pub trace: Trace,
    /// The action's folder.
    root: String,
    /// What `$compiler` is, as in `$prev/bin/cc`.
    compiler: Option<String>,
    /// The process of the step's script. Those before it only start it.
    script: usize,
    writers: HashMap<usize, Vec<usize>>,
    written_outside: HashSet<String>,
    /// For each process, those that write to a pipe that it reads.
    feeders: HashMap<usize, Vec<usize>>,
}

impl Run {
    /// Nothing if it was not watched.
    pub fn of(
        builder: &Builder,
        action: &Action,
        result: &ActionResult,
        environment: &Environment,
    ) -> Result<Option<Run>> {
        let Some(trace) = builder.trace_of(result)? else {
            return Ok(None);
        };
        let slug = action.id().slug(builder.project.manifest.name.get_ref());
        let mut processes = trace.processes.iter();
        let compiler = action.command.compiler.as_ref();
        let written = (trace.files.iter()).filter(|file| file.is_outside() && !file.is_input);
        let mut run = Run {
            root: environment.build_root.join(slug).to_string_lossy().into(),
            compiler: compiler.map(|compiler| format!("$prev/{}", compiler.path)),
            script: (processes.position(|process| is_step_shell(&process.arguments))).unwrap_or(0),
            written_outside: written.map(|file| file.path.clone()).collect(),
            trace,
            writers: HashMap::new(),
            feeders: HashMap::new(),
        };
        run.connect();
        Ok(Some(run))
    }

    fn connect(&mut self) {
        let mut readers: HashMap<usize, Vec<usize>> = HashMap::new();
        for (id, process) in self.trace.processes.iter().enumerate().skip(self.script) {
            for &(how, file) in &process.uses {
                match how {
                    Use::Write => self.writers.entry(file).or_default().push(id),
                    Use::Given | Use::Read if self.trace.files[file].is_pipe() => {
                        readers.entry(file).or_default().push(id)
                    }
                    _ => {}
                }
            }
        }
        // A shell wrote by itself to a file that it opened and that no program got.
        for (id, process) in self.trace.processes.iter().enumerate().skip(self.script) {
            for &(how, file) in &process.uses {
                if how == Use::RedirectTo && !self.trace.files[file].is_pipe() {
                    self.writers.entry(file).or_insert_with(|| vec![id]);
                }
            }
        }
        let pipes = (0..self.trace.files.len()).filter(|file| self.trace.files[*file].is_pipe());
        for pipe in pipes {
            let (writers, readers) = (self.writers.get(&pipe), readers.get(&pipe));
            // An end that no program got is held by the shell that made the pipe: `$(a)`, `echo | a`.
            let first = writers.or(readers).map(|holders| holders[0]);
            let maker = Vec::from_iter(first.and_then(|first| self.parent(first)));
            for reader in readers.unwrap_or(&maker) {
                let feeders = self.feeders.entry(*reader).or_default();
                feeders.extend(writers.unwrap_or(&maker));
            }
        }
    }

    pub fn output(&self, path: &str) -> Option<usize> {
        self.trace.outputs.get(path).copied()
    }

    pub fn writers(&self, file: usize) -> &[usize] {
        self.writers.get(&file).map_or(&[], Vec::as_slice)
    }

    /// `processes`, and all that feed them through pipes.
    pub fn with_feeders(&self, processes: &[usize]) -> BTreeSet<usize> {
        let mut all = BTreeSet::from_iter(processes.iter().copied());
        let mut pending = processes.to_vec();
        while let Some(process) = pending.pop() {
            let feeders = self.feeders(process).iter();
            pending.extend(feeders.filter(|feeder| all.insert(**feeder)));
        }
        all
    }

    pub fn feeders(&self, process: usize) -> &[usize] {
        self.feeders.get(&process).map_or(&[], Vec::as_slice)
    }

    /// The processes from which something may have reached `$out`, and those that started them.
    pub fn contributors(&self) -> BTreeSet<usize> {
        let (mut found, mut seen) = (BTreeSet::new(), HashSet::new());
        let mut files: Vec<usize> = self.trace.outputs.values().copied().collect();
        while let Some(file) = files.pop() {
            if !seen.insert(file) {
                continue;
            }
            files.extend(self.trace.files[file].earlier);
            for &writer in self.writers(file) {
                if found.insert(writer) {
                    files.extend(self.inputs(writer));
                }
            }
        }
        let starters = found.iter().flat_map(|process| self.ancestors(*process));
        starters.chain(found.iter().copied()).collect()
    }

    pub fn writes_outside(&self, path: &str) -> bool {
        self.written_outside.contains(path)
    }

    /// The files and pipes that it read or ran.
    pub fn inputs(&self, process: usize) -> impl Iterator<Item = usize> {
        let uses = self.trace.processes[process].uses.iter();
        uses.filter(|(how, _)| matches!(how, Use::Run | Use::Given | Use::Read))
            .map(|(_, file)| *file)
    }

    pub fn parent(&self, process: usize) -> Option<usize> {
        let parent = self.trace.processes[process].parent;
        parent.filter(|_| process > self.script)
    }

    pub fn ancestors(&self, process: usize) -> impl Iterator<Item = usize> {
        iter::successors(self.parent(process), |child| self.parent(*child))
    }

    /// With the action's folders as a manifest writes them. The script has none.
    pub fn arguments(&self, process: usize) -> Vec<String> {
        let word = |argument: &String| match with_variables(argument, &self.root) {
            word if Some(&word) == self.compiler.as_ref() => "$compiler".to_owned(),
            word => word,
        };
        let arguments = self.trace.processes[process].arguments.iter();
        arguments
            .filter(|_| process > self.script)
            .map(word)
            .collect()
    }

    /// Nothing for the step's script.
    pub fn command(&self, process: usize) -> Option<String> {
        let shown = |word: String| match word.is_empty() || word.contains(char::is_whitespace) {
            true => quote(&word),
            false => word,
        };
        let words: Vec<String> = self.arguments(process).into_iter().map(shown).collect();
        (!words.is_empty()).then(|| words.join(" "))
    }

    pub fn label(&self, file: &Version) -> String {
        match file.is_outside() {
            true => file.path.clone(),
            false => with_variables(&format!("{}/{}", self.root, file.path), &self.root),
        }
    }
}
