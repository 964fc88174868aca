//! Operators and conversions.

use super::Generator;
use super::expressions::Typing;
use super::machine::{Code, Flow, Value, trap};
use super::types::{INTEGERS, Integer, Type};

const INTEGER_OPERATORS: [&str; 13] = [
    "+", "-", "*", "/", "%", "+%", "-%", "*%", "&", "|", "^", "<<", ">>",
];

impl Generator<'_> {
    /// A form that only some types have.
    pub(super) fn operation(&mut self, ty: &Type) -> Option<Code> {
        match (ty, self.random.usize(..10)) {
            (Type::Integer(_) | Type::Float(_), 0..=4) => Some(self.binary(ty)),
            (Type::Integer(_) | Type::Float(_), 5) => Some(self.unary(ty)),
            (Type::Integer(integer), 6) => self.integer_from_other(*integer),
            (Type::Float(bits), 6) => Some(self.float_from_bits(*bits)),
            (Type::Integer(integer), 7) if self.one_in(2) => Some(self.bit_operation(*integer)),
            (Type::Float(_), 7) if self.one_in(2) => Some(self.copy_sign(ty)),
            (Type::Integer(_) | Type::Float(_), _) => {
                let from = self.number_type();
                Some(self.cast(&from, ty))
            }
            (Type::Bool, 0..=4) => Some(self.comparison()),
            (Type::Bool, 5..=7) => Some(self.logic()),
            (Type::Bool, _) => Some(self.is_test(false)?.between("(", ")")),
            (Type::Str, _) => Some(self.substring()),
            (_, 0..=2) if ty.is_plain_enum() => Some(self.enum_from_integer(ty)),
            _ => None,
        }
    }

    pub(super) fn constant_operation(&mut self, ty: &Type) -> Code {
        let other = self.number_type();
        match self.random.usize(..8) {
            0..=2 => self.binary(ty),
            3 => self.unary(ty),
            4 => self.cast(&other, ty),
            _ => self.leaf(ty, Typing::Own),
        }
    }

    fn number_type(&mut self) -> Type {
        if self.one_in(3) {
            Type::Float(self.pick(&[32, 64]))
        } else {
            Type::Integer(self.integer_type())
        }
    }

    /// An arithmetic operator for a type, and its right side.
    pub(super) fn operator_and_operand(&mut self, ty: &Type) -> (&'static str, Code) {
        let operator =
            self.pick(&INTEGER_OPERATORS[..if matches!(ty, Type::Float(_)) { 5 } else { 13 }]);
        match (operator, ty) {
            ("<<" | ">>", Type::Integer(integer)) => {
                (operator, self.mostly_below(integer.bits as usize))
            }
            _ => (operator, self.expected(ty)),
        }
    }

    /// An integer of any type, for an index or a shift's count.
    pub(super) fn mostly_below(&mut self, limit: usize) -> Code {
        if self.one_in(2) {
            let value = self.random.usize(..limit);
            return Code::constant(value.to_string(), Value::Integer(value as i128));
        }
        let ty = Type::Integer(self.integer_type());
        let value = self.own(&ty);
        let text = format!("({value} % {limit})");
        if self.one_in(3) {
            value.between("(", ")")
        } else {
            value.map(text, move |value| {
                Ok(Value::Integer(value.integer() % limit as i128))
            })
        }
    }

    fn binary(&mut self, ty: &Type) -> Code {
        let (left, operator, right) = if self.one_in(5) {
            (
                self.literal(ty, Typing::Expected),
                self.pick(&INTEGER_OPERATORS[..4]),
                self.own(ty),
            )
        } else {
            let (left, (operator, right)) = (self.own(ty), self.operator_and_operand(ty));
            (left, operator, right)
        };
        let ty = ty.clone();
        Code::new(format!("({left} {operator} {right})"), move |out| {
            arithmetic(operator, &ty, left.run(out)?, right.run(out)?)
        })
    }

    fn unary(&mut self, ty: &Type) -> Code {
        let operator = match ty {
            Type::Float(_) if self.surroundings.constant => "-",
            Type::Float(_) => self.pick(&["-", "sqrt"]),
            Type::Integer(Integer { signed: true, .. }) => self.pick(&["-", "~"]),
            _ => "~",
        };
        let (operand, ty) = (self.own(ty), ty.clone());
        let text = format!("({operator}({operand}))");
        operand.map(text, move |value| match (value, operator) {
            (Value::Float(value), "-") => Ok(Value::Float(-value)),
            (Value::Float(value), _) => Ok(rounded(value.sqrt(), &ty)),
            (value, "-") => arithmetic("-", &ty, Value::Integer(0), value),
            (value, _) => arithmetic("-%", &ty, Value::Integer(-1), value),
        })
    }

    fn bit_operation(&mut self, integer: Integer) -> Code {
        let ty = Type::Integer(integer);
        let operand = self.own(&ty);
        if self.one_in(3) {
            let factor = self.expected(&ty);
            return Code::new(format!("multiply_high({operand}, {factor})"), move |out| {
                let product = operand
                    .run(out)?
                    .integer()
                    .wrapping_mul(factor.run(out)?.integer());
                Ok(Value::Integer(integer.truncate(product >> integer.bits)))
            });
        }
        let name = self.pick(&["popcount", "leading_zeros", "trailing_zeros"]);
        let text = format!("{name}({operand})");
        operand.map(text, move |value| {
            let bits = (0..integer.bits).map(|place| value.integer() >> place & 1 == 1);
            let count = match name {
                "popcount" => bits.filter(|&bit| bit).count(),
                "leading_zeros" => bits.rev().take_while(|&bit| !bit).count(),
                _ => bits.take_while(|&bit| !bit).count(),
            };
            Ok(Value::Integer(count as i128))
        })
    }

    /// The sign is a literal's, since that of a NaN is not defined.
    fn copy_sign(&mut self, ty: &Type) -> Code {
        let (size, sign) = (self.own(ty), self.literal(ty, Typing::Expected));
        Code::new(format!("copysign({size}, {sign})"), move |out| {
            Ok(Value::Float(
                size.run(out)?.float().copysign(sign.run(out)?.float()),
            ))
        })
    }

    fn cast(&mut self, from: &Type, to: &Type) -> Code {
        let wraps = matches!((from, to), (Type::Integer(_), Type::Integer(_))) && self.one_in(2);
        let (operand, to) = (self.own(from), to.clone());
        let text = format!("({operand} as{} {to})", if wraps { "%" } else { "" });
        operand.map(text, move |value| match (value, &to) {
            (Value::Float(value), Type::Integer(to)) => Ok(Value::Integer(
                (value as i128).clamp(to.lowest(), to.highest()),
            )),
            (Value::Float(value), _) => Ok(rounded(value, &to)),
            (value, Type::Integer(to)) if wraps => Ok(Value::Integer(to.truncate(value.integer()))),
            (value, Type::Integer(to)) => fitted(value.integer(), *to, "conversion out of range"),
            // Going through an `f64` would round twice.
            (value, Type::Float(32)) => Ok(Value::Float(f64::from(value.integer() as f32))),
            (value, _) => Ok(Value::Float(value.integer() as f64)),
        })
    }

    fn integer_from_other(&mut self, integer: Integer) -> Option<Code> {
        let ty = Type::Integer(integer);
        match self.random.usize(..4) {
            0 => Some(self.cast(&Type::Bool, &ty)),
            1 => self
                .palette_type_where(Type::is_plain_enum)
                .map(|from| self.cast(&from, &ty)),
            2 => Some(self.byte_of_string().between("(", &format!(" as {ty})"))),
            _ => {
                let items = if self.one_in(2) {
                    self.slice_type()
                } else {
                    self.palette_type_where(|ty| ty.element().is_some())?
                };
                let items = self.sequence(&items);
                let text = format!("{items}.len");
                let length = items.map(text, |items| {
                    Ok(Value::Integer(items.elements().len() as i128))
                });
                Some(length.between("(", &format!(" as {ty})")))
            }
        }
    }

    fn float_from_bits(&mut self, bits: u32) -> Code {
        let same_size = INTEGERS
            .into_iter()
            .filter(|integer| integer.bits == bits)
            .collect::<Vec<_>>();
        let from = Type::Integer(self.pick(&same_size));
        let operand = self.own(&from);
        let text = format!("bitcast[f{bits}]({operand})");
        operand.map(text, move |value| {
            let pattern = value.integer();
            Ok(Value::Float(if bits == 32 {
                f32::from_bits(pattern as u32).into()
            } else {
                f64::from_bits(pattern as u64)
            }))
        })
    }

    fn enum_from_integer(&mut self, ty: &Type) -> Code {
        let count = ty.variants().len();
        let tag = self.mostly_below(count + 1);
        let text = format!("({tag} as {ty})");
        tag.map(text, move |tag| match usize::try_from(tag.integer()) {
            Ok(tag) if tag < count => Ok(Value::Variant(tag, Vec::new())),
            _ => trap("conversion out of range"),
        })
    }

    fn logic(&mut self) -> Code {
        let left = self.expected(&Type::Bool);
        if self.one_in(4) {
            let text = format!("(not {left})");
            return left.map(text, |value| Ok(Value::truth(!value.is_true())));
        }
        let (operator, right) = (self.pick(&["and", "or"]), self.expected(&Type::Bool));
        short_circuit(left, operator, right).between("(", ")")
    }
}

