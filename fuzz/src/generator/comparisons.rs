//! Equality of any type, and the order of numbers and plain enums.

use super::Generator;
use super::machine::{Code, Value};
use super::types::Type;

impl Generator<'_> {
    pub(super) fn comparison(&mut self) -> Code {
        let ty = self.palette_type();
        let ordered = matches!(ty, Type::Integer(_) | Type::Float(_)) || ty.is_plain_enum();
        let operator =
            self.pick(&["==", "!=", "<", "<=", ">", ">="][..if ordered { 6 } else { 2 }]);
        let (left, right) = (self.own(&ty), self.expected(&ty));
        Code::new(format!("({left} {operator} {right})"), move |out| {
            Ok(Value::truth(match (left.run(out)?, right.run(out)?) {
                (left, right) if !ordered => equal(&left, &right) == (operator == "=="),
                (Value::Float(left), Value::Float(right)) => compare(operator, left, right),
                (left, right) => compare(operator, left.integer(), right.integer()),
            }))
        })
    }
}

fn equal(left: &Value, right: &Value) -> bool {
    match (left, right) {
        (Value::Integer(left), Value::Integer(right)) => left == right,
        (Value::Float(left), Value::Float(right)) => left == right,
        (Value::Variant(left, _), Value::Variant(right, _)) if left != right => false,
        _ => {
            let (left, right) = (left.parts(), right.parts());
            left.len() == right.len() && left.iter().zip(right).all(|(a, b)| equal(a, b))
        }
    }
}

fn compare<T: PartialOrd>(operator: &str, left: T, right: T) -> bool {
    match operator {
        "==" => left == right,
        "!=" => left != right,
        "<" => left < right,
        "<=" => left <= right,
        ">" => left > right,
        _ => left >= right,
    }
}
