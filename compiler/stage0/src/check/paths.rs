//! What names, `a.b` and `a[b]` stand for, which need not be a value.

use super::built_ins::BuiltIn;
use super::procedures::receiver_by_pointer;
use super::{Context, Meaning, Task, shapes};
use crate::error::{Result, fail};
use crate::leak;
use crate::names::{Definition, Item};
use crate::source::Position;
use crate::syntax::ast::{ExprKind, Name, Node};
use crate::tree::{Expr, Kind, Procedure};
use crate::types::{ADDRESS, INT, LENGTH_OFFSET, Named, Type};

pub enum Entity {
    Value(Expr),
    Module(&'static str),
    Type(Type),
    GenericType(Item),
    Variant(&'static Named, usize),
    Callee(Callee),
    BuiltIn(BuiltIn, Vec<Type>),
}

/// A declared procedure, whose own type arguments may be still to come.
pub struct Callee {
    pub item: Item,
    pub arguments: Vec<Type>,
    pub receiver: Option<Expr>,
}

impl Callee {
    pub fn is_generic(&self) -> bool {
        self.arguments.len() < self.item.type_parameters().count()
    }
}

impl Context<'_> {
    /// `expected` only serves to find the enum of a `.Variant`.
    pub(super) fn entity(&mut self, node: Node, expected: Option<Type>) -> Result<Entity> {
        let ty = match &node.kind {
            ExprKind::Name(name) => return self.look_up(*name),
            ExprKind::Member(base, name) => return self.member(base, *name),
            ExprKind::Brackets(base, arguments) => return self.brackets(base, arguments, node.at),

            ExprKind::ImpliedVariant(name) => return self.implied_variant(*name, expected),
            ExprKind::PointerType(target) => self.value_type(target)?.pointer(),
            ExprKind::SliceType(element) => Type::Slice(leak(self.value_type(element)?)),
            ExprKind::OptionalType(content) => Type::Optional(leak(self.value_type(content)?)),
            ExprKind::ArrayType(length, element) => {
                match u64::try_from(self.integer_constant(length, INT)?) {
                    Ok(length) => Type::Array(leak(self.value_type(element)?), length),
                    Err(_) => fail!(length.start, "an array's length cannot be negative"),
                }
            }
            ExprKind::ProcedureType {
                parameters,
                result,
                raises,
            } => {
                let parameters = self.value_types(parameters)?;
                Type::Procedure(self.signature(parameters, false, *result, *raises)?)
            }
            _ => return self.value(node).map(Entity::Value),
        };
        if matches!(ty, Type::Optional(_) | Type::Array(..)) {
            self.checker.queue.push_back(Task::Size(ty, node.start));
        }
        Ok(Entity::Type(ty))
    }

    /// A type, which may be `never`.
    pub(super) fn any_type(&mut self, node: Node) -> Result<Type> {
        if let ExprKind::Parenthesized(inner) = node.kind {
            return self.any_type(inner);
        }
        match self.entity(node, None)? {
            Entity::Type(ty) => Ok(ty),
            Entity::GenericType(item) => fail!(
                node.start,
                "`{}` needs its type arguments",
                item.name().text
            ),
            _ => fail!(node.start, "expected a type"),
        }
    }

    pub(super) fn value_type(&mut self, node: Node) -> Result<Type> {
        match self.any_type(node)? {
            Type::Never => fail!(node.start, "`never` can only be a procedure's result"),
            ty => Ok(ty),
        }
    }

    fn value_types(&mut self, nodes: &[Node]) -> Result<Vec<Type>> {
        nodes.iter().map(|node| self.value_type(node)).collect()
    }

    pub(super) fn entity_value(&mut self, entity: Entity, node: Node) -> Result<Expr> {
        match entity {
            Entity::Value(value) => Ok(value),
            Entity::Variant(named, index) => self.variant(named, index, None, node.at),
            Entity::Callee(callee) if callee.receiver.is_some() => fail!(
                node.at,
                "a method that is taken from a value can only be called"
            ),
            Entity::Callee(callee) => match self.instantiate(&callee, node.at)? {
                procedure if procedure.signature.variadic => {
                    fail!(node.at, "a variadic procedure can only be called")
                }
                procedure => Ok(Expr::procedure(procedure, node.at)),
            },
            Entity::BuiltIn(..) => fail!(node.start, "a built-in procedure can only be called"),
            Entity::Module(module) => {
                fail!(node.start, "expected a value, found the module `{module}`")
            }
            Entity::Type(_) | Entity::GenericType(_) => {
                fail!(node.start, "expected a value, found a type")
            }
        }
    }

    pub(super) fn instantiate(
        &mut self,
        callee: &Callee,
        at: Position,
    ) -> Result<&'static Procedure> {
        match self.checker.meaning(callee.item, &callee.arguments, at)? {
            Meaning::Procedure(procedure) => Ok(procedure),
            _ => unreachable!("a callee is a procedure"),
        }
    }

