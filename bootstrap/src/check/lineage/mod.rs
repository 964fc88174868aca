//! Works out where a stage's files came from, by what its processes were seen to read and write.
//!
//! `graph` joins the traces, `flows` says how data can have passed, and `roles` finds the compiler's
//! processes. Each question of the proof then has a file of its own. `derivation` retells it all
//! for people, through `makers` and `groups`.

mod captured;
mod derivation;
mod descent;
mod failures;
mod flows;
mod graph;
mod groups;
mod handed_down;
mod makers;
mod marks;
mod memo;
mod names;
mod needs;
mod outputs;
mod prebuilt;
mod prerequisites;
mod roles;
mod skipped;
mod stand_ins;
mod survey;
mod translators;

use std::collections::BTreeSet;
use std::fs;
use std::io::Read;
use std::path::Path;

pub use derivation::announce;
pub use descent::never_ran;
use graph::{File, Graph, Place};
use roles::Role;
use survey::Survey;

use crate::base::caveat::{CaveatKind, Concern, Lineage};
use crate::base::error::Result;
use crate::base::ids::StageId;
use crate::base::tree::Tree;
use crate::build::Builder;
use crate::build::stage::{Stage, StagePlan};
use crate::exec::action::Area;
use crate::exec::trace::is_of_kernel;

/// What is known of a stage besides its traces.
struct Subject<'a> {
    name: &'a str,
    stage: &'a Stage,
    prev: &'a Stage,
    sources: &'a Tree,
    /// The folder that holds them.
    root: &'a Path,
    /// `$compiler` in `$prev`, with links followed.
    program: &'a str,
    /// Whether the machine runs it without an interpreter.
    is_native: bool,
    /// The names of the manifest's interpreter.
    interpreter: &'a [String],
    seed: Option<Seed>,
}

#[derive(Debug)]
struct Seed {
    place: Place,
    path: String,
}

/// The lineage of a stage that was watched throughout. Refuses one that `$compiler` did not build.
pub fn of(builder: &Builder, plan: &StagePlan, stage: &Stage, prev: &Stage) -> Result<Lineage> {
    let seed = Seed::of(builder);
    let key = memo::key(builder, stage, prev, &seed);
    memo::get_or(builder, plan, key, || {
        let graph = graph_of(builder, stage)?;
        let subject = Subject::new(builder, stage, prev, seed)?;
        examine(&Survey::new(&graph, &subject))
    })
}

/// Whether a watched action of `stage` ran `$compiler`.
pub fn has_run_compiler(builder: &Builder, stage: &Stage, prev: &Stage) -> Result<bool> {
    let graph = graph_of(builder, stage)?;
    let subject = Subject::new(builder, stage, prev, None)?;
    Ok(Survey::new(&graph, &subject)
        .roles
        .contains(&Role::Compiler))
}

/// The lineage of a stage that no compiler of the chain built.
pub fn of_first(builder: &Builder, stage: &Stage) -> Result<Lineage> {
    let key = memo::key(builder, stage, stage, &None);
    memo::get_or(builder, &builder.plan(stage.id.clone(), None), key, || {
        Ok(with_outside_state(&graph_of(builder, stage)?))
    })
}

fn graph_of(builder: &Builder, stage: &Stage) -> Result<Graph> {
    let mut graph = Graph::default();
    for finished in &stage.actions {
        builder.options.cancel.check()?;
        if let Some(trace) = builder.trace_of(&finished.result)? {
            graph.add(trace);
        }
    }
    Ok(graph)
}

