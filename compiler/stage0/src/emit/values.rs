//! The three ways to evaluate an expression: for its value, into memory, and for its address.

use super::function::{Function, compute};
use super::register;
use crate::source::Position;
use crate::syntax::ast::{Operator, Precedence};
use crate::tree::{Constant, Expr, Kind, Trap};
use crate::types::{ADDRESS, INT, LENGTH_OFFSET, Type, U64};

impl Function<'_, '_> {
    /// A scalar itself, or the address of memory that nothing will change.
    pub fn value(&mut self, expr: &'static Expr) -> String {
        let ty = expr.ty;
        match &expr.kind {
            Kind::Constant(Constant::Zero) if !ty.is_scalar() => self.in_new_slot(expr),
            Kind::Constant(value) if matches!(ty, Type::Slice(_)) => {
                let slice = self.unit.constant(*value, ty);
                self.conceal(&slice)
            }
            Kind::Constant(value) => self.unit.constant(*value, ty),
            Kind::Local(_)
            | Kind::Global(_)
            | Kind::Dereference(_)
            | Kind::Part(..)
            | Kind::Index { .. } => {
                let address = self.address(expr);
                if !ty.is_scalar() && expr.is_mutable_place() {
                    self.spill(&address, ty)
                } else {
                    self.load(&address, ty)
                }
            }
            Kind::AddressOf(place) => self.address(place),
            Kind::Spill(value) => self.in_new_slot(value),
            Kind::Retype(value) => self.value(value),
            Kind::Convert { value, wrapping } => self.convert(value, ty, *wrapping, expr.at),
            Kind::Bitcast(value) => {
                let bits = self.value(value);
                compute!(
                    self,
                    "bitcast {} {bits} to {}",
                    register(value.ty),
                    register(ty)
                )
            }
            Kind::Negate(value) => self.negate(value, expr.at),
            Kind::Intrinsic(intrinsic, operands) => self.apply(*intrinsic, operands, ty),
            Kind::Binary(operator, left, right) if operator.precedence() >= Precedence::Sum => {
                let (first, second) = (self.value(left), self.value(right));
                self.arithmetic(*operator, (&first, ty), (&second, right.ty), expr.at)
            }
            Kind::Binary(..) | Kind::Not(_) | Kind::Is(..) => self.truth_value(expr),
            Kind::Call {
                callee,
                arguments,
                handler,
            } => self.call(callee, arguments, *handler, None),
            _ if ty.is_value() => {
                let slot = self.in_new_slot(expr);
                self.load(&slot, ty)
            }
            _ => {
                self.control(expr, None);
                "poison".to_owned()
            }
        }
    }

    /// LLVM would drop a write to what it knows to be a constant, where the write must trap.
    fn conceal(&mut self, address: &str) -> String {
        compute!(self, "call ptr asm \"\", \"=r,0\"(ptr {address})")
    }

    pub fn in_new_slot(&mut self, expr: &'static Expr) -> String {
        let slot = self.slot(expr.ty);
        self.evaluate(expr, Some(&slot));
        slot
    }

    /// Evaluates into memory that the expression cannot see, or with `None` only for its effects.
    pub fn evaluate(&mut self, expr: &'static Expr, destination: Option<&str>) {
        let ty = expr.ty;
        let Some(destination) = destination.filter(|_| ty.is_value()) else {
            self.value(expr);
            return;
        };
        match &expr.kind {
            Kind::Constant(Constant::Zero) if !ty.is_scalar() => self.clear(destination, ty),
            Kind::Build(parts) => {
                for (offset, part) in parts {
                    let address = self.offset(destination, *offset);
                    self.evaluate(part, Some(&address));
                }
            }
            Kind::Slice(items, first, end) => self.slice(
                items,
                first.as_deref(),
                end.as_deref(),
                destination,
                expr.at,
            ),
            Kind::Retype(value) => self.evaluate(value, Some(destination)),
            Kind::Call {
                callee,
                arguments,
                handler,
            } if !ty.is_scalar() => _ = self.call(callee, arguments, *handler, Some(destination)),
            Kind::Block(_) | Kind::If(..) | Kind::Match(..) | Kind::Try(..) => {
                self.control(expr, Some(destination))
            }
            _ => {
                let value = if ty.is_scalar() {
                    self.value(expr)
                } else {
                    self.address(expr)
                };
                self.store(&value, ty, destination);
            }
        }
    }

