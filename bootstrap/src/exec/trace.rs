//! What one action did: its processes, and the files that each ran, read and wrote.

use std::collections::BTreeMap;

use serde::{Deserialize, Serialize};

use crate::base::digest::Digest;

/// Processes and files name each other by their positions in these lists.
#[derive(Debug, Default, Serialize, Deserialize)]
pub struct Trace {
    /// In the order in which they started.
    pub processes: Vec<Process>,
    pub files: Vec<Version>,
    /// The last version of each path in `$out` that the action wrote.
    pub outputs: BTreeMap<String, usize>,
    /// Whether a process looked for `.git` among the sources, where there never is one.
    #[serde(default, skip_serializing_if = "is_false")]
    pub missed_git: bool,
}

/// One run of one program. A fork that runs no other program counts as the process that made it.
#[derive(Debug, Default, Serialize, Deserialize)]
pub struct Process {
    /// The process that started it, or that it replaced.
    pub parent: Option<usize>,
    /// Cut short if they are very long, and without the values of passed variables.
    pub arguments: Vec<String>,
    pub folder: String,
    /// Each once, in the order in which they first happened.
    pub uses: Vec<(Use, usize)>,
    /// Whether it did not exit with 0, and neither did a program that replaced it.
    #[serde(default, skip_serializing_if = "is_false")]
    pub has_failed: bool,
}

#[derive(Debug, Clone, Copy, PartialEq, Eq, Hash, Serialize, Deserialize)]
#[serde(rename_all = "kebab-case")]
pub enum Use {
    /// It is the program, or else its interpreter or loader, which come after it.
    Run,
    /// It read a file that its arguments name, or that is its standard input.
    Given,
    Read,
    Write,
    /// It opened the file to be a child's standard output, and may have written to it as well.
    RedirectTo,
    /// The same for standard input.
    RedirectFrom,
    /// It asked about a source, or a file of the action, without reading it, as `make` does.
    Probe,
}

/// What a file held from one opening for writing to the next; or a pipe.
#[derive(Debug, Default, Serialize, Deserialize)]
pub struct Version {
    /// Below the action's folder, as in `src/main.c` and `out/cc`, or else absolute. Empty for a pipe.
    pub path: String,
    /// Whether it was there before the action.
    #[serde(default, skip_serializing_if = "is_false")]
    pub is_input: bool,
    /// The version that was added to, renamed or linked to give this one.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub earlier: Option<usize>,
    /// Whether it is no text. Known for what was read in the action's folder, and for outputs.
    #[serde(default, skip_serializing_if = "is_false")]
    pub is_binary: bool,
    /// With `Environment::keeps_intermediates`, the name in the store of a file that was written.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub digest: Option<Digest>,
}

fn is_false(value: &bool) -> bool {
    !value
}

impl Version {
    pub fn is_pipe(&self) -> bool {
        self.path.is_empty()
    }

    pub fn is_outside(&self) -> bool {
        self.path.starts_with('/')
    }

    /// Whether it is one of the kernel's own files, which describe the machine and are never keyed.
    pub fn is_of_kernel(&self) -> bool {
        is_of_kernel(self.path.as_bytes())
    }
}

/// `/dev/shm` is a folder like any other.
pub fn is_of_kernel(path: &[u8]) -> bool {
    let is_below = |folder: &str| {
        let rest = path.strip_prefix(folder.as_bytes());
        rest.is_some_and(|rest| rest.first().is_none_or(|byte| *byte == b'/'))
    };
    is_below("/proc") || is_below("/sys") || (is_below("/dev") && !is_below("/dev/shm"))
}
