//! The built-in procedures.

use super::Context;
use super::calls::require_count;
use crate::error::{Result, fail};
use crate::loader::SUPPORT_MODULE;
use crate::source::Position;
use crate::syntax::ast::Node;
use crate::tree::{Constant, Expr, Kind, Trap};
use crate::types::{INT, LENGTH_OFFSET, Type, U8, U32, U64};

#[derive(Clone, Copy)]
pub enum BuiltIn {
    SizeOf,
    AlignOf,
    SliceOf,
    Copy,
    Bitcast,
    Sqrt,
    Hash,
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
            "sqrt" => Self::Sqrt,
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
            Self::SliceOf | Self::Copy => (0, 2),
            Self::Bitcast => (1, 1),
            Self::Sqrt | Self::Hash | Self::Assert | Self::Panic => (0, 1),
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
            BuiltIn::Sqrt => self.sqrt(nodes[0], at),
            BuiltIn::Hash => self.hash(nodes[0], at),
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

    fn sqrt(&mut self, node: Node, at: Position) -> Result<Expr> {
        let value = self.value(node)?;
        let ty @ Type::Float(_) = value.ty else {
            fail!(node.start, "expected a float, found `{}`", value.ty)
        };
        Ok(Kind::SquareRoot(value.into()).typed(ty, at))
    }

    fn hash(&mut self, node: Node, at: Position) -> Result<Expr> {
        let mut value = self.value(node)?;
        let ty = value.ty;
        let hasher = match ty {
            _ if ty.stored_integer().is_some() || matches!(ty, Type::Pointer(_)) => {
                value = value.converted(U64);
                Some(
                    self.checker
                        .runtime_procedure(SUPPORT_MODULE, "hash_word", &[], at)?,
                )
            }
            Type::Str => {
                Some(
                    self.checker
                        .runtime_procedure(SUPPORT_MODULE, "hash_string", &[], at)?,
                )
            }
            Type::Struct(named) | Type::Enum(named) => {
                self.checker
                    .protocol(named, "hash", &[ty], U64, node.start)?
            }
            _ => None,
        };
        let Some(hasher) = hasher else {
            fail!(node.start, "`{ty}` cannot be hashed")
        };
        Ok(Expr::call(hasher, vec![value], at))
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
