//! Progress on standard error: a bar on a terminal, and plain lines anywhere else.

use std::io::{self, IsTerminal, Write};
use std::sync::Mutex;
use std::time::Duration;

use indicatif::{ProgressBar, ProgressStyle};

use crate::Event;
use crate::base::text::one_line;

const BAR: &str = "{prefix:.bold} [{bar:24}] {pos}/{len} {elapsed:>3} {wide_msg}";

pub(super) struct Progress {
    explain: bool,
    is_terminal: bool,
    /// There is one only while a step has actions to run.
    bar: Mutex<Option<ProgressBar>>,
}

impl Progress {
    pub fn new(explain: bool) -> Progress {
        Progress {
            explain,
            is_terminal: io::stderr().is_terminal(),
            bar: Mutex::default(),
        }
    }

    pub fn observe(&self, event: &Event) {
        match event {
            Event::StepStarted {
                stage,
                step,
                actions,
                cached,
            } if cached < actions => {
                self.start_step(format!("{stage}: {step}"), *actions, *cached);
            }
            Event::ActionStarted {
                action, reasons, ..
            } => {
                self.with_bar(|bar| {
                    bar.set_message(one_line(action.input.as_deref().unwrap_or_default()))
                });
                if self.explain {
                    let reasons: Vec<String> = reasons.iter().map(ToString::to_string).collect();
                    self.line(&format!("{action} runs because {}", reasons.join("; ")));
                }
            }
            Event::ActionFinished { .. } => self.with_bar(|bar| bar.inc(1)),
            Event::StageFinished(_) | Event::TrialStarted { .. } => self.finish(),
            Event::TrialFinished {
                number,
                description,
                shows_fault,
                ..
            } => {
                let outcome = match shows_fault {
                    Some(true) => "fails",
                    Some(false) => "passes",
                    None => "does not build",
                };
                self.line(&format!("trial {number}: {description}: {outcome}"));
            }
            Event::Note { message } | Event::Waiting { message, .. } => {
                self.line(&format!("note: {message}"))
            }
            _ => {}
        }
    }

    pub fn finish(&self) {
        if let Some(bar) = self.bar.lock().unwrap().take() {
            bar.finish_and_clear();
        }
    }

    fn start_step(&self, name: String, actions: usize, cached: usize) {
        self.finish();
        if !self.is_terminal {
            return match actions {
                1 => self.line(&name),
                _ => self.line(&format!(
                    "{name} ({} of {actions} actions)",
                    actions - cached
                )),
            };
        }
        let style = ProgressStyle::with_template(BAR)
            .expect("the template is valid")
            .progress_chars("=> ");
        let bar = ProgressBar::new(actions as u64)
            .with_style(style)
            .with_prefix(one_line(&name))
            .with_position(cached as u64);
        bar.enable_steady_tick(Duration::from_millis(250));
        *self.bar.lock().unwrap() = Some(bar);
    }

    fn with_bar(&self, change: impl FnOnce(&ProgressBar)) {
        self.bar.lock().unwrap().iter().next().map(change);
    }

    fn line(&self, text: &str) {
        // A reader that has gone away is no reason to stop the build.
        let write = || _ = io::stderr().write_all(format!("{}\n", one_line(text)).as_bytes());
        match &*self.bar.lock().unwrap() {
            Some(bar) => bar.suspend(write),
            None => write(),
        }
    }
}
