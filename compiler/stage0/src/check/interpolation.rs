//! Strings with holes, which become a `std.fmt.Text` of `Piece`s.

use super::calls::build_variant;
use super::conversions::is_bytes;
use super::derived::sliced;
use super::expressions::slice_of_temporary;
use super::{Context, Meaning};
use crate::error::{Result, fail};
use crate::leak;
use crate::loader::FORMAT_MODULE;
use crate::source::Position;
use crate::syntax::ast::{DeclarationKind, Node};
use crate::tree::{Constant, Expr, Kind};
use crate::types::{ADDRESS, INT, Named, Part, Type, U64};

impl Context<'_> {
    pub(super) fn interpolation(&mut self, nodes: &[Node], at: Position) -> Result<Expr> {
        let pieces = nodes.iter().map(|node| {
            let value = self.value(node)?;
            self.piece(value, node.start)
        });
        let pieces = pieces.collect::<Result<_>>()?;
        self.text(pieces, at)
    }

    pub(super) fn text(&mut self, pieces: Vec<Expr>, at: Position) -> Result<Expr> {
        let array = self.array_of(pieces[0].ty, pieces, at)?;
        Ok(slice_of_temporary(array)
            .inside(Kind::Retype, Type::Struct(self.format_type("Text", at)?)))
    }

    pub(super) fn is_text(&self, ty: Type) -> bool {
        matches!(ty, Type::Struct(named) if Some(named.item) == self.checker.names.in_module(FORMAT_MODULE, "Text"))
    }

    pub(super) fn format_type(
        &mut self,
        name: &'static str,
        at: Position,
    ) -> Result<&'static Named> {
        match self.checker.runtime_meaning(FORMAT_MODULE, name, &[], at)? {
            Meaning::Type(Type::Struct(named) | Type::Enum(named)) => Ok(named),
            _ => fail!(
                at,
                "this needs `{FORMAT_MODULE}.{name}` to be a struct or an enum"
            ),
        }
    }

    pub(super) fn piece(&mut self, value: Expr, at: Position) -> Result<Expr> {
        let ty = value.ty;
        let (variant, payload) = match (self.writer_of(ty, at)?, ty.integer(), ty) {
            (Some(writer), ..) => (
                "Custom",
                vec![sliced(value).inside(Kind::Spill, ADDRESS), writer],
            ),
            (_, Some(integer), _) if integer.signed => ("Signed", vec![value.converted(INT)]),
            (_, Some(_), _) => ("Unsigned", vec![value.converted(U64)]),
            (.., Type::Enum(named)) => ("Str", vec![self.variant_name(named, value)?]),
            _ if is_bytes(ty) => ("Str", vec![value]),
            _ => fail!(at, "`{ty}` cannot be printed"),
        };
        let piece = self.format_type("Piece", at)?;
        self.checker.shape(piece)?;
        let Some(index) = self.checker.names.member_index(piece.item, variant) else {
            fail!(at, "this needs `{FORMAT_MODULE}.Piece.{variant}`")
        };
        Ok(build_variant(piece, index, payload, at))
    }

    /// The procedure for a `Piece.Custom`, if the type is printed by one.
    fn writer_of(&mut self, ty: Type, at: Position) -> Result<Option<Expr>> {
        let out = Type::Struct(self.format_type("Writer", at)?).pointer();
        let (name, arguments): (_, &[Type]) = match (ty, ty.named()) {
            _ if self.is_text(ty) => ("write_text", &[]),
            (_, Some(named))
                if self
                    .checker
                    .protocol(named, "format", &[ty, out], Type::Nothing, at)?
                    .is_some() =>
            {
                ("write_custom", &[ty])
            }
            (Type::Bool, _) => ("write_bool", &[]),
            (Type::Float(32), _) => ("write_f32", &[]),
            (Type::Float(_), _) => ("write_f64", &[]),
            (Type::CStr, _) => ("write_cstr", &[]),
            _ if is_bytes(ty) => return Ok(None),
            (Type::Struct(_) | Type::Optional(_) | Type::Slice(_) | Type::Array(..), _) => {
                return Ok(Some(Expr::procedure(self.derived("write", ty, at)?, at)));
            }
            _ => return Ok(None),
        };
        Ok(Some(Expr::procedure(
            self.checker
                .runtime_procedure(FORMAT_MODULE, name, arguments, at)?,
            at,
        )))
    }

    fn variant_name(&mut self, named: &'static Named, value: Expr) -> Result<Expr> {
        let DeclarationKind::Enum(variants) = &named.item.syntax.kind else {
            unreachable!("an enum is declared as one")
        };
        let tag = value.read_part(0, self.checker.shape(named)?.tag());
        let names = *self.checker.variant_names.entry(named).or_insert_with(|| {
            let parts = (0..).map(|index| Part {
                ty: Type::Str,
                offset: index * Type::Str.layout().size,
            });
            let names = variants
                .iter()
                .map(|variant| Constant::string(variant.name.text.as_bytes()));
            Constant::Parts(parts.zip(names).collect::<Vec<_>>().leak())
        });
        let table = Expr::constant(
            names,
            Type::Array(leak(Type::Str), variants.len() as u64),
            tag.at,
        );
        let at = tag.at;
        Ok(table.element(tag, at))
    }
}
