//! `match` and `is`.

use std::collections::{BTreeMap, HashSet};

use super::Context;
use super::branches::Join;
use super::statements::{Use, require_outcome};
use crate::error::{Result, fail};
use crate::source::Position;
use crate::syntax::ast::{self, Choice, ExprKind, Name, Node, Statement};
use crate::tree::{Constant, Expr, Kind, Pattern};
use crate::types::{Part, Type};

/// What the choices so far cover.
#[derive(Default)]
struct Coverage {
    /// From the first key of each range to its last.
    ranges: BTreeMap<i128, i128>,
    strings: HashSet<&'static [u8]>,
}

impl Context<'_> {
    pub(super) fn matching(
        &mut self,
        subject: Node,
        arms: &'static [(ast::Pattern, Statement)],
        usage: Use,
        at: Position,
    ) -> Result<Expr> {
        let (subject, keys) = self.subject(subject)?;
        if let Some((rest, _)) = arms[..arms.len() - 1]
            .iter()
            .find(|(pattern, _)| pattern.choices.is_empty())
        {
            fail!(rest.at, "`_` can only be the last pattern");
        }
        let mut coverage = Coverage::default();
        let mut join = Join::new(usage);
        let checked = arms.iter().map(|(pattern, body)| {
            self.scoped(|context| {
                let pattern = context.pattern(pattern, subject.ty, true, &mut coverage)?;
                let outcome = context.statement(body, join.usage)?;
                require_outcome(outcome.ty, usage, body.at)?;
                Ok((pattern, join.add(outcome)))
            })
        });
        let checked = checked.collect::<Result<_>>()?;
        let covered: i128 = coverage
            .ranges
            .iter()
            .map(|(first, last)| last - first + 1)
            .sum();
        if covered < keys && !arms[arms.len() - 1].0.choices.is_empty() {
            fail!(at, "this `match` does not cover every `{}`", subject.ty);
        }
        Ok(Kind::Match(subject.into(), checked).typed(join.ty, at))
    }

    pub(super) fn is(
        &mut self,
        subject: Node,
        pattern: &ast::Pattern,
        may_bind: bool,
        at: Position,
    ) -> Result<Expr> {
        let (subject, _) = self.subject(subject)?;
        if pattern.choices.is_empty() {
            fail!(pattern.at, "the pattern of an `is` cannot be `_`");
        }
        let pattern = self.pattern(pattern, subject.ty, may_bind, &mut Coverage::default())?;
        Ok(Kind::Is(subject.into(), pattern).typed(Type::Bool, at))
    }

    /// Also tells how many keys the subject's type has.
    fn subject(&mut self, node: Node) -> Result<(Expr, i128)> {
        let subject = self.value(node)?;
        let keys = match (subject.ty, subject.ty.integer()) {
            (_, Some(integer)) => 1 << integer.bits,
            (Type::Bool | Type::Optional(_), _) => 2,
            (Type::Enum(named), _) => self.checker.shape(named)?.members.len() as i128,
            (Type::Str, _) => i128::MAX,
            (ty, _) => fail!(node.start, "`{ty}` cannot be matched"),
        };
        Ok((subject, keys))
    }

    fn pattern(
        &mut self,
        syntax: &ast::Pattern,
        ty: Type,
        may_bind: bool,
        coverage: &mut Coverage,
    ) -> Result<Pattern> {
        let mut pattern = Pattern::default();
        for (at, choice) in &syntax.choices {
            let is_new = if let (Choice::Value(node), Type::Str) = (choice, ty) {
                let (text, _) = self.constant(node, Some(ty))?;
                pattern.strings.push(text);
                coverage.strings.insert(bytes_of(text))
            } else {
                let mut bindings = Vec::new();
                let (first, last) = self.keys(choice, ty, &mut bindings, *at)?;
                for (name, part) in bindings.into_iter().filter(|(name, _)| name.text != "_") {
                    if !may_bind || syntax.choices.len() > 1 {
                        fail!(name.at, "a pattern cannot bind a name here");
                    }
                    pattern
                        .bindings
                        .push((self.declare(name, part.ty, false)?, part.offset));
                }
                pattern.ranges.push((first, last));
                let overlaps = coverage
                    .ranges
                    .range(..=last)
                    .next_back()
                    .is_some_and(|(_, &end)| end >= first);
                coverage.ranges.insert(first, last);
                !overlaps
            };
            if !is_new {
                fail!(*at, "this overlaps an earlier choice");
            }
        }
        Ok(pattern)
    }

    /// The first and last key that a choice takes.
    fn keys(
        &mut self,
        choice: &Choice,
        ty: Type,
        bindings: &mut Vec<(Name, Part)>,
        at: Position,
    ) -> Result<(i128, i128)> {
        let key = match (choice, ty) {
            (Choice::None, Type::Optional(_)) => 0,
            (Choice::Some(name), Type::Optional(&ty)) => {
                bindings.extend(name.map(|name| (name, Part { ty, offset: 0 })));
                1
            }
            (Choice::Payload(variant, names), Type::Enum(named)) => {
                let index = self.member_index(ty, *variant)?;
                let payload = &named.shape().members[index];
                if payload.len() != names.len() {
                    fail!(
                        at,
                        "the payload of `{}` has {} value(s)",
                        variant.text,
                        payload.len()
                    );
                }
                bindings.extend(names.iter().copied().zip(payload.iter().copied()));
                index as i128
            }
            (
                Choice::Value(ast::Expr {
                    kind: ExprKind::Name(variant),
                    ..
                }),
                Type::Enum(_),
            ) => self.member_index(ty, *variant)? as i128,
            (Choice::Value(node), Type::Bool | Type::Integer(_) | Type::Distinct(_)) => {
                self.integer_constant(node, ty)?
            }
            (Choice::Range(range), Type::Integer(_) | Type::Distinct(_)) => {
                let first = self.integer_constant(range.first, ty)?;
                let last = self.integer_constant(range.end, ty)? - i128::from(!range.inclusive);
                if last < first {
                    fail!(at, "this range is empty");
                }
                return Ok((first, last));
            }
            _ => fail!(at, "this pattern does not suit `{ty}`"),
        };
        Ok((key, key))
    }
}

fn bytes_of(text: Constant) -> &'static [u8] {
    match text {
        Constant::Parts([(_, Constant::Bytes(bytes)), ..]) => bytes,
        _ => &[],
    }
}
