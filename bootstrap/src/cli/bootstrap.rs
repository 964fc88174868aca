//! `bootlace bootstrap`

use serde::Serialize;

use super::context::{Context, Outcome};
use super::render;
use crate::{Difference, Materials, Result, Stage, StageReport};

#[derive(clap::Args)]
pub(super) struct Arguments {
    /// Also cross-build the proven compiler for this target
    #[arg(long, value_name = "TRIPLE")]
    target: Vec<String>,
    /// Also run the manifest's [[test]] steps on the proven compiler
    #[arg(long)]
    test: bool,
}

#[derive(Serialize)]
struct Report<'a> {
    verdict: &'static str,
    #[serde(flatten)]
    materials: Materials,
    stages: Vec<StageReport>,
    differences: &'a [Difference],
}

pub(super) fn run(context: &Context, arguments: Arguments) -> Result<Outcome> {
    let session = context.session()?;
    let proof = session.bootstrap()?;
    let mut further = Vec::new();
    let mut verdict = String::new();
    if let Some(proven) = proof.proven() {
        verdict += &format!(
            "fixpoint: stage 2 rebuilds itself bit for bit ({})\n",
            render::shorten(&proven.folder)
        );
        if arguments.test {
            further.extend(session.test(proven)?);
        }
        let saved = &session.options().settings.targets;
        for target in if arguments.target.is_empty() {
            saved
        } else {
            &arguments.target
        } {
            let stage = session.cross_build(proven, target)?;
            verdict += &format!(
                "cross-built for {target} ({})\n",
                render::shorten(&stage.folder)
            );
            further.push(stage);
        }
    } else {
        verdict += "no fixpoint: stages 2 and 3 differ\n";
        verdict += &render::difference_list(&proof.differences, "stage 2", "stage 3");
    }
    let holds = proof.proven().is_some();
    let stages = proof.stages.iter().chain(&further);
    let report = Report {
        verdict: if holds { "fixpoint" } else { "diverged" },
        materials: session.materials(stages.clone()),
        stages: stages.map(Stage::report).collect(),
        differences: &proof.differences,
    };
    Ok(Outcome::new(
        holds,
        format!("{}\n{verdict}", render::stage_table(&report.stages)),
        report,
    ))
}
