//! Outlines of WebAssembly: one part for each function and data segment, and one for each other
//! section. A call is shown with the name of its function, so one that is added shifts nothing.

mod code;
mod ledger;

use std::collections::HashMap;
use std::fmt::Debug;
use std::io;
use std::ops::Range;

use wasmparser::{
    ExternalKind, FunctionBody, KnownCustom, Linking, Name, Parser, Payload, SymbolInfo, TypeRef,
};

use super::blob::Blob;
use super::dwarf::Sections;
use super::outline::{Content, LARGEST_DECODED, MOST_PARTS, Outline, Part, Role};
use super::{ItemKind, Nature, malformed};

const LONGEST_NAME: usize = 1000;

/// A byte of a type grows to many in memory, and again in each import of that type.
const LARGEST_TYPE_SECTION: u64 = 4 << 20;
const LONGEST_SIGNATURE: usize = 120;

pub struct Module<'a> {
    blob: Blob,
    bytes: &'a [u8],
    parts: Vec<Part>,
    sources: Vec<Source<'a>>,
    names: Names<'a>,
    debug_sections: Vec<(&'a str, &'a [u8])>,
}

/// What the indices in code stand for.
#[derive(Default)]
struct Names<'a> {
    functions: HashMap<u32, &'a str>,
    types: Vec<String>,
    /// The type of each function that is defined.
    signatures: Vec<u32>,
    imported: u32,
    /// In an object: its symbols, and which of them each relocated offset in the code refers to.
    symbols: Vec<SymbolInfo<'a>>,
    relocations: Vec<(u64, u32, i64)>,
}

enum Source<'a> {
    /// With its place among the functions that are defined.
    Function(usize, FunctionBody<'a>),
    Lines(Vec<String>),
    Bytes(Range<u64>),
}

/// The nature of a custom section.
fn nature_of(name: &str) -> Option<Nature> {
    let name = name.strip_prefix("reloc.").unwrap_or(name);
    let others = ["name", "sourceMappingURL", "external_debug_info"];
    if name.starts_with(".debug_") || others.contains(&name) {
        return Some(Nature::DebugInfo);
    }
    (name == "build_id").then_some(Nature::BuildId)
}

impl<'a> Module<'a> {
    pub fn read(blob: &Blob, bytes: &'a [u8]) -> io::Result<Self> {
        let mut module = Self {
            blob: blob.clone(),
            bytes,
            parts: Vec::new(),
            sources: Vec::new(),
            names: Names::default(),
            debug_sections: Vec::new(),
        };
        let mut bodies = Vec::new();
        let mut code_start = 0;
        for payload in Parser::new(0).parse_all(bytes) {
            match payload.map_err(malformed)? {
                Payload::CodeSectionStart {
                    unchecked_range, ..
                } => code_start = unchecked_range.start,
                Payload::CodeSectionEntry(body) => bodies.push(body),
                payload => module.section(payload, code_start)?,
            }
            if bodies.len() + module.parts.len() > MOST_PARTS {
                return Err(malformed("too many definitions"));
            }
        }
        module.names.relocations.sort_unstable();
        for (place, body) in bodies.into_iter().enumerate() {
            let name = module.names.function(module.names.imported + place as u32);
            let source = match body.as_bytes().len() as u64 {
                ..=LARGEST_DECODED => Source::Function(place, body),
                _ => Source::Bytes(body.range()),
            };
            module.add(ItemKind::Function, name, Role::Sequence, source);
        }
        Ok(module)
    }

