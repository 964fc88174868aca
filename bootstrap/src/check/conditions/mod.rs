//! The conditions that a build's output should not depend on, and the means to vary each one.

mod clock;
mod file_order;
mod locale;
mod variation;
mod wrappers;

use std::fmt;

use serde::Serialize;

pub(crate) use clock::{find_library as find_libfaketime, static_program, wait_for_next_second};
pub(crate) use variation::{Setting, Variations};

/// Something besides the sources and the tools that can reach a build's output.
#[derive(Debug, Clone, Copy, PartialEq, Eq, PartialOrd, Ord, Serialize)]
#[cfg_attr(feature = "cli", derive(clap::ValueEnum))]
#[serde(rename_all = "kebab-case")]
#[non_exhaustive]
pub enum Condition {
    /// The folder that the build runs in.
    Path,
    /// The clock, and the modification times of the sources.
    Time,
    /// The time zone.
    Timezone,
    /// The locale.
    Locale,
    /// The umask.
    Umask,
    /// The number of processors.
    Cpus,
    /// Address space layout randomisation.
    Aslr,
    /// The order in which a folder lists its files.
    FileOrder,
    /// Unrelated environment variables.
    Environment,
    /// The home folder.
    Home,
    /// The machine's name.
    Hostname,
    /// The user and the group.
    User,
    /// None that can be set: an unchanged rebuild already differs.
    #[cfg_attr(feature = "cli", value(skip))]
    Random,
}

impl Condition {
    /// All but [`Condition::Random`].
    pub fn variable() -> &'static [Condition] {
        use Condition::*;
        &[
            Path,
            Time,
            Timezone,
            Locale,
            Umask,
            Cpus,
            Aslr,
            FileOrder,
            Environment,
            Home,
            Hostname,
            User,
        ]
    }

    /// Where to look, in a build whose output depends on it.
    pub fn advice(self) -> &'static str {
        match self {
            Self::Path => {
                "record relative paths, or map the build folder away (-ffile-prefix-map=\"$PWD\"=. in C compilers)"
            }
            Self::Time => {
                "use $SOURCE_DATE_EPOCH in place of the clock and of files' modification times"
            }
            Self::Timezone => "format times in UTC",
            Self::Locale => "sort and format without the locale, or set LC_ALL=C in the step",
            Self::Umask => "give archived or recorded files a fixed mode",
            Self::Cpus => {
                "keep the number of threads, and the order in which they finish, out of the output"
            }
            Self::Aslr => {
                "look for a table that is hashed or sorted by address, and for uninitialised memory"
            }
            Self::FileOrder => "sort what `find`, readdir and unsorted globs return",
            Self::Environment => "keep the environment out of the output",
            Self::Home => "keep $HOME, and paths below it, out of the output",
            Self::Hostname => "keep the machine's name out of the output",
            Self::User => "keep the user's name and id out of the output, archives included",
            Self::Random => "look for temporary file names, process ids, random seeds and races",
        }
    }
}

impl fmt::Display for Condition {
    fn fmt(&self, formatter: &mut fmt::Formatter) -> fmt::Result {
        let name = serde_json::to_value(self).unwrap_or_default();
        formatter.pad(name.as_str().unwrap_or_default())
    }
}

/// The names, as in "path, time and user".
pub(crate) fn list(conditions: &[Condition]) -> String {
    let names: Vec<String> = conditions.iter().map(Condition::to_string).collect();
    match names.split_last() {
        Some((last, others @ [_, ..])) => format!("{} and {last}", others.join(", ")),
        _ => names.concat(),
    }
}
