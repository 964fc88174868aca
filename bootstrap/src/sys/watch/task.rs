//! What `/proc` says of a thread that waits in a watched call.

use std::fs::{self, File};
use std::io::{self, Read};
use std::os::unix::fs::MetadataExt;
use std::path::PathBuf;

/// A thread, by its id. That of a process's first thread is the process's.
#[derive(Clone, Copy, PartialEq, Eq, Hash)]
pub struct Task(pub u32);

/// An open file that outlasts an `exec`.
pub struct Descriptor {
    pub number: u32,
    /// A path, or a name such as `pipe:[4711]`.
    pub target: PathBuf,
    pub reads: bool,
    pub writes: bool,
}

impl Task {
    /// Its process, and that one's parent.
    pub fn family(self) -> Option<(Task, Task)> {
        let status = self.start_of("status")?;
        let field = |name| {
            status
                .lines()
                .find_map(|line| line.strip_prefix(name))?
                .trim()
                .parse()
                .ok()
        };
        Some((Task(field("Tgid:")?), Task(field("PPid:")?)))
    }

    /// Ids are used again, and this tells the holders of one apart.
    pub fn start_time(self) -> Option<u64> {
        let stat = self.start_of("stat")?;
        // The name, which may hold anything, ends the second field. This is the 22nd.
        stat.rsplit_once(") ")?.1.split(' ').nth(19)?.parse().ok()
    }

    /// What `/proc/self` means to it.
    pub fn folder(self) -> PathBuf {
        format!("/proc/{}", self.0).into()
    }

    pub fn working_folder(self) -> io::Result<PathBuf> {
        fs::read_link(format!("/proc/{}/cwd", self.0))
    }

    pub(super) fn target_of(self, descriptor: i32) -> io::Result<PathBuf> {
        fs::read_link(format!("/proc/{}/fd/{descriptor}", self.0))
    }

    pub fn inherited_descriptors(self) -> Vec<Descriptor> {
        let descriptor = |found: fs::DirEntry| {
            let number: u32 = found.file_name().to_str()?.parse().ok()?;
            if number > 2 && self.closes_on_exec(number)? {
                return None;
            }
            // The link's own permissions say how the file was opened.
            let mode = found.metadata().ok()?.mode();
            let target = fs::read_link(found.path()).ok()?;
            Some(Descriptor {
                number,
                target,
                reads: mode & 0o400 != 0,
                writes: mode & 0o200 != 0,
            })
        };
        let found = fs::read_dir(format!("/proc/{}/fd", self.0))
            .into_iter()
            .flatten();
        found.flatten().filter_map(descriptor).collect()
    }

    fn closes_on_exec(self, descriptor: u32) -> Option<bool> {
        let info = self.start_of(&format!("fdinfo/{descriptor}"))?;
        let flags = info.lines().find_map(|line| line.strip_prefix("flags:"))?;
        Some(i32::from_str_radix(flags.trim(), 8).ok()? & libc::O_CLOEXEC != 0)
    }

    /// One read, where reading to the end would take three.
    fn start_of(self, name: &str) -> Option<String> {
        let mut bytes = [0; 512];
        let length = File::open(format!("/proc/{}/{name}", self.0))
            .ok()?
            .read(&mut bytes)
            .ok()?;
        Some(String::from_utf8_lossy(&bytes[..length]).into_owned())
    }
}
