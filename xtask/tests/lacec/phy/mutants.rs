//! Damages the test programs at random: lacec must refuse each, or write IR that LLVM accepts.
//! `PHY_MUTANTS` sets how many are tried.

use std::collections::HashSet;
use std::env;

use regex_lite::Regex;

use super::programs::{self, Program};
use crate::project::Project;

const NUMBERS: &[&str] = &[
    "0",
    "1",
    "2",
    "4",
    "8",
    "-1",
    "4294967295",
    "2147483648",
    "9223372036854775807",
    "-9223372036854775808",
    "nan",
];
const LEVELS: &[&str] = &[
    "L0", "LPtr", "L1", "L2", "L3", "L4", "L5", "L6", "L25", "L30",
];

struct Random(u64);

impl Random {
    fn below(&mut self, limit: usize) -> usize {
        self.0 = self.0.wrapping_mul(6_364_136_223_846_793_005);
        self.0 = self.0.wrapping_add(1_442_695_040_888_963_407);
        (self.0 >> 33) as usize % limit
    }

    fn pick<'a, T>(&mut self, items: &'a [T]) -> &'a T {
        &items[self.below(items.len())]
    }

    /// The tokens of one whole node.
    fn node(&mut self, tokens: &[&str]) -> std::ops::Range<usize> {
        let start = self.below(tokens.len());
        let mut depth = 0;
        let length = tokens[start..].iter().position(|token| {
            depth += i32::from(token.starts_with('(')) - i32::from(*token == ")");
            depth <= 0
        });
        start..start + length.unwrap_or(0) + 1
    }
}

fn mutate<'a>(tokens: &mut Vec<&'a str>, donor: &[&'a str], random: &mut Random) {
    let node = random.node(tokens);
    let grafted = &donor[random.node(donor)];
    match random.below(8) {
        0 => drop(tokens.drain(node)),
        1 => drop(tokens.splice(node.start..node.start, grafted.to_vec())),
        2 => tokens[node.start] = grafted[0],
        _ if !tokens[node.start].starts_with('(') => tokens[node.start] = *random.pick(NUMBERS),
        _ => drop(tokens.splice(node, grafted.to_vec())),
    }
}

#[test]
fn damaged_programs_are_refused_or_sound() {
    let count = env::var("PHY_MUTANTS").map_or(1000, |count| count.parse().unwrap());
    let token = Regex::new(r#"\(\w+|\)|"(\\.|[^"\\])*"|[^\s()]+"#).unwrap();
    let programs = programs::all();
    let tokenize = |Program { text, .. }: &'_ Program| {
        let (_, code) = text.split_once("\n\"\"\"\n").unwrap();
        let tokens = token.find_iter(code);
        tokens.map(|found| found.as_str().to_owned()).collect()
    };
    let seeds: Vec<Vec<String>> = programs.iter().map(tokenize).collect();
    let project = Project::with("a.phy", "");
    let mut verified = HashSet::new();
    let mut random = Random(1);
    for _ in 0..count {
        let index = random.below(seeds.len());
        let mut tokens: Vec<&str> = seeds[index].iter().map(String::as_str).collect();
        let donor = match random.below(2) {
            0 => tokens.clone(),
            _ => random.pick(&seeds).iter().map(String::as_str).collect(),
        };
        for _ in 0..=random.below(2) {
            if !tokens.is_empty() {
                mutate(&mut tokens, &donor, &mut random);
            }
        }
        let level = match random.below(20) {
            0 => random.pick(LEVELS),
            _ => programs[index].level.as_str(),
        };
        let text = tokens.join(" ");
        project.write("a.phy", &text);
        let outcome = project.run(&format!(
            "lacec emit --runner --source {level} a.phy -o a.ll"
        ));
        if outcome.code == Some(1) && outcome.stderr.starts_with("a.phy:1:") {
            continue;
        }
        assert_eq!(outcome.code, Some(0), "{level} {text}\n{outcome:?}");
        if verified.insert(text.clone()) {
            let outcome = project.run("lace-llvm -S -emit-llvm a.ll -o /dev/null");
            assert_eq!(outcome.code, Some(0), "{level} {text}\n{outcome:?}");
        }
    }
    assert!(
        verified.len() > count / 100,
        "too few mutants were accepted"
    );
}
