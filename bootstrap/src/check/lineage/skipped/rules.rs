//! The rules of makefiles that would have replaced a source.

use std::collections::{BTreeMap, BTreeSet, HashMap, HashSet};

use super::Search;
use super::makefile::{self, INPUTS, Makefile, Rule, TARGET, UNKNOWN};
use super::namesakes::{Namesakes, join};
use crate::check::lineage::flows::files_among;
use crate::check::lineage::graph::{Place, Process};
use crate::check::lineage::names::{self, Program, extension, file_name};
use crate::check::lineage::survey::READS;
use crate::exec::action::Area;
use crate::exec::trace::Use;

/// A source, or a copy of one, that was there when a `make` asked about it.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
struct Asked<'a> {
    source: &'a str,
    file: usize,
    make: usize,
}

/// The runs of `make` that read the same makefiles.
struct Runs<'a> {
    makefile: Makefile,
    asked: Namesakes<'a, Asked<'a>>,
    /// The names of the files that it asked about, and that nothing read.
    unread: BTreeSet<&'a str>,
    /// Those of them on which an ingredient of the stage depends.
    needed: HashSet<String>,
}

impl<'a> Search<'a, '_> {
    pub(super) fn in_makefiles(&mut self) {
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
                    source: self.source_of(file)?,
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

        for (makefiles, asked) in by_makefiles {
            let texts = makefiles.iter().map(|path| survey.subject.text_of(path));
            let makefile = Makefile::read(&Vec::from_iter(texts.chain([of_cmake.clone()])));
            let runs = self.runs(makefile, &asked, &parts);
            for rule in &runs.makefile.rules {
                rule.targets
                    .iter()
                    .for_each(|target| self.in_rule(&runs, rule, target));
            }
        }
    }

    /// `parts` are the names of the stage's ingredients.
    fn runs(&self, makefile: Makefile, asked: &[Asked<'a>], parts: &HashSet<&str>) -> Runs<'a> {
        let path = |asked: &Asked| self.survey.graph.files[asked.file].path.as_str();
        let unread = asked.iter().filter(|asked| self.is_unread(asked));
        let unread: BTreeSet<&str> = unread.map(|asked| file_name(path(asked))).collect();
        let makes_part = |rule: &&Rule| {
            rule.targets
                .iter()
                .any(|word| parts.contains(file_name(word)))
        };
        let needed = makefile
            .rules
            .iter()
            .filter(makes_part)
            .flat_map(Rule::prerequisites);
        let needed = needed.map(file_name).filter(|name| unread.contains(name));
        Runs {
            needed: needed.map(str::to_owned).collect(),
            asked: Namesakes::of(asked.iter().map(|asked| (path(asked), *asked))),
            makefile,
            unread,
        }
    }

    fn is_unread(&self, asked: &Asked) -> bool {
        self.prerequisites.passed_over.contains(asked.source)
    }

    /// A pattern rule counts only for a prerequisite that nothing read, since `make` may not have chosen it.
    fn in_rule(&mut self, runs: &Runs<'a>, rule: &Rule, target: &str) {
        if !target.contains('%') {
            return self.in_instance(runs, rule, target, None);
        }
        let pattern = rule
            .prerequisites()
            .find_map(|word| file_name(word).split_once('%'));
        let Some((start, end)) = pattern else { return };
        let names = runs.unread.iter();
        for stem in names.filter_map(|name| name.strip_prefix(start)?.strip_suffix(end)) {
            self.in_instance(runs, rule, &target.replacen('%', stem, 1), Some(stem));
        }
    }

    fn in_instance(&mut self, runs: &Runs<'a>, rule: &Rule, target: &str, stem: Option<&str>) {
        let graph = self.survey.graph;
        let is_here = |old: &Asked| {
            let path = join(&folder_of(&graph.processes[old.make]), target);
            path == graph.files[old.file].spelt()
        };
        let namesakes = runs.asked.named(target);
        let Some(old) = namesakes.min_by_key(|old| (!is_here(old), old.source.len())) else {
            return;
        };
        let is_stamp = self.is_unread(&old) && runs.needed.contains(file_name(target));
        if !is_stamp && !self.kept.contains_key(old.source) {
            return;
        }
        let work = Work::new(&runs.makefile, rule, target, stem.unwrap_or_default());
        if work.words.is_empty() || work.is_of_autoconf() {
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
        // A rule in a conditional may not hold, and then `make` does not ask about its prerequisites.
        let holds = |word: &String| !is_source(word) || runs.asked.named(word).next().is_some();
        let is_sure = !unread.is_empty()
            || (stem.is_none()
                && is_here(&old)
                && work.inputs.iter().all(holds)
                && work.generates(is_source));
        let is_generator = |name: &str| work.all_words().any(|word| file_name(word) == name);
        if is_sure && self.is_stale(old.source, is_generator) {
            self.note(old.source, work.all_words());
        }
    }
}

/// What a rule would do for one of its targets.
struct Work<'a> {
    target: &'a str,
    inputs: Vec<String>,
    /// Of the commands that can make something.
    words: Vec<String>,
}

impl<'a> Work<'a> {
    fn new(makefile: &Makefile, rule: &Rule, target: &'a str, stem: &str) -> Work<'a> {
        let inputs = rule.prerequisites().map(|word| word.replacen('%', stem, 1));
        let mut work = Work {
            target,
            inputs: inputs.collect(),
            words: Vec::new(),
        };
        for command in makefile.recipe(rule) {
            if command.is_work() || command.outputs.iter().any(|word| work.is_target(word)) {
                work.words.extend([command.words, command.outputs].concat());
            }
        }
        work
    }

    fn all_words(&self) -> impl Iterator<Item = &str> {
        self.inputs.iter().chain(&self.words).map(String::as_str)
    }

    fn is_target(&self, word: &str) -> bool {
        word.contains(TARGET) || file_name(word) == file_name(self.target)
    }

    /// Whether it makes the target out of other files, and does not just fetch it or note a version.
    fn generates(&self, is_source: impl Fn(&str) -> bool) -> bool {
        let has_inputs = self.inputs.iter().any(|word| word != UNKNOWN);
        self.words.iter().any(|word| match self.is_target(word) {
            true => has_inputs,
            false => word.contains(INPUTS) || is_source(word),
        })
    }

    /// Such as `config.h.in`, which a tarball ships so that its users need no Autoconf.
    fn is_of_autoconf(&self) -> bool {
        let mut inputs = self.inputs.iter();
        self.target.ends_with("in") && inputs.any(|word| names::is_input_of_autotools(word))
    }
}

fn folder_of(make: &Process) -> String {
    let pairs = make.arguments.windows(2).filter(|pair| pair[0] == "-C");
    pairs.fold(make.folder.clone(), |folder, pair| join(&folder, &pair[1]))
}
