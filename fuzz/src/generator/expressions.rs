//! Chooses the form of an expression, and makes those that suit any type.

use super::branches::Goal;
use super::machine::{Code, trap};
use super::statements::{Step, sequence};
use super::types::Type;
use super::{Generator, Storage, Variable};

#[derive(Clone, Copy, PartialEq)]
pub enum Typing {
    /// The surroundings expect the type, so literals can take it from them.
    Expected,
    /// The expression must show its type by itself.
    Own,
}

impl Generator<'_> {
    pub(super) fn expression(&mut self, ty: &Type, typing: Typing) -> Code {
        self.site(
            |this| this.compound(ty, typing),
            |this| this.leaf(ty, typing),
        )
    }

    pub(super) fn expected(&mut self, ty: &Type) -> Code {
        self.expression(ty, Typing::Expected)
    }

    pub(super) fn own(&mut self, ty: &Type) -> Code {
        self.expression(ty, Typing::Own)
    }

    /// A variable or a literal, which cannot trap.
    pub(super) fn leaf(&mut self, ty: &Type, typing: Typing) -> Code {
        let readable = |storage| storage == Storage::Constant || !self.surroundings.constant;
        let variables = self
            .variables
            .iter()
            .filter(|variable| variable.ty == *ty && readable(variable.storage));
        match self.pick_any(variables.cloned().collect()) {
            Some(variable) if *ty == Type::Parameter || !self.one_in(3) => {
                self.visit(&variable).read()
            }
            _ => self.flat_literal(ty, typing),
        }
    }

    fn flat_literal(&mut self, ty: &Type, typing: Typing) -> Code {
        self.scoped(|this| {
            this.surroundings.depth = 0;
            this.literal(ty, typing)
        })
    }

    /// Gives a `var` a new value, in a way that cannot trap.
    pub(super) fn overwrite(&mut self, variable: Variable) -> Code {
        let value = match &variable.ty {
            Type::Parameter => self.leaf(&variable.ty, Typing::Expected),
            ty => self.flat_literal(ty, Typing::Expected),
        };
        Code::statement(format!("{} = {value}", variable.name), move |out| {
            value.run(out).map(|value| variable.place.write(value))
        })
    }

    /// Changes what an earlier operand has read, which must make no difference to that operand.
    fn after_overwriting(&mut self, ty: &Type, typing: Typing) -> Option<Code> {
        let variable = self
            .variables
            .iter()
            .find(|variable| variable.name == self.last_read)?
            .clone();
        let steps = [self.overwrite(variable), self.expression(ty, typing)];
        Some(sequence(steps.map(Step::Now).into()).between("(", ")"))
    }

    fn compound(&mut self, ty: &Type, typing: Typing) -> Option<Code> {
        if self.surroundings.constant {
            return Some(match ty {
                Type::Integer(_) | Type::Float(_) => self.constant_operation(ty),
                _ => self.leaf_or_literal(ty, typing),
            });
        }
        if ty.is_borrowed() {
            return self
                .borrow(ty)
                .filter(|_| !self.one_in(4))
                .or_else(|| Some(self.leaf_or_literal(ty, typing)));
        }
        match self.random.usize(..30) {
            0..=3 => Some(self.leaf_or_literal(ty, typing)),
            4..=6 => Some(self.path_to(ty, false)?.read()),
            7 => Some(self.part_of_value(ty)?.read()),
            8 | 9 => self.call_giving(ty),
            10 => Some(self.noted(ty)),
            11 | 12 => Some(
                self.branching(&Goal::Value(ty.clone(), typing))?
                    .between("(", ")"),
            ),
            13 => Some(self.content(ty)),
            14 => self.pointed_to(ty),
            15..=17 => self.after_overwriting(ty, typing),
            _ => self.operation(ty),
        }
    }

    fn leaf_or_literal(&mut self, ty: &Type, typing: Typing) -> Code {
        if *ty == Type::Parameter || self.one_in(2) {
            self.leaf(ty, typing)
        } else {
            self.literal(ty, typing)
        }
    }

    fn noted(&mut self, ty: &Type) -> Code {
        let (mark, value) = (self.random.u8(..), self.own(ty));
        Code::new(format!("note({mark}, {value})"), move |out| {
            let value = value.run(out)?;
            *out += &format!("{mark}\n");
            Ok(value)
        })
    }

    /// `!` or `orelse`.
    fn content(&mut self, ty: &Type) -> Code {
        let optional = self.own(&ty.optional());
        let fallback = match self.random.usize(..4) {
            0 => None,
            1 => self.jump(),
            _ => Some(self.expected(ty)),
        };
        let text = fallback
            .as_ref()
            .map_or(format!("{optional}!"), |fallback| {
                format!("({optional} orelse {fallback})")
            });
        Code::new(text, move |out| {
            match (optional.run(out)?.parts(), &fallback) {
                ([content], _) => Ok(content.clone()),
                (_, Some(fallback)) => fallback.run(out),
                _ => trap("unwrapped none"),
            }
        })
    }

    /// Reads through an optional pointer, which has no flag of its own.
    fn pointed_to(&mut self, ty: &Type) -> Option<Code> {
        let pointer = self
            .palette
            .contains(ty)
            .then(|| self.content(&Type::Pointer(ty.clone().into())))?;
        let text = format!("{pointer}.*");
        let mut read = pointer.map(text, |pointer| Ok(pointer.target().read()));
        read.is_place = true;
        Some(read)
    }
}
