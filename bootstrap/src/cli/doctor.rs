//! `bootlace doctor`

use super::context::{Context, Outcome};
use crate::{Check, Diagnosis, Result};

pub(super) fn run(context: &Context) -> Result<Outcome> {
    let project = context
        .project()
        .and_then(|project| Ok((context.options(&project)?, project)));
    let diagnosis = crate::doctor(project.map(|(options, project)| (project, options)));
    context.cancel.check()?;
    let code = if diagnosis.ready { 0 } else { 2 };
    Ok(Outcome {
        code,
        ..Outcome::new(diagnosis.ready, render(&diagnosis), &diagnosis)
    })
}

fn render(diagnosis: &Diagnosis) -> String {
    let mut text: String = diagnosis.checks.iter().map(line).collect();
    text += &format!("\nhost: {}\n", diagnosis.host);
    for (name, value) in diagnosis
        .variables
        .iter()
        .filter(|(_, value)| !value.is_empty())
    {
        text += &format!("{name} = {value}\n");
    }
    text + if diagnosis.ready {
        "\nready to bootstrap\n"
    } else {
        "\nnot ready to bootstrap: see MISSING above\n"
    }
}

fn line(check: &Check) -> String {
    let state = match (check.found, check.required) {
        (true, _) => "found",
        (false, true) => "MISSING",
        (false, false) => "absent",
    };
    let help = check
        .help
        .as_ref()
        .map_or(String::new(), |help| format!("         help: {help}\n"));
    format!("{state:8} {}: {}\n{help}", check.name, check.detail)
}
