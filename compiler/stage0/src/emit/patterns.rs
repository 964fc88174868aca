//! `match` and `is`.

use super::function::{Function, compute, put};
use super::register;
use crate::tree::{Expr, Pattern};
use crate::types::{Type, U8};

impl Function<'_, '_> {
    pub fn matching(
        &mut self,
        subject: &'static Expr,
        arms: &'static [(Pattern, Expr)],
        destination: Option<&str>,
    ) {
        let address = self.address(subject);
        let labelled: Vec<(&Pattern, String)> = arms
            .iter()
            .map(|(pattern, _)| (pattern, self.fresh_name()))
            .collect();
        let ((_, last), others) = labelled.split_last().expect("a `match` has an arm");
        self.dispatch(&address, subject.ty, others, last);
        let end = self.fresh_name();
        for ((pattern, body), (_, label)) in arms.iter().zip(&labelled) {
            self.start_block(label);
            self.bind(pattern, &address);
            self.evaluate(body, destination);
            put!(self, "br label {end}");
        }
        self.start_block(&end);
    }

    pub fn branch_on_pattern(
        &mut self,
        subject: &'static Expr,
        pattern: &Pattern,
        yes: &str,
        no: &str,
    ) {
        let (address, fits) = (self.address(subject), self.fresh_name());
        self.dispatch(&address, subject.ty, &[(pattern, fits.clone())], no);
        self.start_block(&fits);
        self.bind(pattern, &address);
        put!(self, "br label {yes}");
    }

    fn bind(&mut self, pattern: &Pattern, subject: &str) {
        for (local, offset) in &pattern.bindings {
            let address = self.offset(subject, *offset);
            let value = self.load(&address, local.ty);
            let slot = self.spill(&value, local.ty);
            self.locals.insert(local.id, slot);
        }
    }

    /// Ends the current block with a jump to the label of the pattern that fits, or to `otherwise`.
    fn dispatch(&mut self, subject: &str, ty: Type, arms: &[(&Pattern, String)], otherwise: &str) {
        if ty == Type::Str {
            return self.dispatch_string(subject, arms, otherwise);
        }
        let (key, key_type) = self.key(subject, ty);
        let llvm_type = register(key_type);
        let mut cases = String::new();
        for (pattern, label) in arms {
            for (first, last) in &pattern.ranges {
                if first == last {
                    cases += &format!(" {llvm_type} {first}, label {label}");
                    continue;
                }
                let distance = compute!(self, "sub {llvm_type} {key}, {first}");
                let inside = compute!(self, "icmp ule {llvm_type} {distance}, {}", last - first);
                self.jump_if(&inside, label);
            }
        }
        put!(
            self,
            "switch {llvm_type} {key}, label {otherwise} [{cases} ]"
        );
    }

    fn dispatch_string(&mut self, subject: &str, arms: &[(&Pattern, String)], otherwise: &str) {
        let equal_strings = self.unit.procedure(self.unit.program.equal_strings);
        for (pattern, label) in arms {
            for &text in &pattern.strings {
                let text = self.unit.constant(text, Type::Str);
                let [subject, text] = [subject, &text].map(|text| self.argument(text, Type::Str));
                let equal = compute!(self, "call i8 {equal_strings}({subject}, {text})");
                let equal = compute!(self, "icmp ne i8 {equal}, 0");
                self.jump_if(&equal, label);
            }
        }
        put!(self, "br label {otherwise}");
    }

    /// The integer that a pattern's ranges are about, and its type.
    fn key(&mut self, subject: &str, ty: Type) -> (String, Type) {
        let (offset, key_type) = match ty {
            Type::Optional(_) if ty.is_address() => {
                let address = self.load(subject, ty);
                let present = compute!(self, "icmp ne ptr {address}, null");
                return (compute!(self, "zext i1 {present} to i8"), U8);
            }
            Type::Optional(content) => (content.layout().size, U8),
            Type::Enum(named) => (0, named.shape().tag()),
            _ => (0, ty),
        };
        let address = self.offset(subject, offset);
        (self.load(&address, key_type), key_type)
    }
}
