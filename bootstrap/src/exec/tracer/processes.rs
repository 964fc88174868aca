//! Finds the process that a call belongs to, and keeps what each one used.

use std::collections::{HashMap, HashSet};
use std::ffi::OsString;
use std::hash::{BuildHasher, RandomState};
use std::path::Path;
use std::time::{Duration, Instant};

use crate::exec::trace::{Process, Use};
use crate::sys::watch::Task;

/// No machine gets through all its process ids in this time.
const ID_IS_FRESH: Duration = Duration::from_millis(250);
const ARGUMENT_BYTES: usize = 2000;
/// A shorter value is no secret, and would turn up in arguments by chance.
const SHORTEST_SECRET: usize = 4;

pub struct Processes {
    pub list: Vec<Process>,
    /// The first thread of each, which its forks do not share.
    leaders: Vec<Task>,
    tasks: HashMap<Task, Seen>,
    /// The position of each use in its process's list.
    uses: HashMap<(u32, Use, u32), u32>,
    /// Hashes of a process with the last name of each path among its arguments.
    named: HashSet<u64>,
    hasher: RandomState,
    secrets: Vec<(String, String)>,
}

#[derive(Clone, Copy)]
struct Seen {
    /// The first thread of its process. Only that one's `process` counts.
    leader: Task,
    process: Option<usize>,
    start_time: Option<u64>,
    at: Instant,
}

impl Processes {
    pub fn new(mut secrets: Vec<(String, String)>) -> Processes {
        secrets.retain(|(_, value)| value.len() >= SHORTEST_SECRET);
        Processes {
            list: Vec::new(),
            leaders: Vec::new(),
            tasks: HashMap::new(),
            uses: HashMap::new(),
            named: HashSet::new(),
            hasher: RandomState::new(),
            secrets,
        }
    }

    pub fn uses(&self) -> usize {
        self.uses.len() + self.named.len()
    }

    /// Nothing before the first program has started. An orphan counts as the first process's.
    pub fn of(&mut self, task: Task) -> Option<usize> {
        if self.list.is_empty() {
            return None;
        }
        let leader = self.identify(task).leader;
        self.identify(leader).process.or(Some(0))
    }

    fn identify(&mut self, task: Task) -> Seen {
        let at = Instant::now();
        if let Some(seen) = self.tasks.get_mut(&task)
            && (at - seen.at < ID_IS_FRESH || task.start_time() == seen.start_time)
        {
            seen.at = at;
            return *seen;
        }
        let is_ours = |parent: &Task| parent.0 > 1 && parent.0 != std::process::id();
        let (leader, parent) = task.family().unwrap_or((task, Task(0)));
        let parent = Some(parent).filter(|parent| leader == task && is_ours(parent));
        let process = parent.and_then(|parent| self.identify(parent).process);
        let seen = Seen {
            leader,
            process,
            start_time: task.start_time(),
            at,
        };
        self.tasks.insert(task, seen);
        seen
    }

    /// `task` is about to run a new program.
    pub fn start(
        &mut self,
        task: Task,
        parent: Option<usize>,
        arguments: &[OsString],
        folder: String,
    ) -> usize {
        let process = self.list.len();
        for argument in arguments.iter().skip(1) {
            let mut names = argument
                .as_encoded_bytes()
                .rsplit(|byte| b"/=".contains(byte));
            self.named.insert(
                self.hasher
                    .hash_one((process, names.next().unwrap_or_default())),
            );
        }
        self.list.push(Process {
            parent,
            arguments: self.printable(arguments),
            folder,
            uses: Vec::new(),
            // A process that a signal ends makes no call to say so.
            has_failed: true,
        });
        let leader = self.identify(task).leader;
        self.leaders.push(leader);
        self.tasks
            .entry(leader)
            .and_modify(|seen| seen.process = Some(process));
        process
    }

    /// `task`, which counts as `process`, is about to exit with 0.
    pub fn succeed(&mut self, task: Task, process: usize, ends_all_threads: bool) {
        let ending = match ends_all_threads {
            true => self.identify(task).leader,
            false => task,
        };
        let mut replaced = Some(process);
        while let Some(process) = replaced.filter(|process| self.leaders[*process] == ending) {
            self.list[process].has_failed = false;
            replaced = self.list[process].parent;
        }
    }

    fn printable(&self, arguments: &[OsString]) -> Vec<String> {
        let (mut kept, mut room) = (Vec::new(), ARGUMENT_BYTES);
        for argument in arguments {
            let mut text = argument.to_string_lossy().into_owned();
            for (name, value) in &self.secrets {
                text = text.replace(value, &format!("${name}"));
            }
            if text.len() >= room {
                kept.push(text[..text.floor_char_boundary(room)].to_owned() + "...");
                break;
            }
            room -= text.len() + 1;
            kept.push(text);
        }
        kept
    }

    /// Whether the arguments of `process` name a file like `path`.
    pub fn names(&self, process: usize, path: &Path) -> bool {
        let name = path.file_name().unwrap_or_default().as_encoded_bytes();
        self.named.contains(&self.hasher.hash_one((process, name)))
    }

    pub fn add_use(&mut self, process: usize, how: Use, file: usize) {
        let uses = &mut self.list[process].uses;
        self.uses
            .entry((process as u32, how, file as u32))
            .or_insert_with(|| {
                uses.push((how, file));
                uses.len() as u32 - 1
            });
    }

    /// `child` has `file` as a standard stream, so that is what its parent had it open for.
    pub fn redirect(&mut self, child: usize, file: usize, is_input: bool) {
        let Some(parent) = self.list[child].parent else {
            return;
        };
        let (before, after) = match is_input {
            true => (&[Use::Read, Use::Given][..], Use::RedirectFrom),
            false => (&[Use::Write][..], Use::RedirectTo),
        };
        for how in before {
            if let Some(position) = self.uses.get(&(parent as u32, *how, file as u32)) {
                self.list[parent].uses[*position as usize].0 = after;
            }
        }
    }
}
