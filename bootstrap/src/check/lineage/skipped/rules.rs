//! The rules of makefiles that would have replaced a source.

use std::collections::{BTreeMap, BTreeSet, HashMap, HashSet};

use super::Search;
use super::makefile::{self, Makefile, Rule, UNKNOWN};
use super::namesakes::{Namesakes, join};
use super::work::Work;
use crate::check::lineage::flows::files_among;
use crate::check::lineage::graph::{Place, Process};
use crate::check::lineage::names::{self, Program, extension, file_name};
use crate::check::lineage::survey::READS;
use crate::exec::action::Area;
use crate::exec::trace::Use;

/// A source, or a copy of one, that was there when a `make` asked about it.
#[derive(Clone, Copy)]
struct Asked<'a> {
    source: &'a str,
    file: usize,
    make: usize,
}

/// The runs of `make` that read the same makefiles.
struct Runs<'a> {
    makefile: Makefile,
    asked: Namesakes<'a, Asked<'a>>,
    /// The names of the files that it asked about.
    names: BTreeSet<&'a str>,
    /// Of those that nothing read, the ones on which an ingredient of the stage depends.
    stamps: HashSet<String>,
}

impl Runs<'_> {
    fn may_be_source(&self, rule: &Rule, target: &str) -> bool {
        let is_unknown = rule.has_recipe() && file_name(target).contains(UNKNOWN);
        is_unknown || self.asked.named(target).next().is_some()
    }
}

