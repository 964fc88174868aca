//! Follows a difference back through two runs of one action.
//!
//! The runs are never lined up as wholes. Each step pairs only the writers of two files that are
//! paired already, and then what those read, so neither the order of parallel jobs nor the names of
//! temporary files matter.

use std::collections::{BTreeSet, HashMap, HashSet, VecDeque};

use super::clues::changing_files;
use super::run::Run;

/// The same thing in each of the two runs.
type Pair = [usize; 2];

/// Where the trail ends. Processes are those of the first run.
pub struct End {
    pub files: Pair,
    pub process: usize,
    /// The others that may have brought the difference, likeliest first.
    pub others: Vec<usize>,
    pub other_argument: Option<[String; 2]>,
}

pub fn follow(runs: [&Run; 2], mut files: Pair) -> Option<End> {
    let (mut seen, mut named) = (HashSet::new(), files);
    loop {
        seen.insert(files[0]);
        let earlier = both(|side| runs[side].trace.files[files[side]].earlier);
        let writers = [0, 1].map(|side| runs[side].writers(files[side]));
        // A file that was renamed has no writer of its own.
        if let Some(earlier) = earlier.filter(|pair| writers[0].is_empty() || differ(runs, *pair)) {
            let paths = [0, 1].map(|side| &runs[side].trace.files[earlier[side]].path);
            // A temporary name means nothing to the reader, so the file keeps its later one.
            if paths[0] == paths[1] || !writers[0].is_empty() {
                named = earlier;
            }
            files = earlier;
            continue;
        }
        let group = [0, 1].map(|side| runs[side].with_feeders(writers[side]));
        let misled = first_misled(runs, &group);
        // A command that got other arguments got them from its parent.
        let informers = [0, 1].map(|side| {
            let parent = misled
                .as_ref()
                .and_then(|(pair, _)| runs[side].parent(pair[side]));
            runs[side].with_feeders(parent.as_slice())
        });
        let is_lead = |input: &Pair| differ(runs, *input) && !seen.contains(&input[0]);
        let lead = |group| {
            paired_inputs(runs, group, files)
                .into_iter()
                .filter(is_lead)
                .min()
        };
        match lead(&group).or_else(|| lead(&informers)) {
            Some(input) => (files, named) = (input, input),
            None => return end(runs[0], named, writers[0], &group[0], &informers[0], misled),
        }
    }
}

fn both<T>(get: impl Fn(usize) -> Option<T>) -> Option<[T; 2]> {
    Some([get(0)?, get(1)?])
}

fn differ(runs: [&Run; 2], files: Pair) -> bool {
    both(|side| runs[side].trace.files[files[side]].digest).is_some_and(|[one, other]| one != other)
}

/// What the action had written and the `group` read, by path or else by order.
fn paired_inputs(runs: [&Run; 2], group: &[BTreeSet<usize>; 2], output: Pair) -> Vec<Pair> {
    let [left, right] = [0, 1].map(|side| {
        let (run, mut seen) = (runs[side], HashSet::new());
        let parents: HashSet<_> = run
            .trace
            .processes
            .iter()
            .map(|child| child.parent)
            .collect();
        let inputs = group[side].iter().flat_map(|process| {
            // A shell lives on, and reads what comes of its own output.
            let is_shell = parents.contains(&Some(*process));
            (run.inputs(*process)).filter(move |file| !is_shell || *file < output[side])
        });
        let is_written = |file: &usize| run.trace.files[*file].digest.is_some();
        Vec::from_iter(inputs.filter(|file| is_written(file) && seen.insert(*file)))
    });
    let path = |side: usize, file: usize| runs[side].trace.files[file].path.as_str();
    let mut by_path: HashMap<&str, VecDeque<usize>> = HashMap::new();
    for &file in &right {
        by_path.entry(path(1, file)).or_default().push_back(file);
    }
    let (mut pairs, mut unpaired) = (Vec::new(), Vec::new());
    for file in left {
        match by_path.get_mut(path(0, file)).and_then(VecDeque::pop_front) {
            Some(other) => pairs.push([file, other]),
            None => unpaired.push(file),
        }
    }
    let left_over: HashSet<usize> = by_path.into_values().flatten().collect();
    let others = right.into_iter().filter(|file| left_over.contains(file));
    pairs.extend(unpaired.into_iter().zip(others).map(Pair::from));
    pairs
}

/// The first of the `group` that got other arguments; or its furthest ancestor that did too.
fn first_misled(runs: [&Run; 2], group: &[BTreeSet<usize>; 2]) -> Option<(Pair, [String; 2])> {
    let misled = |pair: Pair| Some((pair, other_argument(runs, pair)?));
    let pairs = group[0].iter().zip(&group[1]);
    let mut found = pairs.map(|(one, other)| [*one, *other]).find_map(misled)?;
    while let Some(above) = both(|side| runs[side].parent(found.0[side])).and_then(misled) {
        found = above;
    }
    Some(found)
}

fn other_argument(runs: [&Run; 2], processes: Pair) -> Option<[String; 2]> {
    let [left, right] = [0, 1].map(|side| runs[side].arguments(processes[side]));
    let word = |words: &[String], place: usize| words.get(place).cloned().unwrap_or_default();
    // A temporary file has a new name each time, and a long list is cut where its folders' names say.
    let is_arbitrary = |word: &String| word.contains("$TMPDIR/") || word.contains("/tmp/");
    let is_cut = |word: &String| word.ends_with("...");
    (1..left.len().max(right.len()))
        .map(|place| [word(&left, place), word(&right, place)])
        .take_while(|words| left.first() == right.first() && !words.iter().any(is_cut))
        .find(|words| words[0] != words[1] && !words.iter().all(is_arbitrary))
}

fn end(
    run: &Run,
    files: Pair,
    writers: &[usize],
    group: &BTreeSet<usize>,
    informers: &BTreeSet<usize>,
    misled: Option<(Pair, [String; 2])>,
) -> Option<End> {
    let has_clue = |process: &usize| !changing_files(run, [*process]).is_empty();
    let process = match &misled {
        Some(([process, _], _)) => *process,
        None => (writers.iter().copied().find(has_clue)).or(writers.first().copied())?,
    };
    let earlier = informers.range(..process).rev();
    let mut others: Vec<usize> = match misled {
        Some(_) => earlier.copied().collect(),
        None => group.iter().rev().copied().collect(),
    };
    others
        .retain(|other| *other != process && !run.ancestors(process).any(|above| above == *other));
    others.sort_by_cached_key(|other| !has_clue(other));
    Some(End {
        files,
        process,
        others,
        other_argument: misled.map(|(_, words)| words),
    })
}
