//! Shows the command at which two runs of an action part.

use super::findings::Findings;
use crate::Origin;
use crate::base::text::one_line;

/// `--json` has the whole of a command.
const LONGEST: usize = 200;

pub(super) fn add_to(findings: &mut Findings, origin: Option<&Origin>) {
    let Some(origin) = origin else { return };
    let command = origin.command.as_deref().unwrap_or("the step's script");
    let mut lines = vec![clip(command)];
    let labelled = |label: &str, command: &String| format!("  {label} {}", clip(command));
    lines.extend(
        origin
            .started_by
            .iter()
            .map(|parent| labelled("started by", parent)),
    );
    lines.extend(
        origin
            .along_with
            .iter()
            .map(|other| labelled("along with", other)),
    );
    lines.push(match &origin.other_argument {
        Some([first, second]) => format!(
            "got `{}` in one run and `{}` in the other, and wrote another {}",
            clip(first),
            clip(second),
            origin.file
        ),
        None => format!(
            "got the same files in both runs, and wrote another {}",
            origin.file
        ),
    });
    if !origin.read.is_empty() {
        lines.push(format!("it read {}", origin.read.join(", ")));
    }
    let text = lines.iter().map(|line| one_line(line) + "\n").collect();
    findings.add_detail(
        &format!("the first command that differs ({})", origin.action),
        text,
    );
    findings.add_evidence("what it wrote", origin.evidence.as_ref());
}

fn clip(command: &str) -> String {
    match command.len() > LONGEST {
        true => command[..command.floor_char_boundary(LONGEST)].to_owned() + " ...",
        false => command.to_owned(),
    }
}
