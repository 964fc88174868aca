//! `match` and `is`.

use std::collections::{BTreeMap, HashSet};

use super::Context;
use super::branches::Join;
use super::statements::{Use, require_outcome};
use crate::error::{Result, fail};
use crate::source::Position;
use crate::syntax::ast::{self, Arm, Choice, ExprKind, Name, Node};
use crate::tree::{Constant, Expr, Kind, Pattern};
use crate::types::{Part, Type};

/// What the choices so far cover.
#[derive(Clone, Default)]
struct Coverage {
    /// From the first key of each range to its last.
    ranges: BTreeMap<i128, i128>,
    strings: HashSet<&'static [u8]>,
}

impl Context<'_> {
    pub(super) fn matching(
        &mut self,
        subject: Node,
        arms: &'static [Arm],
        usage: Use,
        at: Position,
    ) -> Result<Expr> {
        let (subject, keys) = self.subject(subject)?;
        let has_rest = require_rest_last(arms)?;
        let held = self.hidden_local(subject.ty);
        let (mut coverage, mut join) = (Coverage::default(), Join::new(usage));
        let (mut guarded, mut plain, mut guarded_rest) = (Vec::new(), Vec::new(), Vec::new());
        for arm in arms {
            self.scoped(|context| {
                // An arm with a guard covers nothing.
                let mut copy = arm.guard.map(|_| coverage.clone());
                let covered = copy.as_mut().unwrap_or(&mut coverage);
                let pattern = context.pattern(&arm.pattern, subject.ty, true, covered)?;
                let guard = arm.guard.map(|guard| context.test(guard)).transpose()?;
                let body = join.add(context.statement(&arm.body, join.usage)?);
                require_outcome(body.ty, usage, arm.body.at)?;
                match guard {
                    None => plain.push((pattern, body)),
                    Some(guard) if arm.pattern.choices.is_empty() => {
                        guarded_rest.push((guard, body))
                    }
                    Some(guard) => {
                        let fits = Kind::Is(Expr::local(held, at).into(), pattern);
                        guarded.push((fits.typed(Type::Bool, at).and(guard), body));
                    }
                }
                Ok(())
            })?;
        }
        let covered: i128 = coverage
            .ranges
            .iter()
            .map(|(first, last)| last - first + 1)
            .sum();
        if covered < keys && !has_rest {
            fail!(at, "this `match` does not cover every `{}`", subject.ty);
        }
        if !guarded_rest.is_empty() {
            let (pattern, rest) = plain.pop().expect("the last arm is `_`");
            plain.push((
                pattern,
                Kind::If(guarded_rest, Some(rest.into())).typed(join.ty, at),
            ));
        }
        if guarded.is_empty() {
            return Ok(Kind::Match(subject.into(), plain).typed(join.ty, at));
        }
        // No guarded arm overlaps an earlier plain one, so all of them can be tried first.
        let otherwise = Kind::Match(Expr::local(held, at).into(), plain).typed(join.ty, at);
        let steps = vec![
            Kind::Declare(held, Some(subject.into())).typed(Type::Nothing, at),
            Kind::If(guarded, Some(otherwise.into())).typed(join.ty, at),
        ];
        Ok(Kind::Block(steps).typed(join.ty, at))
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

/// Tells whether there is a `_`. Only `_`s may follow one, and just the last has no guard.
fn require_rest_last(arms: &[Arm]) -> Result<bool> {
    let mut rest = arms
        .iter()
        .skip_while(|arm| !arm.pattern.choices.is_empty())
        .peekable();
    let has_rest = rest.peek().is_some();
    while let Some(arm) = rest.next() {
        let is_in_place = match (arm.guard, rest.peek()) {
            (Some(_), Some(next)) => next.pattern.choices.is_empty(),
            (guard, next) => guard.is_none() && next.is_none(),
        };
        if !is_in_place {
            fail!(
                arm.pattern.at,
                "`_` can only be last, or have a guard and stand before a `_`"
            );
        }
    }
    Ok(has_rest)
}

fn bytes_of(text: Constant) -> &'static [u8] {
    match text {
        Constant::Parts([(_, Constant::Bytes(bytes)), ..]) => bytes,
        _ => &[],
    }
}
