//! Turns a choice of conditions into [`Environment`], and checks that each really changes here.

use std::path::PathBuf;
use std::process::{Command, Stdio};
use std::sync::OnceLock;

use super::clock::{self, Clock};
use super::file_order::{in_memory, lists_by_creation};
use super::wrappers::{OTHER_HOSTNAME, OTHER_USER, namespaces};
use super::{Condition, locale};
use crate::base::digest::Digest;
use crate::base::error::Result;
use crate::base::files;
use crate::build::Builder;
use crate::config::search_path::search_path;
use crate::exec::environment::Environment;
use crate::sys::host::first_processor;

/// Behind UTC by an odd amount, so that the fixed epoch falls in another year.
const OTHER_TIME_ZONE: &str = "XXX+11:37";
const OTHER_UMASK: u32 = 0o077;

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

/// How one trial departs from the fixed environment.
#[derive(Clone, Copy, Default)]
pub struct Setting<'a> {
    /// Held still: the clock stopped, address randomisation off, one processor.
    pub pinned: &'a [Condition],
    /// Changed from what it would otherwise be, pinned or not.
    pub varied: &'a [Condition],
    pub placebo: bool,
}

pub struct Variations {
    base: Environment,
    /// Ours alone, and removed at the end. Without it, trials run where the bootstrap does.
    scratch: Option<PathBuf>,
    clock: Option<Clock>,
    locale: OnceLock<Option<Vec<(&'static str, String)>>>,
}

impl Variations {
    /// For pinning conditions, in the session's own build root.
    pub fn in_place(builder: &Builder) -> Variations {
        Variations {
            base: builder.environment.clone(),
            scratch: None,
            clock: Clock::start(),
            locale: OnceLock::new(),
        }
    }

    /// For varying every condition, under a build root of its own.
    pub fn apart(builder: &Builder) -> Result<Variations> {
        let mut variations = Variations::in_place(builder);
        variations.base.prepare_build_root()?;
        let project = Digest::of(builder.project.root.as_os_str().as_encoded_bytes());
        let name = format!("repro-{}", project.short());
        let mut scratch = variations.base.build_root.join(&name);
        if builder.options.settings.build_root.is_none() && !lists_by_creation(&scratch) {
            files::remove(&scratch)?;
            scratch = in_memory(&name).unwrap_or(scratch);
        }
        files::remove(&scratch)?;
        variations.base.build_root = scratch.join("build");
        variations.base.home_root = Some(scratch.join("home"));
        variations.scratch = Some(scratch);
        Ok(variations)
    }

    pub fn environment(&self, setting: Setting) -> Environment {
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
                &mut result.overrides,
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

    fn vary(&self, condition: Condition, result: &mut Environment) {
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
                "the clock and the inputs' times, 400 days later; not the times of files that a step writes",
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
        let environment = self.environment(Setting {
            varied,
            ..Setting::default()
        });
        let mut words = environment
            .wrapper
            .iter()
            .map(String::as_str)
            .chain(["bash", "--norc", "-c", script]);
        let mut command = Command::new(words.next()?);
        command
            .args(words)
            .env_clear()
            .env("PATH", search_path())
            .envs(&environment.environment)
            .envs(&environment.overrides);
        let output = command.stdin(Stdio::null()).output().ok()?;
        output.status.success().then_some(output.stdout)
    }
}

impl Drop for Variations {
    fn drop(&mut self) {
        // What stays is removed by the next run.
        _ = self.scratch.as_deref().map(files::remove);
    }
}

fn set<V: Into<String>>(
    environment: &mut Environment,
    variables: impl IntoIterator<Item = (&'static str, V)>,
) {
    let variables = variables
        .into_iter()
        .map(|(name, value)| (name.to_owned(), value.into()));
    environment.overrides.extend(variables);
}
