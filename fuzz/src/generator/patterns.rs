//! Patterns, and `is`.

use std::ops::RangeInclusive;

use super::literals::STRINGS;
use super::machine::{Code, Value};
use super::types::{Integer, Type};
use super::{Generator, Storage, Variable, joined};

pub struct Pattern {
    pub text: String,
    /// Empty for `_`.
    choices: Vec<Choice>,
    parts: Vec<Part>,
}

/// What a pattern does with one value of a payload.
enum Part {
    Ignored,
    Bound(Variable),
    Matched(Pattern),
}

enum Choice {
    /// Of integers, or of tags.
    Range(RangeInclusive<i128>),
    String(&'static str),
}

impl Pattern {
    fn of(text: String, choice: Choice) -> Self {
        Self {
            text,
            choices: vec![choice],
            parts: Vec::new(),
        }
    }

    pub fn bindings(&self) -> Vec<Variable> {
        let bindings = self.parts.iter().flat_map(|part| match part {
            Part::Ignored => Vec::new(),
            Part::Bound(variable) => vec![variable.clone()],
            Part::Matched(pattern) => pattern.bindings(),
        });
        bindings.collect()
    }

    /// Says whether the subject fits, and if so binds its payload.
    pub fn take(&self, subject: &Value) -> bool {
        let fits = self.choices.is_empty()
            || self.choices.iter().any(|choice| match choice {
                Choice::Range(range) => range.contains(&subject.integer()),
                Choice::String(text) => subject.text() == *text,
            });
        fits && self
            .parts
            .iter()
            .enumerate()
            .all(|(index, part)| match part {
                Part::Ignored => true,
                Part::Bound(variable) => {
                    variable.place.write(subject.parts()[index].clone());
                    true
                }
                Part::Matched(pattern) => pattern.take(&subject.parts()[index]),
            })
    }
}

impl Generator<'_> {
    pub(super) fn subject(&mut self) -> Option<(Code, Type)> {
        let has_payload = |ty: &Type| !ty.variants().is_empty();
        let ty = match self.random.usize(..4) {
            0 => self.palette_type_where(has_payload)?,
            1 => self.any_type().optional(),
            _ => self.palette_type_where(|ty| {
                has_payload(ty) || matches!(ty, Type::Bool | Type::Integer(_) | Type::Str)
            })?,
        };
        Some((self.own(&ty), ty))
    }

    pub(super) fn is_test(&mut self, binds: bool) -> Option<Code> {
        let (subject, ty) = self.subject()?;
        let pattern = self.partial_pattern(&ty, binds)?;
        self.variables.extend(pattern.bindings());
        let text = format!("{subject} is {}", pattern.text);
        Some(subject.map(text, move |subject| {
            Ok(Value::truth(pattern.take(&subject)))
        }))
    }

    /// A pattern other than `_`, which may have others in it. `None` if the type has none.
    pub(super) fn partial_pattern(&mut self, ty: &Type, binds: bool) -> Option<Pattern> {
        let variants = ty.variants();
        if variants.is_empty() && !matches!(ty, Type::Bool | Type::Integer(_) | Type::Str) {
            return None;
        }
        if variants.is_empty() || self.one_in(2) {
            let first = self.patterns(ty, binds).swap_remove(0);
            return Some(first).filter(|pattern| !pattern.choices.is_empty());
        }
        let tag = self.random.usize(..variants.len());
        let parts = variants[tag]
            .iter()
            .map(|ty| match self.partial_pattern(ty, binds) {
                Some(pattern) if !self.one_in(3) => Part::Matched(pattern),
                _ if binds => Part::Bound(self.variable(ty, Storage::Immutable)),
                _ => Part::Ignored,
            });
        Some(variant_with(ty, tag, parts.collect()))
    }

    /// Patterns that together cover the type.
    pub(super) fn patterns(&mut self, ty: &Type, binds: bool) -> Vec<Pattern> {
        let mut separate: Vec<Pattern> = match ty {
            Type::Bool => [false, true]
                .map(|truth| {
                    Pattern::of(
                        truth.to_string(),
                        Choice::Range(truth.into()..=truth.into()),
                    )
                })
                .into(),
            Type::Str => STRINGS
                .map(|text| Pattern::of(format!("{text:?}"), Choice::String(text)))
                .into(),
            Type::Integer(integer) => self.ranges(*integer),
            _ => ty
                .variants()
                .iter()
                .enumerate()
                .map(|(tag, payload)| {
                    self.variant_pattern(ty, tag, if binds { payload } else { &[] })
                })
                .collect(),
        };
        self.random.shuffle(&mut separate);
        let mut patterns: Vec<Pattern> = Vec::new();
        for pattern in separate {
            let crowded = patterns.len() >= 3 || self.one_in(3);
            match patterns
                .iter_mut()
                .rfind(|earlier| earlier.parts.is_empty())
            {
                Some(earlier) if crowded && pattern.parts.is_empty() => {
                    earlier.text += &format!(" | {}", pattern.text);
                    earlier.choices.extend(pattern.choices);
                }
                _ => patterns.push(pattern),
            }
        }
        if *ty == Type::Str || self.one_in(3) {
            patterns.pop();
            patterns.push(Pattern {
                text: "_".into(),
                choices: Vec::new(),
                parts: Vec::new(),
            });
        }
        patterns
    }

    fn ranges(&mut self, integer: Integer) -> Vec<Pattern> {
        let mut cuts: Vec<i128> = (0..self.random.usize(1..=7))
            .map(|_| self.interesting_integer(integer))
            .collect();
        cuts.extend([integer.lowest(), integer.highest() + 1]);
        cuts.sort();
        cuts.dedup();
        let ranges = cuts.windows(2).map(|pair| {
            let (first, last) = (pair[0], pair[1] - 1);
            let text = match last - first {
                0 => first.to_string(),
                _ if last < integer.highest() && self.one_in(2) => format!("{first}..{}", last + 1),
                _ => format!("{first}..={last}"),
            };
            Pattern::of(text, Choice::Range(first..=last))
        });
        ranges.collect()
    }

    fn variant_pattern(&mut self, ty: &Type, tag: usize, payload: &[Type]) -> Pattern {
        let payload = if self.one_in(5) { &[] } else { payload };
        let parts = payload.iter().map(|part| match self.one_in(5) {
            true => Part::Ignored,
            false => Part::Bound(self.variable(part, Storage::Immutable)),
        });
        variant_with(ty, tag, parts.collect())
    }
}

fn variant_with(ty: &Type, tag: usize, parts: Vec<Part>) -> Pattern {
    let mut text = if ty.is_enum() {
        format!("V{tag}")
    } else {
        ["none", "some"][tag].to_owned()
    };
    let written = parts.iter().map(|part| match part {
        Part::Ignored => "_".to_owned(),
        Part::Bound(variable) => variable.name.clone(),
        // Without the dot, a variant's name would bind.
        Part::Matched(pattern) if pattern.text.starts_with('V') => format!(".{}", pattern.text),
        Part::Matched(pattern) => pattern.text.clone(),
    });
    if !parts.is_empty() {
        text += &format!("({})", joined(written, ", "));
    }
    Pattern {
        parts,
        ..Pattern::of(text, Choice::Range(tag as i128..=tag as i128))
    }
}
