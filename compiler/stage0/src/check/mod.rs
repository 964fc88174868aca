//! Syntax trees to the checked [`Program`].
//!
//! A declaration gets its meaning when it is first needed, which is what lets any be used before it
//! is defined. Bodies, and whatever else can wait, go through a queue.

mod branches;
mod built_ins;
mod calls;
mod constants;
mod conversions;
mod declarations;
mod derived;
mod exceptions;
mod expressions;
mod inference;
mod interpolation;
mod loops;
mod operators;
mod paths;
mod patterns;
mod procedures;
mod results;
mod shapes;
mod statements;

use std::collections::{HashMap, VecDeque};

use crate::error::{Error, Result, fail};
use crate::loader::{File, OPERATORS_MODULE, SUPPORT_MODULE};
use crate::names::{self, Item, Names};
use crate::source::Position;
use crate::spelling::Instance;
use crate::syntax::ast::Name;
use crate::tree::{Constant, Expr, Global, Local, Procedure, Program, Target};
use crate::types::{Named, Signature, Type};

const MAX_DEFINITION_CHAIN: usize = 1000;

pub fn check(files: &'static [File]) -> Result<Program> {
    let mut checker = Checker {
        names: Names::collect(files)?,
        ..Checker::default()
    };
    for file in files {
        if let Some((at, _)) = file.syntax.assembly.first().filter(|_| !file.in_runtime()) {
            fail!(*at, "`asm` is for the runtime only");
        }
        for item in names::items(file).filter(|item| item.type_parameters().next().is_none()) {
            checker.meaning(item, &[], item.name().at)?;
        }
    }
    let (main, uncaught) = checker.main(&files[0])?;
    let trap = checker.runtime_procedure(SUPPORT_MODULE, "lace_trap", &[], main.item.name().at)?;
    let equal_strings =
        checker.runtime_procedure(SUPPORT_MODULE, "equal_strings", &[], main.item.name().at)?;
    let float_remainder =
        checker.runtime_procedure(OPERATORS_MODULE, "remainder", &[], main.item.name().at)?;
    while let Some(task) = checker.queue.pop_front() {
        checker.run(task)?;
    }
    let Checker {
        procedures,
        globals,
        ..
    } = checker;
    Ok(Program {
        files,
        procedures,
        globals,
        main,
        uncaught,
        trap,
        equal_strings,
        float_remainder,
    })
}

