//! Comparing, hashing and printing a value: by its type's method, or else part by part.

use super::built_ins::BuiltIn;
use super::expressions::slice_of_temporary;
use super::{Context, shapes};
use crate::error::{Result, fail};
use crate::loader::{OPERATORS_MODULE, SUPPORT_MODULE};
use crate::source::Position;
use crate::syntax::ast::{DeclarationKind, Operator};
use crate::tree::{Constant, Expr, Kind, Local, Pattern, Procedure};
use crate::types::{Named, Type, U64};

/// A struct, or one variant of an enum, in each of one or two values.
struct Parts {
    name: &'static str,
    tag: i128,
    /// What is printed before each part.
    labels: Vec<String>,
    values: Vec<Vec<Expr>>,
}

impl Context<'_> {
    pub(super) fn equal(&mut self, left: Expr, right: Expr, at: Position) -> Result<Expr> {
        let ty = left.ty;
        let equals = match ty {
            _ if is_word(ty) || ty.is_float() => {
                let kind = Kind::Binary(Operator::Equal, left.into(), right.into());
                return Ok(kind.typed(Type::Bool, at));
            }
            Type::Str => {
                self.checker
                    .runtime_procedure(SUPPORT_MODULE, "equal_strings", &[], at)?
            }
            Type::Struct(named) | Type::Enum(named)
                if let Some(method) =
                    self.checker
                        .protocol(named, "equals", &[ty, ty], Type::Bool, at)? =>
            {
                method
            }
            _ => self.derived("equal", ty, at)?,
        };
        Ok(Expr::call(equals, vec![sliced(left), sliced(right)], at))
    }

    pub(super) fn hash(&mut self, value: Expr, at: Position) -> Result<Expr> {
        let ty = value.ty;
        let hasher = match ty {
            _ if is_word(ty) => return self.hash_word(value.converted(U64), at),
            Type::Str => self
                .checker
                .runtime_procedure(SUPPORT_MODULE, "hash_string", &[], at)?,
            Type::Struct(named) | Type::Enum(named)
                if let Some(method) = self.checker.protocol(named, "hash", &[ty], U64, at)? =>
            {
                method
            }
            Type::Struct(named) | Type::Enum(named)
                if self.checker.names.method(named.item, "equals").is_some() =>
            {
                fail!(
                    at,
                    "`{ty}` has its own `equals`, so it needs its own `hash`"
                )
            }
            _ => self.derived("hash", ty, at)?,
        };
        Ok(Expr::call(hasher, vec![sliced(value)], at))
    }

    fn hash_word(&mut self, word: Expr, at: Position) -> Result<Expr> {
        let hasher = self
            .checker
            .runtime_procedure(SUPPORT_MODULE, "hash_word", &[], at)?;
        Ok(Expr::call(hasher, vec![word], at))
    }

    /// The library's procedure that does `verb` to each part of a value, once that is [`sliced`].
    pub(super) fn derived(
        &mut self,
        verb: &str,
        ty: Type,
        at: Position,
    ) -> Result<&'static Procedure> {
        let (shape, argument) = match ty {
            Type::Struct(_) | Type::Enum(_) if !self.is_text(ty) => ("whole", ty),
            Type::Optional(content) => ("optional", *content),
            Type::Slice(element) | Type::Array(element, _) => ("slice", *element),
            _ => fail!(at, "`{verb}` is not defined for `{ty}`"),
        };
        let name = format!("{verb}_{shape}").leak();
        self.checker
            .runtime_procedure(OPERATORS_MODULE, name, &[argument], at)
    }

    /// `equal_parts`, `hash_parts` or `format_parts`, of values of one type.
    pub(super) fn by_parts(
        &mut self,
        built_in: BuiltIn,
        values: Vec<Expr>,
        at: Position,
    ) -> Result<Expr> {
        let ty = values[0].ty;
        let (Type::Struct(named) | Type::Enum(named)) = ty else {
            fail!(at, "expected a struct or an enum, found `{ty}`")
        };
        self.checker.shape(named)?;
        let held: Vec<Local> = values.iter().map(|_| self.hidden_local(ty)).collect();
        let result = if let DeclarationKind::Enum(variants) = &named.item.syntax.kind {
            let mut arms = Vec::new();
            for (tag, variant) in (0..).zip(variants) {
                let parts = payloads(named, variant.name.text, tag, &held, at);
                let mut body = self.combine(built_in, parts, at)?;
                if let [_, other] = held[..] {
                    let is_alike = Kind::Is(Expr::local(other, at).into(), Pattern::of_key(tag));
                    body = is_alike.typed(Type::Bool, at).and(body);
                }
                arms.push((Pattern::of_key(tag), body));
            }
            let result = arms[0].1.ty;
            Kind::Match(Expr::local(held[0], at).into(), arms).typed(result, at)
        } else {
            let parts = self.fields(named, &held, at)?;
            self.combine(built_in, parts, at)?
        };
        let ty = result.ty;
        let declarations = held.into_iter().zip(values).map(|(local, value)| {
            Kind::Declare(local, Some(value.into())).typed(Type::Nothing, at)
        });
        Ok(Kind::Block(declarations.chain([result]).collect()).typed(ty, at))
    }

    fn fields(&self, named: &Named, held: &[Local], at: Position) -> Result<Parts> {
        let fields = shapes::fields(named);
        let of_each = |index| {
            let wholes = held.iter().map(|&local| Expr::local(local, at));
            wholes.map(|whole| self.field(whole, index, at)).collect()
        };
        Ok(Parts {
            name: named.item.name().text,
            tag: 0,
            labels: fields
                .iter()
                .map(|field| format!("{}: ", field.name.text))
                .collect(),
            values: (0..fields.len()).map(of_each).collect::<Result<_>>()?,
        })
    }

    fn combine(&mut self, built_in: BuiltIn, parts: Parts, at: Position) -> Result<Expr> {
        let mut values = parts.values.into_iter().flatten();
        match built_in {
            BuiltIn::EqualParts => {
                let mut all = Expr::integer(1, Type::Bool, at);
                while let (Some(left), Some(right)) = (values.next(), values.next()) {
                    all = all.and(self.equal(left, right, at)?);
                }
                Ok(all)
            }
            BuiltIn::HashParts => {
                values.try_fold(Expr::integer(parts.tag, U64, at), |state, part| {
                    let sum = Kind::Binary(
                        Operator::WrappingAdd,
                        state.into(),
                        self.hash(part, at)?.into(),
                    );
                    self.hash_word(sum.typed(U64, at), at)
                })
            }
            _ => {
                let string = |text: String| {
                    Expr::constant(Constant::string(text.leak().as_bytes()), Type::Str, at)
                };
                let mut holes = vec![string(parts.name.to_owned())];
                for (label, part) in parts.labels.iter().zip(values) {
                    let before = if holes.len() == 1 { "(" } else { ", " };
                    holes.extend([string(format!("{before}{label}")), part]);
                }
                holes.extend((holes.len() > 1).then(|| string(")".to_owned())));
                let pieces = holes.into_iter().map(|hole| self.piece(hole, at));
                let pieces = pieces.collect::<Result<_>>()?;
                self.text(pieces, at)
            }
        }
    }
}

fn payloads(named: &Named, name: &'static str, tag: i128, held: &[Local], at: Position) -> Parts {
    let payload = &named.shape().members[tag as usize];
    let values = payload.iter().map(|part| {
        let wholes = held.iter().map(|&local| Expr::local(local, at));
        wholes
            .map(|whole| whole.read_part(part.offset, part.ty))
            .collect()
    });
    Parts {
        name,
        tag,
        labels: vec![String::new(); payload.len()],
        values: values.collect(),
    }
}

/// Whether values are equal just when their bits are.
fn is_word(ty: Type) -> bool {
    ty.stored_integer().is_some() || matches!(ty, Type::Pointer(_) | Type::Procedure(_))
}

/// An array as a slice of a copy. Any other value stays.
pub fn sliced(value: Expr) -> Expr {
    match value.ty {
        Type::Array(..) => slice_of_temporary(value),
        _ => value,
    }
}
