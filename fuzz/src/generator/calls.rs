//! Procedures, and calls to them.

use std::rc::Rc;

use super::branches::{Goal, Handler, guarded};
use super::expressions::Typing;
use super::machine::{Code, Exit, run_all};
use super::statements::{Step, sequence};
use super::types::Type;
use super::{Generator, Storage, Variable, joined};

#[derive(Clone)]
pub struct Procedure {
    name: String,
    /// The type of which it is a method.
    owner: Option<Type>,
    /// If it is generic, the first is a `T`.
    parameters: Vec<Variable>,
    result: Option<Type>,
    raises: Option<Type>,
    body: Code,
}

impl Procedure {
    fn is_generic(&self) -> bool {
        self.parameters
            .first()
            .is_some_and(|first| first.ty == Type::Parameter)
    }

    /// Whether `become` can pass its parameters.
    fn suits_tail_calls(&self) -> bool {
        self.owner.is_none()
            && self.parameters.iter().all(|Variable { ty, .. }| {
                let is_scalar = matches!(ty, Type::Bool | Type::Integer(_) | Type::Float(_));
                is_scalar || ty.is_plain_enum() || ty.is_borrowed() || *ty == Type::Str
            })
    }

    /// Takes this one's name, and hands over to it with `become`.
    fn forwarder(&mut self) -> Self {
        let name = self.name.clone();
        self.name += "_tail";
        let arguments = joined(
            self.parameters.iter().map(|parameter| &parameter.name),
            ", ",
        );
        let mut body = self.body.clone();
        body.text = format!("{{ become {}({arguments}) }}", self.name);
        Self {
            name,
            body,
            ..self.clone()
        }
    }

    fn declaration(&self) -> String {
        let mut parameters: Vec<String> = self
            .parameters
            .iter()
            .map(|parameter| format!("{}: {}", parameter.name, parameter.ty))
            .collect();
        if self.owner.is_some() {
            parameters[0] = if self.parameters[0].ty.is_borrowed() {
                "*self"
            } else {
                "self"
            }
            .into();
        }
        let generics = if self.is_generic() { "[T]" } else { "" };
        let result = joined(self.result.iter().map(|ty| format!(" -> {ty}")), "");
        let raises = joined(self.raises.iter().map(|ty| format!(" raises {ty}")), "");
        format!(
            "fn {}{generics}({}){result}{raises} {}",
            self.full_name(),
            parameters.join(", "),
            self.body
        )
    }

    fn full_name(&self) -> String {
        self.owner
            .as_ref()
            .map_or(self.name.clone(), |owner| format!("{owner}.{}", self.name))
    }
}

