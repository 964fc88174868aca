//! One run of a command, kept whole, so that a page opened at any moment can show all of it.

use std::collections::{BTreeMap, HashMap};
use std::path::{Path, PathBuf};
use std::sync::{Arc, Mutex};
use std::time::{Instant, SystemTime};

use serde_json::{Value, json};

use super::basis::Basis;
use super::logs::{END_BYTES, Logs, SHORT_END_BYTES};
use crate::{ActionId, Derivation, Event, Project, Session, Settings, StageId};

/// A report has this much room for the ends of logs, and as much again for whole long ones.
const REPORT_LOG_BYTES: u64 = 8 << 20;
/// A run keeps so much of its actions' processes, and its report a quarter of that.
const TRACE_BYTES: usize = 32 << 20;

pub(crate) struct Record {
    task: String,
    command: String,
    started: SystemTime,
    clock: Instant,
    progress: Mutex<Progress>,
}

#[derive(Default)]
struct Progress {
    basis: Option<Arc<Basis>>,
    events: Vec<Value>,
    /// The position of each running action's first event, by which the page knows it, and its log.
    running: HashMap<ActionId, (usize, PathBuf)>,
    actions: usize,
    logs: Logs,
    /// Those of each stage as JSON, by the position of its event.
    traces: BTreeMap<usize, String>,
    ending: Option<Value>,
}

impl Progress {
    fn keep(&mut self, derivation: &Derivation) {
        let traces = serde_json::to_string(&derivation.traces).expect("they are plain data");
        if self.traces.values().map(String::len).sum::<usize>() + traces.len() <= TRACE_BYTES {
            self.traces.insert(self.events.len(), traces);
        }
        // By now the commands of the variables have run.
        if derivation.stage == StageId::Number(2)
            && !self.is_of_seed(&derivation.folder)
            && let Some(basis) = &mut self.basis
        {
            Arc::make_mut(basis).variables = derivation.variables.clone();
        }
    }

    fn is_of_seed(&self, path: &Path) -> bool {
        self.basis
            .as_ref()
            .is_some_and(|basis| basis.is_of_seed(path))
    }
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

    pub fn set_project(&self, project: &Project, settings: &Settings) {
        self.progress.lock().unwrap().basis = Some(Basis::new(project, settings).into());
    }

    pub fn set_session(&self, session: &Session) {
        let basis = Basis::of(session);
        self.progress.lock().unwrap().basis = Some(basis.into());
    }

    pub fn observe(&self, event: &Event) {
        // Only a path that is not UTF-8 fails to serialise; a gap would look like a run that hangs.
        let mut entry = serde_json::to_value(event).unwrap_or_else(
            |error| json!({ "event": "note", "message": format!("an event is left out: {error}") }),
        );
        let progress = &mut *self.progress.lock().unwrap();
        // One clock for every event: notes have none, and a session's starts after its lock is won.
        entry["at"] = self.seconds().into();
        match event {
            Event::StageStarted { stage, .. } => {
                let scripts = progress.basis.as_ref().map(|basis| basis.scripts(stage));
                entry["scripts"] = scripts.into();
            }
            Event::ActionStarted {
                action,
                reasons,
                log,
                ..
            } => {
                entry["reasons"] = reasons.iter().map(ToString::to_string).collect();
                entry["of_seed"] = progress.is_of_seed(log).into();
                let started = (progress.events.len(), log.clone());
                progress.running.insert(action.clone(), started);
                progress.actions += 1;
            }
            Event::ActionFinished {
                action,
                succeeded,
                log,
                ..
            } => {
                let position = progress.running.remove(action).map(|(id, _)| id);
                if let Some((position, log)) = position.zip(log.as_ref()) {
                    progress.logs.keep(position, log, !succeeded);
                }
                entry["id"] = position.into();
            }
            Event::StageTraced(derivation) => {
                entry["of_seed"] = progress.is_of_seed(&derivation.folder).into();
                progress.keep(derivation);
            }
            _ => {}
        }
        progress.events.push(entry);
    }

