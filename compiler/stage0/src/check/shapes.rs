//! The members, sizes and default values of types.

use super::{Aspect, Checker, Context};
use crate::error::{Result, fail};
use crate::leak;
use crate::source::Position;
use crate::syntax::ast::{DeclarationKind, Field, Node, Variant};
use crate::tree::Constant;
use crate::types::{Integer, Layout, Named, Shape, Type};

const MAX_SIZE: u64 = i32::MAX as u64;

impl Checker {
    pub(super) fn members(&mut self, named: &'static Named) -> Result<()> {
        self.shape(named)?;
        for (index, _) in fields(named)
            .iter()
            .enumerate()
            .filter(|(_, field)| field.default.is_some())
        {
            self.field_default(named, index)?;
        }
        Ok(())
    }

    pub(super) fn shape(&mut self, named: &'static Named) -> Result<&'static Shape> {
        if let Some(shape) = named.shape.get() {
            return Ok(shape);
        }
        let shape = self.define(
            named.item,
            &named.arguments,
            Aspect::Shape,
            |context| match &named.item.syntax.kind {
                DeclarationKind::Enum(variants) => context.enum_shape(variants),
                _ => context.struct_shape(fields(named)),
            },
        )?;
        within_limit(shape.layout, named.item.name().at)?;
        Ok(named.shape.get_or_init(|| shape))
    }

    pub(super) fn layout(&mut self, ty: Type, at: Position) -> Result<Layout> {
        let mut inner = ty;
        while let Type::Optional(part) | Type::Array(part, _) = inner {
            inner = *part;
        }
        if let Type::Struct(named) | Type::Enum(named) = inner {
            self.shape(named)?;
        }
        within_limit(ty.layout(), at)
    }

    pub(super) fn required_default(&mut self, ty: Type, at: Position) -> Result<Constant> {
        match self.default_of(ty)? {
            Some(value) => Ok(value),
            None => fail!(at, "a value is needed, because `{ty}` has no default"),
        }
    }

    /// What a field takes when it is left out.
    pub(super) fn field_default(
        &mut self,
        named: &'static Named,
        index: usize,
    ) -> Result<Option<Constant>> {
        let ty = self.shape(named)?.members[index][0].ty;
        let Some(node) = fields(named)[index].default else {
            return self.default_of(ty);
        };
        if !self.field_defaults.contains_key(&(named, index)) {
            let aspect = Aspect::FieldDefault(index);
            let (value, _) = self.define(named.item, &named.arguments, aspect, |context| {
                context.constant(node, Some(ty))
            })?;
            self.field_defaults.insert((named, index), Some(value));
        }
        Ok(self.field_defaults[&(named, index)])
    }

    fn default_of(&mut self, ty: Type) -> Result<Option<Constant>> {
        Ok(match ty {
            Type::Pointer(_) | Type::CStr | Type::Procedure(_) | Type::Enum(_) => None,
            Type::Array(element, _) => self.default_of(*element)?.map(|each| {
                if each.is_zero() {
                    Constant::Zero
                } else {
                    Constant::Repeated(leak(each))
                }
            }),
            Type::Struct(named) => {
                if !self.struct_defaults.contains_key(named) {
                    let value = self.struct_default(named)?;
                    self.struct_defaults.insert(named, value);
                }
                self.struct_defaults[named]
            }
            _ => Some(Constant::Zero),
        })
    }

    fn struct_default(&mut self, named: &'static Named) -> Result<Option<Constant>> {
        let mut parts = Vec::new();
        for (index, member) in self.shape(named)?.members.iter().enumerate() {
            let Some(value) = self.field_default(named, index)? else {
                return Ok(None);
            };
            parts.push((member[0], value));
        }
        Ok(Some(super::constants::assemble(parts)))
    }
}

impl Context<'_> {
    fn struct_shape(&mut self, fields: &[Field]) -> Result<Shape> {
        let (layout, parts) =
            Layout::of_struct(self.sized_types(fields.iter().map(|field| field.annotation))?);
        Ok(Shape {
            layout,
            members: parts.into_iter().map(|part| vec![part]).collect(),
        })
    }

    fn enum_shape(&mut self, variants: &[Variant]) -> Result<Shape> {
        let tag = Type::Integer(Integer::tag_for(variants.len()));
        let mut shape = Shape {
            layout: tag.layout(),
            members: Vec::new(),
        };
        for variant in variants {
            let payload = self.sized_types(variant.payload.iter().copied())?;
            let (layout, parts) = Layout::of_struct([tag].into_iter().chain(payload));
            shape.layout = shape.layout.union(layout);
            shape.members.push(parts[1..].to_vec());
        }
        Ok(shape)
    }

    fn sized_types(&mut self, nodes: impl Iterator<Item = Node>) -> Result<Vec<Type>> {
        let types = nodes.map(|node| {
            let ty = self.value_type(node)?;
            self.checker.layout(ty, node.start).map(|_| ty)
        });
        types.collect()
    }
}

/// Empty unless the type is a struct.
pub fn fields(named: &Named) -> &'static [Field] {
    match &named.item.syntax.kind {
        DeclarationKind::Struct(fields) => fields,
        _ => &[],
    }
}

fn within_limit(layout: Layout, at: Position) -> Result<Layout> {
    if layout.size > MAX_SIZE {
        fail!(at, "this type takes more than {MAX_SIZE} bytes");
    }
    Ok(layout)
}
