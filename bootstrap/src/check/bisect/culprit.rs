//! From the calls that matter to the files and the functions in them that do.

use super::COMMAND;
use super::dispatcher::{Mix, Patch};
use super::fault::Case;
use super::lab::{Halt, Step};
use super::record::{self, Record};
use super::report::{Bisection, Culprit};
use super::search::{self, Finds, Outcome};
use crate::base::files::plain_name;
use crate::base::quote::quote;
use crate::base::tree::{Difference, Entry};
use crate::check::evidence;
use crate::diff::{Item, ItemKind, Splicer};

/// `sets[0]` is explained, and the others are named.
pub fn explain(case: &Case, sets: &[Vec<usize>], has_more: bool) -> Step<Bisection> {
    let mut culprits = Vec::new();
    for &call in &sets[0] {
        let mut others = sets[0].clone();
        others.retain(|other| *other != call);
        let suspect = Suspect { case, call, others };
        let good = record::of(case, call, &suspect.others)?;
        let differences = match (good, record::of(case, call, &sets[0])?) {
            (Record::Outputs(_), Record::Fails) => {
                return Ok(Bisection::compiler_fails(case, &case.calls[call]));
            }
            (Record::Outputs(good), Record::Outputs(bad)) => good.differences(&bad),
            _ => Vec::new(),
        };
        match suspect.culprits(differences, culprits.len())? {
            Ok(found) => culprits.extend(found),
            Err(why) => return Ok(Bisection::unmixable(case, &why)),
        }
    }
    let name = |call: &usize| match case.calls.get(*call) {
        Some(call) => call
            .source(&case.lab.builder.sources)
            .unwrap_or_else(|| call.command()),
        None => "a call that only some builds make".to_owned(),
    };
    let others = sets[1..].iter().map(|set| set.iter().map(name).collect());
    Ok(Bisection::found(case, culprits, others.collect(), has_more))
}

struct Suspect<'a> {
    case: &'a Case<'a>,
    call: usize,
    /// The calls that must be bad beside it.
    others: Vec<usize>,
}

type Outputs = Vec<(String, Option<Entry>)>;

fn bad_version(file: &Difference) -> (String, Option<Entry>) {
    (file.path.clone(), file.right.clone())
}

