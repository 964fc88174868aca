//! Finds out whether an action needs `$compiler`, where no trace can tell.
//!
//! The action is started once more with a tripwire in the compiler's place, and stopped when that goes
//! off. What it writes is thrown away, so no result is ever made with anything but the real compiler.

use std::fs;
use std::io;
use std::path::Path;

use super::folder::ActionFolder;
use super::{KeptInputs, Run};
use crate::base::error::{IoContext, Result};
use crate::base::quote::quote;
use crate::exec::Job;
use crate::exec::log::Log;
use crate::exec::process::Ending;
use crate::sys::process::{hold_spawns, spawn};

impl Run<'_> {
    pub fn probe(&self) -> Result<bool> {
        let folder = ActionFolder::claim(self)?;
        let Some(compiler) = self.compiler_in(folder.path()) else {
            return Ok(false);
        };
        self.materialize(folder.path(), &KeptInputs::default())?;
        let tripped = folder.path().join("tripped");
        write_tripwire(&compiler, &tripped).cannot("write", &compiler)?;
        let job = Job {
            is_abandoned: &|| tripped.exists(),
            ..self.job
        };
        let run = Run { job, ..*self };
        let ending = run.supervise(&folder, spawn, &mut Log::new(folder.path().join("log"))?)?;
        self.executor.cancel.check()?;
        // An interpreter of another language fails on the tripwire, and does not set it off.
        Ok(tripped.exists() || matches!(ending, Ending::Exited(status) if !status.success()))
    }
}

fn write_tripwire(program: &Path, tripped: &Path) -> io::Result<()> {
    let _no_spawns = hold_spawns();
    fs::write(
        program,
        format!(
            "#!/bin/sh\n: > {}\nexit 1\n",
            quote(&tripped.to_string_lossy())
        ),
    )
}
