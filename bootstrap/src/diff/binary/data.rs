//! Data as lines: one for each string or pointer, and hex for the rest.

use super::image::Image;
use crate::diff::bytes::hex;

const SHORTEST_STRING: usize = 4;
const BYTES_PER_LINE: usize = 16;

pub fn is_text(byte: u8) -> bool {
    matches!(byte, b' '..=b'~' | b'\n' | b'\t')
}

/// `pooled` data belongs to no symbol: it is constants, with zeros between them for alignment.
pub fn lines(image: &Image, start: u64, bytes: &[u8], pooled: bool) -> Vec<String> {
    let mut reader = Reader {
        image,
        pooled,
        table: None,
    };
    let mut lines = Vec::new();
    let mut loose = Vec::new();
    let mut only_zeros = true;
    let mut offset = 0;
    while offset < bytes.len() {
        let address = start + offset as u64;
        match reader.value_at(address, &bytes[offset..], only_zeros) {
            Some((line, len)) => {
                flush(&mut loose, pooled, &mut lines);
                lines.push(line);
                only_zeros = true;
                offset += len;
            }
            None => {
                loose.push(bytes[offset]);
                only_zeros &= bytes[offset] == 0;
                offset += 1;
            }
        }
    }
    flush(&mut loose, pooled, &mut lines);
    lines
}

fn flush(loose: &mut Vec<u8>, pooled: bool, lines: &mut Vec<String>) {
    let significant = |byte: &u8| !pooled || *byte != 0;
    if let (Some(first), Some(last)) = (
        loose.iter().position(significant),
        loose.iter().rposition(significant),
    ) {
        lines.extend(loose[first..=last].chunks(BYTES_PER_LINE).map(hex));
    }
    loose.clear();
}

struct Reader<'a> {
    image: &'a Image,
    pooled: bool,
    /// The start of the jump table being read, and where its first entry leads.
    table: Option<(u64, u64)>,
}

impl Reader<'_> {
    /// A line for the pointer or string that starts here, and its length.
    fn value_at(
        &mut self,
        address: u64,
        bytes: &[u8],
        at_boundary: bool,
    ) -> Option<(String, usize)> {
        let image = self.image;
        if let Some(relocation) = image.relocations.get(&address) {
            return Some((
                format!("&{}", image.name_target(relocation, 0, 0)),
                relocation.size,
            ));
        }
        if let Some(name) = self.pointer_at(address, bytes) {
            return Some((format!("&{name}"), image.pointer_size));
        }
        if let Some(target) = self.jump_at(address, bytes) {
            return Some((format!("&{}", image.name(target, 0)), 4));
        }
        let len = bytes.iter().take_while(|&&byte| is_text(byte)).count();
        let short_but_whole = self.pooled && at_boundary && len > 0 && bytes.get(len) == Some(&0);
        (len >= SHORTEST_STRING || short_but_whole)
            .then(|| (format!("\"{}\"", bytes[..len].escape_ascii()), len))
    }

    fn pointer_at(&self, address: u64, bytes: &[u8]) -> Option<String> {
        let size = self.image.pointer_size;
        let mut word = [0; 8];
        word[..size].copy_from_slice(
            bytes
                .get(..size)
                .filter(|_| address.is_multiple_of(size as u64))?,
        );
        // Mach-O chains its pointers together through their upper bits.
        let mask = if self.image.is_mach_o {
            (1 << 36) - 1
        } else {
            u64::MAX
        };
        self.image
            .name_if_address(u64::from_le_bytes(word) & mask, 0)
    }

    /// A table goes on while its entries lead into one function.
    fn jump_at(&mut self, address: u64, bytes: &[u8]) -> Option<u64> {
        if !self.pooled {
            return None;
        }
        let image = self.image;
        let function = |target| image.symbol_at(target).map(|symbol| symbol.range.start);
        if let Some((table, first)) = self.table
            && let Some(target) = image.jump_target(table, bytes)
            && function(target) == function(first)
        {
            return Some(target);
        }
        self.table = image
            .jump_target(address, bytes)
            .map(|first| (address, first));
        self.table.map(|(_, first)| first)
    }
}
