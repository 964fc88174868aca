//! What the caller of one run chose.

use std::num::NonZeroUsize;
use std::path::PathBuf;
use std::thread;

use super::settings::Settings;
use crate::base::cancel::Cancel;
use crate::base::event::{Observer, Reporter};

/// How a [`Session`](crate::Session) runs.
#[derive(Clone, Default)]
#[non_exhaustive]
pub struct Options {
    /// The user's choices; [`Settings::load`] reads the saved ones.
    pub settings: Settings,
    /// Runs every action and reads every file, whatever is remembered of them.
    pub no_cache: bool,
    /// Runs actions without watching them. Their results then have a caveat.
    pub no_watch: bool,
    /// How many more times a verdict and `repro` rebuild unchanged, to catch output that rarely varies.
    pub repeat: usize,
    /// What the servers that the settings name may be used for.
    pub remote: RemoteUse,
    /// Releases and installs nothing whose proof has a caveat.
    pub strict: bool,
    /// The program that `$seed` names: an absolute path, or a name on `PATH`.
    pub seed: Option<PathBuf>,
    /// A folder or an archive whose files replace stage 0.
    pub stage0: Option<PathBuf>,
    /// Tells the observer how each stage was made, which takes reading all its traces.
    pub derivations: bool,
    /// Stops the run.
    pub cancel: Cancel,
    /// Receives the run's events.
    pub observer: Option<Observer>,
}

/// What a session may take from a remote cache or executor. Whoever controls those can forge a result.
#[derive(Debug, Clone, Copy, Default, PartialEq, Eq)]
#[non_exhaustive]
pub enum RemoteUse {
    /// Nothing. [`Session::verify`](crate::Session::verify) and
    /// [`Session::repro`](crate::Session::repro) need this if the settings name a server.
    Off,
    /// Results for anything but a release.
    #[default]
    Proofs,
    /// Results for a release too.
    Releases,
}

impl Options {
    /// Its clock starts now.
    pub(crate) fn reporter(&self) -> Reporter {
        Reporter::new(self.observer.clone())
    }

    /// Whether the user has named another start than the manifest's seed.
    pub(crate) fn replaces_seed(&self) -> bool {
        self.seed.is_some() || self.stage0.is_some()
    }

    pub(crate) fn jobs(&self) -> usize {
        let jobs = self
            .settings
            .jobs
            .or_else(|| thread::available_parallelism().ok());
        jobs.map_or(1, NonZeroUsize::get)
    }
}
