//! The values of a manifest's variables in one stage.

use std::collections::BTreeMap;
use std::env;

use globset::Glob;

use super::{Manifest, Override, Text};
use crate::base::error::{Error, Result};
use crate::base::ids::StageId;
use crate::base::pattern::relative_path;
use crate::config::settings::Settings;

pub(crate) type Variables = BTreeMap<String, String>;

/// What decides which overrides hold.
#[derive(Clone, Copy)]
pub(crate) struct Scope<'a> {
    pub stage: &'a StageId,
    pub settings: &'a Settings,
}

impl Manifest {
    /// Each source beats those before it: defaults, overrides in order, the environment, the user's settings.
    /// `printed` holds the defaults that come from commands.
    pub(crate) fn variables_in(&self, scope: Scope, printed: &Variables) -> Result<Variables> {
        let mut values = Variables::new();
        for (name, variable) in &self.variables {
            values.insert(name.get_ref().clone(), variable.default.clone());
        }
        values.extend(printed.clone());
        for (name, value) in self.overrides_in(scope).flat_map(|entry| &entry.variables) {
            values.insert(name.get_ref().clone(), value.get_ref().clone());
        }
        for name in &self.pass {
            let value = callers_value(name.get_ref()).map_err(self.blame(name))?;
            values.extend(value.map(|value| (name.get_ref().clone(), value)));
        }
        for (name, variable) in &self.variables {
            let Some(source) = &variable.env else {
                continue;
            };
            if let Some(value) = callers_value(source)
                .map_err(self.blame(name))?
                .filter(|value| !value.is_empty())
            {
                self.check_value(name.get_ref(), &value)
                    .map_err(self.blame(name))?;
                values.insert(name.get_ref().clone(), value);
            }
        }
        values.extend(scope.settings.variables.clone());
        values.insert(
            "target".to_owned(),
            scope.stage.target().unwrap_or_default().to_owned(),
        );
        Ok(values)
    }

    /// The compiler's path under `$out`.
    pub(crate) fn compiler_in(&self, scope: Scope) -> Result<String> {
        let overridden = self
            .overrides_in(scope)
            .filter_map(|entry| entry.compiler.as_ref())
            .last();
        relative_path(overridden.unwrap_or(&self.compiler).get_ref())
    }

    fn overrides_in(&self, scope: Scope) -> impl Iterator<Item = &Override> {
        self.overrides
            .iter()
            .map(|entry| entry.get_ref())
            .filter(move |entry| entry.holds_in(scope))
    }

    /// Refuses a profile or a variable that the manifest does not offer.
    pub fn check_settings(&self, settings: &Settings) -> Result<()> {
        if let Some(profile) = &settings.profile
            && !self.profiles().contains(&profile.as_str())
        {
            return Err(
                Error::usage(format!("the manifest has no profile `{profile}`"))
                    .help("an [[override]] with a `profile` key declares one")
                    .suggest(profile, self.profiles()),
            );
        }
        settings
            .variables
            .iter()
            .try_for_each(|(name, value)| self.check_value(name, value))
    }

    pub(crate) fn check_value(&self, name: &str, value: &str) -> Result<()> {
        let Some(variable) = self.variables.get(name) else {
            return Err(
                Error::usage(format!("the manifest has no variable `{name}`"))
                    .help("declare it under [variables]")
                    .suggest(
                        name,
                        self.variables.keys().map(|name| name.get_ref().as_str()),
                    ),
            );
        };
        if !variable.choices.is_empty() && !variable.choices.iter().any(|choice| choice == value) {
            return Err(
                Error::usage(format!("the variable `{name}` cannot be `{value}`"))
                    .help(format!("use one of: {}", variable.choices.join(", "))),
            );
        }
        Ok(())
    }
}

fn callers_value(name: &str) -> Result<Option<String>> {
    let value = env::var_os(name)
        .map(|value| value.into_string())
        .transpose();
    value.map_err(|_| Error::usage(format!("the environment variable {name} is not UTF-8")))
}

impl Override {
    fn holds_in(&self, scope: Scope) -> bool {
        let matches_target = |glob: &Text| match (Glob::new(glob.get_ref()), scope.stage.target()) {
            (Ok(glob), Some(target)) => glob.compile_matcher().is_match(target),
            _ => false,
        };
        self.stage
            .as_ref()
            .is_none_or(|number| *scope.stage == StageId::Number(*number.get_ref()))
            && self.target.as_ref().is_none_or(matches_target)
            && self
                .profile
                .as_ref()
                .is_none_or(|name| Some(name.get_ref()) == scope.settings.profile.as_ref())
    }
}

/// Replaces `$name` and `${name}` in a path or a glob, and `$$` with `$`. Scripts never pass here.
pub(crate) fn expand(
    text: &str,
    mut value_of: impl FnMut(&str) -> Option<String>,
) -> Result<String> {
    let mut expanded = String::new();
    let mut rest = text;
    while let Some((before, after)) = rest.split_once('$') {
        expanded.push_str(before);
        let (name, after) = match after
            .strip_prefix('{')
            .and_then(|inner| inner.split_once('}'))
        {
            Some(braced) => braced,
            None => after.split_at(
                after
                    .find(|letter| !is_name_letter(letter))
                    .unwrap_or(after.len()),
            ),
        };
        if name.is_empty() {
            expanded.push('$');
            rest = after.strip_prefix('$').unwrap_or(after);
            continue;
        }
        expanded += &value_of(name).ok_or_else(|| {
            Error::usage(format!("`${name}` has no value in `{text}`"))
                .help("declare it under [variables], or write `$$` for a dollar sign")
        })?;
        rest = after;
    }
    Ok(expanded + rest)
}

pub(crate) fn mentions(text: &str, variable: &str) -> bool {
    let mut is_mentioned = false;
    _ = expand(text, |name| {
        is_mentioned |= name == variable;
        Some(String::new())
    });
    is_mentioned
}

pub(super) fn is_name_letter(letter: char) -> bool {
    letter.is_ascii_alphanumeric() || letter == '_'
}
