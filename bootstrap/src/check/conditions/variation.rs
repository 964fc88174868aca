//! Turns a choice of conditions into [`Environment`], and checks that each really changes here.

use std::cell::RefCell;
use std::collections::BTreeSet;
use std::num::NonZeroUsize;
use std::path::PathBuf;
use std::process::{Command, Stdio};
use std::sync::OnceLock;
use std::thread;

use super::Condition::{
    self, Aslr, Cpus, FileOrder, Home, Hostname, Locale, Path, Random, Time, Timezone, Umask, User,
};
use super::clock::{self, Clock, Moments};
use super::file_order::{in_memory, lists_by_creation};
use super::locale;
use super::wrappers::{OTHER_HOSTNAME, OTHER_USER, OWN_HOSTNAME, namespaces, own_ids};
use crate::base::digest::Digest;
use crate::base::error::Result;
use crate::base::files;
use crate::build::Builder;
use crate::build::stage::Finished;
use crate::check::patience::patience;
use crate::config::search_path::search_path;
use crate::exec::environment::{self, Environment};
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
    /// At which of a series of times a pinned clock stands.
    pub moment: usize,
    /// Its means is used, but told to change nothing.
    pub control: Option<Condition>,
}

impl<'a> Setting<'a> {
    /// The same pins, and nothing varied.
    pub fn held(self) -> Setting<'a> {
        Setting {
            pinned: self.pinned,
            ..Setting::default()
        }
    }
}

pub struct Variations {
    base: Environment,
    /// Ours alone, and removed at the end. Without it, trials run where the bootstrap does.
    scratch: Option<PathBuf>,
    clock: Option<Clock>,
    moments: Moments,
    given_up: RefCell<BTreeSet<Condition>>,
    locale: OnceLock<Option<Vec<(&'static str, String)>>>,
}

impl Variations {
    /// For pinning conditions, in the session's own build root.
    pub fn in_place(builder: &Builder) -> Variations {
        Variations {
            base: builder.environment.clone(),
            scratch: None,
            clock: Clock::start(),
            moments: Moments::from_now(),
            given_up: RefCell::default(),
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
        let shift = if varied(Time) { clock::SHIFT } else { 0 };
        if pinned(Time) {
            result.written_time =
                environment::Time::StoppedAt(self.moments.get(setting.moment) + shift);
        } else if varied(Time) {
            result.written_time = environment::Time::MovedBy(shift);
        }
        result.sorts_written = self.scratch.is_some() && !self.is_given_up(FileOrder);

        // Whether the condition's means is used, and whether it then changes anything.
        let means = |condition| match setting.control == Some(condition) {
            true => Some(false),
            false => self.needs_means(condition, setting).then_some(true),
        };
        if let (Some(clock), Some(_)) = (&self.clock, means(Time)) {
            clock.set(result.written_time, &mut result.overrides);
        }
        let hostname = |is_other| {
            if is_other {
                OTHER_HOSTNAME
            } else {
                OWN_HOSTNAME
            }
        };
        let ids = |is_other| {
            if is_other {
                [OTHER_USER.1; 2]
            } else {
                own_ids()
            }
        };
        result.wrapper.extend(namespaces(
            means(Hostname).map(hostname),
            means(User).map(ids),
        ));
        if means(Cpus).is_some() {
            let words = ["taskset", "-c", &first_processor()];
            result.wrapper.extend(words.map(String::from));
        }
        // Last, since entering a user namespace turns randomisation on again.
        if means(Aslr).is_some() {
            result.wrapper.extend(["setarch", "-R"].map(String::from));
        }
        result
    }

    /// The same, with a time limit for actions like `known`: a means may hang them.
    pub fn limited<'a>(
        &self,
        setting: Setting,
        known: impl IntoIterator<Item = &'a Finished>,
    ) -> Environment {
        // A varied build that is only slow is run again without a limit, so it needs no allowance.
        let slowdown = match setting.pinned.contains(&Cpus) {
            true => thread::available_parallelism().map_or(1, NonZeroUsize::get),
            false => 1,
        };
        Environment {
            time_limit: Some(patience(known, slowdown as u32)),
            ..self.environment(setting)
        }
    }

