//! Arithmetic and comparisons, with their traps.

use super::function::{Function, compute};
use super::register;
use crate::source::Position;
use crate::syntax::ast::Operator;
use crate::tree::{Expr, Intrinsic, Trap};
use crate::types::{Integer, Type};

type Operand<'a> = (&'a str, Type);

impl Function<'_, '_> {
    pub fn negate(&mut self, operand: &'static Expr, at: Position) -> String {
        let (value, ty) = (self.value(operand), operand.ty);
        if ty.is_float() {
            compute!(self, "fneg {} {value}", register(ty))
        } else {
            self.arithmetic(Operator::Subtract, ("0", ty), (&value, ty), at)
        }
    }

    pub fn arithmetic(
        &mut self,
        operator: Operator,
        (left, ty): Operand,
        (right, right_type): Operand,
        at: Position,
    ) -> String {
        let name = match operator {
            Operator::Add | Operator::WrappingAdd => "add",
            Operator::Subtract | Operator::WrappingSubtract => "sub",
            Operator::Multiply | Operator::WrappingMultiply => "mul",
            Operator::Divide => "div",
            Operator::Remainder => "rem",
            Operator::BitAnd => "and",
            Operator::BitOr => "or",
            Operator::BitXor => "xor",
            Operator::ShiftLeft => "shl",
            _ if ty.integer().is_some_and(|integer| integer.signed) => "ashr",
            _ => "lshr",
        };
        let llvm_type = register(ty);
        let Some(integer) = ty.integer() else {
            if operator == Operator::Remainder {
                return self.float_remainder(left, right, ty);
            }
            return compute!(self, "f{name} {llvm_type} {left}, {right}");
        };
        let sign = sign(integer);
        let right = match operator {
            Operator::Add | Operator::Subtract | Operator::Multiply => {
                let pair = format!("{{ {llvm_type}, i1 }}");
                let outcome = self.intrinsic(
                    &pair,
                    &format!("{sign}{name}.with.overflow.{llvm_type}"),
                    llvm_type,
                    &[left, right],
                );
                let result = compute!(self, "extractvalue {pair} {outcome}, 0");
                let overflowed = compute!(self, "extractvalue {pair} {outcome}, 1");
                self.trap_if(&overflowed, Trap::Overflow, at);
                return result;
            }
            Operator::Divide | Operator::Remainder => {
                let divisor = self.divisor(operator, left, right, integer, at);
                return compute!(self, "{sign}{name} {llvm_type} {left}, {divisor}");
            }
            _ if operator.is_shift() => {
                let outside = compute!(
                    self,
                    "icmp uge {} {right}, {}",
                    register(right_type),
                    integer.bits
                );
                self.trap_if(&outside, Trap::Shift, at);
                self.resize(
                    right,
                    right_type.integer().expect("a count is an integer"),
                    integer,
                )
            }
            _ => right.to_owned(),
        };
        compute!(self, "{name} {llvm_type} {left}, {right}")
    }

    /// LLVM's own would need the C library.
    fn float_remainder(&mut self, left: &str, right: &str, ty: Type) -> String {
        if ty == Type::Float(32) {
            let [left, right] =
                [left, right].map(|value| compute!(self, "fpext float {value} to double"));
            let remainder = self.float_remainder(&left, &right, Type::Float(64));
            return compute!(self, "fptrunc double {remainder} to float");
        }
        let remainder = self.unit.procedure(self.unit.program.float_remainder);
        compute!(
            self,
            "call double {remainder}(double {left}, double {right})"
        )
    }

    pub fn apply(&mut self, intrinsic: Intrinsic, operands: &'static [Expr], ty: Type) -> String {
        let operands: Vec<String> = operands.iter().map(|operand| self.value(operand)).collect();
        let (operands, llvm_type): (Vec<&str>, _) =
            (operands.iter().map(String::as_str).collect(), register(ty));
        let name = match intrinsic {
            Intrinsic::SquareRoot => format!("sqrt.{ty}"),
            Intrinsic::CopySign => format!("copysign.{ty}"),
            Intrinsic::CountOnes => format!("ctpop.{llvm_type}"),
            Intrinsic::LeadingZeros => return self.count_zeros("ctlz", operands[0], llvm_type),
            Intrinsic::TrailingZeros => return self.count_zeros("cttz", operands[0], llvm_type),
            Intrinsic::MultiplyHigh => return self.multiply_high(operands[0], operands[1], ty),
        };
        self.intrinsic(llvm_type, &name, llvm_type, &operands)
    }

    fn count_zeros(&mut self, name: &str, value: &str, ty: &str) -> String {
        let name = self.unit.declare(&format!("llvm.{name}.{ty}"), |name| {
            format!("declare {ty} {name}({ty}, i1)")
        });
        compute!(self, "call {ty} {name}({ty} {value}, i1 false)")
    }

    fn multiply_high(&mut self, left: &str, right: &str, ty: Type) -> String {
        let narrow = ty.integer().expect("the operands are integers");
        let wide = Integer {
            bits: narrow.bits * 2,
            ..narrow
        };
        let [left, right] = [left, right].map(|value| self.resize(value, narrow, wide));
        let product = compute!(self, "mul i{} {left}, {right}", wide.bits);
        let high = compute!(self, "lshr i{} {product}, {}", wide.bits, narrow.bits);
        self.resize(&high, wide, narrow)
    }

    /// Traps where division must, and gives a divisor for which LLVM defines the result.
    fn divisor(
        &mut self,
        operator: Operator,
        left: &str,
        right: &str,
        integer: Integer,
        at: Position,
    ) -> String {
        let bits = integer.bits;
        let zero = compute!(self, "icmp eq i{bits} {right}, 0");
        self.trap_if(&zero, Trap::DivisionByZero, at);
        if !integer.signed {
            return right.to_owned();
        }
        let minus_one = compute!(self, "icmp eq i{bits} {right}, -1");
        if operator == Operator::Remainder {
            return compute!(self, "select i1 {minus_one}, i{bits} 1, i{bits} {right}");
        }
        let smallest = compute!(self, "icmp eq i{bits} {left}, {}", integer.min());
        let overflows = compute!(self, "and i1 {smallest}, {minus_one}");
        self.trap_if(&overflows, Trap::Overflow, at);
        right.to_owned()
    }

    /// Gives an `i1`.
    pub fn compare(&mut self, operator: Operator, left: &str, right: &str, ty: Type) -> String {
        let relation = match operator {
            Operator::Less => "lt",
            Operator::LessOrEqual => "le",
            Operator::Greater => "gt",
            Operator::GreaterOrEqual => "ge",
            _ => "eq",
        };
        let instruction = match ty.stored_integer() {
            _ if ty.is_float() => "fcmp o".to_owned(),
            Some(integer) if operator != Operator::Equal => format!("icmp {}", sign(integer)),
            _ => "icmp ".to_owned(),
        };
        compute!(
            self,
            "{instruction}{relation} {} {left}, {right}",
            register(ty)
        )
    }
}

/// The letter by which LLVM's instructions tell signed from unsigned.
pub fn sign(integer: Integer) -> char {
    if integer.signed { 's' } else { 'u' }
}
