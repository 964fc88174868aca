//! Expressions: the dispatch, literals, places and optionals.

use super::Context;
use super::statements::Use;
use crate::error::{Result, fail};
use crate::leak;
use crate::source::Position;
use crate::syntax;
use crate::syntax::ast::{ExprKind, Node};
use crate::tree::{Constant, Expr, Kind, Pattern, Trap};
use crate::types::{ADDRESS, INT, LENGTH_OFFSET, Type, U8};

impl Context<'_> {
    /// Checks an expression where a type is expected.
    pub(super) fn expect(&mut self, node: Node, ty: Type) -> Result<Expr> {
        let value = self.expression(node, Some(ty))?;
        self.convert(value, ty, node.start)
    }

    /// Checks an expression that must give a value, where no type is expected.
    pub(super) fn value(&mut self, node: Node) -> Result<Expr> {
        self.hinted_value(node, None)
    }

    pub(super) fn value_or_expect(&mut self, node: Node, expected: Option<Type>) -> Result<Expr> {
        match expected {
            Some(ty) => self.expect(node, ty),
            None => self.value(node),
        }
    }

    /// As [`Self::value`], but literals take their type from `hint` if it suits them.
    pub(super) fn hinted_value(&mut self, node: Node, hint: Option<Type>) -> Result<Expr> {
        let value = self.expression(node, hint)?;
        if !value.ty.is_value() {
            fail!(node.start, "this gives no value");
        }
        Ok(value)
    }

    pub(super) fn integer_value(&mut self, node: Node) -> Result<Expr> {
        let value = self.value(node)?;
        if value.ty.integer().is_none() {
            fail!(node.start, "expected an integer, found `{}`", value.ty);
        }
        Ok(value)
    }

    /// Gives an expression of any type: converting it to `expected` is left to the caller.
    pub(super) fn expression(&mut self, node: Node, expected: Option<Type>) -> Result<Expr> {
        let at = node.at;
        let hint = expected.map(Type::without_optionals);
        match &node.kind {
            ExprKind::Integer(value) => integer_literal(i128::from(*value), hint, INT, at),
            ExprKind::Byte(value) => integer_literal(i128::from(*value), hint, U8, at),
            ExprKind::Float(text) => float_literal(text, hint, at),
            ExprKind::Bool(value) => Ok(Expr::integer(i128::from(*value), Type::Bool, at)),
            ExprKind::String(bytes) => Ok(Expr::constant(Constant::string(bytes), Type::Str, at)),
            ExprKind::CString(bytes) => Ok(Expr::constant(Constant::Bytes(bytes), Type::CStr, at)),
            ExprKind::Interpolation(pieces) => self.interpolation(pieces, at),
            ExprKind::None => match expected {
                Some(ty @ Type::Optional(_)) => Ok(Expr::constant(Constant::Zero, ty, at)),
                _ => fail!(at, "no optional is expected here, so `none` has no type"),
            },
            ExprKind::Some(content) => {
                let content = match expected {
                    Some(Type::Optional(ty)) => self.expect(content, *ty)?,
                    _ => self.value(content)?,
                };
                self.some(content)
            }
            ExprKind::Array(elements) => self.array(elements, hint, at),
            ExprKind::Parenthesized(inner) => self.expression(inner, expected),

            ExprKind::Dereference(pointer) => {
                let pointer = self.value(pointer)?;
                let Type::Pointer(&target) = pointer.ty else {
                    fail!(at, "`.*` needs a pointer, found `{}`", pointer.ty)
                };
                Ok(pointer.inside(Kind::Dereference, target))
            }
            ExprKind::AddressOf(place) => {
                let place = self.mutable_place(place)?;
                let ty = place.ty.pointer();
                Ok(place.inside(Kind::AddressOf, ty))
            }
            ExprKind::Unwrap(optional) => self.content_or(optional, at, |_, _| {
                Ok(Kind::Trap(Trap::UnwrappedNone).typed(Type::Never, at))
            }),
            ExprKind::Call(callee, arguments) => self.call(callee, arguments, expected, at),
            ExprKind::Slice(items, first, end) => self.slice(items, *first, *end, at),
            ExprKind::Negate(operand) => match operand.kind {
                ExprKind::Integer(value) => integer_literal(-i128::from(value), hint, INT, at),
                _ => self.negate(operand, hint, at),
            },
            ExprKind::Complement(operand) => self.complement(operand, hint, at),
            ExprKind::Not(operand) => {
                Ok(Kind::Not(self.expect(operand, Type::Bool)?.into()).typed(Type::Bool, at))
            }
            ExprKind::Cast {
                value,
                target,
                wrapping,
            } => self.cast(value, target, *wrapping, at),
            ExprKind::Binary(operator, left, right) => {
                self.binary(*operator, left, right, hint.filter(|_| node.flexible), at)
            }
            ExprKind::Is(subject, pattern) => self.is(subject, pattern, false, at),

            ExprKind::Block(_) | ExprKind::If(..) | ExprKind::Match(..) | ExprKind::Try(..) => {
                self.branching(node, Use::Value(expected))
            }
            ExprKind::Return(value) => self.returning(*value, at),
            ExprKind::Become(call) => self.becoming(call, at),
            ExprKind::Raise(value) => self.raising(value, at),
            ExprKind::Break(label) => {
                Ok(Kind::Break(self.jump_target(*label, true, at)?).typed(Type::Never, at))
            }
            ExprKind::Continue(label) => {
                Ok(Kind::Continue(self.jump_target(*label, false, at)?).typed(Type::Never, at))
            }
            _ => {
                let entity = self.entity(node, expected)?;
                self.entity_value(entity, node)
            }
        }
    }

    pub(super) fn mutable_place(&mut self, node: Node) -> Result<Expr> {
        let place = self.value(node)?;
        if !place.is_mutable_place() {
            fail!(node.start, "this is not a mutable place");
        }
        Ok(place)
    }

    fn array(&mut self, nodes: &[Node], hint: Option<Type>, at: Position) -> Result<Expr> {
        let mut element = hint.filter(|&ty| ty != Type::Str).and_then(Type::element);
        let mut elements = Vec::new();
        for node in nodes {
            let value = self.value_or_expect(node, element)?;
            element = Some(value.ty);
            elements.push(value);
        }
        let Some(element) = element else {
            fail!(
                at,
                "no array or slice is expected here, so `[]` has no type"
            )
        };
        let array = self.array_of(element, elements, at)?;
        Ok(match hint {
            Some(ty @ Type::Slice(_)) if nodes.is_empty() => Expr::constant(Constant::Zero, ty, at),
            Some(Type::Slice(_)) => slice_of_temporary(array),
            _ => array,
        })
    }

    pub(super) fn array_of(
        &mut self,
        element: Type,
        elements: Vec<Expr>,
        at: Position,
    ) -> Result<Expr> {
        let ty = Type::Array(leak(element), elements.len() as u64);
        self.checker.layout(ty, at)?;
        let offsets = (0..).map(|index| index * element.layout().size);
        Ok(Kind::Build(offsets.zip(elements).collect()).typed(ty, at))
    }

    pub(super) fn index(&mut self, items: Expr, indices: &[Node], at: Position) -> Result<Expr> {
        let items = self.sequence(items)?;
        if items.ty.element().is_none() {
            fail!(at, "`{}` cannot be indexed", items.ty);
        }
        let [index] = indices else {
            fail!(at, "expected one index")
        };
        Ok(items.element(self.integer_value(index)?, at))
    }

    fn slice(
        &mut self,
        items: Node,
        first: Option<Node>,
        end: Option<Node>,
        at: Position,
    ) -> Result<Expr> {
        let items = self.value(items)?;
        let items = self.sequence(items)?;
        let ty = match items.ty {
            Type::Slice(_) | Type::Str => items.ty,
            Type::Array(element, _) if items.is_mutable_place() || items.is_constant_place() => {
                Type::Slice(element)
            }
            Type::Array(..) => fail!(at, "only a mutable or constant array can be sliced"),
            ty => fail!(at, "`{ty}` cannot be sliced"),
        };
        let mut bound = |node: Option<Node>| {
            node.map(|node| self.integer_value(node).map(Box::new))
                .transpose()
        };
        Ok(Kind::Slice(items.into(), bound(first)?, bound(end)?).typed(ty, at))
    }

    /// `!` and `orelse`, as a `match`. `fallback` is given the type of the content.
    pub(super) fn content_or(
        &mut self,
        optional: Node,
        at: Position,
        fallback: impl FnOnce(&mut Self, Type) -> Result<Expr>,
    ) -> Result<Expr> {
        let optional = self.value(optional)?;
        let Type::Optional(&ty) = optional.ty else {
            fail!(at, "expected an optional, found `{}`", optional.ty)
        };
        let content = self.hidden_local(ty);
        let present = Pattern {
            bindings: vec![(content, 0)],
            ..Pattern::of_key(1)
        };
        let arms = vec![
            (present, Expr::local(content, at)),
            (Pattern::default(), fallback(self, ty)?),
        ];
        Ok(Kind::Match(optional.into(), arms).typed(ty, at))
    }
}

