//! What a rule would do for one of its targets.

use super::makefile::{INPUTS, Makefile, Rule, TARGET, UNKNOWN};
use crate::check::lineage::names::{self, file_name};

pub struct Work<'a> {
    target: &'a str,
    pub inputs: Vec<String>,
    /// Of the commands that can make something.
    words: Vec<String>,
}

impl<'a> Work<'a> {
    pub fn new(makefile: &Makefile, rule: &Rule, target: &'a str, stem: &str) -> Work<'a> {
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

    pub fn all_words(&self) -> impl Iterator<Item = &str> {
        self.inputs.iter().chain(&self.words).map(String::as_str)
    }

    fn is_target(&self, word: &str) -> bool {
        word.contains(TARGET) || file_name(word) == file_name(self.target)
    }

    /// Whether it makes the target out of other files, and does not just note a version.
    pub fn generates(&self, is_source: impl Fn(&str) -> bool) -> bool {
        let has_inputs = self.inputs.iter().any(|word| word != UNKNOWN);
        self.words.iter().any(|word| match self.is_target(word) {
            true => has_inputs,
            false => word.contains(INPUTS) || is_source(word),
        })
    }

    /// Whether it makes nothing, or what is meant to lie among the sources: a user's copy of the default
    /// settings, or a `config.h.in` that a tarball ships so that its users need no Autoconf.
    pub fn is_harmless(&self) -> bool {
        let mut inputs = self.inputs.iter();
        match self.words.first() {
            Some(program) if program == "cp" && self.inputs.is_empty() => true,
            Some(_) => {
                self.target.ends_with("in") && inputs.any(|word| names::is_input_of_autotools(word))
            }
            None => true,
        }
    }
}
