//! Evaluates constant expressions.

use super::Context;
use crate::error::{Result, fail};
use crate::syntax::ast::{Node, Operator, Precedence};
use crate::tree::{Constant, Expr, Kind};
use crate::types::{Integer, Part, Type};

impl Context<'_> {
    pub(super) fn constant(
        &mut self,
        node: Node,
        expected: Option<Type>,
    ) -> Result<(Constant, Type)> {
        let expr = self.value_or_expect(node, expected)?;
        Ok((evaluate(&expr)?, expr.ty))
    }

    pub(super) fn integer_constant(&mut self, node: Node, ty: Type) -> Result<i128> {
        integer(&self.expect(node, ty)?)
    }
}

pub fn assemble(mut parts: Vec<(Part, Constant)>) -> Constant {
    parts.retain(|(_, value)| !value.is_zero());
    parts.sort_by_key(|(part, _)| part.offset);
    if parts.is_empty() {
        Constant::Zero
    } else {
        Constant::Parts(parts.leak())
    }
}

fn evaluate(expr: &Expr) -> Result<Constant> {
    if let Some(value) = address(expr) {
        return Ok(value);
    }
    let exact = |value: i128, ty: Integer, reason: &str| match ty.holds(value) {
        true => Ok(Constant::Integer(value)),
        false => fail!(expr.at, "{reason} in a constant expression"),
    };
    match (&expr.kind, expr.ty.integer()) {
        (Kind::Constant(value), _) => Ok(*value),
        (Kind::Retype(value), _) => evaluate(value),
        (Kind::Build(parts), _) => {
            let parts = parts.iter().map(|(offset, part)| {
                Ok((
                    Part {
                        ty: part.ty,
                        offset: *offset,
                    },
                    evaluate(part)?,
                ))
            });
            Ok(assemble(parts.collect::<Result<_>>()?))
        }
        (Kind::Negate(value), Some(ty)) => exact(-integer(value)?, ty, "integer overflow"),
        (Kind::Negate(value), None) => match evaluate(value)? {
            Constant::Float(value) => Ok(Constant::Float(-value)),
            _ => unreachable!("a float constant is a literal or its negation"),
        },
        (Kind::Convert { value, wrapping }, Some(ty)) if value.ty.integer().is_some() => {
            let value = integer(value)?;
            exact(
                if *wrapping { ty.wrap(value) } else { value },
                ty,
                "conversion out of range",
            )
        }
        (Kind::Binary(operator, left, right), Some(ty))
            if operator.precedence() >= Precedence::Sum =>
        {
            match arithmetic(*operator, integer(left)?, integer(right)?, ty) {
                Ok(value) => exact(value, ty, "integer overflow"),
                Err(reason) => fail!(expr.at, "{reason} in a constant expression"),
            }
        }
        _ => fail!(expr.at, "this is not a constant expression"),
    }
}

fn address(expr: &Expr) -> Option<Constant> {
    let Kind::AddressOf(place) = &expr.kind else {
        return None;
    };
    let Kind::Global(global) = place.kind else {
        return None;
    };
    Some(Constant::Global(global))
}

fn integer(expr: &Expr) -> Result<i128> {
    match evaluate(expr)? {
        Constant::Integer(value) => Ok(value),
        _ => unreachable!("an integer expression has an integer value"),
    }
}

/// The exact result, which may not fit `ty`.
fn arithmetic(
    operator: Operator,
    left: i128,
    right: i128,
    ty: Integer,
) -> std::result::Result<i128, &'static str> {
    Ok(match operator {
        Operator::Divide | Operator::Remainder if right == 0 => return Err("division by zero"),
        _ if operator.is_shift() && !(0..i128::from(ty.bits)).contains(&right) => {
            return Err("shift out of range");
        }
        Operator::Add => left + right,
        Operator::Subtract => left - right,
        Operator::Multiply => left.saturating_mul(right),
        Operator::Divide => left / right,
        Operator::Remainder => left % right,
        Operator::WrappingAdd => ty.wrap(left + right),
        Operator::WrappingSubtract => ty.wrap(left - right),
        Operator::WrappingMultiply => ty.wrap(left.wrapping_mul(right)),
        Operator::ShiftLeft => ty.wrap(left << right),
        Operator::ShiftRight => left >> right,
        Operator::BitAnd => left & right,
        Operator::BitOr => left | right,
        Operator::BitXor => left ^ right,
        _ => unreachable!("`{}` is not arithmetic", operator.spelling()),
    })
}
