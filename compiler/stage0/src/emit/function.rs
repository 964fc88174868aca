//! One function's text: instructions, blocks, stack slots and traps.

use std::collections::HashMap;
use std::fmt::{Arguments, Write};

use super::{Unit, register};
use crate::source::Position;
use crate::tree::{Expr, Target, Trap};
use crate::types::Type;

/// Writes an instruction that has no result.
macro_rules! put {
    ($function:expr, $($text:tt)+) => { $function.instruction(format_args!($($text)+)) };
}

/// Writes an instruction, and gives the name of its result.
macro_rules! compute {
    ($function:expr, $($text:tt)+) => { $function.named_instruction(format_args!($($text)+)) };
}
pub(super) use {compute, put};

pub struct Function<'a, 'b> {
    pub unit: &'a mut Unit<'b>,
    /// The address of each local, by its id.
    pub locals: HashMap<usize, String>,
    pub exits: HashMap<Target, Exit>,
    /// The deferred code of all enclosing blocks, earliest first.
    pub deferred: Vec<&'static Expr>,
    pub raises: bool,
    slots: String,
    code: String,
    next_name: usize,
}

/// Where a jump out of a loop, labelled block or `try` goes.
#[derive(Clone)]
pub struct Exit {
    pub label: String,
    /// For a loop, where `continue` goes. For a `catch`, the address of its exception.
    pub detail: String,
    /// How much of `deferred` lies outside.
    pub depth: usize,
}

impl<'a, 'b> Function<'a, 'b> {
    pub fn new(unit: &'a mut Unit<'b>, raises: bool) -> Self {
        Self {
            unit,
            locals: HashMap::new(),
            exits: HashMap::new(),
            deferred: Vec::new(),
            raises,
            slots: String::new(),
            code: String::new(),
            next_name: 0,
        }
    }

    pub fn finish(self, header: &str) {
        self.unit.text += &format!(
            "define {header} {{\n{}{}  unreachable\n}}\n",
            self.slots, self.code
        );
    }

    pub fn instruction(&mut self, text: Arguments) {
        _ = writeln!(self.code, "  {text}");
    }

    pub fn named_instruction(&mut self, text: Arguments) -> String {
        let name = self.fresh_name();
        put!(self, "{name} = {text}");
        name
    }

    /// A name for a value or a block.
    pub fn fresh_name(&mut self) -> String {
        self.next_name += 1;
        format!("%v{}", self.next_name)
    }

    pub fn start_block(&mut self, label: &str) {
        _ = writeln!(self.code, "{}:", &label[1..]);
    }

    /// Ends the current block with a jump to `target`, and starts the block `next`.
    pub fn jump_then(&mut self, target: &str, next: &str) {
        put!(self, "br label {target}");
        self.start_block(next);
    }

    /// Goes to `target` if the `i1` is true, and else on.
    pub fn jump_if(&mut self, test: &str, target: &str) {
        let next = self.fresh_name();
        put!(self, "br i1 {test}, label {target}, label {next}");
        self.start_block(&next);
    }

    /// Ends the current block. What is written next never runs.
    pub fn terminate(&mut self, text: &str) {
        put!(self, "{text}");
        let dead = self.fresh_name();
        self.start_block(&dead);
    }

    /// Writes code that runs if the `i1` is true, and does not come back.
    pub fn leave_if(&mut self, test: &str, leave: impl FnOnce(&mut Self)) {
        let (taken, next) = (self.fresh_name(), self.fresh_name());
        put!(self, "br i1 {test}, label {taken}, label {next}");
        self.start_block(&taken);
        leave(self);
        self.start_block(&next);
    }

    pub fn trap_if(&mut self, test: &str, reason: Trap, at: Position) {
        self.leave_if(test, |function| {
            function.call_trap(reason, at);
            put!(function, "unreachable");
        });
    }

    pub fn call_trap(&mut self, reason: Trap, at: Position) {
        let (file, line) = at.trap_place();
        let (trap, file) = (
            self.unit.procedure(self.unit.program.trap),
            self.unit.c_string(file.as_bytes()),
        );
        put!(
            self,
            "call void {trap}(i32 {}, i32 {line}, ptr {file})",
            reason as u32
        );
    }

    /// Calls a function of LLVM whose operands all have the type `ty`.
    pub fn intrinsic(&mut self, result: &str, name: &str, ty: &str, operands: &[&str]) -> String {
        let operands: Vec<String> = operands
            .iter()
            .map(|operand| format!("{ty} {operand}"))
            .collect();
        let name = self.unit.declare(&format!("llvm.{name}"), |name| {
            format!(
                "declare {result} {name}({})",
                vec![ty; operands.len()].join(", ")
            )
        });
        compute!(self, "call {result} {name}({})", operands.join(", "))
    }

    pub fn slot(&mut self, ty: Type) -> String {
        let (name, layout) = (self.fresh_name(), ty.layout());
        _ = match ty.is_scalar() {
            true => writeln!(
                self.slots,
                "  {name} = alloca {}, align {}",
                register(ty),
                layout.align
            ),
            false => writeln!(
                self.slots,
                "  {name} = alloca [{} x i8], align {}",
                layout.size, layout.align
            ),
        };
        name
    }

    pub fn offset(&mut self, address: &str, offset: u64) -> String {
        if offset == 0 {
            address.to_owned()
        } else {
            compute!(self, "getelementptr i8, ptr {address}, i64 {offset}")
        }
    }

    /// The value at an address. One that lives in memory is not copied.
    pub fn load(&mut self, address: &str, ty: Type) -> String {
        if ty.is_scalar() {
            compute!(self, "load {}, ptr {address}", register(ty))
        } else {
            address.to_owned()
        }
    }

    pub fn store(&mut self, value: &str, ty: Type, address: &str) {
        if ty.is_scalar() {
            put!(self, "store {} {value}, ptr {address}", register(ty));
        } else {
            self.transfer("memcpy", address, value, &ty.layout().size.to_string(), ty);
        }
    }

    pub fn spill(&mut self, value: &str, ty: Type) -> String {
        let slot = self.slot(ty);
        self.store(value, ty, &slot);
        slot
    }

    /// `memcpy` or `memmove`, of memory that is aligned for `ty`.
    pub fn transfer(&mut self, how: &str, to: &str, from: &str, size: &str, ty: Type) {
        let name = self.unit.declare(&format!("llvm.{how}.p0.p0.i64"), |name| {
            format!("declare void {name}(ptr, ptr, i64, i1)")
        });
        let align = ty.layout().align;
        put!(
            self,
            "call void {name}(ptr align {align} {to}, ptr align {align} {from}, i64 {size}, i1 \
                false)"
        );
    }

    pub fn clear(&mut self, address: &str, ty: Type) {
        let name = self.unit.declare("llvm.memset.p0.i64", |name| {
            format!("declare void {name}(ptr, i8, i64, i1)")
        });
        put!(
            self,
            "call void {name}(ptr {address}, i8 0, i64 {}, i1 false)",
            ty.layout().size
        );
    }
}
