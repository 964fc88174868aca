//! A WebAssembly function as lines, close to the text format.

use std::io;

use wasmparser::{FunctionBody, Operator};

use super::{Names, all};
use crate::diff::malformed;

/// The words that a dot follows in an instruction's name.
const FAMILIES: &[&str] = &[
    "i32", "i64", "f32", "f64", "v128", "i8x16", "i16x8", "i32x4", "i64x2", "f32x4", "f64x2",
    "local", "global", "memory", "table", "ref", "data", "elem", "struct", "array",
];

pub fn lines<'a>(
    names: &'a Names<'a>,
    place: usize,
    body: &FunctionBody<'a>,
) -> io::Result<impl Iterator<Item = String> + use<'a>> {
    let locals = all(body.get_locals_reader().map_err(malformed)?)?;
    let locals = locals
        .into_iter()
        .map(|(count, ty)| format!("  local {ty} × {count}"));
    let mut operators = body.get_operators_reader().map_err(malformed)?;
    let mut has_failed = false;
    let code = std::iter::from_fn(move || {
        if has_failed || operators.eof() {
            return None;
        }
        let start = operators.original_position();
        let line = operators.read().map(|operator| {
            let symbol = names.relocated(start..operators.original_position());
            line(names, &operator, symbol)
        });
        has_failed = line.is_err();
        Some(line.unwrap_or_else(|error| format!("  not decoded: {}", error.message())))
    });
    Ok([signature(names, place).to_owned()]
        .into_iter()
        .chain(locals)
        .chain(code))
}

/// Whether the indices in one body stand for the same in two modules.
pub fn means_the_same(
    sides: [(&Names<'_>, usize); 2],
    body: &FunctionBody<'_>,
) -> io::Result<bool> {
    let [(ours, our_place), (theirs, their_place)] = sides;
    for operator in body.get_operators_reader().map_err(malformed)? {
        let Ok(operator) = operator else {
            return Ok(false);
        };
        if referent(ours, &operator) != referent(theirs, &operator) {
            return Ok(false);
        }
    }
    Ok(signature(ours, our_place) == signature(theirs, their_place))
}

fn signature<'a>(names: &'a Names<'_>, place: usize) -> &'a str {
    names
        .signatures
        .get(place)
        .map_or("?", |&ty| names.signature(ty))
}

/// The function or type that an instruction names by its index.
fn referent(names: &Names<'_>, operator: &Operator<'_>) -> Option<String> {
    match *operator {
        Operator::Call { function_index }
        | Operator::ReturnCall { function_index }
        | Operator::RefFunc { function_index } => Some(names.function(function_index)),
        Operator::CallIndirect {
            type_index,
            table_index,
        }
        | Operator::ReturnCallIndirect {
            type_index,
            table_index,
        } => Some(format!("{table_index} {}", names.signature(type_index))),
        _ => None,
    }
}

/// The crate has no printer but `Debug`, which gives `I32Const { value: 7 }`.
fn line(names: &Names<'_>, operator: &Operator<'_>, symbol: Option<String>) -> String {
    let debug = format!("{operator:?}");
    let (variant, fields) = debug.split_once(" { ").unwrap_or((&debug, ""));
    let operands = match (symbol.or_else(|| referent(names, operator)), operator) {
        (Some(name), _) => name,
        (_, Operator::BrTable { targets }) => {
            let labels = targets.targets().flatten().chain([targets.default()]);
            Vec::from_iter(labels.map(|label| label.to_string())).join(" ")
        }
        _ => operands(fields),
    };
    format!("  {} {operands}", mnemonic(variant))
        .trim_end()
        .to_owned()
}

fn mnemonic(variant: &str) -> String {
    let mut name = String::new();
    for letter in variant.chars() {
        if letter.is_ascii_uppercase() && !name.is_empty() {
            name.push(if FAMILIES.contains(&name.as_str()) {
                '.'
            } else {
                '_'
            });
        }
        name.push(letter.to_ascii_lowercase());
    }
    name
}

fn operands(fields: &str) -> String {
    let fields = fields
        .trim_end_matches([' ', '}'])
        .replace("memarg: MemArg { ", "");
    let shown = fields
        .split(", ")
        .filter_map(|field| match field.split_once(": ") {
            Some(
                ("max_align", _)
                | ("offset", "0")
                | ("target", "Memory(0)")
                | ("ordering", "None")
                | ("blockty", "Empty"),
            ) => None,
            Some((name @ ("offset" | "align"), value)) => Some(format!("{name}={value}")),
            Some((_, value)) => Some(value.to_owned()),
            None => Some(field.to_owned()),
        });
    Vec::from_iter(shown).join(" ")
}
