//! Constants and globals.

use std::fmt::Write;

use super::{Unit, register};
use crate::tree::{Constant, Global};
use crate::types::Type;

impl Unit<'_> {
    pub(super) fn define_global(&mut self, global: &'static Global) {
        let (ty, value) = self.initializer(
            *global.value.get().expect("the global is not an `extern`"),
            global.ty,
        );
        let (linkage, align) = (self.private_linkage(), global.ty.layout().align);
        self.text += &format!(
            "@\"{}\" = {linkage} global {ty} {value}, align {align}\n",
            global.symbol
        );
    }

    /// A scalar itself, or the address of any other constant.
    pub(super) fn constant(&mut self, value: Constant, ty: Type) -> String {
        let (llvm_type, value) = self.initializer(value, ty);
        if ty.is_scalar() {
            value
        } else {
            self.intern(format!("{llvm_type} {value}, align {}", ty.layout().align))
        }
    }

    pub(super) fn c_string(&mut self, bytes: &[u8]) -> String {
        self.intern(format!(
            "[{} x i8] c\"{}\\00\", align 1",
            bytes.len() + 1,
            escape(bytes)
        ))
    }

    fn intern(&mut self, initializer: String) -> String {
        let fresh = format!("@.{}", self.constants.len());
        let name = self
            .constants
            .entry(initializer)
            .or_insert_with_key(|initializer| {
                self.text += &format!("{fresh} = private unnamed_addr constant {initializer}\n");
                fresh
            });
        name.clone()
    }

    /// An LLVM type and a value of it. Aggregates are packed, with their padding written out.
    fn initializer(&mut self, value: Constant, ty: Type) -> (String, String) {
        let scalar = match value {
            _ if ty.layout().size == 0 => return zeros(0),
            Constant::Zero if !ty.is_scalar() => return zeros(ty.layout().size),
            Constant::Zero => "zeroinitializer".to_owned(),
            Constant::Integer(value) => value.to_string(),
            Constant::Float(value) => format!("0x{:016X}", value.to_bits()),
            Constant::Bytes(bytes) => self.c_string(bytes),
            Constant::Procedure(procedure) => self.procedure(procedure),
            Constant::Global(global) => self.global(global),
            Constant::Elements(&(elements, ty)) => self.constant(elements, ty),
            Constant::Repeated(each) => {
                let Type::Array(element, length) = ty else {
                    unreachable!("only an array repeats")
                };
                let (llvm_type, each) = self.initializer(*each, *element);
                let elements = vec![format!("{llvm_type} {each}"); length as usize];
                return (
                    format!("[{length} x {llvm_type}]"),
                    format!("[{}]", elements.join(", ")),
                );
            }
            Constant::Parts(parts) => {
                let (mut fields, mut end) = (Vec::new(), 0);
                for (part, value) in parts.iter().filter(|(part, _)| part.ty.layout().size > 0) {
                    fields.extend((end < part.offset).then(|| zeros(part.offset - end)));
                    fields.push(self.initializer(*value, part.ty));
                    end = part.offset + part.ty.layout().size;
                }
                fields.extend((end < ty.layout().size).then(|| zeros(ty.layout().size - end)));
                let types: Vec<&str> = fields.iter().map(|(ty, _)| ty.as_str()).collect();
                let values: Vec<String> = fields
                    .iter()
                    .map(|(ty, value)| format!("{ty} {value}"))
                    .collect();
                return (
                    format!("<{{ {} }}>", types.join(", ")),
                    format!("<{{ {} }}>", values.join(", ")),
                );
            }
        };
        (register(ty).to_owned(), scalar)
    }
}

fn zeros(size: u64) -> (String, String) {
    (format!("[{size} x i8]"), "zeroinitializer".to_owned())
}

pub fn escape(bytes: &[u8]) -> String {
    let mut text = String::with_capacity(bytes.len());
    for &byte in bytes {
        match byte {
            b' '..=b'~' if byte != b'"' && byte != b'\\' => text.push(byte.into()),
            _ => _ = write!(text, "\\{byte:02X}"),
        }
    }
    text
}
