//! Measures commands against each other: alternating runs, medians, peak memory, ratios.

use std::fs;
use std::io;
use std::mem::MaybeUninit;
use std::num::NonZero;
use std::path::Path;
use std::process::{Command, Stdio};
use std::time::Instant;

use anyhow::{Context, Result, ensure};

use crate::workspace::Workspace;

/// What a benchmark is given.
pub struct Bench<'a> {
    pub workspace: &'a Workspace,
    /// An empty folder, deleted afterwards.
    pub folder: &'a Path,
    /// The file named by `--input`.
    pub input: Option<&'a Path>,
    /// The file named by `--tenfold`.
    pub tenfold: Option<&'a Path>,
    pub rounds: Option<NonZero<usize>>,
    /// Whether times are the processor's, of all processes together, and not the wall clock's.
    pub counts_cpu: bool,
}

/// A command to be timed. It must succeed.
pub struct Contender<'a> {
    command: Command,
    prepare: Box<dyn FnMut() -> Result<()> + 'a>,
}

/// The medians over a contender's runs.
#[derive(Clone, Copy)]
pub struct Measurement {
    pub seconds: f64,
    /// The resident peak of the largest process. Linux starts a child's at its parent's, so a
    /// benchmark streams large inputs to disk instead of holding them.
    pub megabytes: f64,
}

impl<'a> Contender<'a> {
    pub fn new(command: impl Into<Command>) -> Self {
        Self {
            command: command.into(),
            prepare: Box::new(|| Ok(())),
        }
    }

    /// Has `prepare` run, untimed, before each run.
    pub fn after(self, prepare: impl FnMut() -> Result<()> + 'a) -> Self {
        Self {
            prepare: Box::new(prepare),
            ..self
        }
    }

    fn run(&mut self, log: &Path, counts_cpu: bool) -> Result<Measurement> {
        (self.prepare)()?;
        let command = self.command.stdin(Stdio::null()).stdout(Stdio::null());
        command.stderr(fs::File::create(log)?);
        let start = Instant::now();
        let child = command
            .spawn()
            .with_context(|| format!("cannot run {command:?}"))?;
        let (status, usage) = wait_with_usage(child.id())?;
        let in_seconds = |time: libc::timeval| time.tv_sec as f64 + time.tv_usec as f64 / 1e6;
        let seconds = if counts_cpu {
            in_seconds(usage.ru_utime) + in_seconds(usage.ru_stime)
        } else {
            start.elapsed().as_secs_f64()
        };
        ensure!(
            status == 0,
            "{command:?} failed:\n{}",
            fs::read_to_string(log)?
        );
        Ok(Measurement {
            seconds,
            megabytes: usage.ru_maxrss as f64 * 1024.0 / 1e6,
        })
    }
}

impl Bench<'_> {
    /// Runs the contenders in turn, `rounds` times over, so that a slow spell hits all alike.
    pub fn measure<const N: usize>(
        &self,
        rounds: usize,
        mut contenders: [Contender; N],
    ) -> Result<[Measurement; N]> {
        let log = self.folder.join("stderr.log");
        let mut runs = [const { Vec::new() }; N];
        for _ in 0..self.rounds.map_or(rounds, NonZero::get) {
            for (contender, runs) in contenders.iter_mut().zip(&mut runs) {
                runs.push(contender.run(&log, self.counts_cpu)?);
            }
        }
        Ok(runs.map(|runs| Measurement {
            seconds: median(runs.iter().map(|run| run.seconds)),
            megabytes: median(runs.iter().map(|run| run.megabytes)),
        }))
    }
}

/// Makes the next run a cold one. The folder need not exist.
pub fn remove(folder: &Path) -> Result<()> {
    match fs::remove_dir_all(folder) {
        Err(error) if error.kind() != io::ErrorKind::NotFound => Err(error.into()),
        _ => Ok(()),
    }
}

pub fn print_heading() {
    println!("| what | measured | baseline | ratio | goal |\n| --- | --- | --- | --- | --- |");
}

/// Prints how long `work` takes beside `baseline`; `goal` is the highest ratio wanted.
pub fn report_time(what: &str, work: Measurement, baseline: Measurement, goal: Option<f64>) {
    report(what, work, baseline, work.seconds / baseline.seconds, goal);
}

/// Prints how time and memory grow from a `small` input to a `large` one.
pub fn report_growth(what: &str, large: Measurement, small: Measurement, goal: f64) {
    report_time(&format!("{what}: time"), large, small, Some(goal));
    report_memory(what, large, small, goal);
}

/// Prints the peak memory of `work` beside that of `baseline`.
pub fn report_memory(what: &str, work: Measurement, baseline: Measurement, goal: f64) {
    let ratio = work.megabytes / baseline.megabytes;
    report(
        &format!("{what}: memory"),
        work,
        baseline,
        ratio,
        Some(goal),
    );
}

fn report(what: &str, work: Measurement, baseline: Measurement, ratio: f64, goal: Option<f64>) {
    let cell = |run: Measurement| format!("{:.3} s, {:.0} MB", run.seconds, run.megabytes);
    let goal = goal.map_or_else(String::new, |goal| {
        format!(
            "at most {goal:.2}: {}",
            if ratio <= goal { "met" } else { "MISSED" }
        )
    });
    let digits = if ratio < 0.1 { 4 } else { 2 };
    println!(
        "| {what} | {} | {} | {ratio:.digits$} | {goal} |",
        cell(work),
        cell(baseline)
    );
}

fn median(values: impl Iterator<Item = f64>) -> f64 {
    let mut values: Vec<f64> = values.collect();
    values.sort_by(f64::total_cmp);
    values[(values.len() - 1) / 2].midpoint(values[values.len() / 2])
}

/// The standard library's `wait` drops the resource usage.
fn wait_with_usage(process: u32) -> Result<(i32, libc::rusage)> {
    let (mut status, mut usage) = (0, MaybeUninit::uninit());
    // SAFETY: the process is our own child, and `usage` is read only after `wait4` has filled it.
    unsafe {
        let waited = libc::wait4(process.try_into()?, &mut status, 0, usage.as_mut_ptr());
        ensure!(waited > 0, io::Error::last_os_error());
        Ok((status, usage.assume_init()))
    }
}
