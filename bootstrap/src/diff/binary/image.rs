//! An object or program as one address space, and what to call an address in it.

use std::collections::BTreeMap;
use std::io;
use std::ops::Range;

use object::Architecture;

use crate::diff::blob::Blob;
use crate::diff::outline::Role;

const MOST_RELOCATIONS: usize = 500_000;

pub const END_OF_CLONE_TABLE: &str = "__TMC_END__";

const LONGEST_QUOTE: u64 = 400;

/// Below this, a number is more likely to be just a number than an address.
const LOWEST_ADDRESS: u64 = 0x10000;

pub struct Image {
    pub architecture: Architecture,
    pub pointer_size: usize,
    pub is_linked: bool,
    pub is_mach_o: bool,
    pub is_stripped: bool,
    /// Whether absolute addresses may stand in it with no relocation to mark them.
    pub has_bare_addresses: bool,
    /// By address. Those that have none, as in an object, are given one.
    pub sections: Vec<Section>,
    /// By address, and without aliases.
    pub symbols: Vec<Symbol>,
    /// By the address that each one patches.
    pub relocations: BTreeMap<u64, Relocation>,
    pub facts: Vec<Fact>,
    /// What gcc's start-up code points at: the end of the data, whatever may start there.
    pub end_of_clone_table: Option<u64>,
    /// Addresses inside sections whose contents a fact already reports.
    pub reported: Vec<Range<u64>>,
}

pub struct Section {
    pub name: String,
    pub address: u64,
    pub size: u64,
    /// Shorter than `size` where the rest is zeros that the file does not hold.
    pub bytes: Blob,
    pub is_code: bool,
}

pub struct Symbol {
    pub name: String,
    pub section: usize,
    pub range: Range<u64>,
    /// Without a size of its own, it is taken to reach the next symbol.
    pub sized: bool,
    pub binding: &'static str,
}

pub struct Relocation {
    pub target: Target,
    pub addend: i64,
    pub is_relative: bool,
    pub size: usize,
}

pub enum Target {
    Named(String),
    Address(u64),
}

/// Something that the headers or tables say.
pub struct Fact {
    pub name: &'static str,
    pub role: Role,
    pub lines: Vec<String>,
}

impl Section {
    pub fn slice(&self, range: &Range<u64>) -> Blob {
        self.bytes
            .range(&(range.start - self.address..range.end - self.address))
    }

    pub fn end(&self) -> u64 {
        self.address.saturating_add(self.size)
    }

    pub fn is_debug_info(&self) -> bool {
        let name = self
            .name
            .trim_start_matches(".rela")
            .trim_start_matches(".rel");
        is_debug_section(name)
    }
}

pub fn is_debug_section(name: &str) -> bool {
    let starts = [".debug_", ".debug$", ".zdebug_", "__debug_", "__apple_"];
    let names = [".gnu_debuglink", ".gdb_index", ".stab", ".stabstr"];
    starts.iter().any(|start| name.starts_with(start)) || names.contains(&name)
}

impl Image {
    pub fn relocate(&mut self, address: u64, relocation: Relocation) -> io::Result<()> {
        if self.relocations.len() >= MOST_RELOCATIONS {
            return Err(io::Error::other("too many relocations"));
        }
        self.relocations.insert(address, relocation);
        Ok(())
    }

    pub fn section_at(&self, address: u64) -> Option<&Section> {
        let after = self
            .sections
            .partition_point(|section| section.address <= address);
        self.sections[..after]
            .last()
            .filter(|section| address < section.end())
    }

    pub fn symbol_at(&self, address: u64) -> Option<&Symbol> {
        let after = self
            .symbols
            .partition_point(|symbol| symbol.range.start <= address);
        self.symbols[..after]
            .last()
            .filter(|symbol| symbol.range.contains(&address))
    }

    pub fn heading(&self, symbol: &Symbol) -> String {
        let section = &self.sections[symbol.section];
        let heading = format!("; {} in {}", symbol.binding, section.name);
        if symbol.sized && section.bytes.len() == 0 {
            return format!("{heading}, {} zeros", symbol.range.end - symbol.range.start);
        }
        heading
    }

