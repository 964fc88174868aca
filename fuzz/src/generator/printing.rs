//! How a program shows its values: every number in them, one to a line.

use super::machine::{Code, Value};
use super::types::{INT, Type};
use super::{Generator, joined};

impl Generator<'_> {
    pub(super) fn show_expression(&mut self) -> Option<Code> {
        let ty = if self.one_in(2) {
            Type::Integer(self.integer_type())
        } else {
            self.any_type()
        };
        let value = self.own(&ty);
        self.show(value, &ty)
    }

    /// `None` if the type mentions `T`, about which nothing is known.
    pub(super) fn show(&mut self, value: Code, ty: &Type) -> Option<Code> {
        let text = (!ty.is_generic()).then(|| self.showing(&value.text, ty))?;
        Some(Code::statement(text, move |out| {
            value.run(out).map(|value| print(&value, out))
        }))
    }

    fn showing(&mut self, value: &str, ty: &Type) -> String {
        match ty {
            Type::Integer(_) => format!("show_integer({value} as% int)"),
            Type::Float(_) => format!("show_float({value} as f64)"),
            _ if *ty == Type::Bool || ty.is_plain_enum() => format!("show_integer({value} as int)"),
            _ => format!("show{}({value})", self.procedure_to_show(ty)),
        }
    }

    fn procedure_to_show(&mut self, ty: &Type) -> usize {
        if let Some(number) = self.shown.iter().position(|shown| shown == ty) {
            return number;
        }
        let number = self.shown.len();
        self.shown.push(ty.clone());
        let body = match (ty, ty.element()) {
            (Type::Pointer(target), _) => self.showing("value.*", target),
            (_, Some(element)) => {
                format!("for each in value {{ {} }}", self.showing("each", &element))
            }
            _ if ty.fields().is_empty() => {
                let arms: Vec<String> = ty
                    .variants()
                    .iter()
                    .enumerate()
                    .map(|(tag, payload)| self.arm_to_show(ty, tag, payload))
                    .collect();
                format!("match value {{\n{}\n}}", arms.join("\n"))
            }
            _ => joined(
                ty.fields()
                    .iter()
                    .enumerate()
                    .map(|(index, field)| self.showing(&format!("value.f{index}"), &field.0)),
                "\n",
            ),
        };
        self.declarations
            .push(format!("fn show{number}(value: {ty}) {{\n{body}\n}}"));
        number
    }

    fn arm_to_show(&mut self, ty: &Type, tag: usize, payload: &[Type]) -> String {
        let names: Vec<String> = (0..payload.len())
            .map(|index| format!("part{index}"))
            .collect();
        let variant = if ty.is_enum() {
            format!("V{tag}")
        } else {
            ["none", "some"][tag].to_owned()
        };
        let bindings = if names.is_empty() {
            String::new()
        } else {
            format!("({})", names.join(", "))
        };
        let parts = names
            .iter()
            .zip(payload)
            .map(|(name, part)| format!("; {}", self.showing(name, part)));
        format!(
            "{variant}{bindings} => {{ show_integer({tag}){} }}",
            joined(parts, "")
        )
    }

    pub(super) fn interpolation(&mut self) -> Option<Code> {
        let types = [
            self.palette_type_where(is_printable)?,
            self.pick(&[Type::Bool, Type::Integer(INT), Type::Str]),
        ];
        let holes = types.map(|ty| (self.own(&ty), ty));
        let written = holes
            .iter()
            .map(|(hole, _)| format!("{{{}}}", hole.text.replace('\n', "; ")));
        Some(Code::statement(
            format!("io.println(\"{}\")", joined(written, " ")),
            move |out| {
                let mut pieces = Vec::new();
                for (hole, ty) in &holes {
                    pieces.push(in_hole(&hole.run(out)?, ty));
                }
                *out += &format!("{}\n", pieces.join(" "));
                Ok(())
            },
        ))
    }
}

/// The digits of a float are not worked out here.
fn is_printable(ty: &Type) -> bool {
    match ty {
        Type::Float(_) => false,
        Type::Optional(part) | Type::Array(part, _) => is_printable(part),
        _ => ty.fields().iter().all(|field| is_printable(&field.0)),
    }
}

fn in_hole(value: &Value, ty: &Type) -> String {
    match ty {
        Type::Bool => value.is_true().to_string(),
        Type::Str => value.text(),
        Type::Integer(_) => value.integer().to_string(),
        Type::Optional(content) => match value.parts() {
            [value] => format!("some({})", in_hole(value, content)),
            _ => "none".to_owned(),
        },
        Type::Array(element, _) => {
            let elements = value.parts().iter().map(|part| in_hole(part, element));
            format!("[{}]", joined(elements, ", "))
        }
        _ if ty.is_enum() => format!("V{}", value.integer()),
        _ => {
            let fields = value.parts().iter().zip(ty.fields()).enumerate();
            let fields = fields
                .map(|(index, (part, field))| format!("f{index}: {}", in_hole(part, &field.0)));
            let name: String = ty.to_string().chars().take_while(|&c| c != '[').collect();
            format!("{name}({})", joined(fields, ", "))
        }
    }
}

fn print(value: &Value, out: &mut String) {
    match value {
        Value::Nothing => unreachable!("only values are shown"),
        Value::Integer(number) => *out += &format!("{}\n", *number as i64),
        Value::Float(number) => {
            *out += &format!(
                "{}\n",
                if number.is_nan() {
                    -1
                } else {
                    number.to_bits() as i64
                }
            )
        }
        Value::Parts(parts) => parts.iter().for_each(|part| print(part, out)),
        Value::Variant(tag, payload) => {
            *out += &format!("{tag}\n");
            payload.iter().for_each(|part| print(part, out));
        }
        Value::Pointer(place) => print(&place.read(), out),
        Value::Slice(..) => value
            .clone()
            .elements()
            .iter()
            .for_each(|place| print(&place.read(), out)),
    }
}
