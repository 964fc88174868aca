//! The checked program to LLVM IR.
//!
//! A scalar is an LLVM value, with `bool` as `i8`. Any other value is the address of memory that
//! nothing changes while the value is in use; it is passed as that address, and returned through
//! one that the caller provides. Slices are passed by value, so that a tail call can pass them.
//! A procedure that can raise is given addresses for its result and
//! its exception, and returns null, or else the place of the `raise` as a C string.

mod arithmetic;
mod calls;
mod control;
mod conversions;
mod data;
mod function;
mod patterns;
mod values;

use std::collections::{BTreeMap, HashMap, HashSet};

use crate::loader::File;
use crate::syntax::ast::Linkage;
use crate::tree::{Global, Procedure, Program};
use crate::types::Type;
use function::Function;

/// The IR of one file, or with `None` of all that the program can reach.
pub fn emit(program: &Program, file: Option<&File>) -> String {
    let mut unit = Unit::new(program, file.is_none());
    let included = |other: &File| file.is_none_or(|file| std::ptr::eq(file, other));
    let name = file.unwrap_or(&program.files[0]).unit.as_bytes();
    unit.text += &format!("source_filename = \"{}\"\n", data::escape(name));
    for (_, assembly) in program
        .files
        .iter()
        .filter(|file| included(file))
        .flat_map(|file| &file.syntax.assembly)
    {
        unit.text += &format!("module asm \"{}\"\n", data::escape(assembly));
    }
    for &procedure in program
        .procedures
        .iter()
        .filter(|procedure| included(procedure.item.file))
    {
        if procedure.linkage == Linkage::Export
            || (procedure.linkage == Linkage::Plain && !unit.whole)
        {
            unit.require(&procedure.symbol, Definition::Procedure(procedure));
        }
    }
    for &global in program
        .globals
        .iter()
        .filter(|global| file.is_some() && included(global.item.file))
    {
        if global.value.get().is_some() {
            unit.require(&global.symbol, Definition::Global(global));
        }
    }
    if included(&program.files[0]) {
        unit.defined.insert("lace_main");
        Function::define_entry(&mut unit);
    }
    unit.finish()
}

enum Definition {
    Procedure(&'static Procedure),
    Global(&'static Global),
}

struct Unit<'a> {
    program: &'a Program,
    whole: bool,
    text: String,
    /// Symbols that are defined here, or will be once `pending` is empty.
    defined: HashSet<&'static str>,
    pending: Vec<Definition>,
    /// A declaration of each symbol that is used, in case it is not defined here.
    declarations: BTreeMap<String, String>,
    /// The private constant that holds each initializer.
    constants: HashMap<String, String>,
}

impl<'a> Unit<'a> {
    fn new(program: &'a Program, whole: bool) -> Self {
        Self {
            program,
            whole,
            text: String::new(),
            defined: HashSet::new(),
            pending: Vec::new(),
            declarations: BTreeMap::new(),
            constants: HashMap::new(),
        }
    }

    fn finish(mut self) -> String {
        while let Some(definition) = self.pending.pop() {
            match definition {
                Definition::Procedure(procedure) => Function::define(&mut self, procedure),
                Definition::Global(global) => self.define_global(global),
            }
        }
        let external = self
            .declarations
            .iter()
            .filter(|(symbol, _)| !self.defined.contains(symbol.as_str()));
        self.text
            .extend(external.map(|(_, declaration)| format!("{declaration}\n")));
        // Otherwise LLVM could turn the loop in the runtime's `memcpy` into a call to `memcpy`.
        self.text + "attributes #0 = { nounwind \"no-builtins\" }\n"
    }

    fn require(&mut self, symbol: &'static str, definition: Definition) {
        if self.defined.insert(symbol) {
            self.pending.push(definition);
        }
    }

    /// Notes a use of a symbol, and returns its name in IR.
    fn declare(&mut self, symbol: &str, declaration: impl FnOnce(&str) -> String) -> String {
        let name = format!("@\"{symbol}\"");
        if !self.declarations.contains_key(symbol) {
            self.declarations
                .insert(symbol.to_owned(), declaration(&name));
        }
        name
    }

    fn procedure(&mut self, procedure: &'static Procedure) -> String {
        if procedure.linkage == Linkage::Inline
            || (self.whole && procedure.linkage == Linkage::Plain)
        {
            self.require(&procedure.symbol, Definition::Procedure(procedure));
        }
        let visibility = if procedure.linkage == Linkage::Plain {
            "hidden "
        } else {
            ""
        };
        self.declare(&procedure.symbol, |name| {
            format!(
                "declare {visibility}{}",
                calls::header(procedure.signature, name)
            )
        })
    }

    fn global(&mut self, global: &'static Global) -> String {
        let ours = global.value.get().is_some();
        if ours && self.whole {
            self.require(&global.symbol, Definition::Global(global));
        }
        let (visibility, layout) = (if ours { "hidden " } else { "" }, global.ty.layout());
        self.declare(&global.symbol, |name| {
            format!(
                "{name} = external {visibility}global [{} x i8], align {}",
                layout.size, layout.align
            )
        })
    }

    /// How a symbol that only Lace uses is defined.
    fn private_linkage(&self) -> &'static str {
        if self.whole { "internal" } else { "hidden" }
    }
}

/// The LLVM type of a value in a register.
fn register(ty: Type) -> &'static str {
    match (ty, ty.stored_integer().map(|integer| integer.bits)) {
        (Type::Float(32), _) => "float",
        (Type::Float(_), _) => "double",
        (_, Some(8)) => "i8",
        (_, Some(16)) => "i16",
        (_, Some(32)) => "i32",
        (_, Some(_)) => "i64",
        _ => "ptr",
    }
}
