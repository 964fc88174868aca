//! Runs the command that the user gives as the fault. It is no action: it sees the whole checkout,
//! and the caller's environment.

use std::ffi::OsString;
use std::time::Duration;
use std::{env, fs};

use super::lab::{Lab, Step};
use super::search::Outcome;
use super::signature::Signature;
use crate::base::ids::StageId;
use crate::base::quote::quote;
use crate::build::stage::Stage;
use crate::config::manifest::Variables;
use crate::exec::host_shell::HostShell;

pub fn run(lab: &Lab, script: &str, stage: &Stage, limit: Option<Duration>) -> Step<Outcome> {
    let builder = lab.builder;
    let text = |text: OsString| text.into_string().ok();
    let callers = env::vars_os().filter_map(|(name, value)| text(name).zip(text(value)));
    let shell = HostShell {
        project: builder.project.clone(),
        fixed: callers.collect(),
        cancel: builder.options.cancel.clone(),
    };
    let paths = [
        ("prev", stage.folder.clone()),
        ("compiler", stage.folder.join(&stage.compiler)),
    ];
    let variables = paths.map(|(name, path)| (name.to_owned(), path.to_string_lossy().into()));
    let mut variables = Variables::from(variables);
    let interpreter = builder
        .host_variables(&StageId::Number(2))?
        .remove_entry("interpreter");
    variables.extend(interpreter);
    let log = lab.folder.join("command.log");
    let line = format!(
        "timeout --foreground -s KILL {} bash --norc -euo pipefail -c {} >{} 2>&1 || echo -n $?",
        limit.unwrap_or_default().as_secs(),
        quote(script),
        quote(&log.to_string_lossy()),
    );
    let [code, _] = shell.run(&line, &variables)?;
    if code.is_empty() {
        return Ok(Outcome::Passes);
    }
    let printed = fs::read(log).unwrap_or_default();
    let [code, printed] = [&code, &printed].map(|bytes| String::from_utf8_lossy(bytes));
    Ok(Outcome::Fails(Signature::of_command(&code, &printed)))
}