    pub fn debug_info(&self) -> Sections<'a> {
        let mut sections = Sections::new(true);
        for (name, bytes) in &self.debug_sections {
            if let Some(id) = Sections::id_of(name) {
                sections.add(id, *bytes);
            }
        }
        sections
    }

    fn add(&mut self, kind: ItemKind, name: impl Into<String>, role: Role, source: Source<'a>) {
        self.parts.push(Part::new(kind, name, role));
        self.sources.push(source);
    }

    fn list(&mut self, name: &str, role: Role, lines: Vec<String>) {
        self.add(ItemKind::Section, name, role, Source::Lines(lines));
    }

    fn section(&mut self, payload: Payload<'a>, code_start: u64) -> io::Result<()> {
        match payload {
            Payload::TypeSection(groups)
                if groups.range().end - groups.range().start > LARGEST_TYPE_SECTION =>
            {
                return Err(malformed("its types take more than 4 MiB"));
            }
            Payload::TypeSection(groups) => {
                let types = all(groups)?
                    .into_iter()
                    .flat_map(|group| group.into_types());
                self.names.types = types
                    .map(|ty| format!("{:.LONGEST_SIGNATURE$}", ty.to_string()))
                    .collect();
                self.list("type", Role::Derived, self.names.types.clone());
            }
            Payload::ImportSection(imports) => {
                let mut lines = Vec::new();
                for import in all(imports.into_imports())? {
                    let mut kind = format!("{:?}", import.ty);
                    if let TypeRef::Func(ty) | TypeRef::FuncExact(ty) = import.ty {
                        self.names
                            .functions
                            .insert(self.names.imported, import.name);
                        self.names.imported += 1;
                        kind = self.names.signature(ty).to_owned();
                    }
                    lines.push(format!(
                        "{}.{} {kind}",
                        clip(import.module),
                        clip(import.name)
                    ));
                }
                lines.sort();
                self.list("import", Role::Detail, lines);
            }
            Payload::FunctionSection(types) => self.names.signatures = all(types)?,
            Payload::ExportSection(exports) => {
                let mut lines = Vec::new();
                for export in all(exports)? {
                    if export.kind == ExternalKind::Func {
                        self.names.functions.insert(export.index, export.name);
                    }
                    lines.push(format!("{} {:?}", clip(export.name), export.kind));
                }
                lines.sort();
                self.list("export", Role::Sequence, lines);
            }
            Payload::MemorySection(memories) => {
                self.list("memory", Role::Detail, listed(memories)?)
            }
            Payload::DataSection(segments) => {
                for (index, segment) in all(segments)?.into_iter().enumerate() {
                    let place = segment.range.end - segment.data.len() as u64..segment.range.end;
                    self.add(
                        ItemKind::Data,
                        format!("segment {index}"),
                        Role::Sequence,
                        Source::Bytes(place),
                    );
                }
            }
            Payload::CustomSection(section) => {
                let name = section.name();
                let is_table = name == "linking" || name.starts_with("reloc.");
                let role = match nature_of(name) {
                    Some(nature) => Role::Always(nature),
                    None if is_table => Role::Derived,
                    // It names the source language only where there is debug info.
                    None if name == "producers" => Role::Detail,
                    None => Role::Sequence,
                };
                self.debug_sections.push((name, section.data()));
                self.add(
                    ItemKind::Section,
                    clip(name),
                    role,
                    Source::Bytes(section.data_range()),
                );
                self.custom(name, section.as_known(), code_start)?;
            }
            other => {
                if let Some((id, range)) = other.as_section() {
                    self.add(
                        ItemKind::Section,
                        section_name(id),
                        Role::Detail,
                        Source::Bytes(range),
                    );
                }
            }
        }
        Ok(())
    }

    fn custom(&mut self, name: &str, section: KnownCustom<'a>, code_start: u64) -> io::Result<()> {
        match section {
            KnownCustom::Name(subsections) => {
                for subsection in all(subsections)? {
                    if let Name::Function(names) = subsection {
                        let names = all(names)?
                            .into_iter()
                            .map(|naming| (naming.index, naming.name));
                        self.names.functions.extend(names);
                    }
                }
            }
            KnownCustom::Linking(linking) => {
                for subsection in all(linking.subsections())? {
                    if let Linking::SymbolTable(symbols) = subsection {
                        self.symbols(all(symbols)?);
                    }
                }
            }
            KnownCustom::Reloc(section) if name == "reloc.CODE" => {
                let mut entries = all(section.entries())?;
                entries.retain(|entry| entry.ty != wasmparser::RelocationType::TypeIndexLeb);
                let placed = entries.iter().map(|entry| {
                    (
                        code_start + u64::from(entry.offset),
                        entry.index,
                        entry.addend,
                    )
                });
                self.names.relocations = placed.collect();
            }
            _ => {}
        }
        Ok(())
    }

    fn symbols(&mut self, symbols: Vec<SymbolInfo<'a>>) {
        let mut lines = Vec::new();
        for symbol in &symbols {
            match *symbol {
                SymbolInfo::Func {
                    flags,
                    index,
                    name: Some(name),
                } => {
                    self.names.functions.insert(index, name);
                    lines.push(format!("{} {flags:?}", clip(name)));
                }
                SymbolInfo::Data { flags, name, .. } => {
                    lines.push(format!("{} {flags:?}", clip(name)))
                }
                _ => {}
            }
        }
        lines.sort();
        self.add(
            ItemKind::Other,
            "symbol attributes",
            Role::Detail,
            Source::Lines(lines),
        );
        self.names.symbols = symbols;
    }
}

