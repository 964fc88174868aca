//! Runs a range of seeds in batches, on several cores.

use std::collections::BTreeMap;
use std::ops::Range;
use std::path::Path;
use std::sync::Mutex;
use std::{fmt, thread};

use anyhow::Result;

use crate::tools::Tools;

/// Tries a batch of seeds in an empty folder.
pub type Trial<'a> = &'a (dyn Fn(&Tools, Range<u64>, &Path) -> Result<Findings> + Sync);

pub struct Campaign {
    pub seeds: Range<u64>,
    pub batch: u64,
    pub jobs: usize,
}

#[derive(Default)]
pub struct Findings {
    /// How many inputs had each outcome.
    pub counts: BTreeMap<&'static str, u64>,
    pub faults: Vec<String>,
}

impl Campaign {
    pub fn of(seeds: Range<u64>, batch: u64) -> Self {
        Self {
            seeds,
            batch,
            jobs: thread::available_parallelism().map_or(1, usize::from),
        }
    }

    /// `progress` is given the findings of each batch, and then all so far. The folder of a batch
    /// with a fault is kept.
    pub fn run(
        &self,
        tools: &Tools,
        trial: Trial,
        progress: impl Fn(&Findings, &Findings) + Sync,
    ) -> Result<Findings> {
        let starts = Mutex::new(self.seeds.clone().step_by(self.batch as usize));
        let next = || starts.lock().unwrap().next();
        let total = Mutex::new(Findings::default());
        let work = || -> Result<()> {
            while let Some(start) = next() {
                let mut folder = tools.scratch()?;
                let found = trial(
                    tools,
                    start..self.seeds.end.min(start.saturating_add(self.batch)),
                    folder.path(),
                )?;
                folder.disable_cleanup(!found.faults.is_empty());
                let mut total = total.lock().unwrap();
                total.add(&found);
                progress(&found, &total);
            }
            Ok(())
        };
        thread::scope(|scope| {
            let workers: Vec<_> = (0..self.jobs).map(|_| scope.spawn(work)).collect();
            workers
                .into_iter()
                .try_for_each(|worker| worker.join().unwrap())
        })?;
        Ok(total.into_inner().unwrap())
    }
}

impl Findings {
    pub fn count(&mut self, outcome: &'static str) {
        *self.counts.entry(outcome).or_default() += 1;
    }

    pub fn fault(&mut self, input: &Path, what: impl fmt::Display) {
        self.faults.push(format!("{}: {what}", input.display()));
    }

    fn add(&mut self, other: &Self) {
        for (outcome, count) in &other.counts {
            *self.counts.entry(outcome).or_default() += count;
        }
        self.faults.extend(other.faults.iter().cloned());
    }
}

impl fmt::Display for Findings {
    fn fmt(&self, out: &mut fmt::Formatter) -> fmt::Result {
        write!(out, "{} inputs", self.counts.values().sum::<u64>())?;
        self.counts
            .iter()
            .try_for_each(|(outcome, count)| write!(out, ", {count} {outcome}"))?;
        write!(out, "; {} faults", self.faults.len())
    }
}
