//! Tells the observer how a stage was made. No verdict rests on this.

use std::collections::{BTreeSet, HashMap};

use super::flows::Flows;
use super::graph::Graph;
use super::makers::Makers;
use super::{Seed, Subject, groups, roles};
use crate::base::derivation::{ActionTrace, Derivation, PlacedAction, ProcessLine, Remote, Traces};
use crate::base::error::Result;
use crate::base::event::Event;
use crate::build::Builder;
use crate::build::stage::{Finished, Stage, StagePlan};
use crate::exec::trace::Trace;

pub fn announce(builder: &Builder, plan: &StagePlan, stage: &Stage) {
    if !builder.options.derivations || builder.reporter.is_hushed() {
        return;
    }
    builder.reporter.emit(match derive(builder, plan, stage) {
        Ok(derivation) => Event::StageTraced(Box::new(derivation)),
        Err(error) => Event::Note {
            message: format!("cannot show the lineage of {}: {}", stage.id, error.message),
        },
    });
}

fn derive(builder: &Builder, plan: &StagePlan, stage: &Stage) -> Result<Derivation> {
    let (mut graph, mut traces) = (Graph::default(), Traces::default());
    let (mut action_of, mut positions) = (Vec::new(), HashMap::new());
    for (action, finished) in stage.actions.iter().enumerate() {
        let trace = builder.trace_of(&finished.result)?;
        let brief =
            (trace.as_ref()).map(|trace| in_brief(trace, &mut traces.paths, &mut positions));
        traces.actions.push(brief);
        graph.add(trace.unwrap_or_default());
        action_of.resize(graph.processes.len(), action);
    }
    let subject = Subject::new(
        builder,
        stage,
        plan.prev.unwrap_or(stage),
        Seed::of(builder),
    )?;
    let flows = Flows::of(&graph);
    let roles = roles::assign(&graph, &flows, &subject);
    let makers = Makers::of(&graph, &flows, &roles, stage);
    Ok(Derivation {
        stage: stage.id.clone(),
        folder: plan.folder.clone(),
        variables: builder.tools.declared_variables(&stage.id)?,
        groups: groups::of(&graph, &roles, &makers, &action_of),
        actions: stage.actions.iter().map(placed).collect(),
        unwatched: traces
            .actions
            .iter()
            .filter(|trace| trace.is_none())
            .count(),
        traces,
    })
}

fn placed(finished: &Finished) -> PlacedAction {
    let hit = finished.is_remote_hit().then_some(Remote::Hit);
    PlacedAction {
        id: finished.action.id(),
        remote: hit.or(finished.is_remote_run().then_some(Remote::Run)),
    }
}

/// `positions` says where each of `paths` is.
fn in_brief(
    trace: &Trace,
    paths: &mut Vec<String>,
    positions: &mut HashMap<String, usize>,
) -> ActionTrace {
    let outside = trace.files.iter().filter(|file| file.is_outside());
    let outside: BTreeSet<&String> = outside.map(|file| &file.path).collect();
    let position = |path: &String| {
        *positions.entry(path.clone()).or_insert_with(|| {
            paths.push(path.clone());
            paths.len() - 1
        })
    };
    let processes = trace.processes.iter().map(|process| ProcessLine {
        parent: process.parent,
        arguments: process.arguments.clone(),
    });
    ActionTrace {
        processes: processes.collect(),
        outside: outside.into_iter().map(position).collect(),
    }
}
