//! Implicit conversions, and `as`.

use super::Context;
use crate::error::{Result, fail};
use crate::source::Position;
use crate::syntax::ast::Node;
use crate::tree::{Expr, Kind};
use crate::types::{Type, U8, U64};

impl Context<'_> {
    pub(super) fn convert(&mut self, value: Expr, target: Type, at: Position) -> Result<Expr> {
        match value.ty {
            found if self.converts(found, target) => {}
            Type::Nothing => fail!(at, "expected `{target}`, but this gives no value"),
            found => fail!(at, "expected `{target}`, found `{found}`"),
        }
        match target {
            _ if value.ty == target => Ok(value),
            _ if value.ty == Type::Never => Ok(value.inside(Kind::Retype, target)),
            Type::Str => Ok(value.inside(Kind::Retype, target)),
            Type::Optional(content) => {
                let content = self.convert(value, *content, at)?;
                self.some(content)
            }
            _ => {
                let piece = self.piece(value, at)?;
                self.text(vec![piece], at)
            }
        }
    }

    fn converts(&self, from: Type, to: Type) -> bool {
        match to {
            _ if from == to || from == Type::Never => true,
            Type::Optional(content) => self.converts(from, *content),
            _ => is_bytes(from) && (to == Type::Str || self.is_text(to)),
        }
    }

    pub(super) fn some(&mut self, content: Expr) -> Result<Expr> {
        let (ty, at) = (Type::Optional(crate::leak(content.ty)), content.at);
        self.checker.layout(ty, at)?;
        if ty.is_address() {
            return Ok(content.inside(Kind::Retype, ty));
        }
        let present = (content.ty.layout().size, Expr::integer(1, Type::Bool, at));
        Ok(Kind::Build(vec![(0, content), present]).typed(ty, at))
    }

    pub(super) fn cast(
        &mut self,
        operand: Node,
        target: Node,
        wrapping: bool,
        at: Position,
    ) -> Result<Expr> {
        let to = self.value_type(target)?;
        let value = self.hinted_value(
            operand,
            Some(to).filter(|_| operand.flexible && !wrapping && to.integer().is_some()),
        )?;
        let from = value.ty;
        let is_number = |ty: Type| ty.integer().is_some() || ty.is_float();
        let holds_address = |ty: Type| ty == U64 || ty.is_address();
        let allowed = match (from.integer(), to.integer()) {
            (Some(_), Some(_)) => true,
            _ if wrapping => fail!(at, "`as%` is for integers only, found `{from}` and `{to}`"),
            _ if self.converts(from, to) => {
                return Ok(self.convert(value, to, at)?.inside(Kind::Retype, to));
            }
            (_, Some(_)) if from.stored_integer().is_some() => true,
            (Some(_), _) if matches!(to, Type::Enum(_)) => to.is_scalar(),
            _ => (is_number(from) && is_number(to)) || (holds_address(from) && holds_address(to)),
        };
        if !allowed {
            fail!(at, "cannot convert `{from}` to `{to}`");
        }
        Ok(Kind::Convert {
            value: value.into(),
            wrapping,
        }
        .typed(to, at))
    }
}

pub fn is_bytes(ty: Type) -> bool {
    ty == Type::Str || ty == Type::Slice(&U8)
}
