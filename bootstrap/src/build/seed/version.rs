//! Checks the seed's version first, since one that is too old fails late and obscurely.

use semver::Version;

use super::STAGE_0;
use crate::base::error::{Error, Result};
use crate::build::Builder;

impl Builder {
    /// The seed's version, if the manifest asks for one.
    pub(in crate::build) fn check_seed_version(&self) -> Result<Option<Version>> {
        let manifest = &self.project.manifest;
        let Some(seed) = &manifest.origin else {
            return Ok(None);
        };
        match self.seed_version().map_err(manifest.blame(seed)) {
            // Another seed may well be another compiler, whose numbers mean something else.
            Err(error) if self.options.seed.is_some() && self.options.cancel.check().is_ok() => {
                self.reporter
                    .note(format!("{}; it is tried all the same", error.message));
                Ok(None)
            }
            other => other,
        }
    }

    fn seed_version(&self) -> Result<Option<Version>> {
        let Some(seed) = self.project.manifest.seed_origin() else {
            return Ok(None);
        };
        let Some(wanted) = seed.versions()? else {
            return Ok(None);
        };
        let variables = self.host_variables(&STAGE_0)?;
        let program = &variables["seed"];
        let usual = match self.interpreter(&STAGE_0)? {
            Some(words) => format!(r#"{} "$seed" --version"#, words.command_line()),
            None => r#""$seed" --version"#.to_owned(),
        };
        let script = seed.version_command.as_ref().unwrap_or(&usual);
        let unknown = |what: String| {
            Error::usage(format!(
                "the version of the seed {program} is unknown: `{script}` {what}"
            ))
            .help("give the seed a `version-command` that prints it")
        };
        let printed = self
            .tools
            .shell
            .attempt(script, &variables)?
            .map_err(|failure| unknown(failure.problem))?;
        let found = first_version(&String::from_utf8_lossy(&printed.concat()))
            .ok_or_else(|| unknown("printed no version".to_owned()))?;
        if !wanted.matches(&found) {
            return Err(Error::usage(format!(
                "the seed {program} is version {found}, and this source needs {wanted}"
            ))
            .help("install such a version, or name one with --stage0"));
        }
        Ok(Some(found))
    }
}

/// The first number with a dot, since names hold digits too; failing that, the first number.
fn first_version(text: &str) -> Option<Version> {
    let words = text.split(|letter: char| !letter.is_ascii_digit() && letter != '.');
    let numbers = words.map(|word| {
        let parts = word.trim_matches('.').split('.');
        parts
            .map_while(|part| part.parse().ok())
            .collect::<Vec<u64>>()
    });
    let parts = numbers
        .filter(|parts| !parts.is_empty())
        .min_by_key(|parts| parts.len() == 1)?;
    let part = |index: usize| parts.get(index).copied().unwrap_or(0);
    Some(Version::new(part(0), part(1), part(2)))
}

#[test]
fn versions_are_found_as_compilers_print_them() {
    for (printed, version) in [
        ("go version go1.19.8 linux/amd64", "1.19.8"),
        (
            "x86_64-linux-gnu-gcc-12 (Debian 12.2.0-14) 12.2.0",
            "12.2.0",
        ),
        ("Nim Compiler Version 1.6.10 [Linux: amd64]", "1.6.10"),
        ("This is release 4.", "4.0.0"),
        ("SBCL 2.2.9.debian", "2.2.9"),
    ] {
        assert_eq!(first_version(printed).unwrap().to_string(), version);
    }
    assert_eq!(first_version("usage: cc FILE..."), None);
}
