//! Statements and control flow. Deferred code is written out again on each way out of its block.

use super::calls::EXCEPTION;
use super::function::{Exit, Function, compute, put};
use super::register;
use crate::syntax::ast::Operator;
use crate::tree::{Expr, Handler, Kind, Local, Target};
use crate::types::Type;

impl Function<'_, '_> {
    pub fn control(&mut self, expr: &'static Expr, destination: Option<&str>) {
        match &expr.kind {
            Kind::Block(statements) => self.block(statements, destination),
            Kind::If(branches, otherwise) => {
                self.conditional(branches, otherwise.as_deref(), destination)
            }
            Kind::Match(subject, arms) => self.matching(subject, arms, destination),
            Kind::Try(body, handlers) => self.attempt(body, handlers, destination),
            Kind::Return(value) => self.returning(value.as_deref()),
            Kind::Become(call) => self.tail_call(call),
            Kind::Raise(value, handler) => {
                let exception = self.value(value);
                self.store(&exception, value.ty, &self.exception_address(*handler));
                let (file, line) = expr.at.trap_place();
                let place = self.unit.c_string(format!("{file}:{line}").as_bytes());
                let jump = self.unwind(*handler, &place);
                self.terminate(&jump);
            }
            Kind::Break(target) | Kind::Continue(target) => {
                let Exit {
                    label,
                    detail,
                    depth,
                } = self.exits[target].clone();
                self.run_deferred(depth);
                self.terminate(&format!(
                    "br label {}",
                    if matches!(expr.kind, Kind::Break(_)) {
                        label
                    } else {
                        detail
                    }
                ));
            }
            Kind::Trap(reason) => {
                self.call_trap(*reason, expr.at);
                self.terminate("unreachable");
            }
            Kind::Declare(local, value) => {
                let slot = match value {
                    Some(value) => self.in_new_slot(value),
                    None => self.slot(local.ty),
                };
                self.locals.insert(local.id, slot);
            }
            Kind::Assign {
                place,
                operator,
                value,
            } => self.assign(place, *operator, value, expr.at),
            Kind::Copy { to, from } => self.copy(to, from, expr.at),
            Kind::Defer(deferred) => self.deferred.push(deferred),
            Kind::Labelled(target, body) => {
                let end = self.open_exit(*target, "");
                self.evaluate(body, None);
                self.jump_then(&end, &end);
            }
            Kind::While { target, test, body } => self.repeat(*target, test.as_deref(), body),
            Kind::For {
                target,
                variable,
                first,
                end,
                inclusive,
                body,
            } => self.count(*target, *variable, first, end, *inclusive, body),
            _ => unreachable!("the expression is not control flow"),
        }
    }

    fn block(&mut self, statements: &'static [Expr], destination: Option<&str>) {
        let depth = self.deferred.len();
        for (index, statement) in statements.iter().enumerate() {
            self.evaluate(
                statement,
                destination.filter(|_| index + 1 == statements.len()),
            );
        }
        self.run_deferred(depth);
        self.deferred.truncate(depth);
    }

    /// Runs, latest first, all but the first `depth` pieces of deferred code.
    pub fn run_deferred(&mut self, depth: usize) {
        for index in (depth..self.deferred.len()).rev() {
            self.evaluate(self.deferred[index], None);
        }
    }

    fn open_exit(&mut self, target: Target, detail: &str) -> String {
        let label = self.fresh_name();
        self.exits.insert(
            target,
            Exit {
                label: label.clone(),
                detail: detail.to_owned(),
                depth: self.deferred.len(),
            },
        );
        label
    }

    fn conditional(
        &mut self,
        branches: &'static [(Expr, Expr)],
        otherwise: Option<&'static Expr>,
        destination: Option<&str>,
    ) {
        let end = self.fresh_name();
        for (test, body) in branches {
            let next = self.fresh_name();
            self.unless(test, &next);
            self.evaluate(body, destination);
            self.jump_then(&end, &next);
        }
        if let Some(otherwise) = otherwise {
            self.evaluate(otherwise, destination);
        }
        self.jump_then(&end, &end);
    }

