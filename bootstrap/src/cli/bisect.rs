//! `bootlace bisect`, and the bisecting that `bootstrap` does by itself.

use std::path::PathBuf;
use std::time::Duration;

use serde::Serialize;

use super::context::{Context, Outcome, Start};
use super::findings::{self, Findings};
use super::render;
use crate::check::bisect::HOW_TO_NAME;
use crate::config::manifest::mentions;
use crate::{BisectOptions, BisectVerdict, Bisection, Error, ErrorKind, Result, Session, StageId};

#[derive(clap::Args)]
pub(super) struct Arguments {
    /// A compiler that works, the folder of its stage, or a git revision [default: the last proven one, else stage 0, else HEAD]
    #[arg(long, value_name = "PATH")]
    good: Option<PathBuf>,
    /// The fault is that one of the manifest's [[test]] steps fails
    #[arg(long)]
    test: bool,
    /// The fault is that this script fails; it gets $compiler and $prev
    #[arg(long, value_name = "SCRIPT", conflicts_with = "test")]
    command: Option<String>,
    #[command(flatten)]
    start: Start,
}

/// The flag of `bootstrap`.
#[derive(clap::Args)]
pub(super) struct Budget {
    /// When a stage fails or the stages differ, bisect for up to this long; 0 for not at all
    #[arg(long, value_name = "SECONDS", default_value_t = 60)]
    bisect_time: u32,
}

#[derive(Serialize)]
struct Failed<'a> {
    error: &'a Error,
    bisect: &'a Bisection,
}

pub(super) fn run(context: &Context, arguments: Arguments) -> Result<Outcome> {
    let Arguments {
        good,
        test,
        command,
        start,
    } = arguments;
    let options = BisectOptions {
        good,
        test,
        command,
    };
    let session = context.session_from(&start, false)?;
    let bisection = session.bisect(&options)?;
    super::remote::note_share(&session);
    let code = match bisection.verdict {
        BisectVerdict::NoFault => 0,
        BisectVerdict::Miscompiled | BisectVerdict::CompilerFails => 1,
        _ => 2,
    };
    Ok(Outcome {
        code,
        ..findings_of(&bisection).into_outcome(code == 0, bisection)
    })
}

impl Budget {
    /// A fault in the diagnosis must not change how the bootstrap ends.
    pub fn diagnose(
        &self,
        session: &Session,
        failure: Option<&Error>,
    ) -> Result<Option<Bisection>> {
        match session.diagnose(failure, Duration::from_secs(self.bisect_time.into())) {
            Err(error) if error.kind != ErrorKind::Interrupted => {
                render::print_error(&Error {
                    message: format!("cannot bisect: {}", error.message),
                    ..error
                });
                Ok(None)
            }
            other => other,
        }
    }

    /// The outcome of a bootstrap that ended in `error`.
    pub fn after_failure(&self, session: &Session, mut error: Error) -> Result<Outcome> {
        let Some(failure) = &error.failure else {
            return Err(error);
        };
        let (bisection, help) = match failure.action.stage {
            StageId::Number(0) if mentions(&failure.command, "seed") => (None, OLD_SEED.to_owned()),
            StageId::Number(1) => (
                self.diagnose(session, Some(&error))?,
                format!("{OLD_SEED}. If stage 0 miscompiles them, {HOW_TO_NAME}"),
            ),
            StageId::Number(2..) => (self.diagnose(session, Some(&error))?, without_good()),
            _ => return Err(error),
        };
        let Some(bisection) = bisection else {
            error.help.get_or_insert(help);
            return Err(error);
        };
        render::print_error(&error);
        let report = Failed {
            error: &error,
            bisect: &bisection,
        };
        let outcome = findings_of(&bisection).into_outcome(false, report);
        Ok(Outcome {
            code: error.exit_code(),
            markdown: (outcome.markdown).map(|found| findings::failed_step(&error) + &found),
            ..outcome
        })
    }
}

const OLD_SEED: &str =
    "if the sources are right, the seed may be too old for them: name a newer one with --stage0";

fn without_good() -> String {
    format!("to find what was miscompiled, {HOW_TO_NAME}")
}

/// Tells of `bisect` when a `[[test]]` has failed.
pub(super) fn suggest_for_test(mut error: Error) -> Error {
    if error.kind == ErrorKind::Step {
        let help = "if the compiler was miscompiled, `bootlace bisect --test` finds where";
        error.help.get_or_insert(help.to_owned());
    }
    error
}

/// Adds what bisecting found to a verdict on stages that differ.
pub(super) fn add_to(findings: &mut Findings, bisection: Option<&Bisection>) {
    let Some(bisection) = bisection else {
        return findings.next_steps.push(without_good());
    };
    add_culprits(findings, bisection);
    findings
        .remarks
        .push(format!("bisect: {}", bisection.summary));
    findings.next_steps.extend(bisection.next_step.clone());
}

fn findings_of(bisection: &Bisection) -> Findings {
    let mut findings = Findings::new(&bisection.verdict, &bisection.summary);
    add_culprits(&mut findings, bisection);
    findings.next_steps.extend(bisection.next_step.clone());
    findings
}

fn add_culprits(findings: &mut Findings, bisection: &Bisection) {
    for culprit in &bisection.culprits {
        let mut text = format!("{}\n\n", culprit.command);
        text += &match culprit.outputs.is_empty() {
            true => "no file that it writes was seen to differ\n".to_owned(),
            false => format!(
                "{}\nboth versions: {}\n",
                culprit.evidence.diff, culprit.show
            ),
        };
        if !culprit.is_narrowed {
            text += "these were not tried one by one, so some of them may not matter\n";
        }
        findings.add_detail(&format!("{} ({})", culprit.unit, culprit.action), text);
    }
}
