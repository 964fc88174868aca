//! Signatures and bodies, with the rules for C and for `main`.

use std::cell::OnceCell;

use super::statements::Use;
use super::{Checker, Context, Meaning, Task};
use crate::error::{Result, fail};
use crate::leak;
use crate::loader::{FIRST_MODULE, File, SUPPORT_MODULE};
use crate::names::{self, Item};
use crate::source::Position;
use crate::spelling::Instance;
use crate::syntax::ast::{self, Linkage, Node, ParameterKind};
use crate::tree::{Constant, Expr, Procedure};
use crate::types::{INT, Named, Signature, Type};

impl Checker {
    /// Finds `main`, and the procedure that reports what it raises.
    pub(super) fn main(
        &mut self,
        first: &'static File,
    ) -> Result<(&'static Procedure, Option<&'static Procedure>)> {
        let Some(item) = self.names.in_module(FIRST_MODULE, "main") else {
            fail!(
                Position {
                    source: first.source,
                    offset: 0
                },
                "the first file must declare `fn main()`"
            );
        };
        let at = item.name().at;
        let main = match self.meaning(item, &[], at)? {
            Meaning::Procedure(main)
                if main.linkage != Linkage::Extern
                    && main.signature.parameters.is_empty()
                    && [Type::Nothing, INT].contains(&main.signature.result) =>
            {
                main
            }
            _ => fail!(
                at,
                "`main` must be a procedure without parameters that gives an `int` or nothing"
            ),
        };
        let Some(exception) = main.signature.raises else {
            return Ok((main, None));
        };
        // Tried here, so that a type that cannot be printed is not blamed on the runtime.
        self.context(item, &[])
            .piece(Expr::constant(Constant::Zero, exception, at), at)?;
        Ok((
            main,
            Some(self.runtime_procedure(SUPPORT_MODULE, "uncaught", &[exception], at)?),
        ))
    }

    pub(super) fn body(&mut self, procedure: &'static Procedure) -> Result<()> {
        let syntax = procedure.item.procedure().expect("the item is a procedure");
        let Some(block) = &syntax.body else {
            return Ok(());
        };
        let mut context = self.context(procedure.item, &procedure.arguments);
        context.signature = Some(procedure.signature);
        let mut body = context.scoped(|context| {
            for (parameter, &ty) in syntax
                .parameters
                .iter()
                .zip(&procedure.signature.parameters)
            {
                context.declare(parameter.name, ty, false)?;
            }
            match procedure.signature.result {
                Type::Nothing | Type::Never => context.block(block, Use::Statement),
                result => context.block(block, Use::Value(Some(result))),
            }
        })?;
        if procedure.signature.result == Type::Never && body.ty != Type::Never {
            fail!(
                procedure.item.name().at,
                "a `never` procedure must not reach its end"
            );
        }
        context.make_lasting(&mut body);
        procedure.body.get_or_init(|| body);
        Ok(())
    }

    fn signature(
        &mut self,
        parameters: Vec<Type>,
        variadic: bool,
        result: Type,
        raises: Option<Type>,
    ) -> &'static Signature {
        let suits_c = raises.is_none()
            && parameters.iter().all(|ty| ty.suits_c())
            && (!result.is_value() || result.suits_c());
        let entry = self
            .signatures
            .entry((parameters.clone(), variadic, result, raises));
        entry.or_insert_with(|| {
            leak(Signature {
                parameters,
                variadic,
                result,
                raises,
                suits_c,
            })
        })
    }

    /// A method that the language calls by itself, which must be `pub` and have exactly this
    /// signature.
    pub(super) fn protocol(
        &mut self,
        named: &Named,
        name: &'static str,
        parameters: &[Type],
        result: Type,
        at: Position,
    ) -> Result<Option<&'static Procedure>> {
        let Some(method) = self.names.method(named.item, name) else {
            return Ok(None);
        };
        let wanted = self.signature(parameters.to_vec(), false, result, None);
        if method.syntax.public
            && method.syntax.generics.is_empty()
            && receiver_by_pointer(method) == Some(false)
            && let Meaning::Procedure(procedure) = self.meaning(method, &named.arguments, at)?
            && procedure.signature == wanted
        {
            return Ok(Some(procedure));
        }
        fail!(
            at,
            "this needs the method `{name}` to be `pub`, to take `self`, and to be `{}`",
            Type::Procedure(wanted)
        )
    }
}