fn examine(survey: &Survey) -> Result<Lineage> {
    let id = &survey.subject.stage.id;
    if !survey.roles.contains(&Role::Compiler) {
        return Err(never_ran(id));
    }
    let mut lineage = with_outside_state(survey.graph);
    if *id == StageId::Test {
        return Ok(lineage);
    }
    let ingredients = survey.ingredients(survey.products());
    let translations = translators::find(survey, &ingredients);
    lineage
        .concerns
        .extend(descent::check(survey, &translations)?);

    let stand_ins = stand_ins::find(survey, &ingredients);
    let standing_in: BTreeSet<&str> = stand_ins.iter().map(|found| &*found.file).collect();
    let translated = translations.iter();
    let translated = translated.filter(|found| !standing_in.contains(found.source));
    let concerns = &mut lineage.concerns;
    concerns.extend(
        translated.map(|found| Concern::new(CaveatKind::Translated, found.source, &found.by)),
    );
    // A generator that does not compile is named with the old file that it left in place.
    let origins: BTreeSet<&String> = stand_ins.iter().map(|found| &found.other).collect();
    let failures = failures::find(survey, &ingredients).into_iter();
    concerns.extend(failures.filter(|found| !origins.contains(&found.file)));
    concerns.extend(stand_ins);
    concerns.extend(needs::find(survey));
    concerns.sort();
    concerns.dedup();
    Ok(Lineage {
        loaded: survey.loaded.clone(),
        handed_down: handed_down::find(survey),
        is_only_opened: descent::is_only_opened(survey),
        ..lineage
    })
}

/// The outside files that were written, and those of them that had been read as they were before.
fn with_outside_state(graph: &Graph) -> Lineage {
    let is_written = |file: &&File| {
        file.place == Place::Outside && !file.is_input && !is_of_kernel(file.path.as_bytes())
    };
    let written = graph.files.iter().filter(is_written);
    let written_outside: BTreeSet<String> = written.map(|file| file.path.clone()).collect();
    let processes = graph.processes.iter();
    let read = processes.flat_map(|process| process.files(survey::READS));
    let read = read.map(|file| &graph.files[file]);
    let shared: BTreeSet<&str> = read
        .filter(|file| file.is_input_in(Place::Outside) && written_outside.contains(&file.path))
        .map(|file| file.path.as_str())
        .collect();
    let concern = |path| Concern::new(CaveatKind::SharedOutside, path, "");
    Lineage {
        concerns: shared.into_iter().map(concern).collect(),
        written_outside,
        ..Lineage::default()
    }
}

impl<'a> Subject<'a> {
    fn new(
        builder: &'a Builder,
        stage: &'a Stage,
        prev: &'a Stage,
        seed: Option<Seed>,
    ) -> Result<Subject<'a>> {
        let content = prev.compiler_entry().and_then(|entry| entry.digest());
        let mut start = [0; 4];
        if let Some(mut file) = content.and_then(|digest| builder.store.open_file(&digest)) {
            // A file too short for this is no program.
            _ = file.read_exact(&mut start);
        }
        let mut actions = stage.actions.iter();
        let compiler = actions.find_map(|finished| finished.action.command.compiler.as_ref());
        Ok(Subject {
            name: builder.project.manifest.name.get_ref(),
            stage,
            prev,
            sources: &builder.sources,
            root: &builder.project.root,
            program: compiler.map_or("", |compiler| &compiler.program),
            is_native: start == *b"\x7fELF",
            interpreter: compiler.map_or(&[], |compiler| &compiler.interpreter),
            seed,
        })
    }

    /// Empty for a source that has gone meanwhile, which the run reports as an edit.
    fn content_of(&self, source: &str) -> Vec<u8> {
        fs::read(self.root.join(source)).unwrap_or_default()
    }

    fn text_of(&self, source: &str) -> String {
        String::from_utf8_lossy(&self.content_of(source)).into_owned()
    }

    /// Whether `file` has the compiler's name.
    fn is_named(&self, file: &File) -> bool {
        file.name() == names::file_name(&self.stage.compiler)
    }
}

impl Seed {
    fn of(builder: &Builder) -> Option<Seed> {
        let path = builder.seed_program()?;
        let inside = path.strip_prefix(&builder.project.root).ok();
        let inside = inside.and_then(|path| path.to_str());
        let (place, path) = match inside.filter(|path| builder.sources.get(path).is_some()) {
            Some(path) => (Place::In(Area::Sources), path),
            None => (Place::Outside, path.to_str()?),
        };
        let path = path.to_owned();
        Some(Seed { place, path })
    }

    fn is(&self, file: &File) -> bool {
        (file.place, &file.path) == (self.place, &self.path)
    }
}
