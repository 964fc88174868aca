//! A Java class without its debug attributes. Their names and strings shift the pool, so each
//! constant is restated where it is used, and those that nothing uses are kept.

use std::collections::{HashMap, HashSet};
use std::io;

use noak::reader::attributes::{Code, RawInstruction};

use super::attributes::Field;
use super::pool::DEEPEST;
use super::{Class, Named, all, code};
use crate::diff::ledger::Ledger;
use crate::diff::outline::Role;
use crate::diff::{Nature, malformed};

impl Class<'_> {
    pub fn enter(&self, ledger: &mut Ledger) -> io::Result<()> {
        ledger.restate(0..self.len as u64)?;
        let mut clerk = Clerk {
            class: self,
            ledger,
            numbers: HashMap::new(),
            in_debug_info: HashSet::new(),
        };
        for (member, part) in self.members.iter().zip(&self.parts) {
            clerk.ledger.fact(part.kind);
            clerk.fields(&member.heading)?;
            clerk.attributes(&member.attributes)?;
            let whole = member.attributes.iter().find(|named| named.name == "Code");
            if let (Some(code), Some(whole)) = (&member.code, whole) {
                clerk.code(code, whole.content, &member.inner)?;
                clerk.attributes(&member.inner)?;
            }
        }
        for index in self.pool.constants.keys() {
            if !clerk.numbers.contains_key(index) && !clerk.in_debug_info.contains(index) {
                clerk.constant(*index, DEEPEST)?;
            }
        }
        Ok(())
    }
}

struct Clerk<'a> {
    class: &'a Class<'a>,
    ledger: &'a mut Ledger,
    /// The constants that were entered, numbered in that order.
    numbers: HashMap<u16, usize>,
    in_debug_info: HashSet<u16>,
}

impl Clerk<'_> {
    fn constant(&mut self, index: u16, depth: usize) -> io::Result<()> {
        let known = self.numbers.get(&index);
        self.ledger.fact((index == 0, known));
        if index == 0 || known.is_some() {
            return Ok(());
        }
        let constant = self.class.pool.constants.get(&index).filter(|_| depth > 0);
        let constant = constant.ok_or_else(|| malformed("a constant is missing"))?;
        self.numbers.insert(index, self.numbers.len());
        self.ledger
            .fact((constant.kind, constant.text, constant.number));
        constant
            .operands
            .iter()
            .try_for_each(|&operand| self.constant(operand, depth - 1))
    }

    fn fields(&mut self, fields: &[Field]) -> io::Result<()> {
        self.ledger.fact(fields.len());
        for field in fields {
            match *field {
                Field::Number(number) => self.ledger.fact(number),
                Field::Constant(index) => self.constant(index, DEEPEST)?,
            }
        }
        Ok(())
    }

    fn attributes(&mut self, attributes: &[Named<'_>]) -> io::Result<()> {
        for named in attributes {
            match &named.fields {
                Some(fields) if named.role == Role::Always(Nature::DebugInfo) => {
                    self.ledger
                        .note(Nature::DebugInfo, (&named.name, named.content));
                    self.in_debug_info.insert(named.name_index);
                    for field in fields {
                        if let Field::Constant(index) = *field {
                            self.in_debug_info.insert(index);
                            self.ledger
                                .note(Nature::DebugInfo, self.class.pool.show(index));
                        }
                    }
                    continue;
                }
                Some(fields) => self.fields(fields)?,
                None => self.unknown(named.content)?,
            }
            self.constant(named.name_index, DEEPEST)?;
        }
        self.ledger.fact("end of attributes");
        Ok(())
    }

    /// Any two of its bytes may be an index, so each pair must also stand for the same constant.
    fn unknown(&mut self, content: &[u8]) -> io::Result<()> {
        self.ledger.fact(content);
        for pair in content.windows(2) {
            let index = u16::from_be_bytes([pair[0], pair[1]]);
            if self.class.pool.constants.contains_key(&index) {
                self.constant(index, DEEPEST)?;
            }
        }
        Ok(())
    }

    /// `whole` is two sizes, the bytecode with its length, the handlers, and the `inner` attributes.
    fn code(&mut self, code: &Code<'_>, whole: &[u8], inner: &[Named<'_>]) -> io::Result<()> {
        let damaged = || malformed("a method is damaged");
        let (head, rest) = whole.split_first_chunk::<8>().ok_or_else(damaged)?;
        let len = u32::from_be_bytes([head[4], head[5], head[6], head[7]]) as usize;
        let (bytecode, rest) = rest.split_at_checked(len).ok_or_else(damaged)?;
        let mut bytecode = bytecode.to_vec();
        for (place, instruction) in all(code.raw_instructions().take(1 << 16))? {
            if let Some(index) = code::constant_of(&instruction) {
                let width = if matches!(instruction, RawInstruction::LdC { .. }) {
                    1
                } else {
                    2
                };
                bytecode[place.as_u32() as usize + 1..][..width].fill(0);
                self.constant(index, DEEPEST)?;
            }
        }
        self.ledger.fact((head, bytecode));
        let mut expected = 4 + inner
            .iter()
            .map(|named| 6 + named.content.len())
            .sum::<usize>();
        for handler in code.exception_handlers() {
            self.ledger
                .fact([handler.start(), handler.end(), handler.handler()]);
            self.constant(
                handler.catch_type().map_or(0, |class| class.as_u16()),
                DEEPEST,
            )?;
            expected += 8;
        }
        if len >= 1 << 16 || rest.len() != expected {
            return Err(damaged());
        }
        Ok(())
    }
}