    /// Goes on if the test holds, and else to `otherwise`.
    fn unless(&mut self, test: &'static Expr, otherwise: &str) {
        let next = self.fresh_name();
        self.branch(test, &next, otherwise);
        self.start_block(&next);
    }

    /// Ends the current block.
    fn branch(&mut self, test: &'static Expr, yes: &str, no: &str) {
        let truth = match &test.kind {
            Kind::Not(operand) => return self.branch(operand, no, yes),
            Kind::Is(subject, pattern) => return self.branch_on_pattern(subject, pattern, yes, no),
            Kind::Binary(Operator::And, left, right) => {
                self.unless(left, no);
                return self.branch(right, yes, no);
            }
            Kind::Binary(Operator::Or, left, right) => {
                let next = self.fresh_name();
                self.branch(left, yes, &next);
                self.start_block(&next);
                return self.branch(right, yes, no);
            }
            Kind::Binary(operator, left, right) => {
                let (first, second) = (self.value(left), self.value(right));
                self.compare(*operator, &first, &second, left.ty)
            }
            _ => {
                let value = self.value(test);
                compute!(self, "icmp ne i8 {value}, 0")
            }
        };
        put!(self, "br i1 {truth}, label {yes}, label {no}");
    }

    pub fn truth_value(&mut self, test: &'static Expr) -> String {
        let (slot, end) = (self.spill("0", Type::Bool), self.fresh_name());
        self.unless(test, &end);
        self.store("1", Type::Bool, &slot);
        self.jump_then(&end, &end);
        self.load(&slot, Type::Bool)
    }

    fn repeat(&mut self, target: Target, test: Option<&'static Expr>, body: &'static Expr) {
        let start = self.fresh_name();
        let end = self.open_exit(target, &start);
        self.jump_then(&start, &start);
        if let Some(test) = test {
            self.unless(test, &end);
        }
        self.evaluate(body, None);
        self.jump_then(&start, &end);
    }

    fn count(
        &mut self,
        target: Target,
        variable: Local,
        first: &'static Expr,
        bound: &'static Expr,
        inclusive: bool,
        body: &'static Expr,
    ) {
        let (ty, counter, bound) = (variable.ty, self.in_new_slot(first), self.value(bound));
        self.locals.insert(variable.id, counter.clone());
        let (start, step) = (self.fresh_name(), self.fresh_name());
        let end = self.open_exit(target, &step);
        self.jump_then(&start, &start);
        let current = self.load(&counter, ty);
        let done = self.compare(
            if inclusive {
                Operator::Greater
            } else {
                Operator::GreaterOrEqual
            },
            &current,
            &bound,
            ty,
        );
        self.jump_if(&done, &end);
        self.evaluate(body, None);
        self.jump_then(&step, &step);
        if inclusive {
            // The bound may be the largest value, which has no successor.
            let last = self.compare(Operator::Equal, &current, &bound, ty);
            self.jump_if(&last, &end);
        }
        let next = compute!(self, "add {} {current}, 1", register(ty));
        self.store(&next, ty, &counter);
        self.jump_then(&start, &end);
    }

    fn attempt(
        &mut self,
        body: &'static Expr,
        handlers: &'static [Handler],
        destination: Option<&str>,
    ) {
        for handler in handlers {
            let slot = self.slot(handler.exception.ty);
            self.open_exit(handler.target, &slot);
            self.locals.insert(handler.exception.id, slot);
        }
        let end = self.fresh_name();
        self.evaluate(body, destination);
        for handler in handlers {
            self.jump_then(&end, &self.exits[&handler.target].label.clone());
            self.evaluate(&handler.body, destination);
        }
        self.jump_then(&end, &end);
    }

    pub fn exception_address(&self, handler: Option<Target>) -> String {
        handler
            .map_or(EXCEPTION, |target| &self.exits[&target].detail)
            .to_owned()
    }

    /// Runs the deferred code on an exception's way, and gives the instruction that sends it on.
    pub fn unwind(&mut self, handler: Option<Target>, place: &str) -> String {
        let exit = handler.map(|target| self.exits[&target].clone());
        self.run_deferred(exit.as_ref().map_or(0, |exit| exit.depth));
        exit.map_or(format!("ret ptr {place}"), |exit| {
            format!("br label {}", exit.label)
        })
    }
}
