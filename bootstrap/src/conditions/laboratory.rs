//! Turns a choice of conditions into [`Surroundings`], and checks that each really changes here.

use std::fs;
use std::path::{Path, PathBuf};
use std::process::{Command, Stdio};
use std::sync::OnceLock;

use rustix::process::{getegid, geteuid};

use super::clock::{self, Clock};
use super::{Condition, locale};
use crate::digest::Digest;
use crate::error::Result;
use crate::session::Session;
use crate::stage::Stage;
use crate::surroundings::Surroundings;
use crate::tools::search_path;
use crate::tree::Entry;
use crate::{diff, files};

/// Behind UTC by an odd amount, so that the fixed epoch falls in another year.
const OTHER_TIME_ZONE: &str = "XXX+11:37";
const OTHER_UMASK: u32 = 0o077;
const OTHER_HOSTNAME: &str = "another-host";
const OTHER_USER: (&str, u32) = ("another-user", 61234);

/// No build reads this by name: if it matters, so does any change to the environment.
const PLACEBO: (&str, &str) = (
    "BOOTLACE_PLACEBO",
    "a value that means nothing to any build",
);

/// Variables that differ between machines, and that no build has a reason to obey.
const UNRELATED_VARIABLES: [(&str, &str); 7] = [
    PLACEBO,
    ("BUILD_NUMBER", "4711"),
    ("CI", "true"),
    ("COLUMNS", "97"),
    ("DISPLAY", ":47"),
    ("EDITOR", "ed"),
    ("TERM", "vt100"),
];

/// A file system in memory lists files by when they were created; most others go by a hash.
const MEMORY_FOLDER: &str = "/dev/shm";
const LEAST_FREE_MEMORY: u64 = 2 << 30;

/// How one trial departs from the fixed surroundings.
#[derive(Clone, Copy, Default)]
pub struct Setting<'a> {
    /// Held still: the clock stopped, address randomisation off, one processor.
    pub pinned: &'a [Condition],
    /// Changed from what it would otherwise be, pinned or not.
    pub varied: &'a [Condition],
    pub placebo: bool,
}

pub struct Laboratory {
    base: Surroundings,
    /// Ours alone, and removed at the end. Without it, trials run where the bootstrap does.
    scratch: Option<PathBuf>,
    clock: Option<Clock>,
    locale: OnceLock<Option<Vec<(&'static str, String)>>>,
}

impl Laboratory {
    /// For pinning conditions, in the session's own build root.
    pub fn in_place(session: &Session) -> Laboratory {
        Laboratory {
            base: session.surroundings().clone(),
            scratch: None,
            clock: Clock::start(),
            locale: OnceLock::new(),
        }
    }

    /// For varying every condition, under a build root of its own.
    pub fn apart(session: &Session) -> Result<Laboratory> {
        let mut laboratory = Laboratory::in_place(session);
        laboratory.base.prepare_build_root()?;
        let project = Digest::of(session.project().root.as_os_str().as_encoded_bytes());
        let name = format!("repro-{}", project.short());
        let mut scratch = laboratory.base.build_root.join(&name);
        if session.options().settings.build_root.is_none() && !lists_by_creation(&scratch) {
            files::remove(&scratch)?;
            scratch = in_memory(&name).unwrap_or(scratch);
        }
        files::remove(&scratch)?;
        laboratory.base.build_root = scratch.join("build");
        laboratory.base.home_root = Some(scratch.join("home"));
        laboratory.scratch = Some(scratch);
        Ok(laboratory)
    }

    pub fn surroundings(&self, setting: Setting) -> Surroundings {
        let mut result = self.base.clone();
        for &condition in setting.varied {
            self.vary(condition, &mut result);
        }
        if setting.placebo {
            set(&mut result, [PLACEBO]);
        }
        let pinned = |condition| setting.pinned.contains(&condition);
        let varied = |condition| setting.varied.contains(&condition);
        if let Some(clock) = &self.clock {
            clock.set(
                pinned(Condition::Time),
                varied(Condition::Time),
                &mut result.environment,
            );
        }
        result.wrapper.extend(namespaces(
            varied(Condition::Hostname),
            varied(Condition::User),
        ));
        if pinned(Condition::Cpus) != varied(Condition::Cpus) {
            result
                .wrapper
                .extend(["taskset", "-c", &first_processor()].map(String::from));
        }
        // Last, since entering a user namespace turns randomisation on again.
        if pinned(Condition::Aslr) != varied(Condition::Aslr) {
            result.wrapper.extend(["setarch", "-R"].map(String::from));
        }
        result
    }

