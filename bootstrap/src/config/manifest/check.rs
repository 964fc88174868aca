//! The faults of a manifest that show before anything runs.

use std::collections::HashSet;

use globset::Glob;
use toml::Spanned;

use super::variables::is_name_letter;
use super::{Manifest, Override, Step, Text, Variable};
use crate::base::error::{Error, Result};
use crate::base::pattern::relative_path;
use crate::config::compare::Comparison;

/// The variables that the engine sets itself.
pub(super) const RESERVED: [&str; 10] = [
    "out", "prev", "compiler", "input", "stem", "target", "seed", "HOME", "TMPDIR", "PATH",
];

pub(super) fn check(manifest: &Manifest) -> Result<()> {
    check_compiler(manifest, &manifest.compiler)?;
    Comparison::new(manifest)?.check_covers(&relative_path(manifest.compiler.get_ref())?)?;
    check_timeout(manifest, &manifest.timeout)?;
    check_settling(manifest)?;
    for name in manifest.variables.keys().chain(&manifest.pass) {
        check_variable_name(name.get_ref()).map_err(manifest.blame(name))?;
    }
    let has_default = |(_, variable): &(_, &Variable)| variable.command.is_none();
    for (name, variable) in manifest.variables.iter().filter(has_default) {
        manifest
            .check_value(name.get_ref(), &variable.default)
            .map_err(manifest.blame(name))?;
    }
    for accept in &manifest.accept {
        _ = accept.matcher(manifest)?;
    }
    for convert in &manifest.convert {
        _ = convert.matcher(manifest)?;
    }
    for entry in &manifest.overrides {
        check_override(manifest, entry.get_ref()).map_err(manifest.blame(entry))?;
    }
    if let Some(seed) = &manifest.origin {
        seed.get_ref()
            .check(manifest)
            .map_err(manifest.blame(seed))?;
    }
    for entry in &manifest.normalisers {
        entry
            .get_ref()
            .check(manifest)
            .map_err(manifest.blame(entry))?;
    }
    check_has_steps(manifest).map_err(|error| error.at(manifest.document.place(0)))?;
    [
        &manifest.setup,
        &manifest.stage0,
        &manifest.stage,
        &manifest.test,
    ]
    .into_iter()
    .try_for_each(|steps| check_steps(manifest, steps))
}

fn check_has_steps(manifest: &Manifest) -> Result<()> {
    if manifest.stage.is_empty() {
        return Err(Error::usage("`stage` has no steps").help("add a [[stage]] with `run`"));
    }
    if manifest.stage0.is_empty() && manifest.origin.is_none() {
        return Err(
            Error::usage("there is no `seed`, and `stage0` has no steps").help(
                "name the compiler to start from with `seed`, or add a [[stage0]] that builds it",
            ),
        );
    }
    Ok(())
}

fn check_compiler(manifest: &Manifest, path: &Text) -> Result<()> {
    match relative_path(path.get_ref()) {
        Ok(path) if !path.is_empty() && !path.starts_with("$out") => Ok(()),
        _ => Err(manifest.blame(path)(
            Error::usage(format!("`{}` is not a path below `$out`", path.get_ref()))
                .help("for a compiler at $out/bin/cc, write compiler = \"bin/cc\""),
        )),
    }
}

fn check_settling(manifest: &Manifest) -> Result<()> {
    match &manifest.settles_at {
        Some(stage) if !matches!(stage.get_ref(), 1 | 2) => Err(manifest.blame(stage)(
            Error::usage("a compiler must settle at stage 1 or 2")
                .help("write 1 if stage 0 is built from this same source; otherwise leave it out"),
        )),
        _ => Ok(()),
    }
}

fn check_timeout(manifest: &Manifest, timeout: &Option<Spanned<u64>>) -> Result<()> {
    match timeout {
        Some(seconds) if *seconds.get_ref() == 0 => Err(manifest.blame(seconds)(
            Error::usage("a time-out of 0 lets nothing run")
                .help("give the seconds that an action may take"),
        )),
        _ => Ok(()),
    }
}

fn check_variable_name(name: &str) -> Result<()> {
    if RESERVED.contains(&name) {
        return Err(
            Error::usage(format!("`{name}` is set by bootlace")).help("choose another name")
        );
    }
    if !name.chars().all(is_name_letter)
        || name
            .chars()
            .next()
            .is_none_or(|first| first.is_ascii_digit())
    {
        return Err(
            Error::usage(format!("`{name}` cannot be the name of a variable"))
                .help("use letters, digits and `_`, and start with a letter"),
        );
    }
    Ok(())
}

fn check_override(manifest: &Manifest, entry: &Override) -> Result<()> {
    if entry.stage.is_none() && entry.target.is_none() && entry.profile.is_none() {
        return Err(Error::usage("this override has no condition")
            .help("add `stage`, `target` or `profile`"));
    }
    if let Some(stage) = entry.stage.as_ref().filter(|stage| *stage.get_ref() > 1) {
        let error = Error::usage("only stages 0 and 1 can have values of their own")
            .help("the later stages are compared, so they must be built alike: make this value the default");
        return Err(manifest.blame(stage)(error));
    }
    if let Some(target) = &entry.target {
        if entry.stage.is_some() {
            return Err(
                Error::usage("this override never holds: a numbered stage has no target")
                    .help("remove `stage` or `target`"),
            );
        }
        Glob::new(target.get_ref())
            .map_err(|error| manifest.blame(target)(Error::usage(error.to_string())))?;
    }
    if let Some(compiler) = &entry.compiler {
        if entry.target.is_none() {
            let error =
                Error::usage("only a cross build can name another compiler").help("add `target`");
            return Err(manifest.blame(compiler)(error));
        }
        check_compiler(manifest, compiler)?;
    }
    entry.variables.iter().try_for_each(|(name, value)| {
        manifest
            .check_value(name.get_ref(), value.get_ref())
            .map_err(manifest.blame(name))
    })
}

fn check_steps(manifest: &Manifest, steps: &[Spanned<Step>]) -> Result<()> {
    let mut names = HashSet::new();
    for (index, step) in steps.iter().enumerate() {
        let name = step.get_ref().name_at(index);
        if !names.insert(name.clone()) {
            let error =
                Error::usage(format!("two steps are named `{name}`")).help("rename one of them");
            return Err(manifest
                .blame(step.get_ref().name.as_ref().unwrap_or(&step.get_ref().run))(
                error,
            ));
        }
        check_timeout(manifest, &step.get_ref().timeout)?;
    }
    Ok(())
}
