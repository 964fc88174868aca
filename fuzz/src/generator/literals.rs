//! Literals, and the construction of structs, variants and arrays.

use super::expressions::Typing;
use super::machine::{Code, Place, Value, run_all};
use super::numbers::rounded;
use super::types::{Integer, Type};
use super::{Generator, Storage, joined};

pub const STRINGS: [&str; 6] = ["", "a", "ab", "ba", "eight by", "more than eight"];
const FLOATS: [f64; 12] = [
    0.0,
    1.0,
    0.5,
    0.1,
    2.75,
    127.9,
    256.0,
    16777217.0,
    2147483648.0,
    1.8446744073709552e19,
    3e38,
    1e-40,
];

impl Generator<'_> {
    pub(super) fn literal(&mut self, ty: &Type, typing: Typing) -> Code {
        let code = match ty {
            Type::Bool => {
                let truth = self.random.bool();
                return Code::constant(truth.to_string(), Value::truth(truth));
            }
            Type::Str => {
                let text = self.pick(&STRINGS);
                return Code::constant(format!("{text:?}"), Value::string(text));
            }
            Type::Integer(integer) => {
                let code = self.integer_literal(*integer);
                return if typing == Typing::Own {
                    code.between("(", &format!(" as {ty})"))
                } else {
                    code
                };
            }
            Type::Named(_) if ty.is_enum() => return self.variant(ty, typing),
            Type::Named(_) => return self.construction(ty),
            Type::Array(element, length) => return self.array(element, *length, typing),
            Type::Pointer(target) => return self.pointer_to_variable(target),
            Type::Optional(content) if !self.one_in(3) => return self.some(content, typing),
            Type::Optional(_) => Code::constant("none".into(), Value::Variant(0, Vec::new())),
            Type::Float(bits) => self.float_literal(*bits),
            Type::Slice(element) => {
                let length = self.random.usize(..=3);
                let array = self.array(element, length, Typing::Expected);
                array.clone().map(array.text, move |array| {
                    Ok(Value::Slice(Place::holding(array), 0..length))
                })
            }
            Type::Parameter => unreachable!("a type parameter has no literals"),
        };
        if typing == Typing::Own && self.surroundings.constant && matches!(ty, Type::Float(_)) {
            let (wide, ty) = (self.float_literal(64), ty.clone());
            let text = format!("({wide} as {ty})");
            wide.map(text, move |value| Ok(rounded(value.float(), &ty)))
        } else if typing == Typing::Own {
            code.between(&format!("same[{ty}]("), ")")
        } else {
            code
        }
    }

    /// Mostly small, or at an edge.
    pub(super) fn interesting_integer(&mut self, integer: Integer) -> i128 {
        let near = self.random.i128(-1..=1);
        integer.truncate(match self.random.usize(..10) {
            0 => integer.lowest() + near,
            1 => (1 << self.random.u32(..integer.bits)) + near,
            2 | 3 => self.random.i128(..),
            4 => self.random.i128(-4..0),
            5 => (1 << (integer.bits - 1)) + near,
            _ => self.random.i128(0..7),
        })
    }

    fn integer_literal(&mut self, integer: Integer) -> Code {
        let value = self.interesting_integer(integer);
        let text = if value > 9 && self.one_in(2) {
            format!("{value:#x}")
        } else {
            value.to_string()
        };
        Code::constant(text, Value::Integer(value))
    }

    fn float_literal(&mut self, bits: u32) -> Code {
        if self.one_in(4) {
            // The digits fit an `f64`, so an `f32` is rounded once.
            let (digits, power) = (self.random.u64(..1 << 32), self.random.i32(-170..=90));
            let value = digits as f64 * 2f64.powi(power - 8);
            let text = format!("{:#x}.{:02x}p{power}", digits >> 8, digits & 0xff);
            return Code::constant(text, rounded(value, &Type::Float(bits)));
        }
        let value = self.pick(&FLOATS) * self.pick(&[1.0, 1.0, -1.0]);
        match bits {
            32 => Code::constant(
                format!("{:?}", value as f32),
                Value::Float(f64::from(value as f32)),
            ),
            _ => Code::constant(format!("{value:?}"), Value::Float(value)),
        }
    }

    fn some(&mut self, content: &Type, typing: Typing) -> Code {
        // Inside an optional that converts implicitly, a `none` would be the outer one's.
        let implicit =
            typing == Typing::Expected && !matches!(content, Type::Optional(_)) && self.one_in(2);
        let value = self.expression(content, typing);
        let text = if implicit {
            value.text.clone()
        } else {
            format!("some({value})")
        };
        value.map(text, |value| Ok(Value::Variant(1, vec![value])))
    }

    fn variant(&mut self, ty: &Type, typing: Typing) -> Code {
        let tag = self.random.usize(..ty.variants().len());
        let payload: Vec<Code> = ty.variants()[tag]
            .iter()
            .map(|part| self.expected(part))
            .collect();
        let owner = if typing == Typing::Own {
            ty.to_string()
        } else {
            String::new()
        };
        let arguments = if payload.is_empty() {
            String::new()
        } else {
            format!("({})", joined(&payload, ", "))
        };
        Code::new(format!("{owner}.V{tag}{arguments}"), move |out| {
            Ok(Value::Variant(tag, run_all(&payload, out)?))
        })
    }

    /// Some fields by position, then others by name in any order, and the rest by default.
    fn construction(&mut self, ty: &Type) -> Code {
        let fields = ty.fields().to_vec();
        let positional = self.random.usize(..=fields.len());
        let mut order: Vec<usize> = (0..fields.len()).collect();
        order.retain(|&index| index < positional || fields[index].1.is_none() || !self.one_in(3));
        self.random.shuffle(&mut order[positional..]);
        let values: Vec<Code> = order
            .iter()
            .map(|&index| self.expected(&fields[index].0))
            .collect();
        let written = order.iter().zip(&values).map(|(index, value)| {
            if *index < positional {
                value.to_string()
            } else {
                format!("f{index}: {value}")
            }
        });
        Code::new(format!("{ty}({})", joined(written, ", ")), move |out| {
            let mut parts: Vec<Value> = fields
                .iter()
                .map(|field| field.1.clone().unwrap_or(Value::Nothing))
                .collect();
            for (&index, value) in order.iter().zip(&values) {
                parts[index] = value.run(out)?;
            }
            Ok(Value::Parts(parts))
        })
    }

    fn array(&mut self, element: &Type, length: usize, typing: Typing) -> Code {
        let elements: Vec<Code> = (0..length)
            .map(|index| {
                self.expression(element, if index == 0 { typing } else { Typing::Expected })
            })
            .collect();
        Code::new(format!("[{}]", joined(&elements, ", ")), move |out| {
            Ok(Value::Parts(run_all(&elements, out)?))
        })
    }

    fn pointer_to_variable(&mut self, target: &Type) -> Code {
        let variables = self
            .variables
            .iter()
            .filter(|variable| variable.ty == *target && variable.storage == Storage::Mutable);
        self.pick_any(variables.cloned().collect())
            .expect("each type of the palette has a global")
            .path()
            .address()
    }
}
