//! Finds the sources that the build has a command to make, and took as they were.

use std::collections::{BTreeMap, BTreeSet, HashMap, HashSet};

use super::flows::{Nodes, files_among};
use super::graph::{Place, Process};
use super::makefile::{self, Rule};
use super::names::{self, Program, extension, file_name};
use super::prerequisites::Prerequisites;
use super::survey::{READS, Survey};
use crate::exec::action::Area;
use crate::exec::trace::Use;

#[derive(Default)]
pub struct Skipped<'a> {
    /// Each with the source that it is made from, or an empty path if the command names none.
    pub targets: BTreeMap<&'a str, &'a str>,
    /// The sources that nothing read, since an old stamp said that the work on them was done.
    pub behind_stamps: BTreeSet<&'a str>,
}

struct Search<'a, 'b> {
    survey: &'a Survey<'a>,
    prerequisites: &'b Prerequisites<'a>,
    /// The sources that went into the stage, and were not compared with a new version.
    unchecked: HashSet<&'a str>,
    sources: Paths<'a, &'a str>,
    found: Skipped<'a>,
}

pub fn find<'a>(
    survey: &'a Survey<'a>,
    prerequisites: &Prerequisites<'a>,
    ingredients: &Nodes,
) -> Skipped<'a> {
    let graph = survey.graph;
    let processes = |program| {
        graph
            .processes
            .iter()
            .filter(move |it| it.program == program)
    };
    let source_of = |file| prerequisites.copies.get(&file).copied();
    let mut unchecked: HashSet<&str> = files_among(ingredients).filter_map(source_of).collect();
    for comparer in processes(Program::Other).filter(|it| names::is_comparer(&it.name)) {
        for source in comparer.files(READS).filter_map(source_of) {
            unchecked.remove(source);
        }
    }
    let sources = survey.subject.sources.iter();
    let mut search = Search {
        survey,
        prerequisites,
        unchecked,
        sources: Paths::of(sources.map(|(path, _)| (&**path, &**path))),
        found: Skipped::default(),
    };

    let mut runs: BTreeMap<BTreeSet<&str>, Vec<&Process>> = BTreeMap::new();
    for make in processes(Program::Make) {
        let makefiles = survey.origins(make.files(READS), Place::In(Area::Sources));
        runs.entry(makefiles).or_default().push(make);
    }
    for (makefiles, makes) in runs {
        let texts = makefiles.iter().map(|path| survey.subject.text_of(path));
        search.in_rules(&makefile::rules(&texts.collect::<Vec<_>>()), &makes);
    }
    search.in_scripts(processes(Program::Shell));
    search.found
}

