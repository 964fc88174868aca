//! Branches, loops, jumps and exceptions.

use super::Context;
use super::paths::length;
use super::statements::Use;
use crate::error::{Result, fail};
use crate::names;
use crate::source::Position;
use crate::syntax::ast::{self, Block, ExprKind, LoopHead, Name, Node, Operator};
use crate::tree::{Expr, Handler, Kind, Target};
use crate::types::{INT, Type};

/// A construct around the code being checked that a jump can reach, or cannot pass.
pub enum Frame {
    Breakable {
        label: Option<Name>,
        target: Target,
        is_loop: bool,
        left: bool,
    },
    Try(Vec<(Type, Target)>),
    Defer,
}

/// Gives the branches of an `if`, `match` or `try` one type.
pub struct Join {
    pub usage: Use,
    pub ty: Type,
}

impl Join {
    pub fn new(usage: Use) -> Self {
        Self {
            usage,
            ty: Type::Never,
        }
    }

    pub fn add(&mut self, branch: Expr) -> Expr {
        match self.usage {
            _ if branch.ty == Type::Never => {}
            Use::Statement => self.ty = Type::Nothing,
            Use::Value(_) => (self.ty, self.usage) = (branch.ty, Use::Value(Some(branch.ty))),
        }
        branch
    }
}

impl Context<'_> {
    pub(super) fn branching(&mut self, node: Node, usage: Use) -> Result<Expr> {
        match &node.kind {
            ExprKind::Block(block) => self.block(block, usage),
            ExprKind::If(branches, otherwise) => {
                self.conditional(branches, otherwise.as_ref(), usage, node.at)
            }
            ExprKind::Match(subject, arms) => self.matching(subject, arms, usage, node.at),
            ExprKind::Try(body, handlers) => self.attempt(body, handlers, usage, node.at),
            _ => unreachable!("the expression has no branches"),
        }
    }

    fn conditional(
        &mut self,
        branches: &'static [(Node, Block)],
        otherwise: Option<&'static Block>,
        usage: Use,
        at: Position,
    ) -> Result<Expr> {
        if otherwise.is_none() && matches!(usage, Use::Value(_)) {
            fail!(at, "an `if` whose value is used needs an `else`");
        }
        let mut join = Join::new(usage);
        let branches = branches.iter().map(|(test, block)| {
            self.scoped(|context| {
                Ok((
                    context.test(test)?,
                    join.add(context.block(block, join.usage)?),
                ))
            })
        });
        let branches = branches.collect::<Result<_>>()?;
        let Some(otherwise) = otherwise else {
            return Ok(Kind::If(branches, None).typed(Type::Nothing, at));
        };
        let otherwise = join.add(self.block(otherwise, join.usage)?);
        Ok(Kind::If(branches, Some(otherwise.into())).typed(join.ty, at))
    }

    /// The test of an `if` or `while`, whose patterns may bind names in the current scope.
    fn test(&mut self, node: Node) -> Result<Expr> {
        match &node.kind {
            ExprKind::Is(subject, pattern) => self.is(subject, pattern, true, node.at),
            ExprKind::Binary(Operator::And, left, right) => Ok(Kind::Binary(
                Operator::And,
                self.test(left)?.into(),
                self.test(right)?.into(),
            )
            .typed(Type::Bool, node.at)),
            _ => self.expect(node, Type::Bool),
        }
    }

    pub(super) fn framed(
        &mut self,
        frame: Frame,
        work: impl FnOnce(&mut Self) -> Result<Expr>,
    ) -> Result<(Expr, Option<Frame>)> {
        self.frames.push(frame);
        Ok((work(self)?, self.frames.pop()))
    }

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
        match items.ty {
            ty if ty.element().is_none() => fail!(node.start, "cannot loop over a `{ty}`"),
            _ if by_pointer && !items.has_mutable_elements() => {
                fail!(node.start, "`&` needs a slice or a mutable array")
            }
            Type::Array(element, _) if by_pointer => {
                Ok(items.inside(|array| Kind::Slice(array, None, None), Type::Slice(element)))
            }
            _ => Ok(items),
        }
    }

    /// A loop over elements, as `{ let all = items; for counter in 0..all.len { let variable = all[counter]; body } }`.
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
        let element =
            Kind::Index(Expr::local(all, at).into(), Expr::local(counter, at).into()).typed(ty, at);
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

    pub(super) fn returning(&mut self, value: Option<Node>, at: Position) -> Result<Expr> {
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
        let value = match (value, signature.result) {
            (None, Type::Nothing) => None,
            (_, Type::Never) => fail!(at, "a `never` procedure cannot return"),
            (None, result) => fail!(at, "`return` needs a `{result}`"),
            (Some(node), Type::Nothing) => fail!(node.start, "the procedure has no result"),
            (Some(node), result) => Some(self.expect(node, result)?.into()),
        };
        Ok(Kind::Return(value).typed(Type::Never, at))
    }

    fn attempt(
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
        let value = self.value_or_expect(
            node,
            nearest.filter(|_| matches!(head, ExprKind::ImpliedVariant(_))),
        )?;
        let handler = self.handler(value.ty, at)?;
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
