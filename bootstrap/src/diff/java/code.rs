//! A method's bytecode as lines.

use noak::reader::attributes::{Code, RawInstruction};

use super::pool::Pool;

pub fn lines<'a>(code: &Code<'a>, pool: &'a Pool<'a>) -> impl Iterator<Item = String> + use<'a> {
    let sizes = format!("  stack {}, locals {}", code.max_stack(), code.max_locals());
    let mut has_failed = false;
    let instructions = code.raw_instructions().map_while(move |instruction| {
        let line = match &instruction {
            _ if has_failed => return None,
            Ok((_, instruction)) => line(instruction, pool),
            Err(error) => format!("  not decoded: {error}"),
        };
        has_failed = instruction.is_err();
        Some(line)
    });
    let handlers = code.exception_handlers().map(|handler| {
        let [start, end, to] =
            [handler.start(), handler.end(), handler.handler()].map(|at| at.as_u32());
        let class = pool.show(handler.catch_type().map_or(0, |class| class.as_u16()));
        format!("  catch {class} from {start} to {end} at {to}")
    });
    [sizes].into_iter().chain(instructions).chain(handlers)
}

/// The constant that an instruction names, right after its opcode.
pub fn constant_of(instruction: &RawInstruction<'_>) -> Option<u16> {
    use RawInstruction as I;
    Some(match instruction {
        I::ANewArray { index }
        | I::CheckCast { index }
        | I::InstanceOf { index }
        | I::MultiANewArray { index, .. }
        | I::New { index } => index.as_u16(),
        I::GetField { index }
        | I::GetStatic { index }
        | I::PutField { index }
        | I::PutStatic { index } => index.as_u16(),
        I::InvokeSpecial { index }
        | I::InvokeStatic { index }
        | I::LdC { index }
        | I::LdCW { index }
        | I::LdC2W { index } => index.as_u16(),
        I::InvokeDynamic { index } => index.as_u16(),
        I::InvokeInterface { index, .. } => index.as_u16(),
        I::InvokeVirtual { index } => index.as_u16(),
        _ => return None,
    })
}

/// The crate has no printer but `Debug`, which gives `BIPush { value: 7 }`.
fn line(instruction: &RawInstruction<'_>, pool: &Pool<'_>) -> String {
    let debug = format!("{instruction:?}");
    let (variant, fields) = debug.split_once([' ', '(']).unwrap_or((&debug, ""));
    let operands: Vec<String> = match instruction {
        RawInstruction::TableSwitch(table) => {
            let cases = table
                .pairs()
                .map(|case| format!("{}: {}", case.key(), case.offset()));
            cases
                .chain([format!("default: {}", table.default_offset())])
                .collect()
        }
        RawInstruction::LookupSwitch(table) => {
            let cases = table
                .pairs()
                .map(|case| format!("{}: {}", case.key(), case.offset()));
            cases
                .chain([format!("default: {}", table.default_offset())])
                .collect()
        }
        _ => {
            let fields = fields.trim_matches(['{', ' ', '}']).split(", ");
            let values = fields.filter_map(|field| Some(field.split_once(": ")?.1.to_owned()));
            let constant = constant_of(instruction).map(|index| pool.show(index));
            let rest = values.skip(usize::from(constant.is_some()));
            constant.into_iter().chain(rest).collect()
        }
    };
    // Which form loads a constant depends on its place in the pool.
    let mnemonic = variant.to_lowercase().replace("ldcw", "ldc");
    format!("  {mnemonic} {}", operands.join(", "))
        .trim_end()
        .to_owned()
}
