//! x86 code as lines, with names and labels in place of addresses.

use std::cell::RefCell;
use std::collections::BTreeSet;
use std::rc::Rc;

use iced_x86::{
    Decoder, DecoderOptions, FastFormatter, Instruction, Mnemonic, OpKind, SymbolResolver,
    SymbolResult,
};
use object::Architecture;

use super::image::Image;
use crate::diff::bytes::hex;

pub fn lines(image: &Image, bitness: u32, start: u64, bytes: &[u8], padded: bool) -> Vec<String> {
    let decoder = || Decoder::with_ip(bitness, bytes, start, DecoderOptions::NONE);
    let code = Code::new(image, start..start + bytes.len() as u64, decoder());
    let names = OperandNames::default();
    let mut formatter = FastFormatter::try_with_options(Some(Box::new(names.clone())))
        .expect("the fast formatter supports symbol resolvers");
    formatter
        .options_mut()
        .set_space_after_operand_separator(true);
    formatter.options_mut().set_use_hex_prefix(true);
    formatter.options_mut().set_uppercase_hex(false);

    let mut lines = Vec::new();
    let mut decoder = decoder();
    while decoder.can_decode() {
        let from = decoder.position();
        let instruction = decoder.decode();
        let encoding = &bytes[from..decoder.position()];
        if let Ok(label) = code.labels.binary_search(&instruction.ip()) {
            lines.push(format!("L{label}:"));
        }
        if is_filler(&instruction, encoding, padded) {
            continue;
        }
        let mut line = String::from("  ");
        if instruction.is_invalid() {
            line += &hex(encoding);
        } else {
            let offsets = decoder.get_constant_offsets(&instruction);
            let name = |operand| code.operand_name(&instruction, &offsets, operand);
            names
                .0
                .replace((0..instruction.op_count()).map(name).collect());
            formatter.format(&instruction, &mut line);
        }
        lines.push(line);
    }
    lines
}

/// The slot that an import's stub jumps through.
pub fn stub_slot(image: &Image, address: u64, bytes: &[u8]) -> Option<u64> {
    if image.architecture != Architecture::X86_64 {
        return None;
    }
    let mut instructions = Decoder::with_ip(64, bytes, address, DecoderOptions::NONE).into_iter();
    let jump = instructions.find(|instruction| instruction.mnemonic() != Mnemonic::Endbr64)?;
    (jump.mnemonic() == Mnemonic::Jmp && jump.is_ip_rel_memory_operand())
        .then(|| jump.ip_rel_memory_address())
}

/// Loops are aligned with no-ops, so how many a function holds depends on where it starts.
fn is_filler(instruction: &Instruction, encoding: &[u8], padded: bool) -> bool {
    instruction.mnemonic() == Mnemonic::Nop
        || padded && (encoding == [0xcc] || encoding.iter().all(|&byte| byte == 0))
}

struct Code<'a> {
    image: &'a Image,
    /// The places inside this code that it jumps to, in order.
    labels: Vec<u64>,
}

impl<'a> Code<'a> {
    fn new(image: &'a Image, range: std::ops::Range<u64>, decoder: Decoder<'_>) -> Self {
        let relocated = |instruction: &Instruction| {
            let end = instruction.ip().saturating_add(instruction.len() as u64);
            image
                .relocations
                .range(instruction.ip()..end)
                .next()
                .is_some()
        };
        let jumps = decoder
            .into_iter()
            .filter(|instruction| !relocated(instruction));
        let targets = jumps.map(|jump| jump.near_branch_target());
        let labels: BTreeSet<u64> = targets
            .filter(|&to| to != range.start && range.contains(&to))
            .collect();
        Self {
            image,
            labels: labels.into_iter().collect(),
        }
    }

    fn operand_name(
        &self,
        instruction: &Instruction,
        offsets: &iced_x86::ConstantOffsets,
        operand: u32,
    ) -> Option<String> {
        let image = self.image;
        let kind = instruction.op_kind(operand);
        let (field, read_size) = match kind {
            OpKind::Register => return None,
            OpKind::Memory => (
                offsets.displacement_offset(),
                instruction.memory_size().size(),
            ),
            _ => (offsets.immediate_offset(), 0),
        };
        if field > 0
            && let Some(relocation) = image
                .relocations
                .get(&instruction.ip().wrapping_add(field as u64))
        {
            return Some(image.name_target(
                relocation,
                instruction.len() as i64 - field as i64,
                read_size,
            ));
        }
        match kind {
            OpKind::NearBranch16 | OpKind::NearBranch32 | OpKind::NearBranch64 => {
                let target = instruction.near_branch_target();
                let label = self.labels.binary_search(&target);
                Some(label.map_or_else(|_| image.name(target, 0), |label| format!("L{label}")))
            }
            OpKind::Memory if instruction.is_ip_rel_memory_operand() => {
                Some(image.name(instruction.ip_rel_memory_address(), read_size))
            }
            OpKind::Memory => image.name_if_address(instruction.memory_displacement64(), read_size),
            _ => image.name_if_address(instruction.try_immediate(operand).ok()?, 0),
        }
    }
}

/// The formatter owns its resolver, so the names for each instruction are passed through a cell.
#[derive(Clone, Default)]
struct OperandNames(Rc<RefCell<Vec<Option<String>>>>);

impl SymbolResolver for OperandNames {
    fn symbol(
        &mut self,
        _: &Instruction,
        _: u32,
        operand: Option<u32>,
        address: u64,
        _: u32,
    ) -> Option<SymbolResult<'_>> {
        let name = self.0.borrow_mut().get_mut(operand? as usize)?.take()?;
        Some(SymbolResult::with_string(address, name))
    }
}
