//! Turns the calls of an action's processes into its [`Trace`] and its [`Outside`].
//!
//! Reads and writes themselves are not watched, which would cost too much. A process counts as having
//! read or written each file that it opened so, and each that it inherited.

mod outside;
mod paths;
mod processes;
mod repeats;
mod versions;
mod written;

use std::ffi::OsString;
use std::os::unix::fs::MetadataExt;
use std::path::{Path, PathBuf};
use std::sync::Arc;

use walkdir::WalkDir;

use super::environment::Environment;
use super::outside::{Depth, Outside};
use super::trace::{Trace, Use};
use crate::store::Store;
use crate::store::hash_cache::HashCache;
use crate::sys::watch::{Call, Descriptor, Observer, OpenMode, Task, interpreter_of};
use outside::OutsideLog;
use paths::{Found, Resolver};
use processes::Processes;
use repeats::Repeats;
use versions::Versions;
use written::Written;

/// Past so many processes, versions of files or outside paths, the action counts as not watched.
const LIMIT: usize = 200_000;
const USES_LIMIT: usize = 20 * LIMIT;
/// As many interpreters as Linux goes through, and a loader.
const INTERPRETERS: usize = 6;

pub struct Tracer {
    resolver: Resolver,
    outside: OutsideLog,
    processes: Processes,
    versions: Versions,
    written: Written,
    repeats: Repeats,
    /// The action's own output, which is the first process's.
    log: Option<PathBuf>,
    missed_git: bool,
    gap: Option<&'static str>,
}

pub struct Observation {
    pub trace: Trace,
    pub outside: Outside,
    /// Outside paths that did not stay as the action found them, so that no key describes its result.
    pub changed: Vec<String>,
}

impl Tracer {
    /// `folder` is the action's, with links resolved. `secrets` are names with their values.
    pub fn new(
        folder: &Path,
        secrets: Vec<(String, String)>,
        environment: &Environment,
        store: &Arc<dyn Store>,
        hashes: &Arc<HashCache>,
    ) -> Tracer {
        let intermediates = environment.keeps_intermediates.then(|| store.clone());
        Tracer {
            resolver: Resolver::default(),
            outside: OutsideLog::new(folder, hashes.clone()),
            processes: Processes::new(secrets),
            versions: Versions::new(folder, intermediates),
            written: Written::new(folder, environment),
            repeats: Repeats::default(),
            log: None,
            missed_git: false,
            gap: None,
        }
    }

    /// Fails with the reason if something was missed. `root` is the project's folder.
    pub fn finish(mut self, root: &Path) -> Result<Observation, String> {
        if let Some(gap) = self.gap {
            return Err(format!("a process {gap}"));
        }
        let outputs = self.versions.finish();
        let (outside, changed) = self.outside.finish(root);
        let trace = Trace {
            processes: self.processes.list,
            files: self.versions.list,
            outputs,
            missed_git: self.missed_git,
        };
        Ok(Observation {
            trace,
            outside,
            changed,
        })
    }

    fn find(&mut self, task: Task, path: &Path, follows_link: bool) -> Found {
        let found = self
            .resolver
            .resolve(task, path, follows_link, &mut self.outside);
        self.written.set_time(&found);
        found
    }

    fn probe(&mut self, process: usize, found: &Found) {
        self.outside.look(found, Depth::Attributes);
        let Some(inside) = self.versions.inside(&found.path) else {
            return;
        };
        if found.metadata.is_none() {
            self.missed_git |= inside.iter().any(|name| name == ".git");
        } else if found.is_file() {
            let is_among_sources = inside.starts_with("src");
            let version = self.versions.current(&found.path);
            if is_among_sources || !self.versions.list[version].is_input {
                self.processes.add_use(process, Use::Probe, version);
            }
        }
    }

    /// `asked` is the path before its links were resolved.
    fn open(&mut self, process: usize, asked: &Path, found: &Found, mode: OpenMode) {
        let exists = found.metadata.is_some();
        if (exists && mode.is_exclusive) || (!exists && !mode.creates) || found.is_folder() {
            return self.probe(process, found);
        }
        if self.log.as_ref() == Some(&found.path) || found.path == Path::new("/dev/null") {
            return;
        }
        let is_empty = found
            .metadata
            .as_ref()
            .is_none_or(|file| file.is_file() && file.size() == 0);
        let is_fresh = mode.writes && (mode.truncates || is_empty);
        if mode.reads && !is_fresh && exists {
            self.outside.look(found, Depth::Content);
            let is_given = [asked, &found.path]
                .iter()
                .any(|path| self.processes.names(process, path));
            let version = self.versions.read(found);
            self.processes.add_use(
                process,
                if is_given { Use::Given } else { Use::Read },
                version,
            );
        }
        if mode.writes {
            self.outside.write(&found.path, is_fresh);
            let version = self.versions.write(found, process, is_fresh);
            self.processes.add_use(process, Use::Write, version);
        }
    }

