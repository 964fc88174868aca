//! Builds patterns. One inside another becomes a name, and a test of that name: `some(0) if a`
//! is built as `some(x) if x is 0 and a`.

use super::ast::*;
use super::{Builder, Pair, Rule, all, children, find, get, has, last};
use crate::error::{Result, fail};

/// What has been taken out of a pattern.
#[derive(Default)]
struct Inner {
    tests: Vec<Node>,
    /// Whether the program's own names are bound, at any depth.
    binds: bool,
}

impl Builder {
    pub(super) fn arm(&mut self, pair: &Pair) -> Result<Arm> {
        let mut inner = Inner::default();
        let pattern = self.pattern(&get(pair, Rule::pattern), &mut inner)?;
        inner.tests.extend(self.part(pair, Rule::guard)?);
        Ok(Arm {
            pattern,
            guard: conjunction(&inner.tests),
            body: self.statement(&last(pair))?,
        })
    }

    pub(super) fn is_test(&mut self, subject: Node, pair: &Pair) -> Result<ExprKind> {
        let (mut inner, at) = (Inner::default(), self.position(pair));
        let outer = ExprKind::Is(subject, self.pattern(&last(pair), &mut inner)?);
        let Some(rest) = conjunction(&inner.tests) else {
            return Ok(outer);
        };
        let test = ExprKind::Binary(Operator::And, Expr::new(outer, subject.start, at), rest);
        if inner.binds {
            return Ok(test);
        }
        // Only the test of an `if` can bind the names that were made up.
        let answer = |truth| {
            let kind = StatementKind::Expression(Expr::new(ExprKind::Bool(truth), at, at));
            let statements = vec![Statement { kind, at }];
            Block { statements, at }
        };
        let branch = (Expr::new(test, subject.start, at), answer(true));
        Ok(ExprKind::If(vec![branch], Some(answer(false))))
    }

    fn pattern(&mut self, pair: &Pair, inner: &mut Inner) -> Result<Pattern> {
        let (at, before) = (self.position(pair), inner.tests.len());
        let choices = all(pair, Rule::choice)
            .map(|choice| Ok((self.position(&choice), self.choice(&choice, inner)?)))
            .collect::<Result<Vec<_>>>()?;
        if choices.len() > 1 && inner.tests.len() > before {
            fail!(at, "choices joined by `|` cannot hold patterns");
        }
        Ok(Pattern { choices, at })
    }

    fn choice(&mut self, pair: &Pair, inner: &mut Inner) -> Result<Choice> {
        if has(pair, Rule::NONE) {
            return Ok(Choice::None);
        }
        if has(pair, Rule::SOME) {
            let content = children(pair).nth(1).map(|part| self.binding(&part, inner));
            return Ok(Choice::Some(content.transpose()?));
        }
        if let Some(payload) = find(pair, Rule::payload) {
            let names = children(&payload).map(|part| self.binding(&part, inner));
            let names = names.collect::<Result<_>>()?;
            return Ok(Choice::Payload(self.first_name(pair), names));
        }
        let bounds = all(pair, Rule::bound)
            .map(|bound| self.nested(self.position(&bound), |builder| builder.bound(&bound)));
        let bounds = bounds.collect::<Result<Vec<_>>>()?;
        Ok(self
            .range(pair, &bounds)
            .map_or(Choice::Value(bounds[0]), Choice::Range))
    }

    fn binding(&mut self, pair: &Pair, inner: &mut Inner) -> Result<Name> {
        if pair.as_rule() != Rule::pattern {
            inner.binds |= pair.as_rule() == Rule::name;
            return Ok(self.name(pair));
        }
        let (at, place) = (self.position(pair), inner.tests.len());
        let text = format!("part at {}", at.offset).leak();
        let name = Name { text, at };
        let pattern = self.nested(at, |builder| builder.pattern(pair, inner))?;
        let test = ExprKind::Is(Expr::new(ExprKind::Name(name), at, at), pattern);
        inner.tests.insert(place, Expr::new(test, at, at));
        Ok(name)
    }

    fn bound(&mut self, pair: &Pair) -> Result<Node> {
        if has(pair, Rule::name) {
            return self.qualified_name(pair);
        }
        let (literal, at) = (self.primary(&last(pair))?, self.position(pair));
        if matches!(literal.kind, ExprKind::Interpolation(_)) {
            fail!(at, "a pattern cannot have holes");
        }
        Ok(if has(pair, Rule::minus) {
            Expr::new(ExprKind::Negate(literal), at, at)
        } else {
            literal
        })
    }
}

/// Balanced, so that a wide pattern does not make a deep tree.
fn conjunction(tests: &[Node]) -> Option<Node> {
    if tests.len() < 2 {
        return tests.first().copied();
    }
    let (left, right) = tests.split_at(tests.len() / 2);
    let (left, right) = (conjunction(left)?, conjunction(right)?);
    let kind = ExprKind::Binary(Operator::And, left, right);
    Some(Expr::new(kind, left.start, right.at))
}
