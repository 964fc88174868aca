//! Makes a file that takes some functions from one version and the rest from another.
//!
//! The result is for trying out, and whoever tries it must allow for one that does not work.

mod elf;
mod text;

pub(crate) struct Splicer<'a>(Kind<'a>);

enum Kind<'a> {
    Elf(elf::Pair<'a>),
    Text(text::Pair<'a>),
}

impl<'a> Splicer<'a> {
    /// For two ELF objects with one layout of data, or two files of LLVM IR or of assembly.
    pub fn new(base: &'a [u8], other: &'a [u8]) -> Option<Splicer<'a>> {
        let elf = elf::Pair::new(base, other).map(Kind::Elf);
        elf.or_else(|| text::Pair::new(base, other).map(Kind::Text))
            .map(Splicer)
    }

    /// The functions that both have, and that differ.
    pub fn functions(&self) -> Vec<String> {
        match &self.0 {
            Kind::Elf(pair) => pair.functions(),
            Kind::Text(pair) => pair.functions(),
        }
    }

    /// The base, with the other's version of these of [`Splicer::functions`].
    pub fn splice(&self, taken: &[usize]) -> Vec<u8> {
        match &self.0 {
            Kind::Elf(pair) => pair.splice(taken),
            Kind::Text(pair) => pair.splice(taken).into_bytes(),
        }
    }
}