impl Context<'_> {
    pub(super) fn procedure(
        &mut self,
        item: Item,
        syntax: &ast::Procedure,
        arguments: &[Type],
        used_at: Position,
    ) -> Result<&'static Procedure> {
        let parameters = syntax
            .parameters
            .iter()
            .map(|parameter| self.parameter_type(item, parameter));
        let parameters = parameters.collect::<Result<_>>()?;
        let signature =
            self.signature(parameters, syntax.variadic, syntax.result, syntax.raises)?;
        let symbol = match syntax.linkage {
            Linkage::Export | Linkage::Extern => self.c_symbol(item, syntax, signature)?,
            Linkage::Plain | Linkage::Inline => format!("{:#}", Instance(item, arguments)),
        };
        let linkage = if arguments.is_empty() {
            syntax.linkage
        } else {
            Linkage::Inline
        };
        let procedure = leak(Procedure {
            item,
            arguments: arguments.to_vec(),
            symbol,
            linkage,
            signature,
            body: OnceCell::new(),
        });
        self.checker.procedures.push(procedure);
        let used_at = self.checker.deriving_for.unwrap_or(used_at);
        self.checker.queue.push_back(Task::Body(procedure, used_at));
        Ok(procedure)
    }

    pub(super) fn parameter_type(
        &mut self,
        item: Item,
        parameter: &ast::Parameter,
    ) -> Result<Type> {
        let by_pointer = match parameter.kind {
            ParameterKind::Typed(annotation) => return self.value_type(annotation),
            ParameterKind::Receiver { by_pointer } => by_pointer,
        };
        let (name, generics) = item.owner().expect("only a method has a receiver");
        let owner = self
            .checker
            .names
            .in_module(&item.file.module, name.text)
            .expect("a method's type exists");
        let arguments: Vec<Type> = self.type_arguments[..generics.len()]
            .iter()
            .map(|argument| argument.1)
            .collect();
        let Meaning::Type(ty) = self.checker.meaning(owner, &arguments, name.at)? else {
            unreachable!("only types have methods")
        };
        Ok(if by_pointer { ty.pointer() } else { ty })
    }

    pub(super) fn signature(
        &mut self,
        parameters: Vec<Type>,
        variadic: bool,
        result: Option<Node>,
        raises: Option<Node>,
    ) -> Result<&'static Signature> {
        let result = match result {
            None => Type::Nothing,
            Some(node) => match self.any_type(node)? {
                ty if self.is_text(ty) => fail!(
                    node.start,
                    "a `Text` does not outlast its procedure, so it cannot be a result"
                ),
                ty => ty,
            },
        };
        let raises = raises.map(|node| self.value_type(node)).transpose()?;
        Ok(self.checker.signature(parameters, variadic, result, raises))
    }

    fn c_symbol(
        &mut self,
        item: Item,
        syntax: &ast::Procedure,
        signature: &Signature,
    ) -> Result<String> {
        let name = item.name();
        if signature.raises.is_some() {
            fail!(name.at, "a C procedure cannot raise");
        }
        for parameter in &syntax.parameters {
            if let ParameterKind::Typed(annotation) = parameter.kind {
                self.c_type(annotation)?;
            }
        }
        if let Some(result) = syntax.result.filter(|_| signature.result.is_value()) {
            self.c_type(result)?;
        }
        if syntax.linkage == Linkage::Extern {
            names::count_distinct(
                syntax
                    .parameters
                    .iter()
                    .map(|parameter| parameter.name)
                    .filter(|name| name.text != "_"),
            )?;
        } else if name.text == "lace_main" {
            fail!(name.at, "the compiler defines `lace_main`");
        } else if let Some(earlier) = self.checker.exports.insert(name.text, name) {
            // The runtime is loaded last, but it is the user's `export` that has to change.
            let (blamed, other) = if item.file.in_runtime() {
                (earlier, name)
            } else {
                (name, earlier)
            };
            return Err(names::duplicate(blamed, other));
        }
        Ok(name.text.to_owned())
    }

    pub(super) fn c_type(&mut self, node: Node) -> Result<Type> {
        let ty = self.value_type(node)?;
        require_c_type(ty, node.start).map(|()| ty)
    }
}

/// Whether a procedure's first parameter is `*self` rather than `self`, if it is either.
pub fn receiver_by_pointer(item: Item) -> Option<bool> {
    match item.procedure()?.parameters.first()?.kind {
        ParameterKind::Receiver { by_pointer } => Some(by_pointer),
        ParameterKind::Typed(_) => None,
    }
}

pub fn require_c_type(ty: Type, at: Position) -> Result<()> {
    if !ty.suits_c() {
        fail!(at, "`{ty}` cannot pass to or from C");
    }
    Ok(())
}