pub fn short_circuit(left: Code, operator: &'static str, right: Code) -> Code {
    Code::new(
        format!("{left} {operator} {right}"),
        move |out| match left.run(out)? {
            first if first.is_true() == (operator == "or") => Ok(first),
            _ => right.run(out),
        },
    )
}

pub fn arithmetic(operator: &str, ty: &Type, left: Value, right: Value) -> Flow {
    match (ty, &left, &right) {
        (Type::Integer(integer), ..) => {
            integer_arithmetic(operator, *integer, left.integer(), right.integer())
        }
        // An `f64` has enough digits that rounding its result to an `f32` gives the `f32` result.
        (_, Value::Float(a), Value::Float(b)) => Ok(rounded(
            match operator {
                "+" => a + b,
                "-" => a - b,
                "*" => a * b,
                "/" => a / b,
                _ => a % b,
            },
            ty,
        )),
        _ => unreachable!("arithmetic is on numbers"),
    }
}

fn integer_arithmetic(operator: &str, integer: Integer, a: i128, b: i128) -> Flow {
    let result = match operator {
        "/" | "%" if b == 0 => return trap("division by zero"),
        "<<" | ">>" if b < 0 || b >= integer.bits.into() => return trap("shift out of range"),
        "+" | "+%" => a + b,
        "-" | "-%" => a - b,
        "*" => a.checked_mul(b).unwrap_or(i128::MAX),
        "*%" => a.wrapping_mul(b),
        "/" => a / b,
        "%" => a % b,
        "&" => a & b,
        "|" => a | b,
        "^" => a ^ b,
        "<<" => a << b,
        _ => a >> b,
    };
    let checked = matches!(operator, "+" | "-" | "*" | "/");
    fitted(
        if checked {
            result
        } else {
            integer.truncate(result)
        },
        integer,
        "integer overflow",
    )
}

fn fitted(value: i128, integer: Integer, reason: &'static str) -> Flow {
    if integer.truncate(value) == value {
        Ok(Value::Integer(value))
    } else {
        trap(reason)
    }
}

pub fn rounded(value: f64, ty: &Type) -> Value {
    Value::Float(if *ty == Type::Float(32) {
        f64::from(value as f32)
    } else {
        value
    })
}
