//! Builds blocks and statements.

use super::ast::*;
use super::{Builder, Pair, Rule, children, find, get, has, last};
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

    pub(super) fn range(&self, pair: &Pair, bounds: &[Node]) -> Option<Range> {
        let dots = find(pair, Rule::range)?;
        Some(Range {
            first: bounds[0],
            end: bounds[1],
            inclusive: dots.as_str() == "..=",
            at: self.position(&dots),
        })
    }
}
