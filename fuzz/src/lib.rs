//! Tests the compilers on programs that nobody wrote: see `docs/fuzzing.md`.

pub mod campaign;
pub mod generator;
pub mod mutants;
pub mod programs;
pub mod tools;