    /// The address of a place, or of a temporary that holds any other value.
    pub fn address(&mut self, expr: &'static Expr) -> String {
        match &expr.kind {
            Kind::Local(local) => self.locals[&local.id].clone(),
            Kind::Global(global) => self.unit.global(global),
            Kind::Dereference(pointer) => self.value(pointer),
            Kind::Part(whole, offset) => {
                let address = self.address(whole);
                self.offset(&address, *offset)
            }
            Kind::Index {
                items,
                index,
                checked,
            } => {
                let (start, length) = self.extent(items);
                let index = self.convert(index, U64, true, expr.at);
                if *checked {
                    let outside = compute!(self, "icmp uge i64 {index}, {length}");
                    self.trap_if(&outside, Trap::Index, expr.at);
                }
                self.element(&start, &index, items.ty)
            }
            _ if expr.ty.is_scalar() => self.in_new_slot(expr),
            Kind::Constant(value) if !expr.ty.is_slice_or_str() => {
                self.unit.constant(*value, expr.ty)
            }
            _ => self.value(expr),
        }
    }

    pub fn assign(
        &mut self,
        place: &'static Expr,
        operator: Option<Operator>,
        value: &'static Expr,
        at: Position,
    ) {
        let mut new = self.value(value);
        let address = self.address(place);
        if let Some(operator) = operator {
            let old = self.load(&address, place.ty);
            new = self.arithmetic(operator, (&old, place.ty), (&new, value.ty), at);
        }
        self.store(&new, place.ty, &address);
    }

    pub fn copy(&mut self, to: &'static Expr, from: &'static Expr, at: Position) {
        let ((target, room), (source, length)) = (self.extent(to), self.extent(from));
        let too_long = compute!(self, "icmp ugt i64 {length}, {room}");
        self.trap_if(&too_long, Trap::Index, at);
        let element = to.ty.element().expect("a slice has elements");
        let size = compute!(self, "mul i64 {length}, {}", element.layout().size);
        self.transfer("memmove", &target, &source, &size, element);
    }

    /// The address of the first element of an array, slice or `str`, and the length.
    fn extent(&mut self, items: &'static Expr) -> (String, String) {
        let address = self.address(items);
        if let Type::Array(_, length) = items.ty {
            return (address, length.to_string());
        }
        let length = self.offset(&address, LENGTH_OFFSET);
        (self.load(&address, ADDRESS), self.load(&length, INT))
    }

    fn element(&mut self, start: &str, index: &str, items: Type) -> String {
        let size = items
            .element()
            .expect("the items have elements")
            .layout()
            .size;
        compute!(
            self,
            "getelementptr [{size} x i8], ptr {start}, i64 {index}"
        )
    }

    fn slice(
        &mut self,
        items: &'static Expr,
        first: Option<&'static Expr>,
        end: Option<&'static Expr>,
        destination: &str,
        at: Position,
    ) {
        let (mut start, length) = self.extent(items);
        if items.is_constant_place() {
            start = self.conceal(&start);
        }
        let first = first.map_or("0".to_owned(), |first| self.convert(first, U64, true, at));
        let end = end.map_or(length.clone(), |end| self.convert(end, U64, true, at));
        let reversed = compute!(self, "icmp ugt i64 {first}, {end}");
        let too_long = compute!(self, "icmp ugt i64 {end}, {length}");
        let outside = compute!(self, "or i1 {reversed}, {too_long}");
        self.trap_if(&outside, Trap::Index, at);
        let (start, length) = (
            self.element(&start, &first, items.ty),
            compute!(self, "sub i64 {end}, {first}"),
        );
        self.store(&start, ADDRESS, destination);
        let length_address = self.offset(destination, LENGTH_OFFSET);
        self.store(&length, INT, &length_address);
    }
}
