//! Arithmetic, comparisons and logic.

use super::Context;
use crate::error::{Result, fail};
use crate::source::Position;
use crate::syntax::ast::{ExprKind, Node, Operator, Precedence};
use crate::tree::{Expr, Kind, Pattern};
use crate::types::Type;

impl Context<'_> {
    pub(super) fn negate(
        &mut self,
        operand: Node,
        hint: Option<Type>,
        at: Position,
    ) -> Result<Expr> {
        let value = self.hinted_value(operand, hint.filter(|_| operand.flexible))?;
        let ty = value.ty;
        if !ty.is_float() && !ty.integer().is_some_and(|integer| integer.signed) {
            fail!(at, "`-` needs a signed integer or a float, found `{ty}`");
        }
        Ok(Kind::Negate(value.into()).typed(ty, at))
    }

    pub(super) fn complement(
        &mut self,
        operand: Node,
        hint: Option<Type>,
        at: Position,
    ) -> Result<Expr> {
        let value = self.hinted_value(operand, hint.filter(|_| operand.flexible))?;
        let ty = value.ty;
        let Some(integer) = ty.integer() else {
            fail!(at, "`~` needs an integer, found `{ty}`")
        };
        let all_ones = Expr::integer(integer.wrap(-1), ty, at);
        Ok(Kind::Binary(Operator::BitXor, value.into(), all_ones.into()).typed(ty, at))
    }

    /// `hint` is the expected type, if the whole expression is flexible.
    pub(super) fn binary(
        &mut self,
        operator: Operator,
        left: Node,
        right: Node,
        hint: Option<Type>,
        at: Position,
    ) -> Result<Expr> {
        let (left, right) = match operator {
            Operator::OrElse => {
                return self.content_or(left, at, |context, ty| context.expect(right, ty));
            }
            Operator::Equal | Operator::NotEqual => {
                let equal = self.equality(left, right, at)?;
                return Ok(if operator == Operator::Equal {
                    equal
                } else {
                    equal.inside(Kind::Not, Type::Bool)
                });
            }
            Operator::And | Operator::Or => (
                self.expect(left, Type::Bool)?,
                self.expect(right, Type::Bool)?,
            ),
            _ if operator.is_shift() => {
                (self.hinted_value(left, hint)?, self.integer_value(right)?)
            }
            _ => self.operands(left, right, hint)?,
        };
        require_operand(operator, left.ty, at)?;
        let ty = if operator.precedence() == Precedence::Comparison {
            Type::Bool
        } else {
            left.ty
        };
        Ok(Kind::Binary(operator, left.into(), right.into()).typed(ty, at))
    }

    /// Checks the two sides of an operator or a range, which get one type.
    pub(super) fn operands(
        &mut self,
        left: Node,
        right: Node,
        hint: Option<Type>,
    ) -> Result<(Expr, Expr)> {
        if left.flexible && !right.flexible {
            let right = self.value(right)?;
            return Ok((self.expect(left, right.ty)?, right));
        }
        let left = self.hinted_value(left, hint)?;
        let right = self.expect(right, left.ty)?;
        Ok((left, right))
    }

    fn equality(&mut self, left: Node, right: Node, at: Position) -> Result<Expr> {
        if matches!(right.without_parentheses(), ExprKind::None) {
            let optional = self.value(left)?;
            self.expect(right, optional.ty)?;
            return Ok(Kind::Is(optional.into(), Pattern::of_key(0)).typed(Type::Bool, at));
        }
        let (left, right) = self.operands(left, right, None)?;
        self.equal(left, right, at)
    }
}

pub fn require_operand(operator: Operator, ty: Type, at: Position) -> Result<()> {
    let allowed = match operator {
        Operator::And | Operator::Or => true,
        _ if ty.integer().is_some() => true,
        Operator::Add
        | Operator::Subtract
        | Operator::Multiply
        | Operator::Divide
        | Operator::Remainder => ty.is_float(),
        _ if operator.precedence() == Precedence::Comparison => {
            ty.is_float() || (matches!(ty, Type::Enum(_)) && ty.is_scalar())
        }
        _ => false,
    };
    if !allowed {
        fail!(at, "`{}` does not work on `{ty}`", operator.spelling());
    }
    Ok(())
}
