//! A whole program: its types, constants, globals and procedures.

use std::rc::Rc;

use super::expressions::Typing;
use super::machine::{Code, Place, Value};
use super::statements::{Step, sequence};
use super::types::{INTEGERS, Members, Named, Type};
use super::{Generator, Storage, joined};

const IMPORTS: &str = "import common.{Either, Id, Pair, Small, listed, note, same, show_float, \
    show_integer, swap}\nimport std.io";

impl Generator<'_> {
    /// The module's text, and the body of its `run`.
    pub(super) fn program(mut self) -> (String, Code) {
        self.choose_types();
        self.exceptions = vec![self.palette_type(), self.palette_type()];
        self.exceptions.dedup();
        for _ in 0..2 {
            let ty = self.palette_type();
            self.global(&ty, Storage::Constant);
        }
        for ty in self.palette.clone() {
            self.global(&ty, Storage::Mutable);
        }
        for _ in 0..self.random.usize(1..=3) {
            self.procedure();
        }
        let run = self.run_body();
        self.declarations.push(format!("pub fn run() {run}"));
        self.random.shuffle(&mut self.declarations);
        (
            indented(&format!("{IMPORTS}\n\n{}", self.declarations.join("\n\n"))),
            run,
        )
    }

    fn run_body(&mut self) -> Code {
        let globals = self.variables.clone();
        let mut steps = self.samples(8);
        self.surroundings.depth = 4;
        steps.extend(self.steps(3));
        for procedure in self.procedures.clone() {
            steps.push(Step::Now(self.call_and_show(procedure)));
        }
        for variable in [&globals[2..], &self.variables[globals.len()..]].concat() {
            steps.extend(
                self.show(variable.path().read(), &variable.ty)
                    .map(Step::Now),
            );
        }
        steps.extend(self.static_slice().map(Step::Now));
        steps.extend(self.samples(1));
        sequence(steps)
    }

    /// Prints single operations. Much of the other code never runs, or gives a result that is lost.
    fn samples(&mut self, count: usize) -> Vec<Step> {
        let sample = |this: &mut Self| {
            let ty = match this.random.usize(..6) {
                0 => Type::Float(this.pick(&[32, 64])),
                1 => Type::Bool,
                _ => Type::Integer(this.pick(&INTEGERS)),
            };
            let operation = this.operation(&ty)?;
            this.show(operation, &ty)
        };
        self.surroundings.depth = 1;
        (0..count)
            .map(|_| Step::Now(self.site(sample, |_| sequence(Vec::new()))))
            .collect()
    }

    /// Prints an array of constants, as a slice that outlives any procedure.
    fn static_slice(&mut self) -> Option<Code> {
        let (element, length) = (self.palette_type(), self.random.usize(1..=3));
        let (texts, values): (Vec<_>, Vec<_>) =
            (0..length).map(|_| self.constant(&element)).unzip();
        let (name, array, first) = (
            self.name("k"),
            texts.join(", "),
            self.random.usize(..length),
        );
        let (declaration, part) = match self.random.usize(..4) {
            0 => (
                format!("fn {name}() -> []{element} {{ [{array}] }}"),
                format!("{name}()[{first}..]"),
            ),
            1 => (
                format!("const {name}: []{element} = [{array}]"),
                format!("{name}[{first}..]"),
            ),
            2 => (
                format!("const {name}: [{length}]{element} = [{array}]"),
                format!("{name}[{first}..]"),
            ),
            _ => (
                format!(
                    "const {name}a: [{length}]{element} = [{array}]\nvar {name} = {name}a[{first}..]"
                ),
                name,
            ),
        };
        self.declarations.push(declaration);
        let slice = Value::Slice(Place::holding(Value::Parts(values)), first..length);
        self.show(Code::constant(part, slice), &Type::Slice(element.into()))
    }

    fn choose_types(&mut self) {
        let first = Type::Integer(self.pick(&INTEGERS));
        self.palette.push(first);
        for index in 0..6 {
            let ty = if index < 3 {
                self.scalar_type()
            } else {
                self.aggregate_type()
            };
            if !self.palette.contains(&ty) {
                self.palette.push(ty);
            }
        }
    }

    fn scalar_type(&mut self) -> Type {
        match self.random.usize(..9) {
            0 => Type::Bool,
            1 => Type::Str,
            2 => Type::Float(32),
            3 => Type::Float(64),
            4 => self.enumeration(0),
            _ => Type::Integer(self.pick(&INTEGERS)),
        }
    }

    fn aggregate_type(&mut self) -> Type {
        let (a, b) = (self.palette_type(), self.palette_type());
        let instance = |generic: &str, members| {
            Type::Named(Rc::new(Named {
                name: format!("{generic}[{a}, {b}]"),
                members,
            }))
        };
        match self.random.usize(..10) {
            0 | 1 => a.optional(),
            2 | 3 => Type::Array(a.into(), self.random.usize(1..=3)),
            4 => instance(
                "Pair",
                Members::Fields(vec![(a.clone(), a.default()), (b.clone(), b.default())]),
            ),
            5 => instance(
                "Either",
                Members::Variants(vec![
                    vec![a.clone()],
                    Vec::new(),
                    vec![b.clone(), a.clone()],
                ]),
            ),
            6 => self.enumeration(2),
            _ => self.structure(),
        }
    }

    fn structure(&mut self) -> Type {
        let name = self.name("S");
        let (mut fields, mut lines) = (Vec::new(), Vec::new());
        for index in 0..self.random.usize(1..=3) {
            let ty = self.palette_type();
            let declared = self.one_in(3).then(|| self.constant(&ty));
            lines.push(format!(
                "f{index}: {ty}{}",
                declared
                    .as_ref()
                    .map_or(String::new(), |(text, _)| format!(" = {text}"))
            ));
            fields.push((
                ty.clone(),
                declared.map(|(_, value)| value).or(ty.default()),
            ));
        }
        self.declarations
            .push(format!("struct {name} {{ {} }}", lines.join(", ")));
        Type::Named(Rc::new(Named {
            name,
            members: Members::Fields(fields),
        }))
    }

    fn enumeration(&mut self, longest_payload: usize) -> Type {
        let name = self.name("E");
        let (mut variants, mut lines) = (Vec::new(), Vec::new());
        for tag in 0..self.random.usize(1..=4) {
            let payload: Vec<Type> = (0..self.random.usize(..=longest_payload))
                .map(|_| self.palette_type())
                .collect();
            lines.push(if payload.is_empty() {
                format!("V{tag}")
            } else {
                format!("V{tag}({})", joined(&payload, ", "))
            });
            variants.push(payload);
        }
        self.declarations
            .push(format!("enum {name} {{ {} }}", lines.join(", ")));
        Type::Named(Rc::new(Named {
            name,
            members: Members::Variants(variants),
        }))
    }

    fn global(&mut self, ty: &Type, storage: Storage) {
        let default = ty
            .default()
            .filter(|_| storage == Storage::Mutable && self.one_in(4));
        let (initializer, value) =
            default
                .map(|value| (String::new(), value))
                .unwrap_or_else(|| {
                    let (text, value) = self.constant(ty);
                    (format!(" = {text}"), value)
                });
        let variable = self.declare(ty, storage);
        variable.place.write(value);
        let keyword = if storage == Storage::Constant {
            "const"
        } else {
            "var"
        };
        self.declarations
            .push(format!("{keyword} {}: {ty}{initializer}", variable.name));
    }

    /// What would trap is an error in a constant, so this tries until nothing does.
    fn constant(&mut self, ty: &Type) -> (String, Value) {
        self.scoped(|this| {
            (this.surroundings.constant, this.surroundings.depth) = (true, 2);
            loop {
                let code = this.expression(ty, Typing::Expected);
                if let Ok(value) = code.run(&mut String::new()) {
                    return (code.text, value);
                }
            }
        })
    }
}

fn indented(text: &str) -> String {
    let mut depth = 0;
    let lines = text.lines().map(|line| {
        let indent = "    ".repeat(depth - usize::from(line.starts_with('}')));
        depth = depth + line.matches('{').count() - line.matches('}').count();
        format!("{indent}{line}\n")
    });
    lines.collect()
}
