//! AArch64 code as lines, with names in place of addresses.

use super::image::Image;

const NOP: u32 = 0xd503_201f;

pub fn lines(image: &Image, start: u64, bytes: &[u8], padded: bool) -> Vec<String> {
    // The page that `adrp` last put in each register.
    let mut pages = [None; 32];
    let mut lines = Vec::new();
    for (index, word) in bytes.as_chunks().0.iter().enumerate() {
        let word = u32::from_le_bytes(*word);
        let address = start + 4 * index as u64;
        if word == NOP || padded && word == 0 {
            continue;
        }
        let line = match image.relocations.get(&address) {
            Some(relocation) => Some(naming(word, &image.name_target(relocation, 0, 0))),
            None => with_name(image, address, word, &mut pages),
        };
        lines.push(format!("  {}", line.unwrap_or_else(|| disassemble(word))));
    }
    lines
}

fn with_name(
    image: &Image,
    address: u64,
    word: u32,
    pages: &mut [Option<u64>; 32],
) -> Option<String> {
    let field = |low: u32, len: u32| u64::from(word >> low & ((1 << len) - 1));
    let (destination, base) = (field(0, 5), field(5, 5));
    let distance = signed(field(5, 19) << 2 | field(29, 2), 21);
    if word & 0x7c00_0000 == 0x1400_0000 {
        let mnemonic = if field(31, 1) == 1 { "bl" } else { "b" };
        let target = address.wrapping_add_signed(signed(field(0, 26), 26) * 4);
        return Some(format!("{mnemonic} {}", image.name(target, 0)));
    }
    if word & 0x9f00_0000 == 0x1000_0000 {
        return Some(format!(
            "adr x{destination}, {}",
            image.name(address.wrapping_add_signed(distance), 0)
        ));
    }
    if word & 0x3b00_0000 == 0x1800_0000 {
        let target = address.wrapping_add_signed(signed(field(5, 19), 19) * 4);
        let size = if field(30, 2) == 2 && field(26, 1) == 0 {
            4
        } else {
            4 << field(30, 2)
        };
        return Some(naming(word & !(0x7ffff << 5), &image.name(target, size)));
    }
    if word & 0x9f00_0000 == 0x9000_0000 {
        pages[destination as usize] = Some((address & !0xfff).wrapping_add_signed(distance << 12));
        return Some(format!("adrp x{destination}"));
    }
    let page = pages[base as usize]?;
    let is_add = word & 0xffc0_0000 == 0x9100_0000;
    let is_load_or_store = word & 0x3b00_0000 == 0x3900_0000;
    let is_vector = field(26, 1) == 1;
    let scale = match (is_add, is_load_or_store) {
        (true, _) => 0,
        (_, true) if is_vector && field(23, 1) == 1 => 4,
        (_, true) => field(30, 2),
        _ => return None,
    };
    if destination == base && !is_vector {
        pages[base as usize] = None;
    }
    let target = page.wrapping_add(field(10, 12) << scale);
    let name = image.name(target, if is_add { 0 } else { 1 << scale });
    Some(naming(word & !(0xfff << 10), &name))
}

/// For an instruction whose address field is zero.
fn naming(word: u32, name: &str) -> String {
    let text = disassemble(word);
    match text.strip_suffix("$+0x0").or(text.strip_suffix("#0x0")) {
        Some(start) => format!("{start}{name}"),
        None => format!("{text} ; {name}"),
    }
}

#[cfg(feature = "formats")]
fn disassemble(word: u32) -> String {
    use yaxpeax_arch::{Decoder, U8Reader};

    let decoder = yaxpeax_arm::armv8::a64::InstDecoder::default();
    match decoder.decode(&mut U8Reader::new(&word.to_le_bytes())) {
        Ok(instruction) => instruction.to_string(),
        Err(_) => format!(".inst {word:#010x}"),
    }
}

#[cfg(not(feature = "formats"))]
fn disassemble(word: u32) -> String {
    format!(".inst {word:#010x}")
}

fn signed(value: u64, bits: u32) -> i64 {
    (value << (64 - bits)) as i64 >> (64 - bits)
}
