//! Infers the type arguments of a call from its arguments.

use super::Context;
use super::calls::require_count;
use super::paths::Callee;
use crate::error::{Result, fail};
use crate::source::Position;
use crate::syntax::ast::{ExprKind, Name, Node, Parameter, ParameterKind};
use crate::tree::Expr;
use crate::types::Type;

/// The type parameters of the callee, with what is known of each.
struct Bindings(Vec<(Name, Option<Type>)>);

impl Context<'_> {
    /// Completes the callee's type arguments, and returns the checked arguments.
    pub(super) fn infer(
        &mut self,
        callee: &mut Callee,
        nodes: &[Node],
        at: Position,
    ) -> Result<Vec<Expr>> {
        let item = callee.item;
        let skipped = usize::from(callee.receiver.is_some());
        let parameters = &item
            .procedure()
            .expect("a callee is a procedure")
            .parameters[skipped..];
        require_count(parameters.len(), nodes.len(), at)?;
        let known = item
            .type_parameters()
            .enumerate()
            .map(|(index, name)| (name, callee.arguments.get(index).copied()));
        let mut bindings = Bindings(known.collect());

        let mut order: Vec<usize> = (0..nodes.len()).collect();
        order.sort_by_key(|&index| nodes[index].flexible);
        let mut arguments = Vec::new();
        for index in order {
            arguments.push((
                index,
                self.inferring_argument(callee, &parameters[index], nodes[index], &mut bindings)?,
            ));
        }
        arguments.sort_by_key(|(index, _)| *index);

        if let Some((name, _)) = bindings.0.iter().find(|(_, ty)| ty.is_none()) {
            fail!(
                at,
                "the arguments do not tell what `{}` is; give the type arguments",
                name.text
            );
        }
        callee.arguments = bindings.0.iter().filter_map(|(_, ty)| *ty).collect();
        let signature = self.instantiate(callee, at)?.signature;
        for ((index, argument), &ty) in arguments.iter().zip(&signature.parameters[skipped..]) {
            if argument.ty != ty {
                fail!(
                    nodes[*index].start,
                    "expected `{ty}`, found `{}`",
                    argument.ty
                );
            }
        }
        Ok(arguments
            .into_iter()
            .map(|(_, argument)| argument)
            .collect())
    }

    fn inferring_argument(
        &mut self,
        callee: &Callee,
        parameter: &Parameter,
        node: Node,
        bindings: &mut Bindings,
    ) -> Result<Expr> {
        if let ParameterKind::Typed(shape) = parameter.kind
            && bindings.is_open(shape)
        {
            let value = self.value(node)?;
            if !bindings.fit(shape, value.ty) {
                fail!(
                    node.start,
                    "`{}` does not have the shape of the parameter `{}`",
                    value.ty,
                    parameter.name.text
                );
            }
            return Ok(value);
        }
        let mut inside = self.checker.context(callee.item, &[]);
        inside.type_arguments = bindings
            .0
            .iter()
            .filter_map(|&(name, ty)| Some((name, ty?)))
            .collect();
        let ty = inside.parameter_type(callee.item, parameter)?;
        self.expect(node, ty)
    }
}

impl Bindings {
    /// Whether a type, or the constant that is its length, names a parameter that is not known yet.
    fn is_open(&self, node: Node) -> bool {
        match &node.kind {
            ExprKind::Name(name) => self
                .0
                .iter()
                .any(|(parameter, ty)| parameter.text == name.text && ty.is_none()),
            ExprKind::PointerType(inner)
            | ExprKind::OptionalType(inner)
            | ExprKind::SliceType(inner)
            | ExprKind::Parenthesized(inner)
            | ExprKind::Negate(inner)
            | ExprKind::Complement(inner)
            | ExprKind::Call(inner, _) => self.is_open(inner),
            ExprKind::ArrayType(left, right)
            | ExprKind::Binary(_, left, right)
            | ExprKind::Cast {
                value: left,
                target: right,
                ..
            } => self.is_open(left) || self.is_open(right),
            ExprKind::Brackets(_, arguments) => {
                arguments.iter().any(|argument| self.is_open(argument))
            }
            ExprKind::ProcedureType {
                parameters,
                result,
                raises,
            } => parameters
                .iter()
                .chain(result)
                .chain(raises)
                .any(|part| self.is_open(part)),
            _ => false,
        }
    }

    /// Binds the parameters in `shape` to the matching parts of `ty`. The rest is compared later.
    fn fit(&mut self, shape: Node, ty: Type) -> bool {
        match (&shape.kind, ty) {
            _ if !self.is_open(shape) => true,
            (ExprKind::Parenthesized(shape), _) => self.fit(shape, ty),
            (ExprKind::Name(name), _) if ty.is_value() => {
                self.0
                    .iter_mut()
                    .filter(|(parameter, _)| parameter.text == name.text)
                    .for_each(|binding| binding.1 = Some(ty));
                true
            }
            (ExprKind::PointerType(shape), Type::Pointer(ty))
            | (ExprKind::OptionalType(shape), Type::Optional(ty))
            | (ExprKind::SliceType(shape), Type::Slice(ty))
            | (ExprKind::ArrayType(_, shape), Type::Array(ty, _)) => self.fit(shape, *ty),
            (ExprKind::Brackets(_, shapes), Type::Struct(named) | Type::Enum(named)) => {
                self.fit_all(shapes, &named.arguments)
            }
            (
                ExprKind::ProcedureType {
                    parameters,
                    result,
                    raises,
                },
                Type::Procedure(signature),
            ) => {
                self.fit_all(parameters, &signature.parameters)
                    && result.is_none_or(|shape| self.fit(shape, signature.result))
                    && self.fit_all(raises.as_slice(), signature.raises.as_slice())
            }
            _ => false,
        }
    }

    fn fit_all(&mut self, shapes: &[Node], types: &[Type]) -> bool {
        shapes.len() == types.len()
            && shapes
                .iter()
                .zip(types)
                .all(|(shape, &ty)| self.fit(shape, ty))
    }
}