    fn run(&mut self, task: Task, caller: Option<usize>, path: &Path, arguments: &[OsString]) {
        let mut program = self.find(task, path, true);
        if !program.is_program() {
            return self.outside.look(&program, Depth::Attributes);
        }
        let folder = task.working_folder().unwrap_or_default();
        let process = self
            .processes
            .start(task, caller, arguments, self.versions.spell(&folder));
        for _ in 0..INTERPRETERS {
            self.outside.look(&program, Depth::Content);
            if program.metadata.is_none() {
                break;
            }
            let version = self.versions.read(&program);
            self.processes.add_use(process, Use::Run, version);
            match interpreter_of(&program.path) {
                Some(next) => program = self.find(task, &folder.join(next), true),
                None => break,
            }
        }
        let descriptors = task.inherited_descriptors();
        if caller.is_none() {
            self.log = descriptors
                .iter()
                .find(|open| open.number == 2)
                .map(|open| open.target.clone());
        }
        for descriptor in &descriptors {
            // Both ends of a pipe carry no data from one program to another, but `make`'s job tokens.
            let is_other_end = |other: &Descriptor| {
                other.target == descriptor.target && other.reads != descriptor.reads
            };
            if descriptor.number <= 2 || !descriptors.iter().any(is_other_end) {
                self.inherit(process, descriptor);
            }
        }
    }

    fn inherit(&mut self, process: usize, descriptor: &Descriptor) {
        let Descriptor {
            number,
            target,
            reads,
            writes,
        } = descriptor;
        let Some(version) = self
            .versions
            .inherited(target)
            .filter(|_| self.log.as_ref() != Some(target))
        else {
            return;
        };
        // A socket is open both ways, and its number says which is meant.
        if *reads && !matches!(number, 1 | 2) {
            self.processes.add_use(
                process,
                if *number == 0 { Use::Given } else { Use::Read },
                version,
            );
        }
        if *writes && *number != 0 {
            self.processes.add_use(process, Use::Write, version);
        }
        if *number <= 2 {
            self.processes.redirect(process, version, *number == 0);
        }
    }

    /// A rename, or a hard link, which leaves `from` where it is.
    fn give_name(&mut self, process: usize, from: &Found, to: &Found, is_rename: bool) {
        if from.metadata.is_none() || from.path == to.path {
            return self.probe(process, from);
        }
        if !from.path.is_absolute() {
            let version = self.versions.write(to, process, true);
            self.outside.write(&to.path, true);
            return self.processes.add_use(process, Use::Write, version);
        }
        if !from.is_file() || !to.is_file() && to.metadata.is_some() {
            self.resolver.forget();
        }
        for child in WalkDir::new(&from.path)
            .follow_root_links(false)
            .into_iter()
            .flatten()
        {
            let below = child
                .path()
                .strip_prefix(&from.path)
                .unwrap_or(child.path());
            let new_path: PathBuf = to.path.iter().chain(below).collect();
            let old = Found::at(child.path().to_owned());
            self.outside.look(&old, Depth::Content);
            self.outside.write(&new_path, true);
            if old.is_file() {
                self.versions.give_name(&old, &new_path, is_rename);
            }
        }
    }
}

impl Observer for Tracer {
    fn observe(&mut self, task: Task, call: Call) {
        let longest = self
            .processes
            .list
            .len()
            .max(self.versions.list.len())
            .max(self.outside.len());
        if longest > LIMIT || self.processes.uses() > USES_LIMIT {
            self.gap
                .get_or_insert("went past the limit of 200,000 processes, files or outside paths");
        }
        if self.gap.is_some() {
            return;
        }
        let process = self.processes.of(task);
        if let Call::Run { path, arguments } = &call {
            return self.run(task, process, path, arguments);
        }
        // Until the first program runs, the calls are our own.
        let Some(process) = process else { return };
        if !self.written.is_active() && self.repeats.is_repeat(process, &call) {
            return;
        }
        match call {
            Call::Run { .. }
            | Call::Exit {
                succeeds: false, ..
            } => {}
            Call::Exit {
                ends_all_threads, ..
            } => self.processes.succeed(task, process, ends_all_threads),
            Call::Open { path, mode } => {
                let found = self.find(task, &path, mode.follows_link);
                self.written.open(&found);
                self.open(process, &path, &found, mode);
            }
            Call::Probe { path, follows_link } => {
                let found = self.find(task, &path, follows_link);
                self.written.probe(task, &found);
                self.probe(process, &found);
            }
            Call::List(path) => {
                let found = self.find(task, &path, false);
                self.written.list(task, &found);
                self.outside.look(&found, Depth::Content);
            }
            Call::Rename { from, to } => {
                let [from, to] = [from, to].map(|path| self.find(task, &path, false));
                self.give_name(process, &from, &to, true);
            }
            Call::HardLink { from, to } => {
                let [from, to] = [self.find(task, &from, true), self.find(task, &to, false)];
                if to.metadata.is_none() {
                    self.give_name(process, &from, &to, false);
                }
            }
            Call::Create(path) => {
                let found = self.find(task, &path, false);
                if found.metadata.is_none() {
                    self.outside.write(&found.path, true);
                }
            }
            Call::Remove(path) => {
                let found = self.find(task, &path, false);
                if found.is_file() {
                    self.versions.remove(&found.path);
                } else if found.metadata.is_some() {
                    self.resolver.forget();
                }
                self.outside.write(&found.path, true);
            }
            Call::Obscure(what) => self.gap = Some(what),
        }
    }
}