impl Suspect<'_> {
    /// One for the call; or, if it writes many files, one for each that matters.
    fn culprits(
        &self,
        files: Vec<Difference>,
        earlier: usize,
    ) -> Step<Result<Vec<Culprit>, String>> {
        let mattering = match self.mattering(&files)? {
            Ok(mattering) => mattering,
            // To name the one call that compiles everything would say nothing.
            Err(why) if self.case.calls.len() == 1 => return Ok(Err(why)),
            Err(_) => Vec::new(),
        };
        if mattering.is_empty() {
            return Ok(Ok(vec![self.culprit(&files, None, earlier)?]));
        }
        let mut culprits = Vec::new();
        for &index in &mattering {
            let beside = mattering.iter().filter(|other| **other != index);
            let beside: Outputs = beside.map(|other| bad_version(&files[*other])).collect();
            let functions = match self.functions(&files[index], &beside) {
                // The unit is known by now, which is worth more than no answer.
                Err(Halt::OutOfTime) => None,
                other => other?,
            };
            let count = earlier + culprits.len();
            let mut culprit = self.culprit(&files[index..=index], functions, count)?;
            if self.case.calls.len() == 1 && files.len() > 1 {
                culprit.unit = culprit.outputs.concat();
            }
            culprits.push(culprit);
        }
        Ok(Ok(culprits))
    }

    /// The functions of `file` that matter, if its two versions can be mixed.
    fn functions(&self, file: &Difference, beside: &Outputs) -> Step<Option<Vec<String>>> {
        let lab = self.case.lab;
        let (Some(good), Some(bad)) = (&file.left, &file.right) else {
            return Ok(None);
        };
        let (good_content, bad_content) = (lab.read(good)?, lab.read(bad)?);
        let Some(splicer) = Splicer::new(&good_content, &bad_content) else {
            return Ok(None);
        };
        let names = splicer.functions();
        let take = |set: &[usize]| {
            let spliced = lab.put(&splicer.splice(set), bad.is_executable())?;
            Ok([&beside[..], &[(file.path.clone(), Some(spliced))]].concat())
        };
        // Even a single function is tried, since it may be the data beside it that matters.
        let all: Vec<usize> = (0..names.len()).collect();
        let test = |set: &[usize]| self.try_patch("functions", set, names.len(), &take);
        if all.is_empty()
            || !matches!(test(&all)?, Outcome::Fails(_))
            || test(&[])? != Outcome::Passes
        {
            return Ok(None);
        }
        Ok(match search::run(names.len(), &test)? {
            Finds::Sets(sets) => Some(sets.concat().iter().map(|at| names[*at].clone()).collect()),
            Finds::Many(_) | Finds::Unmixable(_) => None,
        })
    }

    /// Which of the `files` that differ matter, or why that cannot be told.
    fn mattering(&self, files: &[Difference]) -> Step<Result<Vec<usize>, String>> {
        let all: Vec<usize> = (0..files.len()).collect();
        if files.len() <= 1 {
            return Ok(Ok(all));
        }
        let take = |set: &[usize]| Ok(set.iter().map(|file| bad_version(&files[*file])).collect());
        let test = |set: &[usize]| self.try_patch("files", set, files.len(), &take);
        if !matches!(test(&all)?, Outcome::Fails(_)) {
            let why = "the files that differ do not bring the fault with them";
            return Ok(Err(why.to_owned()));
        }
        Ok(match search::run(files.len(), &test)? {
            Finds::Sets(sets) | Finds::Many(sets) => Ok(sets.concat()),
            Finds::Unmixable(why) => Err(why),
        })
    }

    fn try_patch(
        &self,
        parts: &str,
        set: &[usize],
        count: usize,
        take: &dyn Fn(&[usize]) -> Step<Outputs>,
    ) -> Step<Outcome> {
        let patch = Patch {
            call: self.call,
            outputs: take(set)?,
        };
        let mix = Mix {
            patch: Some(&patch),
            ..self.case.mix(&self.others)
        };
        let (bad, taken) = (self.case.number - 1, set.len());
        let description = format!("stage {bad} gives {taken} of the {count} {parts} that differ");
        self.case.try_mix(description, mix, None)
    }

    /// Keeps both versions of `files`. With `functions`, only those are shown.
    fn culprit(
        &self,
        files: &[Difference],
        functions: Option<Vec<String>>,
        earlier: usize,
    ) -> Step<Culprit> {
        let (builder, call) = (self.case.lab.builder, &self.case.calls[self.call]);
        let label = |file: &Difference| Difference {
            path: call.name_of(&file.path),
            ..file.clone()
        };
        let files: Vec<Difference> = files.iter().map(label).collect();
        let outputs: Vec<String> = files.iter().map(|file| file.path.clone()).collect();
        let unit = match (call.source(&builder.sources), &outputs[..]) {
            (Some(source), _) => source,
            (None, [only]) => only.clone(),
            (None, _) => call.command(),
        };
        let last_name = outputs.first().unwrap_or(&unit).rsplit('/').next();
        let name = plain_name(last_name.unwrap_or_default());
        let name = format!("{COMMAND}/{}-{name}", earlier + 1);
        let mut evidence = evidence::keep(builder, &name, ["good", "bad"], &files)?;

        let is_code = |item: &&Item| item.kind == ItemKind::Function && item.only.is_empty();
        let items = evidence.diff.files.iter().flat_map(|file| &file.items);
        let differing: Vec<String> = items
            .filter(is_code)
            .map(|item| item.name.clone())
            .collect();
        let parts = evidence
            .diff
            .files
            .iter()
            .map(|file| file.items.len() + file.more_items);
        let is_narrowed = functions.is_some() || differing.is_empty() || parts.sum::<usize>() == 1;
        let functions = functions.unwrap_or_else(|| differing.clone());
        if functions.iter().all(|name| differing.contains(name)) && functions != differing {
            for file in &mut evidence.diff.files {
                file.items.retain(|item| functions.contains(&item.name));
                (file.more_items, file.moved) = (0, 0);
            }
        }
        let side = |name: &str| quote(&evidence.folder.join(name).to_string_lossy());
        Ok(Culprit {
            unit,
            functions,
            is_narrowed,
            action: call.action.clone(),
            command: call.command(),
            outputs,
            show: format!("bootlace diff --full {} {}", side("good"), side("bad")),
            evidence,
        })
    }
}