    fn look_up(&mut self, name: Name) -> Result<Entity> {
        if let Some((_, local)) = self
            .scopes
            .iter()
            .rev()
            .find_map(|scope| scope.get(name.text))
        {
            return Ok(Entity::Value(Expr::local(*local, name.at)));
        }
        if let Some((_, ty)) = self
            .type_arguments
            .iter()
            .find(|(parameter, _)| parameter.text == name.text)
        {
            return Ok(Entity::Type(*ty));
        }
        match (
            self.checker.names.in_file(self.file, name.text),
            Type::built_in(name.text),
            BuiltIn::named(name.text),
        ) {
            (Some(Definition::Module(module)), ..) => Ok(Entity::Module(module)),
            (Some(Definition::Item(item)), ..) => self.item(item, &[], name.at),
            (_, Some(ty), _) => Ok(Entity::Type(ty)),
            (.., Some(built_in)) => Ok(Entity::BuiltIn(built_in, Vec::new())),
            _ => fail!(name.at, "`{}` is not defined", name.text),
        }
    }

    fn item(&mut self, item: Item, arguments: &[Type], at: Position) -> Result<Entity> {
        if item.procedure().is_some() {
            return Ok(Entity::Callee(Callee {
                item,
                arguments: arguments.to_vec(),
                receiver: None,
            }));
        }
        if arguments.is_empty() && !item.syntax.generics.is_empty() {
            return Ok(Entity::GenericType(item));
        }
        Ok(match self.checker.meaning(item, arguments, at)? {
            Meaning::Constant(value, ty) => Entity::Value(Expr::constant(value, ty, at)),
            Meaning::Global(global) => Entity::Value(Kind::Global(global).typed(global.ty, at)),
            Meaning::Type(ty) => Entity::Type(ty),
            Meaning::Procedure(_) => unreachable!("procedures are callees"),
        })
    }

    fn brackets(&mut self, base: Node, arguments: &[Node], at: Position) -> Result<Entity> {
        match self.entity(base, None)? {
            Entity::GenericType(item) => {
                let arguments = self.value_types(arguments)?;
                self.item(item, &arguments, at)
            }
            Entity::Callee(mut callee) if callee.is_generic() => {
                callee.arguments.extend(self.value_types(arguments)?);
                self.instantiate(&callee, at)?;
                Ok(Entity::Callee(callee))
            }
            Entity::BuiltIn(built_in, earlier) if earlier.is_empty() => {
                Ok(Entity::BuiltIn(built_in, self.value_types(arguments)?))
            }
            Entity::Type(ty) => fail!(at, "`{ty}` takes no type arguments"),
            entity => {
                let items = self.entity_value(entity, base)?;
                self.index(items, arguments, at).map(Entity::Value)
            }
        }
    }

    fn member(&mut self, base: Node, name: Name) -> Result<Entity> {
        match self.entity(base, None)? {
            Entity::Module(module) => self.item(
                self.checker.names.member(module, name, self.file)?,
                &[],
                name.at,
            ),
            Entity::GenericType(item) => fail!(
                base.start,
                "`{}` needs its type arguments",
                item.name().text
            ),
            Entity::Type(ty) => match self.method(ty, name)? {
                Some(callee) => Ok(Entity::Callee(callee)),
                None => self.variant_named(ty, name),
            },
            entity => {
                let value = self.entity_value(entity, base)?;
                self.member_of_value(value, name)
            }
        }
    }

    fn implied_variant(&mut self, name: Name, expected: Option<Type>) -> Result<Entity> {
        match expected.map(Type::without_optionals) {
            Some(ty @ Type::Enum(_)) => self.variant_named(ty, name),
            _ => fail!(
                name.at,
                "no enum is expected here, so `.{}` needs its type's name",
                name.text
            ),
        }
    }

    fn variant_named(&mut self, ty: Type, name: Name) -> Result<Entity> {
        let Type::Enum(named) = ty else {
            fail!(name.at, "`{ty}` has no method `{}`", name.text)
        };
        Ok(Entity::Variant(named, self.member_index(ty, name)?))
    }

