//! The names of types and instances, for messages and for symbols.

use std::fmt;

use crate::names::Item;
use crate::types::{Integer, MAX_WRITTEN_SIZE, Type};

/// A declaration with its type arguments. `{}` writes it for people, and `{:#}` as a symbol: with
/// every module's name, so that no two are alike.
pub struct Instance<'a>(pub Item, pub &'a [Type]);

impl fmt::Display for Instance<'_> {
    fn fmt(&self, out: &mut fmt::Formatter) -> fmt::Result {
        let Self(item, mut arguments) = *self;
        let mut write_name = |out: &mut fmt::Formatter, name: &str, count: usize| {
            out.write_str(name)?;
            match arguments.split_off(..count) {
                None | Some([]) => Ok(()),
                Some(own) => write_list(out, "[", own, "]"),
            }
        };
        if out.alternate() {
            write!(out, "{}:", item.file.module)?;
        }
        if let Some((owner, generics)) = item.owner() {
            write_name(out, owner.text, generics.len())?;
            out.write_str(".")?;
        }
        write_name(out, item.name().text, item.syntax.generics.len())
    }
}

impl fmt::Display for Type {
    fn fmt(&self, out: &mut fmt::Formatter) -> fmt::Result {
        match *self {
            Self::Nothing => out.write_str("no value"),
            Self::Never => out.write_str("never"),
            Self::Bool => out.write_str("bool"),
            Self::Str => out.write_str("str"),
            Self::CStr => out.write_str("cstr"),
            Self::Integer(Integer {
                signed: true,
                bits: 64,
            }) => out.write_str("int"),
            Self::Integer(Integer { signed, bits }) => {
                write!(out, "{}{bits}", if signed { 'i' } else { 'u' })
            }
            Self::Float(bits) => write!(out, "f{bits}"),
            Self::Pointer(target) => write_list(out, "*", &[*target], ""),
            Self::Optional(content) => write_list(out, "?", &[*content], ""),
            Self::Slice(element) => write_list(out, "[]", &[*element], ""),
            Self::Array(element, length) => {
                write_list(out, &format!("[{length}]"), &[*element], "")
            }
            Self::Procedure(_) if self.written_size(MAX_WRITTEN_SIZE + 1) > MAX_WRITTEN_SIZE => {
                out.write_str("fn(...)")
            }
            Self::Procedure(signature) => {
                write_list(out, "fn(", &signature.parameters, ")")?;
                // The parentheses say whose `raises` it is.
                match (signature.result, signature.raises) {
                    (Self::Nothing, _) => {}
                    (result, _) if out.alternate() => write_list(out, " -> (", &[result], ")")?,
                    (result, _) => write_list(out, " -> ", &[result], "")?,
                }
                signature
                    .raises
                    .map_or(Ok(()), |raises| write_list(out, " raises ", &[raises], ""))
            }
            Self::Struct(named) | Self::Enum(named) | Self::Distinct(named) => {
                Instance(named.item, &named.arguments).fmt(out)
            }
        }
    }
}

fn write_list(
    out: &mut fmt::Formatter,
    opening: &str,
    types: &[Type],
    closing: &str,
) -> fmt::Result {
    out.write_str(opening)?;
    for (index, ty) in types.iter().enumerate() {
        out.write_str(if index == 0 { "" } else { ", " })?;
        fmt::Display::fmt(ty, out)?;
    }
    out.write_str(closing)
}