    /// `document` is what `--json` prints.
    pub fn end(&self, code: u8, document: &Value) {
        let mut progress = self.progress.lock().unwrap();
        #[cfg(feature = "web")]
        if let Some(basis) = &mut progress.basis {
            Arc::make_mut(basis).end(document);
        }
        progress.ending = Some(json!({ "code": code, "document": document, "at": self.seconds() }));
    }

    /// The run as it stands, less its first `known` events.
    pub fn since(&self, known: usize) -> Value {
        let progress = self.progress.lock().unwrap();
        json!({
            "task": self.task,
            "command": self.command,
            "project": progress.basis.as_deref().map(Basis::describe),
            "started": self.started(),
            "now": self.seconds(),
            "events": progress.events.get(known..).unwrap_or_default(),
            "ending": progress.ending,
        })
    }

    /// The run with all that the live page would ask for later.
    pub fn whole(&self) -> Value {
        let mut run = self.since(0);
        let Progress { logs, traces, .. } = &*self.progress.lock().unwrap();
        let mut room = TRACE_BYTES / 4;
        run["traces"] = json!({});
        for (position, traces) in traces {
            if let Some(left) = room.checked_sub(traces.len()) {
                run["traces"][position.to_string()] = traces.as_str().into();
                room = left;
            }
        }
        let (mut room_for_ends, mut room_for_wholes) = (REPORT_LOG_BYTES, REPORT_LOG_BYTES);
        (run["logs"], run["whole_logs"]) = (json!({}), json!({}));
        for (action, length) in logs.lengths() {
            let limit = room_for_ends.clamp(SHORT_END_BYTES, END_BYTES);
            run["logs"][action.to_string()] = logs.read(action, limit).into();
            room_for_ends = room_for_ends.saturating_sub(length.min(limit));
            if limit < length && length <= room_for_wholes {
                run["whole_logs"][action.to_string()] = logs.read(action, length).into();
                room_for_wholes -= length;
            }
        }
        run
    }

    /// In seconds since 1970.
    fn started(&self) -> u64 {
        let started = self.started.duration_since(SystemTime::UNIX_EPOCH);
        started.unwrap_or_default().as_secs()
    }

    fn seconds(&self) -> f64 {
        self.clock.elapsed().as_micros() as f64 / 1e6
    }
}

/// What only the live page asks.
#[cfg(feature = "web")]
impl Record {
    pub(super) fn has_ended(&self) -> bool {
        self.progress.lock().unwrap().ending.is_some()
    }

    pub(super) fn has_worked(&self) -> bool {
        self.progress.lock().unwrap().actions > 0
    }

    pub(super) fn basis(&self) -> Option<Arc<Basis>> {
        self.progress.lock().unwrap().basis.clone()
    }

    /// Its entry in the list of runs.
    pub(super) fn summary(&self) -> Value {
        let progress = self.progress.lock().unwrap();
        let ending = progress.ending.as_ref().unwrap_or(&Value::Null);
        json!({
            "task": self.task,
            "started": self.started(),
            "actions": progress.actions,
            "code": ending["code"],
            "caveats": ending["document"]["caveats"].as_array().map_or(0, Vec::len),
        })
    }

    /// The JSON of the traces that came with the event at `position`.
    pub(super) fn traces(&self, position: usize) -> Option<String> {
        self.progress.lock().unwrap().traces.get(&position).cloned()
    }

    /// The last `limit` bytes that the action whose first event is at `position` has printed.
    pub(super) fn log(&self, position: usize, limit: u64) -> String {
        let progress = self.progress.lock().unwrap();
        match progress.running.values().find(|(id, _)| *id == position) {
            Some((_, path)) => super::logs::read_growing(path, limit),
            None => progress.logs.read(position, limit),
        }
    }
}
