//! Splices LLVM IR and GNU assembly, by replacing the lines of a function.

use std::collections::{HashMap, HashSet};
use std::ops::Range;

pub struct Pair<'a> {
    base: &'a str,
    /// The name, the place in the base, and the other's text.
    functions: Vec<(&'a str, Range<usize>, &'a str)>,
    /// The declarations and the functions that the other has alone, which its functions may need.
    additions: String,
}

impl<'a> Pair<'a> {
    pub fn new(base: &'a [u8], other: &'a [u8]) -> Option<Pair<'a>> {
        let (base, other) = (str::from_utf8(base).ok()?, str::from_utf8(other).ok()?);
        let (ours, theirs) = (functions(base), functions(other));
        let mut known: HashSet<&str> = base.lines().filter_map(declared).collect();
        known.extend(ours.iter().map(|(name, _)| name));
        let is_new = |line: &&str| declared(line).is_some_and(|name| !known.contains(name));
        let new_functions = theirs.iter().filter(|(name, _)| !known.contains(name));
        let additions = (other.split_inclusive('\n').filter(is_new))
            .chain(new_functions.map(|(_, place)| &other[place.clone()]))
            .collect();
        let theirs: HashMap<&str, Range<usize>> = theirs.into_iter().collect();
        let differing = |(name, place): (&'a str, Range<usize>)| {
            let text = &other[theirs.get(name)?.clone()];
            (base[place.clone()] != *text).then_some((name, place, text))
        };
        let functions: Vec<_> = ours.into_iter().filter_map(differing).collect();
        (!functions.is_empty()).then_some(Pair {
            base,
            functions,
            additions,
        })
    }

    pub fn functions(&self) -> Vec<String> {
        let names = self.functions.iter().map(|(name, ..)| name);
        names
            .map(|name| name.trim_matches('"').to_owned())
            .collect()
    }

    pub fn splice(&self, taken: &[usize]) -> String {
        let (mut spliced, mut done) = (String::new(), 0);
        for (_, place, text) in taken.iter().map(|index| &self.functions[*index]) {
            spliced.extend([&self.base[done..place.start], text]);
            done = place.end;
        }
        spliced + &self.base[done..] + "\n" + &self.additions
    }
}

/// From `define` to `}`, or from a function's label to its `.size`.
fn functions(text: &str) -> Vec<(&str, Range<usize>)> {
    let (mut found, mut open, mut typed, mut offset) = (Vec::new(), None, None, 0);
    for line in text.split_inclusive('\n') {
        let directive = |name: &str| line.trim().strip_prefix(name)?.trim().split_once(',');
        match open {
            None if line.starts_with("define ") => open = global(line).map(|name| (name, offset)),
            None if line
                .split_once(':')
                .is_some_and(|(label, _)| Some(label) == typed) =>
            {
                open = typed.map(|name| (name, offset));
            }
            None => {
                let function = directive(".type").filter(|(_, kind)| kind.ends_with("function"));
                typed = function.map(|(name, _)| name).or(typed);
            }
            Some((name, start)) => {
                if line.trim_end() == "}" || directive(".size").is_some_and(|(of, _)| of == name) {
                    found.push((name, start..offset + line.len()));
                    open = None;
                }
            }
        }
        offset += line.len();
    }
    found
}

/// The function or the variable that a line of IR declares.
fn declared(line: &str) -> Option<&str> {
    global(line).filter(|_| line.starts_with("declare ") || line.starts_with('@'))
}

/// The first `@name` or `@"name"` in a line.
fn global(line: &str) -> Option<&str> {
    let (_, rest) = line.split_once('@')?;
    let length = match rest.strip_prefix('"') {
        Some(quoted) => quoted.find('"')? + 2,
        None => rest.find(['(', ' '])?,
    };
    Some(&rest[..length])
}