impl Generator<'_> {
    pub(super) fn procedure(&mut self) {
        let mut procedure = self.scoped(|this| {
            this.surroundings.generic = this.one_in(4);
            let (owner, mut parameters) = this.first_parameter();
            for _ in 0..this.random.usize(..=3) {
                let ty = this.any_type();
                parameters.push(this.declare(&ty, Storage::Immutable));
            }
            let result = (!this.one_in(5)).then(|| this.owned_type());
            let raises = this
                .pick_any(this.exceptions.clone())
                .filter(|_| this.one_in(2));
            this.surroundings.result = result.clone();
            this.surroundings.may_raise.extend(raises.clone());
            (this.surroundings.may_return, this.surroundings.depth) = (true, 4);
            let mut steps = this.steps(3);
            this.surroundings.depth = 3;
            steps.extend(result.as_ref().map(|ty| Step::Now(this.expected(ty))));
            Procedure {
                name: this.name("p"),
                owner,
                parameters,
                result,
                raises,
                body: sequence(steps),
            }
        });
        if procedure.suits_tail_calls() && self.one_in(2) {
            let forwarder = procedure.forwarder();
            self.declarations.push(procedure.declaration());
            procedure = forwarder;
        }
        let modifier = if self.one_in(5) { "inline " } else { "" };
        self.declarations
            .push(format!("{modifier}{}", procedure.declaration()));
        self.procedures.push(Rc::new(procedure));
    }

    /// The `T` of a generic procedure, a receiver with its type, or neither.
    fn first_parameter(&mut self) -> (Option<Type>, Vec<Variable>) {
        if self.surroundings.generic {
            return (
                None,
                vec![self.declare(&Type::Parameter, Storage::Immutable)],
            );
        }
        let declared_here =
            |ty: &Type| matches!(ty, Type::Named(named) if !named.name.contains('['));
        let Some(owner) = self
            .palette_type_where(declared_here)
            .filter(|_| self.one_in(2))
        else {
            return (None, Vec::new());
        };
        let ty = if self.one_in(2) {
            Type::Pointer(owner.clone().into())
        } else {
            owner.clone()
        };
        let receiver = Variable {
            name: "self".into(),
            ..self.variable(&ty, Storage::Immutable)
        };
        self.variables.push(receiver.clone());
        (Some(owner), vec![receiver])
    }

    fn callable(&self) -> Vec<Rc<Procedure>> {
        let handled = |procedure: &&Rc<Procedure>| {
            procedure
                .raises
                .as_ref()
                .is_none_or(|ty| self.surroundings.may_raise.contains(ty))
        };
        self.procedures.iter().filter(handled).cloned().collect()
    }

    pub(super) fn call_giving(&mut self, ty: &Type) -> Option<Code> {
        let argument = if self.one_in(2) {
            ty.clone()
        } else {
            self.palette_type()
        };
        let mut candidates = self.callable();
        candidates.retain(|procedure| {
            procedure
                .result
                .as_ref()
                .is_some_and(|result| result.substitute(&argument) == *ty)
        });
        let procedure = self.pick_any(candidates)?;
        Some(self.call(procedure, &argument))
    }

    pub(super) fn call_statement(&mut self) -> Option<Code> {
        let (procedure, argument) = (self.pick_any(self.callable())?, self.owned_type());
        Some(self.call(procedure, &argument))
    }

    /// Prints the result of a call, or its exception.
    pub(super) fn call_and_show(&mut self, procedure: Rc<Procedure>) -> Code {
        self.scoped(|this| {
            this.surroundings.depth = 2;
            let handler = procedure
                .raises
                .as_ref()
                .map(|ty| Handler::new(this, ty, &Goal::Statement));
            let argument = this.palette_type();
            let result = procedure
                .result
                .as_ref()
                .map(|result| result.substitute(&argument));
            let call = this.call(procedure, &argument);
            let shown = result
                .and_then(|ty| this.show(call.clone(), &ty))
                .unwrap_or(call);
            match handler {
                Some(handler) => guarded(shown.between("{ ", " }"), vec![handler]),
                None => shown,
            }
        })
    }

    /// `argument` is what `T` stands for, if the procedure is generic.
    fn call(&mut self, procedure: Rc<Procedure>, argument: &Type) -> Code {
        let plain = self.random.usize(..3) > 0;
        let types = procedure
            .parameters
            .iter()
            .map(|parameter| parameter.ty.substitute(argument));
        let typing = |index| {
            if index == 0 && plain {
                Typing::Own
            } else {
                Typing::Expected
            }
        };
        let arguments: Vec<Code> = types
            .enumerate()
            .map(|(index, ty)| self.expression(&ty, typing(index)))
            .collect();
        let (name, list) = (procedure.full_name(), joined(&arguments, ", "));
        let text = match (plain, procedure.is_generic(), &procedure.owner) {
            (true, _, Some(_)) => format!(
                "{}.{}({})",
                receiver(&arguments[0].text),
                procedure.name,
                joined(&arguments[1..], ", ")
            ),
            (true, ..) => format!("{name}({list})"),
            (false, true, _) => format!("{name}[{argument}]({list})"),
            (false, ..) => format!("same({name})({list})"),
        };
        Code::new(text, move |out| {
            for (parameter, value) in procedure.parameters.iter().zip(run_all(&arguments, out)?) {
                parameter.place.write(value);
            }
            match procedure.body.run(out) {
                Err(Exit::Return(value)) => Ok(value),
                outcome => outcome,
            }
        })
    }
}

/// A method takes the address of its receiver by itself.
fn receiver(text: &str) -> &str {
    let place = text
        .strip_prefix("(&")
        .and_then(|rest| rest.strip_suffix(')'));
    place.filter(|place| !place.contains('(')).unwrap_or(text)
}
