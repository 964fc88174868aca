//! Builds blocks, statements and patterns.

use super::ast::*;
use super::{Builder, Pair, Rule, all, children, find, get, has, last};
use crate::error::{Result, fail};

impl Builder {
    pub(super) fn block(&mut self, pair: &Pair) -> Result<Block> {
        let at = self.position(pair);
        let statements = self.nested(at, |builder| {
            children(pair)
                .map(|child| builder.statement(&child))
                .collect()
        })?;
        Ok(Block { statements, at })
    }

    pub(super) fn statement(&mut self, pair: &Pair) -> Result<Statement> {
        let kind = match pair.as_rule() {
            Rule::local => StatementKind::Local {
                name: self.first_name(pair),
                mutable: has(pair, Rule::VAR),
                annotation: self.part(pair, Rule::annotation)?,
                value: self.part(pair, Rule::initializer)?,
                undefined: has(pair, Rule::UNDEFINED),
            },
            Rule::defer => StatementKind::Defer(Box::new(self.statement(&last(pair))?)),
            Rule::looping => StatementKind::Loop {
                label: self.label(pair),
                head: self.loop_head(pair)?,
                body: self.block(&last(pair))?,
            },
            Rule::labelled_block => StatementKind::Labelled(
                self.first_name(&get(pair, Rule::label)),
                self.block(&last(pair))?,
            ),
            _ => self.simple(pair)?,
        };
        Ok(Statement {
            kind,
            at: self.position(pair),
        })
    }

    fn simple(&mut self, pair: &Pair) -> Result<StatementKind> {
        let operands = self.nodes(pair)?;
        Ok(match find(pair, Rule::assign) {
            Some(assign) => StatementKind::Assign {
                place: operands[0],
                operator: Operator::spelt(assign.as_str().trim_end_matches('=')),
                value: operands[1],
                at: self.position(&assign),
            },
            None if has(pair, Rule::blank) => StatementKind::Discard(operands[0]),
            None => StatementKind::Expression(operands[0]),
        })
    }

    fn loop_head(&mut self, pair: &Pair) -> Result<LoopHead> {
        let Some(head) = &find(pair, Rule::for_head) else {
            return Ok(self
                .nodes(pair)?
                .pop()
                .map_or(LoopHead::Forever, LoopHead::While));
        };
        let counter = find(head, Rule::counter).map(|counter| self.first_name(&counter));
        let by_pointer = has(head, Rule::ampersand);
        let variable = self.first_name(head);
        let operands = self.nodes(head)?;
        Ok(match self.range(head, &operands) {
            None => LoopHead::Each {
                counter,
                by_pointer,
                variable,
                items: operands[0],
            },
            Some(_) if counter.is_some() || by_pointer => fail!(
                self.position(head),
                "a loop over a range binds one name, without `&`"
            ),
            Some(range) => LoopHead::Range { variable, range },
        })
    }

    fn range(&self, pair: &Pair, bounds: &[Node]) -> Option<Range> {
        let dots = find(pair, Rule::range)?;
        Some(Range {
            first: bounds[0],
            end: bounds[1],
            inclusive: dots.as_str() == "..=",
            at: self.position(&dots),
        })
    }

    pub(super) fn pattern(&mut self, pair: &Pair) -> Result<Pattern> {
        let choices = all(pair, Rule::choice)
            .map(|choice| Ok((self.position(&choice), self.choice(&choice)?)));
        Ok(Pattern {
            choices: choices.collect::<Result<_>>()?,
            at: self.position(pair),
        })
    }

    fn choice(&mut self, pair: &Pair) -> Result<Choice> {
        if has(pair, Rule::NONE) {
            return Ok(Choice::None);
        }
        if has(pair, Rule::SOME) {
            return Ok(Choice::Some(self.names(pair).pop()));
        }
        if let Some(payload) = find(pair, Rule::payload) {
            return Ok(Choice::Payload(self.first_name(pair), self.names(&payload)));
        }
        let bounds = all(pair, Rule::bound)
            .map(|bound| self.nested(self.position(&bound), |builder| builder.bound(&bound)));
        let bounds = bounds.collect::<Result<Vec<_>>>()?;
        Ok(self
            .range(pair, &bounds)
            .map_or(Choice::Value(bounds[0]), Choice::Range))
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
