//! Both sides of the calling convention.

use super::function::{Function, compute, put};
use super::{Unit, register};
use crate::syntax::ast::Linkage;
use crate::tree::{Expr, Kind, Procedure, Target};
use crate::types::{INT, Signature, Type};

/// The parameters through which a result in memory, and an exception, go to the caller.
const RESULT: &str = "%result";
pub const EXCEPTION: &str = "%exception";
const SLICE: &str = "{ ptr, i64 }";

impl Function<'_, '_> {
    pub fn define(unit: &mut Unit, procedure: &'static Procedure) {
        let (signature, name) = (procedure.signature, format!("@\"{}\"", procedure.symbol));
        let (linkage, comdat) = match procedure.linkage {
            Linkage::Export => ("dso_local", ""),
            Linkage::Inline if !unit.whole => {
                unit.text += &format!("$\"{}\" = comdat any\n", procedure.symbol);
                ("linkonce_odr hidden", " comdat")
            }
            _ => (unit.private_linkage(), ""),
        };
        let mut function = Function::new(unit, signature.raises.is_some());
        for (id, &ty) in signature.parameters.iter().enumerate() {
            let address = if ty.is_scalar() {
                function.spill(&format!("%p{id}"), ty)
            } else if ty.is_slice_or_str() {
                let slot = function.slot(ty);
                put!(function, "store {SLICE} %p{id}, ptr {slot}");
                slot
            } else {
                format!("%p{id}")
            };
            function.locals.insert(id, address);
        }
        function.returning(procedure.body.get());
        function.finish(&format!(
            "{linkage} {} #0{comdat}",
            header(signature, &name)
        ));
    }

    /// Defines `lace_main`.
    pub fn define_entry(unit: &mut Unit) {
        let (signature, main) = (
            unit.program.main.signature,
            unit.procedure(unit.program.main),
        );
        let uncaught = unit
            .program
            .uncaught
            .map(|uncaught| unit.procedure(uncaught));
        let mut function = Function::new(unit, false);
        let status = function.spill("0", INT);
        let exception = signature
            .raises
            .map(|ty| function.slot(ty))
            .unwrap_or_default();
        let place = function.invoke("call", signature, &main, Vec::new(), &status, &exception);
        if let Some(uncaught) = uncaught {
            let raised = compute!(function, "icmp ne ptr {place}, null");
            function.leave_if(&raised, |function| {
                put!(
                    function,
                    "call void {uncaught}(ptr {exception}, ptr {place})"
                );
                put!(function, "unreachable");
            });
        }
        let status = if in_register(signature) {
            place
        } else {
            function.load(&status, INT)
        };
        function.terminate(&format!("ret i64 {status}"));
        function.finish("dso_local i64 @lace_main() #0");
    }

    /// Returns what `value` gives, if anything.
    pub fn returning(&mut self, value: Option<&'static Expr>) {
        let result = value.map(|value| (self.value(value), value.ty));
        if matches!(result, Some((_, Type::Never))) {
            return;
        }
        self.run_deferred(0);
        match result.filter(|(_, ty)| ty.is_value()) {
            Some((value, ty)) if ty.is_scalar() && !self.raises => {
                return self.terminate(&format!("ret {} {value}", register(ty)));
            }
            Some((value, ty)) => self.store(&value, ty, RESULT),
            None => {}
        }
        self.terminate(if self.raises {
            "ret ptr null"
        } else {
            "ret void"
        });
    }

    /// A result that is not returned in a register goes to `destination`, or else to a new slot.
    pub fn call(
        &mut self,
        callee: &'static Expr,
        arguments: &'static [Expr],
        handler: Option<Target>,
        destination: Option<&str>,
    ) -> String {
        let Type::Procedure(signature) = callee.ty else {
            unreachable!("only procedures are called")
        };
        let callee = self.value(callee);
        let arguments = self.arguments(arguments);
        let result = match destination {
            None if in_memory(signature) => self.slot(signature.result),
            _ => destination.unwrap_or_default().to_owned(),
        };
        let returned = self.invoke(
            "call",
            signature,
            &callee,
            arguments,
            &result,
            &self.exception_address(handler),
        );
        if signature.raises.is_some() {
            let raised = compute!(self, "icmp ne ptr {returned}, null");
            self.leave_if(&raised, |function| {
                let jump = function.unwind(handler, &returned);
                put!(function, "{jump}");
            });
        }
        if signature.result == Type::Never {
            self.terminate("unreachable");
        }
        if in_memory(signature) {
            self.load(&result, signature.result)
        } else {
            returned
        }
    }

