//! Did `$compiler` read the sources, and does the new compiler come from what it wrote?

use std::collections::BTreeSet;

use super::captured;
use super::flows::{Edge, Node, files_among};
use super::graph::Place;
use super::names;
use super::roles::Role;
use super::survey::{Strength, Survey};
use super::translators::Translation;
use crate::base::caveat::Concern;
use crate::base::error::{Error, Result};
use crate::base::ids::StageId;
use crate::base::text::some_of;
use crate::exec::action::Area;
use crate::exec::trace::Use;

const USE_THE_COMPILER: &str = "make the build run \"$compiler\" itself; a `configure` that \
    ignores CC may take --cc=\"$compiler\"";
const REMOVE_OLD_FILES: &str = "if `make` finds old objects or generated code up to date, leave \
    those out of `sources` with \"!\"";

pub fn never_ran(stage: &StageId) -> Error {
    Error::usage(format!(
        "{stage} succeeded without running $compiler, so it proves nothing"
    ))
    .help(format!("{USE_THE_COMPILER}; {REMOVE_OLD_FILES}"))
}

/// Refuses a stage for which the answer is no, and gives the doubts about one for which it may be yes.
pub fn check(survey: &Survey, translations: &[Translation]) -> Result<Vec<Concern>> {
    let stage = survey.subject.stage;
    let refuse = |what: String| {
        let instead = made_instead(survey, translations);
        Err(
            Error::usage(format!("{what}, so it proves nothing{instead}"))
                .help(format!("{USE_THE_COMPILER}; {REMOVE_OLD_FILES}")),
        )
    };
    let working = working_processes(survey);
    if working.is_empty() {
        return refuse(format!(
            "{} ran $compiler, but on none of the sources",
            stage.id
        ));
    }
    let reach = |also: Strength| {
        survey.flows.after(working.iter().copied(), |edge| {
            [Strength::Direct, also].contains(&survey.strength(edge))
        })
    };
    let [direct, included, loose] =
        [Strength::Direct, Strength::Included, Strength::Loose].map(reach);
    let is_compiled = |file: usize| {
        let node = Node::File(file);
        included.contains(&node) || (loose.contains(&node) && !is_copy(survey, file))
    };
    // Stage 0 may be laid out otherwise, so what it loads says little about stage 1.
    let wanted = match stage.id {
        StageId::Number(1) => survey.outputs().map(|(_, file)| file).collect(),
        _ => survey.core(),
    };
    let is_displaced = |program: usize| {
        let (parts, node) = (survey.ingredients(vec![program]), Node::File(program));
        let rivals = translations.iter().filter(|found| found.is_own_language);
        let rivals = rivals.filter(|found| parts.contains(&Node::Process(found.process)));
        let theirs: BTreeSet<&str> = rivals.map(|found| found.source).collect();
        !theirs.is_empty() && (!direct.contains(&node) || own_sources(survey).is_subset(&theirs))
    };
    if !wanted.iter().copied().any(is_compiled) || survey.program().is_some_and(is_displaced) {
        return refuse(format!(
            "the compiler that {} left, `{}`, does not come from what $compiler wrote",
            stage.id, stage.compiler
        ));
    }
    let is_sure = |file: &usize| included.contains(&Node::File(*file));
    Ok(match wanted.iter().any(is_sure) {
        true => Vec::new(),
        false => captured::doubts(survey, &wanted, &loose),
    })
}

/// Whether no process was started on `$compiler`, as its program or its script.
pub fn is_only_opened(survey: &Survey) -> bool {
    let compilers = survey.with_role(|role| role == Role::Compiler);
    let started = compilers.flat_map(|process| {
        let process = &survey.graph.processes[process];
        let mut given = process.files(&[Use::Given]);
        let script = given.find(|file| survey.graph.files[*file].place != Place::Outside);
        process.files(&[Use::Run]).chain(script)
    });
    !survey
        .origins(started, Place::In(Area::Prev))
        .contains(survey.subject.program)
}

/// The compiler's processes that read source text, or what others of them made of it.
fn working_processes(survey: &Survey) -> Vec<Node> {
    let graph = survey.graph;
    let sources = graph.inputs(Place::In(Area::Sources)).map(Node::File);
    let derived = survey
        .flows
        .after(sources, |edge| survey.strength(edge) != Strength::None);
    let is_source_text = |file: usize| {
        let (node, file) = (Node::File(file), &graph.files[file]);
        match file.is_binary {
            true => survey.sources.contains(&node) && !names::is_object(file.extension()),
            false => derived.contains(&node),
        }
    };
    let reads_text = |process: &usize| {
        let process = &graph.processes[*process];
        let ways = [Use::Given, Use::Read, Use::RedirectFrom];
        process.files(&ways).any(is_source_text)
    };
    let readers = survey.with_role(Role::is_own).filter(reads_text);
    let fed = survey.flows.after(readers.map(Node::Process), |edge| {
        survey.strength(edge) == Strength::Direct
    });
    let compilers = survey.with_role(|role| role == Role::Compiler);
    let compilers = compilers.map(Node::Process);
    compilers.filter(|node| fed.contains(node)).collect()
}

/// The sources in its language that reached the compiler, as they are or preprocessed.
fn own_sources<'a>(survey: &Survey<'a>) -> BTreeSet<&'a str> {
    let read = survey.used_by(Role::is_own, &[Use::Given, Use::Read, Use::RedirectFrom]);
    let read = survey
        .flows
        .before(read.into_iter().map(Node::File), |edge| {
            survey.is_firm(edge)
        });
    let files = files_among(&read).map(|file| &survey.graph.files[file]);
    let files = files.filter(|file| file.is_source() && survey.is_own_language(file.extension()));
    files.map(|file| file.path.as_str()).collect()
}

/// Whether other programs filled `file` from the stage's inputs, and a shell only opened it.
fn is_copy(survey: &Survey, file: usize) -> bool {
    let is_open = |edge: &Edge| survey.is_firm(edge) && !survey.is_own(edge.from);
    let parts = survey.flows.before([Node::File(file)], is_open);
    files_among(&parts).any(|part| survey.is_old_code(part))
}

/// What the new compiler was made of in its place, as the end of a sentence.
fn made_instead(survey: &Survey, translations: &[Translation]) -> String {
    let parts = survey.ingredients(Vec::from_iter(survey.program()));
    let is_part = |found: &&Translation| parts.contains(&Node::Process(found.process));
    if let Some(first) = translations.iter().find(is_part) {
        let same = translations.iter().filter(|found| found.by == first.by);
        let sources: BTreeSet<&str> = same.map(|found| found.source).collect();
        return format!(": {} translated {}", first.by, some_of(sources));
    }
    let copied = Area::ALL.into_iter().flat_map(|area| {
        let paths = survey.origins(survey.program(), Place::In(area));
        paths.into_iter().map(move |path| area.label(path))
    });
    let outside = survey.origins(survey.program(), Place::Outside);
    let copied: Vec<String> = copied
        .chain(outside.into_iter().map(str::to_owned))
        .collect();
    match copied.is_empty() {
        true => String::new(),
        false => format!(": it was copied from {}", some_of(copied)),
    }
}
