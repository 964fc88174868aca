//! Conversions between scalars.

use std::cmp::Ordering;

use super::arithmetic::sign;
use super::function::{Function, compute};
use super::register;
use crate::source::Position;
use crate::tree::{Expr, Trap};
use crate::types::{Integer, Type};

impl Function<'_, '_> {
    pub fn convert(
        &mut self,
        operand: &'static Expr,
        to: Type,
        wrapping: bool,
        at: Position,
    ) -> String {
        let (value, from) = (self.value(operand), operand.ty);
        let (source, target) = (register(from), register(to));
        let instruction = match (from.stored_integer(), to.stored_integer()) {
            (Some(old), Some(new)) => {
                if !wrapping {
                    let max = if let Type::Enum(named) = to {
                        named.shape().members.len() as i128 - 1
                    } else {
                        new.max()
                    };
                    self.require_range(&value, old, new.min(), max, at);
                }
                return self.resize(&value, old, new);
            }
            (None, Some(integer)) if from.is_float() => {
                return self.intrinsic(
                    target,
                    &format!("fpto{}i.sat.{target}.{from}", sign(integer)),
                    source,
                    &[&value],
                );
            }
            (Some(integer), None) if to.is_float() => format!("{}itofp", sign(integer)),
            _ if to == Type::Float(32) => "fptrunc".to_owned(),
            _ if to == Type::Float(64) => "fpext".to_owned(),
            (None, Some(_)) => "ptrtoint".to_owned(),
            (Some(_), None) => "inttoptr".to_owned(),
            (None, None) => "bitcast".to_owned(),
        };
        let result = compute!(self, "{instruction} {source} {value} to {target}");
        if matches!(to, Type::Pointer(_) | Type::CStr | Type::Procedure(_)) {
            let null = compute!(self, "icmp eq ptr {result}, null");
            self.trap_if(&null, Trap::Conversion, at);
        }
        result
    }

    pub fn resize(&mut self, value: &str, from: Integer, to: Integer) -> String {
        let instruction = match from.bits.cmp(&to.bits) {
            Ordering::Equal => return value.to_owned(),
            Ordering::Greater => "trunc",
            Ordering::Less if from.signed => "sext",
            Ordering::Less => "zext",
        };
        compute!(self, "{instruction} i{} {value} to i{}", from.bits, to.bits)
    }

    fn require_range(&mut self, value: &str, ty: Integer, min: i128, max: i128, at: Position) {
        for (relation, bound, reachable) in
            [("lt", min, ty.min() < min), ("gt", max, ty.max() > max)]
        {
            if reachable {
                let outside = compute!(
                    self,
                    "icmp {}{relation} i{} {value}, {bound}",
                    sign(ty),
                    ty.bits
                );
                self.trap_if(&outside, Trap::Conversion, at);
            }
        }
    }
}