    pub fn tail_call(&mut self, call: &'static Expr) {
        let Kind::Call {
            callee, arguments, ..
        } = &call.kind
        else {
            unreachable!("`become` holds a call")
        };
        let Type::Procedure(signature) = callee.ty else {
            unreachable!("only procedures are called")
        };
        let (callee, arguments) = (self.value(callee), self.arguments(arguments));
        let returned = self.invoke(
            "musttail call",
            signature,
            &callee,
            arguments,
            RESULT,
            EXCEPTION,
        );
        self.terminate(&match return_type(signature) {
            "void" => "ret void".to_owned(),
            ty => format!("ret {ty} {returned}"),
        });
    }

    fn arguments(&mut self, arguments: &'static [Expr]) -> Vec<String> {
        let passed = arguments.iter().map(|argument| {
            let value = self.value(argument);
            self.argument(&value, argument.ty)
        });
        passed.collect()
    }

    pub fn argument(&mut self, value: &str, ty: Type) -> String {
        if ty.is_slice_or_str() {
            format!("{SLICE} {}", compute!(self, "load {SLICE}, ptr {value}"))
        } else {
            format!("{} {value}", parameter(ty))
        }
    }

    fn invoke(
        &mut self,
        call: &str,
        signature: &Signature,
        callee: &str,
        mut arguments: Vec<String>,
        result: &str,
        exception: &str,
    ) -> String {
        arguments.extend(in_memory(signature).then(|| format!("ptr {result}")));
        arguments.extend(signature.raises.map(|_| format!("ptr {exception}")));
        let (returned, arguments) = (return_type(signature), arguments.join(", "));
        let fixed = signature
            .parameters
            .iter()
            .map(|&ty| format!("{}, ", register(ty)));
        let shape = if signature.variadic {
            format!(" ({}...)", fixed.collect::<String>())
        } else {
            String::new()
        };
        if returned == "void" {
            put!(self, "{call} void{shape} {callee}({arguments})");
            return "poison".to_owned();
        }
        compute!(self, "{call} {returned}{shape} {callee}({arguments})")
    }
}

/// What follows `define` or `declare`.
pub fn header(signature: &Signature, name: &str) -> String {
    let mut parameters: Vec<String> = signature
        .parameters
        .iter()
        .enumerate()
        .map(|(id, &ty)| format!("{} %p{id}", parameter(ty)))
        .collect();
    parameters.extend(in_memory(signature).then(|| format!("ptr {RESULT}")));
    parameters.extend(signature.raises.map(|_| format!("ptr {EXCEPTION}")));
    parameters.extend(signature.variadic.then(|| "...".to_owned()));
    format!(
        "{} {name}({})",
        return_type(signature),
        parameters.join(", ")
    )
}

fn in_register(signature: &Signature) -> bool {
    signature.result.is_scalar() && signature.raises.is_none()
}

fn in_memory(signature: &Signature) -> bool {
    signature.result.is_value() && !in_register(signature)
}

fn return_type(signature: &Signature) -> &'static str {
    match signature.raises {
        Some(_) => "ptr",
        None if in_register(signature) => register(signature.result),
        None => "void",
    }
}

/// On x86-64, C code may rely on narrow arguments having been extended.
fn parameter(ty: Type) -> String {
    if ty.is_slice_or_str() {
        return SLICE.to_owned();
    }
    let extension = match ty
        .stored_integer()
        .filter(|integer| integer.bits < 32 && cfg!(target_arch = "x86_64"))
    {
        Some(integer) if integer.signed => " signext",
        Some(_) => " zeroext",
        None => "",
    };
    format!("{}{extension}", register(ty))
}
