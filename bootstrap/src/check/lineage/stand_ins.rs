//! Did old objects or generated code among the sources stand in for sources that went unused?

use std::collections::{BTreeMap, BTreeSet, HashMap};

use super::flows::{Node, Nodes, files_among};
use super::names::{self, extension, file_name, without_extension};
use super::outputs::Outputs;
use super::prerequisites::Prerequisites;
use super::survey::Survey;
use super::{marks, prebuilt, skipped};
use crate::base::caveat::{CaveatKind, Concern};
use crate::exec::action::Area;

struct Search<'a> {
    survey: &'a Survey<'a>,
    ingredients: &'a Nodes,
    /// The extensions of what the compiler writes.
    output_kinds: &'a BTreeSet<&'a str>,
    passed_over: &'a BTreeSet<&'a str>,
}

pub fn find(survey: &Survey, ingredients: &Nodes) -> Vec<Concern> {
    let prerequisites = Prerequisites::of(survey);
    let outputs = Outputs::of(survey);
    let search = Search {
        survey,
        ingredients,
        output_kinds: &outputs.kinds,
        passed_over: &prerequisites.passed_over,
    };
    let originals = search.unused_originals();
    let prebuilt = prebuilt::find(survey, ingredients, search.output_kinds);
    let skipped = skipped::find(survey, &prerequisites, ingredients);
    let mut stale = prerequisites.stale_targets(ingredients);
    // The order of `make`'s questions only suggests whose prerequisite a file is.
    let placed: BTreeSet<&&str> = skipped.targets.values().flatten().collect();
    stale.retain(|_, origin| {
        !placed.contains(&*origin) && !skipped.bystanders.contains(file_name(origin))
    });
    stale.extend(outputs.not_rebuilt(ingredients));
    let passed_over = search.passed_over.iter().copied();
    let mut passed_over = passed_over.filter(|path| survey.is_own_language(extension(path)));
    let skipped_source = passed_over.next();

    let mut found: BTreeMap<&str, Option<&str>> = BTreeMap::new();
    for id in files_among(ingredients) {
        let file = &survey.graph.files[id];
        if !file.is_source() {
            continue;
        }
        let is_output_kind = search.output_kinds.contains(file.extension());
        if let Some(original) = search.original_of(&file.path, &originals) {
            found.insert(&file.path, Some(original));
        } else if prebuilt.contains(&*file.path) {
            found.insert(&file.path, None);
        } else if is_output_kind && skipped_source.is_some() {
            found.insert(&file.path, skipped_source);
        } else if let Some(original) = stale.get(&*file.path) {
            found.insert(&file.path, Some(original));
        } else if !file.is_binary
            && let Some(original) = search.named_original(&file.path, &originals)
        {
            found.insert(&file.path, Some(original));
        } else if let Some(original) = skipped.targets.get(&*file.path) {
            found.insert(&file.path, Some(original.unwrap_or_default()));
        }
    }
    let shadowing = outputs.shadowing().into_iter();
    let shadowing =
        shadowing
            .filter(|(path, _)| !found.contains_key(path))
            .map(|(path, shadowed)| {
                Concern::new(CaveatKind::StandIn, path, &Area::Prev.label(shadowed))
            });
    let shadowing: Vec<Concern> = shadowing.collect();
    // What a grammar gives may have any name, as `y.tab.c` has.
    let explained: BTreeSet<&str> = found.values().flatten().copied().collect();
    let grammars = search.passed_over.iter();
    let grammars = grammars.filter(|path| names::is_grammar(extension(path)));
    let unread = grammars.chain(&skipped.behind_stamps);
    let unread = unread.filter(|path| !explained.contains(*path));
    let unread = unread.map(|path| Concern::new(CaveatKind::Unread, path, ""));

    let concerns = found.into_iter().map(|(path, original)| match original {
        Some(original) => Concern::new(CaveatKind::StandIn, path, original),
        None => Concern::new(CaveatKind::Prebuilt, path, ""),
    });
    concerns.chain(shadowing).chain(unread).collect()
}

impl<'a> Search<'a> {
    /// The sources that code could be made from and that went into no product, by stem.
    fn unused_originals(&self) -> HashMap<&'a str, Vec<&'a str>> {
        let mut by_stem: HashMap<&str, Vec<&str>> = HashMap::new();
        for (path, _) in self.survey.subject.sources.iter() {
            let kind = extension(path);
            let is_code = self.survey.is_own_language(kind) || names::is_grammar(kind);
            let node = self.survey.graph.input(Area::Sources, path).map(Node::File);
            if !kind.is_empty()
                && (is_code || self.is_template(path))
                && !node.is_some_and(|node| self.ingredients.contains(&node))
            {
                let stem = without_extension(file_name(path));
                by_stem.entry(stem).or_default().push(path);
            }
        }
        by_stem
    }

    /// Whether `make` seems to have a rule that turns `path` into something.
    fn is_template(&self, path: &str) -> bool {
        let kind = extension(path);
        let is_product = names::is_object(kind) || self.output_kinds.contains(kind);
        self.passed_over.contains(path)
            && !(is_product || names::is_header(kind) || names::is_document(kind))
            && !names::is_input_of_autotools(path)
    }

    /// The unused source that `path` says it was made from.
    fn named_original(
        &self,
        path: &str,
        originals: &HashMap<&str, Vec<&'a str>>,
    ) -> Option<&'a str> {
        let text = self.survey.subject.text_of(path);
        marks::named_origins(&text).find_map(|name| {
            let mut namesakes = originals.get(without_extension(name))?.iter().copied();
            namesakes.find(|original| name != file_name(path) && file_name(original) == name)
        })
    }

    /// The unused source that `path` seems to have been made from.
    fn original_of(&self, path: &str, originals: &HashMap<&str, Vec<&'a str>>) -> Option<&'a str> {
        let kind = extension(path);
        let is_own_language = self.survey.is_own_language(kind);
        let is_product = names::is_object(kind) || self.output_kinds.contains(kind);
        let fits = |original: &&str| {
            let their_kind = extension(original);
            let is_asked_for = self.passed_over.contains(original);
            let is_beside = without_extension(original) == without_extension(path)
                || without_extension(original) == path;
            let is_higher = match self.survey.is_own_language(their_kind) {
                true => {
                    (is_asked_for || !is_own_language)
                        && !names::is_header(kind)
                        && !names::is_document(kind)
                }
                false => true,
            };
            let is_near = is_beside || is_asked_for || (is_product && !names::lies_aside(original));
            their_kind != kind && is_higher && is_near
        };
        let name = file_name(path);
        let stems = [name, without_extension(name)];
        let candidates = stems.into_iter().filter_map(|stem| originals.get(stem));
        candidates.flatten().copied().find(fits)
    }
}
