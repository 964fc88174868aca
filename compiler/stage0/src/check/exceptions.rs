//! `try` and `raise`. An exception's type decides its handler, so nothing is left for run time.

use super::branches::Join;
use super::statements::Use;
use super::{Context, Frame};
use crate::error::{Result, fail};
use crate::source::Position;
use crate::syntax::ast::{self, Block, ExprKind, Node};
use crate::tree::{Expr, Handler, Kind, Target};
use crate::types::Type;

impl Context<'_> {
    pub(super) fn attempt(
        &mut self,
        body: &'static Block,
        clauses: &'static [ast::Handler],
        usage: Use,
        at: Position,
    ) -> Result<Expr> {
        let mut caught: Vec<(Type, Target)> = Vec::new();
        for clause in clauses {
            let ty = self.value_type(clause.annotation)?;
            if caught.iter().any(|earlier| earlier.0 == ty) {
                fail!(clause.annotation.start, "this `try` already catches `{ty}`");
            }
            caught.push((ty, self.fresh_id()));
        }
        let mut join = Join::new(usage);
        let body = join.add(
            self.framed(Frame::Try(caught.clone()), |context| {
                context.block(body, usage)
            })?
            .0,
        );
        let handlers = clauses.iter().zip(caught).map(|(clause, (ty, target))| {
            self.scoped(|context| {
                let exception = context.declare(clause.name, ty, false)?;
                Ok(Handler {
                    target,
                    exception,
                    body: join.add(context.block(&clause.body, join.usage)?),
                })
            })
        });
        let handlers = handlers.collect::<Result<_>>()?;
        Ok(Kind::Try(body.into(), handlers).typed(join.ty, at))
    }

    pub(super) fn raising(&mut self, node: Node, at: Position) -> Result<Expr> {
        let head = match node.without_parentheses() {
            ExprKind::Call(callee, _) => &callee.kind,
            kind => kind,
        };
        let nearest_catch = self.frames.iter().rev().find_map(|frame| {
            if let Frame::Try(caught) = frame {
                Some(caught[0].0)
            } else {
                None
            }
        });
        let nearest = nearest_catch.or(self.signature.and_then(|signature| signature.raises));
        let mut value = self.value_or_expect(
            node,
            nearest.filter(|_| matches!(head, ExprKind::ImpliedVariant(_))),
        )?;
        let handler = self.handler(value.ty, at)?;
        if handler.is_none() {
            self.make_lasting(&mut value);
        }
        Ok(Kind::Raise(value.into(), handler).typed(Type::Never, at))
    }

    /// The `catch` that takes an exception raised here, or `None` if it leaves the procedure.
    pub(super) fn handler(&self, exception: Type, at: Position) -> Result<Option<Target>> {
        for frame in self.frames.iter().rev() {
            match frame {
                Frame::Defer => fail!(at, "an exception may not leave deferred code"),
                Frame::Try(caught)
                    if let Some((_, target)) = caught.iter().find(|(ty, _)| *ty == exception) =>
                {
                    return Ok(Some(*target));
                }
                _ => {}
            }
        }
        if self.signature.and_then(|signature| signature.raises) != Some(exception) {
            fail!(
                at,
                "nothing catches `{exception}`, and the procedure does not say `raises {exception}`"
            );
        }
        Ok(None)
    }
}
