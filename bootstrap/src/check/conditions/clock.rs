//! Moves and stops the clock of dynamically linked programs, through libfaketime.

use std::collections::BTreeMap;
use std::io::{BufRead, BufReader};
use std::os::unix::process::CommandExt;
use std::path::{Path, PathBuf};
use std::process::{Child, Command, Stdio};
use std::time::{Duration, SystemTime};
use std::{env, thread};

use crate::build::stage::Stage;
use crate::diff;
use crate::exec::environment::Time;

/// 400 days, 5 hours, 7 minutes and 11 seconds, so that every field of a date changes.
pub const SHIFT: u64 = 34_578_431;

/// A day, an hour, a minute and a second.
const STEP: u64 = 90_061;

const LIBRARY_VARIABLE: &str = "BOOTLACE_FAKETIME";

pub struct Clock {
    library: PathBuf,
    /// The first process under libfaketime creates shared memory, and leaves it behind if it is
    /// killed or calls `exec`; a later process with the same id then fails. So one process of ours
    /// owns it for all the actions, and ends when its input closes.
    owner: Child,
    shared_memory: String,
}

impl Clock {
    pub fn start() -> Option<Clock> {
        let library = find_library()?;
        let mut owner = Command::new("bash")
            .args(["--norc", "-c", "echo \"$FAKETIME_SHARED\"; read -r"])
            .env_clear()
            .envs(env::var_os("PATH").map(|path| ("PATH", path)))
            .env("LD_PRELOAD", &library)
            .env("FAKETIME", "+0")
            .stdin(Stdio::piped())
            .stdout(Stdio::piped())
            .stderr(Stdio::null())
            .process_group(0)
            .spawn()
            .ok()?;
        let said = owner
            .stdout
            .take()
            .and_then(|output| BufReader::new(output).lines().next());
        Some(Clock {
            library,
            owner,
            shared_memory: said.and_then(Result::ok).unwrap_or_default(),
        })
    }

    /// With the real time, the library is loaded all the same.
    pub fn set(&self, time: Time, environment: &mut BTreeMap<String, String>) {
        let time = match time {
            Time::StoppedAt(time) => time.to_string(),
            Time::MovedBy(seconds) => format!("+{seconds}"),
            Time::Real => "+0".to_owned(),
        };
        let variables = [
            ("LD_PRELOAD", self.library.to_string_lossy().into_owned()),
            ("FAKETIME", time),
            // A date would be read in the time zone, which is varied too.
            ("FAKETIME_FMT", "%s".to_owned()),
            ("FAKETIME_DONT_FAKE_MONOTONIC", "1".to_owned()),
            ("NO_FAKE_STAT", "1".to_owned()),
            ("FAKETIME_SHARED", self.shared_memory.clone()),
        ];
        let set = variables.into_iter().filter(|(_, value)| !value.is_empty());
        environment.extend(set.map(|(name, value)| (name.to_owned(), value)));
    }
}

impl Drop for Clock {
    fn drop(&mut self) {
        // Waiting closes its input first.
        _ = self.owner.wait();
    }
}

pub(crate) fn find_library() -> Option<PathBuf> {
    if let Some(chosen) = env::var_os(LIBRARY_VARIABLE) {
        return std::fs::canonicalize(chosen).ok();
    }
    let multiarch = format!("/usr/lib/{}-linux-gnu", env::consts::ARCH);
    let folders = [
        multiarch.as_str(),
        "/usr/lib64",
        "/usr/lib",
        "/usr/local/lib",
    ];
    let candidates =
        folders.map(|folder| PathBuf::from(folder).join("faketime/libfaketimeMT.so.1"));
    candidates.into_iter().find(|library| library.is_file())
}

fn now() -> Duration {
    SystemTime::UNIX_EPOCH.elapsed().unwrap_or_default()
}

/// The times at which to stop the clock. They are ahead of the real one, so that `make` meets no
/// file from the future.
pub struct Moments(u64);

impl Moments {
    pub fn from_now() -> Moments {
        Moments(now().as_secs() + STEP)
    }

    pub fn get(&self, index: usize) -> u64 {
        self.0 + index as u64 * STEP
    }
}

/// Two quick builds in the same second would agree even if they record the time.
pub fn wait_for_next_second() {
    // `time()` reads a coarser clock, which lags by up to a scheduler tick.
    let lag = Duration::from_millis(20);
    thread::sleep(Duration::from_secs(1) + lag - Duration::from_nanos(now().subsec_nanos().into()));
}

/// A program of these stages, or a tool of theirs, whose clock libfaketime cannot reach.
pub fn static_program(stages: &[Stage]) -> Option<String> {
    let is_static = |path: &Path| diff::is_static_program(path).unwrap_or(false);
    stages.iter().rev().find_map(|stage| {
        let programs = stage
            .files
            .iter()
            .filter(|(_, entry)| entry.is_executable());
        let built = programs
            .map(|(path, _)| path)
            .find(|path| is_static(&stage.folder.join(path)));
        let tool = || {
            stage
                .tools
                .iter()
                .find(|tool| tool.paths.iter().any(|path| is_static(path)))
        };
        built.or_else(|| tool().map(|tool| &tool.name)).cloned()
    })
}
