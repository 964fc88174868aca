//! `if`, and the one type that the branches of anything must have.

use super::Context;
use super::statements::Use;
use crate::error::{Result, fail};
use crate::source::Position;
use crate::syntax::ast::{Block, ExprKind, Node, Operator};
use crate::tree::{Expr, Kind};
use crate::types::Type;

/// Gives the branches of an `if`, `match` or `try` one type.
pub struct Join {
    pub usage: Use,
    pub ty: Type,
}

impl Join {
    pub fn new(usage: Use) -> Self {
        Self {
            usage,
            ty: Type::Never,
        }
    }

    pub fn add(&mut self, branch: Expr) -> Expr {
        match self.usage {
            _ if branch.ty == Type::Never => {}
            Use::Statement => self.ty = Type::Nothing,
            Use::Value(_) => (self.ty, self.usage) = (branch.ty, Use::Value(Some(branch.ty))),
        }
        branch
    }
}

impl Context<'_> {
    pub(super) fn branching(&mut self, node: Node, usage: Use) -> Result<Expr> {
        match &node.kind {
            ExprKind::Block(block) => self.block(block, usage),
            ExprKind::If(branches, otherwise) => {
                self.conditional(branches, otherwise.as_ref(), usage, node.at)
            }
            ExprKind::Match(subject, arms) => self.matching(subject, arms, usage, node.at),
            ExprKind::Try(body, handlers) => self.attempt(body, handlers, usage, node.at),
            _ => unreachable!("the expression has no branches"),
        }
    }

    fn conditional(
        &mut self,
        branches: &'static [(Node, Block)],
        otherwise: Option<&'static Block>,
        usage: Use,
        at: Position,
    ) -> Result<Expr> {
        if otherwise.is_none() && matches!(usage, Use::Value(_)) {
            fail!(at, "an `if` whose value is used needs an `else`");
        }
        let mut join = Join::new(usage);
        let branches = branches.iter().map(|(test, block)| {
            self.scoped(|context| {
                Ok((
                    context.test(test)?,
                    join.add(context.block(block, join.usage)?),
                ))
            })
        });
        let branches = branches.collect::<Result<_>>()?;
        let Some(otherwise) = otherwise else {
            return Ok(Kind::If(branches, None).typed(Type::Nothing, at));
        };
        let otherwise = join.add(self.block(otherwise, join.usage)?);
        Ok(Kind::If(branches, Some(otherwise.into())).typed(join.ty, at))
    }

    /// The test of an `if` or `while`, whose patterns may bind names in the current scope.
    pub(super) fn test(&mut self, node: Node) -> Result<Expr> {
        match &node.kind {
            ExprKind::Is(subject, pattern) => self.is(subject, pattern, true, node.at),
            ExprKind::Binary(Operator::And, left, right) => Ok(Kind::Binary(
                Operator::And,
                self.test(left)?.into(),
                self.test(right)?.into(),
            )
            .typed(Type::Bool, node.at)),
            _ => self.expect(node, Type::Bool),
        }
    }
}
