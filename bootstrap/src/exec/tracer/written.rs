//! Gives the files that a step writes a chosen time, and a chosen order in their folders.
//!
//! Each is set while the process that is about to look waits, so it works for static programs too.
//! A file that cannot be set stays as it is, and its step sees what it would have seen anyway.

use std::collections::HashSet;
use std::ffi::OsString;
use std::fs::{self, File};
use std::io;
use std::os::unix::fs::MetadataExt;
use std::path::{Path, PathBuf};
use std::time::SystemTime;

use super::paths::Found;
use crate::exec::environment::{Environment, Time};
use crate::sys::files::{lists_newest_first, set_link_time};
use crate::sys::watch::Task;

pub struct Written {
    /// The action's.
    folder: PathBuf,
    time: Time,
    started: u64,
    order: Option<Order>,
    /// Folders that a task may be about to list. Once it has begun, they must hold still.
    opened: HashSet<(Task, PathBuf)>,
}

#[derive(Clone, Copy)]
struct Order {
    /// Of the names, as they are created.
    is_descending: bool,
    lists_newest_first: bool,
}

impl Written {
    pub fn new(folder: &Path, environment: &Environment) -> Written {
        let direction = environment
            .sorts_written
            .then(|| lists_newest_first(folder));
        Written {
            folder: folder.to_owned(),
            time: environment.written_time,
            started: now(),
            order: direction.flatten().map(|lists_newest_first| Order {
                is_descending: environment.reverse_order,
                lists_newest_first,
            }),
            opened: HashSet::new(),
        }
    }

    /// Whether it has to hear of every call.
    pub fn is_active(&self) -> bool {
        !matches!(self.time, Time::Real) || self.order.is_some()
    }

    /// For every path that a call names. A time that the step chose itself is left alone.
    pub fn set_time(&self, Found { path, metadata }: &Found) {
        let Some(own) = metadata.as_ref().map(|file| file.mtime().cast_unsigned()) else {
            return;
        };
        let time = match self.time {
            Time::Real => return,
            Time::StoppedAt(time) => time,
            Time::MovedBy(seconds) => own.saturating_add(seconds),
        };
        // Files get their times from a coarser clock.
        if (self.started - 1..=now()).contains(&own) && path.starts_with(&self.folder) {
            _ = set_link_time(path, time);
        }
    }

    /// `opendir` is seen as a probe.
    pub fn probe(&mut self, task: Task, found: &Found) {
        if self.order.is_some() && found.is_folder() {
            self.opened.insert((task, found.path.clone()));
        }
    }

    pub fn list(&mut self, task: Task, found: &Found) {
        if self.opened.remove(&(task, found.path.clone())) {
            self.open(found);
        }
    }

    /// `tar` opens a folder as it does a file, and fails if the folder changes after that.
    pub fn open(&self, found: &Found) {
        let is_ours = found.is_folder() && found.path.starts_with(&self.folder);
        if let Some(order) = self.order.filter(|_| is_ours) {
            _ = sort(&found.path, order);
        }
    }
}

/// An entry that is renamed counts as the newest.
fn sort(folder: &Path, order: Order) -> io::Result<()> {
    let entries = fs::read_dir(folder)?.map(|entry| Ok(entry?.file_name()));
    let mut created: Vec<OsString> = entries.collect::<io::Result<_>>()?;
    if order.lists_newest_first {
        created.reverse();
    }
    let mut wanted = created.clone();
    wanted.sort();
    if order.is_descending {
        wanted.reverse();
    }
    // Those that are in order among themselves already can stay.
    let mut present = created.iter();
    let mut moved = wanted
        .iter()
        .skip_while(|name| present.any(|other| other == *name))
        .peekable();
    if moved.peek().is_none() {
        return Ok(());
    }
    let modified = fs::metadata(folder)?.modified()?;
    let aside = folder.join(".bootlace-aside");
    for path in moved.map(|name| folder.join(name)) {
        fs::rename(&path, &aside)?;
        fs::rename(&aside, &path)?;
    }
    File::open(folder)?.set_modified(modified)
}

fn now() -> u64 {
    let since_1970 = SystemTime::UNIX_EPOCH.elapsed();
    since_1970.unwrap_or_default().as_secs()
}
