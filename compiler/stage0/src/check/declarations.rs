//! The meanings of declarations, and of each instance of a generic one.

use std::cell::OnceCell;

use super::{Aspect, Checker, Context, Meaning, Task};
use crate::error::{Result, fail};
use crate::leak;
use crate::names::{self, Item};
use crate::source::Position;
use crate::spelling::Instance;
use crate::syntax::ast::{DeclarationKind, Node};
use crate::tree::{Constant, Global};
use crate::types::{Integer, MAX_WRITTEN_SIZE, Named, Type};

const MAX_INSTANCES: usize = 100_000;

impl Checker {
    pub(super) fn meaning(
        &mut self,
        item: Item,
        arguments: &[Type],
        used_at: Position,
    ) -> Result<Meaning> {
        let key = (item, arguments.to_vec());
        if let Some(&meaning) = self.meanings.get(&key) {
            return Ok(meaning);
        }
        self.admit_instance(item, arguments, used_at)?;
        let meaning = self.define(item, arguments, Aspect::Meaning, |context| {
            context.declaration(item, arguments, used_at)
        })?;
        self.meanings.insert(key, meaning);
        Ok(meaning)
    }

    fn admit_instance(&mut self, item: Item, arguments: &[Type], at: Position) -> Result<()> {
        let name = item.name().text;
        let expected = names::count_distinct(item.type_parameters())?;
        if arguments.len() != expected {
            fail!(
                at,
                "`{name}` has {expected} type parameter(s), but is given {}",
                arguments.len()
            );
        }
        if arguments
            .iter()
            .map(|ty| ty.written_size(MAX_WRITTEN_SIZE + 1))
            .sum::<usize>()
            > MAX_WRITTEN_SIZE
        {
            fail!(
                at,
                "the type arguments of `{name}` take more than {MAX_WRITTEN_SIZE} names and \
                    operators to write"
            );
        }
        self.instances += usize::from(expected > 0);
        if self.instances > MAX_INSTANCES {
            fail!(
                at,
                "the program has more than {MAX_INSTANCES} instances of generic code"
            );
        }
        Ok(())
    }

    /// Checks the value of a global whose type is stated. It waits so that it can hold the global's
    /// address.
    pub(super) fn global_value(&mut self, global: &'static Global) -> Result<()> {
        let mut context = self.context(global.item, &[]);
        let value = match global.item.syntax.kind {
            DeclarationKind::Variable {
                value: Some(value), ..
            } => context.constant(value, Some(global.ty))?.0,
            _ => context
                .checker
                .required_default(global.ty, global.item.name().at)?,
        };
        global.value.get_or_init(|| value);
        Ok(())
    }
}

impl Context<'_> {
    fn declaration(
        &mut self,
        item: Item,
        arguments: &[Type],
        used_at: Position,
    ) -> Result<Meaning> {
        let named = |scalar| {
            leak(Named {
                item,
                arguments: arguments.to_vec(),
                scalar,
                shape: OnceCell::new(),
            })
        };
        let ty = match &item.syntax.kind {
            DeclarationKind::Constant { annotation, value } => {
                let stated = annotation.map(|node| self.value_type(node)).transpose()?;
                let (value, ty) = self.constant(value, stated)?;
                return Ok(Meaning::Constant(value, ty));
            }
            DeclarationKind::Variable {
                annotation,
                value,
                external,
            } => {
                return self
                    .global(item, *annotation, *value, *external)
                    .map(Meaning::Global);
            }
            DeclarationKind::Procedure(syntax) => {
                return self
                    .procedure(item, syntax, arguments, used_at)
                    .map(Meaning::Procedure);
            }
            DeclarationKind::Alias(target) => return self.value_type(target).map(Meaning::Type),
            DeclarationKind::Distinct(base) => match self.value_type(base)? {
                Type::Integer(base) => return Ok(Meaning::Type(Type::Distinct(named(Some(base))))),
                other => fail!(
                    base.start,
                    "`distinct` needs a built-in integer type, found `{other}`"
                ),
            },
            DeclarationKind::Struct(_) => Type::Struct(named(None)),
            DeclarationKind::Enum(variants) => {
                let plain = variants.iter().all(|variant| variant.payload.is_empty());
                Type::Enum(named(plain.then(|| Integer::tag_for(variants.len()))))
            }
        };
        self.checker
            .queue
            .extend(ty.named().map(|named| Task::Members(named, used_at)));
        Ok(Meaning::Type(ty))
    }

    fn global(
        &mut self,
        item: Item,
        annotation: Option<Node>,
        value: Option<Node>,
        external: bool,
    ) -> Result<&'static Global> {
        let (ty, value): (Type, OnceCell<Constant>) = match annotation {
            Some(annotation) if external => (self.c_type(annotation)?, OnceCell::new()),
            Some(annotation) => (self.value_type(annotation)?, OnceCell::new()),
            None => {
                let (value, ty) =
                    self.constant(value.expect("a `var` has a type or a value"), None)?;
                (ty, value.into())
            }
        };
        let symbol = if external {
            item.name().text.to_owned()
        } else {
            format!("{:#}", Instance(item, &[]))
        };
        let global = leak(Global {
            item,
            symbol,
            ty,
            value,
        });
        if annotation.is_some() && !external {
            self.checker.queue.push_back(Task::Value(global));
        }
        self.checker.globals.push(global);
        Ok(global)
    }
}