    /// Finds a variant of an enum, or a field of a struct that this module may see.
    pub(super) fn member_index(&mut self, ty: Type, name: Name) -> Result<usize> {
        let (Type::Struct(named) | Type::Enum(named)) = ty else {
            fail!(name.at, "`{ty}` has no `{}`", name.text)
        };
        self.checker.shape(named)?;
        let Some(index) = self.checker.names.member_index(named.item, name.text) else {
            fail!(name.at, "`{ty}` has no `{}`", name.text)
        };
        self.require_visible(named, index, name.at).map(|()| index)
    }

    pub(super) fn require_visible(&self, named: &Named, index: usize, at: Position) -> Result<()> {
        match shapes::fields(named).get(index) {
            Some(field) if field.private && named.item.file.module != self.file.module => {
                fail!(at, "the field `{}` is private", field.name.text)
            }
            _ => Ok(()),
        }
    }

    fn method(&self, owner: Type, name: Name) -> Result<Option<Callee>> {
        let Some(named) = owner.named() else {
            return Ok(None);
        };
        let Some(item) = self.checker.names.method(named.item, name.text) else {
            return Ok(None);
        };
        Ok(Some(Callee {
            item: item.visible_to(self.file, name)?,
            arguments: named.arguments.clone(),
            receiver: None,
        }))
    }

    /// The `items` of a list, or of the list that `value` points to. Any other value stays.
    pub(super) fn sequence(&mut self, value: Expr) -> Result<Expr> {
        let (Type::Struct(named) | Type::Pointer(&Type::Struct(named))) = value.ty else {
            return Ok(value);
        };
        let Some(index) = self.checker.names.member_index(named.item, "items") else {
            return Ok(value);
        };
        if !matches!(
            self.checker.shape(named)?.members[index][0].ty,
            Type::Slice(_)
        ) {
            return Ok(value);
        }
        let whole = match value.ty {
            Type::Pointer(&target) => value.inside(Kind::Dereference, target),
            _ => value,
        };
        let at = whole.at;
        self.field(whole, index, at)
    }

    pub(super) fn field(&self, whole: Expr, index: usize, at: Position) -> Result<Expr> {
        let named = whole.ty.named().expect("only a struct has fields");
        self.require_visible(named, index, at)?;
        let field = named.shape().members[index][0];
        Ok(Kind::Part(whole.into(), field.offset).typed(field.ty, at))
    }

    fn member_of_value(&mut self, value: Expr, name: Name) -> Result<Entity> {
        let owner = match value.ty {
            Type::Pointer(&target) if target.named().is_some() => {
                value.inside(Kind::Dereference, target)
            }
            _ => value,
        };
        if let Some(callee) = self.method(owner.ty, name)? {
            let receiver = match (receiver_by_pointer(callee.item), owner.ty.pointer()) {
                (None, _) => fail!(
                    name.at,
                    "`{}` has no `self`, so it is called on its type",
                    name.text
                ),
                (Some(false), _) => owner,
                (Some(true), pointer) if owner.is_mutable_place() => {
                    owner.inside(Kind::AddressOf, pointer)
                }
                (Some(true), _) => fail!(
                    name.at,
                    "`{}` takes `*self`, so it needs a mutable place",
                    name.text
                ),
            };
            return Ok(Entity::Callee(Callee {
                receiver: Some(receiver),
                ..callee
            }));
        }
        let has_field = |named: &Named| {
            self.checker
                .names
                .member_index(named.item, name.text)
                .is_some()
        };
        let owner = match owner.ty {
            Type::Struct(named) if name.text == "len" && !has_field(named) => {
                self.sequence(owner)?
            }
            _ => owner,
        };
        Ok(Entity::Value(match (owner.ty, name.text) {
            (Type::Struct(_), _) => {
                let index = self.member_index(owner.ty, name)?;
                self.field(owner, index, name.at)?
            }
            (Type::Slice(_) | Type::Str | Type::Array(..), "len") => length(owner),
            (Type::Slice(element), "ptr") => owner.read_part(0, Type::Pointer(element)),
            (Type::Str, "ptr") => owner.read_part(0, ADDRESS),
            (ty, _) => fail!(name.at, "`{ty}` has no field or method `{}`", name.text),
        }))
    }
}

pub fn length(items: Expr) -> Expr {
    let Type::Array(_, length) = items.ty else {
        return items.read_part(LENGTH_OFFSET, INT);
    };
    let at = items.at;
    // Taking the address evaluates the array without copying it.
    let evaluated = items.inside(Kind::AddressOf, ADDRESS);
    Kind::Block(vec![evaluated, Expr::integer(length.into(), INT, at)]).typed(INT, at)
}
