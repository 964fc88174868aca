//! The questions that are asked of a compiler. Each gives its answer as data.

pub mod audit;
pub mod bisect;
pub mod chain;
mod chance;
pub mod conditions;
pub mod doctor;
pub mod equivalence;
pub mod evidence;
mod guards;
pub mod independence;
mod lineage;
pub mod origin;
mod patience;
pub mod promote;
pub mod proof;
pub mod repro;
mod rerun;
pub mod verdict;
pub mod verify;
