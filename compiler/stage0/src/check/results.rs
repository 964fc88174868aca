//! The ways to leave a procedure with a value: `return` and `become`.

use super::{Context, Frame};
use crate::error::{Result, fail};
use crate::source::Position;
use crate::syntax::ast::Node;
use crate::tree::{Expr, Kind};
use crate::types::{Signature, Type};

impl Context<'_> {
    fn signature_to_leave(&self, at: Position) -> Result<&'static Signature> {
        let Some(signature) = self.signature else {
            fail!(at, "this is not in a procedure")
        };
        if self
            .frames
            .iter()
            .any(|frame| matches!(frame, Frame::Defer))
        {
            fail!(at, "nothing may leave deferred code");
        }
        Ok(signature)
    }

    pub(super) fn returning(&mut self, value: Option<Node>, at: Position) -> Result<Expr> {
        let mut value = match (value, self.signature_to_leave(at)?.result) {
            (None, Type::Nothing) => None,
            (_, Type::Never) => fail!(at, "a `never` procedure cannot return"),
            (None, result) => fail!(at, "`return` needs `{result}`"),
            (Some(node), Type::Nothing) => fail!(node.start, "the procedure has no result"),
            (Some(node), result) => Some(Box::new(self.expect(node, result)?)),
        };
        value.iter_mut().for_each(|value| self.make_lasting(value));
        Ok(Kind::Return(value).typed(Type::Never, at))
    }

    pub(super) fn becoming(&mut self, node: Node, at: Position) -> Result<Expr> {
        let own = Type::Procedure(self.signature_to_leave(at)?);
        if self.has_deferred
            || self
                .frames
                .iter()
                .any(|frame| matches!(frame, Frame::Try(_)))
        {
            fail!(at, "`become` cannot stand in a `try`, or after a `defer`");
        }
        let mut call = self.expression(node, None)?;
        let Kind::Call {
            callee, arguments, ..
        } = &mut call.kind
        else {
            fail!(at, "`become` needs a call of a procedure")
        };
        if callee.ty != own {
            fail!(at, "`become` needs a procedure of this one's type, `{own}`");
        }
        for argument in arguments {
            if !argument.ty.is_scalar() && !argument.ty.is_slice_or_str() {
                fail!(at, "`become` cannot pass `{}`", argument.ty);
            }
            self.make_lasting(argument);
        }
        Ok(Kind::Become(call.into()).typed(Type::Never, at))
    }

    /// Gives static storage to the arrays of constants that leave the procedure in `value`.
    pub(super) fn make_lasting(&mut self, value: &mut Expr) {
        if matches!((&value.kind, value.ty), (Kind::Build(_), Type::Slice(_)))
            && let Ok(constant) = self.evaluate(value)
        {
            value.kind = Kind::Constant(constant);
        }
        let parts: Vec<&mut Expr> = match &mut value.kind {
            _ if !value.ty.is_value() => Vec::new(),
            Kind::Retype(inner) | Kind::Slice(inner, ..) => vec![inner],
            Kind::Build(parts) => parts.iter_mut().map(|(_, part)| part).collect(),
            Kind::Block(statements) => statements.last_mut().into_iter().collect(),
            Kind::Match(_, arms) => arms.iter_mut().map(|(_, body)| body).collect(),
            Kind::If(branches, otherwise) => {
                let bodies = branches.iter_mut().map(|(_, body)| body);
                bodies.chain(otherwise.as_deref_mut()).collect()
            }
            Kind::Try(body, handlers) => {
                let bodies = handlers.iter_mut().map(|handler| &mut handler.body);
                bodies.chain([&mut **body]).collect()
            }
            _ => Vec::new(),
        };
        parts.into_iter().for_each(|part| self.make_lasting(part));
    }
}
