//! Sequences of statements, with locals, assignments and `defer`.

use super::branches::Goal;
use super::machine::{Code, Exit, Value, trap};
use super::numbers::arithmetic;
use super::types::Type;
use super::{Generator, Storage, joined};

pub enum Step {
    Now(Code),
    Deferred(Code),
}

/// A block, whose value is its last step's.
pub fn sequence(steps: Vec<Step>) -> Code {
    let lines = steps.iter().map(|step| match step {
        Step::Now(code) => code.to_string(),
        Step::Deferred(code) => format!("defer {code}"),
    });
    let lines = joined(lines, "\n");
    let gap = if lines.contains('\n') { '\n' } else { ' ' };
    Code::new(format!("{{{gap}{lines}{gap}}}"), move |out| {
        let (mut outcome, mut deferred) = (Ok(Value::Nothing), Vec::new());
        for step in &steps {
            match step {
                Step::Now(code) => outcome = code.run(out),
                Step::Deferred(code) => deferred.push(code),
            }
            match outcome {
                Ok(_) => {}
                Err(Exit::Trap { .. }) => return outcome,
                Err(_) => break,
            }
        }
        deferred
            .iter()
            .rev()
            .try_for_each(|code| code.run(out).map(drop))?;
        outcome
    })
}

impl Generator<'_> {
    /// At most `count` statements, before each of which may stand a local or a `defer`.
    pub(super) fn steps(&mut self, count: usize) -> Vec<Step> {
        let mut steps = Vec::new();
        for _ in 0..self.random.usize(count.min(1)..=count) {
            match self.random.usize(..8) {
                0 | 1 => steps.push(Step::Now(self.local())),
                2 => steps.push(Step::Deferred(self.deferred())),
                _ => {}
            }
            steps.push(Step::Now(self.statement()));
        }
        steps
    }

    fn statement(&mut self) -> Code {
        let produce = |this: &mut Self| match this.random.usize(..24) {
            0..=3 => this.assignment(),
            4..=9 => this.show_expression(),
            10 => this.interpolation(),
            11 | 12 => this.call_statement(),
            13 => this.swap_or_copy(),
            14 | 15 => this.conditional_jump(),
            16..=19 => this.branching(&Goal::Statement),
            _ => this.looping(),
        };
        self.site(produce, Self::simple_statement)
    }

    /// Prints or assigns a variable, which cannot trap.
    fn simple_statement(&mut self) -> Code {
        let recent = self.variables[self.variables.len().saturating_sub(6)..].to_vec();
        let variable = self.pick(&recent);
        if variable.storage == Storage::Mutable && self.one_in(2) {
            return self.overwrite(variable);
        }
        self.show(variable.path().read(), &variable.ty)
            .unwrap_or_else(|| sequence(Vec::new()))
    }

    fn deferred(&mut self) -> Code {
        self.scoped(|this| {
            this.surroundings.labels.clear();
            this.surroundings.may_raise.clear();
            this.surroundings.may_return = false;
            this.surroundings.depth = this.surroundings.depth.saturating_sub(1);
            this.body()
        })
    }

    fn local(&mut self) -> Code {
        let (keyword, storage, ty) = if self.one_in(2) {
            ("var", Storage::Mutable, self.owned_type())
        } else {
            ("let", Storage::Immutable, self.any_type())
        };
        let value = match ty.default() {
            Some(default) if storage == Storage::Mutable && self.one_in(4) => {
                Code::constant(format!(": {ty}"), default)
            }
            _ if self.one_in(2) => self.expected(&ty).between(&format!(": {ty} = "), ""),
            _ => self.own(&ty).between(" = ", ""),
        };
        let variable = self.declare(&ty, storage);
        Code::statement(format!("{keyword} {}{value}", variable.name), move |out| {
            value.run(out).map(|value| variable.place.write(value))
        })
    }

    /// The value comes first, then the place.
    fn assignment(&mut self) -> Option<Code> {
        let ty = self.owned_type();
        let path = self.path_to(&ty, true)?;
        let compound = matches!(ty, Type::Integer(_) | Type::Float(_)) && self.one_in(2);
        let (operator, value) = if compound {
            self.operator_and_operand(&ty)
        } else {
            ("", self.expected(&ty))
        };
        Some(Code::statement(
            format!("{} {operator}= {value}", path.text),
            move |out| {
                let (value, place) = (value.run(out)?, (path.locate)(out)?);
                place.write(if compound {
                    arithmetic(operator, &ty, place.read(), value)?
                } else {
                    value
                });
                Ok(())
            },
        ))
    }

    fn swap_or_copy(&mut self) -> Option<Code> {
        if self.one_in(2) {
            let ty = self.owned_type();
            let (a, b) = (
                self.path_to(&ty, true)?.address(),
                self.path_to(&ty, true)?.address(),
            );
            return Some(Code::statement(format!("swap({a}, {b})"), move |out| {
                let (a, b) = (a.run(out)?.target(), b.run(out)?.target());
                let first = a.read();
                a.write(b.read());
                b.write(first);
                Ok(())
            }));
        }
        let ty = self.slice_type();
        let (to, from) = (self.own(&ty), self.own(&ty));
        Some(Code::statement(format!("copy({to}, {from})"), move |out| {
            let (to, from) = (to.run(out)?.elements(), from.run(out)?.elements());
            if to.len() < from.len() {
                return trap("index out of range");
            }
            let values: Vec<Value> = from.iter().map(|place| place.read()).collect();
            to.iter()
                .zip(values)
                .for_each(|(place, value)| place.write(value));
            Ok(())
        }))
    }
}
