//! What is delivered of a stage: its chosen files, and what else it takes to run them.

use std::fs;
use std::path::Path;

use super::package::{setup_globs, stage_files};
use crate::base::error::{Error, IoContext, Result};
use crate::base::files;
use crate::base::pattern::{PatternSet, split_exclusion};
use crate::base::quote::quote;
use crate::base::scan;
use crate::base::tree::{Entry, Tree};
use crate::build::Builder;
use crate::build::interpreter::Interpreter;
use crate::build::stage::Stage;

const FOLDER: &str = "delivered";

/// `stage` with the files that are delivered, and with the one that users run as its compiler.
pub(super) fn runnable(builder: &Builder, stage: &Stage) -> Result<Stage> {
    let mut delivered = stage.clone();
    delivered.files = stage_files(builder, stage)?;
    let interpreter = builder.tools.interpreter(&stage.id)?;
    let from_setup = setup_files(builder, stage, interpreter.as_ref())?;
    if interpreter.is_none() && from_setup.is_empty() {
        return Ok(delivered);
    }
    for (path, entry) in from_setup.iter() {
        if delivered.files.get(path) != Some(entry)
            && delivered.files.obstacle(path, entry).is_some()
        {
            return Err(
                Error::usage(format!("`{path}` would come from both $setup and $out"))
                    .help("rename one, or leave one out of `files` under [dist]"),
            );
        }
    }
    delivered.files.extend(from_setup.iter());
    delivered.folder = builder
        .project
        .state_folder()
        .join(FOLDER)
        .join(stage.id.folder_name());
    builder.store_files(&stage.files, &stage.folder)?;
    builder.write_tree(&delivered.files, &delivered.folder)?;
    if let Some(interpreter) = interpreter {
        add_launcher(builder, &mut delivered, &interpreter)?;
    }
    Ok(delivered)
}

/// Those that `files` names; if it names none, all of them when the interpreter is one.
fn setup_files(
    builder: &Builder,
    stage: &Stage,
    interpreter: Option<&Interpreter>,
) -> Result<Tree> {
    let manifest = &builder.project.manifest;
    let Some(setup) = builder.setup()? else {
        return Ok(Tree::default());
    };
    let program = interpreter.and_then(Interpreter::in_setup);
    let globs = setup_globs(builder, stage)?;
    let mut chosen = PatternSet::default();
    for text in &globs {
        let mut alone = PatternSet::default();
        alone
            .add(split_exclusion(text.get_ref()).1)
            .map_err(manifest.blame(text))?;
        if !setup.files.iter().any(|(path, _)| alone.covers(path)) {
            let error = Error::usage("this matches nothing in $setup").help(format!(
                "check it against the files in {}",
                setup.folder.display()
            ));
            return Err(manifest.blame(text)(error));
        }
        chosen.add(text.get_ref())?;
    }
    if program.is_some() && globs.iter().all(|text| split_exclusion(text.get_ref()).0) {
        chosen.add(".")?;
    }
    let mut taken = Tree::default();
    let is_taken = |path: &str| chosen.covers(path) || program == Some(path);
    taken.extend(setup.files.iter().filter(|(path, _)| is_taken(path)));
    taken.add_link_targets(&setup.files);
    if !taken.is_empty() && stage.id.target().is_some() {
        return Err(Error::usage(format!(
            "{} would get files of $setup, which is built for this machine",
            stage.id
        ))
        .help("build them for `$target` in [[stage]], or release for this machine alone"));
    }
    builder.store_files(&taken, &setup.folder)?;
    Ok(taken)
}

/// The launcher finds the rest by where it lies, so the whole can be moved, and it can be linked to.
fn add_launcher(builder: &Builder, delivered: &mut Stage, interpreter: &Interpreter) -> Result<()> {
    let below_root = |path: &str| format!("\"$root\"/{}", quote(path));
    let program = match (interpreter.in_setup(), interpreter.program.as_str()) {
        (Some(path), _) => below_root(path),
        (None, name) if !name.contains('/') || Path::new(name).is_absolute() => quote(name),
        (None, name) => {
            return Err(Error::usage(format!(
                "the interpreter {name} lies in this checkout, so what is delivered would not run"
            ))
            .help("build or copy it in [[setup]], and name it as \"$setup/NAME\""));
        }
    };
    let words: Vec<String> = [program]
        .into_iter()
        .chain(interpreter.arguments.iter().map(|word| quote(word)))
        .chain([below_root(&delivered.compiler)])
        .collect();
    let script = format!(
        "#!/bin/sh\nroot=$(dirname \"$(dirname \"$(readlink -f \"$0\")\")\")\nexec {} \"$@\"\n",
        words.join(" ")
    );
    let name = builder.command_name(delivered);
    // Under the interpreter's name, it would find itself on `PATH`.
    let is_free = |path: &String| {
        path.strip_prefix("bin/") != Some(&interpreter.program)
            && delivered
                .files
                .obstacle(path, &Entry::Link(String::new()))
                .is_none()
    };
    let Some(path) = [format!("bin/{name}"), format!("bin/run-{name}")]
        .into_iter()
        .find(is_free)
    else {
        return Err(
            Error::usage(format!("there is no room for the launcher bin/{name}"))
                .help("rename what the stage leaves there"),
        );
    };
    let file = delivered.folder.join(&path);
    files::write_program(&file, &script)?;
    let metadata = fs::metadata(&file).cannot("read", &file)?;
    delivered.files.insert(
        path.clone(),
        scan::entry(&file, &metadata, &*builder.hashes)?,
    );
    delivered.compiler = path;
    Ok(())
}
