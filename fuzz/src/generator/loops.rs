//! Loops and labelled blocks. None goes round more than a few times.

use super::machine::{Code, Exit, Flow, Value};
use super::types::{INT, Type};
use super::{Generator, Storage};

/// The block of a loop, with the loop's label.
struct Body {
    label: String,
    code: Code,
}

impl Body {
    /// Runs once, and says whether the loop goes on.
    fn round(&self, out: &mut String) -> Flow<bool> {
        match self.code.run(out) {
            Err(Exit::Break(label)) if label == self.label => Ok(false),
            Err(Exit::Continue(label)) if label == self.label => Ok(true),
            outcome => outcome.map(|_| true),
        }
    }
}

impl Generator<'_> {
    pub(super) fn looping(&mut self) -> Option<Code> {
        self.scoped(|this| match this.random.usize(..9) {
            0 => Some(this.labelled_block()),
            1 | 2 => Some(this.counted()),
            3 | 4 => Some(this.over_range()),
            5 => Some(this.state_machine()),
            _ => this.over_elements(),
        })
    }

    fn loop_body(&mut self, is_loop: bool) -> Body {
        let label = self.name("l");
        self.surroundings.labels.push((label.clone(), is_loop));
        Body {
            label,
            code: self.body(),
        }
    }

    fn labelled_block(&mut self) -> Code {
        let body = self.loop_body(false);
        Code::statement(format!("{}: {}", body.label, body.code), move |out| {
            body.round(out).map(drop)
        })
    }

    /// A `while` or a `loop`, with a counter that nothing else sees.
    fn counted(&mut self) -> Code {
        let (counter, limit) = (self.name("c"), self.random.usize(1..=3));
        let test = self.one_in(2).then(|| self.test());
        let body = self.loop_body(true);
        let head = match &test {
            Some(test) => format!("while {counter} < {limit} and {test} {{"),
            None => format!("loop {{\nif {counter} == {limit} {{ break }}"),
        };
        let text = format!(
            "{{\nvar {counter} = 0\n{}: {head}\n{counter} += 1\n{}\n}}\n}}",
            body.label, body.code
        );
        Code::statement(text, move |out| {
            for _ in 0..limit {
                let holds = test
                    .as_ref()
                    .map_or(Ok(true), |test| test.run(out).map(|value| value.is_true()))?;
                if !holds || !body.round(out)? {
                    break;
                }
            }
            Ok(())
        })
    }

    /// The end is up to 3 past a random start, or at the edge of the type.
    fn over_range(&mut self) -> Code {
        let integer = self.integer_type();
        let ty = Type::Integer(integer);
        let first = if self.one_in(4) {
            integer.highest() - 1
        } else {
            self.interesting_integer(integer)
        };
        let (distance, inclusive) = (self.own(&ty), self.one_in(2));
        let room = (integer.highest() - first).min(3);
        let mask = if room == 2 { 1 } else { room };
        let counter = self.declare(&ty, Storage::Immutable);
        let body = self.loop_body(true);
        let dots = if inclusive { "..=" } else { ".." };
        let text = format!(
            "{}: for {} in {first}{dots}({distance} & {mask}) + {first} {}",
            body.label, counter.name, body.code
        );
        Code::statement(text, move |out| {
            for value in
                first..first + (distance.run(out)?.integer() & mask) + i128::from(inclusive)
            {
                counter.place.write(Value::Integer(value));
                if !body.round(out)? {
                    break;
                }
            }
            Ok(())
        })
    }

    fn over_elements(&mut self) -> Option<Code> {
        let ty = if self.one_in(2) {
            self.slice_type()
        } else {
            self.palette_type_where(|ty| ty.element().is_some())?
        };
        let by_pointer = ty != Type::Str && self.one_in(3);
        let items = if by_pointer && !ty.is_borrowed() {
            self.whole_array(&ty)?
        } else {
            self.sequence(&ty)
        };
        let index = self
            .one_in(2)
            .then(|| self.declare(&Type::Integer(INT), Storage::Immutable));
        let element = if by_pointer {
            Type::Pointer(ty.element()?.into())
        } else {
            ty.element()?
        };
        let element = self.declare(&element, Storage::Immutable);
        let body = self.loop_body(true);
        let names = format!(
            "{}{}{}",
            index
                .as_ref()
                .map_or(String::new(), |index| format!("{}, ", index.name)),
            if by_pointer { "&" } else { "" },
            element.name
        );
        Some(Code::statement(
            format!("{}: for {names} in {items} {}", body.label, body.code),
            move |out| {
                for (number, place) in (0..).zip(items.run(out)?.elements()) {
                    index
                        .iter()
                        .for_each(|index| index.place.write(Value::Integer(number)));
                    element.place.write(if by_pointer {
                        Value::Pointer(place)
                    } else {
                        place.read()
                    });
                    if !body.round(out)? {
                        break;
                    }
                }
                Ok(())
            },
        ))
    }

    /// A mutable array, which a loop by pointer treats as a slice.
    fn whole_array(&mut self, ty: &Type) -> Option<Code> {
        let path = self.path_to(ty, true)?;
        Some(Code::new(path.text, move |out| {
            let (array, range) = (path.locate)(out)?.extent();
            Ok(Value::Slice(array, range))
        }))
    }
}