    fn vary(&self, condition: Condition, result: &mut Surroundings) {
        match condition {
            Condition::Path => result.build_root.set_file_name("elsewhere/and-deeper"),
            Condition::Home => {
                result.home_root = self.scratch.as_ref().map(|path| path.join("another-home"))
            }
            Condition::Time => result.mtime += clock::SHIFT,
            Condition::Timezone => set(result, [("TZ", OTHER_TIME_ZONE)]),
            Condition::Locale => set(result, self.locale().iter().cloned()),
            Condition::Umask => result.umask = OTHER_UMASK,
            Condition::FileOrder => result.reverse_order = true,
            Condition::User => set(result, [("USER", OTHER_USER.0), ("LOGNAME", OTHER_USER.0)]),
            Condition::Environment => {
                set(result, UNRELATED_VARIABLES);
                let path = format!("{}:/nonexistent", search_path().to_string_lossy());
                set(result, [("PATH", path)]);
            }
            Condition::Cpus | Condition::Aslr | Condition::Hostname | Condition::Random => {}
        }
    }

    fn locale(&self) -> &[(&'static str, String)] {
        let find = || locale::other(&self.scratch.as_ref()?.join("locales"));
        self.locale.get_or_init(find).as_deref().unwrap_or_default()
    }

    /// How the condition is varied, or why it cannot be. A probe must see the change.
    pub fn check(&self, condition: Condition) -> Result<String, &'static str> {
        let probed = |script, how: &str, why_not| {
            self.changes(condition, script)
                .then(|| how.to_owned())
                .ok_or(why_not)
        };
        let no_namespace = "`unshare` is missing, or may not create a user namespace";
        match condition {
            Condition::Path => Ok("another, longer build folder".to_owned()),
            Condition::Home => Ok("another HOME".to_owned()),
            Condition::Umask => Ok(format!("umask {OTHER_UMASK:03o}")),
            Condition::Environment => Ok("unrelated variables, and a longer PATH".to_owned()),
            Condition::Random => Ok("an unchanged rebuild".to_owned()),
            Condition::Time => probed(
                "printf '%(%Y)T' -1",
                "the clock and the sources' times, 400 days later",
                "the clock cannot be moved: install libfaketime",
            ),
            Condition::Timezone => probed("printf '%(%H%M)T' 0", "UTC-11:37", "TZ has no effect"),
            Condition::Locale => probed(
                "[[ a < B ]] && echo dictionary || echo bytes",
                self.locale().first().map_or("", |(_, name)| name),
                "only the C locale is installed, and `localedef` made no other",
            ),
            Condition::Cpus => probed("nproc", "one processor", "there is only one processor, or no `taskset`"),
            Condition::Hostname => probed("uname -n", OTHER_HOSTNAME, no_namespace),
            Condition::User => probed("id -u", "another name, user id and group id", no_namespace),
            Condition::Aslr => self.controls_addresses().then(|| "on and off".to_owned()).ok_or(
                "address randomisation is off already, or `setarch -R` is missing or not allowed",
            ),
            Condition::FileOrder => {
                let works = self.scratch.as_deref().is_some_and(lists_by_creation);
                works.then(|| "inputs listed in reverse".to_owned()).ok_or(
                    "the build root lists files in an order of its own: put `--build-root` on a tmpfs",
                )
            }
        }
    }

    fn changes(&self, condition: Condition, script: &str) -> bool {
        let (plain, varied) = (self.probe(&[], script), self.probe(&[condition], script));
        plain.is_some() && varied.is_some() && plain != varied
    }

    fn controls_addresses(&self) -> bool {
        let stack = |varied: &[Condition]| self.probe(varied, "grep -F '[stack]' /proc/self/maps");
        let fixed = stack(&[Condition::Aslr]);
        fixed.is_some() && fixed == stack(&[Condition::Aslr]) && stack(&[]) != stack(&[])
    }

