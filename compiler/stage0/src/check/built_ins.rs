//! The built-in procedures.

use super::Context;
use super::calls::require_count;
use crate::error::{Result, fail};
use crate::loader::SUPPORT_MODULE;
use crate::source::Position;
use crate::syntax::ast::Node;
use crate::tree::{Constant, Expr, Intrinsic, Kind, Trap};
use crate::types::{INT, LENGTH_OFFSET, Type, U8, U32};

#[derive(Clone, Copy)]
pub enum BuiltIn {
    SizeOf,
    AlignOf,
    SliceOf,
    Copy,
    Bitcast,
    Intrinsic(Intrinsic),
    Unchecked,
    Hash,
    EqualParts,
    HashParts,
    FormatParts,
    Assert,
    Panic,
}

impl BuiltIn {
    pub fn named(name: &str) -> Option<Self> {
        Some(match name {
            "size_of" => Self::SizeOf,
            "align_of" => Self::AlignOf,
            "slice_of" => Self::SliceOf,
            "copy" => Self::Copy,
            "bitcast" => Self::Bitcast,
            "sqrt" => Self::Intrinsic(Intrinsic::SquareRoot),
            "copysign" => Self::Intrinsic(Intrinsic::CopySign),
            "popcount" => Self::Intrinsic(Intrinsic::CountOnes),
            "leading_zeros" => Self::Intrinsic(Intrinsic::LeadingZeros),
            "trailing_zeros" => Self::Intrinsic(Intrinsic::TrailingZeros),
            "multiply_high" => Self::Intrinsic(Intrinsic::MultiplyHigh),
            "unchecked" => Self::Unchecked,
            "equal_parts" => Self::EqualParts,
            "hash_parts" => Self::HashParts,
            "format_parts" => Self::FormatParts,
            "hash" => Self::Hash,
            "assert" => Self::Assert,
            "panic" => Self::Panic,
            _ => return None,
        })
    }

    /// How many type arguments and arguments it takes.
    fn arity(self) -> (usize, usize) {
        match self {
            Self::SizeOf | Self::AlignOf => (1, 0),
            Self::SliceOf
            | Self::Copy
            | Self::EqualParts
            | Self::Intrinsic(Intrinsic::CopySign | Intrinsic::MultiplyHigh) => (0, 2),
            Self::Bitcast => (1, 1),
            _ => (0, 1),
        }
    }
}

impl Context<'_> {
    pub(super) fn built_in(
        &mut self,
        built_in: BuiltIn,
        types: &[Type],
        nodes: &[Node],
        at: Position,
    ) -> Result<Expr> {
        let (type_count, count) = built_in.arity();
        if types.len() != type_count {
            fail!(
                at,
                "expected {type_count} type argument(s), found {}",
                types.len()
            );
        }
        require_count(count, nodes.len(), at)?;
        match built_in {
            BuiltIn::SizeOf => Ok(Expr::integer(
                self.checker.layout(types[0], at)?.size.into(),
                INT,
                at,
            )),
            BuiltIn::AlignOf => Ok(Expr::integer(
                self.checker.layout(types[0], at)?.align.into(),
                INT,
                at,
            )),
            BuiltIn::SliceOf => self.slice_of(nodes[0], nodes[1], at),
            BuiltIn::Copy => self.copy(nodes[0], nodes[1], at),
            BuiltIn::Bitcast => self.bitcast(nodes[0], types[0], at),
            BuiltIn::Intrinsic(intrinsic) => self.intrinsic(intrinsic, nodes, at),
            BuiltIn::Unchecked => {
                let mut element = self.value(nodes[0])?;
                let Kind::Index { checked, .. } = &mut element.kind else {
                    fail!(at, "`unchecked` needs an element, such as `items[i]`")
                };
                *checked = false;
                Ok(element)
            }
            BuiltIn::Hash => self.value(nodes[0]).and_then(|value| self.hash(value, at)),
            BuiltIn::EqualParts | BuiltIn::HashParts | BuiltIn::FormatParts => {
                let values = self.values_of_one_type(nodes)?;
                self.by_parts(built_in, values, at)
            }
            BuiltIn::Assert => {
                let failed = self
                    .expect(nodes[0], Type::Bool)?
                    .inside(Kind::Not, Type::Bool);
                let trap = Kind::Trap(Trap::Assertion).typed(Type::Never, at);
                Ok(Kind::If(vec![(failed, trap)], None).typed(Type::Nothing, at))
            }
            BuiltIn::Panic => self.panic(nodes[0], at),
        }
    }

    fn slice_of(&mut self, first: Node, length: Node, at: Position) -> Result<Expr> {
        let pointer = self.value(first)?;
        let Type::Pointer(element) = pointer.ty else {
            fail!(first.start, "expected a pointer, found `{}`", pointer.ty)
        };
        let slice = Kind::Build(vec![
            (0, pointer),
            (LENGTH_OFFSET, self.expect(length, INT)?),
        ])
        .typed(Type::Slice(element), at);
        // The block keeps it from passing for a constant.
        Ok(Kind::Block(vec![slice]).typed(Type::Slice(element), at))
    }

    fn copy(&mut self, to: Node, from: Node, at: Position) -> Result<Expr> {
        let target = self.value(to)?;
        let Type::Slice(&element) = target.ty else {
            fail!(to.start, "expected a slice, found `{}`", target.ty)
        };
        let source = self.expect(from, if element == U8 { Type::Str } else { target.ty })?;
        Ok(Kind::Copy {
            to: target.into(),
            from: source.into(),
        }
        .typed(Type::Nothing, at))
    }

    fn bitcast(&mut self, node: Node, to: Type, at: Position) -> Result<Expr> {
        let value = self.value(node)?;
        let size = |ty: Type| (ty.integer().is_some() || ty.is_float()).then(|| ty.layout().size);
        if size(to).is_none() || size(to) != size(value.ty) {
            fail!(
                node.start,
                "`bitcast` needs integer or float types of one size, found `{}` and `{to}`",
                value.ty
            );
        }
        Ok(Kind::Bitcast(value.into()).typed(to, at))
    }

    fn values_of_one_type(&mut self, nodes: &[Node]) -> Result<Vec<Expr>> {
        match nodes {
            [left, right] => self
                .operands(left, right, None)
                .map(|(left, right)| vec![left, right]),
            _ => Ok(vec![self.value(nodes[0])?]),
        }
    }

    fn intrinsic(&mut self, intrinsic: Intrinsic, nodes: &[Node], at: Position) -> Result<Expr> {
        let operands = self.values_of_one_type(nodes)?;
        let ty = operands[0].ty;
        let (suits, wanted) = match intrinsic {
            Intrinsic::SquareRoot | Intrinsic::CopySign => (ty.is_float(), "a float"),
            _ => (ty.integer().is_some(), "an integer"),
        };
        if !suits {
            fail!(at, "expected {wanted}, found `{ty}`");
        }
        Ok(Kind::Intrinsic(intrinsic, operands).typed(ty, at))
    }

    fn panic(&mut self, message: Node, at: Position) -> Result<Expr> {
        let panicked = self
            .checker
            .runtime_procedure(SUPPORT_MODULE, "panicked", &[], at)?;
        let text = Type::Struct(self.format_type("Text", at)?);
        let (file, line) = at.trap_place();
        let file = Expr::constant(Constant::Bytes(file.as_bytes()), Type::CStr, at);
        Ok(Expr::call(
            panicked,
            vec![
                self.expect(message, text)?,
                Expr::integer(line as i128, U32, at),
                file,
            ],
            at,
        ))
    }
}
