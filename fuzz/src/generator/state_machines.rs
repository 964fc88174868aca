//! A `loop` around a `match` on a `var`, which `lacec` turns into direct jumps.

use super::machine::{Code, Value};
use super::statements::sequence;
use super::types::Type;
use super::{Generator, joined};

const STATES: i128 = 4;

impl Generator<'_> {
    /// Each state leads only to higher ones, and nothing else sees the variable.
    pub(super) fn state_machine(&mut self) -> Code {
        let (state, label) = (self.name("s"), self.name("l"));
        let ty = self.integer_type().name;
        let arms: Vec<(Code, Code, &str)> = (0..STATES - 1)
            .map(|number| {
                self.scoped(|this| {
                    this.surroundings.labels.clear();
                    this.surroundings.depth = this.surroundings.depth.min(1);
                    let work = this.scoped(|this| sequence(this.steps(1)));
                    (
                        work,
                        this.transition(&state, number),
                        this.pick(&["", "\ncontinue"]),
                    )
                })
            })
            .collect();
        let written = arms.iter().enumerate().map(|(number, (work, next, end))| {
            format!("{number} => {{\n{work}\n{next}{end}\n}}, ")
        });
        let text = format!(
            "{{\nvar {state}: {ty} = 0\n{label}: loop {{\nmatch {state} {{ {}_ => break {label} }}\n}}\n}}",
            joined(written, "")
        );
        Code::statement(text, move |out| {
            let mut state = 0;
            while let Some((work, next, _)) = arms.get(state) {
                work.run(out)?;
                state = next.run(out)?.integer() as usize;
            }
            Ok(())
        })
    }

    /// A statement that sets the state, and whose value here is that state.
    fn transition(&mut self, state: &str, from: i128) -> Code {
        let [yes, no] = [(); 2].map(|()| self.random.i128(from + 1..=STATES));
        let test = self.expected(&Type::Bool);
        let text = match self.random.usize(..4) {
            0 => format!("{state} = if {test} {{ {yes} }} else {{ {no} }}"),
            1 => format!("if {test} {{ {state} = {yes} }} else {{ {state} = {no} }}"),
            2 => format!("{state} = {no}\nif {test} {{ {state} += {yes}; {state} -= {no} }}"),
            _ => format!("{state} = {no}\nif {test} {{ defer {state} = {yes}\n{state} = 0 }}"),
        };
        test.map(text, move |test| {
            Ok(Value::Integer(if test.is_true() { yes } else { no }))
        })
    }
}
