//! The runs that the page has started: the latest, and a few before it.

use std::sync::Arc;
use std::thread::JoinHandle;

use serde_json::Value;

use crate::Cancel;
use crate::web::Record;

const RUNS_KEPT: usize = 8;

/// The oldest comes first.
#[derive(Default)]
pub(super) struct History(Vec<Run>);

struct Run {
    /// From 1.
    number: usize,
    record: Arc<Record>,
    cancel: Cancel,
    thread: JoinHandle<()>,
}

impl History {
    /// Gives the number of the new run.
    pub fn add(&mut self, record: Arc<Record>, cancel: Cancel, thread: JoinHandle<()>) -> usize {
        if self.0.len() == RUNS_KEPT {
            // Runs with nothing to do must not push out the last one that has a timeline.
            let last_work = self.0.iter().rposition(|run| run.record.has_worked());
            self.0.remove(usize::from(last_work == Some(0)));
        }
        let number = self.0.last().map_or(1, |run| run.number + 1);
        self.0.push(Run {
            number,
            record,
            cancel,
            thread,
        });
        number
    }

    pub fn is_running(&self) -> bool {
        self.running().is_some()
    }

    /// Whether there was a run to cancel.
    pub fn cancel(&self) -> bool {
        self.running().inspect(|run| run.cancel.cancel()).is_some()
    }

    /// Stops the run, if there is one, and waits until its processes are gone.
    pub fn close(&mut self) {
        if let Some(run) = self.0.pop() {
            run.cancel.cancel();
            _ = run.thread.join();
        }
    }

    pub fn record(&self, number: usize) -> Option<Arc<Record>> {
        Some(self.find(number)?.record.clone())
    }

    /// The latest run and the list of all, for a page that has the first `known` events of the run `number`.
    pub fn news(&self, number: usize, known: usize) -> Value {
        let Some(latest) = self.0.last() else {
            return Value::Null;
        };
        let known = if latest.number == number { known } else { 0 };
        let mut news = latest.numbered(latest.record.since(known));
        let runs = self.0.iter().map(|run| run.numbered(run.record.summary()));
        news["runs"] = runs.collect();
        news
    }

    /// All of the run `number`, if it is still kept.
    pub fn recall(&self, number: usize) -> Value {
        let run = self.find(number);
        run.map(|run| run.numbered(run.record.since(0))).into()
    }

    fn find(&self, number: usize) -> Option<&Run> {
        self.0.iter().find(|run| run.number == number)
    }

    fn running(&self) -> Option<&Run> {
        self.0.last().filter(|run| !run.record.has_ended())
    }
}

impl Run {
    fn numbered(&self, mut description: Value) -> Value {
        description["number"] = self.number.into();
        description
    }
}
