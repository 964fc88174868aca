//! A run's actions in Chrome's trace event format, which Perfetto and `chrome://tracing` open.

use std::fs;
use std::path::Path;
use std::sync::Mutex;

use serde_json::{Value, json};

use super::output_file;
use crate::base::error::{IoContext, Result};
use crate::base::event::Event;

/// The row of the stages. Each worker has one of its own below it.
const STAGES_ROW: usize = 0;

#[derive(Default)]
pub(crate) struct Trace(Mutex<Spans>);

#[derive(Default)]
struct Spans {
    events: Vec<Value>,
    stage_started: f64,
    workers: usize,
}

impl Trace {
    pub fn observe(&self, event: &Event) {
        let spans = &mut *self.0.lock().unwrap();
        match event {
            Event::StageStarted { at, .. } => spans.stage_started = *at,
            Event::StageFinished(report) => {
                let details = json!({ "ran": report.ran, "cached": report.cached });
                spans.events.push(span(
                    report.stage.to_string(),
                    STAGES_ROW,
                    spans.stage_started,
                    report.seconds,
                    details,
                ));
            }
            Event::ActionFinished {
                action,
                succeeded,
                worker,
                at,
                seconds,
                ..
            } => {
                spans.workers = spans.workers.max(worker + 1);
                let details = json!({ "action": action, "succeeded": succeeded });
                spans.events.push(span(
                    action.to_string(),
                    worker + 1,
                    at - seconds,
                    *seconds,
                    details,
                ));
            }
            _ => {}
        }
    }

    pub fn write(&self, path: &Path) -> Result<()> {
        check(path)?;
        let spans = self.0.lock().unwrap();
        let rows = (STAGES_ROW..=spans.workers).map(|row| {
            let name = if row == STAGES_ROW { "stages".to_owned() } else { format!("worker {row}") };
            json!({ "ph": "M", "name": "thread_name", "pid": 1, "tid": row, "args": { "name": name } })
        });
        let events: Vec<Value> = rows.chain(spans.events.iter().cloned()).collect();
        fs::write(path, json!({ "traceEvents": events }).to_string()).cannot("write", path)
    }
}

/// Refuses to replace anything but an earlier trace.
pub(super) fn check(path: &Path) -> Result<()> {
    output_file::check(path, "trace", |head| head.starts_with(r#"{"traceEvents":"#))
}

fn span(name: String, row: usize, start: f64, seconds: f64, details: Value) -> Value {
    let microseconds = |seconds: f64| (seconds * 1e6) as u64;
    let category = if row == STAGES_ROW { "stage" } else { "action" };
    json!({
        "ph": "X", "name": name, "cat": category, "pid": 1, "tid": row,
        "ts": microseconds(start), "dur": microseconds(seconds), "args": details,
    })
}
