//! Stopping a run from another thread or a signal handler.

use std::io::{self, Read};
use std::sync::Arc;
use std::sync::atomic::{AtomicBool, Ordering};

use crate::base::error::{Error, Result};

/// A switch that stops a run and kills its processes. Clones share one state.
#[derive(Debug, Clone, Default)]
pub struct Cancel(pub(crate) Arc<AtomicBool>);

impl Cancel {
    /// Asks the run to stop. It then ends with [`ErrorKind::Interrupted`](crate::ErrorKind).
    pub fn cancel(&self) {
        self.0.store(true, Ordering::SeqCst);
    }

    /// Whether the run was asked to stop.
    pub fn is_cancelled(&self) -> bool {
        self.0.load(Ordering::SeqCst)
    }

    /// Fails if the run was asked to stop.
    pub fn check(&self) -> Result<()> {
        if self.is_cancelled() {
            Err(Error::interrupted())
        } else {
            Ok(())
        }
    }

    /// `inner`, which fails once the run is asked to stop, so that no large file holds that up.
    pub(crate) fn reader(&self, inner: impl Read) -> impl Read {
        Stoppable(self, inner)
    }
}

struct Stoppable<'a, R>(&'a Cancel, R);

impl<R: Read> Read for Stoppable<'_, R> {
    fn read(&mut self, buffer: &mut [u8]) -> io::Result<usize> {
        self.0.check().map_err(io::Error::other)?;
        self.1.read(buffer)
    }
}