/// A slice of an array that lasts until the procedure returns.
pub fn slice_of_temporary(array: Expr) -> Expr {
    let (Type::Array(element, length), at) = (array.ty, array.at) else {
        unreachable!("only an array is made a slice")
    };
    Kind::Build(vec![
        (0, array.inside(Kind::Spill, ADDRESS)),
        (LENGTH_OFFSET, Expr::integer(length.into(), INT, at)),
    ])
    .typed(Type::Slice(element), at)
}

fn integer_literal(value: i128, hint: Option<Type>, fallback: Type, at: Position) -> Result<Expr> {
    let ty = hint.filter(|ty| ty.integer().is_some()).unwrap_or(fallback);
    if !ty.integer().is_some_and(|integer| integer.holds(value)) {
        fail!(at, "{value} does not fit in `{ty}`");
    }
    Ok(Expr::integer(value, ty, at))
}

fn float_literal(text: &str, hint: Option<Type>, at: Position) -> Result<Expr> {
    let bits = if hint == Some(Type::Float(32)) {
        32
    } else {
        64
    };
    let ty = Type::Float(bits);
    match syntax::float(text, bits) {
        value if value.is_finite() => Ok(Expr::constant(Constant::Float(value), ty, at)),
        _ => fail!(at, "this number does not fit in `{ty}`"),
    }
}
