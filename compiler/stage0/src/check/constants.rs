//! Evaluates constant expressions.

use std::cell::OnceCell;

use super::Context;
use crate::error::{Result, fail};
use crate::leak;
use crate::spelling::Instance;
use crate::syntax::ast::{DeclarationKind, Node, Operator, Precedence};
use crate::tree::{Constant, Expr, Global, Kind};
use crate::types::{Integer, Part, Type};

impl Context<'_> {
    pub(super) fn constant(
        &mut self,
        node: Node,
        expected: Option<Type>,
    ) -> Result<(Constant, Type)> {
        let expr = self.value_or_expect(node, expected)?;
        Ok((self.evaluate(&expr)?, expr.ty))
    }

    pub(super) fn integer_constant(&mut self, node: Node, ty: Type) -> Result<i128> {
        let expr = self.expect(node, ty)?;
        self.integer(&expr)
    }

    pub(super) fn evaluate(&mut self, expr: &Expr) -> Result<Constant> {
        let exact = |value: i128, ty: Integer| match ty.holds(value) {
            true => Ok(Constant::Integer(value)),
            false => fail!(expr.at, "integer overflow in a constant expression"),
        };
        match (&expr.kind, expr.ty.integer()) {
            (Kind::Constant(value), _) => Ok(*value),
            (Kind::AddressOf(place), _) if let Kind::Global(global) = place.kind => {
                Ok(Constant::Global(global))
            }
            (Kind::Retype(value), _) if !self.is_text(expr.ty) => self.evaluate(value),
            (Kind::Spill(array), _) if matches!(array.ty, Type::Array(..)) => {
                let elements = self.evaluate(array)?;
                Ok(self.store(elements, array.ty))
            }
            (Kind::Slice(items, first, end), _) if expr.ty != Type::Str => {
                self.slice_constant(items, [first, end], expr)
            }
            (Kind::Build(parts), _) => {
                let parts = parts.iter().map(|&(offset, ref part)| {
                    Ok((
                        Part {
                            ty: part.ty,
                            offset,
                        },
                        self.evaluate(part)?,
                    ))
                });
                Ok(assemble(parts.collect::<Result<_>>()?))
            }
            (Kind::Negate(value), Some(ty)) => exact(-self.integer(value)?, ty),
            (Kind::Negate(value), None) => Ok(Constant::Float(-self.float(value)?)),
            (Kind::Convert { value, wrapping }, _)
                if !value.ty.is_address() && !expr.ty.is_address() =>
            {
                let converted = convert(self.evaluate(value)?, expr.ty, *wrapping);
                let Some(converted) = converted else {
                    fail!(expr.at, "conversion out of range in a constant expression")
                };
                Ok(converted)
            }
            (Kind::Binary(operator, left, right), None) if expr.ty.is_float() => {
                let (left, right) = (self.float(left)?, self.float(right)?);
                Ok(rounded(float_arithmetic(*operator, left, right), expr.ty))
            }
            (Kind::Binary(operator, left, right), Some(ty))
                if operator.precedence() >= Precedence::Sum =>
            {
                match arithmetic(*operator, self.integer(left)?, self.integer(right)?, ty) {
                    Ok(value) => exact(value, ty),
                    Err(reason) => fail!(expr.at, "{reason} in a constant expression"),
                }
            }
            _ => fail!(expr.at, "this is not a constant expression"),
        }
    }

    fn integer(&mut self, expr: &Expr) -> Result<i128> {
        match self.evaluate(expr)? {
            Constant::Integer(value) => Ok(value),
            _ => unreachable!("an integer expression has an integer value"),
        }
    }

    fn float(&mut self, expr: &Expr) -> Result<f64> {
        match self.evaluate(expr)? {
            Constant::Float(value) => Ok(value),
            _ => unreachable!("a float expression has a float value"),
        }
    }

    /// The address of an array in static storage, which can be written if it is a variable's.
    fn store(&mut self, elements: Constant, ty: Type) -> Constant {
        let item = self.item;
        if !matches!(item.syntax.kind, DeclarationKind::Variable { .. }) {
            return Constant::Elements(leak((elements, ty)));
        }
        let symbol = format!("{:#}.{}", Instance(item, &[]), self.fresh_id());
        let value = OnceCell::from(elements);
        let global = leak(Global {
            item,
            symbol,
            ty,
            value,
        });
        self.checker.globals.push(global);
        Constant::Global(global)
    }

    fn slice_constant(
        &mut self,
        items: &Expr,
        bounds: [&Option<Box<Expr>>; 2],
        whole: &Expr,
    ) -> Result<Constant> {
        let (elements, element, length) = match (self.evaluate(items)?, items.ty) {
            (elements, Type::Array(element, length)) => (elements, element, length),
            (
                Constant::Parts(
                    &[
                        (_, Constant::Elements(&(elements, Type::Array(element, length)))),
                        _,
                    ],
                ),
                _,
            ) => (elements, element, length),
            _ => fail!(whole.at, "this is not a constant expression"),
        };
        let [first, end] = bounds.map(|bound| bound.as_ref().map(|bound| self.integer(bound)));
        let (first, end) = (first.unwrap_or(Ok(0))?, end.unwrap_or(Ok(length.into()))?);
        if first < 0 || first > end || end > length.into() {
            fail!(whole.at, "index out of range in a constant expression");
        }
        let (size, count) = (element.layout().size, (end - first) as u64);
        let kept = first as u64 * size..end as u64 * size;
        let mut parts = match elements {
            _ if count == 0 => return Ok(Constant::Zero),
            Constant::Parts(parts) => parts.to_vec(),
            _ => Vec::new(),
        };
        parts.retain(|(part, _)| kept.contains(&part.offset));
        parts
            .iter_mut()
            .for_each(|(part, _)| part.offset -= kept.start);
        let start = self.store(assemble(parts), Type::Array(element, count));
        Ok(Constant::slice(start, count))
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

/// `None` where the conversion would trap.
fn convert(value: Constant, to: Type, wrapping: bool) -> Option<Constant> {
    let value = match (value, to.stored_integer()) {
        (Constant::Float(value), None) => return Some(rounded(value, to)),
        (Constant::Float(value), Some(ty)) => (value as i128).clamp(ty.min(), ty.max()),
        // Going through an `f64` would round twice.
        (Constant::Integer(value), None) if to == Type::Float(32) => {
            return Some(Constant::Float((value as f32).into()));
        }
        (Constant::Integer(value), None) => return Some(Constant::Float(value as f64)),
        (Constant::Integer(value), Some(ty)) if wrapping => ty.wrap(value),
        (Constant::Integer(value), _) => value,
        _ => unreachable!("only numbers are converted"),
    };
    let fits = match to {
        Type::Enum(named) if let DeclarationKind::Enum(variants) = &named.item.syntax.kind => {
            (0..variants.len() as i128).contains(&value)
        }
        _ => to.integer()?.holds(value),
    };
    fits.then_some(Constant::Integer(value))
}

/// Every NaN becomes the same one, whatever this machine made.
fn rounded(value: f64, ty: Type) -> Constant {
    Constant::Float(match ty {
        _ if value.is_nan() => f64::from_bits(0x7ff8 << 48),
        Type::Float(32) => (value as f32).into(),
        _ => value,
    })
}

/// An `f64` has so many digits that rounding its result gives the right `f32`.
fn float_arithmetic(operator: Operator, left: f64, right: f64) -> f64 {
    match operator {
        Operator::Add => left + right,
        Operator::Subtract => left - right,
        Operator::Multiply => left * right,
        Operator::Divide => left / right,
        _ => left % right,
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
