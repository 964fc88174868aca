//! One run of a command, kept whole, so that a page opened at any moment can show all of it.

use std::collections::{BTreeMap, HashMap};
use std::fs::File;
use std::io::{self, Read, Seek, SeekFrom};
use std::path::{Path, PathBuf};
use std::sync::Mutex;
use std::time::{Instant, SystemTime};

use serde_json::{Value, json};

use crate::{ActionId, Event, Project};

/// How much of the end of a log is kept.
const LOG_BYTES: u64 = 64 << 10;
/// Once so much is kept in all, an action that succeeds keeps only `SHORT_LOG_BYTES`.
const ALL_LOGS_BYTES: usize = 8 << 20;
const SHORT_LOG_BYTES: u64 = 512;

pub(crate) struct Record {
    task: String,
    command: String,
    started: SystemTime,
    clock: Instant,
    progress: Mutex<Progress>,
}

#[derive(Default)]
struct Progress {
    project: Option<Value>,
    events: Vec<Value>,
    /// The position of each running action's first event, by which the page knows it, and its log.
    running: HashMap<ActionId, (usize, PathBuf)>,
    /// Copies, because a stage that is built again writes over its logs.
    logs: BTreeMap<usize, String>,
    log_bytes: usize,
    ending: Option<Value>,
}

impl Record {
    /// `task` is the name of the command, and `command` the whole line, as a user would type it.
    pub fn new(task: &str, command: String) -> Record {
        Record {
            task: task.to_owned(),
            command,
            started: SystemTime::now(),
            clock: Instant::now(),
            progress: Mutex::default(),
        }
    }

    pub fn set_project(&self, project: &Project) {
        let name = project.manifest.name.get_ref();
        let root = project.root.to_string_lossy();
        self.progress.lock().unwrap().project = Some(json!({ "name": name, "root": root }));
    }

    pub fn observe(&self, event: &Event) {
        // Only a path that is not UTF-8 fails to serialise; a gap would look like a run that hangs.
        let mut entry = serde_json::to_value(event).unwrap_or_else(
            |error| json!({ "event": "note", "message": format!("an event is left out: {error}") }),
        );
        let mut progress = self.progress.lock().unwrap();
        let position = progress.events.len();
        // One clock for every event: notes have none, and a session's starts after its lock is won.
        entry["at"] = self.seconds().into();
        match event {
            Event::ActionStarted {
                action,
                reasons,
                log,
                ..
            } => {
                entry["reasons"] = reasons.iter().map(ToString::to_string).collect();
                progress
                    .running
                    .insert(action.clone(), (position, log.clone()));
            }
            Event::ActionFinished {
                action, succeeded, ..
            } => entry["id"] = progress.keep_log(action, *succeeded).into(),
            _ => {}
        }
        progress.events.push(entry);
    }

    /// `document` is what `--json` prints.
    pub fn end(&self, code: u8, document: &Value) {
        self.progress.lock().unwrap().ending =
            Some(json!({ "code": code, "document": document, "at": self.seconds() }));
    }

    #[cfg(feature = "web")]
    pub fn has_ended(&self) -> bool {
        self.progress.lock().unwrap().ending.is_some()
    }

    /// The run as it stands, less its first `known` events.
    pub fn since(&self, known: usize) -> Value {
        let progress = self.progress.lock().unwrap();
        let started = self.started.duration_since(SystemTime::UNIX_EPOCH);
        json!({
            "task": self.task,
            "command": self.command,
            "project": progress.project,
            "started": started.unwrap_or_default().as_secs(),
            "now": self.seconds(),
            "events": progress.events.get(known..).unwrap_or_default(),
            "ending": progress.ending,
        })
    }

    /// The output so far of the action whose first event is at `position`.
    #[cfg(feature = "web")]
    pub fn log(&self, position: usize) -> String {
        let progress = self.progress.lock().unwrap();
        match progress.running.values().find(|(id, _)| *id == position) {
            Some((_, path)) => end_of(path, LOG_BYTES),
            None => progress.logs.get(&position).cloned().unwrap_or_default(),
        }
    }

    pub fn logs(&self) -> Value {
        json!(self.progress.lock().unwrap().logs)
    }

    fn seconds(&self) -> f64 {
        self.clock.elapsed().as_micros() as f64 / 1e6
    }
}

impl Progress {
    /// Gives the position of the action's first event.
    fn keep_log(&mut self, action: &ActionId, succeeded: bool) -> Option<usize> {
        let (position, path) = self.running.remove(action)?;
        let is_short = succeeded && self.log_bytes > ALL_LOGS_BYTES;
        let text = end_of(&path, if is_short { SHORT_LOG_BYTES } else { LOG_BYTES });
        if !text.is_empty() {
            self.log_bytes += text.len();
            self.logs.insert(position, text);
        }
        Some(position)
    }
}

fn end_of(log: &Path, limit: u64) -> String {
    let read = || -> io::Result<String> {
        let mut file = File::open(log)?;
        let skipped = file.metadata()?.len().saturating_sub(limit);
        file.seek(SeekFrom::Start(skipped))?;
        let mut bytes = Vec::new();
        file.take(limit).read_to_end(&mut bytes)?;
        let text = String::from_utf8_lossy(&bytes);
        Ok(match skipped {
            0 => text.into_owned(),
            _ => format!("[the first {skipped} bytes are left out]\n{text}"),
        })
    };
    read().unwrap_or_else(|error| match error.kind() {
        io::ErrorKind::NotFound => String::new(),
        _ => format!("[cannot read {}: {error}]", log.display()),
    })
}
