//! Blocks, `if`, `match` and `try`, as values and as statements, and the jumps out of them.

use super::expressions::Typing;
use super::machine::{Code, Exit, Value};
use super::numbers::short_circuit;
use super::statements::{Step, sequence};
use super::types::Type;
use super::{Generator, Storage, Variable, joined};

pub enum Goal {
    Statement,
    Value(Type, Typing),
}

/// The first branch never jumps, so that the whole never diverges. It also gives the others a type.
#[derive(Clone, Copy, PartialEq)]
enum Order {
    First,
    Later,
}

pub struct Handler {
    exception: Variable,
    body: Code,
}

impl Handler {
    pub(super) fn new(generator: &mut Generator, ty: &Type, goal: &Goal) -> Self {
        generator.scoped(|this| {
            // Most handlers never run, so they get less room.
            this.surroundings.depth = this.surroundings.depth.min(1);
            let exception = this.declare(ty, Storage::Immutable);
            let shown = this.show(exception.path().read(), ty);
            let body = this.branch(
                goal,
                Order::Later,
                shown.into_iter().map(Step::Now).collect(),
            );
            Self { exception, body }
        })
    }
}

impl Generator<'_> {
    pub(super) fn branching(&mut self, goal: &Goal) -> Option<Code> {
        match self.random.usize(..8) {
            0 => Some(self.branch(goal, Order::First, Vec::new())),
            1..=3 => Some(self.conditional(goal)),
            4 | 5 => self.matching(goal),
            _ => Some(self.attempt(goal)),
        }
    }

    pub(super) fn body(&mut self) -> Code {
        self.branch(&Goal::Statement, Order::First, Vec::new())
    }

    fn branch(&mut self, goal: &Goal, order: Order, mut steps: Vec<Step>) -> Code {
        self.scoped(|this| {
            let count = if matches!(goal, Goal::Statement) {
                2
            } else {
                usize::from(this.one_in(2))
            };
            steps.extend(this.steps(count));
            let jump = (order == Order::Later && this.one_in(4))
                .then(|| this.jump())
                .flatten();
            let value = jump.or_else(|| match goal {
                Goal::Statement => None,
                Goal::Value(ty, typing) => Some(this.expression(
                    ty,
                    if order == Order::First {
                        *typing
                    } else {
                        Typing::Expected
                    },
                )),
            });
            steps.extend(value.map(Step::Now));
            sequence(steps)
        })
    }

    fn conditional(&mut self, goal: &Goal) -> Code {
        let mut branches = Vec::new();
        for order in [Order::First, Order::Later]
            .into_iter()
            .take(self.pick(&[1, 1, 2]))
        {
            branches.push(self.scoped(|this| (this.test(), this.branch(goal, order, Vec::new()))));
        }
        let otherwise = (matches!(goal, Goal::Value(..)) || self.one_in(2))
            .then(|| self.branch(goal, Order::Later, Vec::new()));
        let written = branches
            .iter()
            .map(|(test, body)| format!("if {test} {body}"));
        Code::new(
            joined(
                written.chain(otherwise.iter().map(Code::to_string)),
                " else ",
            ),
            move |out| {
                for (test, body) in &branches {
                    if test.run(out)?.is_true() {
                        return body.run(out);
                    }
                }
                otherwise
                    .as_ref()
                    .map_or(Ok(Value::Nothing), |body| body.run(out))
            },
        )
    }

    /// The test of an `if` or `while`, which may declare variables.
    pub(super) fn test(&mut self) -> Code {
        match self.one_in(3).then(|| self.is_test(true)).flatten() {
            Some(test) if self.one_in(2) => short_circuit(test, "and", self.expected(&Type::Bool)),
            Some(test) => test,
            None => self.expected(&Type::Bool),
        }
    }

    fn matching(&mut self, goal: &Goal) -> Option<Code> {
        let (subject, ty) = self.subject()?;
        // Those with a guard come first, since they may overlap only later ones.
        let guarded = (0..self.pick(&[0, 0, 1, 2]))
            .filter_map(|_| Some((self.partial_pattern(&ty, true)?, true)));
        let mut patterns: Vec<_> = guarded.collect();
        patterns.extend(
            self.patterns(&ty, true)
                .into_iter()
                .map(|pattern| (pattern, false)),
        );
        let mut arms = Vec::new();
        for (pattern, has_guard) in patterns {
            let order = if arms.is_empty() {
                Order::First
            } else {
                Order::Later
            };
            let (guard, body) = self.scoped(|this| {
                this.variables.extend(pattern.bindings());
                (
                    has_guard.then(|| this.test()),
                    this.branch(goal, order, Vec::new()),
                )
            });
            arms.push((pattern, guard, body));
        }
        let written = arms.iter().map(|(pattern, guard, body)| {
            let guard = joined(guard.iter().map(|guard| format!(" if {guard}")), "");
            format!("{}{guard} => {body}", pattern.text)
        });
        Some(Code::new(
            format!("match {subject} {{ {} }}", joined(written, ", ")),
            move |out| {
                let subject = subject.run(out)?;
                for (pattern, guard, body) in &arms {
                    if pattern.take(&subject)
                        && guard
                            .as_ref()
                            .map_or(Ok(Value::truth(true)), |guard| guard.run(out))?
                            .is_true()
                    {
                        return body.run(out);
                    }
                }
                unreachable!("the arms cover every value")
            },
        ))
    }

    fn attempt(&mut self, goal: &Goal) -> Code {
        let mut caught = self.exceptions.clone();
        self.random.shuffle(&mut caught);
        caught.truncate(self.random.usize(1..=2));
        let handlers = caught
            .iter()
            .map(|ty| Handler::new(self, ty, goal))
            .collect();
        let body = self.scoped(|this| {
            this.surroundings.may_raise.extend(caught);
            let mut steps = this.steps(1);
            steps.extend(this.conditional_jump().map(Step::Now));
            this.branch(goal, Order::First, steps)
        });
        guarded(body, handlers)
    }

    pub(super) fn conditional_jump(&mut self) -> Option<Code> {
        let (test, jump) = (self.expected(&Type::Bool), self.jump()?);
        Some(Code::new(format!("if {test} {{ {jump} }}"), move |out| {
            if test.run(out)?.is_true() {
                jump.run(out)
            } else {
                Ok(Value::Nothing)
            }
        }))
    }

    pub(super) fn jump(&mut self) -> Option<Code> {
        let first = self.random.usize(..3);
        (first..first + 3).find_map(|kind| match kind % 3 {
            0 => self.loop_jump(),
            1 => self.raising(),
            _ => self.returning(),
        })
    }

    fn loop_jump(&mut self) -> Option<Code> {
        let (label, is_loop) = self.pick_any(self.surroundings.labels.clone())?;
        let is_innermost = self
            .surroundings
            .labels
            .iter()
            .rfind(|label| label.1)
            .is_some_and(|innermost| innermost.0 == label);
        let (keyword, exit): (_, fn(String) -> Exit) = if is_loop && self.one_in(2) {
            ("continue", Exit::Continue)
        } else {
            ("break", Exit::Break)
        };
        let text = if is_innermost {
            keyword.to_owned()
        } else {
            format!("{keyword} {label}")
        };
        Some(Code::new(text, move |_| Err(exit(label.clone()))))
    }

    fn raising(&mut self) -> Option<Code> {
        let ty = self.pick_any(self.surroundings.may_raise.clone())?;
        let value = self.own(&ty);
        let text = format!("raise {value}");
        Some(value.map(text, move |value| Err(Exit::Raise(ty.clone(), value))))
    }

    fn returning(&mut self) -> Option<Code> {
        let result = self
            .surroundings
            .may_return
            .then(|| self.surroundings.result.clone())?;
        let value = result.map_or(Code::constant(String::new(), Value::Nothing), |ty| {
            self.expected(&ty).between(" ", "")
        });
        let text = format!("return{value}");
        Some(value.map(text, |value| Err(Exit::Return(value))))
    }
}

pub fn guarded(body: Code, handlers: Vec<Handler>) -> Code {
    let clauses = handlers.iter().map(|Handler { exception, body }| {
        format!("catch {}: {} {body}", exception.name, exception.ty)
    });
    Code::new(
        format!("try {body} {}", joined(clauses, " ")),
        move |out| match body.run(out) {
            Err(Exit::Raise(ty, value)) => {
                let Some(handler) = handlers.iter().find(|handler| handler.exception.ty == ty)
                else {
                    return Err(Exit::Raise(ty, value));
                };
                handler.exception.place.write(value);
                handler.body.run(out)
            }
            outcome => outcome,
        },
    )
}