#[derive(Default)]
struct Checker {
    names: Names,
    meanings: HashMap<(Item, Vec<Type>), Meaning>,
    field_defaults: HashMap<(&'static Named, usize), Option<Constant>>,
    struct_defaults: HashMap<&'static Named, Option<Constant>>,
    variant_names: HashMap<&'static Named, Constant>,
    signatures: HashMap<SignatureKey, &'static Signature>,
    exports: HashMap<&'static str, Name>,
    /// The definitions being worked out, each needed by the one before.
    active: Vec<(Item, Vec<Type>, Aspect)>,
    queue: VecDeque<Task>,
    /// While a derived operator is checked: where the program uses it.
    deriving_for: Option<Position>,
    instances: usize,
    procedures: Vec<&'static Procedure>,
    globals: Vec<&'static Global>,
}

/// The parameters, whether `...` follows them, the result and the exception.
type SignatureKey = (Vec<Type>, bool, Type, Option<Type>);

#[derive(Clone, Copy)]
enum Meaning {
    Constant(Constant, Type),
    Global(&'static Global),
    Type(Type),
    Procedure(&'static Procedure),
}

/// The parts of a definition that can be needed separately.
#[derive(PartialEq)]
enum Aspect {
    Meaning,
    Shape,
    FieldDefault(usize),
}

/// Each position is that of the first use.
enum Task {
    Body(&'static Procedure, Position),
    Members(&'static Named, Position),
    Size(Type, Position),
    Value(&'static Global),
}

/// The surroundings of the code being checked.
struct Context<'a> {
    checker: &'a mut Checker,
    item: Item,
    file: &'static File,
    type_arguments: Vec<(Name, Type)>,
    /// Of the procedure whose body this is, if any.
    signature: Option<&'static Signature>,
    scopes: Vec<HashMap<&'static str, (Name, Local)>>,
    frames: Vec<Frame>,
    /// Whether an enclosing block has deferred code so far.
    has_deferred: bool,
    next_id: usize,
}

/// A construct around the code being checked that a jump can reach, or cannot pass.
enum Frame {
    Breakable {
        label: Option<Name>,
        target: Target,
        is_loop: bool,
        left: bool,
    },
    Try(Vec<(Type, Target)>),
    Defer,
}

impl Checker {
    fn run(&mut self, task: Task) -> Result<()> {
        let in_instance = |item, arguments: &[Type], at, error: Box<Error>| match arguments {
            [] => error,
            _ => error.with_note(
                at,
                format!("in `{}`, first used here", Instance(item, arguments)),
            ),
        };
        match task {
            Task::Body(procedure, at) if procedure.item.file.module == OPERATORS_MODULE => {
                self.deriving_for = Some(at);
                self.body(procedure).map_err(|error| error.moved_to(at))?;
                self.deriving_for = None;
                Ok(())
            }
            Task::Body(procedure, at) => self
                .body(procedure)
                .map_err(|error| in_instance(procedure.item, &procedure.arguments, at, error)),
            Task::Members(named, at) => self
                .members(named)
                .map_err(|error| in_instance(named.item, &named.arguments, at, error)),
            Task::Size(ty, at) => self.layout(ty, at).map(drop),
            Task::Value(global) => self.global_value(global),
        }
    }

    fn context(&mut self, item: Item, arguments: &[Type]) -> Context<'_> {
        Context {
            checker: self,
            item,
            file: item.file,
            type_arguments: item
                .type_parameters()
                .zip(arguments.iter().copied())
                .collect(),
            signature: None,
            scopes: Vec::new(),
            frames: Vec::new(),
            has_deferred: false,
            next_id: 0,
        }
    }

    /// Works out one aspect of a definition, unless that is already under way.
    fn define<T>(
        &mut self,
        item: Item,
        arguments: &[Type],
        aspect: Aspect,
        work: impl FnOnce(&mut Context) -> Result<T>,
    ) -> Result<T> {
        let Name { text, at } = item.name();
        let key = (item, arguments.to_vec(), aspect);
        match key.2 {
            Aspect::Shape if self.active.contains(&key) => fail!(at, "`{text}` contains itself"),
            _ if self.active.contains(&key) => fail!(at, "`{text}` depends on itself"),
            _ if self.active.len() == MAX_DEFINITION_CHAIN => fail!(
                at,
                "more than {MAX_DEFINITION_CHAIN} definitions need each other in a chain"
            ),
            _ => self.active.push(key),
        }
        let result = work(&mut self.context(item, arguments));
        self.active.pop();
        result
    }

    fn runtime_meaning(
        &mut self,
        module: &'static str,
        name: &'static str,
        arguments: &[Type],
        at: Position,
    ) -> Result<Meaning> {
        match self.names.in_module(module, name) {
            Some(item) => self.meaning(item, arguments, at),
            None => fail!(at, "this needs `{name}`, which the module `{module}` lacks"),
        }
    }

    fn runtime_procedure(
        &mut self,
        module: &'static str,
        name: &'static str,
        arguments: &[Type],
        at: Position,
    ) -> Result<&'static Procedure> {
        match self.runtime_meaning(module, name, arguments, at)? {
            Meaning::Procedure(procedure) => Ok(procedure),
            _ => fail!(at, "this needs `{module}.{name}` to be a procedure"),
        }
    }
}

impl Context<'_> {
    fn fresh_id(&mut self) -> usize {
        self.next_id += 1;
        self.next_id - 1
    }

    fn hidden_local(&mut self, ty: Type) -> Local {
        Local {
            id: self.fresh_id(),
            ty,
            mutable: false,
        }
    }

    fn declare(&mut self, name: Name, ty: Type, mutable: bool) -> Result<Local> {
        let local = Local {
            id: self.fresh_id(),
            ty,
            mutable,
        };
        let scope = self
            .scopes
            .last_mut()
            .expect("locals are declared in a scope");
        match scope.insert(name.text, (name, local)) {
            Some((earlier, _)) if name.text != "_" => Err(names::duplicate(name, earlier)),
            _ => Ok(local),
        }
    }

    fn framed(
        &mut self,
        frame: Frame,
        work: impl FnOnce(&mut Self) -> Result<Expr>,
    ) -> Result<(Expr, Option<Frame>)> {
        self.frames.push(frame);
        Ok((work(self)?, self.frames.pop()))
    }

    fn scoped<T>(&mut self, work: impl FnOnce(&mut Self) -> Result<T>) -> Result<T> {
        self.scopes.push(HashMap::new());
        let had_deferred = self.has_deferred;
        let result = work(self);
        self.has_deferred = had_deferred;
        self.scopes.pop();
        result
    }
}
