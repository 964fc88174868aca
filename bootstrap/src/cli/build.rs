//! `bootlace build` and `bootlace run`: the edit and test loop, which proves nothing.

use std::ffi::OsString;
use std::os::unix::process::CommandExt;
use std::process::Command;

use serde_json::json;

use super::context::{Context, Outcome, Start};
use super::render;
use crate::{Error, Result, Session, Stage};

#[derive(clap::Args)]
pub(super) struct UpTo {
    /// The last stage to build
    #[arg(long, value_name = "N", default_value_t = 1, value_parser = clap::value_parser!(u32).range(..=99))]
    stage: u32,
    #[command(flatten)]
    start: Start,
}

#[derive(clap::Args)]
pub(super) struct BuildArguments {
    #[command(flatten)]
    up_to: UpTo,
    /// Also run the manifest's [[test]] steps on that stage
    #[arg(long)]
    test: bool,
}

#[derive(clap::Args)]
pub(super) struct RunArguments {
    #[command(flatten)]
    up_to: UpTo,
    /// The command and its arguments. The stage's compiler is first on PATH, and is $compiler
    #[arg(required = true, trailing_var_arg = true)]
    command: Vec<OsString>,
}

impl UpTo {
    /// The session, and its stages by number.
    fn build(&self, context: &Context) -> Result<(Session, Vec<Stage>)> {
        let session = context.session_from(&self.start, false)?;
        let stages = session.build_up_to(self.stage)?;
        Ok((session, stages))
    }
}

pub(super) fn build(
    context: &Context,
    BuildArguments { up_to, test }: BuildArguments,
) -> Result<Outcome> {
    let (session, mut stages) = up_to.build(context)?;
    let last = &stages[up_to.stage as usize];
    let compiler = last.folder.join(&last.compiler);
    if test {
        let tested = session
            .test(last)?
            .ok_or_else(|| Error::usage("the manifest has no [[test]] steps"))?;
        stages.push(tested);
    }
    let materials = session.materials(&stages);
    let reports: Vec<_> = stages.iter().map(Stage::report).collect();
    let text = format!(
        "{}\nbuilt {}, which is not proven\n",
        render::stage_table(&[materials.setup.as_slice(), &reports].concat()),
        render::shorten(&compiler)
    );
    let report = json!({ "compiler": compiler.to_string_lossy(), "setup": materials.setup, "stages": reports });
    Ok(Outcome::new(true, text, report))
}

/// It becomes the command, whose exit code and signals are then its own.
pub(super) fn run(
    context: &Context,
    RunArguments { up_to, command }: RunArguments,
) -> Result<Outcome> {
    if context.flags.json {
        return Err(
            Error::usage("`run` prints what its command prints, and no JSON")
                .help("use `bootlace build --json`"),
        );
    }
    let (session, stages) = up_to.build(context)?;
    let variables = session.variables_for_using(&stages[up_to.stage as usize])?;
    // The command may well be another `bootlace`, which needs the lock.
    drop(session);
    context.cancel.check()?;
    context.finish_progress()?;
    let cause = Command::new(&command[0])
        .args(&command[1..])
        .envs(variables)
        .exec();
    Err(Error::usage(format!(
        "cannot run {}: {cause}",
        command[0].display()
    )))
}
