//! Loops and labelled blocks, and the jumps out of them.

use super::paths::length;
use super::statements::Use;
use super::{Context, Frame};
use crate::error::{Result, fail};
use crate::names;
use crate::source::Position;
use crate::syntax::ast::{Block, LoopHead, Name, Node};
use crate::tree::{Expr, Kind, Target};
use crate::types::{INT, Type};

impl Context<'_> {
    /// Checks the block of a loop or label, and tells whether a `break` leaves it.
    fn breakable(
        &mut self,
        label: Option<Name>,
        target: Target,
        is_loop: bool,
        block: &'static Block,
    ) -> Result<(Box<Expr>, bool)> {
        for frame in &self.frames {
            if let (
                Frame::Breakable {
                    label: Some(outer), ..
                },
                Some(label),
            ) = (frame, label)
                && outer.text == label.text
            {
                return Err(names::duplicate(label, *outer));
            }
        }
        let frame = Frame::Breakable {
            label,
            target,
            is_loop,
            left: false,
        };
        let (body, frame) = self.framed(frame, |context| context.block(block, Use::Statement))?;
        Ok((
            body.into(),
            matches!(frame, Some(Frame::Breakable { left: true, .. })),
        ))
    }

    pub(super) fn labelled(&mut self, label: Name, block: &'static Block) -> Result<Expr> {
        let target = self.fresh_id();
        let (body, left) = self.breakable(Some(label), target, false, block)?;
        let ty = if left { Type::Nothing } else { body.ty };
        Ok(Kind::Labelled(target, body).typed(ty, label.at))
    }

    pub(super) fn looping(
        &mut self,
        label: Option<Name>,
        head: &LoopHead,
        block: &'static Block,
        at: Position,
    ) -> Result<Expr> {
        let target = self.fresh_id();
        let body = |context: &mut Self| context.breakable(label, target, true, block);
        self.scoped(|context| {
            let kind = match head {
                LoopHead::Forever => {
                    let (body, left) = body(context)?;
                    return Ok(Kind::While {
                        target,
                        test: None,
                        body,
                    }
                    .typed(if left { Type::Nothing } else { Type::Never }, at));
                }
                LoopHead::While(test) => Kind::While {
                    target,
                    test: Some(context.test(test)?.into()),
                    body: body(context)?.0,
                },
                LoopHead::Range { variable, range } => {
                    let (first, end) = context.operands(range.first, range.end, None)?;
                    if first.ty.integer().is_none() {
                        fail!(range.at, "a range needs integers, found `{}`", first.ty);
                    }
                    let variable = context.declare(*variable, first.ty, false)?;
                    Kind::For {
                        target,
                        variable,
                        first: first.into(),
                        end: end.into(),
                        inclusive: range.inclusive,
                        body: body(context)?.0,
                    }
                }
                LoopHead::Each {
                    counter,
                    by_pointer,
                    variable,
                    items,
                } => {
                    let items = context.loop_items(items, *by_pointer)?;
                    context.each(items, *counter, *variable, *by_pointer, target, |context| {
                        Ok(*body(context)?.0)
                    })?
                }
            };
            Ok(kind.typed(Type::Nothing, at))
        })
    }

    fn loop_items(&mut self, node: Node, by_pointer: bool) -> Result<Expr> {
        let items = self.value(node)?;
        let items = self.sequence(items)?;
        match items.ty {
            ty if ty.element().is_none() => fail!(node.start, "cannot loop over `{ty}`"),
            _ if by_pointer && !items.has_mutable_elements() => {
                fail!(node.start, "`&` needs a slice or a mutable array")
            }
            Type::Array(element, _) if by_pointer => {
                Ok(items.inside(|array| Kind::Slice(array, None, None), Type::Slice(element)))
            }
            _ => Ok(items),
        }
    }

    /// A loop over elements, as `{ let all = items; for counter in 0..all.len { let variable =
    /// all[counter]; body } }`.
    fn each(
        &mut self,
        items: Expr,
        counter: Option<Name>,
        variable: Name,
        by_pointer: bool,
        target: Target,
        body: impl FnOnce(&mut Self) -> Result<Expr>,
    ) -> Result<Kind> {
        let at = items.at;
        let all = self.hidden_local(items.ty);
        let counter = self.declare(counter.unwrap_or(Name { text: "_", at }), INT, false)?;
        let ty = items.ty.element().expect("the items have elements");
        let element = Expr::local(all, at).element(Expr::local(counter, at), at);
        let element = if by_pointer {
            element.inside(Kind::AddressOf, ty.pointer())
        } else {
            element
        };
        let bind = Kind::Declare(
            self.declare(variable, element.ty, false)?,
            Some(element.into()),
        )
        .typed(Type::Nothing, at);
        let body = Kind::Block(vec![bind, body(self)?])
            .typed(Type::Nothing, at)
            .into();
        let (first, end) = (
            Expr::integer(0, INT, at).into(),
            length(Expr::local(all, at)).into(),
        );
        let steps = [
            Kind::Declare(all, Some(items.into())),
            Kind::For {
                target,
                variable: counter,
                first,
                end,
                inclusive: false,
                body,
            },
        ];
        Ok(Kind::Block(
            steps.map(|step| step.typed(Type::Nothing, at)).into(),
        ))
    }

    pub(super) fn jump_target(
        &mut self,
        wanted: Option<Name>,
        leaves: bool,
        at: Position,
    ) -> Result<Target> {
        for frame in self.frames.iter_mut().rev() {
            match frame {
                Frame::Defer => fail!(at, "nothing may leave deferred code"),
                Frame::Breakable {
                    label,
                    target,
                    is_loop,
                    left,
                } if wanted.map_or(*is_loop, |wanted| {
                    label.is_some_and(|label| label.text == wanted.text)
                }) =>
                {
                    if !*is_loop && !leaves {
                        fail!(at, "`continue` needs a loop, and this label is a block's");
                    }
                    *left |= leaves;
                    return Ok(*target);
                }
                _ => {}
            }
        }
        match wanted {
            Some(label) => fail!(
                label.at,
                "no enclosing statement has the label `{}`",
                label.text
            ),
            None => fail!(at, "this is not in a loop"),
        }
    }
}
