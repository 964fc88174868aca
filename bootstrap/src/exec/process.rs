//! Runs a command to its end, and leaves none of its processes behind.

use std::fs::File;
use std::io::{self, PipeReader, Read};
use std::os::unix::process::CommandExt;
use std::path::PathBuf;
use std::process::{Child, Command, ExitStatus, Stdio};
use std::thread;
use std::time::{Duration, Instant};

use super::log::Log;
use super::reaper::Reaper;
use crate::base::error::{IoContext, Result};
use crate::sys::process::{has_exited, is_readable, kill_group, kill_marked};

/// How often a silent command is checked on.
const PATIENCE: Duration = Duration::from_millis(25);

#[derive(Clone, Copy)]
pub(super) enum Ending {
    Exited(ExitStatus),
    TimedOut,
    Stopped,
}

pub(super) struct Supervisor<'a> {
    pub reaper: Option<&'a Reaper>,
    pub should_stop: &'a dyn Fn() -> bool,
    pub timeout: Duration,
    /// See [`kill_marked`].
    pub mark: Option<&'a str>,
}

impl Supervisor<'_> {
    /// What the command prints goes to `log`, except for its standard output if `stdout` is given.
    pub fn run(
        &self,
        mut command: Command,
        spawn: impl FnOnce(&mut Command) -> io::Result<Child>,
        stdout: Option<File>,
        log: &mut Log,
    ) -> Result<Ending> {
        let program = PathBuf::from(command.get_program());
        let (reader, writer) = io::pipe().cannot("run", &program)?;
        command.stderr(writer.try_clone().cannot("run", &program)?);
        command.stdout(stdout.map_or(Stdio::from(writer), Stdio::from));
        let mut child = spawn(command.process_group(0)).cannot("run", &program)?;
        drop(command);
        let group = child.id();
        self.reaper.inspect(|reaper| reaper.adopt(group));

        let mut output = Output {
            pipe: Some(reader),
            log,
        };
        let cut_short = self.wait(&child, &mut output);
        // The shell is not reaped yet, so its number cannot have passed to another group.
        kill_group(&child);
        self.reaper.inspect(|reaper| reaper.release(group));
        let drained = output.drain();
        if output.pipe.is_some() || !matches!(cut_short, Ok(None)) {
            self.mark.inspect(|mark| kill_marked(mark));
        }
        let status = child.wait().cannot("run", &program)?;
        drained?;
        Ok(cut_short?.unwrap_or(Ending::Exited(status)))
    }

    /// Waits for the shell to exit, or else says why it must be killed.
    fn wait(&self, shell: &Child, output: &mut Output) -> Result<Option<Ending>> {
        let started = Instant::now();
        let mut pause = Duration::from_micros(20);
        loop {
            if output.pipe.is_some() {
                output.copy(PATIENCE)?;
            } else {
                // The end of the output nearly always comes just before the exit.
                thread::sleep(pause);
                pause = PATIENCE.min(pause * 2);
            }
            if has_exited(shell) {
                return Ok(None);
            } else if (self.should_stop)() {
                return Ok(Some(Ending::Stopped));
            } else if started.elapsed() > self.timeout {
                return Ok(Some(Ending::TimedOut));
            }
        }
    }
}

/// A command's output on its way to the log. The pipe is gone once every writer has closed it.
struct Output<'a> {
    pipe: Option<PipeReader>,
    log: &'a mut Log,
}

impl Output<'_> {
    /// Copies one piece, if one comes within `patience`.
    fn copy(&mut self, patience: Duration) -> Result<bool> {
        let Some(pipe) = &mut self.pipe else {
            return Ok(false);
        };
        if !is_readable(&*pipe, patience) {
            return Ok(false);
        }
        let mut buffer = [0; 32 * 1024];
        match pipe.read(&mut buffer).cannot("write", self.log.path())? {
            0 => self.pipe = None,
            count => self.log.write(&buffer[..count])?,
        }
        Ok(true)
    }

    /// Copies what is left in the pipe, but does not follow a writer that has escaped us.
    fn drain(&mut self) -> Result<()> {
        for _ in 0..64 {
            if !self.copy(Duration::ZERO)? {
                break;
            }
        }
        self.log.finish()
    }
}