impl<'a> Search<'a, '_> {
    pub(super) fn in_makefiles(&mut self) {
        if self.processes(Program::Make).next().is_none() {
            return;
        }
        let (survey, graph) = (self.survey, self.survey.graph);
        let mut writers = HashMap::new();
        for (id, process) in graph.processes.iter().enumerate() {
            writers.extend(process.files(&[Use::Write]).map(|file| (file, id)));
        }
        let was_there = |file: usize, make: usize| {
            graph.files[file].is_input || writers.get(&file).is_some_and(|writer| *writer < make)
        };
        let mut by_makefiles: BTreeMap<BTreeSet<&str>, Vec<Asked>> = BTreeMap::new();
        for (make, process) in self.processes(Program::Make) {
            let makefiles = survey.origins(process.files(READS), Place::In(Area::Sources));
            let asked = process
                .files(&[Use::Probe])
                .filter(|file| was_there(*file, make));
            let asked = asked.filter_map(|file| {
                Some(Asked {
                    source: self.prerequisites.source_of(file)?,
                    file,
                    make,
                })
            });
            by_makefiles.entry(makefiles).or_default().extend(asked);
        }
        let of_cmake = self
            .prerequisites
            .used
            .iter()
            .filter(|path| names::is_cmake_script(path));
        let of_cmake: String = of_cmake
            .map(|path| makefile::from_cmake(&survey.subject.text_of(path)))
            .collect();
        let parts: HashSet<&str> = files_among(self.ingredients)
            .map(|file| graph.files[file].name())
            .collect();

        let passed_over = self.prerequisites.passed_over.iter();
        let unread: HashSet<&str> = passed_over.map(|path| file_name(path)).collect();
        let mut suspects = HashSet::new();
        for (makefiles, asked) in by_makefiles {
            let texts = makefiles.iter().map(|path| survey.subject.text_of(path));
            let makefile = Makefile::read(&Vec::from_iter(texts.chain([of_cmake.clone()])));
            let runs = self.runs(makefile, &asked, &parts, &unread);
            for rule in &runs.makefile.rules {
                for target in &rule.targets {
                    self.in_rule(&runs, rule, target);
                }
                let names = rule.prerequisites().map(file_name);
                let names = names.filter_map(|name| unread.get(name).copied());
                match rule
                    .targets
                    .iter()
                    .any(|word| runs.may_be_source(rule, word))
                {
                    true => suspects.extend(names),
                    false => self.found.bystanders.extend(names),
                }
            }
        }
        self.found
            .bystanders
            .retain(|name| !suspects.contains(name));
    }

    /// `parts` are the names of the stage's ingredients, and `unread` those of the sources that were passed over.
    fn runs(
        &self,
        makefile: Makefile,
        asked: &[Asked<'a>],
        parts: &HashSet<&str>,
        unread: &HashSet<&str>,
    ) -> Runs<'a> {
        let path = |asked: &Asked| self.survey.graph.files[asked.file].path.as_str();
        let is_part = |word: &String| parts.contains(file_name(word));
        let rules = makefile.rules.iter();
        let rules = rules.filter(|rule| rule.targets.iter().any(is_part));
        let needed = rules.flat_map(Rule::prerequisites).map(file_name);
        Runs {
            stamps: needed
                .filter(|name| unread.contains(name))
                .map(str::to_owned)
                .collect(),
            names: asked.iter().map(|asked| file_name(path(asked))).collect(),
            asked: Namesakes::of(asked.iter().map(|asked| (path(asked), *asked))),
            makefile,
        }
    }

    fn is_unread(&self, asked: &Asked) -> bool {
        self.prerequisites.passed_over.contains(asked.source)
    }

    fn in_rule(&mut self, runs: &Runs<'a>, rule: &Rule, target: &str) {
        if !target.contains('%') {
            return self.in_instance(runs, rule, target, None);
        }
        // A pattern holds only where its prerequisite exists.
        let pattern = rule
            .prerequisites()
            .find_map(|word| file_name(word).split_once('%'));
        let Some((start, end)) = pattern else { return };
        let names = runs.names.iter();
        for stem in names.filter_map(|name| name.strip_prefix(start)?.strip_suffix(end)) {
            self.in_instance(runs, rule, &target.replacen('%', stem, 1), Some(stem));
        }
    }

    fn in_instance(&mut self, runs: &Runs<'a>, rule: &Rule, target: &str, stem: Option<&str>) {
        let graph = self.survey.graph;
        let is_at_target = |old: &Asked| {
            let path = join(&folder_of(&graph.processes[old.make]), target);
            path == graph.files[old.file].spelt()
        };
        let namesakes = runs.asked.named(target);
        let Some(old) = namesakes.min_by_key(|old| (!is_at_target(old), old.source.len())) else {
            return;
        };
        let is_stamp = self.is_unread(&old) && runs.stamps.contains(file_name(target));
        if !is_stamp && !self.ingredient_readers.contains_key(old.source) {
            return;
        }
        let work = Work::new(&runs.makefile, rule, target, stem.unwrap_or_default());
        if work.is_harmless() {
            return;
        }
        let asked = work.inputs.iter().flat_map(|word| runs.asked.named(word));
        let unread = asked.filter(|asked| self.is_unread(asked));
        let unread: Vec<&str> = unread.map(|asked| asked.source).collect();
        if is_stamp {
            let is_code = |kind| !names::is_document(kind) && !names::is_build_file(kind);
            let unread = unread.into_iter().filter(|path| is_code(extension(path)));
            return self.found.behind_stamps.extend(unread);
        }
        let is_source = |word: &str| self.sources.named(word).next().is_some();
        let was_asked = |word: &str| runs.asked.named(word).next().is_some();
        let inputs = || work.inputs.iter().map(String::as_str);
        // Where the rule's folder is unknown, it may mean another file of that name.
        let is_meant = match stem {
            Some(_) => is_at_target(&old) && !rule.is_static,
            None => {
                is_at_target(&old)
                    || (inputs().any(was_asked) && !self.made.contains(file_name(target)))
            }
        };
        // A rule in a conditional may not hold, and then `make` does not ask about its prerequisites.
        let is_in_force = inputs().all(|word| !is_source(word) || was_asked(word));
        let was_skipped =
            !unread.is_empty() || (is_meant && is_in_force && work.generates(is_source));
        let is_generator = |name: &str| work.all_words().any(|word| file_name(word) == name);
        if was_skipped && self.is_stale(old.source, is_generator) {
            self.note(old.source, work.all_words());
        }
    }
}

fn folder_of(make: &Process) -> String {
    let pairs = make.arguments.windows(2).filter(|pair| pair[0] == "-C");
    pairs.fold(make.folder.clone(), |folder, pair| join(&folder, &pair[1]))
}
