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
    pub bindings: Vec<Option<Variable>>,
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
            bindings: Vec::new(),
        }
    }

    /// Says whether the subject fits, and if so binds its payload.
    pub fn take(&self, subject: &Value) -> bool {
        let fits = self.choices.is_empty()
            || self.choices.iter().any(|choice| match choice {
                Choice::Range(range) => range.contains(&subject.integer()),
                Choice::String(text) => subject.text() == *text,
            });
        for (index, binding) in self.bindings.iter().enumerate().filter(|_| fits) {
            binding
                .iter()
                .for_each(|variable| variable.place.write(subject.parts()[index].clone()));
        }
        fits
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
        let pattern = self
            .patterns(&ty, binds)
            .into_iter()
            .next()
            .filter(|pattern| !pattern.choices.is_empty())?;
        self.variables
            .extend(pattern.bindings.iter().flatten().cloned());
        let text = format!("{subject} is {}", pattern.text);
        Some(subject.map(text, move |subject| {
            Ok(Value::truth(pattern.take(&subject)))
        }))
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
                .rfind(|earlier| earlier.bindings.is_empty())
            {
                Some(earlier) if crowded && pattern.bindings.is_empty() => {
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
                bindings: Vec::new(),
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
        let name = if ty.is_enum() {
            format!("V{tag}")
        } else {
            ["none", "some"][tag].to_owned()
        };
        let mut pattern = Pattern::of(name, Choice::Range(tag as i128..=tag as i128));
        if !payload.is_empty() && !self.one_in(5) {
            pattern.bindings = payload
                .iter()
                .map(|part| (!self.one_in(5)).then(|| self.variable(part, Storage::Immutable)))
                .collect();
            let names = pattern
                .bindings
                .iter()
                .map(|binding| binding.as_ref().map_or("_", |variable| &variable.name));
            pattern.text += &format!("({})", joined(names, ", "));
        }
        pattern
    }
}