    fn probe(&self, varied: &[Condition], script: &str) -> Option<Vec<u8>> {
        let surroundings = self.surroundings(Setting {
            varied,
            ..Setting::default()
        });
        let mut words = surroundings
            .wrapper
            .iter()
            .map(String::as_str)
            .chain(["bash", "--norc", "-c", script]);
        let mut command = Command::new(words.next()?);
        command
            .args(words)
            .env_clear()
            .env("PATH", search_path())
            .envs(&surroundings.environment);
        let output = command.stdin(Stdio::null()).output().ok()?;
        output.status.success().then_some(output.stdout)
    }
}

impl Drop for Laboratory {
    fn drop(&mut self) {
        // What stays is removed by the next run.
        _ = self.scratch.as_deref().map(files::remove);
    }
}

/// A program of these stages, or a tool of theirs, whose clock libfaketime cannot reach.
pub fn static_program(stages: &[Stage]) -> Option<String> {
    let is_static = |path: &Path| diff::is_static_program(path).unwrap_or(false);
    stages.iter().rev().find_map(|stage| {
        let programs = stage.files.iter().filter(|(_, entry)| {
            matches!(
                entry,
                Entry::File {
                    executable: true,
                    ..
                }
            )
        });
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

fn set<V: Into<String>>(
    surroundings: &mut Surroundings,
    variables: impl IntoIterator<Item = (&'static str, V)>,
) {
    let variables = variables
        .into_iter()
        .map(|(name, value)| (name.to_owned(), value.into()));
    surroundings.environment.extend(variables);
}

/// Only root may set a host name, so that is done in one user namespace and left in a second.
fn namespaces(other_hostname: bool, other_user: bool) -> Vec<String> {
    let mut words = Vec::new();
    if other_hostname {
        let script = format!("hostname {OTHER_HOSTNAME} && exec \"$@\"");
        words.extend(
            [
                "unshare",
                "--map-root-user",
                "--uts",
                "sh",
                "-c",
                &script,
                "sh",
            ]
            .map(String::from),
        );
    }
    let (user, group) = match (other_hostname, other_user) {
        (_, true) => (OTHER_USER.1, OTHER_USER.1),
        (true, false) => (geteuid().as_raw(), getegid().as_raw()),
        (false, false) => return words,
    };
    words.extend([
        "unshare".to_owned(),
        format!("--map-user={user}"),
        format!("--map-group={group}"),
    ]);
    words
}

fn first_processor() -> String {
    let status = fs::read_to_string("/proc/self/status").unwrap_or_default();
    let allowed = status
        .lines()
        .find_map(|line| line.strip_prefix("Cpus_allowed_list:"));
    allowed
        .unwrap_or("0")
        .trim()
        .chars()
        .take_while(char::is_ascii_digit)
        .collect()
}

/// Whether creating files in the reverse order lists them in the reverse order.
fn lists_by_creation(folder: &Path) -> bool {
    let listing = |names: [&str; 4]| {
        fs::create_dir_all(folder).ok()?;
        let probe = tempfile::tempdir_in(folder).ok()?;
        names
            .iter()
            .try_for_each(|name| fs::write(probe.path().join(name), ""))
            .ok()?;
        let entries = fs::read_dir(&probe).ok()?.flatten();
        Some(entries.map(|entry| entry.file_name()).collect::<Vec<_>>())
    };
    let backward = listing(["d", "c", "b", "a"]).map(|names| names.into_iter().rev().collect());
    backward.is_some() && backward == listing(["a", "b", "c", "d"])
}

/// A folder in memory, if there is room and programs may run there.
fn in_memory(name: &str) -> Option<PathBuf> {
    let space = rustix::fs::statvfs(MEMORY_FOLDER).ok()?;
    let runs_programs = !space.f_flag.contains(rustix::fs::StatVfsMountFlags::NOEXEC);
    let root = Path::new(MEMORY_FOLDER).join(format!("bootlace-{}", geteuid().as_raw()));
    let is_usable = runs_programs
        && space.f_bavail.saturating_mul(space.f_frsize) >= LEAST_FREE_MEMORY
        && Surroundings::fixed(Some(root.clone()))
            .prepare_build_root()
            .is_ok();
    is_usable.then(|| root.join(name))
}