impl<'a> Search<'a, '_> {
    fn in_rules(&mut self, rules: &[Rule], makes: &[&Process]) {
        let (files, copies) = (&self.survey.graph.files, &self.prerequisites.copies);
        let asked = makes.iter().flat_map(|make| make.files(&[Use::Probe]));
        let asked: BTreeSet<usize> = asked.collect();
        let asked = asked
            .iter()
            .map(|id| (&*files[*id].path, copies.get(id).copied()));
        let asked = Paths::of(asked);
        let old_source = |word: &str| {
            let named: Option<Vec<&str>> = asked.named(word).collect();
            named?.into_iter().min_by_key(|path| path.len())
        };
        for rule in rules {
            for (target, prerequisites) in instances(rule, &asked) {
                let Some(old) =
                    old_source(&target).filter(|old| file_name(old) == file_name(&target))
                else {
                    continue;
                };
                let is_autotools = prerequisites
                    .iter()
                    .any(|word| names::is_input_of_autotools(word));
                let inputs = prerequisites.iter().map(|word| old_source(word));
                let inputs: Vec<Option<&str>> = inputs.collect();
                let mentioned = rule.recipe.iter().filter(|word| **word != target);
                let mentioned = mentioned.flat_map(|word| self.sources.named(word));
                let origins: Vec<&str> =
                    inputs.iter().flatten().copied().chain(mentioned).collect();
                // A rule that takes a source to another folder does not make that source.
                if !is_autotools && !origins.contains(&old) {
                    self.judge(old, &inputs, &origins);
                }
            }
        }
    }

    /// A rule can have run only if one of its `inputs` is no source. `origins` are the sources that it names.
    fn judge(&mut self, target: &'a str, inputs: &[Option<&'a str>], origins: &[&'a str]) {
        let passed_over = inputs.iter().flatten().copied();
        let mut passed_over =
            passed_over.filter(|path| self.prerequisites.passed_over.contains(path));
        if self.unchecked.contains(target) {
            if !inputs.contains(&None) || passed_over.next().is_some() {
                self.found.targets.insert(target, self.likeliest(origins));
            }
        } else if file_name(target).contains("stamp")
            || self.survey.subject.content_of(target).is_empty()
        {
            let is_code = |kind| !names::is_document(kind) && !names::is_build_file(kind);
            let unread = passed_over.filter(|path| is_code(extension(path)));
            self.found.behind_stamps.extend(unread);
        }
    }

    /// A script file may hold commands for other occasions, so its shell must have asked about the target.
    fn in_scripts(&mut self, shells: impl Iterator<Item = &'a Process>) {
        let (graph, copies) = (self.survey.graph, &self.prerequisites.copies);
        let made = graph.files.iter().enumerate();
        let made = made.filter(|(id, file)| !file.is_input && !copies.contains_key(id));
        let made: HashSet<&str> = made.map(|(_, file)| file.name()).collect();
        let mut commands = BTreeSet::new();
        let mut scripts: BTreeMap<&str, HashSet<&str>> = BTreeMap::new();
        for shell in shells {
            let sources = |ways| {
                shell
                    .files(ways)
                    .filter_map(|file| copies.get(&file).copied())
            };
            commands.extend(
                shell
                    .arguments
                    .iter()
                    .skip_while(|word| *word != "-c")
                    .nth(1),
            );
            for script in sources(&[Use::Run, Use::Given]) {
                scripts
                    .entry(script)
                    .or_default()
                    .extend(sources(&[Use::Probe]));
            }
        }
        for command in commands {
            self.in_script(command, |path| !made.contains(file_name(path)));
        }
        for (script, asked) in scripts {
            let is_wanted = |path: &str| asked.contains(path) && !made.contains(file_name(path));
            self.in_script(&self.survey.subject.text_of(script), is_wanted);
        }
    }

    fn in_script(&mut self, text: &str, is_wanted: impl Fn(&str) -> bool) {
        for line in text
            .lines()
            .filter(|line| !line.trim_start().starts_with('#'))
        {
            let words: Vec<&str> = names::words(line).collect();
            let is_output =
                |pair: &&[&str]| [">", "-o"].contains(&pair[0]) && !pair[1].contains('$');
            for pair in words.windows(2).filter(is_output) {
                let mut targets = self.sources.named(pair[1]);
                let target = targets.find(|path| self.unchecked.contains(path) && is_wanted(path));
                let others = words.iter().filter(|word| **word != pair[1]);
                let origins: Vec<&str> = others.flat_map(|word| self.sources.named(word)).collect();
                if let Some(target) = target.filter(|target| !origins.contains(target)) {
                    let origin = self.likeliest(&origins);
                    self.found.targets.entry(target).or_insert(origin);
                }
            }
        }
    }

    fn likeliest(&self, origins: &[&'a str]) -> &'a str {
        let origins = origins.iter().copied();
        let unread_first = origins.min_by_key(|path| self.prerequisites.used.contains(path));
        unread_first.unwrap_or_default()
    }
}

/// Each target of `rule` with its prerequisites. A pattern rule has those for which `make` asked about them all.
fn instances<T: Copy>(rule: &Rule, asked: &Paths<T>) -> Vec<(String, Vec<String>)> {
    let mut instances = Vec::new();
    for target in &rule.targets {
        let Some((start, end)) = file_name(target).split_once('%') else {
            instances.push((target.clone(), rule.prerequisites.clone()));
            continue;
        };
        if !rule.prerequisites.iter().any(|word| word.contains('%')) {
            continue;
        }
        let names = asked.by_name.keys();
        for stem in names.filter_map(|name| name.strip_prefix(start)?.strip_suffix(end)) {
            let fill = |word: &String| word.replacen('%', stem, 1);
            let mut patterns = rule.prerequisites.iter().filter(|word| word.contains('%'));
            if patterns.all(|word| asked.named(&fill(word)).next().is_some()) {
                instances.push((fill(target), rule.prerequisites.iter().map(fill).collect()));
            }
        }
    }
    instances
}

/// Finds files by the words of a script, which are relative to a folder that is not known.
struct Paths<'a, T> {
    by_name: HashMap<&'a str, Vec<(&'a str, T)>>,
}

impl<'a, T: Copy> Paths<'a, T> {
    fn of(files: impl Iterator<Item = (&'a str, T)>) -> Self {
        let mut by_name: HashMap<&str, Vec<_>> = HashMap::new();
        for (path, value) in files {
            by_name
                .entry(file_name(path))
                .or_default()
                .push((path, value));
        }
        Paths { by_name }
    }

    /// Those whose path ends as `word` does, after its last `..` or variable.
    fn named(&self, word: &str) -> impl Iterator<Item = T> {
        let ends_alike = move |(path, _): &&(&str, T)| {
            let parts = word.rsplit('/').filter(|part| !["", "."].contains(part));
            let mut known = parts.take_while(|part| *part != ".." && !part.contains(['$', '@']));
            let mut theirs = path.rsplit('/');
            known.all(|part| theirs.next() == Some(part))
        };
        let namesakes = self.by_name.get(file_name(word)).into_iter().flatten();
        namesakes.filter(ends_alike).map(|(_, value)| *value)
    }
}
