//! Makes well-typed Lace programs from a seed, and works out what each must print.
//!
//! Each production gives a [`Code`]: its text, and a closure that does what the reference says that
//! text does. Random arithmetic traps often, so a program is run here first, the expression or
//! statement that trapped is *tamed* (replaced by one that cannot), and the program is made again.

mod branches;
mod calls;
mod comparisons;
mod declarations;
mod expressions;
mod literals;
mod loops;
mod machine;
mod numbers;
mod patterns;
mod places;
mod printing;
mod state_machines;
mod statements;
mod types;

use std::collections::HashSet;
use std::rc::Rc;

use fastrand::Rng;

use machine::{Code, Exit, Place, Value};
use types::Type;

/// The text of the module `common`, which every program imports.
pub const COMMON: &str = include_str!("common.lace");

pub struct Program {
    /// A module with `pub fn run()`.
    pub source: String,
    pub output: String,
    /// The reason of the trap that ends it, if one does.
    pub trap: Option<&'static str>,
}

pub fn generate(seed: u64) -> Program {
    let mut tamed = HashSet::new();
    let mut last_trapping = None;
    loop {
        let (source, run) = Generator::new(seed, &tamed).program();
        let mut output = String::new();
        let Err(Exit::Trap { reason, site }) = run.run(&mut output) else {
            // A quarter of the programs keep their last trap, before which most of their code runs.
            return last_trapping
                .filter(|_| seed.is_multiple_of(4))
                .unwrap_or(Program {
                    source,
                    output,
                    trap: None,
                });
        };
        assert!(
            tamed.insert(site.expect("a trap is inside a site")),
            "tamed code cannot trap"
        );
        last_trapping = Some(Program {
            source,
            output,
            trap: Some(reason),
        });
    }
}

struct Generator<'a> {
    random: Rng,
    tamed: &'a HashSet<u64>,
    next_name: usize,
    declarations: Vec<String>,
    /// The types that this program's variables have. Each has a global.
    palette: Vec<Type>,
    exceptions: Vec<Type>,
    procedures: Vec<Rc<calls::Procedure>>,
    /// The types that have a procedure to print them, numbered by their place here.
    shown: Vec<Type>,
    variables: Vec<Variable>,
    /// The name of the `var` that was last read from.
    last_read: String,
    surroundings: Surroundings,
}

/// What the code being made may do.
#[derive(Clone, Default)]
struct Surroundings {
    /// How many more levels it may nest.
    depth: usize,
    constant: bool,
    generic: bool,
    /// The labels that `break` can reach, and whether each is a loop's.
    labels: Vec<(String, bool)>,
    may_raise: Vec<Type>,
    may_return: bool,
    result: Option<Type>,
}

/// No procedure is recursive, so each variable needs only one place.
#[derive(Clone)]
struct Variable {
    name: String,
    ty: Type,
    storage: Storage,
    place: Place,
}

#[derive(Clone, Copy, PartialEq)]
enum Storage {
    Constant,
    Immutable,
    Mutable,
}

impl<'a> Generator<'a> {
    fn new(seed: u64, tamed: &'a HashSet<u64>) -> Self {
        Self {
            random: Rng::with_seed(seed),
            tamed,
            next_name: 0,
            declarations: Vec::new(),
            palette: Vec::new(),
            exceptions: Vec::new(),
            procedures: Vec::new(),
            shown: Vec::new(),
            variables: Vec::new(),
            last_read: String::new(),
            surroundings: Surroundings::default(),
        }
    }

    /// Makes one expression or statement from a seed of its own, so that taming it leaves the rest
    /// of the program alone. `produce` is tried until it finds something that it can make here.
    fn site(
        &mut self,
        mut produce: impl FnMut(&mut Self) -> Option<Code>,
        tame: impl FnOnce(&mut Self) -> Code,
    ) -> Code {
        let site = self.random.u64(..);
        let outer = std::mem::replace(&mut self.random, Rng::with_seed(site));
        let mut code = None;
        if !self.tamed.contains(&site) && self.surroundings.depth > 0 {
            self.surroundings.depth -= 1;
            code = (0..4).find_map(|_| produce(self));
            self.surroundings.depth += 1;
        }
        let code = code.map_or_else(|| tame(self), |code| code.blamed_on(site));
        self.random = outer;
        code
    }

    /// Whatever `work` declares, or changes in the surroundings, ends with it.
    fn scoped<T>(&mut self, work: impl FnOnce(&mut Self) -> T) -> T {
        let (count, surroundings) = (self.variables.len(), self.surroundings.clone());
        let result = work(self);
        self.variables.truncate(count);
        self.surroundings = surroundings;
        result
    }

    fn name(&mut self, prefix: &str) -> String {
        self.next_name += 1;
        format!("{prefix}{}", self.next_name)
    }

    /// A variable that is not yet in scope.
    fn variable(&mut self, ty: &Type, storage: Storage) -> Variable {
        Variable {
            name: self.name("v"),
            ty: ty.clone(),
            storage,
            place: Place::holding(Value::Nothing),
        }
    }

    fn declare(&mut self, ty: &Type, storage: Storage) -> Variable {
        let variable = self.variable(ty, storage);
        self.variables.push(variable.clone());
        variable
    }

    fn visit(&mut self, variable: &Variable) -> places::Path {
        if variable.storage == Storage::Mutable {
            self.last_read.clone_from(&variable.name);
        }
        variable.path()
    }

    fn one_in(&mut self, count: usize) -> bool {
        self.random.usize(..count) == 0
    }

    fn pick<T: Clone>(&mut self, items: &[T]) -> T {
        items[self.random.usize(..items.len())].clone()
    }

    fn pick_any<T: Clone>(&mut self, items: Vec<T>) -> Option<T> {
        (!items.is_empty()).then(|| self.pick(&items))
    }
}

fn joined<T: ToString>(items: impl IntoIterator<Item = T>, separator: &str) -> String {
    items
        .into_iter()
        .map(|item| item.to_string())
        .collect::<Vec<_>>()
        .join(separator)
}
