//! Blocks and statements.

use super::operators::require_operand;
use super::{Context, Frame};
use crate::error::{Result, fail};
use crate::source::Position;
use crate::syntax::ast::{Block, ExprKind, Name, Node, Operator, Statement, StatementKind};
use crate::tree::{Expr, Kind};
use crate::types::Type;

/// How a block, `if`, `match` or `try` is used.
#[derive(Clone, Copy)]
pub enum Use {
    Statement,
    /// For its value, with the expected type.
    Value(Option<Type>),
}

impl Context<'_> {
    pub(super) fn block(&mut self, block: &'static Block, usage: Use) -> Result<Expr> {
        self.scoped(|context| {
            let mut statements = Vec::new();
            let mut diverges = false;
            for (index, statement) in block.statements.iter().enumerate() {
                let usage = if index + 1 == block.statements.len() {
                    usage
                } else {
                    Use::Statement
                };
                let checked = context.statement(statement, usage)?;
                diverges |= checked.ty == Type::Never;
                statements.push(checked);
            }
            let ty = match usage {
                _ if diverges => Type::Never,
                Use::Statement => Type::Nothing,
                Use::Value(_) => statements.last().map_or(Type::Nothing, |last| last.ty),
            };
            require_outcome(
                ty,
                usage,
                block.statements.last().map_or(block.at, |last| last.at),
            )?;
            Ok(Kind::Block(statements).typed(ty, block.at))
        })
    }

    /// Used for its value, a statement has the expected type, unless it diverges or gives none.
    pub(super) fn statement(&mut self, statement: &'static Statement, usage: Use) -> Result<Expr> {
        let kind = match &statement.kind {
            StatementKind::Expression(node) => return self.expression_statement(node, usage),
            StatementKind::Loop { label, head, body } => {
                return self.looping(*label, head, body, statement.at);
            }
            StatementKind::Labelled(label, block) => return self.labelled(*label, block),
            StatementKind::Local {
                name,
                mutable,
                annotation,
                value,
                undefined,
            } => self.local(*name, *mutable, *annotation, *value, *undefined)?,
            StatementKind::Assign {
                place,
                operator,
                value,
                at,
            } => return self.assignment(place, *operator, value, *at),
            StatementKind::Discard(node) => Kind::Block(vec![self.value(node)?]),
            StatementKind::Defer(deferred) => {
                let (deferred, _) = self.framed(Frame::Defer, |context| {
                    context.statement(deferred, Use::Statement)
                })?;
                self.has_deferred = true;
                Kind::Defer(deferred.into())
            }
        };
        Ok(kind.typed(Type::Nothing, statement.at))
    }

    fn expression_statement(&mut self, node: Node, usage: Use) -> Result<Expr> {
        match (usage, &node.kind) {
            (Use::Value(expected), _) => match (self.expression(node, expected)?, expected) {
                (value, Some(ty)) if value.ty.is_value() => self.convert(value, ty, node.start),
                (value, _) => Ok(value),
            },
            (
                _,
                ExprKind::Block(_) | ExprKind::If(..) | ExprKind::Match(..) | ExprKind::Try(..),
            ) => self.branching(node, usage),
            (
                _,
                ExprKind::Call(..)
                | ExprKind::Return(_)
                | ExprKind::Become(_)
                | ExprKind::Raise(_)
                | ExprKind::Break(_)
                | ExprKind::Continue(_),
            ) => self.expression(node, None),
            _ => fail!(node.start, "this value is not used; `_ =` drops it"),
        }
    }

    fn local(
        &mut self,
        name: Name,
        mutable: bool,
        annotation: Option<Node>,
        value: Option<Node>,
        undefined: bool,
    ) -> Result<Kind> {
        let stated = annotation.map(|node| self.value_type(node)).transpose()?;
        let value = match (value, stated) {
            (Some(node), _) => Some(self.value_or_expect(node, stated)?),
            (None, Some(ty)) if !undefined => Some(Expr::constant(
                self.checker.required_default(ty, name.at)?,
                ty,
                name.at,
            )),
            _ => None,
        };
        let ty = stated
            .or(value.as_ref().map(|value| value.ty))
            .expect("a local has a type or a value");
        Ok(Kind::Declare(
            self.declare(name, ty, mutable)?,
            value.map(Box::new),
        ))
    }

    fn assignment(
        &mut self,
        place: Node,
        operator: Option<Operator>,
        value: Node,
        at: Position,
    ) -> Result<Expr> {
        let place = self.mutable_place(place)?;
        if let Some(operator) = operator {
            require_operand(operator, place.ty, at)?;
        }
        let value = if operator.is_some_and(Operator::is_shift) {
            self.integer_value(value)?
        } else {
            self.expect(value, place.ty)?
        };
        Ok(Kind::Assign {
            place: place.into(),
            operator,
            value: value.into(),
        }
        .typed(Type::Nothing, at))
    }
}

/// A branch or body that is used for its value must give one, or diverge.
pub fn require_outcome(ty: Type, usage: Use, at: Position) -> Result<()> {
    match (ty, usage) {
        (Type::Nothing, Use::Value(Some(expected))) => {
            fail!(at, "expected `{expected}`, but this gives no value")
        }
        (Type::Nothing, Use::Value(None)) => fail!(at, "this gives no value"),
        _ => Ok(()),
    }
}