    fn needs_means(&self, condition: Condition, setting: Setting) -> bool {
        let (pinned, varied) = (
            setting.pinned.contains(&condition),
            setting.varied.contains(&condition),
        );
        let is_needed = match condition {
            Time => (pinned || varied) && self.clock.is_some(),
            Cpus | Aslr => pinned != varied,
            _ => varied,
        };
        is_needed && !self.is_given_up(condition)
    }

    /// The conditions that `setting` varies by a means that does more than that. `taskset` and
    /// `setarch` do nothing else, and a pin's means is in every run.
    pub fn controls(&self, setting: Setting) -> Vec<Condition> {
        let is_used = |condition: &Condition| {
            self.needs_means(*condition, setting) && !setting.pinned.contains(condition)
        };
        [Time, Hostname, User].into_iter().filter(is_used).collect()
    }

    /// Stops using the condition's means, which breaks the build. What needs none is still varied.
    pub fn give_up(&self, condition: Condition) {
        self.given_up.borrow_mut().insert(condition);
    }

    pub fn is_given_up(&self, condition: Condition) -> bool {
        self.given_up.borrow().contains(&condition)
    }

    fn vary(&self, condition: Condition, result: &mut Environment) {
        match condition {
            Path => result.build_root.set_file_name("elsewhere/and-deeper"),
            Home => result.home_root = self.scratch.as_ref().map(|path| path.join("another-home")),
            Time => result.mtime += clock::SHIFT,
            Timezone => set(result, [("TZ", OTHER_TIME_ZONE)]),
            Locale => set(result, self.locale().iter().cloned()),
            Umask => result.umask = OTHER_UMASK,
            FileOrder => result.reverse_order = true,
            User => set(result, [("USER", OTHER_USER.0), ("LOGNAME", OTHER_USER.0)]),
            Condition::Environment => {
                set(result, UNRELATED_VARIABLES);
                let path = format!("{}:/nonexistent", search_path().to_string_lossy());
                set(result, [("PATH", path)]);
            }
            Cpus | Aslr | Hostname | Random => {}
        }
    }

    fn locale(&self) -> &[(&'static str, String)] {
        let find = || locale::other(&self.scratch.as_ref()?.join("locales"));
        self.locale.get_or_init(find).as_deref().unwrap_or_default()
    }

    /// How the condition is varied, or why it cannot be. A probe must see the change.
    pub fn check(&self, condition: Condition) -> Result<String, &'static str> {
        if self.is_given_up(condition) {
            return Err(match condition {
                Time => "the build does not work the same under libfaketime",
                Hostname | User => "the build does not work the same in a user namespace",
                FileOrder => "the build fails when the files that it writes are put in order",
                _ => "the build fails when it is pinned",
            });
        }
        let probed = |script, how: &str, why_not| {
            self.changes(condition, script)
                .then(|| how.to_owned())
                .ok_or(why_not)
        };
        let no_namespace = "`unshare` is missing, or may not create a user namespace";
        match condition {
            Path => Ok("another, longer build folder".to_owned()),
            Home => Ok("another HOME".to_owned()),
            Umask => Ok(format!("umask {OTHER_UMASK:03o}")),
            Condition::Environment => Ok("unrelated variables, and a longer PATH".to_owned()),
            Random => Ok("an unchanged rebuild".to_owned()),
            Time => probed(
                "printf '%(%Y)T' -1",
                "the clock and the files' times, 400 days later",
                "the clock cannot be moved: install libfaketime",
            ),
            Timezone => probed("printf '%(%H%M)T' 0", "UTC-11:37", "TZ has no effect"),
            Locale => probed(
                "[[ a < B ]] && echo dictionary || echo bytes",
                self.locale().first().map_or("", |(_, name)| name),
                "only the C locale is installed, and `localedef` made no other",
            ),
            Cpus => probed("nproc", "one processor", "there is only one processor, or no `taskset`"),
            Hostname => probed("uname -n", OTHER_HOSTNAME, no_namespace),
            User => probed("id -u", "another name, user id and group id", no_namespace),
            Aslr => self.controls_addresses().then(|| "on and off".to_owned()).ok_or(
                "address randomisation is off already, or `setarch -R` is missing or not allowed",
            ),
            FileOrder => {
                let works = self.scratch.as_deref().is_some_and(lists_by_creation);
                works.then(|| "folders listed by name, up and down".to_owned()).ok_or(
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
        let fixed = stack(&[Aslr]);
        fixed.is_some() && fixed == stack(&[Aslr]) && stack(&[]) != stack(&[])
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
