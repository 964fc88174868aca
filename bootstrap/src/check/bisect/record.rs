//! Keeps what one call writes. Its action is run up to that call, and stopped there.

use super::dispatcher::{FOLDER, Mix};
use super::fault::Case;
use super::lab::Step;
use crate::base::error::ErrorKind;
use crate::base::tree::{Entry, Tree};

/// A failed action leaves no outputs, so this shell reports success: when the action's own ends, or
/// when the dispatcher has made its record.
const RECORDER: &str = r#"trap 'exit 0' USR1; BOOTLACE_RECORDER=$$ "$@" <&0 & wait"#;

pub enum Record {
    /// `stdout`, `files/PATH` for a path in the action's folder, and `arguments/N` for a temporary
    /// file that an argument names.
    Outputs(Tree),
    /// The compiler itself fails, or does not end.
    Fails,
    /// The action did not make the call this time.
    Missed,
}

/// What `call` writes when the calls in `bad` go to the bad compiler.
pub fn of(case: &Case, call: usize, bad: &[usize]) -> Step<Record> {
    let (lab, made) = (case.lab, &case.calls[call]);
    let mut actions = case.actions.iter();
    let Some(finished) = actions.find(|finished| finished.action.id() == made.action) else {
        return Ok(Record::Missed);
    };
    let mut finished = finished.clone();
    let mix = Mix {
        recorded: Some(call),
        ..case.mix(bad)
    };
    case.dispatcher.equip(&mut finished.action, mix)?;
    let mut environment = lab.environment(case.limit)?;
    environment.wrapper = ["bash", "--norc", "-c", RECORDER, "recorder"]
        .map(String::from)
        .into();
    let written = match lab.builder.rerun(&finished, &environment) {
        Err(error) if error.kind == ErrorKind::Step => {
            return lab.time_limit(None).map(|_| Record::Fails);
        }
        other => other?.written,
    };
    let folder = format!("{FOLDER}/record/");
    let status = written.get(&format!("{folder}status"));
    match status.map(|entry| lab.read(entry)).transpose()? {
        None => return Ok(Record::Missed),
        Some(status) if status != b"0\n" => return Ok(Record::Fails),
        Some(_) => {}
    }
    let output = |(path, entry): (&String, &Entry)| {
        let path = path.strip_prefix(&folder)?;
        let is_output = path == "stdout" || (path.contains('/') && entry.digest().is_some());
        is_output.then(|| (path.to_owned(), entry.clone()))
    };
    let mut outputs: Vec<_> = written.iter().filter_map(output).collect();
    // Under `make -j`, other commands write at the same time.
    let is_named = |path: &str| {
        path.strip_prefix("files/")
            .is_none_or(|path| made.names(path))
    };
    if outputs
        .iter()
        .any(|(path, _)| path != "stdout" && is_named(path))
    {
        outputs.retain(|(path, _)| is_named(path));
    }
    Ok(Record::Outputs(outputs.into_iter().collect()))
}