    /// The stretches of a section that belong to no symbol and no fact.
    pub fn uncovered(&self, index: usize) -> Vec<Range<u64>> {
        let section = &self.sections[index];
        let first = self
            .symbols
            .partition_point(|symbol| symbol.range.start < section.address);
        let symbols = self.symbols[first..]
            .iter()
            .take_while(|symbol| symbol.section == index);
        let mut covered: Vec<_> = symbols
            .map(|symbol| &symbol.range)
            .chain(&self.reported)
            .collect();
        covered.sort_by_key(|range| range.start);
        let mut gaps = Vec::new();
        let mut from = section.address;
        for range in covered {
            gaps.push(from..range.start.min(section.end()));
            from = from.max(range.end);
        }
        gaps.push(from..section.end());
        gaps.retain(|gap| !gap.is_empty());
        gaps
    }

    /// Names a number that may be an absolute address.
    pub fn name_if_address(&self, value: u64, read_size: usize) -> Option<String> {
        let plausible = self.has_bare_addresses && value >= LOWEST_ADDRESS;
        (plausible && self.section_at(value).is_some()).then(|| self.name(value, read_size))
    }

    /// Names what a relocation points to. `bias` is how far past it the processor counts from.
    pub fn name_target(&self, relocation: &Relocation, bias: i64, read_size: usize) -> String {
        let bias = if relocation.is_relative { bias } else { 0 };
        let addend = relocation.addend.wrapping_add(bias);
        match &relocation.target {
            Target::Named(name) => with_offset(name, addend),
            Target::Address(base) => self.name(base.wrapping_add_signed(addend), read_size),
        }
    }

    /// A name for an address that stays the same when things move. `read_size` is how many bytes
    /// are read there, or 0 if that is unknown.
    pub fn name(&self, address: u64, read_size: usize) -> String {
        if read_size == 0 && self.end_of_clone_table == Some(address) {
            return END_OF_CLONE_TABLE.to_owned();
        }
        if let Some(symbol) = self.symbol_at(address) {
            return with_offset(&symbol.name, (address - symbol.range.start) as i64);
        }
        let Some(section) = self.section_at(address) else {
            return match self.section_at(address.wrapping_sub(1)) {
                Some(section) => format!("end of {}", section.name),
                None => format!("{address:#x}"),
            };
        };
        if let Some(name) = self.import_at(address) {
            return if section.is_code {
                name.to_owned()
            } else {
                format!("{name}@got")
            };
        }
        let offset = address - section.address;
        let bytes = section
            .bytes
            .read(offset, LONGEST_QUOTE)
            .unwrap_or_default();
        if section.is_code {
            let import =
                super::x86::stub_slot(self, address, &bytes).and_then(|slot| self.import_at(slot));
            return import.map_or_else(|| with_offset(&section.name, offset as i64), str::to_owned);
        }
        if bytes.is_empty() {
            return with_offset(&section.name, offset as i64);
        }
        if self.starts_jump_table(address, &bytes) {
            return format!("table in {}", section.name);
        }
        let text = bytes
            .split(|&byte| !super::data::is_text(byte))
            .next()
            .unwrap_or_default();
        match read_size {
            0 if !text.is_empty() || bytes[0] == 0 => format!("\"{}\"", text.escape_ascii()),
            0 => format!("data in {}", section.name),
            _ => format!(
                "{{{}}}",
                crate::diff::bytes::hex(&bytes[..read_size.min(bytes.len())])
            ),
        }
    }

    fn import_at(&self, slot: u64) -> Option<&str> {
        match &self.relocations.get(&slot)?.target {
            Target::Named(name) if self.is_linked => Some(name),
            _ => None,
        }
    }

    fn starts_jump_table(&self, address: u64, bytes: &[u8]) -> bool {
        let absolute = bytes.first_chunk().map(|word| u64::from_le_bytes(*word));
        self.relocations.contains_key(&address)
            || self.jump_target(address, bytes).is_some()
            || absolute.is_some_and(|target| self.has_bare_addresses && self.is_code(target))
    }

    /// Reads `entry` as a 32-bit distance from the start of a table, if that leads into code.
    pub fn jump_target(&self, table: u64, entry: &[u8]) -> Option<u64> {
        let distance = i32::from_le_bytes(*entry.first_chunk()?);
        let target = table.wrapping_add_signed(distance.into());
        (self.is_linked && table.is_multiple_of(4) && self.is_code(target)).then_some(target)
    }

    pub fn is_code(&self, address: u64) -> bool {
        self.section_at(address)
            .is_some_and(|section| section.is_code)
    }
}

fn with_offset(name: &str, offset: i64) -> String {
    match offset {
        0 => name.to_owned(),
        1.. => format!("{name}+{offset:#x}"),
        _ => format!("{name}-{:#x}", offset.unsigned_abs()),
    }
}
