//! WebAssembly without its debug sections, names and build id. In an object, debug sections shift
//! the numbers of the other sections and of the symbols, so the linker's tables are restated.

use std::io;
use std::ops::Range;

use wasmparser::{
    CustomSectionReader, KnownCustom, Linking, LinkingSectionReader, Parser, Payload,
    RelocationType, SymbolInfo,
};

use super::{Module, all, nature_of};
use crate::diff::ledger::{Ledger, Numbering};
use crate::diff::{Nature, malformed};

const HEADER: u64 = 8;

struct Section<'a> {
    /// With its id and size.
    whole: Range<u64>,
    custom: Option<CustomSectionReader<'a>>,
}

impl Module<'_> {
    pub fn enter(&self, ledger: &mut Ledger) -> io::Result<()> {
        let mut sections = Vec::new();
        for payload in Parser::new(0).parse_all(self.bytes) {
            let payload = payload.map_err(malformed)?;
            if let Some((_, range)) = payload.as_section() {
                let start = sections
                    .last()
                    .map_or(HEADER, |last: &Section<'_>| last.whole.end);
                sections.push(Section {
                    whole: start..range.end,
                    custom: match payload {
                        Payload::CustomSection(custom) => Some(custom),
                        _ => None,
                    },
                });
            }
        }
        let nature = |section: &Section<'_>| nature_of(section.custom.as_ref()?.name());
        let numbers = Numbering::new(sections.iter().map(|section| nature(section).is_none()));
        let mut symbols = Numbering::new([]);
        ledger.keep(0..HEADER)?;
        for section in &sections {
            let whole = section.whole.clone();
            let Some(custom) = &section.custom else {
                ledger.keep(whole)?;
                continue;
            };
            match (nature(section), custom.as_known()) {
                (Some(nature), _) => {
                    ledger.take_out(nature, whole)?;
                    continue;
                }
                (_, KnownCustom::Linking(linking)) => {
                    symbols = enter_linking(&linking, &numbers, ledger)?
                }
                (_, KnownCustom::Producers(fields)) => {
                    for field in all(fields)? {
                        let values = Vec::from_iter(
                            all(field.values)?
                                .iter()
                                .map(|value| (value.name, value.version)),
                        );
                        // LLVM takes the language from the debug info, and names none without it.
                        match field.name {
                            "language" => ledger.note(Nature::DebugInfo, values),
                            name => ledger.fact((name, values)),
                        }
                    }
                }
                (_, KnownCustom::Reloc(table)) => {
                    ledger.fact(numbers.of(table.section_index())?);
                    for entry in all(table.entries())? {
                        let index = match entry.ty {
                            RelocationType::TypeIndexLeb => entry.index,
                            _ => symbols.of(entry.index)?,
                        };
                        ledger.fact((entry.ty as u8, entry.offset, index, entry.addend));
                    }
                }
                _ => {
                    ledger.keep(whole)?;
                    continue;
                }
            }
            ledger.fact(custom.name());
            ledger.restate(whole)?;
        }
        Ok(())
    }
}

fn enter_linking(
    linking: &LinkingSectionReader<'_>,
    sections: &Numbering,
    ledger: &mut Ledger,
) -> io::Result<Numbering> {
    let blob = ledger.blob();
    let mut numbers = Numbering::new([]);
    for subsection in all(linking.subsections())? {
        match subsection {
            Linking::SymbolTable(symbols) => {
                let mut remains = Vec::new();
                for mut symbol in all(symbols)? {
                    if let SymbolInfo::Section { section, .. } = &mut symbol {
                        let Ok(number) = sections.of(*section) else {
                            remains.push(false);
                            continue;
                        };
                        *section = number;
                    }
                    remains.push(true);
                    ledger.fact(format!("{symbol:?}"));
                }
                numbers = Numbering::new(remains);
            }
            Linking::InitFuncs(functions) => {
                for function in all(functions)? {
                    ledger.fact((function.priority, numbers.of(function.symbol_index)?));
                }
            }
            Linking::SegmentInfo(table) => ledger.fact(("segments", blob.table(&table.range())?)),
            Linking::ComdatInfo(table) => ledger.fact(("groups", blob.table(&table.range())?)),
            Linking::TargetArch(name) => ledger.fact(name),
            Linking::Unknown { ty, data, .. } => ledger.fact((ty, data, &numbers)),
        }
    }
    Ok(numbers)
}