impl Names<'_> {
    fn function(&self, index: u32) -> String {
        let name = self.functions.get(&index);
        name.map_or_else(|| format!("#{index}"), |name| clip(name))
    }

    fn signature(&self, ty: u32) -> &str {
        self.types.get(ty as usize).map_or("?", String::as_str)
    }

    /// The symbol that a relocation puts into this stretch of code.
    fn relocated(&self, range: Range<u64>) -> Option<String> {
        let first = self
            .relocations
            .partition_point(|(offset, ..)| *offset < range.start);
        let (_, symbol, addend) = self
            .relocations
            .get(first)
            .filter(|(offset, ..)| *offset < range.end)?;
        let name = match *self.symbols.get(*symbol as usize)? {
            SymbolInfo::Func { index, .. } => self.function(index),
            SymbolInfo::Data { name, .. } => clip(name),
            _ => return None,
        };
        Some(if *addend == 0 {
            name
        } else {
            format!("{name}{addend:+}")
        })
    }
}

impl Outline for Module<'_> {
    fn parts(&self) -> &[Part] {
        &self.parts
    }

    fn content(&self, part: usize) -> io::Result<Content<'_>> {
        Ok(match &self.sources[part] {
            Source::Function(place, body) => {
                Content::lines(code::lines(&self.names, *place, body)?)
            }
            Source::Lines(lines) => Content::lines(lines.iter().cloned()),
            Source::Bytes(range) => Content::Bytes(self.blob.range(range)),
        })
    }

    fn plainly_same(&self, part: usize, other: &Self, other_part: usize) -> io::Result<bool> {
        match (&self.sources[part], &other.sources[other_part]) {
            (Source::Function(place, ours), Source::Function(other_place, theirs))
                if ours.as_bytes() == theirs.as_bytes() && self.names.relocations.is_empty() =>
            {
                code::means_the_same([(&self.names, *place), (&other.names, *other_place)], ours)
            }
            _ => Ok(false),
        }
    }
}

fn all<T>(items: impl IntoIterator<Item = wasmparser::Result<T>>) -> io::Result<Vec<T>> {
    let items: wasmparser::Result<Vec<T>> = items.into_iter().take(2 * MOST_PARTS + 1).collect();
    match items.map_err(malformed)? {
        items if items.len() > 2 * MOST_PARTS => Err(malformed("a section has too many entries")),
        items => Ok(items),
    }
}

fn listed<T: Debug>(
    items: impl IntoIterator<Item = wasmparser::Result<T>>,
) -> io::Result<Vec<String>> {
    Ok(all(items)?.iter().map(|item| format!("{item:?}")).collect())
}

fn clip(name: &str) -> String {
    name[..name.floor_char_boundary(LONGEST_NAME)].to_owned()
}

fn section_name(id: u8) -> String {
    match id {
        4 => "table".to_owned(),
        6 => "global".to_owned(),
        8 => "start".to_owned(),
        9 => "element".to_owned(),
        12 => "data count".to_owned(),
        13 => "tag".to_owned(),
        _ => id.to_string(),
    }
}
