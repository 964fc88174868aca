//! What a command's arguments, and the files that it read, say of where its output comes from.

use std::collections::{BTreeSet, HashSet};

use super::run::Run;
use crate::base::error::Result;
use crate::build::Builder;
use crate::build::stage::Stage;
use crate::exec::environment::Environment;
use crate::exec::trace::Use;

/// What C libraries, run-time systems and core utilities read on their own, and never pass on.
const ROUTINE: [&str; 7] = [
    "/dev/tty",
    "/dev/zero",
    "/proc/filesystems",
    "/proc/mounts",
    "/proc/self/",
    "/proc/sys/vm/",
    "/sys/kernel/mm/",
];

/// Flags of gcc, clang, rustc, llc, Intel's compilers and others that ask for this very processor.
const NATIVE_FLAGS: [&str; 5] = [
    "arch=native",
    "tune=native",
    "cpu=native",
    "cpu=host",
    "-xHost",
];

/// What gcc's driver makes of such a flag, which it may have got from a response or a specs file.
const NATIVE_IN_GCC: &str = "l1-cache-line-size=";

/// The kernel's files that the `processes` read, and outside files that the action also wrote.
pub fn changing_files(run: &Run, processes: impl IntoIterator<Item = usize>) -> Vec<String> {
    let mut paths = BTreeSet::new();
    for process in processes {
        for &(how, file) in &run.trace.processes[process].uses {
            let version = &run.trace.files[file];
            if !matches!(how, Use::Read | Use::Given) || !version.is_outside() {
                continue;
            }
            let path = without_process_id(&version.path);
            let is_routine = ROUTINE.iter().any(|start| path.starts_with(start));
            let is_changing = match version.is_of_kernel() {
                true => how == Use::Given || !is_routine,
                false => version.is_input && run.writes_outside(&path),
            };
            paths.extend(is_changing.then_some(path));
        }
    }
    paths.into_iter().collect()
}

fn without_process_id(path: &str) -> String {
    match path
        .strip_prefix("/proc/")
        .and_then(|rest| rest.split_once('/'))
    {
        Some((id, rest)) if id.parse::<u32>().is_ok() => format!("/proc/self/{rest}"),
        _ => path.to_owned(),
    }
}

/// gcc names the sections of such an object after a random number.
pub fn is_unseeded_lto(run: &Run, process: usize) -> bool {
    let arguments = run.arguments(process);
    let has = |flag: &str| arguments.iter().any(|word| word.starts_with(flag));
    let is_clang = arguments.first().is_some_and(|name| name.contains("clang"));
    has("-flto") && !has("-frandom-seed") && !is_clang
}

/// A sentence for each sign that `stage` is made for the model of processor that built it.
pub fn ties_to_processor(
    builder: &Builder,
    stage: &Stage,
    environment: &Environment,
) -> Result<Vec<String>> {
    let (mut ties, mut seen) = (Vec::new(), HashSet::new());
    for finished in &stage.actions {
        let (action, command) = (&finished.action, &finished.action.command);
        let signs = match Run::of(builder, action, &finished.result, environment)? {
            Some(run) => signs_in(&run),
            None => (command.variables.values().chain([&command.script]))
                .filter_map(|text| native_flag(text))
                .collect(),
        };
        for sign in signs.into_iter().filter(|sign| seen.insert(sign.clone())) {
            ties.push(format!(
                "`{}` {sign}, so another model of processor may give other output",
                action.id()
            ));
        }
    }
    Ok(ties)
}

fn signs_in(run: &Run) -> Vec<String> {
    let processes = run.contributors();
    let line = |process: &usize| run.arguments(*process).join(" ");
    let lines: Vec<String> = processes.iter().map(line).collect();
    let mut signs: Vec<String> = lines.iter().filter_map(|line| native_flag(line)).collect();
    if signs.is_empty() && lines.iter().any(|line| line.contains(NATIVE_IN_GCC)) {
        signs.push("has gcc tune for this processor, as -march=native does".to_owned());
    }
    let mut read = processes.iter().flat_map(|process| run.inputs(*process));
    if read.any(|file| run.trace.files[file].path == "/proc/cpuinfo") {
        signs.push("reads /proc/cpuinfo".to_owned());
    }
    signs
}

fn native_flag(text: &str) -> Option<String> {
    let text = text.replace("cpu native", "cpu=native");
    let mut words = text.split(|letter: char| letter.is_whitespace() || "'\",;".contains(letter));
    let flag = words.find(|word| NATIVE_FLAGS.iter().any(|flag| word.contains(flag)))?;
    Some(format!("uses {flag}"))
}
