//! Calls, and the construction of structs and variants, which looks like one.

use super::paths::{Callee, Entity};
use super::procedures::require_c_type;
use super::{Context, shapes};
use crate::error::{Result, fail};
use crate::source::Position;
use crate::syntax::ast::{Argument, Node};
use crate::tree::{Expr, Kind};
use crate::types::{I32, Named, Type};

impl Context<'_> {
    pub(super) fn call(
        &mut self,
        callee: Node,
        arguments: &[Argument],
        expected: Option<Type>,
        at: Position,
    ) -> Result<Expr> {
        match self.entity(callee, expected)? {
            Entity::Type(Type::Struct(named)) => self.construct(named, arguments, at),
            Entity::Type(ty) => fail!(at, "`{ty}` is not a struct, so it cannot be called"),
            Entity::GenericType(item) => fail!(
                callee.start,
                "`{}` needs its type arguments",
                item.name().text
            ),
            Entity::Variant(named, index) => {
                self.variant(named, index, Some(&positional(arguments)?), at)
            }
            Entity::BuiltIn(built_in, types) => {
                self.built_in(built_in, &types, &positional(arguments)?, at)
            }
            Entity::Callee(callee) => self.call_declared(callee, &positional(arguments)?, at),
            entity => {
                let callee = self.entity_value(entity, callee)?;
                self.call_value(callee, Vec::new(), &positional(arguments)?, at)
            }
        }
    }

    fn call_declared(&mut self, mut callee: Callee, nodes: &[Node], at: Position) -> Result<Expr> {
        let (given, nodes) = if callee.is_generic() {
            (self.infer(&mut callee, nodes, at)?, &[][..])
        } else {
            (Vec::new(), nodes)
        };
        let procedure = Expr::procedure(self.instantiate(&callee, at)?, at);
        self.call_value(
            procedure,
            callee.receiver.into_iter().chain(given).collect(),
            nodes,
            at,
        )
    }

    /// `arguments` have been checked already, and `nodes` follow them.
    fn call_value(
        &mut self,
        callee: Expr,
        mut arguments: Vec<Expr>,
        nodes: &[Node],
        at: Position,
    ) -> Result<Expr> {
        let Type::Procedure(signature) = callee.ty else {
            fail!(at, "`{}` cannot be called", callee.ty)
        };
        let parameters = &signature.parameters[arguments.len()..];
        if !signature.variadic || nodes.len() < parameters.len() {
            require_count(parameters.len(), nodes.len(), at)?;
        }
        for (index, node) in nodes.iter().enumerate() {
            arguments.push(match parameters.get(index) {
                Some(&ty) => self.expect(node, ty)?,
                None => self.promoted(node)?,
            });
        }
        let handler = signature
            .raises
            .map(|exception| self.handler(exception, at))
            .transpose()?
            .flatten();
        Ok(Kind::Call {
            callee: callee.into(),
            arguments,
            handler,
        }
        .typed(signature.result, at))
    }

    /// An argument in the place of `...`.
    fn promoted(&mut self, node: Node) -> Result<Expr> {
        let value = self.value(node)?;
        require_c_type(value.ty, node.start)?;
        Ok(match value.ty {
            Type::Float(32) => value.converted(Type::Float(64)),
            ty if ty.stored_integer().is_some_and(|integer| integer.bits < 32) => {
                value.converted(I32)
            }
            _ => value,
        })
    }

    fn construct(
        &mut self,
        named: &'static Named,
        arguments: &[Argument],
        at: Position,
    ) -> Result<Expr> {
        let (ty, members, fields) = (
            Type::Struct(named),
            &self.checker.shape(named)?.members,
            shapes::fields(named),
        );
        let mut given = vec![false; members.len()];
        let mut parts = Vec::new();
        for (position, &Argument { label, value }) in arguments.iter().enumerate() {
            let start = label.map_or(value.start, |label| label.at);
            let index = match label {
                Some(label) => self.member_index(ty, label)?,
                None if position > 0 && arguments[position - 1].label.is_some() => {
                    fail!(start, "a value without a name cannot follow a named one")
                }
                None if position >= members.len() => {
                    fail!(start, "`{ty}` has only {} field(s)", members.len())
                }
                None => self
                    .require_visible(named, position, start)
                    .map(|()| position)?,
            };
            if std::mem::replace(&mut given[index], true) {
                fail!(
                    start,
                    "the field `{}` is given twice",
                    fields[index].name.text
                );
            }
            parts.push((
                members[index][0].offset,
                self.expect(value, members[index][0].ty)?,
            ));
        }
        for index in (0..members.len()).filter(|&index| !given[index]) {
            let Some(value) = self.checker.field_default(named, index)? else {
                fail!(
                    at,
                    "the field `{}` has no default, so it needs a value",
                    fields[index].name.text
                );
            };
            parts.push((
                members[index][0].offset,
                Expr::constant(value, members[index][0].ty, at),
            ));
        }
        Ok(Kind::Build(parts).typed(ty, at))
    }

    /// `nodes` is `None` if the variant is not called.
    pub(super) fn variant(
        &mut self,
        named: &'static Named,
        index: usize,
        nodes: Option<&[Node]>,
        at: Position,
    ) -> Result<Expr> {
        let payload = &named.shape().members[index];
        if payload.is_empty() && nodes.is_some() {
            fail!(
                at,
                "this variant has no payload, so it takes no parentheses"
            );
        }
        let nodes = nodes.unwrap_or_default();
        require_count(payload.len(), nodes.len(), at)?;
        let values = nodes
            .iter()
            .zip(payload)
            .map(|(node, part)| self.expect(node, part.ty));
        Ok(build_variant(
            named,
            index,
            values.collect::<Result<_>>()?,
            at,
        ))
    }
}

pub fn build_variant(
    named: &'static Named,
    index: usize,
    payload: Vec<Expr>,
    at: Position,
) -> Expr {
    if named.scalar.is_some() {
        return Expr::integer(index as i128, Type::Enum(named), at);
    }
    let tag = (0, Expr::integer(index as i128, named.shape().tag(), at));
    let offsets = named.shape().members[index].iter().map(|part| part.offset);
    Kind::Build([tag].into_iter().chain(offsets.zip(payload)).collect())
        .typed(Type::Enum(named), at)
}

pub fn require_count(expected: usize, found: usize, at: Position) -> Result<()> {
    if expected != found {
        fail!(at, "expected {expected} argument(s), found {found}");
    }
    Ok(())
}

fn positional(arguments: &[Argument]) -> Result<Vec<Node>> {
    if let Some(label) = arguments.iter().find_map(|argument| argument.label) {
        fail!(label.at, "only the fields of a struct can be named");
    }
    Ok(arguments.iter().map(|argument| argument.value).collect())
}
